"""The learning curves of a `bench` with several numbers of training flights."""

from collections.abc import Iterator

import numpy as np

from atmsim.evaluation.curve_tables import curves
from atmsim.plots import Figure, figure, line
from atmsim.reporting.report_data import ReportData


def learning_curve_figures(data: ReportData) -> Iterator[Figure]:
    """One for each task. A predictor has one colour, and is dotted without pre-training."""
    for curve in curves(data.scores):
        # The numbers are spaced evenly, because a logarithmic axis has no place for 0.
        counts = [f"{count:,}" for count in curve.flight_counts]
        traces = []
        for each, values in curve.lines.items():
            scores = np.array([values.get(count) for count in curve.flight_counts], float)
            dash = "solid" if each.pretrained else "dot"
            trace = line(counts, scores, each.name, data.colour(each.predictor), dash=dash)
            traces.append(trace | {"mode": "lines+markers"})
        title = f"{curve.task_title}: {curve.headline}"
        yield figure(title, traces, "Training flights", "Score", "wide", xaxis={"type": "category"})
