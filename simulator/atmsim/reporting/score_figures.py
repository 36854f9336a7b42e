"""A figure of several predictors' scores in one metric, each with its interval."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from atmsim.metric_glossary import SHARE, MetricDescription
from atmsim.plots import GREY, Figure, figure, markers, named_ticks, with_whiskers


def score_figure(
    title: str,
    metric: MetricDescription,
    rows: Mapping[str, Mapping[str, Any]],
    colour: Callable[[str], str],
) -> Figure:
    """`rows` has each predictor's estimate, and may have a figure that a paper `published`."""
    traces = []
    for position, (name, row) in enumerate(rows.items()):
        trace = markers(np.array([row["value"]], float), [position], "", colour(name), 9)
        traces.append(with_whiskers(trace, [row["low"]], [row["high"]], "x"))
    published = np.array([row.get("published") for row in rows.values()], float)
    if np.isfinite(published).any():
        positions = np.arange(len(rows))
        traces.append(markers(published, positions, "in the paper", GREY, 9, symbol="diamond"))
    direction = f"{metric.better.capitalize()} is better." if metric.better else ""
    return figure(
        title,
        traces,
        metric.axis_title,
        "",
        note=f"{direction} Lines are 95 % intervals.",
        rows=len(rows),
        xaxis={"tickformat": "~%"} if metric.unit == SHARE else {},
        yaxis=named_ticks(range(len(rows)), list(rows)) | {"range": [len(rows) - 0.5, -0.5]},
    )
