"""What `trajectory.residual` remembers: the flights of its training, and those since."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import MINUTE
from atmsim_predictors.trajectory.own_frame import Floats
from atmsim_predictors.trajectory.residual.index import Access, Index
from atmsim_predictors.trajectory.residual.tracks import (
    EAST_MPS,
    RecentFlights,
    Tracks,
    name_codes,
)
from atmsim_predictors.trajectory.training_frame import TrainingFrame, reference_point

_LEARNING_PERIOD_S = 15 * MINUTE


def last_lesson_s(questions: Questions) -> Floats:
    """For each question, the time of the last one whose label an online learner has been given."""
    period_start_s = questions["time_s"] // _LEARNING_PERIOD_S * _LEARNING_PERIOD_S
    return np.asarray(period_start_s - questions.context.horizons_s[-1], float)


class Memory:
    """`trained_on` has tracks in the frame around `home`. They hold only in that region."""

    def __init__(self, trained_on: Tracks, home: NDArray[Any]) -> None:
        self._trained_on = trained_on
        self._home = home
        self._recent = RecentFlights()
        self._recent_home = np.full(2, np.nan)
        self._index: Index | None = None
        self._index_home = np.full(2, np.nan)
        self._stored_count = 0

    def stored(self, questions: Questions) -> Tracks:
        """The training flights, in the frame of these questions."""
        training_frame = TrainingFrame(self._home, questions)
        if not training_frame.is_in_same_region:
            return Tracks.none()
        if np.array_equal(self._home, reference_point(questions)):
            return self._trained_on
        positions_m, velocities_mps = np.hsplit(self._trained_on.points, [EAST_MPS])
        moved_m = training_frame.from_model(positions_m)
        next_second_m = training_frame.from_model(positions_m + velocities_mps)
        return self._trained_on._replace(points=np.hstack([moved_m, next_second_m - moved_m]))

    def learn(self, questions: Questions, labels: Floats) -> None:
        is_back_in_time = questions["time_s"].max() < self._recent.last_asked_s
        if is_back_in_time or not self._is_at_recent_place(questions):
            self._recent = RecentFlights()
            self._recent_home = reference_point(questions)
        self._recent.add(questions, labels)
        self._index = None

    def look_up(self, questions: Questions) -> tuple[Index, Access]:
        """The remembered tracks, and what each of these questions may see of them."""
        place = reference_point(questions)
        if self._index is None or not np.array_equal(self._index_home, place):
            stored = self.stored(questions)
            recent = self._recent.tracks() if self._is_at_recent_place(questions) else Tracks.none()
            self._index = Index.of(Tracks.join([stored, recent]))
            self._index_home = place
            self._stored_count = len(stored.facts)
        # A run that starts earlier again, as in a sweep, may repeat the flights of the last one.
        last_asked_s = self._recent.last_asked_s
        sees_recent = questions["time_s"] > last_asked_s
        known_s = np.where(sees_recent, last_asked_s, -np.inf)
        access = Access(
            flights=name_codes(questions["flight_id"]),
            known_until_s=np.maximum(last_lesson_s(questions), known_s),
            counts=np.where(sees_recent, len(self._index.facts), self._stored_count),
            shares=np.ones(len(questions)),
        )
        return self._index, access

    def _is_at_recent_place(self, questions: Questions) -> bool:
        return np.array_equal(self._recent_home, reference_point(questions))
