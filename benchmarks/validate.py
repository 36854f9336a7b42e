"""Fly 30 days of each Nanjing flow and print the tables of docs/explanation/validation.md."""

import argparse
import tempfile

import pandas as pd

import atmsim
from traffic_checks import Traffic, spreads

CASES = {
    "east": ("eastflow", 1),
    "west": ("westflow", 1),
    "march": ("nanjing-march", 1),
    "east x2": ("eastflow", 2),
    "west x2": ("westflow", 2),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=f"of {list(CASES)}")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--seed", type=int, default=2027)
    args = parser.parse_args()
    figures, profiles = {}, {}
    for case in args.cases:
        scenario, scale = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            atmsim.run(
                scenario,
                predictors="none",
                out=folder,
                seed=args.seed,
                duration=f"{args.days}d",
                overrides={"demand.scale": scale},
                tables="flights,truth,operations",
            )
            traffic = Traffic(folder)
            figures[case] = traffic.figures() | spreads(traffic)
            if scale == 1:
                profiles[case] = traffic.profile().T
            del traffic
    print(
        pd.DataFrame(figures).to_string(
            float_format=lambda value: f"{value:,.2f}".removesuffix(".00")
        )
    )
    if profiles:
        print(pd.concat(profiles).round().astype(int).to_string())


if __name__ == "__main__":
    main()
