"""The learning curves of a `bench` with several numbers of training flights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from atmsim.evaluation.curve_tables import Curve, Line, curves
from atmsim.metric_glossary import describe_metric
from atmsim.plots import Figure, figure, line, with_whiskers
from atmsim.reporting.metric_text import ScoreFormat
from atmsim.reporting.parts import Cell, Part, Section, Table
from atmsim.reporting.report_data import ReportData

Estimate = Mapping[str, Any]

_NO_SCORE = dict.fromkeys(("value", "low", "high"))


def learning_curve_section(data: ReportData) -> Section:
    """A figure and a table for each task."""
    parts: list[Part] = []
    for curve in curves(data.scores):
        scores = _CurveScores(curve, data)
        parts += [scores.figure(), scores.table()]
    return Section("Learning curves", parts)


class _CurveScores:
    """One task's learning curve, with the interval of each score."""

    def __init__(self, curve: Curve, data: ReportData) -> None:
        self._curve = curve
        self._colour = data.colour
        self._counts = [f"{count:,}" for count in curve.flight_counts]
        self._has_pretraining = any(each.pretrained for each in curve.lines)
        rows = [row for row in data.scores["learning_curve"] if row["task"] == curve.task]
        self._metric = describe_metric(curve.task, rows[0]["metric"])
        points = {(row["predictor"], row["pretrained"], row["train_flights"]): row for row in rows}
        self._lines: dict[Line, list[Estimate]] = {}
        for each, values in curve.lines.items():
            self._lines[each] = [
                _NO_SCORE if values.get(count) is None else points[*each, count]
                for count in curve.flight_counts
            ]

    def figure(self) -> Figure:
        """A predictor has one colour. Where any is pre-trained, the others are dotted."""
        traces = []
        for each, points in self._lines.items():
            name = each.name if self._has_pretraining else each.predictor
            dash = "dot" if self._has_pretraining and not each.pretrained else "solid"
            scores = np.array([point["value"] for point in points], float)
            trace = line(self._counts, scores, name, self._colour(each.predictor), dash=dash)
            trace["mode"] = "lines+markers"
            lows = [point["low"] for point in points]
            traces.append(with_whiskers(trace, lows, [point["high"] for point in points]))
        note = "The numbers of flights are spaced evenly. Upright lines are 95 % intervals."
        if any(_NO_SCORE in points for points in self._lines.values()):
            note += " A point is missing where a predictor was not trained, or did not answer all."
        return figure(
            f"{self._curve.task_title}: {self._curve.headline}",
            traces,
            "Training flights",
            self._metric.axis_title,
            "half",
            note,
            xaxis={"type": "category"},  # A logarithmic axis has no place for 0.
        )

    def table(self) -> Table:
        rows = []
        for each in self._lines:
            training = "pre-trained" if each.pretrained else "not pre-trained"
            detail = training if self._has_pretraining else ""
            rows.append([Cell(each.predictor, detail, colour=self._colour(each.predictor))])
        for column in zip(*self._lines.values(), strict=True):
            form = ScoreFormat(self._metric, [point["value"] for point in column])
            for cells, point in zip(rows, column, strict=True):
                cells.append(form.cell(point))
        title = f"{self._curve.task_title}: {self._metric.title}"
        note = "The best of each column is in bold. Small figures are 95 % intervals."
        return Table(title, ["Training flights", *self._counts], rows, note=note)
