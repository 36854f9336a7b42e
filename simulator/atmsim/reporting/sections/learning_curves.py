"""The learning curves of a `bench` with several numbers of training flights."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.evaluation.curve_tables import Curve, Line, curves
from atmsim.metric_glossary import MetricDescription, describe_metric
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
        rows = [row for row in data.scores["learning_curve"] if row["task"] == curve.task]
        estimates = _estimates(curve, rows)
        metric = describe_metric(curve.task, rows[0]["metric"])
        parts.append(_figure(curve, estimates, metric, data.colour))
        parts.append(_table(curve, estimates, metric, data.colour))
    return Section("Learning curves", parts)


def _estimates(curve: Curve, rows: Sequence[Estimate]) -> dict[Line, list[Estimate]]:
    """Each line's score with its interval, for each number of flights."""
    by_point = {(row["predictor"], row["pretrained"], row["train_flights"]): row for row in rows}
    found: dict[Line, list[Estimate]] = {}
    for each, values in curve.lines.items():
        found[each] = [
            _NO_SCORE if values.get(count) is None else by_point[*each, count]
            for count in curve.flight_counts
        ]
    return found


def _figure(
    curve: Curve,
    estimates: Mapping[Line, Sequence[Estimate]],
    metric: MetricDescription,
    colour: Callable[[str], str],
) -> Figure:
    """A predictor has one colour. Where any is pre-trained, the others are dotted."""
    has_pretraining = any(each.pretrained for each in estimates)
    # The numbers are spaced evenly, because a logarithmic axis has no place for 0.
    counts = [f"{count:,}" for count in curve.flight_counts]
    traces = []
    for each, points in estimates.items():
        name = each.name if has_pretraining else each.predictor
        dash = "dot" if has_pretraining and not each.pretrained else "solid"
        scores = np.array([point["value"] for point in points], float)
        trace = line(counts, scores, name, colour(each.predictor), dash=dash)
        trace["mode"] = "lines+markers"
        lows = [point["low"] for point in points]
        traces.append(with_whiskers(trace, lows, [point["high"] for point in points]))
    note = "The numbers of flights are spaced evenly. Upright lines are 95 % intervals."
    if any(point is _NO_SCORE for points in estimates.values() for point in points):
        note += " A point is missing where a predictor could not be trained, or did not answer all."
    return figure(
        f"{curve.task_title}: {curve.headline}",
        traces,
        "Training flights",
        metric.axis_title,
        "half",
        note,
        xaxis={"type": "category"},
    )


def _table(
    curve: Curve,
    estimates: Mapping[Line, Sequence[Estimate]],
    metric: MetricDescription,
    colour: Callable[[str], str],
) -> Table:
    has_pretraining = any(each.pretrained for each in estimates)
    rows = []
    for each in estimates:
        training = "pre-trained" if each.pretrained else "not pre-trained"
        detail = training if has_pretraining else ""
        rows.append([Cell(each.predictor, detail, colour=colour(each.predictor))])
    for column in zip(*estimates.values(), strict=True):
        form = ScoreFormat(metric, [point["value"] for point in column])
        for cells, point in zip(rows, column, strict=True):
            cells.append(form.cell(point))
    head = ["Training flights", *(f"{count:,}" for count in curve.flight_counts)]
    note = "The best of each column is in bold. Small figures are 95 % intervals."
    return Table(f"{curve.task_title}: {metric.title}", head, rows, note=note)
