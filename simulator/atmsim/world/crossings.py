"""Free flights that cross a circle, straight from an entry to an exit point."""

import math

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.scenario import Scenario
from atmsim.scenario.fields import BadValueError
from atmsim.units import KM, NM
from atmsim.world.kernels.air import clamp, length
from atmsim.world.kernels.free_flight import direction_of

_WIDEST_OFFSET = 0.9  # In radii. Further out, a chord would be too short to steer on.
_CLEAR_MINIMA = 1.2
_SAME_LEVEL_M = 100.0
_MOST_TRIES = 1000
_FIRST_DRAW = 16  # The draws before it give a flight its speed and level.
_BEARING, _OFFSET, _PROGRESS, _LEVEL = range(4)
_DRAWS_A_TRY = 4


def draw_crossings(
    scenario: Scenario, starts: Array, keys: Array, present_count: int, levels_m: Array
) -> None:
    """Give FREE_START records their places, levels and exits. They have their times and speeds.

    The first `present_count` of them start partway along their chords.
    """
    sector = scenario.free_flight
    assert sector is not None and sector.crossings is not None
    limits = (
        sector.crossings.entry_gap_nm * NM,
        _CLEAR_MINIMA * scenario.separation.radar_km * KM,
        float(sector.crossings.clear_for_s),
    )
    order = np.argsort(starts["start_s"], kind="stable")
    radius_m = sector.side_nm * NM / 2
    if not _draw_all(starts, keys, order, present_count, radius_m, levels_m, limits):
        problem = "the sector is too full to let every flight in; lower the traffic or these limits"
        raise BadValueError(("free_flight", "crossings"), problem)


@kernel
def _draw_all(
    starts: Array,
    keys: Array,
    order: Array,
    present_count: int,
    radius_m: float,
    levels_m: Array,
    limits: tuple[float, float, float],
) -> bool:
    """Draw each flight in turn until it is clear of the earlier ones. False if one never is."""
    oldest = 0
    for turn in range(len(order)):
        row = order[turn]
        start = starts[row]
        while oldest < turn and _has_left(starts[order[oldest]], start.start_s):
            oldest += 1
        is_clear = False
        for attempt in range(_MOST_TRIES):
            _draw(start, keys[row], attempt, row < present_count, radius_m, levels_m)
            is_clear = True
            for earlier in range(oldest, turn):
                is_clear = is_clear and _keeps_clear(start, starts[order[earlier]], limits)
            if is_clear:
                break
        if not is_clear:
            return False
    return True


@subroutine
def _draw(
    start: Record, key: np.uint64, attempt: int, is_present: bool, radius_m: float, levels_m: Array
) -> None:
    """Chords are spread evenly over the circle, and over all directions."""
    first = _FIRST_DRAW + _DRAWS_A_TRY * attempt
    start.track_rad = 2 * math.pi * _uniform(key, first + _BEARING)
    east = math.sin(start.track_rad)
    north = math.cos(start.track_rad)
    right_m = radius_m * _WIDEST_OFFSET * (2 * _uniform(key, first + _OFFSET) - 1)
    half_chord_m = math.sqrt(radius_m**2 - right_m**2)
    along_m = -half_chord_m
    if is_present:
        along_m += _uniform(key, first + _PROGRESS) * (2 * half_chord_m - NM)
    start.x_m = along_m * east + right_m * north
    start.y_m = along_m * north - right_m * east
    start.has_exit = True
    start.exit_x_m = half_chord_m * east + right_m * north
    start.exit_y_m = half_chord_m * north - right_m * east
    direction = direction_of(start.track_rad)
    level_count = 0
    for index in range(levels_m.shape[1]):
        if not math.isnan(levels_m[direction, index]):
            level_count += 1
    start.level_m = levels_m[direction, int(_uniform(key, first + _LEVEL) * level_count)]


@subroutine
def _uniform(key: np.uint64, counter: int) -> float:
    return noise.uniform(noise.draw(key, noise.PLACE, counter))


@subroutine
def _has_left(start: Record, time_s: int) -> bool:
    chord_m = length(start.exit_x_m - start.x_m, start.exit_y_m - start.y_m)
    has_left: bool = (time_s - start.start_s) * start.tas_mps > chord_m
    return has_left


@subroutine
def _keeps_clear(new: Record, other: Record, limits: tuple[float, float, float]) -> bool:
    """Whether a new flight keeps its distances from an earlier one, in still air."""
    entry_gap_m, clear_m, clear_for_s = limits
    if abs(new.level_m - other.level_m) > _SAME_LEVEL_M or _has_left(other, new.start_s):
        return True
    other_east_mps = other.tas_mps * math.sin(other.track_rad)
    other_north_mps = other.tas_mps * math.cos(other.track_rad)
    flown_s = new.start_s - other.start_s
    east_m = other.x_m + flown_s * other_east_mps - new.x_m
    north_m = other.y_m + flown_s * other_north_mps - new.y_m
    if length(east_m, north_m) < entry_gap_m:
        return False
    east_mps = other_east_mps - new.tas_mps * math.sin(new.track_rad)
    north_mps = other_north_mps - new.tas_mps * math.cos(new.track_rad)
    nearest_s = -(east_m * east_mps + north_m * north_mps) / max(east_mps**2 + north_mps**2, 1e-9)
    nearest_s = clamp(nearest_s, 0.0, clear_for_s)
    least_m = length(east_m + nearest_s * east_mps, north_m + nearest_s * north_mps)
    return clear_for_s == 0 or least_m >= clear_m
