"""The phase task in the replay: each change of the answer, and the longest wrong ones."""

from functools import cached_property

import polars as pl

from atmsim.api import PHASES
from atmsim.tasks.replay import Moment, TaskReplay, minutes_and_seconds, order_by_flight


class PhaseReplay(TaskReplay):
    """A wrong phase is the worse, the longer it is kept."""

    @cached_property
    def _spells(self) -> dict[str, pl.DataFrame]:
        """By predictor, a row for each time in which its answer and the label stay the same."""
        phases = pl.col("answer_phase", "label_phase").cast(pl.Enum(PHASES)).to_physical()
        answers = self.read_answers(phases)
        state = pl.col("flight", "answer_phase", "label_phase")
        begins = pl.any_horizontal(state.ne_missing(state.shift()))
        spells = {}
        for name in self.figures.predictors:
            own = answers.filter(predictor=name).drop("predictor")
            firsts = own[order_by_flight(own)].with_row_index("row").filter(begins)
            next_row = pl.col("row").shift(-1, fill_value=len(own))
            spells[name] = firsts.with_columns(questions=next_row - pl.col("row"))
        return spells

    def answers(self, predictor: str) -> pl.DataFrame:
        own = self._spells[predictor]
        return own.select("flight", "time_s", answer="answer_phase", label="label_phase")

    def worst(self, predictor: str) -> list[Moment]:
        is_wrong = pl.col("answer_phase") != pl.col("label_phase")
        wrong = self._spells[predictor].filter(is_wrong)
        period_s = self.results.scenario.tasks.phase.period_s
        moments = []
        for row in self.worst_of_each_flight(wrong.with_columns(error="questions")):
            said = PHASES[row["answer_phase"]]
            true = PHASES[row["label_phase"]]
            length = minutes_and_seconds(row["questions"] * period_s)
            text = f"Said {said} for {length}, when the true phase was {true}."
            moments.append(Moment(row["flight"], row["time_s"], text))
        return moments
