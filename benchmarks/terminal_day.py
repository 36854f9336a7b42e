"""Time a terminal day beside BlueSky, and the whole command."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd

import atmsim
from peers import run_peer

CASES = {
    "east flow": ("eastflow", {}),
    "west flow": ("westflow", {}),
    "east flow, arrivals only": ("eastflow", {"demand.flows.departures": None}),
}
SEEDS = range(101, 108)


def simulate(scenario, overrides, seed):
    """CPU seconds of all threads, from reading the scenario to closing the last file."""
    with tempfile.TemporaryDirectory() as folder:
        started_s = time.process_time()
        result = atmsim.run(
            scenario,
            predictors="none",
            tables="flights,tracks,truth",
            out=folder,
            seed=seed,
            overrides=overrides,
        )
        return time.process_time() - started_s, result.manifest["aircraft_seconds"]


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

    command_seconds("run", "eastflow")  # Compiles, if that is still to do.
    for arguments in (["--help"], ["run", "eastflow"]):
        seconds = statistics.median(command_seconds(*arguments) for _ in range(3))
        print(f"atmsim {' '.join(arguments)}: {seconds:.2f} s")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"peak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB\n")

    peer = run_peer("bluesky", "bluesky_day.py", hours)
    days = {
        "BlueSky, motion only": [peer[key] * 24 / hours for key in ("cpu_s", "aircraft_seconds")]
    }
    simulate("eastflow", {}, 100)  # Start-up: imports, and loading the compiled kernels.
    for name, case in CASES.items():
        days[name] = np.mean([simulate(*case, seed) for seed in SEEDS], axis=0)
    table = pd.DataFrame(days, ["CPU s a day", "aircraft-s a day"]).T
    table["aircraft-s per CPU s"] = table["aircraft-s a day"] / table["CPU s a day"]
    table["ratio"] = table["aircraft-s per CPU s"] / table["aircraft-s per CPU s"].iloc[0]
    print(table.to_string(float_format=lambda x: f"{x:,.2f}" if x < 100 else f"{x:,.0f}"))


if __name__ == "__main__":
    main()
