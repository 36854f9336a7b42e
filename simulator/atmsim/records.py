"""Record types: the structured NumPy arrays in which kernels and Python share their state."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from atmsim.compiled import Array

RecordType = np.dtype[np.void]


def record_type(**fields: DTypeLike) -> RecordType:
    """A record type with these fields. A kernel reads them as attributes, and Python by name."""
    return np.dtype(list(fields.items()), align=True)


def one_record(dtype: RecordType, **values: float | Array) -> Array:
    """An array of one record. Every field must be given."""
    return np.array([tuple(values[name] for name in dtype.names or ())], dtype)


def as_bytes(records: Array) -> Array:
    """A view for fast copying. NumPy copies records field by field, but opaque items at once."""
    return records.view(_opaque_type(records.itemsize))


@cache
def _opaque_type(size: int) -> RecordType:
    return np.dtype((np.void, size))


def joined_records(parts: Iterable[Array], dtype: RecordType) -> Array:
    """One new array from several of this type. Joining bytes is faster than copying records."""
    content = bytearray().join([part.tobytes() for part in parts])
    return np.frombuffer(content, dtype)


def grown(records: Array, rows: int) -> Array:
    """A copy with room for this many rows. The new ones are not initialised."""
    larger = np.empty((rows, *records.shape[1:]), records.dtype)
    as_bytes(larger)[: len(records)] = as_bytes(records)
    return larger
