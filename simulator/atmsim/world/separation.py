"""Find the losses of separation between any two flights, from their true positions.

Comparing all pairs each second would cost more than flying them. So time is cut into short blocks,
and only flights that are near each other during a block are compared second by second.
"""

import math
from dataclasses import dataclass

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.geometry import Zone
from atmsim.geometry.screening import near_pairs
from atmsim.scenario import Scenario
from atmsim.units import FT, KM

_BLOCK_S = 32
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


class SeparationMonitor:
    """Collects the losses of a run. They do not depend on how its truth is cut into parts."""

    def __init__(self, scenario: Scenario, flight_count: int) -> None:
        self._horizontal_m = scenario.separation.radar_km * KM
        self._vertical_m = scenario.separation.vertical_m - _ALTITUDE_TOLERANCE_M
        runways = scenario.airspace.runways.values()
        field_m = max((runway.elevation_m for runway in runways), default=0.0)
        self._lowest_m = max(_LOWEST_ALTITUDE_M, field_m + _LOWEST_HEIGHT_M)
        self._flight_count = flight_count
        self._losses: list[Loss] = []
        self._latest: dict[tuple[int, int], Loss] = {}

    def losses(self) -> list[Loss]:
        """The losses so far, in order of their start."""
        return sorted(self._losses, key=lambda loss: (loss.start_s, loss.flight, loss.other_flight))

    def update(self, truth: Array) -> None:
        """Take in the next TRUTH rows, which are in order of time."""
        blocks, rows, lowest_m, highest_m = _segments(truth, self._flight_count, self._lowest_m)
        if not len(blocks):
            return
        east_m, north_m, up_m = (highest_m - lowest_m).max(axis=0)
        reach = Zone(
            self._horizontal_m + math.hypot(east_m, north_m),
            self._vertical_m + up_m,
            is_cylinder=True,
        )
        first, second = near_pairs(reach, blocks, (lowest_m + highest_m) / 2)
        parts = _close_runs(truth, rows, first, second, self._horizontal_m, self._vertical_m)
        for *numbers, horizontal_m, vertical_m in parts.tolist():
            start_s, flight, other_flight, end_s = map(int, numbers)
            self._add(Loss(start_s, flight, other_flight, end_s, horizontal_m, vertical_m))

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
def _segments(truth: Array, flight_count: int, above_m: float) -> tuple[Array, Array, Array, Array]:
    """Cut the tracks into segments, one for each flight and block.

    Return each segment's block, its row of `truth` for each second, and its bounding box.
    """
    room = len(truth) // _BLOCK_S + 2 * min(flight_count, len(truth))
    blocks = np.empty(room, np.int64)
    rows = np.empty((room, _BLOCK_S), np.int32)
    lowest_m = np.empty((room, 3))
    highest_m = np.empty((room, 3))
    segment_of = np.zeros(flight_count, np.int64)  # Counted from 1, so that 0 means none.
    count = 0
    for index in range(len(truth)):
        row = truth[index]
        if row.z_m <= above_m:
            continue
        block = row.time_s // _BLOCK_S
        segment = segment_of[row.flight] - 1
        if segment < 0 or blocks[segment] != block:
            segment = count
            count += 1
            segment_of[row.flight] = count
            blocks[segment] = block
            for second in range(_BLOCK_S):
                rows[segment, second] = _NO_ROW
            for axis in range(3):
                lowest_m[segment, axis] = math.inf
                highest_m[segment, axis] = -math.inf
        rows[segment, row.time_s % _BLOCK_S] = index
        position_m = (row.x_m, row.y_m, np.float64(row.z_m))
        for axis in range(3):
            lowest_m[segment, axis] = min(lowest_m[segment, axis], position_m[axis])
            highest_m[segment, axis] = max(highest_m[segment, axis], position_m[axis])
    return blocks[:count], rows[:count], lowest_m[:count], highest_m[:count]


@kernel
def _close_runs(
    truth: Array, rows: Array, first: Array, second: Array, horizontal_m: float, vertical_m: float
) -> Array:
    """The runs of seconds in which pairs of segments are too close, with a Loss's six columns."""
    runs = np.empty((len(first) * _BLOCK_S // 2, 6))
    count = 0
    for pair in range(len(first)):
        was_close = False
        for offset_s in range(_BLOCK_S):
            own_row = rows[first[pair], offset_s]
            other_row = rows[second[pair], offset_s]
            if _NO_ROW in (own_row, other_row):
                was_close = False
                continue
            own = truth[own_row]
            other = truth[other_row]
            apart_m = math.sqrt((own.x_m - other.x_m) ** 2 + (own.y_m - other.y_m) ** 2)
            above_m = abs(own.z_m - other.z_m)
            is_close = apart_m < horizontal_m and above_m < vertical_m
            if is_close and not was_close:
                runs[count, 0] = own.time_s
                runs[count, 1] = min(own.flight, other.flight)
                runs[count, 2] = max(own.flight, other.flight)
                runs[count, 4] = apart_m
                runs[count, 5] = above_m
                count += 1
            if is_close:
                runs[count - 1, 3] = own.time_s
                runs[count - 1, 4] = min(runs[count - 1, 4], apart_m)
                runs[count - 1, 5] = min(runs[count - 1, 5], above_m)
            was_close = is_close
    return runs[:count]
