"""Gather labelled questions for training, through the same ledger as scoring."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions, Trainable, TrainingError
from atmsim.api.questions import PARTS
from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn, describe_error

_MOST_QUESTIONS, _MOST_VALUES = 400_000, 150_000_000


class Collector:
    """Stands in for a plug-in: it abstains, and keeps an even sample of what it is taught."""

    def __init__(self, plug_in: PlugIn) -> None:
        self.task, self._plug_in = plug_in.task, plug_in
        self._lessons: list[tuple[Questions, NDArray[Any]]] = []
        self._flights: set[str] = set()
        self._share, self._generator = 1.0, np.random.default_rng(0)

    def as_plug_in(self) -> PlugIn:
        return replace(self._plug_in, predictor=self, stateless=True, is_plain_baseline=True)

    def predict(self, questions: Questions) -> Answers:
        size = len(questions)
        shape = (size, len(questions.context.horizons_s), 3) if self.task == "trajectory" else size
        return Answers(np.zeros(shape), abstain=np.ones(size, bool))

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        self._flights.update(questions["flight_id"])
        self._lessons.append(self._thinned(questions, labels, self._share))
        parts = [getattr(questions, part) for part in PARTS]
        width = sum(
            values[0].size if values.ndim > 1 else 1 for part in parts for values in part.values()
        )
        if sum(len(kept) for _, kept in self._lessons) > min(_MOST_QUESTIONS, _MOST_VALUES / width):
            self._share *= 0.75
            self._lessons = [self._thinned(*lesson, 0.75) for lesson in self._lessons]

    def lesson(self) -> tuple[Questions, NDArray[Any]]:
        if not self._lessons:
            raise TrainingError(f"the training data holds no {self.task} questions")
        (questions, labels), self._lessons = zip(*self._lessons, strict=True), []
        return Questions.join(questions), np.concatenate(labels)

    def take_flights(self) -> list[str]:
        """The flights that it has been taught about since the last call."""
        flights, self._flights = sorted(self._flights), set()
        return flights

    def fit(self) -> PlugIn:
        """Train the plug-in. If it breaks, the plug-in that is returned says so."""
        plug_in = self._plug_in
        assert isinstance(plug_in.predictor, Trainable)
        try:
            plug_in.predictor.fit(*self.lesson())
        except TrainingError as error:
            raise InputError(f"{plug_in.label} cannot be trained: {error}") from None
        except (Exception, SystemExit) as error:
            return replace(plug_in, training_error=f"in training: {describe_error(error)}")
        return plug_in

    def _thinned(
        self, questions: Questions, labels: NDArray[Any], share: float
    ) -> tuple[Questions, NDArray[Any]]:
        rows = np.flatnonzero(self._generator.random(len(labels)) < share)
        return questions.take(rows), labels[rows]
