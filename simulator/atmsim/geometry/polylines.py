"""Routes as polylines: arrays of shape (points, 2), in metres in the local frame."""

import math

import numpy as np
from numpy.typing import NDArray

from atmsim.compiled import Array, kernel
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
    arrays = [np.array(each, np.float64, order="C") for each in (points_m, position_m, direction)]
    return _locate(*arrays)


@kernel
def _locate(points_m: Floats, position_m: Floats, direction: Floats) -> tuple[Array, Floats]:
    leg_count = len(points_m) - 1
    units = np.empty((leg_count, 2))
    lengths_m = np.empty(leg_count)
    after_m = np.zeros(leg_count + 1)
    for leg in range(leg_count - 1, -1, -1):
        east_m = points_m[leg + 1, 0] - points_m[leg, 0]
        north_m = points_m[leg + 1, 1] - points_m[leg, 1]
        lengths_m[leg] = math.hypot(east_m, north_m)
        units[leg, 0] = east_m / max(lengths_m[leg], 1e-9)
        units[leg, 1] = north_m / max(lengths_m[leg], 1e-9)
        after_m[leg] = after_m[leg + 1] + lengths_m[leg]

    next_points = np.empty(len(position_m), np.intp)
    to_go_m = np.empty(len(position_m))
    for row in range(len(position_m)):
        least_cost_m = math.inf
        point = min(1, leg_count)
        for leg in range(leg_count):
            east_m = position_m[row, 0] - points_m[leg, 0]
            north_m = position_m[row, 1] - points_m[leg, 1]
            along_m = east_m * units[leg, 0] + north_m * units[leg, 1]
            along_m = min(max(along_m, 0.0), lengths_m[leg])
            east_m -= along_m * units[leg, 0]
            north_m -= along_m * units[leg, 1]
            alignment = direction[row, 0] * units[leg, 0] + direction[row, 1] * units[leg, 1]
            cost_m = math.sqrt(east_m**2 + north_m**2) + _WRONG_WAY_PENALTY_M * (1 - alignment) / 2
            if cost_m < least_cost_m:
                least_cost_m = cost_m
                point = leg + 1
        east_m = points_m[point, 0] - position_m[row, 0]
        north_m = points_m[point, 1] - position_m[row, 1]
        next_points[row] = point
        to_go_m[row] = math.sqrt(east_m**2 + north_m**2) + after_m[point]
    return next_points, to_go_m
