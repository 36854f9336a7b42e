"""Routes as polylines: arrays of shape (points, 2), in metres in the local frame."""

import numpy as np
from numpy.typing import NDArray

from atmsim.geometry.frame import Floats

_WRONG_WAY_PENALTY_M = 8_000.0  # Tells a downwind leg from the final that runs beside it.


def legs(points_m: Floats) -> tuple[Floats, Floats]:
    """Each leg's unit direction, and its length."""
    steps_m = np.diff(points_m, axis=0)
    lengths_m = np.hypot(steps_m[:, 0], steps_m[:, 1])
    return steps_m / np.maximum(lengths_m, 1e-9)[:, None], lengths_m


def lengths_to_go(points_m: Floats) -> Floats:
    """The length of the rest of the line, from each point.

    >>> lengths_to_go(np.array([[0, 0], [3, 4], [3, 6]]))
    array([7., 2., 0.])
    """
    _, lengths_m = legs(points_m)
    from_the_end_m = np.cumsum(lengths_m[::-1])
    return np.append(from_the_end_m[::-1], 0.0)


def locate(
    points_m: Floats, position_m: Floats, direction: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """For aircraft near a route: the point that each is flying to, and its whole distance to go.

    `position_m` and the unit `direction` have shape (aircraft, 2).
    """
    leg_directions, lengths_m = legs(points_m)
    # The axes are (a)ircraft, (l)eg and coord(i)nate.
    from_leg_start_m = position_m[:, None, :] - points_m[None, :-1]
    along_m = np.clip(np.einsum("ali,li->al", from_leg_start_m, leg_directions), 0.0, lengths_m)
    off_leg_m = np.linalg.norm(from_leg_start_m - along_m[..., None] * leg_directions, axis=-1)
    misalignment = (1 - np.einsum("ai,li->al", direction, leg_directions)) / 2
    next_point = np.argmin(off_leg_m + _WRONG_WAY_PENALTY_M * misalignment, axis=1) + 1
    to_next_point_m = np.linalg.norm(points_m[next_point] - position_m, axis=-1)
    return next_point, to_next_point_m + lengths_to_go(points_m)[next_point]
