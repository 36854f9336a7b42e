"""The regression inside `approach.queue`: three learners of a median, and one of its error."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim_predictors import radial, trees
from atmsim_predictors.approach import habits
from atmsim_predictors.encoding import scaled, scaling_of

Floats = NDArray[np.float64]
Model = dict[str, Any]

_KERNEL_CENTRES = 600
_LEAST_ERROR_S = 10.0


def fitted(inputs: Floats, targets_s: Floats, seed: int) -> Model:
    """The last inputs are the keys of habits.

    Trees cannot reach past the delays that they have seen, so two learners correct a line.
    """
    from sklearn.kernel_approximation import Nystroem

    inputs, keys = np.hsplit(inputs, [-habits.KEYS])
    standard = scaled(scaling_of(inputs), inputs)
    weights, bias = _median_line(standard, targets_s, 100)
    tables, usual_s = habits.learned(keys, targets_s - standard @ weights - bias)
    inputs = np.c_[inputs, usual_s]
    model: Model = {"habits": tables, "scaling": scaling_of(inputs)}
    standard = scaled(model["scaling"], inputs)
    model["line"] = np.append(*_median_line(standard, targets_s, 100))
    line_s = _line_s(model, standard)
    basis = Nystroem(
        gamma=0.3 / inputs.shape[1],
        n_components=min(_KERNEL_CENTRES, len(inputs)),
        random_state=seed,
    )
    bumps, offset = _median_line(basis.fit_transform(standard), targets_s - line_s, 0.3)
    model["bumps"] = {
        "vectors": basis.components_,
        "weights": basis.normalization_.T @ bumps,
        "bias": np.array(offset),
        "gamma": np.array(basis.gamma),
    }
    settings = {
        "loss": "absolute_error",
        "min_samples_leaf": 20,
        "max_features": 0.15,
        "random_state": seed,
    }
    settings["max_iter"] = int(np.clip(4 * np.sqrt(len(inputs)), 60, 400))
    model["beside_line"] = trees.boosted(
        np.c_[inputs, line_s], targets_s - line_s, learning_rate=0.035, **settings
    )
    model["alone"] = trees.boosted(
        inputs, targets_s, learning_rate=0.05, max_leaf_nodes=20, **settings
    )
    middle_s = _middle_s(model, inputs)
    settings |= {"loss": "gamma", "max_iter": 60, "max_leaf_nodes": 6, "min_samples_leaf": 60}
    model["error"] = trees.boosted(
        np.c_[inputs, middle_s], abs(targets_s - middle_s) + _LEAST_ERROR_S, **settings
    )
    return model


def estimates(model: Model, inputs: Floats) -> tuple[Floats, Floats]:
    """The median, and a scale for its error."""
    inputs, keys = np.hsplit(inputs, [-habits.KEYS])
    inputs = np.c_[inputs, habits.features(model["habits"], keys)]
    middle_s = _middle_s(model, inputs)
    return middle_s, np.exp(trees.outputs(model["error"], np.c_[inputs, middle_s])[:, 0])


def _middle_s(model: Model, inputs: Floats) -> Floats:
    standard = scaled(model["scaling"], inputs)
    line_s = _line_s(model, standard)
    guesses_s = (
        line_s + radial.output(model["bumps"], standard),
        line_s + trees.outputs(model["beside_line"], np.c_[inputs, line_s])[:, 0],
        trees.outputs(model["alone"], inputs)[:, 0],
    )
    return np.asarray(np.mean(guesses_s, axis=0))


def _line_s(model: Model, standard: Floats) -> Floats:
    return np.asarray(
        (np.ascontiguousarray(standard) * model["line"][:-1]).sum(axis=1) + model["line"][-1]
    )


def _median_line(inputs: Floats, targets_s: Floats, penalty: float) -> tuple[Floats, float]:
    """Ridge regression, reweighted until it nearly minimises the absolute error."""
    from sklearn.linear_model import Ridge

    errors_s = targets_s - np.median(targets_s)
    for _ in range(3):
        ridge = Ridge(penalty).fit(inputs, targets_s, 80 / np.maximum(abs(errors_s), 50))
        errors_s = targets_s - ridge.predict(inputs)
    return ridge.coef_, ridge.intercept_
