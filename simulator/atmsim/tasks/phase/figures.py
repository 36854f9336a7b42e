"""The phase task's figures, which include its paper's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import PHASES, SCORED_PHASES
from atmsim.plots import Figure, figure, heatmap, line
from atmsim.tasks.figures import TaskFigures
from atmsim.units import MINUTE

_LINE_SPACING = 0.06  # In phases, so that predictors that agree do not hide each other.


class PhaseFigures(TaskFigures):
    """Each predictor's confusion matrix, and the phases of one flight."""

    score_axis = "Share of wrong answers"

    def error(self) -> pl.Expr:
        return (pl.col("answer_phase") != pl.col("label_phase")).cast(pl.Float64)

    def own_figures(self) -> Iterator[Figure]:
        cells = self.answers().group_by("predictor", "label_phase", "answer_phase").len().collect()
        if cells.is_empty():
            return
        for name in self.predictors:
            yield _confusion(name, cells.filter(predictor=name))
        yield self._one_flight()

    def replay_rows(self, answers: pl.DataFrame, worst: pl.DataFrame) -> pl.DataFrame:
        """Only the rows at which the answer or the label changes."""
        codes = answers.sort("flight", "time_s").select(
            "flight",
            "time_s",
            answer=_code("answer_phase", PHASES),
            label=_code("label_phase", PHASES),
        )
        return codes.filter(pl.struct("flight", "answer", "label").rle_id().is_first_distinct())

    def describe_error(self, row: dict[str, Any], callsigns: Sequence[str]) -> str:
        return f"{callsigns[row['flight']]}: {row['answer_phase']} for {row['label_phase']}"

    def _one_flight(self) -> Figure:
        """Of the flights with most phases, the one with most errors."""
        answers = self.answers()
        flights = answers.group_by("flight_id").agg(
            pl.col("label_phase").n_unique(), pl.col("error").sum()
        )
        chosen = flights.sort("label_phase", "error", "flight_id").last().collect()
        flight_id = chosen["flight_id"].item()
        rows = answers.filter(flight_id=flight_id).sort("time_s").collect()
        rows = rows.with_columns(
            minutes=(pl.col("time_s") - pl.col("time_s").min()) / MINUTE,
            label=_code("label_phase", SCORED_PHASES),
            answer=_code("answer_phase", SCORED_PHASES),
        )
        lines = [line(rows["minutes"], rows["label"], "true", "#d0d0d0", shape="hv", width=14)]
        middle = (len(self.predictors) - 1) / 2
        for position, name in enumerate(self.predictors):
            own = rows.filter(predictor=name)
            heights = own["answer"] + _LINE_SPACING * (position - middle)
            lines.append(line(own["minutes"], heights, name, self.results.colour(name), shape="hv"))
        axis = {
            "tickvals": list(range(len(SCORED_PHASES))),
            "ticktext": SCORED_PHASES,
            "range": [-0.5, len(SCORED_PHASES) - 0.5],
        }
        return figure(f"Phases of {flight_id}", lines, "Time (min)", "Phase", "wide", yaxis=axis)


def _code(column: str, phases: Sequence[str]) -> pl.Expr:
    """Each phase's position in `phases`, or null."""
    return pl.col(column).replace_strict(
        phases, range(len(phases)), default=None, return_dtype=pl.Int64
    )


def _confusion(predictor: str, cells: pl.DataFrame) -> Figure:
    counts = np.zeros((len(SCORED_PHASES), len(SCORED_PHASES)))
    for _, label, answer, count in cells.filter(pl.col("answer_phase") != "ground").rows():
        counts[SCORED_PHASES.index(label), SCORED_PHASES.index(answer)] = count
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals, totals, np.nan)
    return figure(
        f"Confusion of {predictor}, by row",
        [heatmap(SCORED_PHASES, SCORED_PHASES, shares)],
        "Answer",
        "True phase",
        yaxis={"autorange": "reversed"},
    )
