"""Leave one flight out: a model for each flight, trained on all the others."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions

MOST_FOLDS = 50


class Folds:
    """Stands in for a plug-in, and passes each question to the copy that never saw its flight."""

    def __init__(self, untrained: Any) -> None:
        self.task, self._untrained = untrained.task, untrained
        self._models: dict[str, Any] = {}

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        for flight in sorted(set(questions["flight_id"])):
            others = np.flatnonzero(questions["flight_id"] != flight)
            self._models[flight] = copy.deepcopy(self._untrained)
            self._models[flight].fit(questions.take(others), labels[others])

    def predict(self, questions: Questions) -> Answers:
        flights, parts = np.unique(questions["flight_id"], return_inverse=True)
        answers = []
        for number, flight in enumerate(flights):
            # A flight that gave no label is in no fold's training.
            model = self._models.get(flight) or next(iter(self._models.values()))
            given = model.predict(questions.take(np.flatnonzero(parts == number)))
            answers.append(given if isinstance(given, Answers) else Answers(given))
        rows = np.argsort(np.argsort(parts, kind="stable"))
        return Answers(
            **{
                name: np.concatenate([getattr(each, name) for each in answers])[rows]
                for name, part in vars(answers[0]).items()
                if part is not None
            }
        )
