"""How near flights come to storm cells at random places, and what the cells cost in delay."""

import argparse
import tempfile

import numpy as np
import pandas as pd
import polars as pl

import atmsim
from atmsim.scenario import load_scenario
from atmsim.units import KT, MINUTE
from traffic_checks import GEOD, seconds

FIRST_SEED = 6001
AFTERNOON = {"start": "2019-03-01T12:00+08:00", "duration_h": 2, "free_flight": None}


def clearances_m(result):
    """Each flight's least distance from the edge of a cell while it is in the air under its top."""
    truth = result.truth.filter(~pl.col("onground")).with_columns(t=seconds("timestamp"))
    parts = []
    for _, cell in result.table("storms").with_columns(t=seconds("timestamp")).group_by("storm"):
        rows = truth.filter(pl.col("t").is_between(cell["t"].min(), cell["t"].max()))
        rows = rows.filter(pl.col("altitude") < cell["top"][0])
        longitude, latitude, radius_m = (
            np.interp(rows["t"], cell["t"], cell[name])
            for name in ("longitude", "latitude", "radius_m")
        )
        _, _, apart_m = GEOD.inv(longitude, latitude, rows["longitude"], rows["latitude"])
        parts.append(rows.select("flight_id", clearance_m=np.array(apart_m) - radius_m))
    return pl.concat(parts).group_by("flight_id").min()["clearance_m"]


def random_storm(scenario, seed):
    """A cell that passes over a fix of one of the routes."""
    random = np.random.default_rng(seed)
    airspace = load_scenario(scenario).scenario.airspace
    names = [each.fix for route in airspace.routes.values() for each in route.fixes]
    fix = airspace.fixes[random.choice(names)]
    toward_deg = random.uniform(0, 360)
    speed_kt = random.uniform(0, 35)
    upwind_m = speed_kt * KT * random.uniform(0, 40) * MINUTE
    longitude, latitude, _ = GEOD.fwd(fix.longitude_deg, fix.latitude_deg, toward_deg, -upwind_m)
    return {
        "start": "12:45",
        "duration_min": 75,
        "latitude_deg": latitude,
        "longitude_deg": longitude,
        "radius_km": random.uniform(5, 20),
        "toward_deg": toward_deg,
        "speed_kt": speed_kt,
        "turn_deg_per_h": random.uniform(-60, 60),
    }


def fly(scenario, seed):
    """The figures of one afternoon with a storm."""
    overrides = AFTERNOON | {"weather.storms": {"A": random_storm(scenario, seed)}}
    with tempfile.TemporaryDirectory() as folder:
        result = atmsim.run(
            scenario,
            overrides=overrides,
            seed=seed,
            predictors="none",
            tables="flights,truth,storms",
            report=False,
            out=folder,
        )
        least_m = clearances_m(result)
        arrivals = result.flights.filter(kind="arrival")
        return {
            "flights under way": len(least_m),
            "within 10 km": (least_m < 10_000).sum(),
            "within 2 km": (least_m < 2000).sum(),
            "inside": (least_m < 0).sum(),
            "losses": result.manifest["traffic"]["controlled_separation_losses"],
            "deepest_m": -least_m.min(),
            "delay_s": (arrivals["delay_s"] + arrivals["outside_wait_s"]).mean(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + arguments.runs)
    rows = {}
    for scenario in ("eastflow", "westflow"):
        runs = pd.DataFrame([fly(scenario, seed) for seed in seeds])
        delays_s = runs.pop("delay_s")
        deepest_m = max(runs.pop("deepest_m").max(), 0)
        rows[scenario] = {
            **runs.sum(),
            "deepest, m": deepest_m,
            "arrivals' delay, median run, s": delays_s.median(),
            "worst run, s": delays_s.max(),
        }
    print(pd.DataFrame(rows).to_string(float_format="{:,.0f}".format))


if __name__ == "__main__":
    main()
