"""Time a terminal day beside BlueSky, and the whole command."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

from atmsim.tasks import TASKS
from peers import run_peer
from timing import cpu_seconds, rate_table

CASES = {
    "east flow": ("eastflow", {}),
    "west flow": ("westflow", {}),
    "east flow, arrivals only": (
        "eastflow",
        {"demand.flows.departures": None, "free_flight": None},
    ),
}
SEEDS = range(101, 108)


def simulate(scenario, overrides, seed):
    return cpu_seconds(
        scenario, predictors="none", tables="flights,tracks,truth", seed=seed, overrides=overrides
    )


def command_seconds(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "atmsim", *arguments],
            cwd=folder,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - started_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-hours", type=float, default=24, help="how much of BlueSky's day")
    hours = parser.parse_args().peer_hours

    command_seconds("run", "eastflow")  # Compiles and trains, if that is still to do.
    baselines = [part for task in TASKS.values() for part in ("--predictor", task.baseline)]
    commands = {
        "--help": ["--help"],
        "four baselines": ["run", "eastflow", *baselines],
        "default predictors": ["run", "eastflow"],
    }
    for name, arguments in commands.items():
        print(f"{name}: {statistics.median(command_seconds(*arguments) for _ in range(3)):.2f} s")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"peak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB\n")

    days = {
        "BlueSky, motion only": np.array(run_peer("bluesky", "peer_day.py", hours)) * 24 / hours
    }
    simulate("eastflow", {}, 100)  # Start-up: imports, and loading the compiled kernels.
    for name, case in CASES.items():
        days[name] = np.mean([simulate(*case, seed) for seed in SEEDS], axis=0)
    print(rate_table(days))


if __name__ == "__main__":
    main()
