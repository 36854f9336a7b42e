"""The trajectory task's figures."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.plots import GREY, Figure, Trace, figure, line, with_whiskers
from atmsim.tasks.figures import TaskFigures
from atmsim.tasks.trajectory.path_figures import distance_m, path_figures


def headline_horizon_s(horizons_s: Sequence[int]) -> int:
    """The middle horizon, by whose error predictors are ranked."""
    return horizons_s[len(horizons_s) // 2]


class TrajectoryFigures(TaskFigures):
    """The errors at each horizon."""

    score_axis = "Mean error, middle horizon (m)"

    def error(self) -> pl.Expr:
        return distance_m("answer_", "label_")

    def in_headline(self) -> pl.Expr:
        horizon_s = headline_horizon_s(self.results.scenario.tasks.trajectory.horizons_s)
        return (pl.col("horizon_s") == horizon_s) & super().in_headline()

    def own_figures(self) -> Iterator[Figure]:
        for direction in ("horizontal", "vertical"):
            lines = self._by_horizon(self.with_baseline(), f"{direction}_m")
            if lines:
                yield figure(
                    f"{direction.title()} error by horizon",
                    lines,
                    "Horizon (s)",
                    "Mean error (m)",
                    note="Lower is better. Upright lines are 95 % intervals.",
                    yaxis={"rangemode": "tozero"},
                )
        yield from self._coverage()
        horizon_s = headline_horizon_s(self.results.scenario.tasks.trajectory.horizons_s)
        yield from path_figures(self, horizon_s)

    def _by_horizon(self, records: Sequence[dict[str, Any]], metric: str) -> list[Trace]:
        """A line for each predictor that has this metric."""
        horizons_s = self.results.scenario.tasks.trajectory.horizons_s
        lines = []
        for record in records:
            name = record["predictor"]
            estimates = [record["metrics"][f"{metric}@{each}s"] for each in horizons_s]
            values = np.array([each["value"] for each in estimates], float)
            if np.isfinite(values).any():
                trace = line(horizons_s, values, name, self.results.colour(name))
                lows = [each["low"] for each in estimates]
                lines.append(with_whiskers(trace, lows, [each["high"] for each in estimates]))
        return lines

    def _coverage(self) -> Iterator[Figure]:
        lines = self._by_horizon(self.records, "coverage_90")
        if lines:
            horizons_s = self.results.scenario.tasks.trajectory.horizons_s
            promised = line([0, horizons_s[-1]], [0.9, 0.9], "", GREY, dash="dot", width=1)
            yield figure(
                "Positions inside the 90 % region",
                [promised, *lines],
                "Horizon (s)",
                "Share of true positions",
                note="Below the dotted line, a predictor is too sure of itself.",
                yaxis={"tickformat": "~%"},
            )
