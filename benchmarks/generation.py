"""Time `atmsim generate`: a year of Nanjing, one job against two, and memory against runs."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

TABLES = "flights,tracks,samples/approach"


def generate(runs, jobs):
    """Wall seconds, and the peak memory of all its processes together in MB."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "atmsim",
            "generate",
            "eastflow",
            "--out",
            folder,
            "--seed",
            "2027",
        ]
        started_s, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [*command, "--runs", str(runs), "--jobs", str(jobs), "--tables", TABLES],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(each.memory_info().rss for each in (process, *process.children(True)))
                )
            time.sleep(0.25)
        if process.returncode:
            raise SystemExit(f"{command} failed")
        return time.perf_counter() - started_s, peak / 1e6


if __name__ == "__main__":
    generate(2, 2)  # Compiles, if that is still to do.
    for runs, jobs in ((30, 2), (365, 2), (365, 1)):
        print(
            "{} runs, {} jobs: {:.0f} s, {:.0f} MB".format(runs, jobs, *generate(runs, jobs)),
            flush=True,
        )
