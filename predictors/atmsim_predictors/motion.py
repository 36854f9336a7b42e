"""Straight, steady flight from the latest report, and how thin air raises speeds."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atmsim.api import Questions

_POSITION = ("x_m", "y_m", "altitude_m")
_VELOCITY = ("east_mps", "north_mps", "vertical_rate_mps")
STATE_COLUMNS = (*_POSITION, *_VELOCITY, "report_age_s")
_OTHER_STATE_COLUMNS = tuple(f"other_{name}" for name in STATE_COLUMNS)
PAIR_COLUMNS = (*STATE_COLUMNS, *_OTHER_STATE_COLUMNS, "lookahead_s")
# The speeds that rules take as usual are those of airports up to this elevation.
_LOWLAND_M = 150


def present_state(
    questions: Questions, prefix: str = ""
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The position at the question's time, and the velocity. Each has shape (questions, 3).

    With the `prefix` "other_", they are those of the second flight of a pair.
    """
    reported_m = questions.stack(*[prefix + name for name in _POSITION])
    velocity_mps = questions.stack(*[prefix + name for name in _VELOCITY])
    age_s = questions[f"{prefix}report_age_s"]
    return reported_m + velocity_mps * age_s[:, None], velocity_mps


def decayed_duration_s(ahead_s: NDArray[np.float64], time_constant_s: float) -> NDArray[np.float64]:
    """What to multiply a rate by for its effect after `ahead_s`, if it dies away exponentially."""
    return -time_constant_s * np.expm1(-ahead_s / time_constant_s)


def thin_air_factor(elevation_m: ArrayLike) -> NDArray[np.float64]:
    """How much faster than in the lowlands a flight moves here, at the same indicated airspeed.

    >>> thin_air_factor([0, 4061]).round(2).tolist()
    [1.0, 1.22]
    """
    height_m = np.maximum(np.subtract(elevation_m, _LOWLAND_M), 0)
    density_ratio = (1 - height_m / 44_331) ** 4.256  # In the standard atmosphere.
    return np.asarray(density_ratio**-0.5)
