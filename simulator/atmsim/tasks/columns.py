"""Tables as dictionaries of NumPy arrays, and time series of many flights in that form."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from atmsim.compiled import Array, kernel
from atmsim.datasets.tables import unix_seconds

Table = dict[str, Array]
"""Columns by name. The first axis of each runs over the rows."""

_TIME_BITS = 36


def take(table: Mapping[str, Array], rows: Array | slice) -> Table:
    """The rows that an index, a mask or a slice picks."""
    if isinstance(rows, slice):
        return {name: values[rows] for name, values in table.items()}
    # For several columns, and for those with more axes, this is much faster than indexing.
    indices = np.flatnonzero(rows) if rows.dtype == bool else rows
    return {name: values.take(indices, axis=0) for name, values in table.items()}


def select(table: Mapping[str, Array], names: Sequence[str]) -> Table:
    """The named columns, in that order."""
    return {name: table[name] for name in names}


def concat(tables: Sequence[Mapping[str, Array]]) -> Table:
    """The rows of several tables, one after another. A table without columns is passed over."""
    tables = [table for table in tables if table]
    if not tables:
        return {}
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def take_or_missing(table: Mapping[str, Array], rows: Array) -> Table:
    """Like `take`, with NaN or empty text where a row is -1."""
    is_missing = rows < 0
    found = {}
    for name, values in table.items():
        dtype, missing = (object, "") if values.dtype == object else (np.float64, np.nan)
        found[name] = (
            values[rows].astype(dtype, copy=False) if len(values) else np.empty(rows.shape, dtype)
        )
        found[name][is_missing] = missing
    return found


def floats(column: pl.Series) -> Array:
    """A stored column in double precision, with NaN for null."""
    return column.to_numpy().astype(np.float64, copy=False)


def as_array(column: pl.Series) -> Array:
    """A stored column as plug-ins see it: missing text is empty, and times are Unix seconds."""
    if column.dtype == pl.String:
        return np.array([text or "" for text in column.to_list()], object)
    if column.dtype.is_temporal():
        return unix_seconds(column)
    return column.to_numpy()


class FlightSeries:
    """Rows with a `flight` number and a `time_s`, kept sorted by both."""

    def __init__(self) -> None:
        self.rows: Table = {}
        self._keys = np.zeros(0, np.int64)

    def add(self, new: Table) -> None:
        keys = np.concatenate([self._keys, _sort_keys(new["flight"], new["time_s"])])
        order = np.argsort(keys, kind="stable")
        self.rows = take(concat([self.rows, new]), order)
        self._keys = keys[order]

    def keep(self, mask: Array) -> None:
        self.rows = take(self.rows, mask)
        self._keys = self._keys[mask]

    def latest(self, flights: Array, times_s: Array, within_s: float) -> Array:
        """For each flight, its last row at its time or up to `within_s` before; else -1."""
        wanted = _sort_keys(flights, times_s)
        rows: Array = _latest_rows(self._keys, wanted.ravel(), float(within_s * 1000))
        return rows.reshape(wanted.shape)

    def latest_values(
        self, flights: Array, times_s: Array, within_s: float, names: Sequence[str]
    ) -> Table:
        """The named columns of the rows that `latest` finds, with NaN where it finds none."""
        if not self.rows:
            return {name: np.full(len(flights), np.nan) for name in names}
        return take_or_missing(select(self.rows, names), self.latest(flights, times_s, within_s))

    def history_rows(self, latest: Array, length: int, step_s: float, within_s: float) -> Array:
        """For each of these rows, those of its flight that lead up to it; or -1.

        They lie along a new last axis, oldest first: all, or the latest at each step back.
        """
        last = latest[..., None]
        flights = self.rows["flight"][last]
        steps_back = np.arange(1 - length, 1)
        if step_s:
            wanted_s = self.rows["time_s"][last] + step_s * steps_back
            rows = self.latest(flights, wanted_s, within_s)
        else:
            rows = last + steps_back
        is_own = (last >= 0) & (rows >= 0) & (self.rows["flight"][np.maximum(rows, 0)] == flights)
        return np.where(is_own, rows, -1)

    def later_row_counts(self) -> Array:
        """For each row, how many later ones its flight has."""
        flights = self.rows["flight"]
        last_rows = np.flatnonzero(np.diff(flights, append=-1))
        counts: Array = last_rows.repeat(np.diff(last_rows, prepend=-1)) - np.arange(len(flights))
        return counts


@kernel
def _latest_rows(keys: Array, wanted: Array, within_ms: float) -> Array:
    """For each wanted key, the last of the sorted `keys` that is up to `within_ms` lower; or -1."""
    rows = np.empty(len(wanted), np.int64)
    row = 0
    for place, key in enumerate(wanted):
        # Searches often come in order, and then the row is the last one that was found or the next.
        if row + 2 < len(keys) and keys[row] <= key < keys[row + 2]:
            row += keys[row + 1] <= key
        else:
            row = 0
            length = len(keys)
            while length > 1:
                half = length // 2
                row += half * (keys[row + half] <= key)  # A branch would often be mispredicted.
                length -= half
        is_found = len(keys) > 0 and 0 <= key - keys[row] <= within_ms
        rows[place] = row if is_found else -1
    return rows


def _sort_keys(flights: Array, times_s: Array) -> Array:
    """One integer that sorts by flight and then by time.

    Times overlap the bits of the flight, which keeps the order while they span under 2 years.
    """
    times_ms = np.rint(times_s * 1000).astype(np.int64)
    keys: Array = (flights.astype(np.int64) << _TIME_BITS) + times_ms
    return keys
