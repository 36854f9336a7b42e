"""When a flight is heard: the times of its reports, and those that are lost."""

import math
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.scenario.sensors import Sensors
from atmsim.surveillance.reports import REPORT
from atmsim.units import FT

_NOT_YET_SEEN = -1


class Scan:
    """Takes an exact report of each flight whenever one is due."""

    def __init__(self, sensors: Sensors, flight_count: int) -> None:
        self._period_s = sensors.period_s
        self._period_sd_s = sensors.period_sd_s
        self._due_s = np.full(flight_count, _NOT_YET_SEEN)

    def __call__(self, truth: Array, keys: Array) -> Array:
        reports = np.empty(len(truth), REPORT)
        count = _scan(truth, keys, self._period_s, self._period_sd_s, self._due_s, reports)
        return reports[:count]

    def forget(self, flights: slice) -> None:
        """These numbers now belong to other flights."""
        self._due_s[flights] = _NOT_YET_SEEN


@dataclass(frozen=True)
class Dropout:
    """Loses a share of the reports."""

    share: float

    def __call__(self, reports: Array, keys: Array) -> Array:
        return reports[: _drop_some(reports, keys, self.share)]


class LowCoverage:
    """Loses runs of reports near the ground, where buildings and terrain hide the aircraft."""

    def __init__(self, sensors: Sensors, runways: Array, flight_count: int) -> None:
        """`runways` has the fields `x_m`, `y_m` and `elevation_m`, and at least one row."""
        tops_m = runways["elevation_m"] + sensors.low_coverage_ft * FT
        self._tops_m = np.stack([runways["x_m"], runways["y_m"], tops_m], axis=1)
        self._is_in_gap = np.zeros(flight_count, bool)
        # The chances from one report to the next that give the share and the mean length of gaps.
        share = sensors.low_dropout_share
        lost_for_each_heard = share / (1 - share)
        lost_in_a_gap = max(sensors.low_gap_s / sensors.period_s, lost_for_each_heard, 1)
        self._begins = lost_for_each_heard / lost_in_a_gap
        self._goes_on = 1 - 1 / lost_in_a_gap

    def __call__(self, reports: Array, keys: Array) -> Array:
        count = _drop_low(reports, keys, self._tops_m, self._begins, self._goes_on, self._is_in_gap)
        return reports[:count]

    def forget(self, flights: slice) -> None:
        """These numbers now belong to other flights."""
        self._is_in_gap[flights] = False


@kernel
def _scan(
    truth: Array, keys: Array, period_s: int, period_sd_s: float, due_s: Array, reports: Array
) -> int:
    """Copy the rows at which a flight is due to report, and return how many there are."""
    count = 0
    for row in truth:
        flight = row.flight
        if due_s[flight] < row.time_s:
            # Each flight starts to report at its own second of the period.
            own_second = np.int64(keys[flight] % np.uint64(period_s))
            due_s[flight] = row.time_s + (own_second - row.time_s) % period_s
        if due_s[flight] == row.time_s:
            unevenness = noise.normal(noise.draw(keys[flight], noise.SCAN, row.time_s), 0)
            due_s[flight] += max(round(period_s + period_sd_s * unevenness), 1)
            _copy_state(row, reports[count])
            count += 1
    return count


@subroutine
def _copy_state(row: Record, report: Record) -> None:
    report.flight = row.flight
    report.time_s = row.time_s
    report.x_m = row.x_m
    report.y_m = row.y_m
    report.z_m = row.z_m
    report.east_mps = row.east_mps
    report.north_mps = row.north_mps
    report.climb_mps = row.climb_mps
    report.onground = row.onground


@kernel
def _drop_some(reports: Array, keys: Array, share: float) -> int:
    """Move the reports that are not lost to the front, and return how many there are."""
    count = 0
    for report in reports:
        if noise.uniform(noise.draw(keys[report.flight], noise.DROPOUT, report.time_s)) >= share:
            reports[count] = report
            count += 1
    return count


@kernel
def _drop_low(
    reports: Array, keys: Array, tops_m: Array, begins: float, goes_on: float, is_in_gap: Array
) -> int:
    """Like `_drop_some`. `tops_m` has each runway's x and y, and where its poor coverage ends."""
    highest_m = tops_m[:, 2].max()
    count = 0
    for report in reports:
        flight = report.flight
        is_lost = False
        if report.z_m < highest_m and report.z_m < _nearest_top_m(report, tops_m):
            chance = goes_on if is_in_gap[flight] else begins
            is_lost = noise.uniform(noise.draw(keys[flight], noise.GAP, report.time_s)) < chance
        is_in_gap[flight] = is_lost
        if not is_lost:
            reports[count] = report
            count += 1
    return count


@subroutine
def _nearest_top_m(report: Record, tops_m: Array) -> float:
    least_m2 = math.inf
    top_m = 0.0
    for row in range(len(tops_m)):
        distance_m2 = (tops_m[row, 0] - report.x_m) ** 2 + (tops_m[row, 1] - report.y_m) ** 2
        if distance_m2 < least_m2:
            least_m2 = distance_m2
            top_m = tops_m[row, 2]
    return top_m
