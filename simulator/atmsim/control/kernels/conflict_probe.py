"""Check a draft against other plans and restricted areas, and find levels that clear traffic."""

import math

from atmsim.compiled import Array, Record, large_subroutine, subroutine
from atmsim.control.kernels.records import STEP_S, Draft, PlanArrays
from atmsim.control.kernels.trajectory_synthesis import GUARDED_ABOVE_M
from atmsim.world.kernels.air import clamp, length
from atmsim.world.kernels.records import DESCENT, NONE

# A draft is clear, should be flown again with new level limits, or cannot be separated by levels.
CLEAR, FLY_AGAIN, STUCK = range(3)

_FASTEST_CLOSING_MPS = 670.0
_LEVEL_TOLERANCE_M = 5.0
_WINDOW_MARGIN_M = 1500.0  # A new level changes the true airspeed, and so where flights meet.
_EARLY_DESCENT_MPS = 6.0
_LEVEL_OFF_S = 9.0
_DEEPEST_DUCK_M = 1500.0
_HIGHEST_GO_AROUND_M = 1500.0  # Above its usual level.
_AREA_MARGIN_M = 600.0
_AREA_MARGIN_S = 30.0
_AREA_MARGIN_HEIGHT_M = 60.0
_MOST_REPAIRS = 40


@large_subroutine
def first_conflict(
    arrays: PlanArrays,
    own: Array,
    slot: int,
    step: int,
    start: int,
    floor_m: Array,
    ceiling_m: Array,
) -> tuple[int, int]:
    """The first of the `own` samples, from `start`, that is too near another plan, and its slot.

    Both are NONE if there is none. Sample 0 is for `step`. If a floor and a ceiling are given,
    the samples are taken to keep to them.
    """
    rules = arrays.rules[0]
    first = len(own)
    first_slot = NONE
    for other_slot in range(len(arrays.plans)):
        if other_slot == slot:
            continue
        offset = step - arrays.plans[other_slot].first_step
        index = max(start, -offset)
        others = arrays.samples[other_slot, : arrays.plans[other_slot].firm_size]
        end = min(first, len(others) - offset)
        while index < end:
            sample = own[index]
            other = others[index + offset]
            gap_m = _apart_m(sample, other) - rules.separation_m
            if gap_m > 0:
                index += 1 + int(gap_m * (1 / (_FASTEST_CLOSING_MPS * STEP_S)))
                continue
            is_on_final = sample.frozen and other.frozen
            if is_on_final and _apart_m(sample, other) > rules.final_separation_m:
                index += 1
                continue
            own_low_m, own_high_m = _altitude_range_m(own, index)
            if len(floor_m):
                own_low_m = clamp(own_low_m, floor_m[index], ceiling_m[index])
                own_high_m = clamp(own_high_m, floor_m[index], ceiling_m[index])
            low_m, high_m = _altitude_range_m(others, index + offset)
            vertical_gap_m = max(own_low_m - high_m, low_m - own_high_m)
            is_level = vertical_gap_m < rules.vertical_m - _LEVEL_TOLERANCE_M
            if sample.guarded and other.guarded and is_level:
                first = index
                first_slot = other_slot
                break
            index += 1
    if first_slot == NONE:
        return NONE, NONE
    return first, first_slot


@subroutine
def _altitude_range_m(samples: Array, index: int) -> tuple[float, float]:
    """The lowest and highest that a flight can be at a sample, if it is up to a step off time."""
    before_m = samples[max(index - 1, 0)].z_m
    after_m = samples[min(index + 1, len(samples) - 1)].z_m
    return min(before_m, after_m), max(before_m, after_m)


@subroutine
def _apart_m(sample: Record, other: Record) -> float:
    """The distance between two samples, less their margins for drift."""
    margin_m: float = sample.margin_m + other.margin_m
    return length(sample.x_m - other.x_m, sample.y_m - other.y_m) - margin_m


@subroutine
def separate(
    arrays: PlanArrays, runways: Array, draft: Draft, flight: Record, slot: int, start: int
) -> int:
    """Add floors and ceilings until the draft would be clear from `start`, and give the verdict."""
    trial = draft.trial[0]
    own = draft.samples[: trial.size]
    for repairs in range(_MOST_REPAIRS):
        limited = trial.size if repairs else 0
        index, other_slot = first_conflict(
            arrays, own, slot, trial.step, start, draft.floor_m[:limited], draft.ceiling_m
        )
        if other_slot == NONE:
            return FLY_AGAIN if repairs else CLEAR
        if not _pass_vertically(arrays, runways, draft, flight, index, other_slot):
            break
    trial.stuck_at = index
    return STUCK


