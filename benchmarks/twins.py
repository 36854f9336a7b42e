"""Fit twins to logs, tracks and a simulation, and test them (docs/explanation/twins.md)."""

import argparse
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import atmsim
import real_data
from atmsim.calibration.comparison import arrival_statistics, landings
from atmsim.scenario import load_scenario
from realism_tell_apart import tell_apart

SEEDS = range(101, 106)
WITH_TRACKS = {"stockholm": "ESSA", "copenhagen": "EKCH"}
AT_ENTRY = {"tasks.approach.at_entry_only": True}


def import_days(name, first, last, folder):
    start = datetime(2019, 3, first, tzinfo=UTC)
    end = datetime(2019, 3, last, tzinfo=UTC)
    file = folder / f"{first}-{last}.parquet"
    pl.read_parquet(real_data.path(name)).filter(
        pl.col("entry_time").dt.truncate("1d").is_between(start, end)
    ).write_parquet(file)
    return atmsim.import_traffic(file, out=file.with_suffix(""))


def forest_error_s(trains, tests, folder):
    result = atmsim.bench(
        trains,
        predictors="approach.forest",
        test=tests,
        out=folder / "scores",
        overwrite=True,
        report=False,
    )
    return result.records[0]["metrics"]["mae_s"]["value"]


def own_days(twin, runs, seed, folder):
    return atmsim.generate(
        twin,
        runs=runs,
        seed=seed,
        overrides=AT_ENTRY,
        tables="flights,tracks",
        out=folder / "own",
        overwrite=True,
    )


def airport(name, folder):
    """Fit a log of 1-21 March, and test on the twin's own days and on 22-31 March."""
    fitted = import_days(name, 1, 21, folder)
    later = import_days(name, 22, 31, folder)
    started_s = time.perf_counter()
    twin = atmsim.calibrate(fitted.folder, out=folder / "twin.yaml")
    print(f"{name}: fitted in {time.perf_counter() - started_s:.0f} s")
    print(f"Real: {twin.figures['real']}")
    real_error_s = forest_error_s(fitted.folder, later.folder, folder)
    print(f"Forest on the real days: {real_error_s:.1f} s", flush=True)
    rows = {}
    for seed in SEEDS:
        own = own_days(twin.scenario, 60, seed, folder)
        replay = atmsim.run(
            twin.scenario,
            demand=later.folder,
            seed=seed,
            predictors="none",
            tables="none",
            out=folder / "replay",
            overwrite=True,
        )
        row = arrival_statistics(landings(own.flights), landings(fitted.flights))
        replayed = arrival_statistics(landings(replay.flights), landings(later.flights))
        row["later_wasserstein_s"] = replayed["wasserstein_s"]
        row["forest_mae_s"] = forest_error_s(own.folder, later.folder, folder)
        rows[seed] = row
        print(seed, rows[seed], flush=True)
    print(pd.DataFrame(rows).median(axis=1).round(3).to_string())


def likeness(name, folder):
    """How well a classifier tells the tracks of 30 days of a twin from those it was fitted to."""
    recording = real_data.path("stockholm")
    real = atmsim.import_traffic(recording, airport=WITH_TRACKS[name], out=folder / "real")
    twin = atmsim.calibrate(real.folder, out=folder / "twin.yaml", report=False)
    own = own_days(twin.scenario, 30, SEEDS[0], folder)
    arrivals = own.flights.filter(kind="arrival").sort("entry_time")
    is_alone = pl.col("entry_time") > pl.col("landing_time").cum_max().shift()
    holding = arrivals.with_columns(is_alone=is_alone).filter(pl.col("holding_s") > 0)
    print(arrival_statistics(landings(arrivals), landings(real.flights)))
    print(f"{len(holding)} of {len(arrivals)} hold, {holding['is_alone'].sum()} in an empty sky")
    tell_apart(own.folder, real.folder)


def round_trip(folder):
    """What a twin of eight simulated days at Nanjing has, as a share of what the scenario has."""
    true = load_scenario("eastflow").scenario
    rows = {}
    flow = true.demand.flows["arrivals"]
    for seed in SEEDS:
        days = atmsim.generate("eastflow", runs=8, seed=seed, out=folder / "days", overwrite=True)
        twin = atmsim.calibrate(days.folder, out=folder / "twin.yaml", overwrite=True, report=False)
        fitted = load_scenario(twin.scenario).scenario
        own = fitted.demand.flows["arrivals"]
        streams = dict(days.flights.drop_nulls("entry_fix").select("entry_fix", "stream").rows())
        rows[seed] = {
            "demand": np.mean(own.per_hour) / np.mean(flow.per_hour),
            "spacing": fitted.control.spacing_s / true.control.spacing_s,
        } | {
            streams[fix]: share / flow.stream_shares[streams[fix]]
            for fix, share in own.stream_shares.items()
        }
    print(pd.DataFrame(rows).median(axis=1).round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("airport", choices=("zurich", "heathrow", "nanjing", *WITH_TRACKS))
    name = parser.parse_args().airport
    with tempfile.TemporaryDirectory() as scratch:
        if name == "nanjing":
            round_trip(Path(scratch))
        elif name in WITH_TRACKS:
            likeness(name, Path(scratch))
        else:
            airport(name, Path(scratch))
