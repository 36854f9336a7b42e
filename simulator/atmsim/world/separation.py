"""Find the losses of separation between any two flights, from their true positions.

Comparing all pairs each second would cost more than flying them. So time is cut into short blocks,
and only flights that are near each other during a block are compared second by second.
"""

import math
from dataclasses import dataclass

import numpy as np

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.geometry import Zone
from atmsim.geometry.screening import near_pairs
from atmsim.records import record_type
from atmsim.scenario import Scenario
from atmsim.units import FT, KM

Minima = tuple[float, float, float]

_BLOCK_S = 32
_ROUNDING_M = 1.0  # Of the boxes, which are in single precision.
_NO_ROW = -1
# Lower down, flights are kept apart by the intervals between landings and take-offs.
_LOWEST_ALTITUDE_M = 2000 * FT
_LOWEST_HEIGHT_M = 550.0
# Level flight wanders, so a minimum of 300 m counts as lost at 850 ft.
_ALTITUDE_TOLERANCE_M = 300 - 850 * FT


@dataclass(slots=True)
class Loss:
    """An unbroken run of seconds in which two flights are inside both minima."""

    start_s: int
    flight: int
    other_flight: int
    end_s: int
    least_horizontal_m: float
    least_vertical_m: float


_RUN = record_type(**Loss.__annotations__)
# One flight during one block: its bounding box, and its row of the truth for each second.
_SEGMENT = record_type(
    flight=np.uint32,
    block=np.uint32,
    lowest_m=(np.float32, 3),
    highest_m=(np.float32, 3),
    rows=(np.int32, _BLOCK_S),
)


def separation_minima(scenario: Scenario) -> Minima:
    """A loss is inside both of the first two distances, and above the third, an altitude."""
    runways = scenario.airspace.runways.values()
    field_m = max((runway.elevation_m for runway in runways), default=0.0)
    return (
        scenario.separation.radar_km * KM,
        scenario.separation.vertical_m - _ALTITUDE_TOLERANCE_M,
        max(_LOWEST_ALTITUDE_M, field_m + _LOWEST_HEIGHT_M),
    )


class SeparationMonitor:
    """Collects the losses of a run. They do not depend on how its truth is cut into parts."""

    def __init__(self, scenario: Scenario, flight_count: int) -> None:
        self._horizontal_m, self._vertical_m, self._lowest_m = separation_minima(scenario)
        self._segment_of = np.full(flight_count, _NO_ROW, np.int32)
        self._losses: list[Loss] = []
        self._latest: dict[tuple[int, int], Loss] = {}

    def losses(self) -> list[Loss]:
        """The losses so far, in order of their start."""
        return sorted(self._losses, key=lambda loss: (loss.start_s, loss.flight, loss.other_flight))

    def update(self, truth: Array) -> None:
        """Take in the next TRUTH rows, which are in order of time."""
        # A flight has a segment for each block, and perhaps two more for its ends.
        room = len(truth) // _BLOCK_S + 2 * min(len(self._segment_of), len(truth))
        segments = np.empty(room, _SEGMENT)
        segments = segments[: _cut_segments(truth, self._lowest_m, self._segment_of, segments)]
        if not len(segments):
            return
        self._segment_of[segments["flight"]] = _NO_ROW
        lowest_m = segments["lowest_m"].astype(float)
        highest_m = segments["highest_m"].astype(float)
        east_m, north_m, up_m = (highest_m - lowest_m).max(axis=0)
        reach = Zone(
            self._horizontal_m + math.hypot(east_m, north_m) + _ROUNDING_M,
            self._vertical_m + up_m,
            is_cylinder=True,
        )
        first, second = near_pairs(reach, segments["block"], (lowest_m + highest_m) / 2)
        runs = np.empty(len(first) * _BLOCK_S // 2, _RUN)
        minima_m = (self._horizontal_m, self._vertical_m)
        count = _find_close_runs(truth, segments, first, second, minima_m, runs)
        for run in runs[:count].tolist():
            self._add(Loss(*run))

    def _add(self, part: Loss) -> None:
        pair = (part.flight, part.other_flight)
        latest = self._latest.get(pair)
        if latest and latest.end_s + 1 == part.start_s:
            latest.end_s = part.end_s
            latest.least_horizontal_m = min(latest.least_horizontal_m, part.least_horizontal_m)
            latest.least_vertical_m = min(latest.least_vertical_m, part.least_vertical_m)
        else:
            self._losses.append(part)
            self._latest[pair] = part


@kernel
def _cut_segments(truth: Array, above_m: float, segment_of: Array, segments: Array) -> int:
    """Cut the tracks into segments, one for each flight and block, and return how many.

    `segment_of` has each flight's latest segment, and starts as _NO_ROW.
    """
    count = 0
    for index in range(len(truth)):
        row = truth[index]
        x_m = np.float32(row.x_m)
        y_m = np.float32(row.y_m)
        z_m = row.z_m
        if z_m <= above_m:
            continue
        # Unsigned numbers spare Numba its checks for negative ones.
        flight = np.uint32(row.flight)
        block, second = divmod(np.uint32(row.time_s), np.uint32(_BLOCK_S))
        if segment_of[flight] == _NO_ROW or segments[segment_of[flight]].block != block:
            segment_of[flight] = count
            _begin_segment(segments[count], flight, block)
            count += 1
        segment = segments[np.uint32(segment_of[flight])]
        segment.rows[second] = index
        for axis, value_m in enumerate((x_m, y_m, z_m)):
            segment.lowest_m[axis] = min(segment.lowest_m[axis], value_m)
            segment.highest_m[axis] = max(segment.highest_m[axis], value_m)
    return count


@subroutine
def _begin_segment(segment: Record, flight: np.uint32, block: np.uint32) -> None:
    segment.flight = flight
    segment.block = block
    for second in range(_BLOCK_S):
        segment.rows[second] = _NO_ROW
    for axis in range(3):
        segment.lowest_m[axis] = math.inf
        segment.highest_m[axis] = -math.inf


@kernel
def _find_close_runs(
    truth: Array,
    segments: Array,
    first: Array,
    second: Array,
    minima_m: tuple[float, float],
    runs: Array,
) -> int:
    """Fill in the runs of seconds in which pairs of segments are too close, and return how many."""
    horizontal_m, vertical_m = minima_m
    count = 0
    for pair in range(len(first)):
        was_close = False
        for offset_s in range(_BLOCK_S):
            own_row = segments[first[pair]].rows[offset_s]
            other_row = segments[second[pair]].rows[offset_s]
            if min(own_row, other_row) == _NO_ROW:
                was_close = False
                continue
            own = truth[own_row]
            other = truth[other_row]
            apart_m = math.sqrt((own.x_m - other.x_m) ** 2 + (own.y_m - other.y_m) ** 2)
            above_m = abs(own.z_m - other.z_m)
            is_close = apart_m < horizontal_m and above_m < vertical_m
            if is_close and not was_close:
                run = runs[count]
                run.start_s = own.time_s
                run.flight = min(own.flight, other.flight)
                run.other_flight = max(own.flight, other.flight)
                run.least_horizontal_m = run.least_vertical_m = math.inf
                count += 1
            if is_close:
                run = runs[count - 1]
                run.end_s = own.time_s
                run.least_horizontal_m = min(run.least_horizontal_m, apart_m)
                run.least_vertical_m = min(run.least_vertical_m, above_m)
            was_close = is_close
    return count
