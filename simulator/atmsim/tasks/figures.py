"""What a task shows on the report page: its figures."""

from collections.abc import Iterator
from datetime import timezone
from typing import Any, ClassVar, Protocol

import polars as pl

from atmsim.plots import Figure, Trace, figure, line
from atmsim.scenario import Scenario

_POINTS_IN_TIME = 200


class StoredResults(Protocol):
    """The folder of results that a page is made from."""

    scenario: Scenario
    zone: timezone
    """The time zone of all times on the page."""
    zone_name: str
    records: list[dict[str, Any]]
    """Each predictor's entry in `scores.json`."""

    @property
    def flights(self) -> pl.DataFrame: ...

    def table(self, name: str) -> pl.LazyFrame: ...

    def with_local_xy(self, rows: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
        """The rows with `x_m` and `y_m` beside their latitude and longitude."""

    def colour(self, predictor: str) -> str: ...


class TaskFigures:
    """One task's part of a page. These defaults suit any task whose answer is one number."""

    score_axis: ClassVar[str] = "Mean error"
    """The title of an axis that shows the mean of `error`."""

    def __init__(self, task: str, results: StoredResults) -> None:
        self.task = task
        self.results = results
        self.records = [
            each for each in results.records if each["task"] == task and each["answered"]
        ]
        self.predictors: list[str] = [each["predictor"] for each in self.records]

    def error(self) -> pl.Expr:
        """The error of a row of the `answers` table, in the terms of the task's headline."""
        return (pl.col("answer") - pl.col("label")).abs()

    def in_headline(self) -> pl.Expr:
        """Whether a row of `answers()` counts towards the headline."""
        return pl.col("error").is_not_null()

    def own_figures(self) -> Iterator[Figure]:
        """The figures that only this task has."""
        yield from ()

    def answers(self) -> pl.LazyFrame:
        """The answers that were scored, each with its `error` and its Unix `time_s`."""
        rows = self.results.table("answers").filter(task=self.task, status="answered")
        return rows.with_columns(
            error=self.error(), time_s=pl.col("timestamp").dt.epoch("ms") / 1000
        )

    def all_figures(self) -> Iterator[Figure]:
        if self.predictors:
            yield from self.own_figures()
            yield from self._score_so_far()

    def curves(self, curve: str, x: str, y: str) -> list[Trace]:
        """A line for each predictor, and the baseline, that has this curve in `scores.json`."""
        lines = []
        for record in self.with_baseline():
            name = record["predictor"]
            points = record["curves"].get(curve)
            if points:
                lines.append(line(points[x], points[y], name, self.results.colour(name)))
        return lines

    def with_baseline(self) -> list[dict[str, Any]]:
        """The records, and the baseline's metrics and curves if it is not among them."""
        baseline = self.records[0]["baseline"]
        if baseline and baseline["predictor"] not in self.predictors:
            return [*self.records, {"curves": {}} | baseline]  # Version 0.1 stored none.
        return self.records

    def _score_so_far(self) -> Iterator[Figure]:
        elapsed_s = pl.col("time_s") - pl.col("time_s").min()
        period = elapsed_s * _POINTS_IN_TIME // (elapsed_s.max() + 1)
        offset = self.results.zone.utcoffset(None)
        periods = (
            self.answers()
            .filter(self.in_headline())
            .group_by("predictor", period=period)
            .agg(pl.col("error").sum(), pl.len(), pl.col("timestamp").max() + offset)
            .sort("period")
            .collect()
        )
        if len(periods) <= len(self.predictors):
            return
        lines = []
        for name in self.predictors:
            own = periods.filter(predictor=name)
            if len(own):
                means = own["error"].cum_sum() / own["len"].cum_sum()
                lines.append(line(own["timestamp"], means, name, self.results.colour(name), 5))
        note = "The mean of all answers up to each time. Lower is better."
        for baseline in self.with_baseline()[len(self.records) :]:
            name = baseline["predictor"]
            note += f" The answers of the baseline, {name}, are stored only if it is listed."
        yield figure(
            "The score so far",
            lines,
            f"Time ({self.results.zone_name})",
            self.score_axis,
            note=note,
            yaxis={"rangemode": "tozero"},
        )
