"""A flight's past and future in its own frame: along its track, across it, and up.

Horizontal places are complex numbers, north + i east, so that a turn is a product.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, TrainingError
from atmsim.geometry.reconstruction import even_tracks
from atmsim_predictors.motion import present_state

Floats = NDArray[np.float64]
HISTORY_COLUMNS = ("time_s", "x_m", "y_m", "altitude_m")


class OwnFrame(NamedTuple):
    """At the question's time. An unknown altitude or rate of climb is 0."""

    place_m: NDArray[np.complex128]
    nose: NDArray[np.complex128]
    speed_mps: Floats
    altitude_m: Floats
    climb_mps: Floats

    @classmethod
    def of(cls, questions: Questions) -> "OwnFrame":
        position_m, velocity_mps = map(np.nan_to_num, present_state(questions))
        velocity = velocity_mps[:, 1] + 1j * velocity_mps[:, 0]
        place_m, nose = position_m[:, 1] + 1j * position_m[:, 0], np.exp(1j * np.angle(velocity))
        return cls(place_m, nose, abs(velocity), position_m[:, 2], velocity_mps[:, 2])

    def seen(self, x_m: Floats, y_m: Floats) -> NDArray[np.complex128]:
        """Places of shape (questions, any), as along + i across."""
        return np.asarray((y_m + 1j * x_m - self.place_m[:, None]) * self.nose.conj()[:, None])

    def offsets(self, positions_m: Floats, ahead_s: Any) -> Floats:
        """How far these positions, of shape (questions, times, 3), are from steady flight."""
        flat_m = (
            self.seen(positions_m[..., 0], positions_m[..., 1]) - self.speed_mps[:, None] * ahead_s
        )
        up_m = positions_m[..., 2] - self.altitude_m[:, None] - self.climb_mps[:, None] * ahead_s
        return np.stack([flat_m.real, flat_m.imag, up_m], axis=-1)

    def positions(self, offsets_m: Floats, ahead_s: Any) -> Floats:
        """The reverse."""
        flat_m = offsets_m[..., 0] + 1j * offsets_m[..., 1] + self.speed_mps[:, None] * ahead_s
        place_m = self.place_m[:, None] + flat_m * self.nose[:, None]
        up_m = offsets_m[..., 2] + self.altitude_m[:, None] + self.climb_mps[:, None] * ahead_s
        return np.stack([place_m.imag, place_m.real, up_m], axis=-1)


def rebuilt_past(questions: Questions, frame: OwnFrame, step_s: float, smoothing: float) -> Floats:
    """Offsets from steady flight at even steps, of which the last is the latest report's time."""
    times_s, *position_m = (questions.history[name] for name in HISTORY_COLUMNS)
    steps = times_s.shape[1]
    offsets_m = frame.offsets(np.stack(position_m, axis=-1), times_s - questions["time_s"][:, None])
    places = (times_s - times_s[:, -1:]) / step_s + steps - 1
    is_used = (places >= 0) & (np.diff(times_s, axis=1, append=np.inf) != 0)
    return even_tracks(
        np.where(is_used, places, 0), np.nan_to_num(offsets_m), is_used * 1.0, steps, smoothing
    )


def horizons_s(questions: Questions, trained_for: NDArray[Any] | None = None) -> Floats:
    asked = np.array(questions.context.horizons_s, float)
    if trained_for is not None and not np.array_equal(asked, trained_for):
        raise ValueError(f"it was trained for horizons of {trained_for.tolist()} s; train it again")
    return asked


def usual_sizes_m(offsets_m: Floats) -> Floats:
    """For each horizon and axis, the offsets' mean size. The horizontal two share theirs."""
    sizes = np.stack(
        [np.hypot(offsets_m[..., 0], offsets_m[..., 1])] * 2 + [abs(offsets_m[..., 2])], axis=-1
    )
    counts = (~np.isnan(sizes)).sum(axis=0)
    if not counts[:, 0].all():
        raise TrainingError("no training flight lasts as long as the longest horizon")
    return np.asarray(np.nansum(sizes, axis=0) / np.maximum(counts, 1) + 1)
