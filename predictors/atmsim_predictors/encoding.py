"""Turn a question's columns into the numbers that a model takes.

Numbers are standardised, with a missing one at the mean. Text is one-hot, and all zeros for a value
that was rare or absent in training. A column that never varied in training is left out.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Encoding = dict[str, NDArray[Any]]
"""For a text column its known values, and for a numeric one its mean and standard deviation."""

_MOST_TEXT_VALUES = 64
_MOST_SDS = 6


def fit_encoding(columns: Mapping[str, NDArray[Any]], names: Iterable[str]) -> Encoding:
    """Learn how to encode the columns with these names."""
    encoding = {}
    for name in names:
        values = columns[name]
        if values.dtype == object:
            commonest = Counter(values).most_common(_MOST_TEXT_VALUES)
            if len(commonest) > 1:
                encoding[name] = np.array(sorted(value for value, _ in commonest))
        else:
            known = values[~np.isnan(values)].astype(float)
            if len(known) and known.std() > 0:
                encoding[name] = np.array([known.mean(), known.std()])
    return encoding


def encode(encoding: Encoding, columns: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
    """A matrix of inputs. Its first column is always 0, so that it has at least one.

    >>> columns = {"speed": np.array([100.0, 200.0]), "wake": np.array(["M", "H"], object)}
    >>> encode(fit_encoding(columns, ["speed", "wake"]), columns)
    array([[ 0., -1.,  0.,  1.],
           [ 0.,  1.,  1.,  0.]])
    """
    any_column = next(iter(columns.values()))
    inputs = [np.zeros(len(any_column))]
    for name, rule in encoding.items():
        if _is_text(rule):
            inputs.append(columns[name].astype(str)[:, None] == rule)
        else:
            mean, sd = rule
            inputs.append(np.nan_to_num((columns[name] - mean) / sd))
    return np.column_stack(inputs)


def source_columns(encoding: Encoding) -> list[str]:
    """For each input that `encode` makes, the name of the column that it comes from."""
    names = [""]
    for name, rule in encoding.items():
        width = len(rule) if _is_text(rule) else 1
        names += [name] * width
    return names


def fit_scaling(inputs: NDArray[Any]) -> NDArray[np.float64]:
    """The mean and the scale factor of each column of a matrix, which may have NaN in it.

    A column that never varied gets the factor 0, so that it cannot matter later.
    """
    counts = np.maximum((~np.isnan(inputs)).sum(axis=0), 1)
    means = np.nansum(inputs, axis=0, dtype=float) / counts
    squares = (inputs - means.astype(inputs.dtype)) ** 2
    sds = np.sqrt(np.nansum(squares, axis=0, dtype=float) / counts)
    varies = sds > 1e-6 * (1 + abs(means))
    return np.stack([means, np.where(varies, 1 / (sds + 1e-12), 0.0)])


def standardise(scaling: NDArray[np.float64], inputs: NDArray[Any]) -> NDArray[Any]:
    """Apply the result of `fit_scaling`. Far outliers are clipped, and NaN becomes 0."""
    means, factors = scaling.astype(inputs.dtype)
    standard = np.clip((inputs - means) * factors, -_MOST_SDS, _MOST_SDS)
    standard[np.isnan(standard)] = 0
    return np.asarray(standard)


def _is_text(rule: NDArray[Any]) -> bool:
    return rule.dtype.kind == "U"
