"""Surveillance reports as the columns that cleaning works on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array

FLYING_FROM_KT = 50

_TYPES = {"flight": np.int32, "time_ms": np.int64, "latitude": np.float64, "longitude": np.float64}


class Reports(NamedTuple):
    """Columns in the units of the `tracks` table, with NaN for what is missing.

    Flights are numbered from 0. They may be interleaved, but each one's rows are in order of time.
    """

    flight: Array
    time_ms: Array
    latitude: Array
    longitude: Array
    altitude: Array
    groundspeed: Array
    track: Array
    vertical_rate: Array
    onground: Array
    """1, 0 or NaN."""

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any]) -> "Reports":
        """From arrays or series, in the precision in which `tracks` stores them."""
        return cls._make(
            np.require(columns[name], _TYPES.get(name, np.float32), ("C", "W"))
            for name in cls._fields
        )

    @classmethod
    def from_rows(cls, rows: pl.DataFrame) -> "Reports":
        """From rows with a `flight` number, a `timestamp`, and the other columns of `tracks`."""
        converted = {
            "time_ms": rows["timestamp"].dt.epoch("ms"),
            "onground": rows["onground"].cast(pl.Float32),
        }
        return cls.from_columns(rows.to_dict() | converted)

    def kept(self, is_kept: Array) -> "Reports":
        """The rows in a mask."""
        return self if is_kept.all() else Reports._make(column[is_kept] for column in self)
