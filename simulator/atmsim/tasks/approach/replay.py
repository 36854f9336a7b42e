"""The approach task in the replay: the error of each answer, and the worst at entry."""

from functools import cached_property

import polars as pl

from atmsim.tasks.replay import Moment, TaskReplay, holds_and_go_arounds, minutes_and_seconds


class ApproachReplay(TaskReplay):
    """Its worst errors say whether the flight held or went around, which explains most of them."""

    @cached_property
    def _answers(self) -> pl.DataFrame:
        return self.read_answers("answer", "low", "high", "label", "error", "at_entry")

    def answers(self, predictor: str) -> pl.DataFrame:
        own = self._answers.filter(predictor=predictor).sort("flight", "time_s")
        # Each is the time predicted less the true one, so it is negative if it is too early.
        errors_s = pl.col("answer", "low", "high") - pl.col("label")
        return own.select("flight", "time_s", errors_s)

    def worst(self, predictor: str) -> list[Moment]:
        moments = []
        at_entry = self._answers.filter("at_entry", predictor=predictor)
        for row in self.worst_of_each_flight(at_entry):
            side = "sooner" if row["answer"] > row["label"] else "later"
            text = f"Landed {minutes_and_seconds(row['error'])} {side} than predicted at entry."
            events = holds_and_go_arounds(self.stretch.flights.row(row["flight"], named=True))
            if events:
                text += f" It {' and '.join(events)}."
            moments.append(Moment(row["flight"], row["time_s"], text))
        return moments
