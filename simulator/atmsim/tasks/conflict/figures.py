"""The conflict task's figures, which include its paper's matrix."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.plots import GREY, Figure, figure, heatmap, line
from atmsim.tasks.conflict.metrics import ALERT_AT
from atmsim.tasks.figures import TaskFigures

_MATRIX_FLIGHTS = 8
_MOST_ALERTS = 150_000


class ConflictFigures(TaskFigures):
    """The ROC and reliability curves, the chances at the busiest moment, and the alerts."""

    score_axis = "Brier score"

    def error(self) -> pl.Expr:
        return (pl.col("answer") - pl.col("label")) ** 2

    def own_figures(self) -> Iterator[Figure]:
        diagonal = line([0, 1], [0, 1], "", GREY, dash="dot", width=1)
        roc = self.curves("roc", "false_alarm_rate", "hit_rate")
        if roc:
            yield figure("ROC", [diagonal, *roc], "False alarm rate", "Hit rate")
        yield figure(
            "Reliability",
            [diagonal, *self.curves("reliability", "predicted", "observed")],
            "Predicted probability",
            "Share that entered the zone",
        )
        if not self.results.scenario.encounters:
            yield from self._matrix()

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

    def _matrix(self) -> Iterator[Figure]:
        """The best predictor's chances at the moment when they add up to most."""
        best = min(self.records, key=lambda each: each["metrics"]["brier"]["value"] or 0)
        answers = self.answers().filter(predictor=best["predictor"])
        moments = answers.group_by("run", "timestamp").agg(pl.col("answer").sum()).collect()
        if moments.is_empty():
            return
        run, moment, _ = moments.sort("answer", "timestamp").row(-1)
        pairs = answers.filter(run=run, timestamp=moment).sort("answer", descending=True)
        rows = pairs.select("flight_id", "other_flight_id", "answer").collect().rows()

        by_chance = dict.fromkeys(flight for own, other, _ in rows for flight in (own, other))
        ids = sorted(list(by_chance)[:_MATRIX_FLIGHTS])
        chances = np.full((len(ids), len(ids)), np.nan)
        for own, other, chance in rows:
            if own in ids and other in ids:
                chances[ids.index(own), ids.index(other)] = chance
                chances[ids.index(other), ids.index(own)] = chance

        names = self._distinct_names(ids)
        axis = {"type": "category", "showgrid": False}
        yield figure(
            f"Chances of entry from {best['predictor']}, {moment:%H:%M:%S} UTC",
            [heatmap(names, names, chances)],
            "",
            "",
            xaxis=axis,
            yaxis=axis | {"autorange": "reversed"},
        )

    def _distinct_names(self, ids: list[str]) -> list[str]:
        """The flights' callsigns, or their ids if two share a callsign."""
        flights = self.results.flights.filter(pl.col("flight_id").is_in(ids))
        callsigns = dict(flights.select("flight_id", "callsign").rows())
        names = [callsigns.get(each) or each for each in ids]
        return names if len(set(names)) == len(ids) else ids
