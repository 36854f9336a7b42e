"""Small networks that learn three quantiles by pinball loss, in NumPy, so that none needs torch.

Several are trained side by side, along the first axis of each array, and their outputs averaged.
Each has two hidden layers, and a linear path beside them that carries on beyond the training data.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[Any]]

QUANTILES = np.array([0.5, 0.1, 0.9], np.float32)
_MEMBERS = 4
_WIDTHS = (64, 32)
_BATCH_ROWS = 128
_SMOOTH_WITHIN = 0.2  # Errors below this are squared, so that the last steps settle.
_WARM_UP_STEPS = 30
_WEIGHT_DECAY = 3.0
_MOMENTUM = 0.9
_SQUARES_KEPT = 0.99


def create(input_count: int, seed: int) -> Weights:
    """Untrained networks."""
    generator = np.random.default_rng(seed)
    sizes = (input_count, *_WIDTHS, len(QUANTILES))
    weights = {"linear": np.zeros((_MEMBERS, input_count, len(QUANTILES)))}
    for layer, gain in enumerate((1, 1, 0.1)):
        shape = (_MEMBERS, sizes[layer], sizes[layer + 1])
        weights[f"layer_{layer}"] = generator.normal(0, gain / np.sqrt(sizes[layer]), shape)
        weights[f"bias_{layer}"] = np.zeros((_MEMBERS, 1, sizes[layer + 1]))
    return {name: values.astype(np.float32) for name, values in weights.items()}


def with_more_inputs(weights: Weights, count: int) -> Weights:
    """The same networks with more inputs at the end, which have no effect until they train."""
    more_rows = ((0, 0), (0, count), (0, 0))
    return weights | {name: np.pad(weights[name], more_rows) for name in ("linear", "layer_0")}


def predict(weights: Weights, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """The `QUANTILES` for each row of standardised inputs, of shape (3, rows)."""
    _, outputs = _forward(weights, inputs)
    return np.asarray(outputs.mean(axis=0).T)


def train(
    start: Weights,
    inputs: NDArray[np.float64],
    targets: NDArray[np.float64],
    *,
    steps: int,
    learning_rate: float,
    noise_sd: float,
    seed: int,
) -> Weights:
    """The networks after some steps of AdamW. The inputs and targets must be of size about 1.

    Noise is added to the inputs, so that no answer rests on a fine difference between two of them.
    """
    generator = np.random.default_rng(seed)
    weights = {name: values.copy() for name, values in start.items()}
    means = {name: np.zeros_like(values) for name, values in start.items()}
    squares = {name: np.zeros_like(values) for name, values in start.items()}
    rows = inputs.astype(np.float32)
    wanted = targets.astype(np.float32)[:, None]
    # Drawing noise afresh would take most of the time, so each step picks some rows of this.
    noise = noise_sd * generator.standard_normal((2048, rows.shape[1]), np.float32)
    for step in range(1, steps + 1):
        batch = generator.integers(len(rows), size=(_MEMBERS, _BATCH_ROWS))
        noisy = rows[batch] + noise[generator.integers(len(noise), size=_BATCH_ROWS)]
        rate = learning_rate * min(step / _WARM_UP_STEPS, 1) * (1 - (step - 1) / steps)
        for name, gradient in _gradients(weights, noisy, wanted[batch]).items():
            means[name] += (1 - _MOMENTUM) * (gradient - means[name])
            squares[name] += (1 - _SQUARES_KEPT) * (gradient**2 - squares[name])
            size = np.sqrt(squares[name] / (1 - _SQUARES_KEPT**step)) + 1e-7
            decay = _WEIGHT_DECAY if name.startswith("layer") else 0.0
            weights[name] -= rate * (means[name] / size + decay * weights[name])
    return weights


def _forward(weights: Weights, inputs: NDArray[Any]) -> tuple[list[NDArray[Any]], NDArray[Any]]:
    """The inputs of each layer, and each member's outputs."""
    layer_inputs = [inputs]
    for layer in (0, 1):
        sums = layer_inputs[-1] @ weights[f"layer_{layer}"] + weights[f"bias_{layer}"]
        layer_inputs.append(np.maximum(sums, 0))
    outputs = layer_inputs[-1] @ weights["layer_2"] + weights["bias_2"]
    return layer_inputs, outputs + inputs @ weights["linear"]


def _gradients(weights: Weights, inputs: NDArray[Any], targets: NDArray[Any]) -> Weights:
    """Those of the mean pinball loss, by back-propagation."""
    layer_inputs, outputs = _forward(weights, inputs)
    errors = outputs - targets
    slopes = np.where(errors > 0, 1 - QUANTILES, QUANTILES)
    upstream = slopes * np.clip(errors / _SMOOTH_WITHIN, -1, 1) / _BATCH_ROWS
    gradients = {"linear": inputs.swapaxes(1, 2) @ upstream}
    for layer in (2, 1, 0):
        gradients[f"layer_{layer}"] = layer_inputs[layer].swapaxes(1, 2) @ upstream
        gradients[f"bias_{layer}"] = upstream.sum(axis=1, keepdims=True)
        if layer > 0:
            is_active = layer_inputs[layer] > 0
            upstream = is_active * (upstream @ weights[f"layer_{layer}"].swapaxes(1, 2))
    return gradients
