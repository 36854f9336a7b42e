"""A model knows places in the frame that it was trained in, and each dataset has its own."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry import LocalFrame

Floats = NDArray[np.float64]
_SAME_REGION_M = 1_500_000

_frame_at = lru_cache(8)(LocalFrame)


class Home:
    """Moves positions, whose last axis starts with x and y, into and out of a model's frame.

    In another region nothing that it knows of places holds, and they are left as they are.
    """

    def __init__(self, reference: NDArray[Any], questions: Questions) -> None:
        self._own, self._other = _frame_at(*reference.tolist()), questions.context.frame
        is_same = np.array_equal(reference, self.of(questions))
        self._moves = not is_same and self._other.distance_m(*reference) < _SAME_REGION_M

    @staticmethod
    def of(questions: Questions) -> Floats:
        return np.array([questions.context.frame.latitude, questions.context.frame.longitude])

    def entered(self, positions_m: Floats) -> Floats:
        return self._moved(positions_m, self._other, self._own)

    def left(self, positions_m: Floats) -> Floats:
        return self._moved(positions_m, self._own, self._other)

    def _moved(self, positions_m: Floats, old: LocalFrame, new: LocalFrame) -> Floats:
        if not self._moves:
            return positions_m
        moved_m = positions_m.copy()
        moved_m[..., 0], moved_m[..., 1] = new.to_local(
            *old.to_geographic(positions_m[..., 0], positions_m[..., 1])
        )
        return moved_m
