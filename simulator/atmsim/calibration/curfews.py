"""Find an airport's curfews: times of day in which early arrivals wait and do not land."""

import numpy as np

from atmsim.compiled import Array
from atmsim.units import DAY, HOUR, MINUTE

_WINDOW_MIN = 12  # Landings are counted over this long, before and after each minute.
_LEAST_RISE_FACTOR = 4
_FEWEST_HELD_FLIGHTS = 10
_CLEARLY_EARLY_S = 4 * MINUTE


def fit_curfews(due_s: Array, landing_s: Array) -> list[tuple[int, int]]:
    """The start and end of each curfew, in seconds of the local day.

    `due_s` and `landing_s` are each flight's undelayed and real landing, in local time. A curfew
    ends where landings set in all at once, and starts where most flights begin to wait for that.
    """
    rises = _sudden_rises(landing_s)
    curfews = []
    while rises.max() >= _FEWEST_HELD_FLIGHTS:
        minute = int(rises.argmax())
        within_an_hour = np.arange(minute - 60, minute + 60) % len(rises)
        rises[within_an_hour] = 0
        end_s = minute * MINUTE
        start_s = _start_of_waiting_s(due_s, landing_s, end_s)
        if start_s is not None:
            curfews.append((start_s, end_s))
    return sorted(curfews)


def _sudden_rises(landing_s: Array) -> Array:
    """For each minute of the day, how many more land after it than before; 0 for a small rise."""
    minutes = (landing_s % DAY // MINUTE).astype(int)
    by_minute = np.bincount(minutes, minlength=DAY // MINUTE)
    after = np.sum([np.roll(by_minute, -ahead) for ahead in range(_WINDOW_MIN)], axis=0)
    before = np.roll(after, _WINDOW_MIN)
    return np.where(after >= _LEAST_RISE_FACTOR * before, after - before, 0)


def _start_of_waiting_s(due_s: Array, landing_s: Array, end_s: int) -> int | None:
    """The time of day from which most flights wait until `end_s`, or None if too few do."""
    all_early_s = (end_s - due_s) % DAY
    last_hour = np.argsort(all_early_s)[: (all_early_s < HOUR).sum()]
    if not len(last_hour):
        return None
    early_s = all_early_s[last_hour]
    delay_s = (landing_s - due_s)[last_hour]
    waited = delay_s >= early_s - MINUTE
    # Going back from the end, find where those that waited lead the others by the most.
    earliest = np.cumsum(np.where(waited, 1, -1)).argmax()
    clearly_held = waited & (early_s > _CLEARLY_EARLY_S)
    if clearly_held[: earliest + 1].sum() < _FEWEST_HELD_FLIGHTS:
        return None
    return int(end_s - early_s[earliest]) // MINUTE * MINUTE % DAY
