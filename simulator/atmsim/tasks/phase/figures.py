"""The phase task's figures, which include its paper's."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from atmsim.api import PHASES, SCORED_PHASES
from atmsim.plots import Figure, figure, heatmap, line, named_ticks
from atmsim.tasks.figures import TaskFigures
from atmsim.units import MINUTE

_TRUE_COLOUR = "rgba(128,136,145,0.35)"
_WHY_THIS_FLIGHT = "Of the flights with most phases, this one has most wrong answers."
_LINE_SPACING = 0.06  # In phases, so that predictors that agree do not hide each other.


class PhaseFigures(TaskFigures):
    """Each predictor's confusion matrix, and the phases of one flight."""

    score_axis = "Share of wrong answers"

    def error(self) -> pl.Expr:
        return (pl.col("answer_phase") != pl.col("label_phase")).cast(pl.Float64)

    @cached_property
    def _read(self) -> pl.DataFrame:
        """The columns of `answers()` that the figures need, read once for them all."""
        columns = ("predictor", "flight_id", "time_s", "label_phase", "answer_phase", "error")
        return self.answers().select(columns).collect()

    def own_figures(self) -> Iterator[Figure]:
        cells = self._read.group_by("predictor", "label_phase", "answer_phase").len()
        if cells.is_empty():
            return
        for name in self.predictors:
            yield _confusion(name, cells.filter(predictor=name))

    def all_figures(self) -> Iterator[Figure]:
        yield from super().all_figures()
        if self.predictors:
            yield from self._one_flight()

    def _one_flight(self) -> Iterator[Figure]:
        """Of the flights with most phases, the one with most errors."""
        answers = self._read
        flights = answers.group_by("flight_id").agg(
            pl.col("label_phase").n_unique(), pl.col("error").sum()
        )
        chosen = flights.sort("label_phase", "error", "flight_id").tail(1)
        if chosen.is_empty():
            return
        flight_id = chosen["flight_id"].item()
        rows = answers.filter(flight_id=flight_id).sort("time_s")
        phases = _phases_shown(rows)
        rows = rows.with_columns(
            minutes=(pl.col("time_s") - pl.col("time_s").min()) / MINUTE,
            label=_code("label_phase", phases),
            answer=_code("answer_phase", phases),
        )
        lines = [line(rows["minutes"], rows["label"], "true", _TRUE_COLOUR, shape="hv", width=14)]
        middle = (len(self.predictors) - 1) / 2
        for position, name in enumerate(self.predictors):
            own = rows.filter(predictor=name)
            heights = own["answer"] + _LINE_SPACING * (position - middle)
            lines.append(line(own["minutes"], heights, name, self.results.colour(name), shape="hv"))
        callsigns = self.results.flights.filter(flight_id=flight_id)["callsign"].drop_nulls()
        yield figure(
            f"Phases of {flight_id}",
            lines,
            "Time (min)",
            "Phase",
            "wide",
            note=" ".join([*(f"Its callsign is {each}." for each in callsigns), _WHY_THIS_FLIGHT]),
            yaxis=named_ticks(range(len(phases)), phases) | {"range": [-0.5, len(phases) - 0.5]},
        )


def _phases_shown(answers: pl.DataFrame) -> Sequence[str]:
    """`ground` is never the label, so it is shown only if it was given as an answer."""
    return PHASES if "ground" in answers["answer_phase"] else SCORED_PHASES


def _code(column: str, phases: Sequence[str]) -> pl.Expr:
    """Each phase's position in `phases`, or null."""
    return pl.col(column).replace_strict(
        phases, range(len(phases)), default=None, return_dtype=pl.Int64
    )


def _confusion(predictor: str, cells: pl.DataFrame) -> Figure:
    answered = _phases_shown(cells)
    counts = np.zeros((len(SCORED_PHASES), len(answered)))
    for _, label, answer, count in cells.rows():
        counts[SCORED_PHASES.index(label), answered.index(answer)] = count
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals, totals, np.nan)
    return figure(
        f"Confusion of {predictor}, by row",
        [heatmap(answered, SCORED_PHASES, shares, ".1%")],
        "Answer",
        "True phase",
        note="Each row shares out the answers that were given in one true phase.",
        xaxis={"showgrid": False},
        yaxis={"autorange": "reversed", "showgrid": False},
    )