@subroutine
def _pass_vertically(
    arrays: PlanArrays, runways: Array, draft: Draft, flight: Record, index: int, other_slot: int
) -> bool:
    """Keep the draft on a level above or below another plan for as long as the two are near."""
    rules = arrays.rules[0]
    trial = draft.trial[0]
    own = draft.samples[: trial.size]
    offset = trial.step - arrays.plans[other_slot].first_step
    other = arrays.samples[other_slot, : arrays.plans[other_slot].firm_size]
    first, last = _near_window(own, other, offset, index, rules.separation_m + _WINDOW_MARGIN_M)
    is_descending = own[index].phase == DESCENT
    lowest_m, highest_m = _reachable_levels_m(draft.aircraft[0], flight, runways)
    if is_descending and draft.aircraft[1].lands != NONE:
        lowest_m = GUARDED_ABOVE_M + runways[draft.aircraft[1].lands].elevation_m

    # How far each choice would move the draft; infinite if it cannot.
    rise_m = 0.0 if is_descending else math.inf
    duck_m = 0.0
    for at in range(first, last + 1):
        if other[at + offset].guarded:
            above_m, below_m = _levels_beside(other, at + offset, rules.vertical_m)
            can_rise = above_m <= min(highest_m + 1, draft.ceiling_m[at])
            can_duck = below_m >= max(lowest_m, draft.floor_m[at])
            rise_m = max(rise_m, above_m - own[at].z_m) if can_rise else math.inf
            duck_m = max(duck_m, own[at].z_m - below_m) if can_duck else math.inf
    is_outside = not own[index].inside and flight.departs == NONE
    if is_descending and (duck_m > _DEEPEST_DUCK_M or is_outside):
        duck_m = math.inf
    if min(rise_m, duck_m) == math.inf:
        return False

    # A later arrival stays above an earlier one where it can; so stacks empty from the bottom.
    is_behind = other[index + offset].phase == DESCENT and rise_m < math.inf
    rises = is_behind or rise_m <= duck_m
    has_changed = False
    limit_m = -math.inf if rises else math.inf
    for at in range(min(last + 1, len(own) - 1), -1, -1):
        if at >= first and other[min(at, last) + offset].guarded:
            above_m, below_m = _levels_beside(other, min(at, last) + offset, rules.vertical_m)
            limit_m = max(limit_m, above_m) if rises else min(limit_m, below_m)
        elif is_descending and not rises and at < first - 5:
            limit_m += _EARLY_DESCENT_MPS * STEP_S
        is_controlled = own[at].inside or flight.departs != NONE
        if rises and limit_m > draft.floor_m[at]:
            draft.floor_m[at] = limit_m
            has_changed = True
        elif not rises and is_controlled and limit_m < draft.ceiling_m[at]:
            draft.ceiling_m[at] = limit_m
            has_changed = True
    return has_changed


@subroutine
def _near_window(
    own: Array, other: Array, offset: int, index: int, near_m: float
) -> tuple[int, int]:
    """The first and the last of the `own` samples around `index` that are near the other plan."""
    first = last = index
    while first > max(0, -offset) and _apart_m(own[first - 1], other[first - 1 + offset]) <= near_m:
        first -= 1
    end = min(len(own), len(other) - offset)
    while last + 1 < end and _apart_m(own[last + 1], other[last + 1 + offset]) <= near_m:
        last += 1
    return first, last


@subroutine
def _reachable_levels_m(aircraft: Record, flight: Record, runways: Array) -> tuple[float, float]:
    """The lowest level at which a climb can be stopped, and the highest to descend from."""
    level_off_m = aircraft.z_m + _LEVEL_OFF_S * aircraft.intended_climb_mps
    lowest_m = max(aircraft.z_m, level_off_m)
    if flight.departs != NONE:
        lowest_m = max(lowest_m, GUARDED_ABOVE_M + runways[flight.departs].elevation_m)
    if aircraft.phase == DESCENT:
        return lowest_m, max(min(aircraft.z_m, level_off_m), aircraft.cleared_m)
    if aircraft.is_going_around:
        return max(lowest_m, GUARDED_ABOVE_M), aircraft.top_m + _HIGHEST_GO_AROUND_M
    return lowest_m, aircraft.top_m


@subroutine
def _levels_beside(samples: Array, index: int, vertical_m: float) -> tuple[float, float]:
    """The nearest whole levels that are separated from a sample, above and below."""
    low_m, high_m = _altitude_range_m(samples, index)
    tolerance_m = _LEVEL_TOLERANCE_M / 2
    above = math.ceil((high_m - tolerance_m) / vertical_m) + 1
    below = math.floor((low_m + tolerance_m) / vertical_m) - 1
    return above * vertical_m, below * vertical_m


@large_subroutine
def enters_area(arrays: PlanArrays, samples: Array, step: int) -> bool:
    """Whether samples that start at `step` come too near a restricted area while it is active."""
    for number in range(len(arrays.restrictions)):
        area = arrays.restrictions[number]
        first = max(0, int((area.start_s - _AREA_MARGIN_S) / STEP_S) - step)
        end = min(len(samples), int((area.end_s + _AREA_MARGIN_S) / STEP_S) + 1 - step)
        for index in range(first, end):
            sample = samples[index]
            margin_m = _AREA_MARGIN_M + sample.margin_m
            if (
                area.west_m - margin_m < sample.x_m < area.east_m + margin_m
                and area.south_m - margin_m < sample.y_m < area.north_m + margin_m
                and area.bottom_m - _AREA_MARGIN_HEIGHT_M < sample.z_m
                and sample.z_m < area.top_m + _AREA_MARGIN_HEIGHT_M
                and _is_within(
                    arrays.corners[area.first_corner : area.end_corner], sample, margin_m
                )
            ):
                return True
    return False


@subroutine
def _is_within(ring: Array, sample: Record, margin_m: float) -> bool:
    """Whether a sample is inside a closed ring of corners, or nearer to it than the margin."""
    is_inside = False
    for index in range(len(ring) - 1):
        x_m = sample.x_m - ring[index, 0]
        y_m = sample.y_m - ring[index, 1]
        east_m = ring[index + 1, 0] - ring[index, 0]
        north_m = ring[index + 1, 1] - ring[index, 1]
        share = (x_m * east_m + y_m * north_m) / max(east_m * east_m + north_m * north_m, 1e-9)
        share = clamp(share, 0.0, 1.0)
        if length(x_m - share * east_m, y_m - share * north_m) < margin_m:
            return True
        # A ray to the east crosses the outline an odd number of times from inside.
        if (y_m < 0) != (y_m < north_m) and x_m < y_m / north_m * east_m:
            is_inside = not is_inside
    return is_inside
