"""The conflict task's figures, which include its paper's matrix."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.plots import GREY, Figure, Trace, figure, line, markers, with_whiskers
from atmsim.tasks.conflict.matrix_figures import conflict_matrices
from atmsim.tasks.conflict.metrics import ALERT_AT
from atmsim.tasks.figures import TaskFigures

_MOST_ALERTS = 150_000


class ConflictFigures(TaskFigures):
    """The ROC and reliability curves, the chances at the busiest moment, and the alerts."""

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

    def replay_rows(self, answers: pl.DataFrame, worst: pl.DataFrame) -> pl.DataFrame:
        """The alerts, and the worst of the misses, in order of time."""
        alerts = answers.filter(pl.col("answer") >= ALERT_AT)
        most_alerts = _MOST_ALERTS // len(self.predictors)
        if len(alerts) > most_alerts:
            self.note("The replay keeps only the likeliest conflict alerts.")
            alerts = alerts.top_k(most_alerts, by="answer")
        misses = worst.filter(pl.col("answer") < ALERT_AT)
        rows = pl.concat([alerts, misses]).sort("time_s")
        percent = 100 * pl.col("answer")
        return rows.select("time_s", "flight", "other", percent=percent, entered="label")

    def describe_error(self, row: dict[str, Any], callsigns: Sequence[str]) -> str:
        other = "another" if row["other"] is None else callsigns[row["other"]]
        outcome = "entered" if row["label"] else "clear"
        return f"{callsigns[row['flight']]}, {other}: {row['answer']:.0%}, {outcome}"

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
        for record in self.records:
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
