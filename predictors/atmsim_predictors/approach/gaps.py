"""The usual gap in front of each callsign at landing, and behind it.

Wake minima depend on the aircraft's type, which an arrival log lacks. But a callsign is mostly
flown by one type, so its gaps show it. A table has a column for each callsign and airline on each
day, and on all days: its key, the sum of its gaps' excess over the gaps around them, their number.
"""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import DAY, MINUTE
from atmsim_predictors.approach.queue_features import (
    Floats,
    known_or,
    latest_landings,
    recency,
    weighted_mean,
)

Tables = dict[str, Floats]

INPUT_COUNT = 8
_SHORTEST_S = 45  # A shorter gap is between two runways.
_LONGEST_S = 220  # A longer one was for want of traffic.
_NEWEST_GAPS = 6  # Further back, a flight that landed in between may not be listed.
_AIRLINE_PRIOR_COUNT = 10
_CALLSIGN_PRIOR_COUNT = 3
_AIRLINE_LETTERS = 3
_DAY_LIMIT = 2**20  # With a hash of 32 bits, a key is exact in double precision.
_ALL_DAYS = _DAY_LIMIT - 1


def fit(questions: Questions) -> Tables:
    """Tables for the `leader` and the `follower`, from the landings that the questions list."""
    others = questions.arrivals
    latest = latest_landings(questions)
    landing_s = others["landing_time_s"][latest]
    flight_s = landing_s - others["entry_time_s"][latest]
    callsigns = others["callsign"][latest]

    # Only a follower that had to wait was as close as it could be.
    known_s = flight_s[~np.isnan(flight_s)]
    has_waited = flight_s[:, :-1] > (np.quantile(known_s, 0.25) if len(known_s) else 0)
    gaps_s = -np.diff(landing_s, axis=1)
    gaps_s[~has_waited | (gaps_s < _SHORTEST_S) | (gaps_s > _LONGEST_S)] = np.nan
    excess_s = gaps_s - weighted_mean(gaps_s)[:, None]

    rows, places = np.nonzero(~np.isnan(excess_s[:, :_NEWEST_GAPS]))
    times_s, first = np.unique(landing_s[rows, places], return_index=True)
    rows = rows[first]
    places = places[first]
    return {
        role: _table(callsigns[rows, places + back], times_s // DAY, excess_s[rows, places])
        for role, back in (("leader", 1), ("follower", 0))
    }


def gap_inputs(tables: Tables, questions: Questions) -> Floats:
    """The extra gap of the flight itself, of those in the air, and of the last to have landed.

    A question's own day is left out of the tables, or they would give its answer away.
    """
    others = questions.arrivals
    now_s = questions["time_s"][:, None]
    is_inside = ~np.isnan(others["report_age_s"])
    just_entered = known_or(recency(now_s - others["entry_time_s"], 10 * MINUTE))
    just_landed = recency(now_s - others["landing_time_s"], 40 * MINUTE)
    groups = _groups(np.column_stack([questions["callsign"], others["callsign"]]))
    columns = []
    for table in (tables["leader"], tables["follower"]):
        all_s = _usual_excess_s(table, groups, now_s // DAY)
        others_s = all_s[:, 1:]
        columns += [
            all_s[:, 0],
            (others_s * is_inside).sum(axis=1),
            (others_s * is_inside * just_entered).sum(axis=1),
            weighted_mean(others_s, just_landed, 0.5),
        ]
    return np.column_stack(columns)


def _table(callsigns: NDArray[Any], days: Floats, excess_s: Floats) -> Floats:
    groups = _groups(callsigns)
    keys = np.concatenate([groups + days, groups + _ALL_DAYS], axis=None)
    unique_keys, columns = np.unique(keys, return_inverse=True)
    sums_s = np.bincount(columns, np.tile(excess_s, 4))
    table = np.stack([unique_keys, sums_s, np.bincount(columns)])
    return np.column_stack([table, [np.inf, 0, 0]])  # So that every search ends on a column.


def _usual_excess_s(table: Floats, groups: Floats, days: Floats) -> Floats:
    """Each callsign's mean on the other days, shrunk toward its airline's, and that toward 0."""
    sums_s, counts = _look_up(table, groups + _ALL_DAYS) - _look_up(table, groups + days)
    airline_s = sums_s[0] / (counts[0] + _AIRLINE_PRIOR_COUNT)
    prior_s = _CALLSIGN_PRIOR_COUNT * airline_s
    return np.asarray((sums_s[1] + prior_s) / (counts[1] + _CALLSIGN_PRIOR_COUNT))


def _look_up(table: Floats, keys: Floats) -> Floats:
    columns = np.searchsorted(table[0], keys)
    return np.where(table[0, columns] == keys, table[1:, columns], 0)


def _groups(callsigns: NDArray[Any]) -> Floats:
    """The keys of the airlines and of the callsigns, without a day, along a new first axis."""
    hashes: Floats = np.array(np.frompyfunc(_hashes, 1, 2)(callsigns), float)
    return hashes * _DAY_LIMIT


@lru_cache(maxsize=8192)
def _hashes(callsign: str) -> tuple[int, int]:
    airline = f"airline {callsign[:_AIRLINE_LETTERS]}"
    return zlib.crc32(airline.encode()), zlib.crc32(callsign.encode())
