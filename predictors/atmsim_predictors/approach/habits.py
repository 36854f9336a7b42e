"""How much longer than expected the same callsign, airline or slot of the timetable has taken."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import DAY, MINUTE

Floats = NDArray[np.float64]

_DOUBTS = (6, 15, 15, 10)  # For each habit, the flights at which it counts half.
KEYS = 1 + len(_DOUBTS)
_LARGEST_ERROR_S = 200


def keys(questions: Questions) -> Floats:
    """The day, and then a number for each habit; all exact in single precision."""
    days, quarters = np.divmod(questions["time_s"] // (15 * MINUTE), DAY // (15 * MINUTE))
    callsigns, airlines, fixes = (
        np.array([zlib.crc32(each.encode()) % 2**24 for each in questions[name]])
        for name in ("callsign", "airline", "entry_fix")
    )
    return np.column_stack([days, callsigns, airlines, quarters, (fixes + quarters // 2) % 2**24])


def learned(keys: Floats, errors_s: Floats) -> tuple[dict[str, Any], Floats]:
    """The tables; and these rows' features, each from the other days alone."""
    errors_s, tables, features = np.clip(errors_s, -_LARGEST_ERROR_S, _LARGEST_ERROR_S), {}, []
    for number, doubt in enumerate(_DOUBTS, 1):
        names, rows = np.unique(keys[:, number], return_inverse=True)
        same_day = np.unique(rows * 2**20 + keys[:, 0], return_inverse=True)[1]
        sums_s, counts = np.bincount(rows, errors_s), np.bincount(rows) + doubt
        tables[str(number)] = np.stack([names, sums_s / counts])
        own_s, own = np.bincount(same_day, errors_s)[same_day], np.bincount(same_day)[same_day]
        features.append((sums_s[rows] - own_s) / (counts[rows] - own))
    return tables, np.column_stack(features)


def features(tables: dict[str, Any], keys: Floats) -> Floats:
    columns = []
    for number, (names, habits_s) in tables.items():
        wanted = keys[:, int(number)]
        rows = np.minimum(np.searchsorted(names, wanted), len(names) - 1)
        columns.append(np.where(names[rows] == wanted, habits_s[rows], 0))
    return np.column_stack(columns)
