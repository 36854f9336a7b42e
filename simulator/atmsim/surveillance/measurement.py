"""The small errors of every report: in its timing, in what is measured, and in its rounding."""

import math
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.records import one_record, record_type
from atmsim.scenario.sensors import Sensors
from atmsim.units import FPM, FT, KT

_SPELL_S = 40  # Reception stays good or poor for this long.

# The standard deviations of a report's errors.
_ERRORS = record_type(
    along_m=float,
    across_m=float,
    altitude_m=float,
    speed_mps=float,
    speed_bias_mps=float,  # Of an error that is constant for each flight.
    track_rad=float,
    climb_mps=float,
)


@dataclass(frozen=True)
class TimingErrors:
    """Moves each position along its path, because it was not taken at the report's own time."""

    sd_s: float
    late_share: float
    late_mean_s: float

    def __call__(self, reports: Array, keys: Array) -> Array:
        _add_timing_errors(reports, keys, self.sd_s, self.late_share, self.late_mean_s)
        return reports


class MeasurementErrors:
    """Adds noise to position and velocity, along and across the track."""

    def __init__(self, sensors: Sensors) -> None:
        self._errors = one_record(
            _ERRORS,
            along_m=sensors.along_sd_m,
            across_m=sensors.across_sd_m,
            altitude_m=sensors.altitude_sd_ft * FT,
            speed_mps=sensors.groundspeed_sd_kt * KT,
            speed_bias_mps=sensors.groundspeed_bias_sd_kt * KT,
            track_rad=math.radians(sensors.track_sd_deg),
            climb_mps=sensors.vertical_rate_sd_fpm * FPM,
        )

    def __call__(self, reports: Array, keys: Array) -> Array:
        _add_errors(reports, keys, self._errors)
        return reports


@dataclass(frozen=True)
class RadarErrors:
    """Adds noise to the range and the azimuth from the frame's origin."""

    range_sd_m: float
    azimuth_sd_rad: float

    def __call__(self, reports: Array, keys: Array) -> Array:
        _add_radar_errors(reports, keys, self.range_sd_m, self.azimuth_sd_rad)
        return reports


@dataclass(frozen=True)
class Quantisation:
    """Rounds position, altitude and vertical rate to the steps in which they are sent."""

    position_step_m: float
    altitude_step_m: float
    climb_step_mps: float

    def __call__(self, reports: Array, keys: Array) -> Array:
        _quantise(reports, self.position_step_m, self.altitude_step_m, self.climb_step_mps)
        return reports


def rounded_velocity(speed_kt: Array, track_deg: Array, step_kt: float) -> tuple[Array, Array]:
    """A speed and a track as ADS-B gives them, from whole steps to the east and the north.

    It goes by true north, so it comes after the chain, whose reports are in the local frame.
    """
    track_rad = np.radians(track_deg)
    east = np.rint(speed_kt * np.sin(track_rad) / step_kt)
    north = np.rint(speed_kt * np.cos(track_rad) / step_kt)
    steps = np.rint(np.sqrt(east**2 + north**2))
    rounded_deg = np.degrees(np.arctan2(-east, -north)) + 180
    return steps * step_kt, np.where(steps > 0, rounded_deg % 360, track_deg)


@kernel
def _add_timing_errors(
    reports: Array, keys: Array, sd_s: float, late_share: float, late_mean_s: float
) -> None:
    for report in reports:
        key = keys[report.flight]
        age_s = sd_s * noise.normal(noise.draw(key, noise.TIMING, report.time_s), 0)
        spell = (report.time_s + np.int64(key % np.uint64(_SPELL_S))) // _SPELL_S
        if noise.uniform(noise.draw(key, noise.RECEPTION, spell)) < late_share:
            lateness = noise.uniform(noise.draw(key, noise.LATENESS, report.time_s))
            # Real tracks show the scatter of such delays, but no shift by their mean.
            age_s += late_mean_s * (-math.log(1 - lateness) - 1)
        report.x_m -= age_s * report.east_mps
        report.y_m -= age_s * report.north_mps
        report.z_m -= age_s * report.climb_mps


@kernel
def _add_errors(reports: Array, keys: Array, errors: Array) -> None:
    for report in reports:
        _add_errors_to_one(report, keys[report.flight], errors[0])


@subroutine
def _add_errors_to_one(report: Record, key: np.uint64, sd: Record) -> None:
    bits = noise.draw(key, noise.REPORT, report.time_s)
    speed_mps = math.sqrt(report.east_mps**2 + report.north_mps**2)
    east = report.east_mps / speed_mps
    north = report.north_mps / speed_mps
    along_m = sd.along_m * noise.normal(bits, 0)
    right_m = sd.across_m * noise.normal(bits, 1)
    report.x_m += along_m * east + right_m * north
    report.y_m += along_m * north - right_m * east
    report.z_m += sd.altitude_m * noise.normal(bits, 2)

    speed_mps += sd.speed_mps * noise.normal(bits, 3)
    speed_mps += sd.speed_bias_mps * noise.normal(noise.draw(key, noise.REPORT_EXTRA, 0), 1)
    speed_mps = max(speed_mps, 1e-3)
    turn_rad = sd.track_rad * noise.normal(bits, 4)
    report.east_mps = speed_mps * (east * math.cos(turn_rad) + north * math.sin(turn_rad))
    report.north_mps = speed_mps * (north * math.cos(turn_rad) - east * math.sin(turn_rad))
    if not report.onground:
        extra_bits = noise.draw(key, noise.REPORT_EXTRA, report.time_s)
        report.climb_mps += sd.climb_mps * noise.normal(extra_bits, 0)


@kernel
def _add_radar_errors(
    reports: Array, keys: Array, range_sd_m: float, azimuth_sd_rad: float
) -> None:
    for report in reports:
        bits = noise.draw(keys[report.flight], noise.RADAR, report.time_s)
        range_m = math.sqrt(report.x_m**2 + report.y_m**2) + range_sd_m * noise.normal(bits, 0)
        azimuth_rad = math.atan2(report.x_m, report.y_m) + azimuth_sd_rad * noise.normal(bits, 1)
        report.x_m = range_m * math.sin(azimuth_rad)
        report.y_m = range_m * math.cos(azimuth_rad)


@kernel
def _quantise(
    reports: Array, position_step_m: float, altitude_step_m: float, climb_step_mps: float
) -> None:
    for report in reports:
        if position_step_m:
            report.x_m = _rounded(report.x_m, position_step_m)
            report.y_m = _rounded(report.y_m, position_step_m)
        report.z_m = _rounded(report.z_m, altitude_step_m)
        report.climb_mps = _rounded(report.climb_mps, climb_step_mps)


@subroutine
def _rounded(value: float, step: float) -> float:
    rounded: float = step * np.rint(value / step) + 0.0  # Adding zero turns -0.0 into 0.0.
    return rounded
