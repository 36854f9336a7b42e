"""Time a terminal day beside BlueSky, and the whole command."""

import argparse
import contextlib
import os
import tempfile
from unittest import mock

import numpy as np

from peers import run_peer
from timing import command_cost, cpu_seconds, rate_table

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


def main_job():
    """`atmsim run eastflow`, with an empty cache and then three times more."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, ATMSIM_CACHE=folder),
    ):
        first, *warm = (command_cost("run", "eastflow") for _ in range(4))
    for name, cost in {"first": first, "warm, the median": sorted(warm)[1]}.items():
        print(f"atmsim run eastflow, {name}: {cost.command_s:.1f} s, {cost.peak_mb:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-hours", type=float, default=24, help="how much of BlueSky's day")
    hours = parser.parse_args().peer_hours

    main_job()
    days = {
        "BlueSky, motion only": np.array(run_peer("bluesky", "peer_day.py", hours)) * 24 / hours
    }
    simulate("eastflow", {}, 100)  # Start-up: imports, and loading the compiled kernels.
    for name, case in CASES.items():
        days[name] = np.mean([simulate(*case, seed) for seed in SEEDS], axis=0)
    print(rate_table(days))


if __name__ == "__main__":
    main()
