"""Tables as dictionaries of NumPy arrays, and time series of many flights in that form."""

from collections.abc import Mapping, Sequence

import numpy as np

from atmsim.compiled import Array

Table = dict[str, Array]
_TIME_BITS = 36


def take(table: Mapping[str, Array], rows: Array | slice) -> Table:
    return {name: values[rows] for name, values in table.items()}


def concat(tables: Sequence[Mapping[str, Array]]) -> Table:
    tables = [table for table in tables if table]
    return {name: np.concatenate([table[name] for table in tables]) for name in (tables or [{}])[0]}


def take_or_missing(table: Mapping[str, Array], rows: Array) -> Table:
    """Like `take`, with NaN or empty text where a row is -1."""
    return {
        name: np.append(values, np.array("", object) if values.dtype == object else np.nan)[rows]
        for name, values in table.items()
    }


class Series:
    """Rows with a `flight` number and a `time_s`, kept sorted by both."""

    def __init__(self) -> None:
        self.rows: Table = {}
        self._keys = np.zeros(0, np.int64)

    def add(self, new: Table) -> None:
        keys = np.concatenate([self._keys, _keys(new["flight"], new["time_s"])])
        order = np.argsort(keys, kind="stable")
        self.rows, self._keys = take(concat([self.rows, new]), order), keys[order]

    def keep(self, mask: Array) -> None:
        self.rows, self._keys = take(self.rows, mask), self._keys[mask]

    def latest(self, flights: Array, times_s: Array, within_s: float) -> Array:
        """For each flight, its last row at its time or up to `within_s` before; else -1."""
        wanted = _keys(flights, times_s)
        rows = np.searchsorted(self._keys, wanted, side="right") - 1
        age_ms = wanted - np.append(self._keys, 0)[rows]
        return np.where((rows >= 0) & (age_ms <= within_s * 1000), rows, -1)

    def rows_after(self) -> Array:
        """For each row, how many later ones its flight has."""
        flights = self.rows["flight"]
        after: Array = np.searchsorted(flights, flights, side="right") - 1 - np.arange(len(flights))
        return after


def _keys(flights: Array, times_s: Array) -> Array:
    """Times overlap the bits of the flight, which keeps the order while they span under 2 years."""
    keys: Array = (flights.astype(np.int64) << _TIME_BITS) + np.rint(times_s * 1000).astype(
        np.int64
    )
    return keys
