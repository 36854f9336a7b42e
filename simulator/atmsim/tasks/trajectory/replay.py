"""The trajectory task in the replay: the predicted paths, and the furthest misses."""

from functools import cached_property

import polars as pl

from atmsim.datasets.tables import MOST_PATHS
from atmsim.tasks.replay import Moment, TaskReplay, minutes_and_seconds, order_by_flight
from atmsim.units import NM

_MOST_POINTS = 300_000
_LEAST_WEIGHT = 0.02  # A less likely path would be too faint to see.


class TrajectoryReplay(TaskReplay):
    """A path is a row for each horizon. Path 1 is the likeliest, and most answers have no other."""

    @cached_property
    def _answers(self) -> pl.DataFrame:
        paths = pl.col(r"^path\d_(weight|latitude|longitude)$")
        headline_error = pl.when(self.figures.in_headline()).then("error").alias("error")
        return self.read_answers(
            "horizon_s", "answer_latitude", "answer_longitude", headline_error, paths
        )

    @cached_property
    def _worst_rows(self) -> dict[str, list[dict[str, float]]]:
        errors = self._answers.select("predictor", "flight", "time_s", "horizon_s", "error")
        errors = errors.drop_nulls("error")
        return {
            name: self.worst_of_each_flight(errors.filter(predictor=name))
            for name in self.figures.predictors
        }

    @cached_property
    def _period_s(self) -> int:
        """The time between the answers that are kept, so that all fit in the page."""
        point_count = len(self._answers)
        for path in self._other_paths():
            point_count += int((self._answers[f"path{path}_weight"] >= _LEAST_WEIGHT).sum())
        stride = 1 + point_count // _MOST_POINTS
        period_s = stride * self.results.scenario.tasks.trajectory.period_s
        if stride > 1:
            self.notes.append(f"The replay keeps a predicted path each {period_s} s.")
        return period_s

    def _other_paths(self) -> list[int]:
        """The numbers of the less likely paths that the table has columns for."""
        paths = range(2, MOST_PATHS + 1)
        return [path for path in paths if f"path{path}_weight" in self._answers.columns]

    def answers(self, predictor: str) -> pl.DataFrame:
        time_s = pl.col("time_s").cast(pl.Int64)
        worst_s = [int(row["time_s"]) for row in self._worst_rows[predictor]]
        is_kept = ((time_s + self.stretch.first_s) % self._period_s == 0) | time_s.is_in(worst_s)
        own = self._answers.lazy().filter(is_kept, predictor=predictor)

        first_weight = pl.col("path1_weight") if self._other_paths() else pl.lit(None, pl.Float32)
        paths = [_points(own, 1, "answer_", first_weight)]
        for path in self._other_paths():
            weight = pl.col(f"path{path}_weight")
            paths.append(_points(own.filter(weight >= _LEAST_WEIGHT), path, f"path{path}_", weight))
        points = pl.concat(paths).collect()
        points = points[order_by_flight(points)]
        return self.results.with_local_xy(points).drop("latitude", "longitude").drop_nulls("x_m")

    def worst(self, predictor: str) -> list[Moment]:
        moments = []
        for row in self._worst_rows[predictor]:
            ahead = minutes_and_seconds(row["horizon_s"])
            text = f"{row['error'] / NM:,.2f} NM ({row['error']:,.0f} m) off, {ahead} ahead."
            moments.append(Moment(int(row["flight"]), row["time_s"], text))
        return moments


def _points(answers: pl.LazyFrame, path: int, prefix: str, weight: pl.Expr) -> pl.LazyFrame:
    """One path of each answer, whose coordinates are in the columns that start with `prefix`."""
    return answers.select(
        "flight",
        "time_s",
        "horizon_s",
        path=pl.lit(path),
        percent=100 * weight,
        latitude=pl.col(f"{prefix}latitude").cast(pl.Float64),
        longitude=pl.col(f"{prefix}longitude").cast(pl.Float64),
    )
