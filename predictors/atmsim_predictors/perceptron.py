"""A network with one hidden layer, trained by scikit-learn and kept as plain arrays."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray


@contextmanager
def fixed_epochs() -> Iterator[None]:
    """Silence the warning that a network has not converged: stopping early regularises it."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def from_sklearn(network: Any) -> dict[str, NDArray[Any]]:
    """The weights of a fitted `MLPRegressor` or two-class `MLPClassifier`."""
    hidden, last = network.coefs_
    hidden_bias, last_bias = network.intercepts_
    return {
        "hidden": hidden,
        "hidden_bias": hidden_bias,
        "last": last[:, 0],
        "last_bias": last_bias,
    }


def predict(
    model: dict[str, NDArray[Any]], inputs: NDArray[Any], activation: Callable[[Any], Any]
) -> NDArray[np.float64]:
    """The network's output for each row, before any last activation."""
    # Unlike a matrix product, `einsum` gives a row the same result in any batch.
    sums = np.einsum("ni,ih->nh", np.ascontiguousarray(inputs), model["hidden"])
    hidden = activation(sums + model["hidden_bias"])
    return np.asarray((hidden * model["last"]).sum(axis=1) + model["last_bias"])
