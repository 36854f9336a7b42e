"""Straight, steady flight from the latest report."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions

_POSITION = ("x_m", "y_m", "altitude_m")
_VELOCITY = ("east_mps", "north_mps", "vertical_rate_mps")
STATE_COLUMNS = (*_POSITION, *_VELOCITY, "report_age_s")
PAIR_COLUMNS = (*STATE_COLUMNS, *(f"other_{name}" for name in STATE_COLUMNS), "lookahead_s")


def present_state(
    questions: Questions, prefix: str = ""
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Position, brought forward to the question's time, and velocity; each of shape (n, 3)."""
    position, velocity = (
        questions.stack(*(prefix + name for name in names)) for names in (_POSITION, _VELOCITY)
    )
    return position + velocity * questions[f"{prefix}report_age_s"][:, None], velocity


def faded_s(ahead_s: NDArray[np.float64], lasts_s: float) -> NDArray[np.float64]:
    """For how many seconds a rate counts by these times, if it dies away exponentially."""
    return -lasts_s * np.expm1(-ahead_s / lasts_s)
