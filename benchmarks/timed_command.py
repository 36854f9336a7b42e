"""Run an atmsim command, and print last how many seconds its Python function took."""

import time

import atmsim
from atmsim.cli import app


def timed(function):
    def call(*arguments, **options):
        started_s = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - started_s)
        return result

    return call


if __name__ == "__main__":
    seconds = []
    for name in atmsim.__all__:
        if name.islower():  # A function, and not a class.
            setattr(atmsim, name, timed(getattr(atmsim, name)))
    try:
        app()
    finally:
        print(sum(seconds))
