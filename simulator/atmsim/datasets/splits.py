"""Divide a dataset into its `train`, `validation` and `test` splits.

Runs are independent, so where there are enough of them each lies in one split. Otherwise the
traffic is divided by time, with a gap, because flights that share a queue are alike. Encounters
are independent pairs, and are divided by a hash.
"""

import zlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import AwareDatetime, BaseModel

from atmsim import noise
from atmsim.compiled import Array
from atmsim.units import MINUTE

TRAIN = "train"
VALIDATION = "validation"
TEST = "test"
GAP = "gap"
"""Marks the flights between two splits, which belong to neither."""

HELD_OUT_SHARE = 0.15
"""The share for validation, and as much again for the test."""
GAP_S = 10 * MINUTE
"""The least time from the end of a split's last flight to the start of the next split's first."""
DRAW_RANGES = {
    TRAIN: (0.0, 1 - 2 * HELD_OUT_SHARE),
    VALIDATION: (1 - 2 * HELD_OUT_SHARE, 1 - HELD_OUT_SHARE),
    TEST: (1 - HELD_OUT_SHARE, 1.0),
}
"""For each split, the range in which the draws of its pairs lie."""

_FEWEST_RUNS = 5
_FEWEST_DAYS = 3


class TimeCuts(BaseModel, frozen=True):
    """The times at which the later two splits begin. If they are equal, there is no validation."""

    validation_from: AwareDatetime
    test_from: AwareDatetime
    gap_s: float = GAP_S

    def split_of_flights(self) -> pl.Expr:
        """The split of each row of a `flights` table."""
        gap = timedelta(seconds=self.gap_s)
        validation_from = self.validation_from.astimezone(UTC)
        test_from = self.test_from.astimezone(UTC)
        start = pl.col("start_time")
        end = pl.col("end_time")
        return (
            pl.when(start >= test_from)
            .then(pl.lit(TEST))
            .when((start >= validation_from) & (end <= test_from - gap))
            .then(pl.lit(VALIDATION))
            .when(end <= validation_from - gap)
            .then(pl.lit(TRAIN))
            .otherwise(pl.lit(GAP))
        )


class Division(BaseModel, frozen=True):
    """How a dataset is divided. It is the manifest's `split`."""

    by: Literal["run", "time", "pair", "nothing"]
    """With `nothing`, every sample is marked `test`."""
    runs: list[str] = []
    """In a division by run, the split of each."""
    cuts: TimeCuts | None = None
    """In a division by time."""
    caveats: list[str] = []
    """Whole sentences about what the splits lack, or have in common."""

    def describe(self) -> str:
        """The rule, in whole sentences."""
        if self.by == "nothing":
            return (
                "Every sample is marked `test`, because `atmsim run` and `atmsim bench` score on "
                "this traffic. `atmsim generate` makes training data."
            )
        if self.by == "pair":
            return "The splits are drawn by pair."
        if self.cuts:
            return (
                f"The splits are by time: the test is from {self.cuts.test_from:%Y-%m-%d %H:%M} "
                "UTC, and flights between two splits are marked `gap`."
            )
        counts = ", ".join(f"{self.runs.count(name):,} {name}" for name in DRAW_RANGES)
        return f"The splits are by run: {counts}."


TEST_ONLY = Division(by="nothing")


def divide_by_run(day_of_each_run: Sequence[int]) -> Division | None:
    """The last days are the test, and runs of one day stay together. None if there are too few."""
    days = max(day_of_each_run) + 1
    runs_per_day = np.bincount(day_of_each_run)
    full_days = np.count_nonzero(runs_per_day == runs_per_day.max())
    if len(day_of_each_run) < _FEWEST_RUNS or full_days < _FEWEST_DAYS:
        return None
    held_out = max(round(HELD_OUT_SHARE * days), 1)
    by_day = [TRAIN] * (days - 2 * held_out) + [VALIDATION] * held_out + [TEST] * held_out
    return Division(by="run", runs=[by_day[day] for day in day_of_each_run])


