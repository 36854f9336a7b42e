"""Time `geometry/series.py` against pyproj: alone, and in a simulated day with its tables."""

import tempfile
import time
from unittest import mock

import numpy as np

import atmsim
from atmsim.geometry import LocalFrame

POINTS = 1_000_000
REPEATS = 7


def with_pyproj(frame, x_m, y_m):
    longitude, latitude = frame._project(x_m, y_m, inverse=True)
    return latitude, longitude


def generate(scenario):
    with tempfile.TemporaryDirectory() as folder:
        atmsim.generate(scenario, tables="flights,tracks,truth", jobs=1, out=folder)


def cpu_s(job):
    started_s = time.process_time()
    job()
    return time.process_time() - started_s


def compare(title, job):
    series_s = []
    pyproj_s = []
    for _ in range(REPEATS):
        series_s.append(cpu_s(job))
        with mock.patch.multiple(
            LocalFrame, to_geographic=with_pyproj, to_local_fast=LocalFrame.to_local
        ):
            pyproj_s.append(cpu_s(job))
    ratio = min(pyproj_s) / min(series_s)
    print(f"{title}: series {min(series_s):.3f} s, pyproj {min(pyproj_s):.3f} s, ratio {ratio:.2f}")


def main():
    x_m, y_m = np.random.default_rng(0).uniform(-200_000, 200_000, (2, POINTS))
    frame = LocalFrame(31.7, 118.9)
    compare(f"{POINTS:,} points", lambda: frame.to_geographic(x_m, y_m))
    compare("A day of eastflow", lambda: generate("eastflow"))
    compare("freeflight-1000", lambda: generate("freeflight-1000"))


if __name__ == "__main__":
    main()
