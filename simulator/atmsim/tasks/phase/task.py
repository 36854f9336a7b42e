"""Flight phase: what is the flight doing now?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from atmsim.api import PHASES, SCORED_PHASES, Context
from atmsim.compiled import Array, kernel
from atmsim.datasets.recorded import Recording
from atmsim.scenario import Scenario
from atmsim.tasks.base import Counter, Counts, Headline, Histogram, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.features import COMMON, FIELD_ELEVATION, INTENT, OPERATION, RECORDER, ROUTE_TO_GO
from atmsim.tasks.phase.figures import PhaseFigures
from atmsim.tasks.phase.replay import PhaseReplay
from atmsim.tasks.track_store import TrackStore
from atmsim.tasks.truth import Truth
from atmsim.units import HOUR, KT

_TAXI_BELOW_MPS = 30 * KT
_CODES = {name: float(code) for code, name in enumerate(PHASES)}
_FORGET_AFTER_S = HOUR


class Phase(Task):
    """Asks at intervals which phase each flight is in, unless it is taxiing.

    A plan tells an arrival from a departure, which is most of the answer. Real tracks and
    recorders come without one, so all that derives from the plan is withheld.
    """

    name = "phase"
    title = "Flight phase"
    headline = Headline(
        "accuracy",
        "share of right answers, from 0 to 1",
        higher_is_better=True,
        constant_metric="constant_accuracy",
    )
    figures = PhaseFigures
    replay = PhaseReplay
    baselines = ("phase.rules",)
    groups = (*COMMON, RECORDER)
    withheld_columns = (
        "kind",
        "planned_route",
        "planned_runway",
        *ROUTE_TO_GO.names,
        *FIELD_ELEVATION.names,
        *INTENT.names,
        *OPERATION.names,
    )
    needs_true_states = True
    expected = "one of " + ", ".join(SCORED_PHASES)

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        self._has_only_free_flights = not recording and not scenario.airspace.routes

    def limits(self, values: Mapping[str, float | None]) -> list[str]:
        if self._has_only_free_flights:
            return [
                "In free flight the vertical rate gives the phase away, so this measures little."
            ]
        return []

    def ask(self, store: TrackStore) -> Table:
        seen = store.snapshots(store.instants(self.settings.phase.period_s))
        reports = store.reports.rows
        is_moving = ~reports["onground"] | (reports["groundspeed_mps"] >= _TAXI_BELOW_MPS)
        return take(seen, is_moving[seen["report"]])

    def label(self, asked: Table, store: TrackStore, truth: Truth) -> Table:
        """`ground` is not scored, so it counts as censored."""
        phases = truth.at(asked["flight"], asked["time_s"], "phase")["phase"]
        return {"value": phases, "known": phases > _CODES["ground"]}

    def decode(self, value: Array) -> Array:
        return np.array(PHASES, object)[value.astype(np.int64)]

    def encode(self, value: ArrayLike) -> Array:
        names = np.asarray(value)
        codes = [_CODES.get(str(name), np.nan) for name in names.ravel().tolist()]
        return np.reshape(codes, names.shape)

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        return {"answer_phase": _names(answers["value"]), "label_phase": _names(labels["value"])}

    def counter(self) -> Counter:
        return PhaseCounter()

    def metrics(self, sums: Table) -> Table:
        confusion = sums["confusion"].reshape(-1, len(PHASES), len(PHASES))  # Label, then answer.
        right = confusion.diagonal(axis1=1, axis2=2)
        labelled = confusion.sum(axis=2)
        answered = confusion.sum(axis=1)
        f1 = 2 * right / np.maximum(labelled + answered, 1)
        metrics = {
            "accuracy": right.sum(axis=1) / labelled.sum(axis=1),
            "macro_f1": f1.sum(axis=1) / (labelled > 0).sum(axis=1),
        }
        for name in SCORED_PHASES:
            code = PHASES.index(name)
            metrics[f"recall_{name}"] = right[:, code] / labelled[:, code]
        metrics["transition_delay_s"] = sums["lag_s"] / sums["transitions"]
        metrics["flips_per_flight"] = sums["flips"] / sums["flights"]
        metrics["constant_accuracy"] = labelled.max(axis=1) / labelled.sum(axis=1)
        return metrics


def _names(codes: Array) -> pl.Series:
    """The phases' names, with null for NaN."""
    rows = np.nan_to_num(codes, nan=-1).astype(np.int64)
    return pl.Series([*PHASES, None]).gather(rows)


_LAST_QUESTION = np.dtype(
    [("time_s", "f8"), ("label", "f8"), ("answer", "f8"), ("is_lagging", "?")]
)
"""The last scored question about a flight. It lags if the answers have not followed a new phase."""


class PhaseCounter:
    """Counts that follow each flight from one question to the next.

    A transition's delay runs from the first question in the new phase until the first right answer,
    or until the phase is over. A flip is a change of answer to a phase that is wrong.
    """

    def __init__(self) -> None:
        self._last = np.zeros(0, _LAST_QUESTION)
        """A row for each flight number. Its time is NaN if there has been no question lately."""

    def __call__(self, asked: Table, labels: Table, answers: Table) -> Counts:
        new_flights = max(asked["flight"].max(initial=-1) + 1 - len(self._last), 0)
        self._last = np.append(self._last, np.full(new_flights, np.nan, _LAST_QUESTION))
        flights, transitions, lags_s, flips = _follow_flights(
            self._last, asked["flight"], asked["time_s"], labels["value"], answers["value"]
        )
        is_old = self._last["time_s"] <= asked["time_s"].max(initial=0) - _FORGET_AFTER_S
        self._last["time_s"][is_old] = np.nan

        cells = labels["value"] * len(PHASES) + answers["value"]
        return {
            "flights": flights,
            "transitions": transitions,
            "lag_s": lags_s,
            "flips": flips,
            "confusion": Histogram(cells, len(PHASES) ** 2),
        }


@kernel
def _follow_flights(
    last_questions: Array, flights: Array, times_s: Array, labels: Array, answers: Array
) -> Array:
    """For each question: whether it is a flight's first, a transition, its lag, and a flip."""
    counts = np.zeros((4, len(flights)))
    for row in range(len(flights)):
        last = last_questions[flights[row]]
        is_new = np.isnan(last.time_s)
        if is_new:
            last.label = labels[row]
            last.answer = answers[row]
            last.is_lagging = False
        is_transition = labels[row] != last.label
        is_wrong = answers[row] != labels[row]
        counts[0, row] = is_new
        counts[1, row] = is_transition
        counts[2, row] = times_s[row] - last.time_s if last.is_lagging else 0
        counts[3, row] = is_wrong and answers[row] != last.answer

        last.time_s = times_s[row]
        last.label = labels[row]
        last.answer = answers[row]
        last.is_lagging = is_wrong and (last.is_lagging or is_transition)
    return counts
