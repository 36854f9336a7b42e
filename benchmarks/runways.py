"""Measure runway capacity, and check each run from its truth (docs/explanation/runways.md)."""

import argparse
import tempfile

import pandas as pd
import polars as pl

import atmsim
from atmsim.units import HOUR, KT, MINUTE
from traffic_checks import Traffic

OVERLOAD = {"demand.scale": 1.4}
TIGHT = {"control.spacing_s": 60}  # So that the minima set the intervals.
LANDINGS_ONLY = TIGHT | {"demand.flows.departures": None, "demand.flows.arrivals.per_hour": 42}
HEADWIND = {"weather.surface_wind": {"from_deg": 270, "speed_mps": 29 * KT}}
HEAVY_FLEET = {"fleet.type_shares": {"A320": 50, "B763": 10, "B77W": 35, "A388": 5}}


def closed(runway):
    closure = {"runway": runway, "start": "08:00", "end": "08:45"}
    return {"runway_use.closures": [closure], "demand.scale": 0.8}


def mixed_mode(scenario):
    return {
        "as it stands": (scenario, {}),
        "overloaded": (scenario, OVERLOAD),
        "overloaded, no line-up behind": (
            scenario,
            OVERLOAD | {"control.mixed_mode.lines_up_behind": False},
        ),
    }


STUDIES = {
    "mixed-mode": mixed_mode("single-runway"),
    "crossing": {
        "as it stands": ("crossing-runways", {}),
        "one runway, tight, overloaded": ("single-runway", TIGHT | OVERLOAD),
        "crossing, tight, overloaded": ("crossing-runways", TIGHT | {"demand.scale": 1.7}),
    },
    "wake": {
        name: ("single-runway", LANDINGS_ONLY | HEAVY_FLEET | {"separation.wake_scheme": name})
        for name in ("china-2019", "icao", "recat-eu")
    },
    "headwind": {
        "still air": ("single-runway", LANDINGS_ONLY),
        "29 kt": ("single-runway", LANDINGS_ONLY | HEADWIND),
        "29 kt, time-based": (
            "single-runway",
            LANDINGS_ONLY | HEADWIND | {"separation.time_based": True},
        ),
    },
    "closure": {
        "open": ("single-runway", {"demand.scale": 0.8}),
        "its only runway closed": ("single-runway", closed("27")),
        "one of two closed": ("crossing-runways", closed("34")),
    },
}


def movements_per_hour(traffic, column):
    """The rate from an hour after the start, when queues have formed, until demand ends."""
    scenario = traffic.scenario
    hours = (traffic.flights[column] - scenario.start).dt.total_seconds() / HOUR
    return hours.is_between(1, scenario.duration_h).sum() / (scenario.duration_h - 1)


def measure(traffic):
    """One run's rates and waits, and the number of its faults."""
    arrivals = traffic.arrivals
    departures = traffic.flights.filter(kind="departure")
    landings = movements_per_hour(traffic, "landing_time")
    takeoffs = movements_per_hour(traffic, "takeoff_time")
    arrival_wait_s = arrivals.select(pl.col("delay_s") + pl.col("outside_wait_s")).mean().item()
    return {
        "landings/h": landings,
        "movements/h": landings + takeoffs,
        "arrival wait, min": arrival_wait_s / MINUTE,
        "departure wait, min": (departures["runway_wait_s"].mean() or 0) / MINUTE,
        "go-arounds": arrivals["go_arounds"].sum(),
        "s with two on a runway": traffic.shared_runway_seconds() + traffic.crossing_seconds(),
        "s on a closed runway": traffic.closed_runway_seconds(),
        "inside a minimum": (traffic.spacing_margins_m() < 0).sum()
        + (traffic.lift_off_margins_s() < 0).sum(),
        "losses": len(traffic.reported_losses),
    }


def study(cases, seeds):
    """The mean of each rate and wait over the seeds, the worst waits, and all faults together."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (scenario, overrides) in cases.items():
            for seed in range(1, seeds + 1):
                result = atmsim.run(
                    scenario,
                    overrides=overrides,
                    seed=seed,
                    predictors="none",
                    tables="flights,truth",
                    report=False,
                    out=f"{folder}/run",
                    overwrite=True,
                )
                rows.append({"case": name} | measure(Traffic(result.folder)))
    runs = pd.DataFrame(rows).groupby("case", sort=False)
    rates = ["landings/h", "movements/h"]
    waits = ["arrival wait, min", "departure wait, min"]
    parts = [
        runs[rates + waits].mean(),
        runs[waits].max().add_prefix("worst seed's "),
        runs.sum().drop(columns=rates + waits),
    ]
    return pd.concat(parts, axis=1).round(1).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", choices=STUDIES, help="only this one")
    parser.add_argument("--scenario", help="instead, the mixed-mode study of a scenario of yours")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    studies = {options.study: STUDIES[options.study]} if options.study else STUDIES
    if options.scenario:
        studies = {options.scenario: mixed_mode(options.scenario)}
    for name, cases in studies.items():
        print(f"\n{name}\n{study(cases, options.seeds).to_string()}", flush=True)


if __name__ == "__main__":
    main()
