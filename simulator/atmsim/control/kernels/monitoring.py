"""What a controller does at each look at the traffic: issue clearances, and watch the result.

Wind that no forecast knows makes a flight early or late. If it then still keeps clear of the others
and in its turn, its plan is moved in time. If not, it is given a speed until it is back on time.
"""

from atmsim.compiled import Array, Record, subroutine
from atmsim.control.kernels import conflict_probe
from atmsim.control.kernels.model import blank
from atmsim.control.kernels.records import (
    GONE,
    LANDED,
    OFF_PLAN,
    SHORT_FINAL,
    STEP_S,
    Draft,
    PlanArrays,
)
from atmsim.units import KT, NM
from atmsim.world.kernels import profile
from atmsim.world.kernels.air import clamp, length
from atmsim.world.kernels.records import (
    APPROACH,
    ENDED,
    FLYING,
    NONE,
    ROLLING_OUT,
    TO_SPEED,
    Environment,
    StateArrays,
)

MOST_CLEARANCES_A_LOOK = 6  # To one flight.

_DECISION_S = 30.0  # Before the threshold, the tower decides on the landing.
_NO_CORRECTIONS_WITHIN_M = 5 * NM
_CORRECTION_MPS = 10 * KT
_TOLERATED_S = 2.5
_LARGE_ERROR_S = 5.5
_CORRECTED_S = 0.7  # It makes up this much more while its speed comes back.
_MOST_HELD_BACK_S = 7.0  # Behind a late leader. The buffers between plans allow for this much.
_RETRY_STEPS = 8
_SPEED_CHANGE_STEPS = 4
_TURN_ENDS_STEPS = 3
# Beyond these a flight is off its plan, and beyond so many times these it is lost.
_OFF_PLAN_S = 12.0
_OFF_PLAN_M = 700.0
_OFF_PLAN_HEIGHT_M = 150.0
_LOST_TIMES = 3


