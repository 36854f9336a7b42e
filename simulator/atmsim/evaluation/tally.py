"""Sum a plug-in's counts in fixed memory, and resample them for intervals.

Flights that fly at the same time share a queue and a wind, so their errors are not independent.
So they are resampled in blocks: those that start in the same 24th of the traffic go together.
From eight runs on, a block is one or more whole runs.
"""

import math
from typing import TypedDict

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import Counts, Histogram, Task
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
        self._task, self.headline = task, task.headline
        self._sums: Table = {}
        self._is_used = np.zeros(BLOCKS, bool)

    def add(self, blocks: Array, counts: Counts) -> None:
        self._is_used[blocks] |= bool(counts)
        for name, count in counts.items():
            if isinstance(count, Histogram):
                cells = np.bincount(
                    blocks * count.size + count.bins, count.weights, BLOCKS * count.size
                )
                sums = cells.reshape(BLOCKS, count.size)
            else:
                sums = np.apply_along_axis(
                    lambda column: np.bincount(blocks, column, BLOCKS), 0, count
                )
            self._sums[name] = self._sums.get(name, 0.0) + sums

    def curves(self) -> dict[str, dict[str, list[float]]]:
        return self._task.curves({name: sums.sum(axis=0) for name, sums in self._sums.items()})

    def values(self) -> dict[str, float | None]:
        metrics = self._metrics(np.ones((1, BLOCKS)))
        return {name: _defined(values[0]) for name, values in metrics.items()}

    def estimates(self) -> dict[str, Estimate]:
        estimates = {
            name: Estimate(value=value, low=None, high=None)
            for name, value in self.values().items()
        }
        for name, values in self.resampled(like=self).items():
            if np.isfinite(values).mean() > 0.95 and estimates[name]["value"] is not None:
                low, high = np.quantile(values[np.isfinite(values)], [0.025, 0.975])
                estimates[name].update({"low": float(low), "high": float(high)})
        return estimates

    def resampled(self, like: "Tally") -> Table:
        """The metrics of each resample of the blocks that `like` has. None if it has too few."""
        used = np.flatnonzero(like._is_used)
        if len(used) < _FEWEST_BLOCKS:
            return {}
        weights = np.zeros((_RESAMPLES, BLOCKS))
        weights[:, used] = np.random.default_rng(0).multinomial(
            len(used), [1 / len(used)] * len(used), _RESAMPLES
        )
        return self._metrics(weights)

    def _metrics(self, weights: Array) -> Table:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._task.metrics({name: weights @ sums for name, sums in self._sums.items()})


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
