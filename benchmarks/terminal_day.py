"""Time a terminal day beside BlueSky."""

import argparse

import numpy as np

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-hours", type=float, default=24, help="how much of BlueSky's day")
    hours = parser.parse_args().peer_hours

    days = {
        "BlueSky, motion only": np.array(run_peer("bluesky", "peer_day.py", hours)) * 24 / hours
    }
    simulate("eastflow", {}, 100)  # Start-up: imports, and loading the compiled kernels.
    for name, case in CASES.items():
        days[name] = np.mean([simulate(*case, seed) for seed in SEEDS], axis=0)
    print(rate_table(days))


if __name__ == "__main__":
    main()
