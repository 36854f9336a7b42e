"""The kernels of the sensor stages. Their noise depends only on the flight and the second."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.records import record_type

# What surveillance knows of one aircraft at one time, in SI units and the scenario's local frame.
REPORT = record_type(
    flight=np.int32,
    time_s=np.int32,
    x_m=float,
    y_m=float,
    z_m=float,
    east_mps=float,
    north_mps=float,
    climb_mps=float,
    onground=bool,
)

# The standard deviations of a report's errors.
ERRORS = record_type(
    along_m=float,
    across_m=float,
    altitude_m=float,
    speed_mps=float,
    speed_bias_mps=float,  # Of an error that is constant for each flight.
    track_rad=float,
    climb_mps=float,
)


@kernel
def scan(truth: Array, keys: Array, period_s: int, reports: Array) -> int:
    """Copy the rows at which a flight is due to report, and return how many there are."""
    count = 0
    for row in truth:
        # Each flight reports at its own second of the period.
        if np.uint32(row.time_s) % np.uint32(period_s) == keys[row.flight] % np.uint64(period_s):
            report = reports[count]
            report.flight = row.flight
            report.time_s = row.time_s
            report.x_m = row.x_m
            report.y_m = row.y_m
            report.z_m = row.z_m
            report.east_mps = row.east_mps
            report.north_mps = row.north_mps
            report.climb_mps = row.climb_mps
            report.onground = row.onground
            count += 1
    return count


@kernel
def drop_some(reports: Array, keys: Array, share: float) -> int:
    """Move the reports that are not lost to the front, and return how many there are."""
    count = 0
    for report in reports:
        if noise.uniform(noise.draw(keys[report.flight], noise.DROPOUT, report.time_s)) >= share:
            reports[count] = report
            count += 1
    return count


@kernel
def add_errors(reports: Array, keys: Array, errors: Array) -> None:
    """Add noise to each report's position and velocity. `errors` is one ERRORS record."""
    for report in reports:
        _add_errors(report, keys[report.flight], errors[0])


@subroutine
def _add_errors(report: Record, key: np.uint64, sd: Record) -> None:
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
def quantise(reports: Array, altitude_step_m: float, climb_step_mps: float) -> None:
    """Round each report's altitude and vertical rate to whole steps."""
    for report in reports:
        # Adding zero turns -0.0 into 0.0.
        report.z_m = altitude_step_m * np.rint(report.z_m / altitude_step_m) + 0.0
        report.climb_mps = climb_step_mps * np.rint(report.climb_mps / climb_step_mps) + 0.0
