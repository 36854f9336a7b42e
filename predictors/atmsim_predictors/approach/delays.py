"""Delays as `approach.queue` learns them, and the bias that its recent answers have shown."""

from typing import Any

import numpy as np

from atmsim.units import HOUR
from atmsim_predictors.approach.queue_features import Floats


def _delay_scale(undelayed_s: Floats) -> Floats:
    """Delays and errors shrink toward the runway, so they are learned as multiples of this."""
    return np.asarray(np.clip((undelayed_s + 60) / 600, 0.1, 1))


def scaled_delays_s(undelayed_s: Floats, times_s: Floats) -> Floats:
    """From times until landing to delays, as multiples of `_delay_scale`."""
    return np.asarray((times_s - undelayed_s) / _delay_scale(undelayed_s))


def times_of_delays_s(undelayed_s: Floats, delays_s: Floats) -> Floats:
    """The reverse of `scaled_delays_s`."""
    return np.asarray(undelayed_s + delays_s * _delay_scale(undelayed_s))


class RecentBias:
    """The mean error of the last hours, which tends to go on for as long as its cause does."""

    def __init__(self) -> None:
        self._sum_s = 0.0
        self._count = 0.0
        self._updated_s = 0.0

    def add(self, errors_s: Floats, now_s: float) -> None:
        kept = self._share_kept(now_s)
        self._sum_s = kept * self._sum_s + np.clip(errors_s, -150, 150).sum()
        self._count = kept * self._count + len(errors_s)
        self._updated_s = now_s

    def at(self, now_s: Floats) -> Floats:
        """The part of the mean error that is expected to remain at these times."""
        kept = self._share_kept(now_s)
        return np.asarray(0.6 * kept * self._sum_s / (kept * self._count + 5))

    def _share_kept(self, now_s: Any) -> Any:
        return np.exp(-abs(now_s - self._updated_s) / (3 * HOUR))
