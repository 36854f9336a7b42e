"""Go through a training set a few rows at a time, so that its history is never copied whole."""

import numpy as np
from numpy.typing import NDArray

_ROWS_AT_ONCE = 2048


def in_batches(rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """The same row numbers, in consecutive pieces."""
    return [rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE)]
