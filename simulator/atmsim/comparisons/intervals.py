"""95 % intervals of means over a few runs, and of their paired differences.

The run is the unit, because the flights of one run delay each other. Student's interval is too
short on the long side of a skewed mean, and has no width if no rare event was seen. So each
interval is the smallest that holds Student's and those that allow for these two cases.
"""

import math
from dataclasses import dataclass

import numpy as np

from atmsim.compiled import Array
from atmsim.evaluation.accumulator import Estimate

Interval = tuple[float, float]

COUNT = 1
"""The `event_size` of a total that counts events."""

_TAIL = 0.025
_RARE_BELOW = 25  # With more events, the runs' own spread can be trusted.


@dataclass(frozen=True)
class Sample:
    """Each run's total, such as its delay, and the count that shares it, such as its flights."""

    totals: Array
    counts: Array
    event_size: float | None = None
    """About the least that one event adds to a total. None if no such event can happen."""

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

    >>> found = estimate(Sample(totals=np.zeros(10), counts=np.ones(10), event_size=COUNT))
    >>> found["value"], found["low"], round(found["high"], 2)
    (0.0, 0.0, 0.37)
    """
    mean = sample.mean()
    if mean is None or np.count_nonzero(sample.counts) < 2:
        return Estimate(value=mean, low=None, high=None)
    intervals = [mean_interval(mean, sample.deviations())]
    size = _size_of_rare_events(sample.totals, sample.event_size)
    is_never_negative = (sample.totals >= 0).all()
    if size and is_never_negative:
        fewest, most = _poisson_interval(sample.totals.sum() / size)
        per_event = size / sample.counts.sum()
        intervals.append((fewest * per_event, most * per_event))
    low, high = widest(intervals)
    if is_never_negative:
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
    changes = sample.totals - first.totals
    size = _size_of_rare_events(changes, sample.event_size or first.event_size)
    if size and not flew_alike:
        below, above = _poisson_margins(changes / size)
        per_event = size / sample.counts.sum()
        intervals.append((difference - below * per_event, difference + above * per_event))
    low, high = widest(intervals)
    return Estimate(value=difference, low=low, high=high)


def mean_interval(mean: float, deviations: Array) -> Interval:
    """Student's interval, lengthened on the side of the long tail."""
    from scipy.special import stdtrit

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


def _size_of_rare_events(totals: Array, event_size: float | None) -> float | None:
    """What one event adds, if the totals have too few events to show their spread; else None.

    Where most runs have nothing, each of the others is one event, however much it has.
    """
    if event_size is None:
        return None
    sizes = np.abs(totals[totals != 0])
    if len(sizes) <= len(totals) / 2:
        return max(event_size, float(sizes.sum()) / max(len(sizes), 1))
    if event_size == COUNT and sizes.sum() < _RARE_BELOW:
        return COUNT
    return None


def _poisson_interval(events: float) -> Interval:
    """Garwood's exact interval of the expected number of events."""
    from scipy.special import gammaincinv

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
