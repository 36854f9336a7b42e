"""A flight's past and future in its own frame: along its track, across it, and up.

An offset is the difference from steady flight, which keeps the present velocity. Horizontal vectors
are complex numbers, north + i east, so that a rotation is a product.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, TrainingError
from atmsim.geometry.reconstruction import even_tracks
from atmsim_predictors.motion import present_state

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
HISTORY_COLUMNS = ("time_s", "x_m", "y_m", "altitude_m")


class OwnFrame(NamedTuple):
    """Each flight's state at its question's time. An unknown altitude or rate of climb is 0."""

    origin_m: Complexes
    direction: Complexes
    """The unit vector along its track."""
    speed_mps: Floats
    altitude_m: Floats
    climb_mps: Floats

    @classmethod
    def of(cls, questions: Questions) -> "OwnFrame":
        position_m, velocity_mps = present_state(questions)
        x_m, y_m, altitude_m = np.nan_to_num(position_m).T.copy()
        east_mps, north_mps, climb_mps = np.nan_to_num(velocity_mps).T.copy()
        horizontal_mps = north_mps + 1j * east_mps
        return cls(
            origin_m=y_m + 1j * x_m,
            direction=np.exp(1j * np.angle(horizontal_mps)),
            speed_mps=abs(horizontal_mps),
            altitude_m=altitude_m,
            climb_mps=climb_mps,
        )

    def relative_position(self, x_m: Floats, y_m: Floats) -> Complexes:
        """Positions of shape (questions, any), seen from each flight as along + i across."""
        from_origin_m = y_m + 1j * x_m - self.origin_m[:, None]
        return np.asarray(from_origin_m * self.direction.conj()[:, None])

    def rotate(self, east: Floats, north: Floats) -> Complexes:
        """Vectors of shape (questions, any), as along + i across."""
        return np.asarray((north + 1j * east) * self.direction.conj()[:, None])

    def to_offsets(self, positions_m: Floats, ahead_s: Any) -> Floats:
        """How far positions of shape (questions, times, 3) are from steady flight at `ahead_s`."""
        relative_m = self.relative_position(positions_m[..., 0], positions_m[..., 1])
        horizontal_m = relative_m - self.speed_mps[:, None] * ahead_s
        up_m = positions_m[..., 2] - self.altitude_m[:, None] - self.climb_mps[:, None] * ahead_s
        return np.stack([horizontal_m.real, horizontal_m.imag, up_m], axis=-1)

    def to_positions(self, offsets_m: Floats, ahead_s: Any) -> Floats:
        """The reverse of `to_offsets`."""
        relative_m = offsets_m[..., 0] + 1j * offsets_m[..., 1] + self.speed_mps[:, None] * ahead_s
        horizontal_m = self.origin_m[:, None] + relative_m * self.direction[:, None]
        up_m = offsets_m[..., 2] + self.altitude_m[:, None] + self.climb_mps[:, None] * ahead_s
        return np.stack([horizontal_m.imag, horizontal_m.real, up_m], axis=-1)


def past_offsets_m(
    questions: Questions, frame: OwnFrame, step_s: float, smoothing: float
) -> Floats:
    """Each flight's history as offsets at even steps, of which the last is its latest report."""
    history = questions.history
    times_s = history["time_s"]
    positions_m = np.stack([history["x_m"], history["y_m"], history["altitude_m"]], axis=-1)
    offsets_m = frame.to_offsets(positions_m, times_s - questions["time_s"][:, None])
    steps = times_s.shape[1]
    report_steps = (times_s - times_s[:, -1:]) / step_s + steps - 1
    is_repeat = np.diff(times_s, axis=1, append=np.inf) == 0
    is_used = (report_steps >= 0) & ~is_repeat
    return even_tracks(
        report_steps=np.where(is_used, report_steps, 0),
        reports=np.nan_to_num(offsets_m),
        weights=is_used.astype(float),
        steps=steps,
        smoothing=smoothing,
    )


def horizons_s(questions: Questions, trained_for: NDArray[Any] | None = None) -> Floats:
    """The horizons that are asked for. It is an error if they differ from `trained_for`."""
    asked = np.array(questions.context.horizons_s, float)
    if trained_for is not None and not np.array_equal(asked, trained_for):
        raise ValueError(f"it was trained for horizons of {trained_for.tolist()} s; train it again")
    return asked


def mean_sizes_m(offsets_m: Floats) -> Floats:
    """The offsets' mean size for each horizon and axis. The two horizontal axes share theirs."""
    horizontal_m = np.hypot(offsets_m[..., 0], offsets_m[..., 1])
    sizes_m = np.stack([horizontal_m, horizontal_m, abs(offsets_m[..., 2])], axis=-1)
    counts = (~np.isnan(sizes_m)).sum(axis=0)
    if not counts[:, 0].all():
        raise TrainingError("no training flight lasts as long as the longest horizon")
    return np.asarray(np.nansum(sizes_m, axis=0) / np.maximum(counts, 1) + 1)
