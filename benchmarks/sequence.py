"""The delay that `sequence.optimal` saves over first come, first served, in flown traffic."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
from scipy import stats

import atmsim
from traffic_checks import Traffic

MIXED_FLEET = Path(__file__).parents[1] / "examples/mixed-fleet.yaml"
FIRST_SEED = 5001  # The controller's defaults were chosen on seeds 100 to 119.
# Each has a scenario, its changes and a number of runs.
CASES = {
    "mixed": (MIXED_FLEET, {}, 24),
    "spacing": (MIXED_FLEET, {"control.spacing_s": 120, "demand.flows.arrivals.per_hour": 23}, 8),
    "eastflow": ("eastflow", {"free_flight": None}, 6),
}


def fly(scenario, overrides, seed, controller):
    """The arrivals' figures in one run."""
    with tempfile.TemporaryDirectory() as folder:
        result = atmsim.run(
            scenario,
            overrides=overrides,
            seed=seed,
            controllers=controller,
            predictors="none",
            tables="flights,truth",
            report=False,
            out=folder,
        )
        arrivals = result.flights.filter(kind="arrival")
        waits_s = pl.col("delay_s") + pl.col("outside_wait_s") + pl.col("runway_wait_s")
        margins_m = Traffic(folder).spacing_margins_m()
        return {
            "delay_s": arrivals.select(waits_s.mean()).item(),
            "arrivals": len(arrivals),
            "go-arounds": arrivals["go_arounds"].sum(),
            "inside the minimum": (margins_m < 0).sum(),
            "by, m": -margins_m[margins_m < 0].sum(),
            "losses": result.manifest["traffic"]["controlled_separation_losses"],
        }


def compare(scenario, overrides, seeds):
    """A row for each controller. The saving is paired by seed, and has its 95 % interval."""
    rows = {}
    delays_s = {}
    for controller in ("sequence.fcfs", "sequence.optimal"):
        runs = pd.DataFrame([fly(scenario, overrides, seed, controller) for seed in seeds])
        delays_s[controller] = runs.pop("delay_s")
        rows[controller] = {"mean delay, s": delays_s[controller].mean(), **runs.sum()}
    first_come_s, optimal_s = delays_s.values()
    left = optimal_s.sum() / first_come_s.sum()
    standard_error = stats.sem(optimal_s - left * first_come_s) / first_come_s.mean()  # Of a ratio.
    rows["sequence.optimal"] |= {
        "saved, %": 100 * (1 - left),
        "±": 100 * standard_error * stats.t.ppf(0.975, len(seeds) - 1),
        "worse runs": (optimal_s > first_come_s).sum(),
    }
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append")
    arguments = parser.parse_args()
    for name in arguments.case or CASES:
        scenario, overrides, runs = CASES[name]
        table = compare(scenario, overrides, range(FIRST_SEED, FIRST_SEED + runs))
        print(f"\n{name}\n{table.to_string(float_format='{:,.1f}'.format, na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
