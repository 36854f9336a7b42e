"""How much an approach predictor's error grows when a feature, or a whole factor, is shuffled."""

import copy
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from atmsim.api import Questions
from atmsim.api.questions import PARTS
from atmsim.compiled import Array
from atmsim.evaluation.host import Host
from atmsim.tasks.base import Task
from atmsim.tasks.features import WEATHER

FACTORS = {  # The approach-time paper's. All other columns describe the flight's own state.
    "traffic": ("arrivals_inside", "departures_inside", "arrivals", "traffic"),
    "weather": WEATHER.names,
    "airline": ("airline", "callsign"),
    "aircraft": ("typecode", "wake"),
    "airspace": ("restriction",),
    "operating mode": ("planned_route", "planned_runway", "configuration"),
    "controllers": ("crew",),
}
_OWN_STATE = "entry state"
_KEYS = ("time_s", "flight_id", "entry_time_s", "since_entry_s")
_MOST_QUESTIONS, _SHUFFLED_ROWS = 2000, 1500


def factor_of(feature: str) -> str:
    return next((name for name, own in FACTORS.items() if feature in own), _OWN_STATE)


def own_importance(predictor: object) -> dict[str, Any]:
    """The Gini importance that a plug-in with an `importances` method gives."""
    if not (own := getattr(predictor, "importances", None)):
        return {}
    shares, factors = own(), dict.fromkeys((_OWN_STATE, *FACTORS), 0.0)
    for feature, share in shares.items():
        factors[factor_of(feature)] += share
    return {"gini": {"features": shares, "factors": factors}}


class Importance:
    """Keeps the first test questions at entry, and the plug-in as it was before it met them."""

    def __init__(self, host: Host, task: Task) -> None:
        plug_in = host.plug_in
        changes = host.learns or not plug_in.stateless
        self._plug_in = (
            replace(plug_in, predictor=copy.deepcopy(plug_in.predictor)) if changes else plug_in
        )
        self._task, self._lessons = task, list[tuple[Questions, Array]]()

    def keep(self, questions: Questions, labels: Array) -> None:
        if sum(len(each) for _, each in self._lessons) < _MOST_QUESTIONS:
            self._lessons.append((questions, labels))

    def measured(self) -> dict[str, Any]:
        """The growth of `mae_s`."""
        found: dict[str, Any] = {}
        if not sum(len(each) for _, each in self._lessons):
            return found
        questions = Questions.join([each for each, _ in self._lessons])
        labels = np.concatenate([each for _, each in self._lessons])
        order = np.argsort(questions["time_s"], kind="stable")
        questions, labels = questions.take(order), labels[order]
        names = [name for name in questions.columns if name not in _KEYS]
        names += [part for part in PARTS[1:] if getattr(questions, part)]
        if np.isnan(usual_s := self._error_s(questions, labels)):
            return found

        def growth_s(shuffled: Collection[str]) -> float | None:
            errors_s = [
                self._error_s(_shuffled(questions, shuffled, seed), labels)
                for seed in range(min(-(-_SHUFFLED_ROWS // len(labels)), 5))
            ]
            return None if np.isnan(errors_s).any() else float(np.mean(errors_s) - usual_s)

        groups = {
            factor: [name for name in names if factor_of(name) == factor]
            for factor in (_OWN_STATE, *FACTORS)
        }
        found["permutation"] = {
            "features": {name: growth_s([name]) for name in names},
            "factors": {factor: growth_s(own) for factor, own in groups.items() if own},
        }
        return found

    def _error_s(self, questions: Questions, labels: Array) -> float:
        plug_in = self._plug_in
        if plug_in.stateless:
            answers = Host(plug_in, self._task, batch=True).call(questions)
        else:
            fresh = replace(plug_in, predictor=copy.deepcopy(plug_in.predictor))
            answers = Host(fresh, self._task, batch=False).ask(questions)
        errors_s = abs(answers["value"] - labels) if answers else labels[:0]
        errors_s = errors_s[~np.isnan(errors_s)]
        return float(errors_s.mean()) if len(errors_s) else np.nan


def _shuffled(questions: Questions, names: Collection[str], seed: int) -> Questions:
    """Each question gets these columns or parts from another, with their times moved to its own."""
    others = questions.take(np.random.default_rng(seed).permutation(len(questions)))
    later_s = (questions["time_s"] - others["time_s"])[:, None]
    parts: dict[str, Any] = {
        part: {
            name: values + later_s if name.endswith("time_s") else values
            for name, values in getattr(others, part).items()
        }
        for part in PARTS[1:]
        if part in names
    }
    columns = {name: (others if name in names else questions)[name] for name in questions.columns}
    return replace(questions, columns=columns, **parts)
