"""The regression inside `approach.queue`: three learners of a median, and one of its error.

Trees cannot reach past the delays that they have seen, so two of the three correct a linear model.
A model is a dictionary of plain arrays:

- `habits` and `scaling` prepare the inputs;
- `line` is the linear model, which a kernel regression, `bumps`, and boosted trees, `beside_line`,
  each correct;
- `alone` is boosted trees by themselves;
- `error` is boosted trees for the logarithm of the usual error.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim_predictors import radial, trees
from atmsim_predictors.approach import habits
from atmsim_predictors.encoding import fit_scaling, standardise

Floats = NDArray[np.float64]
Model = dict[str, Any]

_KERNEL_CENTRES = 600
_BINS = 31  # Finer ones take longer, and predict no better.
_LINE_PENALTY = 100
_KERNEL_PENALTY = 0.3
_LEAST_ERROR_S = 10.0


def fit(inputs: Floats, targets_s: Floats, seed: int, stride: int = 1) -> Model:
    """Fit a model. The last columns of `inputs` are those of `habits.keys`.

    With a `stride` of 2, boosting takes half as many steps of twice the size, which is rougher.
    """
    inputs, keys = np.hsplit(inputs, [-habits.KEY_COUNT])
    standard = standardise(fit_scaling(inputs), inputs)
    weights, bias = _fit_median_line(standard, targets_s, _LINE_PENALTY)
    habit_tables, habits_s = habits.fit(keys, targets_s - standard @ weights - bias)
    inputs = np.column_stack([inputs, habits_s])

    model: Model = {"habits": habit_tables, "scaling": fit_scaling(inputs)}
    standard = standardise(model["scaling"], inputs)
    weights, bias = _fit_median_line(standard, targets_s, _LINE_PENALTY)
    model["line"] = np.append(weights, bias)
    line_s = _predict_line_s(model, standard)

    settings: dict[str, Any] = {
        "loss": "absolute_error",
        "min_samples_leaf": 20,
        "max_features": 0.15,
        "max_bins": _BINS,
        "max_iter": int(np.clip(2 * np.sqrt(len(inputs)), 30, 200)) // stride,
        "random_state": seed,
    }

    def fit_trees(columns: Floats, targets: Floats, **own_settings: Any) -> trees.Arrays:
        return trees.fit_boosting(columns, targets, **settings, **own_settings)

    with_line = np.column_stack([inputs, line_s])
    left_s = targets_s - line_s
    with ThreadPoolExecutor(1) as thread:  # Most of a fit leaves Python's lock free.
        beside_line = thread.submit(fit_trees, with_line, left_s, learning_rate=0.07 * stride)
        model["bumps"] = _fit_kernel_regression(standard, left_s, seed)
        model["alone"] = fit_trees(inputs, targets_s, learning_rate=0.1 * stride, max_leaf_nodes=20)
        model["beside_line"] = beside_line.result()

    median_s = _predict_median_s(model, inputs)
    errors_s = abs(targets_s - median_s) + _LEAST_ERROR_S
    settings |= {"loss": "gamma", "max_iter": 60, "max_leaf_nodes": 6, "min_samples_leaf": 60}
    model["error"] = trees.fit_boosting(np.column_stack([inputs, median_s]), errors_s, **settings)
    return model


def predict(model: Model, inputs: Floats) -> tuple[Floats, Floats]:
    """For each row, the median and the usual size of its error."""
    inputs, keys = np.hsplit(inputs, [-habits.KEY_COUNT])
    inputs = np.column_stack([inputs, habits.look_up(model["habits"], keys)])
    median_s = _predict_median_s(model, inputs)
    log_error = trees.predict(model["error"], np.column_stack([inputs, median_s]))[:, 0]
    return median_s, np.exp(log_error)


def _predict_median_s(model: Model, inputs: Floats) -> Floats:
    standard = standardise(model["scaling"], inputs)
    line_s = _predict_line_s(model, standard)
    with_line = np.column_stack([inputs, line_s])
    estimates_s = (
        line_s + radial.predict(model["bumps"], standard),
        line_s + trees.predict(model["beside_line"], with_line)[:, 0],
        trees.predict(model["alone"], inputs)[:, 0],
    )
    return np.asarray(np.mean(estimates_s, axis=0))


def _predict_line_s(model: Model, standard: Floats) -> Floats:
    """Unlike a matrix product, this gives a row the same result in any batch."""
    weights = model["line"][:-1]
    bias = model["line"][-1]
    return np.asarray((np.ascontiguousarray(standard) * weights).sum(axis=1) + bias)


def _fit_kernel_regression(standard: Floats, targets_s: Floats, seed: int) -> Model:
    from sklearn.kernel_approximation import Nystroem

    basis = Nystroem(
        gamma=0.3 / standard.shape[1],
        n_components=min(_KERNEL_CENTRES, len(standard)),
        random_state=seed,
    )
    weights, bias = _fit_median_line(basis.fit_transform(standard), targets_s, _KERNEL_PENALTY)
    return {
        "vectors": basis.components_,
        "weights": basis.normalization_.T @ weights,
        "bias": np.array(bias),
        "gamma": np.array(basis.gamma),
    }


def _fit_median_line(inputs: Floats, targets_s: Floats, penalty: float) -> tuple[Floats, float]:
    """The weights and bias of a ridge regression, reweighted toward the least absolute error."""
    from sklearn.linear_model import Ridge

    errors_s = targets_s - np.median(targets_s)
    for _ in range(3):
        row_weights = 80 / np.maximum(abs(errors_s), 50)
        ridge = Ridge(penalty).fit(inputs, targets_s, sample_weight=row_weights)
        errors_s = targets_s - ridge.predict(inputs)
    return ridge.coef_, ridge.intercept_
