"""95 % intervals of means over a few runs, and of their paired differences.

The run is the unit, because the flights of one run delay each other. Student's interval is too
short on the long side of a skewed mean, and has no width if no rare event was seen. So each
interval is the smallest that holds Student's and those that allow for these two cases.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, stdtrit

from atmsim.compiled import Array
from atmsim.evaluation.accumulator import Estimate

Interval = tuple[float, float]

_TAIL = 0.025
_RARE_BELOW = 25  # With more events, the runs' own spread can be trusted.


@dataclass(frozen=True)
class Sample:
    """Each run's total, such as its delay, and the count that shares it, such as its flights."""

    totals: Array
    counts: Array
    event_size: float | None = None
    """If the totals are made of events that may be rare: about what one event adds."""

    def mean(self) -> float | None:
        """Over all runs, so that each flight has the same weight. None if nothing was counted."""
        count = self.counts.sum()
        return float(self.totals.sum() / count) if count else None

    def deviations(self) -> Array:
        """How far each run pulls the mean. The standard error of these is that of the mean."""
        deviations: Array = (self.totals - (self.mean() or 0) * self.counts) / self.counts.mean()
        return deviations


def estimate(sample: Sample) -> Estimate:
    """The mean and its interval. One run gives no interval.

    >>> found = estimate(Sample(totals=np.zeros(10), counts=np.ones(10), event_size=1))
    >>> found["value"], found["low"], round(found["high"], 2)
    (0.0, 0.0, 0.37)
    """
    mean = sample.mean()
    if mean is None or np.count_nonzero(sample.counts) < 2:
        return Estimate(value=mean, low=None, high=None)
    intervals = [mean_interval(mean, sample.deviations())]
    if sample.event_size and sample.totals.sum() < _RARE_BELOW * sample.event_size:
        fewest, most = _poisson_interval(sample.totals.sum() / sample.event_size)
        per_event = sample.event_size / sample.counts.sum()
        intervals.append((fewest * per_event, most * per_event))
    low, high = widest(intervals)
    if (sample.totals >= 0).all():
        low = max(low, 0.0)
    return Estimate(value=mean, low=low, high=high)


def paired_difference(sample: Sample, first: Sample, flew_alike: bool = False) -> Estimate:
    """The mean of `sample` less that of `first`, whose runs were on the same days.

    Args:
        flew_alike: The two had the very same flights, so not even a rare event tells them apart.
    """
    mean = sample.mean()
    first_mean = first.mean()
    if mean is None or first_mean is None:
        return Estimate(value=None, low=None, high=None)
    difference = mean - first_mean
    if min(np.count_nonzero(sample.counts), np.count_nonzero(first.counts)) < 2:
        return Estimate(value=difference, low=None, high=None)
    intervals = [mean_interval(difference, sample.deviations() - first.deviations())]
    if sample.event_size and not flew_alike:
        changes = (sample.totals - first.totals) / sample.event_size
        if np.abs(changes).sum() < _RARE_BELOW:
            below, above = _poisson_margins(changes)
            per_event = sample.event_size / sample.counts.sum()
            intervals.append((difference - below * per_event, difference + above * per_event))
    low, high = widest(intervals)
    return Estimate(value=difference, low=low, high=high)


def mean_interval(mean: float, deviations: Array) -> Interval:
    """Student's interval, lengthened on the side of the long tail."""
    count = len(deviations)
    error = float(deviations.std(ddof=1)) / math.sqrt(count)
    if error == 0:
        return mean, mean
    quantile = float(stdtrit(count - 1, 1 - _TAIL))
    skewness = float(np.mean(deviations**3) / deviations.std() ** 3)
    shift = skewness * (2 * quantile**2 + 1) / (6 * math.sqrt(count))
    return mean - (quantile - min(shift, 0)) * error, mean + (quantile + max(shift, 0)) * error


def widest(intervals: list[Interval]) -> Interval:
    """The smallest interval that holds all of these."""
    return float(min(low for low, _ in intervals)), float(max(high for _, high in intervals))


def _poisson_interval(events: float) -> Interval:
    """Garwood's exact interval of the expected number of events."""
    fewest = gammaincinv(events, _TAIL) if events > 0 else 0.0
    return float(fewest), float(gammaincinv(events + 1, 1 - _TAIL))


def _poisson_margins(changes: Array) -> Interval:
    """How far below and above their sum the expected sum of the runs' changes may lie.

    Events that both options had say nothing about the difference. Those that were gained and
    those that were lost are two counts, whose margins add as squares.
    """
    gained = float(changes[changes > 0].sum())
    lost = float(-changes[changes < 0].sum())
    fewest_gained, most_gained = _poisson_interval(gained)
    fewest_lost, most_lost = _poisson_interval(lost)
    below = math.hypot(gained - fewest_gained, most_lost - lost)
    above = math.hypot(most_gained - gained, lost - fewest_lost)
    return below, above
