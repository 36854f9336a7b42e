"""The trajectory task's figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.plots import GREY, Figure, Trace, figure, line
from atmsim.tasks.figures import TaskFigures
from atmsim.units import EARTH_RADIUS_M

_MOST_PATH_POINTS = 450_000


def headline_horizon_s(horizons_s: Sequence[int]) -> int:
    """The middle horizon, by whose error predictors are ranked."""
    return horizons_s[len(horizons_s) // 2]


class TrajectoryFigures(TaskFigures):
    """The errors at each horizon, and the predicted paths for the replay."""

    score_axis = "Mean error, middle horizon (m)"

    def error(self) -> pl.Expr:
        north_deg = pl.col("answer_latitude") - pl.col("label_latitude")
        east_deg = (pl.col("answer_longitude") - pl.col("label_longitude") + 180) % 360 - 180
        north_m = north_deg.radians() * EARTH_RADIUS_M
        east_m = east_deg.radians() * EARTH_RADIUS_M * pl.col("label_latitude").radians().cos()
        return (north_m**2 + east_m**2).sqrt()

    def in_headline(self) -> pl.Expr:
        horizon_s = headline_horizon_s(self.results.scenario.tasks.trajectory.horizons_s)
        return (pl.col("horizon_s") == horizon_s) & super().in_headline()

    def own_figures(self) -> Iterator[Figure]:
        baseline = self.records[0]["baseline"]
        for direction in ("horizontal", "vertical"):
            lines = [
                self._by_horizon(each, direction, self.results.colour(each["predictor"]))
                for each in self.records
            ]
            if baseline and baseline["predictor"] not in self.predictors:
                lines.append(self._by_horizon(baseline, direction, GREY))
            yield figure(
                f"{direction.title()} error by horizon",
                lines,
                "Horizon (s)",
                "Mean error (m)",
                yaxis={"rangemode": "tozero"},
            )

    def replay_rows(self, answers: pl.DataFrame, worst: pl.DataFrame) -> pl.DataFrame:
        stride = 1 + len(answers) * len(self.predictors) // _MOST_PATH_POINTS
        if stride > 1:
            period_s = stride * self.results.scenario.tasks.trajectory.period_s
            self.note(f"The replay keeps a predicted path each {period_s} s.")
            is_worst = pl.col("time_s").is_in(worst["time_s"].implode())
            answers = answers.filter((pl.col("time_s") % period_s == 0) | is_worst)
        points = self.results.with_local_xy(
            answers.sort("flight", "time_s", "horizon_s"), "answer_"
        )
        return points.select("flight", "time_s", "horizon_s", x_m="answer_x_m", y_m="answer_y_m")

    def describe_error(self, row: dict[str, Any], callsigns: Sequence[str]) -> str:
        return f"{callsigns[row['flight']]}: {row['error']:,.0f} m off at {row['horizon_s']} s"

    def _by_horizon(self, record: dict[str, Any], direction: str, colour: str) -> Trace:
        horizons_s = self.results.scenario.tasks.trajectory.horizons_s
        errors_m = [record["metrics"][f"{direction}_m@{each}s"]["value"] for each in horizons_s]
        return line(horizons_s, np.array(errors_m, float), record["predictor"], colour)
