"""Routes as polylines: arrays of shape (points, 2), in the local frame."""

import numpy as np
from numpy.typing import NDArray

from atmsim.geometry.frame import Floats

_WRONG_WAY_PENALTY_M = 8_000.0  # Tells a downwind leg from the final that runs beside it.


def legs(points: Floats) -> tuple[Floats, Floats]:
    """Each leg's unit direction and length."""
    steps = np.diff(points, axis=0)
    lengths = np.hypot(steps[:, 0], steps[:, 1])
    return steps / np.maximum(lengths, 1e-9)[:, None], lengths


def lengths_to_go(points: Floats) -> Floats:
    """The length of the rest of the line, from each point."""
    return np.append(np.cumsum(legs(points)[1][::-1])[::-1], 0.0)


def locate(points: Floats, position: Floats, direction: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For aircraft near a route: the point that each is flying to, and the distance to go by it.

    `position` and the unit `direction` have shape (aircraft, 2).
    """
    along_leg, lengths = legs(points)
    offset = position[:, None, :] - points[None, :-1]
    along = np.clip(np.einsum("ali,li->al", offset, along_leg), 0.0, lengths)
    miss = np.linalg.norm(offset - along[..., None] * along_leg, axis=-1)
    misalignment = (1 - np.einsum("ai,li->al", direction, along_leg)) / 2
    ahead = np.argmin(miss + _WRONG_WAY_PENALTY_M * misalignment, axis=1) + 1
    return ahead, np.linalg.norm(points[ahead] - position, axis=-1) + lengths_to_go(points)[ahead]
