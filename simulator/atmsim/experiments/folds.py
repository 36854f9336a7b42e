"""Leave one flight out: a model for each flight, trained on all the others."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn
from atmsim.tasks.base import Task

MOST_FOLDS = 50


def wrap_in_folds(plug_in: PlugIn, task: Task) -> PlugIn:
    """The plug-in, as it is to be trained once for each flight that is left out."""
    if task.is_about_pairs:
        raise InputError(
            f"{plug_in.label}: a {task.name} has two flights, so one cannot be left out"
        )
    return replace(plug_in, predictor=LeaveOneFlightOut(plug_in.predictor))


class LeaveOneFlightOut:
    """Wraps a predictor, and passes each question to the copy of it that never saw that flight."""

    def __init__(self, original: Any) -> None:
        self.task = original.task
        self._original = original
        self._models: dict[str, Any] = {}

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        for model, others in self._new_folds(questions):
            model.fit(questions.take(others), labels[others])

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        for model, others in self._new_folds(questions):
            model.fine_tune(questions.take(others), labels[others])

    def _new_folds(self, questions: Questions) -> Iterator[tuple[Any, NDArray[np.intp]]]:
        """For each flight a copy of the predictor, and the rows of all other flights."""
        for flight in sorted(set(questions["flight_id"])):
            self._models[flight] = copy.deepcopy(self._original)
            yield self._models[flight], np.flatnonzero(questions["flight_id"] != flight)

    def predict(self, questions: Questions) -> Answers:
        flights, flight_of_row = np.unique(questions["flight_id"], return_inverse=True)
        # A flight that gave no label is in no model's training, so any of them will do for it.
        any_model = next(iter(self._models.values()))
        answers = []
        for number, flight in enumerate(flights):
            model = self._models.get(flight, any_model)
            given = model.predict(questions.take(np.flatnonzero(flight_of_row == number)))
            answers.append(given if isinstance(given, Answers) else Answers(given))
        answered_order = np.argsort(flight_of_row, kind="stable")
        asked_order = np.argsort(answered_order)
        fields = {}
        for name, first in vars(answers[0]).items():
            if first is not None:
                fields[name] = np.concatenate([getattr(each, name) for each in answers])[
                    asked_order
                ]
        return Answers(**fields)
