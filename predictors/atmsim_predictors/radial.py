"""A sum of Gaussian bumps, as plain arrays: what a support vector machine or a kernel ridge is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

_ROWS_AT_ONCE = 256  # Of the kernel matrix, so that it stays in the cache.


def of_support_vectors(machine: Any) -> dict[str, NDArray[Any]]:
    return {
        "vectors": machine.support_vectors_,
        "weights": machine.dual_coef_[0],
        "bias": machine.intercept_,
        "gamma": np.array(machine.gamma),
    }


def output(model: dict[str, NDArray[Any]], inputs: NDArray[Any]) -> NDArray[np.float64]:
    """Unlike BLAS, `cdist` and `sum` give a row the same result in any batch."""
    sums = []
    for part in np.array_split(inputs, 1 + len(inputs) // _ROWS_AT_ONCE):
        distances = cdist(part, model["vectors"], "sqeuclidean")
        sums.append((np.exp(-model["gamma"] * distances) * model["weights"]).sum(axis=1))
    return np.asarray(np.concatenate(sums) + model["bias"])
