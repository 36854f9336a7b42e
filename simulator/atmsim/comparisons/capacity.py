"""The demand at which mean delay passes a limit, read from a curve of a few scales of demand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from atmsim.comparisons.intervals import Sample, estimate, mean_interval, widest
from atmsim.compiled import Array
from atmsim.evaluation.accumulator import Estimate


@dataclass(frozen=True)
class DelayCurve:
    """One option's delays at rising scales of demand, all on the same days."""

    scales: Array
    delays: Sequence[Sample]

    def means_s(self) -> Array:
        """The mean delay at each scale. With no flights there is none."""
        return np.array([sample.mean() or 0.0 for sample in self.delays])

    def means_without_each_run_s(self) -> Array:
        """A row of `means_s` for each run, from all the other runs."""
        totals = np.column_stack([sample.totals for sample in self.delays])
        counts = np.column_stack([sample.counts for sample in self.delays])
        means: Array = (totals.sum(axis=0) - totals) / np.maximum(counts.sum(axis=0) - counts, 1)
        return means


def capacity_scale(curve: DelayCurve, limit_s: float) -> Estimate:
    """The scale at which the curve first passes the limit.

    Its interval has the scales at which the delay's own interval passes the limit, widened for
    what the curve may do between two scales. What lies outside the scales that were flown is None.
    """
    value = _bent_crossing(curve.scales, curve.means_s(), limit_s)
    estimates = [estimate(sample) for sample in curve.delays]
    if len(curve.delays[0].totals) < 2:
        return Estimate(value=value, low=None, high=None)
    highs_s = np.array([each["high"] or each["value"] or 0.0 for each in estimates])
    lows_s = np.array([each["low"] or 0.0 for each in estimates])
    return Estimate(
        value=value,
        low=_straight_crossing(curve.scales, highs_s, limit_s),
        high=_latest_crossing(curve.scales, lows_s, limit_s),
    )


def capacity_difference(curve: DelayCurve, first: DelayCurve, limit_s: float) -> Estimate:
    """The paired difference of two curves' scales, with its interval by the jackknife.

    The interval holds the difference both for straight and for bent lines between the scales.
    """
    bent = _differences(_bent_crossing, curve, first, limit_s)
    straight = _differences(_straight_crossing, curve, first, limit_s)
    if math.isnan(bent[0]):
        return Estimate(value=None, low=None, high=None)
    run_count = len(bent) - 1
    if run_count < 2 or np.isnan(bent).any():
        return Estimate(value=float(bent[0]), low=None, high=None)
    intervals = []
    for differences in (bent, straight):
        without_each_run = differences[1:]
        deviations = (run_count - 1) * (without_each_run.mean() - without_each_run)
        intervals.append(mean_interval(differences[0], deviations))
    low, high = widest(intervals)
    return Estimate(value=float(bent[0]), low=low, high=high)


def bent_line_s(at_scales: Array, scales: Array, delays_s: Array) -> Array:
    """The delays between the scales that were flown, as `capacity_scale` takes them to be."""
    between_s: Array = np.expm1(np.interp(at_scales, scales, _logarithms(delays_s)))
    return between_s


def _differences(
    crossing: Callable[[Array, Array, float], float | None],
    curve: DelayCurve,
    first: DelayCurve,
    limit_s: float,
) -> Array:
    """From all runs, and then without each in turn. NaN where a curve does not cross."""
    crossings = []
    for each in (curve, first):
        rows = [each.means_s(), *each.means_without_each_run_s()]
        crossings.append(np.array([crossing(each.scales, row, limit_s) for row in rows], float))
    differences: Array = crossings[0] - crossings[1]
    return differences


def _first_above(delays_s: Array, limit_s: float) -> int | None:
    """The index of the first delay above the limit. None if no delay below it comes before."""
    return int(np.argmax(delays_s > limit_s)) or None


def _straight_crossing(scales: Array, delays_s: Array, limit_s: float) -> float | None:
    """With straight lines between the points. Delay curves bend upward, so this is the earliest."""
    above = _first_above(delays_s, limit_s)
    if above is None:
        return None
    return _on_line(scales, delays_s, above - 1, limit_s)


def _bent_crossing(scales: Array, delays_s: Array, limit_s: float) -> float | None:
    """With delay that grows by a constant factor from one point to the next."""
    return _straight_crossing(scales, _logarithms(delays_s), math.log1p(limit_s))


def _logarithms(delays_s: Array) -> Array:
    """A second is added first, because a delay may be 0. A controller's short cut counts as 0."""
    logarithms: Array = np.log1p(np.maximum(delays_s, 0))
    return logarithms


def _latest_crossing(scales: Array, delays_s: Array, limit_s: float) -> float | None:
    """A curve that bends upward lies above the lines through its points before and after."""
    above = _first_above(delays_s, limit_s)
    bent = _bent_crossing(scales, delays_s, limit_s)
    if above is None or bent is None:
        return None
    latest = float(scales[above])
    for left in (above - 2, above):
        if 0 <= left < len(scales) - 1 and delays_s[left + 1] > delays_s[left]:
            latest = min(latest, _on_line(scales, delays_s, left, limit_s))
    return max(latest, bent)


def _on_line(scales: Array, delays_s: Array, left: int, limit_s: float) -> float:
    """Where the line through a point and the next one has the limit."""
    share = (limit_s - delays_s[left]) / (delays_s[left + 1] - delays_s[left])
    return float(scales[left] + share * (scales[left + 1] - scales[left]))