@subroutine
def issue_clearances(environment: Environment, state: StateArrays, arrays: PlanArrays) -> None:
    """Hand the world the clearances of the next STEP_S, each timed for its crew's reaction."""
    counts = state.counts[0]
    for slot in range(len(arrays.plans)):
        plan = arrays.plans[slot]
        if plan.size == 0 or plan.has_landed:
            continue
        flight = state.flights[plan.flight]
        # What is said now takes effect at this time of the plan.
        effect_s = round(plan.progress * STEP_S) + flight.reaction_s
        speed_s = counts.time_s
        earlier_mps = plan.assigned_mps
        end = min(plan.clearance_count, plan.next_clearance + MOST_CLEARANCES_A_LOOK - 1)
        while plan.next_clearance < end:
            clearance = arrays.clearances[slot, plan.next_clearance]
            wait_s = max(clearance.time_s - effect_s, 0)
            if wait_s >= STEP_S:
                break
            plan.next_clearance += 1
            if clearance.kind == TO_SPEED:
                plan.assigned_mps = clearance.speed_mps
                speed_s = counts.time_s + wait_s
            else:
                state.pending[counts.pending] = clearance
                state.pending[counts.pending].time_s = counts.time_s + wait_s
                counts.pending += 1

        then = arrays.samples[slot, min((effect_s + STEP_S - 1) // STEP_S, plan.size - 1)]
        speed_mps = plan.assigned_mps
        if then.to_go_m < _NO_CORRECTIONS_WITHIN_M:
            if speed_mps == earlier_mps:
                continue
        elif plan.correction != 0 and not _turns_freely_soon(plan, arrays.samples[slot], effect_s):
            speed_mps = _corrected_speed_mps(plan, flight, then, environment.rules[0])
        if speed_mps != plan.given_mps:
            plan.given_mps = speed_mps
            blank(state.pending[counts.pending], plan.flight, TO_SPEED, speed_s)
            state.pending[counts.pending].speed_mps = speed_mps
            counts.pending += 1


@subroutine
def _turns_freely_soon(plan: Record, samples: Array, effect_s: int) -> bool:
    """Another speed would make such a turn wider or tighter, and take the flight off its path."""
    first = max(int(plan.progress) - _TURN_ENDS_STEPS, 0)
    end = min(effect_s // STEP_S + _SPEED_CHANGE_STEPS, plan.size)
    index = first
    while index < end and not samples[index].turns_freely:
        index += 1
    return bool(index < end)


@subroutine
def _corrected_speed_mps(plan: Record, flight: Record, then: Record, rules: Record) -> float:
    """A round speed that this crew flies about 10 or 20 kt faster or slower than planned."""
    planned_mps = float(then.speed_mps)
    wanted_mps = planned_mps + plan.correction * _CORRECTION_MPS
    habit_mps = profile.speed_habit_mps(flight, wanted_mps)
    speed_mps: float = _CORRECTION_MPS * round((wanted_mps - habit_mps) / _CORRECTION_MPS)
    assigned_mps: float = plan.assigned_mps
    if then.z_m < rules.speed_limit_below_m + 300 and wanted_mps > rules.speed_limit_mps + 1:
        # Only a flight that is very late has the speed limit lifted, and by one step.
        if plan.correction > 1:
            return float(rules.speed_limit_mps + _CORRECTION_MPS)
        speed_mps = min(speed_mps, rules.speed_limit_mps)
        if min(speed_mps + habit_mps, rules.speed_limit_mps) < planned_mps + 1:
            return assigned_mps
    if speed_mps > flight.highest_mps or speed_mps < flight.approach_mps - _CORRECTION_MPS:
        return assigned_mps
    return speed_mps


@subroutine
def watch(state: StateArrays, arrays: PlanArrays, draft: Draft, alerts: Array) -> int:
    """Compare each flight with its plan. Return how many need a decision, listed in `alerts`."""
    time_s = state.counts[0].time_s
    count = 0
    for slot in range(len(arrays.plans)):
        plan = arrays.plans[slot]
        if plan.size == 0:
            continue
        aircraft = state.aircraft[plan.flight]
        kind = NONE
        if aircraft.stage == ENDED:
            kind = GONE
        elif aircraft.stage == ROLLING_OUT:
            kind = NONE if plan.has_landed else LANDED
            plan.has_landed = True
        elif aircraft.stage == FLYING:
            kind = _watch_in_flight(arrays, draft, slot, aircraft, time_s)
        else:
            plan.progress = time_s / STEP_S - plan.first_step
        if kind != NONE:
            alerts[count].flight = plan.flight
            alerts[count].kind = kind
            count += 1
    return count


@subroutine
def _watch_in_flight(
    arrays: PlanArrays, draft: Draft, slot: int, aircraft: Record, time_s: int
) -> int:
    """The alert for a flight in the air, or NONE."""
    plan = arrays.plans[slot]
    samples = arrays.samples[slot, : plan.size]
    beside_m, above_m = _find_progress(plan, samples, aircraft)
    plan.late_s = time_s - (plan.first_step + plan.progress) * STEP_S
    now = samples[int(plan.progress)]
    if aircraft.mode == APPROACH and now.to_go_m < _NO_CORRECTIONS_WITHIN_M:
        is_due = arrays.end_s[plan.flight] + plan.late_s - time_s <= _DECISION_S
        if plan.has_reported_final or not is_due:
            return NONE
        plan.has_reported_final = True
        return SHORT_FINAL

    straying = max(
        beside_m / (_OFF_PLAN_M + now.margin_m / 2),
        abs(above_m) / _OFF_PLAN_HEIGHT_M,
        abs(plan.late_s) / _OFF_PLAN_S,
    )
    is_retry = time_s // STEP_S % _RETRY_STEPS == 0
    was_off = plan.is_off
    plan.is_lost = straying > _LOST_TIMES or aircraft.go_arounds > plan.go_arounds
    plan.is_off = straying > 1 or plan.is_lost
    if plan.is_lost or (plan.is_off and (is_retry or not was_off)):
        return OFF_PLAN
    wanted_late_s = _behind_late_leader_s(arrays, plan) if now.frozen else 0.0
    error_s = abs(plan.late_s - wanted_late_s)
    direction = 1 if plan.late_s > wanted_late_s else -1
    if plan.correction * direction < 0 or error_s < _CORRECTED_S:
        plan.correction = 0
    if error_s > _TOLERATED_S:
        is_worth_trying = (plan.correction == 0 or is_retry) and wanted_late_s == 0
        if is_worth_trying and _move_in_time(arrays, draft, slot, direction, above_m):
            plan.correction = 0
        elif error_s > _LARGE_ERROR_S:
            plan.correction = 2 * direction
        elif plan.correction == 0:
            plan.correction = direction
    return NONE


@subroutine
def _behind_late_leader_s(arrays: PlanArrays, plan: Record) -> float:
    """How late an arrival on its final has to be, to keep its interval behind a late leader."""
    for slot in range(len(arrays.plans)):
        leader = arrays.plans[slot]
        if leader.size > 0 and leader.flight == plan.leader and not leader.has_landed:
            turn_s = arrays.end_s[leader.flight] + leader.late_s + plan.interval_s
            return clamp(turn_s - arrays.end_s[plan.flight], 0.0, _MOST_HELD_BACK_S)
    return 0.0


@subroutine
def _find_progress(plan: Record, samples: Array, aircraft: Record) -> tuple[float, float]:
    """Move the plan's progress up to the aircraft. Return how far it is beside and above it."""
    index = min(int(plan.progress), len(samples) - 2)
    last = min(index + 3, len(samples) - 2)
    while True:
        before = samples[index]
        after = samples[index + 1]
        east_m = after.x_m - before.x_m
        north_m = after.y_m - before.y_m
        x_m = aircraft.x_m - before.x_m
        y_m = aircraft.y_m - before.y_m
        share = (x_m * east_m + y_m * north_m) / max(east_m * east_m + north_m * north_m, 1.0)
        if share < 1 or index == last:
            break
        index += 1
    share = min(max(share, 0.0), 0.999)
    plan.progress = max(plan.progress, index + share)
    beside_m = length(x_m - share * east_m, y_m - share * north_m)
    above_m = aircraft.intended_m - before.z_m - share * (after.z_m - before.z_m)
    return beside_m, above_m


@subroutine
def _move_in_time(arrays: PlanArrays, draft: Draft, slot: int, steps: int, above_m: float) -> bool:
    """Make a plan one step later or earlier, if that keeps it clear and in its turn."""
    plan = arrays.plans[slot]
    end_s = arrays.end_s[plan.flight] + steps * STEP_S
    if not _is_in_turn(arrays, plan, end_s, steps):
        return False
    first = int(plan.progress)
    moved = draft.samples[: plan.size - first]
    for index in range(len(moved)):
        moved[index] = arrays.samples[slot, first + index]
    # A climb goes by time, and so has not been slowed or hastened with the flight.
    top = 0
    while top < len(moved) - 1 and moved[top].climb_mps > 0:
        top += 1
    for index in range(top):
        moved[index].z_m = min(moved[index].z_m + above_m, moved[top].z_m)

    step = plan.first_step + steps + first
    no_limits = draft.floor_m[:0]
    conflict, _ = conflict_probe.first_conflict(arrays, moved, slot, step, 0, no_limits, no_limits)
    if conflict != NONE or conflict_probe.enters_area(arrays, moved, step):
        return False
    for index in range(top):
        arrays.samples[slot, first + index].z_m = moved[index].z_m
    plan.first_step += steps
    plan.late_s -= steps * STEP_S
    arrays.end_s[plan.flight] = end_s
    return True


@subroutine
def _is_in_turn(arrays: PlanArrays, plan: Record, end_s: float, steps: int) -> bool:
    """Whether an arrival could land at `end_s`, and keep the intervals before and behind it."""
    if steps < 0:
        if plan.leader != NONE and end_s < arrays.end_s[plan.leader] + plan.interval_s:
            return False
        return bool(end_s >= plan.not_before_s)
    if end_s >= plan.not_after_s:
        return False
    for slot in range(len(arrays.plans)):
        other = arrays.plans[slot]
        is_follower = other.size > 0 and other.leader == plan.flight
        if is_follower and arrays.end_s[other.flight] < end_s + other.interval_s:
            return False
    return True
