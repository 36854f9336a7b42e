"""How much a predictor's error grows when a feature, or a whole factor of them, is shuffled."""

import copy
import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from atmsim.api import Questions
from atmsim.api.questions import PARTS
from atmsim.compiled import Array
from atmsim.evaluation.host import Host
from atmsim.evaluation.registry import PlugIn
from atmsim.tasks.base import Task

_NEVER_SHUFFLED = ("time_s", "flight_id", "entry_time_s", "since_entry_s")
_MOST_QUESTIONS = 2000
_SHUFFLED_ROWS = 1500  # Fewer questions are shuffled several times, to come near this many.
_MOST_SHUFFLES = 5


def own_importance(predictor: object, task: Task) -> dict[str, Any]:
    """The Gini importance that a plug-in with an `importances` method gives."""
    importances = getattr(predictor, "importances", None)
    if not importances:
        return {}
    shares = importances()
    factors = dict.fromkeys(task.importance_factors, 0.0)
    for feature, share in shares.items():
        factors[_factor_of(feature, task)] += share
    return {"gini": {"features": shares, "factors": factors}}


class PermutationImportance:
    """Keeps the first test questions, and the plug-in as it was before it met them."""

    def __init__(self, host: Host) -> None:
        changes_in_use = host.learns or not host.plug_in.stateless
        self._plug_in = _copy_of(host.plug_in) if changes_in_use else host.plug_in
        self._task = host.task
        self._questions: list[Questions] = []
        self._labels: list[Array] = []
        self._size = 0

    def keep(self, questions: Questions, labels: Array) -> None:
        if len(labels) and self._size < _MOST_QUESTIONS:
            self._questions.append(questions)
            self._labels.append(labels)
            self._size += len(labels)

    def measured(self) -> dict[str, Any]:
        """The growth of the mean absolute error, for each feature and for each factor."""
        if not self._size:
            return {}
        questions = Questions.join(self._questions)
        order = np.argsort(questions["time_s"], kind="stable")
        questions = questions.take(order)
        labels = np.concatenate(self._labels)[order]
        usual_error = self._mean_error(questions, labels)
        if np.isnan(usual_error):
            return {}
        shuffles = min(math.ceil(_SHUFFLED_ROWS / len(labels)), _MOST_SHUFFLES)

        def growth(shuffled: Collection[str]) -> float | None:
            errors = [
                self._mean_error(_shuffled(questions, shuffled, seed), labels)
                for seed in range(shuffles)
            ]
            return None if np.isnan(errors).any() else float(np.mean(errors) - usual_error)

        features = [name for name in questions.columns if name not in _NEVER_SHUFFLED]
        features += [part for part in PARTS[1:] if getattr(questions, part)]
        by_feature = {name: growth([name]) for name in features}
        by_factor = {}
        for factor in self._task.importance_factors:
            members = [name for name in features if _factor_of(name, self._task) == factor]
            if members:
                by_factor[factor] = growth(members)
        return {"permutation": {"features": by_feature, "factors": by_factor}}

    def _mean_error(self, questions: Questions, labels: Array) -> float:
        if self._plug_in.stateless:
            answers = Host(self._plug_in, self._task, batch=True).call(questions)
        else:
            answers = Host(_copy_of(self._plug_in), self._task, batch=False).ask(questions)
        if answers is None:
            return np.nan
        errors = abs(answers["value"] - labels)
        errors = errors[~np.isnan(errors)]
        return float(errors.mean()) if len(errors) else np.nan


def _factor_of(feature: str, task: Task) -> str:
    """The factor that names the feature, or else the task's first."""
    for factor, features in task.importance_factors.items():
        if feature in features:
            return factor
    return next(iter(task.importance_factors))


def _copy_of(plug_in: PlugIn) -> PlugIn:
    return replace(plug_in, predictor=copy.deepcopy(plug_in.predictor))


def _shuffled(questions: Questions, names: Collection[str], seed: int) -> Questions:
    """Each question gets these columns or parts from another, with their times moved to its own."""
    others = questions.take(np.random.default_rng(seed).permutation(len(questions)))
    later_s = questions["time_s"] - others["time_s"]
    changed: dict[str, Any] = {"columns": dict(questions.columns)}
    for name in names:
        if name in PARTS:
            changed[name] = {
                column: (values.T + later_s).T if column.endswith("time_s") else values
                for column, values in getattr(others, name).items()
            }
        else:
            changed["columns"][name] = others[name]
    return replace(questions, **changed)
