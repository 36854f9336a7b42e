"""Sum a plug-in's counts in fixed memory, and resample them for intervals.

Flights that fly at the same time share a queue and a wind, so their errors are not independent.
So they are resampled in blocks: those that start in the same 24th of the traffic go together.
From eight runs on, a block is one or more whole runs.
"""

import math
from collections.abc import Sequence
from typing import Protocol, TypedDict

import numpy as np

from atmsim.compiled import Array
from atmsim.errors import SimulationError
from atmsim.evaluation.own_metrics import OwnMetric
from atmsim.tasks.base import Counts, Curves, Histogram
from atmsim.tasks.columns import Table, concat

BLOCKS = 24
_RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50  # Their histograms then stay in the processor's cache.
_FEWEST_BLOCKS = 5
_FEWEST_DAYS_AS_BLOCKS = 8


class Estimate(TypedDict):
    """A value and its 95 % interval."""

    value: float | None
    low: float | None
    high: float | None


class MetricRules(Protocol):
    """How sums of counts become scores. Every task has this."""

    def metrics(self, sums: Table) -> Table:
        """Each metric, for each row of the sums."""

    def curves(self, sums: Table) -> Curves:
        """What figures are drawn from."""


def blocks_of_day(share_of_run: Array, day: int, days: int) -> Array:
    """With few days, each is cut into blocks by time; with many, whole days go together."""
    blocks_per_day = BLOCKS / days
    if days >= _FEWEST_DAYS_AS_BLOCKS:
        return np.full(len(share_of_run), int(day * min(blocks_per_day, 1)))
    return np.asarray((day + share_of_run) * blocks_per_day, np.int64)


class MetricAccumulator:
    """The sums of one plug-in's counts in each block, from which its task works out metrics."""

    def __init__(self, task: MetricRules, own_metrics: Sequence[OwnMetric] = ()) -> None:
        self.own_metrics = own_metrics
        self._own_sums: Table = {}
        self._task = task
        self._sums: Table = {}
        self._is_used = np.zeros(BLOCKS, bool)
        self._resampled: dict[bytes, Table] = {}
        """For each set of blocks, the metrics of its resamples, until more counts are added."""

    def add(self, blocks: Array, counts: Counts) -> None:
        """`blocks` has the block of each row of the counts."""
        self._resampled.clear()
        if counts:
            self._is_used[blocks] = True
        for name, count in counts.items():
            if name in self._sums:
                self._sums[name] += _sum_by_block(blocks, count)
            else:
                self._sums[name] = _sum_by_block(blocks, count).astype(np.float64)

    def add_own(self, blocks: Array, metric: OwnMetric, counted: Array) -> None:
        """Like `add`, for what a user's metric counted."""
        self._resampled.clear()
        sums = self._own_sums.get(metric.name, 0.0)
        self._own_sums[metric.name] = sums + _sum_by_block(blocks, counted)

    def curves(self) -> Curves:
        return self._task.curves({name: sums.sum(axis=0) for name, sums in self._sums.items()})

    def values(self) -> dict[str, float | None]:
        """Each metric over all blocks; None where it is undefined."""
        metrics = self._metrics(np.ones((1, BLOCKS)))
        return {name: _defined(values[0]) for name, values in metrics.items()}

    def estimates(self) -> dict[str, Estimate]:
        """Each metric, with its interval if it is defined in nearly all resamples."""
        resampled = self.resampled(like=self)
        estimates = {}
        for name, value in self.values().items():
            estimates[name] = Estimate(value=value, low=None, high=None)
            if value is None or not resampled:
                continue
            defined = resampled[name][np.isfinite(resampled[name])]
            if len(defined) > 0.95 * _RESAMPLES:
                low, high = np.quantile(defined, [0.025, 0.975])
                estimates[name] = Estimate(value=value, low=float(low), high=float(high))
        return estimates

    def resampled(self, like: "MetricAccumulator") -> Table:
        """The metrics of each resample of the blocks that `like` has; empty if it has too few."""
        used = np.flatnonzero(like._is_used)
        if len(used) < _FEWEST_BLOCKS:
            return {}
        if used.tobytes() not in self._resampled:
            chances = np.full(len(used), 1 / len(used))
            weights = np.zeros((_RESAMPLES, BLOCKS))
            weights[:, used] = np.random.default_rng(0).multinomial(len(used), chances, _RESAMPLES)
            shares = np.split(weights, _RESAMPLES // _RESAMPLES_AT_ONCE)
            self._resampled[used.tobytes()] = concat([self._metrics(each) for each in shares])
        return self._resampled[used.tobytes()]

    def _metrics(self, weights: Array) -> Table:
        with np.errstate(divide="ignore", invalid="ignore"):
            found = self._task.metrics({name: weights @ sums for name, sums in self._sums.items()})
            for metric in self.own_metrics:
                if metric.name in found:
                    raise SimulationError(f"metric {metric.name}: a built-in metric has that name")
                found[metric.name] = np.full(len(weights), np.nan)
                if metric.name in self._own_sums:
                    found[metric.name] = metric.scores(weights @ self._own_sums[metric.name])
        return found


def _sum_by_block(blocks: Array, count: Array | Histogram) -> Array:
    if isinstance(count, Histogram):
        cells = blocks * count.size + count.bins
        return np.bincount(cells, count.weights, BLOCKS * count.size).reshape(BLOCKS, count.size)
    if count.ndim == 1:
        return np.bincount(blocks, count, BLOCKS)
    columns = [_sum_by_block(blocks, count[:, column]) for column in range(count.shape[1])]
    return np.stack(columns, axis=1)


def _defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
