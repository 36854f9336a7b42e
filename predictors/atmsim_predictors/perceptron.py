"""A network with one hidden layer, trained by scikit-learn and kept as plain arrays."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray


@contextmanager
def fixed_epochs() -> Iterator[None]:
    """A set number of passes is part of a network's regularisation, and no fault."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def of_network(network: Any) -> dict[str, NDArray[Any]]:
    (hidden, last), (hidden_bias, last_bias) = network.coefs_, network.intercepts_
    return {
        "hidden": hidden,
        "hidden_bias": hidden_bias,
        "last": last[:, 0],
        "last_bias": last_bias,
    }


def output(
    model: dict[str, NDArray[Any]], inputs: NDArray[Any], activation: Callable[[Any], Any]
) -> NDArray[np.float64]:
    """Unlike BLAS, `einsum` gives a row the same result in any batch."""
    sums = np.einsum("ni,ih->nh", np.ascontiguousarray(inputs), model["hidden"])
    hidden = activation(sums + model["hidden_bias"])
    return np.asarray((hidden * model["last"]).sum(axis=1) + model["last_bias"])
