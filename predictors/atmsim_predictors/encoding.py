"""Turn columns into the numbers that a model takes.

Numbers are standardised, with a missing one at the mean. Text is one-hot, and all zeros for a value
that was rare or absent in training. A column that never varied in training is left out.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Encoding = dict[str, NDArray[Any]]
"""For each column, its values or else its mean and standard deviation."""

_MOST_VALUES = 64


def encoding_of(columns: Mapping[str, NDArray[Any]], names: Iterable[str]) -> Encoding:
    encoding = {}
    for name in names:
        values = columns[name]
        if values.dtype == object:
            if len(commonest := Counter(values).most_common(_MOST_VALUES)) > 1:
                encoding[name] = np.array(sorted(value for value, _ in commonest))
        elif len(known := values[~np.isnan(values)].astype(float)) and known.std() > 0:
            encoding[name] = np.array([known.mean(), known.std()])
    return encoding


def encoded(encoding: Encoding, columns: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
    """The first input is always 0, so that there is one."""
    parts = [np.zeros(len(next(iter(columns.values()))))]
    for name, rule in encoding.items():
        if rule.dtype.kind == "U":
            parts.append(columns[name].astype(str)[:, None] == rule)
        else:
            parts.append(np.nan_to_num((columns[name] - rule[0]) / rule[1]))
    return np.column_stack(parts)


def origins(encoding: Encoding) -> list[str]:
    """For each input, the column that it comes from."""
    widths = {name: len(rule) if rule.dtype.kind == "U" else 1 for name, rule in encoding.items()}
    return ["", *(name for name, width in widths.items() for _ in range(width))]


def scaling_of(inputs: NDArray[Any]) -> NDArray[np.float64]:
    """For a matrix with NaN in it. What never varied is scaled to 0, so it cannot matter later."""
    counts = np.maximum((~np.isnan(inputs)).sum(axis=0), 1)
    means = np.nansum(inputs, axis=0, dtype=float) / counts
    sds = np.sqrt(
        np.nansum((inputs - means.astype(inputs.dtype)) ** 2, axis=0, dtype=float) / counts
    )
    return np.stack([means, (sds > 1e-6 * (1 + abs(means))) / (sds + 1e-12)])


def scaled(scaling: NDArray[np.float64], inputs: NDArray[Any]) -> NDArray[Any]:
    means, scales = scaling.astype(inputs.dtype)
    standard = np.clip((inputs - means) * scales, -6, 6)
    standard[np.isnan(standard)] = 0
    return np.asarray(standard)
