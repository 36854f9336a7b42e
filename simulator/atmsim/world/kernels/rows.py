"""Single passes over TRUTH rows, where NumPy would take many."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel


@kernel
def merged_by_time(first: Array, second: Array) -> Array:
    """Within a second, the rows of `first` come first."""
    merged, at = np.empty(len(first) + len(second), first.dtype), 0
    for row in range(len(second)):
        while at < len(first) and first[at].time_s <= second[row].time_s:
            merged[at + row] = first[at]
            at += 1
        merged[at + row] = second[row]
    for row in range(at, len(first)):
        merged[row + len(second)] = first[row]
    return merged


@kernel
def above(truth: Array, lowest_m: float) -> tuple[Array, Array, Array]:
    """The flights, times and positions of the rows that are higher than this."""
    flights, times_s = np.empty(len(truth), np.int32), np.empty(len(truth), np.int32)
    position_m, size = np.empty((len(truth), 3)), 0
    for row in truth:
        flights[size], times_s[size] = row.flight, row.time_s
        position_m[size, 0], position_m[size, 1], position_m[size, 2] = row.x_m, row.y_m, row.z_m
        size += row.z_m > lowest_m
    return flights[:size], times_s[:size], position_m[:size]


@kernel
def reported(truth: Array, keys: Array, sensors: Array) -> Array:
    """The rows at which each flight reports, with noise on position and velocity."""
    sensor, seen, size = sensors[0], np.empty_like(truth), 0
    period_s = np.uint64(sensor.period_s)
    for index in range(len(truth)):
        key, time_s = keys[truth[index].flight], truth[index].time_s
        is_due = np.uint32(time_s) % np.uint32(period_s) == key % period_s
        if is_due and noise.uniform(noise.draw(key, noise.DROPOUT, time_s)) >= sensor.dropout_share:
            seen[size] = truth[index]
            _add_errors(seen[size], key, sensor)
            size += 1
    return seen[:size]


@kernel
def _add_errors(row: Record, key: np.uint64, sensor: Record) -> None:
    bits = noise.draw(key, noise.REPORT, row.time_s)
    speed_mps = math.sqrt(row.east_mps**2 + row.north_mps**2)
    east, north = row.east_mps / speed_mps, row.north_mps / speed_mps
    along_m = sensor.along_m * noise.normal(bits, 0)
    right_m = sensor.across_m * noise.normal(bits, 1)
    row.x_m += along_m * east + right_m * north
    row.y_m += along_m * north - right_m * east
    row.z_m += sensor.altitude_m * noise.normal(bits, 2)
    speed_mps += sensor.speed_mps * noise.normal(bits, 3)
    speed_mps += sensor.speed_bias_mps * noise.normal(noise.draw(key, noise.REPORT_EXTRA, 0), 1)
    speed_mps, turn_rad = max(speed_mps, 1e-3), sensor.track_rad * noise.normal(bits, 4)
    sine, cosine = math.sin(turn_rad), math.cos(turn_rad)
    row.east_mps = speed_mps * (east * cosine + north * sine)
    row.north_mps = speed_mps * (north * cosine - east * sine)
    if not row.onground:
        extra = noise.draw(key, noise.REPORT_EXTRA, row.time_s)
        row.climb_mps += sensor.climb_mps * noise.normal(extra, 0)
