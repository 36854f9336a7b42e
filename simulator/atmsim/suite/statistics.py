"""A few statistics of each run's tables, which stand for its data in the suite's fingerprint.

Each is a count or a mean of values that are never negative. So a difference in the last bit of a
value changes it very little, relative to its size, even where that value is then rounded.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from io import BytesIO

import polars as pl
import polars.selectors as cs

from atmsim.evaluation.open_questions import samples_table
from atmsim.evaluation.selection import EVERYTHING
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import Split
from atmsim.tasks import TASKS
from atmsim.tasks.phase.task import Phase

Statistics = dict[str, float]
"""One run's statistics, by names such as `tracks.rows`."""

_DIGITS = 7
_MEASURED = {
    "tracks": {
        "latitude": 1e-6,
        "longitude": 1e-6,
        "altitude": 0.1,
        "groundspeed": 0.01,
        "track": 0.01,
        "vertical_rate": 1.0,
    },
    "recorder": {"altitude": 0.1, "pitch": 0.01},
}
"""The columns that sensors measure, each with the least roughness that is more than rounding.

Noise hardly moves their means, but it makes them rough.
"""
_OF_QUESTIONS = ("x_m", "y_m", "east_mps", "route_to_go_m", "wind_speed_mps", "turn_time_s")


class StatisticsTaker:
    """Takes the place of a folder for the tables of a test, and keeps only their statistics."""

    def __init__(self, tasks: Collection[str]) -> None:
        samples = [samples_table(task) for task in TASKS if task in tasks]
        self.tables = ["flights", "tracks", *samples]
        """The tables that it should be given."""
        if Phase.name in tasks:  # No other task reads this long table.
            self.tables.append("recorder")
        self._by_run: dict[int, Statistics] = {}
        self._run = 0
        self._parts: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def store_file(self, name: str, content: bytes | memoryview) -> None:
        """Take one part of a table. All parts of a run come before any of the next."""
        table = name.rpartition("/")[0]
        if table not in self.tables:
            return
        rows = pl.read_parquet(BytesIO(content))
        if rows.is_empty():
            return
        if rows["run"][0] != self._run:
            self._finish_run()
            self._run = rows["run"][0]
        self._parts[table].append(rows)

    def finish(self) -> dict[int, Statistics]:
        """The statistics of each run, by its number."""
        self._finish_run()
        return self._by_run

    def _finish_run(self) -> None:
        found = {}
        for table, parts in sorted(self._parts.items()):
            rows = pl.concat(parts)
            for name, value in _of_table(table, rows).items():
                found[f"{table}.{name}"] = float(f"{value or 0:.{_DIGITS}g}")
        if found:
            self._by_run[self._run] = found
        self._parts.clear()


def take_statistics(
    runs: Runs, tasks: Collection[str], numbers: Sequence[int] | None = None
) -> dict[int, Statistics]:
    """Fly all the runs, or those with these numbers, for their statistics alone."""
    chosen = range(len(runs)) if numbers is None else numbers
    taker = StatisticsTaker(tasks)
    test = Split(runs, dict.fromkeys(chosen, EVERYTHING))
    Experiment([], None, test).score(taker.tables, taker.store_file)
    return taker.finish()


def _of_table(table: str, rows: pl.DataFrame) -> dict[str, float | None]:
    if table == "flights":
        statistics = _of_flights()
    elif table in _MEASURED:
        rows = rows.sort("flight_id", "timestamp")
        statistics = [_roughness(column, least) for column, least in _MEASURED[table].items()]
    else:
        statistics = _of_samples(rows)
    return rows.select(pl.len().alias("rows"), *statistics).row(0, named=True)


def _of_flights() -> list[pl.Expr]:
    since_first = pl.col("start_time") - pl.col("start_time").min()
    duration = pl.col("end_time") - pl.col("start_time")
    return [
        since_first.dt.total_seconds().mean().alias("start_s"),
        duration.dt.total_seconds().mean().alias("duration_s"),
        _mean_size("delay_s"),
    ]


def _of_samples(rows: pl.DataFrame) -> list[pl.Expr]:
    """Those of a few columns of the questions, and of the labels."""
    statistics = [_mean_size(name) for name in _OF_QUESTIONS if name in rows.columns]
    labels = rows.select(cs.starts_with("label")).columns
    if rows.schema[labels[0]] == pl.String:
        # The mean of each label's place in the alphabet tells if labels have changed.
        return [*statistics, pl.col(labels[0]).rank("dense").mean()]
    furthest_ahead = [name for name in labels if name.endswith(labels[-1].partition("@")[2])]
    return statistics + [_mean_size(name) for name in furthest_ahead]


def _mean_size(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Float64).fill_nan(None).abs().mean()


def _roughness(column: str, least: float) -> pl.Expr:
    """The mean size of the second differences along each flight."""
    bends = pl.col(column).cast(pl.Float64).fill_nan(None).diff().diff()
    is_one_flight = pl.col("flight_id") == pl.col("flight_id").shift(2)
    sizes = bends.filter(is_one_flight).abs().clip(lower_bound=least)
    return sizes.mean().alias(f"{column}_roughness")
