"""A model knows positions in the frame that it was trained in, and each dataset has its own."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry import LocalFrame

Floats = NDArray[np.float64]
_SAME_REGION_M = 1_500_000

_frame_at = lru_cache(8)(LocalFrame)


def reference_point(questions: Questions) -> Floats:
    """The latitude and longitude of the centre of the questions' frame; NaN if they have many."""
    if questions.has_several_airports:
        return np.full(2, np.nan)
    frame = questions.context.frame
    return np.array([frame.latitude, frame.longitude])


class TrainingFrame:
    """Moves positions between the questions' frame and that of a model's `reference` point.

    The last axis of a position starts with x and y. In another region nothing that the model knows
    of places holds, and positions are left as they are.
    """

    def __init__(self, reference: NDArray[Any], questions: Questions) -> None:
        latitude, longitude = reference.tolist()
        self.is_in_same_region = False
        self._converts = False
        if questions.has_several_airports or np.isnan(latitude):
            return
        self._model_frame = _frame_at(latitude, longitude)
        self._question_frame = questions.context.frame
        distance_m = self._question_frame.distance_m(latitude, longitude)
        self.is_in_same_region = bool(distance_m < _SAME_REGION_M)
        is_same_frame = np.array_equal(reference, reference_point(questions))
        self._converts = self.is_in_same_region and not is_same_frame

    def to_model(self, positions_m: Floats) -> Floats:
        if not self._converts:
            return positions_m
        return _convert(positions_m, self._question_frame, self._model_frame)

    def from_model(self, positions_m: Floats) -> Floats:
        if not self._converts:
            return positions_m
        return _convert(positions_m, self._model_frame, self._question_frame)


def _convert(positions_m: Floats, old: LocalFrame, new: LocalFrame) -> Floats:
    latitude, longitude = old.to_geographic(positions_m[..., 0], positions_m[..., 1])
    x_m, y_m = new.to_local(latitude, longitude)
    converted_m = positions_m.copy()
    converted_m[..., 0] = x_m
    converted_m[..., 1] = y_m
    return converted_m
