"""For each task, how its labels become what a general model learns, and its outputs answers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import SCORED_PHASES, Questions

Floats = NDArray[np.float64]

POSITION_COLUMNS = ("x_m", "y_m", "altitude_m")


class Targets(ABC):
    """The two conversions for one task. A classifier's outputs are the chances of its classes."""

    class_count: ClassVar[int] = 0
    """0 if the targets are numbers, of shape (questions, outputs), and not classes."""

    @abstractmethod
    def from_labels(self, questions: Questions, labels: NDArray[Any]) -> NDArray[Any]:
        """The number of each label's class, or else its numbers, with NaN where one is unknown."""

    @abstractmethod
    def to_answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]: ...


class _Seconds(Targets):
    """The time until landing."""

    def from_labels(self, questions: Questions, labels: NDArray[Any]) -> NDArray[Any]:
        return labels[:, None]

    def to_answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        return outputs[:, 0]


class _Displacements(Targets):
    """How far the flight moves from its latest report, along each axis, by each horizon."""

    def from_labels(self, questions: Questions, labels: NDArray[Any]) -> NDArray[Any]:
        displacements_m = labels - questions.stack(*POSITION_COLUMNS)[:, None]
        return np.reshape(displacements_m, (len(labels), -1))

    def to_answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        displacements_m = outputs.reshape(len(outputs), outputs.shape[1] // 3, 3)
        return displacements_m + questions.stack(*POSITION_COLUMNS)[:, None]


class _Phases(Targets):
    """One class for each phase that is scored."""

    class_count = len(SCORED_PHASES)

    def from_labels(self, questions: Questions, labels: NDArray[Any]) -> NDArray[Any]:
        return np.array([SCORED_PHASES.index(name) for name in labels])

    def to_answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        return np.asarray(np.array(SCORED_PHASES)[outputs.argmax(axis=1)])


class _ZoneEntry(Targets):
    """Class 1 if the pair enters the zone."""

    class_count = 2

    def from_labels(self, questions: Questions, labels: NDArray[Any]) -> NDArray[Any]:
        return labels.astype(np.int64)

    def to_answers(self, questions: Questions, outputs: Floats) -> NDArray[Any]:
        return outputs[:, 1]


TARGETS: dict[str, Targets] = {
    "approach": _Seconds(),
    "trajectory": _Displacements(),
    "phase": _Phases(),
    "conflict": _ZoneEntry(),
}
