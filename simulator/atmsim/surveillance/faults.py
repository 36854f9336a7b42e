"""What goes wrong with some reports: values that are stale, wild, or not sent at all."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.records import record_type
from atmsim.scenario.sensors import Sensors
from atmsim.surveillance.reports import REPORT
from atmsim.units import FT

# An outlier is a fault of decoding, so it lies far beyond where the aircraft could have flown since
# its last sound report. These give its least size, and it may be up to ten times that.
_LEAST_JUMP_M = 2000.0
_LEAST_JUMP_MPS = 1000.0
_LEAST_ALTITUDE_JUMP_M = 1000 * FT
_LEAST_ALTITUDE_JUMP_MPS = 300 * FT
_SOUND_REPORTS_FIRST = 5

# The random draws of one report.
_STALE_POSITION, _STALE_VELOCITY, _OUTLIER, _OUTLIER_SIZE, _OUTLIER_SIDE = range(5)
_DRAWS_A_REPORT = 8

# A flight's last position, how far that was thrown, and its reports that were fresh and not thrown.
_TRAIL = record_type(
    x_m=float,
    y_m=float,
    east_m=float,
    north_m=float,
    up_m=float,
    sound_s=int,
    sound_count=int,
)


class StaleValues:
    """Repeats the last position or velocity, as a feed does when no new message has come."""

    def __init__(self, sensors: Sensors, flight_count: int) -> None:
        self._shares = (sensors.stale_position_share, sensors.stale_velocity_share)
        self._last_reports = np.zeros(flight_count, REPORT)
        self._was_heard = np.zeros(flight_count, bool)

    def __call__(self, reports: Array, keys: Array) -> Array:
        _repeat_some(reports, keys, self._shares, self._last_reports, self._was_heard)
        return reports

    def forget(self, flights: slice) -> None:
        """These numbers now belong to other flights."""
        self._was_heard[flights] = False


class Outliers:
    """Throws a few positions and altitudes far off."""

    def __init__(self, sensors: Sensors, flight_count: int) -> None:
        self._shares = (sensors.position_outlier_share, sensors.altitude_outlier_share)
        self._trails = np.zeros(flight_count, _TRAIL)

    def __call__(self, reports: Array, keys: Array) -> Array:
        _add_outliers(reports, keys, self._shares, self._trails)
        return reports

    def forget(self, flights: slice) -> None:
        """These numbers now belong to other flights."""
        self._trails[flights] = 0


def withhold_velocity(reports: Array, keys: Array) -> Array:
    """The last stage of a sensor that reports only position and altitude."""
    for field in ("east_mps", "north_mps", "climb_mps"):
        reports[field] = np.nan
    return reports


@subroutine
def _uniform(report: Record, key: np.uint64, which: int) -> float:
    return noise.uniform(noise.draw(key, noise.FAULT, _DRAWS_A_REPORT * report.time_s + which))


@kernel
def _repeat_some(
    reports: Array, keys: Array, shares: tuple[float, float], last_reports: Array, was_heard: Array
) -> None:
    position_share, velocity_share = shares
    for report in reports:
        flight = report.flight
        last = last_reports[flight]
        if was_heard[flight] and _uniform(report, keys[flight], _STALE_POSITION) < position_share:
            report.x_m = last.x_m
            report.y_m = last.y_m
            report.z_m = last.z_m
        if was_heard[flight] and _uniform(report, keys[flight], _STALE_VELOCITY) < velocity_share:
            report.east_mps = last.east_mps
            report.north_mps = last.north_mps
            report.climb_mps = last.climb_mps
        last_reports[flight] = report
        was_heard[flight] = True


@kernel
def _add_outliers(reports: Array, keys: Array, shares: tuple[float, float], trails: Array) -> None:
    for report in reports:
        trail = trails[report.flight]
        is_stale = report.x_m == trail.x_m and report.y_m == trail.y_m
        if not is_stale:
            trail.x_m = report.x_m
            trail.y_m = report.y_m
            _draw_throw(report, keys[report.flight], shares, trail)
        report.x_m += trail.east_m
        report.y_m += trail.north_m
        report.z_m += trail.up_m


@subroutine
def _draw_throw(report: Record, key: np.uint64, shares: tuple[float, float], trail: Record) -> None:
    position_share, altitude_share = shares
    trail.east_m = trail.north_m = trail.up_m = 0.0
    chance = _uniform(report, key, _OUTLIER)
    if trail.sound_count < _SOUND_REPORTS_FIRST or chance >= position_share + altitude_share:
        trail.sound_s = report.time_s
        trail.sound_count += 1
        return
    since_s = report.time_s - trail.sound_s
    size = 10 ** _uniform(report, key, _OUTLIER_SIZE)
    side_rad = 2 * math.pi * _uniform(report, key, _OUTLIER_SIDE)
    if chance < position_share:
        jump_m = size * (_LEAST_JUMP_M + _LEAST_JUMP_MPS * since_s)
        trail.east_m = jump_m * math.sin(side_rad)
        trail.north_m = jump_m * math.cos(side_rad)
    else:
        jump_m = size * (_LEAST_ALTITUDE_JUMP_M + _LEAST_ALTITUDE_JUMP_MPS * since_s)
        trail.up_m = math.copysign(jump_m, math.sin(side_rad))
