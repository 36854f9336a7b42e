"""Check a draft against other plans and restricted areas, and find levels that clear traffic."""

import math

from atmsim.compiled import Array, Record, kernel
from atmsim.world.kernels.prediction import GUARDED_ABOVE_M
from atmsim.world.kernels.records import DESCENT, NONE, STEP_S, Draft, Setting, Slots

CLEAR, MENDED, STUCK = range(3)

_FASTEST_CLOSING_MPS = 650.0
_TIMING_ERROR_S = 3.0  # Flights that change level need this much more room.
_LEVEL_TOLERANCE_M = 5.0
_WINDOW_MARGIN_M = 1500.0  # A new level changes the true airspeed, and so where flights meet.
_EARLY_DESCENT_MPS = 6.0
_DEEPEST_DUCK_M = 1500.0
_AREA_MARGIN_M, _AREA_MARGIN_S, _AREA_MARGIN_HEIGHT_M = 300.0, 30.0, 60.0
_MOST_REPAIRS = 40


@kernel
def first_conflict(
    rules: Record,
    slots: Slots,
    draft: Draft,
    slot: int,
    step: int,
    start: int,
    size: int,
    mended: bool,
) -> tuple[int, int]:
    """The first draft sample in [start, size) that is too near another plan, and that plan's slot.

    Both are NONE if it is clear. A `mended` draft is taken to keep to its new floor and ceiling.
    """
    plans, rings, own = slots.plans, slots.samples, draft.samples
    floor_m, ceiling_m, mask = draft.floor_m, draft.ceiling_m, rings.shape[1] - 1
    first, first_slot = size, NONE
    for other in range(len(plans)):
        index = max(start, plans[other].first_step - step)
        end = min(first, plans[other].firm_step + 1 - step) if other != slot else 0
        while index < end:
            a, b = own[index], rings[other, (step + index) & mask]
            gap_m = _apart_m(a, b) - rules.separation_m
            if gap_m > 0:
                index += 1 + int(gap_m * (1 / (_FASTEST_CLOSING_MPS * STEP_S)))
                continue
            z_m = min(max(a.z_m, floor_m[index]), ceiling_m[index]) if mended else a.z_m
            moving_mps = abs(b.climb_mps) + abs(a.climb_mps) * (z_m == a.z_m)
            needed_m = rules.vertical_m - _LEVEL_TOLERANCE_M + _TIMING_ERROR_S * moving_mps
            if a.guarded and b.guarded and abs(z_m - b.z_m) < needed_m:
                first, first_slot = index, other
                break
            index += 1
    return (first if first_slot != NONE else NONE), first_slot


@kernel
def _apart_m(a: Record, b: Record) -> float:
    return math.sqrt((a.x_m - b.x_m) ** 2 + (a.y_m - b.y_m) ** 2)


@kernel
def separate(
    setting: Setting, slots: Slots, draft: Draft, slot: int, step: int, start: int, size: int
) -> int:
    """CLEAR, or MENDED if the draft should be flown again with new level limits, or STUCK."""
    for repairs in range(_MOST_REPAIRS):
        index, other = first_conflict(
            setting.rules[0], slots, draft, slot, step, start, size, repairs > 0
        )
        if other == NONE:
            return MENDED if repairs else CLEAR
        if not _pass_vertically(setting, slots, draft, slot, step, size, index, other):
            break
    return STUCK


