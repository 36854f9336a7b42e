"""Metrics that the user wrote: load them, give them their questions, and keep them in bounds."""

import inspect
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Metric, Questions
from atmsim.compiled import Array
from atmsim.errors import InputError, SimulationError, describe_error, unknown
from atmsim.evaluation.open_questions import HeldQuestions, Matured, Rows
from atmsim.evaluation.registry import PREDICTOR, find_named
from atmsim.tasks import TASKS
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.inputs import Inputs

MetricChoice = str | Metric | type
"""`file.py:Class`, `module:Class`, a class or an instance."""

_NAME = re.compile(r"[A-Za-z][\w@.%-]{0,59}", re.ASCII)


@dataclass(frozen=True)
class OwnMetric:
    """A user's metric, whose declarations have been checked."""

    metric: Metric
    name: str
    task: str
    inputs: Inputs

    def count(self, questions: Questions, answers: Table, labels: Array) -> Array:
        """For each question: 1 if it counts, and then its values. Zeros if it does not."""
        values = self._call(lambda: self.metric.measure(questions, answers, labels))
        most_axes = 2 if hasattr(self.metric, "finish") else 1
        if values.shape[:1] != (len(labels),) or values.ndim > most_axes:
            raise SimulationError(
                f"metric {self.name}: `measure` gave the shape {values.shape} for {len(labels)} "
                "questions. It should give a number for each, or with `finish` a row of numbers"
            )
        counted = np.column_stack([np.ones(len(labels)), values])
        counted[np.isnan(counted).any(axis=1)] = 0
        return counted

    def scores(self, sums: Array) -> Array:
        """The score of each resample, from its sums of what `count` gave."""
        means = sums[:, 1:] / sums[:, :1]
        finish = getattr(self.metric, "finish", None)
        if not finish:
            return means[:, 0]
        scores = self._call(lambda: finish(*means.T))
        if scores.shape != (len(sums),):
            raise SimulationError(
                f"metric {self.name}: `finish` takes arrays, and should give one of the same shape"
            )
        return scores

    def _call(self, action: Callable[[], ArrayLike]) -> Array:
        try:
            return np.asarray(action(), np.float64)
        except (Exception, SystemExit) as error:
            raise SimulationError(f"metric {self.name} failed: {describe_error(error)}") from error


class MetricQuestions:
    """One run's questions for a metric. It is released before the predictors that it measures."""

    def __init__(self, metric: OwnMetric, task: Task, inputs: Inputs) -> None:
        self.metric = metric
        self.inputs = inputs
        self._task = task
        self._held = HeldQuestions()
        self._labelled: Questions | None = None

    def receive(self, questions: Questions) -> None:
        self._held.add(questions)

    def release(self, matured: Matured) -> list[Rows]:
        self._labelled = self._held.take_labelled(matured)
        return []

    def count(self, matured: Matured, answers: Table, is_scored: Array) -> Array:
        """Measure one predictor's answers to the matured questions. The metric gets copies."""
        assert self._labelled is not None
        questions = self._labelled.take(is_scored[matured.labels["known"]])
        labels = self._task.decode(matured.labels["value"][is_scored])
        parts = take(answers, is_scored)
        del parts["status"]
        if labels.dtype == object:  # Names are held as numbers.
            parts["value"] = self._task.decode(parts["value"])
        return self.metric.count(questions, parts, labels)


def load_metrics(choices: Sequence[MetricChoice], tasks: Collection[str]) -> list[OwnMetric]:
    """Raises InputError for one that is malformed, or that is of none of these scored tasks."""
    metrics: list[OwnMetric] = []
    for choice in choices:
        shown = (
            choice
            if isinstance(choice, str)
            else getattr(choice, "__name__", type(choice).__name__)
        )
        try:
            metric = _load(choice)
        except InputError as error:
            raise InputError(f"metric {shown}: {error}") from None
        except (Exception, SystemExit) as error:
            raise InputError(
                f"metric {shown} could not be loaded: {describe_error(error)}"
            ) from None
        if metric.task not in tasks:
            raise InputError(f"metric {shown} has no effect without a predictor of {metric.task}")
        if any((metric.task, metric.name) == (each.task, each.name) for each in metrics):
            raise InputError(f"two metrics are called {metric.name!r}")
        metrics.append(metric)
    return metrics


def _load(choice: MetricChoice) -> OwnMetric:
    if isinstance(choice, str) and ":" not in choice:
        raise InputError("name a class, as in mine.py:MyMetric. Built-in metrics are always scored")
    found = (
        find_named(choice, PREDICTOR._replace(methods=("measure",)))
        if isinstance(choice, str)
        else choice
    )
    metric: Any = found() if inspect.isclass(found) else found
    task = getattr(metric, "task", None)
    name = getattr(metric, "name", None)
    if not (isinstance(task, str) and isinstance(name, str) and hasattr(metric, "measure")):
        raise InputError("a metric is a class with a `task`, a `name` and a `measure` method")
    if task not in TASKS:
        raise InputError(unknown("task", task, TASKS))
    if not _NAME.fullmatch(name):
        raise InputError("`name` should be up to 60 letters, digits and _, as in late_share")
    return OwnMetric(metric, name, task, Inputs.declared_by(metric))
