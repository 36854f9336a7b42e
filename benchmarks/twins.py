"""Fit twins to 1-21 March, and test them on their own days and on 22-31 March (docs/twins.md)."""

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
from atmsim.api import Questions
from atmsim.calibration.comparison import arrival_statistics, landings
from atmsim.scenario import load_scenario
from atmsim_predictors.approach.paper import Forest

SEEDS = range(101, 106)
AT_ENTRY = {"tasks.approach.at_entry_only": True}


class Remembering(Forest):
    """Trains on its own lesson and on an earlier predictor's."""

    def __init__(self, earlier=None):
        super().__init__()
        self.lessons = list(earlier.lessons) if earlier else []

    def fit(self, questions, labels):
        self.lessons.append((questions, labels))
        questions, labels = zip(*self.lessons, strict=True)
        super().fit(Questions.join(questions), np.concatenate(labels))


def days(name, first, last, folder):
    start, end = (datetime(2019, 3, day, tzinfo=UTC) for day in (first, last))
    file = folder / f"{first}-{last}.parquet"
    pl.read_parquet(real_data.path(name)).filter(
        pl.col("entry_time").dt.truncate("1d").is_between(start, end)
    ).write_parquet(file)
    return atmsim.import_traffic(file, out=file.with_suffix(""))


def error_s(forest, trains, tests, folder):
    result = atmsim.bench(
        trains, predictors=forest, test=tests, out=folder / "scores", overwrite=True, report=False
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
    fitted, later, few = (days(name, *span, folder) for span in ((1, 21), (22, 31), (19, 21)))
    started_s, twin = time.perf_counter(), atmsim.calibrate(fitted.folder, out=folder / "twin.yaml")
    print(
        f"{name}: fitted in {time.perf_counter() - started_s:.0f} s\nReal: {twin.figures['real']}"
    )
    print(
        f"Forest on the real days: {error_s(Forest(), fitted.folder, later.folder, folder):.1f} s",
        flush=True,
    )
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
        rows[seed] = arrival_statistics(landings(own.flights), landings(fitted.flights)) | {
            "later_wasserstein_s": arrival_statistics(
                landings(replay.flights), landings(later.flights)
            )["wasserstein_s"],
            "forest_mae_s": error_s(Forest(), own.folder, later.folder, folder),
        }
        print(seed, rows[seed], flush=True)
    print(pd.DataFrame(rows).median(axis=1).round(3).to_string())

    small = atmsim.calibrate(few.folder, out=folder / "small.yaml", report=False)
    own = own_days(small.scenario, 20, SEEDS[0], folder).folder
    alone = Remembering()
    errors_s = {"real": error_s(alone, few.folder, later.folder, folder)}
    errors_s["twin"] = error_s(Forest(), own, later.folder, folder)
    errors_s["both"] = error_s(Remembering(alone), own, later.folder, folder)
    print(f"Forest from three real days: {errors_s}", flush=True)


def round_trip(folder):
    """What a twin of eight simulated days at Nanjing has, as a share of what the scenario has."""
    true, rows = load_scenario("eastflow").scenario, {}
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
    parser.add_argument("airport", choices=("zurich", "heathrow", "nanjing"))
    name = parser.parse_args().airport
    with tempfile.TemporaryDirectory() as scratch:
        round_trip(Path(scratch)) if name == "nanjing" else airport(name, Path(scratch))
