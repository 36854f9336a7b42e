"""Sum a plug-in's counts in fixed memory, and resample them for intervals.

Flights that fly at the same time share a queue and a wind, so their errors are not independent.
They are therefore resampled in blocks: those that start in the same 24th of the run go together.
"""

import math
from typing import TypedDict

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import Histogram, Task
from atmsim.tasks.columns import Table

BLOCKS = 24
_RESAMPLES, _FEWEST_BLOCKS = 1000, 5


class Estimate(TypedDict):
    """A value and its 95 % interval."""

    value: float | None
    low: float | None
    high: float | None


class Tally:
    def __init__(self, task: Task) -> None:
        self._task, self._count = task, task.counter()
        self._sums: Table = {}
        self._is_used = np.zeros(BLOCKS, bool)

    def add(self, blocks: Array, asked: Table, labels: Table, answers: Table) -> None:
        self._is_used[blocks] = True
        for name, count in self._count(asked, labels, answers).items():
            where: tuple[Array, ...]
            if isinstance(count, Histogram):
                shape, where, amount = (count.size,), (blocks, count.bins), count.weights
            else:
                shape, where, amount = count.shape[1:], (blocks,), count
            if name not in self._sums:
                self._sums[name] = np.zeros((BLOCKS, *shape))
            np.add.at(self._sums[name], where, np.asarray(amount, float))

    def values(self) -> dict[str, float | None]:
        metrics = self._metrics(np.ones((1, BLOCKS)))
        return {name: _defined(values[0]) for name, values in metrics.items()}

    def estimates(self) -> dict[str, Estimate]:
        used = np.flatnonzero(self._is_used)
        estimates = {
            name: Estimate(value=value, low=None, high=None)
            for name, value in self.values().items()
        }
        if len(used) < _FEWEST_BLOCKS:
            return estimates
        weights = np.zeros((_RESAMPLES, BLOCKS))
        weights[:, used] = np.random.default_rng(0).multinomial(
            len(used), [1 / len(used)] * len(used), _RESAMPLES
        )
        for name, values in self._metrics(weights).items():
            if np.isfinite(values).mean() > 0.95 and estimates[name]["value"] is not None:
                low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975])
                estimates[name].update({"low": float(low), "high": float(high)})
        return estimates

    def _metrics(self, weights: Array) -> Table:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._task.metrics({name: weights @ sums for name, sums in self._sums.items()})


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
