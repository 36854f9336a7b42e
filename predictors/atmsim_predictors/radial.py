"""A sum of radial basis functions as plain arrays: a support vector machine or a kernel ridge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import kernel

_ROWS_AT_ONCE = 64  # Of the kernel matrix, so that it stays in the cache.


def from_sklearn(machine: Any) -> dict[str, NDArray[Any]]:
    """The arrays of a fitted `SVR` or two-class `SVC` whose `gamma` is a number."""
    return {
        "vectors": machine.support_vectors_,
        "weights": machine.dual_coef_[0],
        "bias": machine.intercept_,
        "gamma": np.array(machine.gamma),
    }


def predict(model: dict[str, NDArray[Any]], inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The sum for each row."""
    inputs = np.ascontiguousarray(inputs, float)
    centres = np.ascontiguousarray(model["vectors"].T, float)
    if inputs.shape[1] != len(centres):
        raise ValueError(f"this model takes {len(centres)} features, not {inputs.shape[1]}")
    # Unlike a matrix product, these steps give a row the same result in any batch.
    sums = []
    for batch in np.array_split(inputs, 1 + len(inputs) // _ROWS_AT_ONCE):
        terms = _squared_distances(batch, centres)
        terms *= -model["gamma"]
        np.exp(terms, out=terms)
        terms *= model["weights"]
        sums.append(terms.sum(axis=1))
    return np.asarray(np.concatenate(sums) + model["bias"])


@kernel
def _squared_distances(points: Any, centres: Any) -> Any:
    """From each row of `points` to each column of `centres`, several of which go in one step."""
    distances = np.zeros((len(points), centres.shape[1]))
    for row in range(len(points)):
        for axis in range(len(centres)):
            coordinate = points[row, axis]
            for centre in range(centres.shape[1]):
                distances[row, centre] += (coordinate - centres[axis, centre]) ** 2
    return distances
