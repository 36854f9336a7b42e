"""Structured arrays that grow."""

import numpy as np

from atmsim.compiled import Array


def raw(array: Array) -> Array:
    """NumPy copies structured rows field by field, and opaque ones at once."""
    return array.view(f"V{array.itemsize}")


def grown(array: Array, rows: int) -> Array:
    larger = np.zeros((rows, *array.shape[1:]), array.dtype)
    raw(larger)[: len(array)] = raw(array)
    return larger


class Buffer:
    """A kernel writes into `room`, and the caller then adds to `size`."""

    def __init__(self, dtype: np.dtype[np.void]) -> None:
        self._rows, self.size = np.zeros(0, dtype), 0

    def room(self, rows: int) -> Array:
        if self.size + rows > len(self._rows):
            self._rows = grown(self._rows[: self.size], 2 * (self.size + rows))
        return self._rows[self.size :]

    def drain(self) -> Array:
        """A view, which the next write overwrites."""
        size, self.size = self.size, 0
        return self._rows[:size]