@kernel
def _pass_vertically(
    setting: Setting,
    slots: Slots,
    draft: Draft,
    slot: int,
    step: int,
    size: int,
    index: int,
    other: int,
) -> bool:
    """Keep the draft on a level above or below `other` for as long as the two are near."""
    rules, own, ring = setting.rules[0], draft.samples, slots.samples[other]
    flight, plan = setting.flights[slots.states[slot].flight], slots.plans[other]
    mask, near_m = len(ring) - 1, rules.separation_m + _WINDOW_MARGIN_M
    first, last = index, index
    while first > max(0, plan.first_step - step):
        if _apart_m(own[first - 1], ring[(step + first - 1) & mask]) > near_m:
            break
        first -= 1
    while last < min(size - 1, plan.firm_step - step):
        if _apart_m(own[last + 1], ring[(step + last + 1) & mask]) > near_m:
            break
        last += 1

    rise_m, duck_m = 0.0, 0.0  # How far each choice would move the draft; infinite if it cannot.
    descending = own[index].phase == DESCENT
    highest_m = (
        own[0].z_m if own[0].phase == DESCENT else flight.level_m + 1500 * (not flight.cruises)
    )
    runway = flight.lands if descending else flight.departs
    lowest_m = GUARDED_ABOVE_M + (setting.runways[runway].elevation_m if runway != NONE else 0.0)
    if not descending:
        lowest_m = max(lowest_m, own[0].z_m)
    for at in range(first, last + 1):
        above_m, below_m = _levels_beside(ring[(step + at) & mask].z_m, rules.vertical_m)
        if not ring[(step + at) & mask].guarded:
            continue
        can_rise = descending and above_m <= min(highest_m + 1, draft.ceiling_m[at])
        can_duck = below_m >= max(lowest_m, draft.floor_m[at])
        rise_m = max(rise_m, above_m - own[at].z_m) if can_rise else math.inf
        duck_m = max(duck_m, own[at].z_m - below_m) if can_duck else math.inf
    if descending and (
        duck_m > _DEEPEST_DUCK_M or (not own[index].inside and flight.departs == NONE)
    ):
        duck_m = math.inf
    if min(rise_m, duck_m) == math.inf:
        return False

    # A later arrival stays above an earlier one where it can; so stacks empty from the bottom.
    is_behind = ring[(step + index) & mask].phase == DESCENT and rise_m < math.inf
    rises, changed = is_behind or rise_m <= duck_m, False
    limit_m = -math.inf if rises else math.inf
    for at in range(min(last + 1, size - 1), -1, -1):
        beside = ring[(step + min(at, last)) & mask]
        if at >= first and beside.guarded:
            above_m, below_m = _levels_beside(beside.z_m, rules.vertical_m)
            limit_m = max(limit_m, above_m) if rises else min(limit_m, below_m)
        elif descending and not rises and at < first - 4:
            limit_m += _EARLY_DESCENT_MPS * STEP_S
        is_controlled = own[at].inside or flight.departs != NONE
        if rises and limit_m > draft.floor_m[at]:
            draft.floor_m[at], changed = limit_m, True
        elif not rises and is_controlled and limit_m < draft.ceiling_m[at]:
            draft.ceiling_m[at], changed = limit_m, True
    return changed


@kernel
def _levels_beside(z_m: float, vertical_m: float) -> tuple[float, float]:
    """The nearest whole levels that are separated from `z_m`, above and below."""
    tolerance_m = _LEVEL_TOLERANCE_M / 2
    above = math.ceil((z_m - tolerance_m) / vertical_m) + 1
    below = math.floor((z_m + tolerance_m) / vertical_m) - 1
    return above * vertical_m, below * vertical_m


@kernel
def enters_area(setting: Setting, samples: Array, step: int) -> bool:
    for area in setting.restrictions:
        first = max(0, int((area.start_s - _AREA_MARGIN_S) / STEP_S) - step)
        end = min(len(samples), int((area.end_s + _AREA_MARGIN_S) / STEP_S) + 1 - step)
        for index in range(first, end):
            now = samples[index]
            margin_m = max(_AREA_MARGIN_M, 0.6 * STEP_S * now.ground_mps)
            if (
                area.west_m - margin_m < now.x_m < area.east_m + margin_m
                and area.south_m - margin_m < now.y_m < area.north_m + margin_m
                and area.bottom_m - _AREA_MARGIN_HEIGHT_M < now.z_m
                and now.z_m < area.top_m + _AREA_MARGIN_HEIGHT_M
                and _is_within(setting.corners[area.first_corner : area.end_corner], now, margin_m)
            ):
                return True
    return False


@kernel
def _is_within(ring: Array, now: Record, margin_m: float) -> bool:
    """Whether a sample is inside a closed ring of corners, or nearer to it than the margin."""
    inside = False
    for index in range(len(ring) - 1):
        x_m, y_m = now.x_m - ring[index, 0], now.y_m - ring[index, 1]
        east_m, north_m = ring[index + 1, 0] - ring[index, 0], ring[index + 1, 1] - ring[index, 1]
        share = (x_m * east_m + y_m * north_m) / max(east_m**2 + north_m**2, 1e-9)
        share = min(max(share, 0.0), 1.0)
        if math.hypot(x_m - share * east_m, y_m - share * north_m) < margin_m:
            return True
        if (y_m < 0) != (y_m < north_m) and x_m < y_m / north_m * east_m:
            inside = not inside
    return inside
