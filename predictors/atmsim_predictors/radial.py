"""A sum of radial basis functions as plain arrays: a support vector machine or a kernel ridge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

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
    # Unlike a matrix product, `cdist` and `sum` give a row the same result in any batch.
    sums = []
    for batch in np.array_split(inputs, 1 + len(inputs) // _ROWS_AT_ONCE):
        terms = cdist(batch, model["vectors"], "sqeuclidean")
        terms *= -model["gamma"]
        np.exp(terms, out=terms)
        terms *= model["weights"]
        sums.append(terms.sum(axis=1))
    return np.asarray(np.concatenate(sums) + model["bias"])
