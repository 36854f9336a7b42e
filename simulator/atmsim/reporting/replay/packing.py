"""Tables as text that is small enough for a page. `assets/replay/data.js` unpacks it."""

import base64
import zlib
from typing import Any

import numpy as np
import polars as pl

UNIT_M = 10
"""Positions are kept to this many metres."""
MISSING = -1_000_000
_LARGEST = 1e9


def packed(rows: pl.DataFrame) -> dict[str, Any]:
    """Each column's differences from row to row, as 32-bit integers, deflated.

    `x_m` and `y_m` become `x` and `y`, in `UNIT_M`. Text becomes its position in the column's list
    of `words`. A null becomes `MISSING`.
    """
    rows = rows.with_columns(pl.col("^[xy]_m$") / UNIT_M)
    rows = rows.rename({"x_m": "x", "y_m": "y"}, strict=False)
    words = {}
    columns = np.empty((rows.width, rows.height), "<i4")
    for position, column in enumerate(rows):
        if column.dtype == pl.String:
            words[column.name] = column.drop_nulls().unique().sort().to_list()
            numbers = column.cast(pl.Enum(words[column.name])).to_physical()
        elif column.dtype.is_float():
            numbers = column.fill_nan(None).round().clip(-_LARGEST, _LARGEST)
        else:
            numbers = column
        columns[position] = numbers.cast(pl.Int32).fill_null(MISSING).to_numpy()

    differences = np.diff(columns, axis=1, prepend=np.int32(0))
    # With the sign in the lowest bit, the upper bytes of a small difference are all zero. Stored
    # byte by byte, they then make long runs, which deflate quickly and to almost nothing.
    unsigned = (differences << 1) ^ (differences >> 31)
    planes = unsigned.reshape(-1, 1).view(np.uint8).T.tobytes()
    deflated = zlib.compress(planes, 1)
    return {"names": rows.columns, "words": words, "bytes": base64.b64encode(deflated).decode()}
