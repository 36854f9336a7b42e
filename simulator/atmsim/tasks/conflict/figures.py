"""The conflict task's figures, which include its paper's matrix."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from atmsim.plots import GREY, Figure, Trace, figure, line, markers, with_whiskers
from atmsim.tasks.conflict.matrix_figures import conflict_matrices
from atmsim.tasks.conflict.metrics import ALERT_AT
from atmsim.tasks.figures import TaskFigures


class ConflictFigures(TaskFigures):
    """The ROC and reliability curves, and the chances at the busiest moment."""

    score_axis = "Brier score"

    def error(self) -> pl.Expr:
        return (pl.col("answer") - pl.col("label")) ** 2

    def own_figures(self) -> Iterator[Figure]:
        yield from self._misses_against_false_alerts()
        yield from self._roc()
        yield figure(
            "Reliability",
            [_diagonal(), *self.curves("reliability", "predicted", "observed")],
            "Predicted probability",
            "Share that entered the zone",
            note="On the dotted line, a probability comes true as often as it says.",
        )
        if not self.results.scenario.encounters:
            yield from conflict_matrices(self)

    def _misses_against_false_alerts(self) -> Iterator[Figure]:
        traces = []
        for record in self.with_baseline():
            name = record["predictor"]
            x = record["metrics"]["false_alerts_per_flight_hour"]
            y = record["metrics"]["unwarned_entry_rate"]
            if x["value"] is not None and y["value"] is not None:
                trace = markers([x["value"]], [y["value"]], name, self.results.colour(name))
                trace = with_whiskers(trace, [x["low"]], [x["high"]], "x")
                traces.append(with_whiskers(trace, [y["low"]], [y["high"]]))
        if traces:
            yield figure(
                "Missed conflicts against false alerts",
                traces,
                "False alerts a flight hour",
                "Missed conflicts",
                note="Over all traffic. The lower left is best. Lines are 95 % intervals.",
                xaxis={"rangemode": "tozero"},
                yaxis={"rangemode": "tozero", "tickformat": "~%"},
            )

    def _roc(self) -> Iterator[Figure]:
        lines = self.curves("roc", "false_alarm_rate", "hit_rate")
        if not lines:
            return
        marks = []
        for record in self.with_baseline():
            if "roc" in record["curves"]:
                name = record["predictor"]
                false_alarm_rate, hit_rate = _rates_of_alerts(record["curves"]["reliability"])
                colour = self.results.colour(name)
                mark = markers([false_alarm_rate], [hit_rate], name, colour, size=12)
                marks.append(mark | {"showlegend": False})
        yield figure(
            "ROC",
            [_diagonal(), *(each | {"mode": "lines"} for each in lines), *marks],
            "False alarm rate",
            "Hit rate",
            note=f"A dot marks the alert threshold, a probability of {ALERT_AT}. The upper left is "
            "best. Both rates count questions, so an early warning scores more hits.",
        )


def _diagonal() -> Trace:
    return line([0, 1], [0, 1], "", GREY, dash="dot", width=1)


def _rates_of_alerts(reliability: Mapping[str, list[float]]) -> tuple[float, float]:
    """The false alarm rate and the hit rate at the threshold, which is an edge of these bins."""
    questions = np.array(reliability["questions"])
    entries = questions * reliability["observed"]
    clear = questions - entries
    is_alert = np.array(reliability["predicted"]) >= ALERT_AT
    return clear[is_alert].sum() / clear.sum(), entries[is_alert].sum() / entries.sum()
