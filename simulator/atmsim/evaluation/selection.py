"""Which of a run's questions are asked.

A question about two flights goes with the one that started first.
"""

import math
from collections.abc import Mapping

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.splits import draw_shares, hash_names, hash_pair_names
from atmsim.datasets.tables import unix_seconds
from atmsim.tasks.columns import Table, take
from atmsim.tasks.track_store import TrackStore
from atmsim.units import HOUR

_LONGEST_WAIT_FOR_A_LABEL_S = HOUR  # After its flight has ended.


class Selection:
    """The questions about flights that start from `from_s`, as far as `until_s` has their labels.

    Both are Unix times. By default every question is asked.
    """

    is_by_question = False
    """True if a flight has only some of its questions asked, or if pairs are drawn at random."""
    drawn_split: str | None = None
    """The name of the split, if it is drawn by pair."""

    def __init__(self, from_s: float = -math.inf, until_s: float = math.inf) -> None:
        self.from_s = from_s
        self.until_s = until_s
        """The feed is not read beyond this time."""
        self.labels_until_s = until_s
        """No label tells of anything later."""
        self.last_start_s = until_s

    def of(self, asked: Table, store: TrackStore) -> Table:
        """Those of the questions that are selected."""
        keeps = self._keeps(asked, store)
        return asked if keeps.all() else take(asked, keeps)

    def includes(self, store: TrackStore) -> Array:
        """For each flight in the store, whether it is selected."""
        return np.asarray(store.flights["start_s"] >= self.from_s)

    def filter_flights(self, flights: pl.DataFrame) -> pl.DataFrame:
        """The selected rows of a `flights` table."""
        return flights.filter(unix_seconds(flights["start_time"]) >= self.from_s)

    def _keeps(self, asked: Table, store: TrackStore) -> Array:
        first = store.flight_rows(asked["flight"])
        if "other" in asked:
            other = store.flight_rows(asked["other"])
            starts_s = store.flights["start_s"]
            first = np.where(starts_s[other] < starts_s[first], other, first)
        return np.asarray(self.includes(store)[first])


EVERYTHING = Selection()


class NamedFlights(Selection):
    """The questions about the flights in some rows of a `flights` table."""

    def __init__(self, flights: pl.DataFrame) -> None:
        starts_s = unix_seconds(flights["start_time"])
        last_end_s = float(unix_seconds(flights["end_time"]).max())
        super().__init__(float(starts_s.min()), last_end_s + _LONGEST_WAIT_FOR_A_LABEL_S)
        self.labels_until_s = last_end_s
        self.last_start_s = float(starts_s.max())
        self._ids = frozenset(flights["flight_id"])

    def includes(self, store: TrackStore) -> Array:
        return np.array([name in self._ids for name in store.flights["flight_id"]], bool)

    def filter_flights(self, flights: pl.DataFrame) -> pl.DataFrame:
        return flights.filter(pl.col("flight_id").is_in(self._ids))


class RandomPairs(Selection):
    """The encounters whose draws lie from `low` to `high`."""

    is_by_question = True

    def __init__(self, split: str, low: float, high: float, day: int) -> None:
        super().__init__()
        self.drawn_split = split
        self._low = low
        self._high = high
        self._day = day

    def _keeps(self, asked: Table, store: TrackStore) -> Array:
        hashes = hash_pair_names(store.flights["flight_id"], self._day)
        draws = draw_shares(_summed_by_question(hashes, asked, store))
        return (draws >= self._low) & (draws < self._high)


class RandomRows(Selection):
    """The questions whose draws lie from `low` to `high`, whatever flight they are about."""

    is_by_question = True

    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self._low = low
        self._high = high

    def _keeps(self, asked: Table, store: TrackStore) -> Array:
        hashes = hash_names(store.flights["flight_id"])
        draws = draw_shares(_summed_by_question(hashes, asked, store), asked["time_s"])
        return (draws >= self._low) & (draws < self._high)


class StretchOfEachFlight(Selection):
    """Each flight's questions before a time of its own, or else those from that time on."""

    is_by_question = True

    def __init__(self, cuts_s: Mapping[str, float], is_after: bool) -> None:
        super().__init__()
        self._cuts_s = cuts_s
        self._is_after = is_after

    def _keeps(self, asked: Table, store: TrackStore) -> Array:
        cuts_s = np.array([self._cuts_s[name] for name in store.flights["flight_id"]], float)
        is_after = asked["time_s"] >= cuts_s[store.flight_rows(asked["flight"])]
        return np.asarray(is_after == self._is_after)


def _summed_by_question(hashes: Array, asked: Table, store: TrackStore) -> Array:
    """From a hash for each flight in the store, the sum over each question's flights."""
    total: Array = hashes[store.flight_rows(asked["flight"])]
    if "other" in asked:
        total = total + hashes[store.flight_rows(asked["other"])]
    return total
