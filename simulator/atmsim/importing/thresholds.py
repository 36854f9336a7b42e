"""Estimate where on a centre line the threshold lies: where the glide paths are 50 ft high.

Altitudes are pressure altitudes, so that of the ground changes with the weather. It is taken from
flights that are heard on the ground, or else from the lowest reports of the time.
"""

from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.importing.airfield import FIELD_M, THRESHOLD_HEIGHT_M, Reports
from atmsim.importing.centre_lines import FEW_FLIGHTS, Descents, Line
from atmsim.units import HOUR, MINUTE

_USUAL_SLOPE = float(np.tan(np.radians(3)))
_SAME_PRESSURE_S = 1 * HOUR
_ROLL_M = 300  # A flight that went this far beyond its glide path was on the ground.
_ALTIMETERS_DIFFER_M = 30
_UNHEARD_GROUND_M = 150


class Threshold(NamedTuple):
    """Where a centre line meets its runway."""

    place_m: complex
    is_certain: bool
    """Whether flights were heard on the ground. If not, it may lie further on."""


class Ground:
    """What is known about the pressure altitude of the airport's ground."""

    def __init__(self, near: Reports, descents: Descents, listed_elevation_m: float | None) -> None:
        at_field = near.take((abs(near.place_m) < 1.5 * FIELD_M) & ~np.isnan(near.altitude_m))
        minutes, minute_of_row = np.unique(at_field.time_s // MINUTE, return_inverse=True)
        self._times_s = minutes * MINUTE
        self._lowest_m = np.full(len(minutes), np.inf)
        np.minimum.at(self._lowest_m, minute_of_row, at_field.altitude_m)
        self.usual_m = listed_elevation_m
        if self.usual_m is None:
            self.usual_m = float(np.quantile(self.lowest_around(descents), 0.25))

    def lowest_around(self, descents: Descents) -> Array:
        """The lowest altitude at the field around the time of each descent."""
        firsts = np.searchsorted(self._times_s, descents.time_s - _SAME_PRESSURE_S)
        ends = np.searchsorted(self._times_s, descents.time_s + _SAME_PRESSURE_S)
        spans = zip(firsts, ends, descents.end_altitude_m, strict=True)
        return np.array(
            [self._lowest_m[first:end].min(initial=own_m) for first, end, own_m in spans]
        )


class _Profile(NamedTuple):
    """Descents as seen from the side, with distances along their centre line."""

    own: Descents
    start_m: Array
    end_m: Array
    lowest_m: Array
    """The lowest altitude at the field around the time of each."""


def find_threshold(line: Line, own: Descents, ground: Ground) -> Threshold:
    """A first estimate tells which descents end in the air, and those give the glide slope."""
    start_m = line.offsets_m(own.start_m).real
    end_m = line.offsets_m(own.end_m).real
    profile = _Profile(own, start_m, end_m, ground.lowest_around(own))
    earlier = own.earlier_slope[~np.isnan(own.earlier_slope)]
    is_steep = len(earlier) >= FEW_FLIGHTS and np.median(earlier) > 1.15 * _USUAL_SLOPE
    slope = float(np.median(earlier)) if is_steep else _USUAL_SLOPE
    along_m, is_certain = _threshold_along_m(profile, slope, ground)
    is_aloft = end_m < along_m
    if is_aloft.sum() >= 10:
        slope = float(np.clip(np.median(own.slope[is_aloft]), 0.9 * slope, 1.1 * slope))
        along_m, is_certain = _threshold_along_m(profile, slope, ground)
    return Threshold(line.point_m + along_m * line.direction, is_certain)


def _threshold_along_m(profile: _Profile, slope: float, ground: Ground) -> tuple[float, bool]:
    """How far along the line the threshold lies, and whether that is certain."""
    own = profile.own
    to_touchdown_m = THRESHOLD_HEIGHT_M / slope
    fewest = min(max(own.size // 10, FEW_FLIGHTS), own.size)
    # Where each flight's glide path reaches its last altitude. One that rolled on ends beyond it.
    levelled_m = profile.start_m + (own.start_altitude_m - own.end_altitude_m) / slope
    is_lowest = own.end_altitude_m < profile.lowest_m + _ALTIMETERS_DIFFER_M
    has_rolled = is_lowest & (profile.end_m > levelled_m + _ROLL_M)

    is_heard = ~np.isnan(own.ground_m)
    if is_heard.sum() >= fewest:
        last_on_path_m = np.where(has_rolled, levelled_m, profile.end_m)
        touchdowns_m = last_on_path_m + (own.end_altitude_m - own.ground_m) / slope
        return float(np.median(touchdowns_m[is_heard]) - to_touchdown_m), True
    farthest = np.argsort(profile.end_m)[-fewest:]
    if has_rolled[farthest].mean() > 0.5:
        return float(np.median(levelled_m[farthest]) - to_touchdown_m), True

    assert ground.usual_m is not None
    if profile.lowest_m.min() > ground.usual_m + _UNHEARD_GROUND_M:
        touchdown_m = np.median(profile.end_m + (own.end_altitude_m - ground.usual_m) / slope)
    else:
        # The ground is at or below the lowest reports, so the period that heard lowest is best.
        touchdowns_m = profile.end_m + (own.end_altitude_m - profile.lowest_m) / slope
        period = own.time_s // (2 * _SAME_PRESSURE_S)
        by_period_m = [np.median(touchdowns_m[period == each]) for each in np.unique(period)]
        touchdown_m = np.quantile(by_period_m, 0.97)
    # With nobody heard on the ground, the lowest report is taken to be a little above it, and the
    # farthest one a little before the threshold.
    margin_m = to_touchdown_m / 2
    aloft_m = np.where(has_rolled, levelled_m - to_touchdown_m, profile.end_m)
    farthest_m = np.quantile(aloft_m, 0.99, method="nearest")
    return float(max(touchdown_m - to_touchdown_m, farthest_m) + margin_m), False
