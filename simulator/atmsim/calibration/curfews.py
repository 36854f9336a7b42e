"""Curfews: times of day that early arrivals wait for."""

import numpy as np

from atmsim.compiled import Array
from atmsim.units import DAY, HOUR, MINUTE

_WINDOW_MIN, _LEAST_RISE, _FEWEST_HELD = 12, 4, 10
_CLEARLY_EARLY_S = 4 * MINUTE


def fitted_curfews(due_s: Array, landing_s: Array) -> list[tuple[int, int]]:
    """Starts and ends, in seconds of the day, from undelayed and real landings in local time.

    One ends where landings set in at once, and starts where most flights begin to wait for that.
    """
    by_minute = np.bincount((landing_s % DAY // MINUTE).astype(int), minlength=DAY // MINUTE)
    after = np.sum([np.roll(by_minute, -ahead) for ahead in range(_WINDOW_MIN)], axis=0)
    before = np.roll(after, _WINDOW_MIN)
    rises = np.where(after >= _LEAST_RISE * before, after - before, 0)
    curfews = []
    while rises.max() >= _FEWEST_HELD:
        minute = int(rises.argmax())
        rises[np.arange(minute - 60, minute + 60) % len(rises)] = 0
        end_s = minute * MINUTE
        early_s = (end_s - due_s) % DAY
        near = np.argsort(early_s)[: (early_s < HOUR).sum()]
        early_s, waited = early_s[near], (landing_s - due_s)[near] >= early_s[near] - MINUTE
        if len(near):
            last = np.cumsum(np.where(waited, 1, -1)).argmax()
            if (waited & (early_s > _CLEARLY_EARLY_S))[: last + 1].sum() >= _FEWEST_HELD:
                curfews.append((int(end_s - early_s[last]) // MINUTE * MINUTE % DAY, end_s))
    return sorted(curfews)