def find_time_cuts(
    flights: pl.DataFrame, gap_s: float = GAP_S, test_from: datetime | None = None
) -> TimeCuts:
    """Give the test the last flights, and validation as many of those that end before them.

    Where that would leave training with fewer flights than validation, there is no validation.
    """
    held_out = len(flights) - int(len(flights) * (1 - HELD_OUT_SHARE))
    test_from = test_from or _start_of_last(flights, held_out)
    gap = timedelta(seconds=gap_s)
    before_test = flights.filter(pl.col("end_time") <= test_from - gap)
    validation_from = _start_of_last(before_test, held_out)
    before_validation = before_test.filter(pl.col("end_time") <= validation_from - gap)
    if len(before_validation) < held_out:
        validation_from = test_from
    return TimeCuts(validation_from=validation_from, test_from=test_from, gap_s=gap_s)


def _start_of_last(flights: pl.DataFrame, count: int) -> datetime:
    start = flights["start_time"].top_k(count).min()
    return cast(datetime | None, start) or datetime.fromtimestamp(0, UTC)


def hash_names(names: Iterable[str]) -> Array:
    """A number for each name, which is the same on every machine."""
    return np.array([zlib.crc32(name.encode()) for name in names], np.uint64)


def hash_pair_names(names: Iterable[str], day: int) -> Array:
    """As `hash_names`, with the day in place of the run in a name such as `R3P00000017A`.

    A pair then has the same hash under each of a sweep's values.
    """
    return hash_names(f"R{day}P{name.partition('P')[2]}" for name in names)


def draw_shares(hashes: Array, counters: ArrayLike = 0) -> Array:
    """A number from 0 to 1 for each hash. Another counter gives another draw."""
    return noise.uniforms(hashes, noise.CHOICE, counters)


class SampleSplitter:
    """Adds the `split` column to the samples of one run."""

    def __init__(
        self, division: Division, run: int = 0, day: int = 0, flights: pl.DataFrame | None = None
    ) -> None:
        """A division by time needs the run's `flights`, with the times at which they end."""
        self._division = division
        self._run = run
        self._day = day
        self._flights = flights

    def add_split(self, samples: pl.DataFrame) -> pl.DataFrame:
        """The same rows, with `split` after `timestamp`."""
        splits = self._splits(samples).cast(pl.String).alias("split")
        place = samples.get_column_index("timestamp") + 1
        return samples.clone().insert_column(place, splits)

    def _splits(self, samples: pl.DataFrame) -> pl.Series:
        if self._division.by == "pair":
            return self._by_pair(samples)
        if self._division.cuts:
            return self._by_time(samples, self._division.cuts)
        split = TEST if self._division.by == "nothing" else self._division.runs[self._run]
        return pl.repeat(split, len(samples), eager=True)

    def _by_pair(self, samples: pl.DataFrame) -> pl.Series:
        own = hash_pair_names(samples["flight_id"], self._day)
        other = hash_pair_names(samples["other_flight_id"], self._day)
        upper_ends = [high for _, high in DRAW_RANGES.values()]
        places = np.searchsorted(upper_ends, draw_shares(own + other), side="right")
        return pl.Series(list(DRAW_RANGES)).gather(places)

    def _by_time(self, samples: pl.DataFrame, cuts: TimeCuts) -> pl.Series:
        """A question about two flights goes with the one that started first."""
        assert self._flights is not None
        flights = self._flights.select("flight_id", "start_time", split=cuts.split_of_flights())
        rows = samples.select(pl.col("^(other_)?flight_id$"))
        rows = rows.join(flights, on="flight_id", how="left", maintain_order="left")
        if "other_flight_id" not in rows:
            return rows["split"]
        others = flights.select(pl.all().name.prefix("other_"))
        rows = rows.join(others, on="other_flight_id", how="left", maintain_order="left")
        other_is_first = rows["other_start_time"] < rows["start_time"]
        return rows["other_split"].zip_with(other_is_first, rows["split"])
