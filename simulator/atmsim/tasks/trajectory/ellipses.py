"""Ellipses on an array's last axis: two semi-axes, and the first one's direction in degrees."""

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import LARGEST_ANSWER


def is_sound(ellipses: Array) -> Array:
    """For each row, whether all of its ellipses are finite and have an area."""
    other_axes = tuple(range(1, ellipses.ndim))
    is_finite = (abs(ellipses) < LARGEST_ANSWER).all(axis=other_axes)
    has_area = (ellipses[..., :2] > 1 / LARGEST_ANSWER).all(axis=other_axes)
    return np.asarray(is_finite & has_area)


def sizes_in_axes(east_m: Array, north_m: Array, ellipses: Array) -> Array:
    """By how much each ellipse must be scaled to reach a point, which is given from its centre.

    >>> float(sizes_in_axes(np.array(600), np.array(0), np.array([300, 100, 90])))
    2.0
    """
    turned_m = (north_m + 1j * east_m) * np.exp(-1j * np.radians(ellipses[..., 2]))
    return np.asarray(np.hypot(turned_m.real / ellipses[..., 0], turned_m.imag / ellipses[..., 1]))
