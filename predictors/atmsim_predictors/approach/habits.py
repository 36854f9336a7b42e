"""Habits: how much longer than expected the flights of one group have taken.

The groups are the callsign, the airline, the quarter of the day, and the entry fix in each half
hour. A habit is the mean error of a group, shrunk toward 0 (target encoding).
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import DAY, MINUTE

Floats = NDArray[np.float64]

# For each kind of group, the number of flights at which a habit counts half.
_PRIOR_COUNTS = (6, 15, 15, 10)
KEY_COUNT = 1 + len(_PRIOR_COUNTS)
_KEY_LIMIT = 2**24  # Whole numbers below this are exact in single precision.
_DAY_LIMIT = 2**20
_QUARTER_S = 15 * MINUTE
_LARGEST_ERROR_S = 200


def keys(questions: Questions) -> Floats:
    """For each question, its day and then the number of each of its groups."""
    days, quarters = np.divmod(questions["time_s"] // _QUARTER_S, DAY // _QUARTER_S)
    callsigns = _hashes(questions["callsign"])
    airlines = _hashes(questions["airline"])
    fix_and_half_hour = (_hashes(questions["entry_fix"]) + quarters // 2) % _KEY_LIMIT
    return np.column_stack([days, callsigns, airlines, quarters, fix_and_half_hour])


def fit(keys: Floats, errors_s: Floats) -> tuple[dict[str, Any], Floats]:
    """The tables of habits, and these rows' own habits.

    A row's habits come from the other days alone, or they would give its error away.
    """
    errors_s = np.clip(errors_s, -_LARGEST_ERROR_S, _LARGEST_ERROR_S)
    days = keys[:, 0]
    tables = {}
    own_habits_s = []
    for column, prior_count in enumerate(_PRIOR_COUNTS, 1):
        group_keys, groups = np.unique(keys[:, column], return_inverse=True)
        sums_s = np.bincount(groups, errors_s)
        counts = np.bincount(groups) + prior_count
        tables[str(column)] = np.stack([group_keys, sums_s / counts])

        _, group_days = np.unique(groups * _DAY_LIMIT + days, return_inverse=True)
        same_day_sums_s = np.bincount(group_days, errors_s)[group_days]
        same_day_counts = np.bincount(group_days)[group_days]
        own_habits_s.append((sums_s[groups] - same_day_sums_s) / (counts[groups] - same_day_counts))
    return tables, np.column_stack(own_habits_s)


def look_up(tables: dict[str, Any], keys: Floats) -> Floats:
    """Each row's habits. That of an unknown group is 0."""
    columns = []
    for column, (group_keys, habits_s) in tables.items():
        wanted = keys[:, int(column)]
        found = np.minimum(np.searchsorted(group_keys, wanted), len(group_keys) - 1)
        columns.append(np.where(group_keys[found] == wanted, habits_s[found], 0))
    return np.column_stack(columns)


def _hashes(names: NDArray[Any]) -> NDArray[Any]:
    return np.array([zlib.crc32(name.encode()) % _KEY_LIMIT for name in names])
