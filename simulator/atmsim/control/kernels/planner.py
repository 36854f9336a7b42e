"""Find one flight a plan that is clear of all others and that lands no earlier than its turn.

Time is lost by speed, then by vectors, then in a hold.
"""

import math
from typing import NamedTuple

from atmsim.compiled import Array, Record, kernel, large_subroutine, subroutine
from atmsim.control.kernels import conflict_probe, paths
from atmsim.control.kernels.records import (
    AMEND,
    AREA_BLOCKED,
    LEFT_DOGLEG,
    NEW,
    NO_PLAN,
    PLANNED,
    RIGHT_DOGLEG,
    SPEED_ONLY,
    STACK,
    START_BLOCKED,
    STEP_S,
    TROMBONE,
    Draft,
    PlanArrays,
)
from atmsim.control.kernels.trajectory_synthesis import fly_committed_part, fly_path
from atmsim.control.kernels.vectoring import MOST_LAPS
from atmsim.units import KT
from atmsim.world.kernels.air import length
from atmsim.world.kernels.autopilot import holding_leg_s
from atmsim.world.kernels.navigation import is_bound_for
from atmsim.world.kernels.records import FLYING, NONE, Environment, StateArrays

_SPEED_STEP_MPS = 10 * KT
_MOST_SLOWER_MPS = 40 * KT
_ON_TIME_S = 6.0
_MOST_TRIALS = 9
_SLACKS_S = (0.0, 20.0, 45.0, 80.0, 130.0, 200.0, 300.0, 450.0, 700.0, 1000.0)
_UNAVOIDABLE_STEPS = 5
_SHORTEST_HOLD_S = 60.0
_SLACK_BEFORE_HOLDING_S = 80.0  # It lands this much later, rather than hold for a short time.
_SHORT_HOLD_S = 200.0
_USUAL_LAP_S = 300.0
# A flight that is higher, or further from landing, is passing by and not following.
_FOLLOWING_BELOW_M = 1150.0
_FOLLOWING_WITHIN_S = 420.0
# Rough ground speeds, by which a time to lose becomes a length of track.
_VECTORED_MPS = 105.0
_HOLDING_MPS = 122.0


class _Job(NamedTuple):
    """All that the planning of one flight reads and writes."""

    environment: Environment
    arrays: PlanArrays
    draft: Draft
    request: Record
    trial: Record
    plan: Record
    flight: Record
    route: Array
    lands: int


@kernel
def plan_flight(
    environment: Environment, state: StateArrays, arrays: PlanArrays, draft: Draft, step: int
) -> int:
    """Answer the draft's request: store a plan and return PLANNED, or say why there is none."""
    request = draft.request[0]
    trial = draft.trial[0]
    plan = arrays.plans[request.slot]
    flight = state.flights[plan.flight]
    route = arrays.routes[request.slot, : plan.route_size]
    lands = environment.routes[plan.route].lands
    job = _Job(environment, arrays, draft, request, trial, plan, flight, route, lands)
    trial.step = step
    if request.kind == AMEND and not request.estimate_only and _still_works(job):
        return PLANNED

    draft.aircraft[0] = state.aircraft[plan.flight]
    pending = state.pending[: state.counts[0].pending]
    takes_off = request.kind == NEW and flight.departs != NONE
    fly_committed_part(environment, draft, flight, pending, takes_off)
    trial.end_s = math.nan
    if draft.aircraft[0].stage != FLYING:
        return NO_PLAN
    _find_start(job)
    return _search(job)


@subroutine
def _find_start(job: _Job) -> None:
    """Work out which point of its route the flight is making for, and with what speed assigned."""
    trial = job.trial
    aircraft = job.draft.aircraft[0]
    trial.apex_shift = job.plan.apex_shift
    trial.first_index = 1
    trial.first_assigned_mps = math.inf
    if job.request.kind == NEW:
        if job.flight.departs != NONE:
            aircraft.cleared_m = math.nan  # So that its first level is always given.
    elif not aircraft.is_going_around:
        trial.first_assigned_mps = job.plan.assigned_mps
    if job.request.kind == AMEND:
        sample = min(int(job.plan.progress) + trial.start, job.plan.size - 1)
        trial.first_index = job.arrays.samples[job.request.slot, sample].index
    for index in range(max(trial.first_index - 1, 1), len(job.route)):
        if is_bound_for(aircraft, job.route[index]):
            trial.first_index = index
            return


@large_subroutine
def _search(job: _Job) -> int:
    request = job.request
    trial = job.trial
    if request.shortcut:
        _choose(job, SPEED_ONLY, 0.0, 0.0)
        trial.shortcut = True
        if _refine(job, 0.0, math.inf):
            return PLANNED

    _choose(job, SPEED_ONLY, 0.0, 0.0)
    _fly_trial(job)
    if request.estimate_only:
        return NO_PLAN
    if trial.size and _is_blocked_at_once(job):
        return START_BLOCKED
    samples = job.draft.samples[: trial.size]
    if request.kind != AMEND and conflict_probe.enters_area(job.arrays, samples, trial.step):
        return AREA_BLOCKED
    if job.lands == NONE:
        return PLANNED if _refine(job, 0.0, math.inf) else NO_PLAN
    fastest_s = trial.end_s
    if not trial.size:  # It is too high or too fast for the way that is left, and needs more.
        fastest_s = trial.unstable_end_s
    if math.isnan(fastest_s):
        fastest_s = trial.step * STEP_S + job.draft.path[0].to_go_m / _VECTORED_MPS
    turn_s = max(fastest_s, _earliest_landing_s(job, samples, trial.step, fastest_s))
    if turn_s == fastest_s and _refine(job, 0.0, math.inf):
        return PLANNED

    _choose(job, SPEED_ONLY, _MOST_SLOWER_MPS, 0.0)
    _fly_trial(job)
    slowest_s = trial.end_s if trial.size else fastest_s
    latest_s = turn_s + request.slack_s
    trial.full_at_slower_mps = math.nan
    for slack_s in _SLACKS_S:
        if slack_s > request.slack_s:
            break
        aim_s = turn_s + slack_s
        if _lose_time_on_the_way(job, fastest_s, slowest_s, aim_s, latest_s):
            return PLANNED
        lost_s = aim_s - (slowest_s if aim_s >= slowest_s else fastest_s)
        has_other_slack = slack_s < min(_SLACK_BEFORE_HOLDING_S, request.slack_s - 40)
        if lost_s < _SHORT_HOLD_S and has_other_slack:
            continue
        if _lose_time_in_a_hold(job, fastest_s, slowest_s, aim_s, latest_s):
            return PLANNED
    return NO_PLAN


@subroutine
def _choose(job: _Job, method: int, slower_mps: float, extra_m: float) -> None:
    """Start on a manoeuvre, with no limits on its levels."""
    trial = job.trial
    trial.method = method
    trial.slower_mps = slower_mps
    trial.extra_m = extra_m
    trial.hold_index = NONE
    trial.hold_laps = 0
    trial.is_stack_full = False
    trial.shortcut = False
    trial.is_flown = False
    for index in range(len(job.draft.floor_m)):
        job.draft.floor_m[index] = -math.inf
        job.draft.ceiling_m[index] = math.inf


@large_subroutine
def _fly_trial(job: _Job) -> None:
    """Lay out the chosen manoeuvre, and fly it."""
    trial = job.trial
    draft = job.draft
    rules = job.arrays.rules[0]
    trial.is_flown = True
    trial.size = 0
    trial.end_s = trial.unstable_end_s = math.nan
    points = paths.lay_path(
        draft.path, job.route, draft.aircraft[0], job.flight, trial, rules.vertical_m
    )
    if points:
        path = draft.path[:points]
        paths.measure_path(path, job.flight, job.environment, job.lands)
        schedule = job.arrays.schedule
        fly_path(job.environment, rules, schedule, draft, path, job.route, job.flight, job.plan)


@subroutine
def _first_checked(job: _Job) -> int:
    """A flight that is under way cannot help the conflicts that come before it can react."""
    first: int = job.request.ignored_steps
    return first if job.request.kind == NEW else max(first, job.trial.start)


@subroutine
def _is_blocked_at_once(job: _Job) -> bool:
    """Whether a new flight meets another before its controller could do anything about it."""
    if job.request.kind != NEW or job.flight.departs != NONE:
        return False
    samples = job.draft.samples[: job.trial.size]
    no_limits = job.draft.floor_m[:0]
    index, _ = conflict_probe.first_conflict(
        job.arrays, samples, job.request.slot, job.trial.step, 0, no_limits, no_limits
    )
    return index != NONE and (index < _UNAVOIDABLE_STEPS or not samples[index].inside)


@subroutine
def _still_works(job: _Job) -> bool:
    """Keep the flight's present plan, if it is late enough and clear."""
    plan = job.plan
    if plan.size == 0 or plan.is_off:
        return False
    samples = job.arrays.samples[job.request.slot, : plan.size]
    landing_s = job.arrays.end_s[plan.flight]
    earliest_s = _earliest_landing_s(job, samples, plan.first_step, landing_s)
    if landing_s < earliest_s - 1e-6:
        return False
    no_limits = job.draft.floor_m[:0]
    start = job.trial.step - plan.first_step + 1
    index, _ = conflict_probe.first_conflict(
        job.arrays, samples, job.request.slot, plan.first_step, start, no_limits, no_limits
    )
    if index != NONE:
        return False
    _confirm(job)
    return True


@subroutine
def _earliest_landing_s(job: _Job, samples: Array, step: int, landing_s: float) -> float:
    """The flight's turn, given how long these samples take over the distance behind its leader."""
    request = job.request
    earliest_s: float = request.not_before_s
    if request.leader == NONE:
        return earliest_s
    interval_s = request.interval_s
    runway = job.environment.runways[job.lands]
    for index in range(len(samples) - 1, -1, -1):
        sample = samples[index]
        beyond_m = length(sample.x_m - runway.x_m, sample.y_m - runway.y_m) - request.behind_m
        if beyond_m >= 0 or index == 0:
            there_s = (step + index) * STEP_S + beyond_m / max(sample.ground_mps, 1.0)
            interval_s = max(interval_s, landing_s - there_s)
            break
    job.trial.interval_s = interval_s
    return max(earliest_s, job.arrays.end_s[request.leader] + interval_s)


@large_subroutine
def _lose_time_on_the_way(
    job: _Job, fastest_s: float, slowest_s: float, aim_s: float, latest_s: float
) -> bool:
    """Try speed, and then vectors, to land at `aim_s`. The first two times are by speed alone."""
    if fastest_s <= aim_s <= slowest_s and fastest_s < slowest_s:
        steps = (aim_s - fastest_s) / (slowest_s - fastest_s) * _MOST_SLOWER_MPS / _SPEED_STEP_MPS
        _choose(job, SPEED_ONLY, max(int(steps), 1) * _SPEED_STEP_MPS, 0.0)
        if _refine(job, aim_s, latest_s):
            return True

    # Vectors come on top of full speed control, unless speed alone was enough but not clear.
    slower_mps = _MOST_SLOWER_MPS if aim_s >= slowest_s else 0.0
    lost_s = aim_s - (slowest_s if aim_s >= slowest_s else fastest_s)
    return _try_vectors(job, slower_mps, lost_s, aim_s, latest_s, NONE, 0)


@large_subroutine
def _try_vectors(
    job: _Job,
    slower_mps: float,
    lost_s: float,
    aim_s: float,
    latest_s: float,
    hold_index: int,
    laps: int,
) -> bool:
    """Lose `lost_s` by a later base turn or a dogleg, after so many standard laps of a hold."""
    longest_m = job.arrays.rules[0].longest_vector_m
    extra_m = (lost_s + _ON_TIME_S / 2) * _VECTORED_MPS
    if extra_m > 1.1 * longest_m:
        return False
    first_side = LEFT_DOGLEG if job.plan.left_first else RIGHT_DOGLEG
    other_side = RIGHT_DOGLEG if job.plan.left_first else LEFT_DOGLEG
    methods = (TROMBONE, first_side, other_side)
    if job.plan.doglegs_first:
        methods = (first_side, other_side, TROMBONE)
    for method in methods:
        _choose(job, method, slower_mps, min(extra_m, longest_m))
        job.trial.hold_index = hold_index
        job.trial.hold_laps = laps
        if _refine(job, aim_s, latest_s):
            return True
        if job.trial.is_stack_full:
            break
    return False


@large_subroutine
def _lose_time_in_a_hold(
    job: _Job, fastest_s: float, slowest_s: float, aim_s: float, latest_s: float
) -> bool:
    """Try each hold from the last: with standard laps and then vectors, or else with timed legs."""
    trial = job.trial
    # A lap cannot be cut very short, so a flight that needs less than one is not slowed as well.
    is_slowed = aim_s - slowest_s > _USUAL_LAP_S
    slower_mps = _MOST_SLOWER_MPS if is_slowed else 0.0
    lost_s = aim_s - (slowest_s if is_slowed else fastest_s)
    # A flight that is already in the air has nowhere else to wait.
    is_too_long = job.request.kind == NEW and lost_s > job.arrays.rules[0].longest_hold_s
    # A longer wait makes no room in a stack that was full for a shorter one.
    if lost_s <= _SHORTEST_HOLD_S or is_too_long or slower_mps == trial.full_at_slower_mps:
        return False
    all_are_full = True
    for index in range(len(job.route) - 1, trial.first_index - 1, -1):
        waypoint = job.route[index]
        if waypoint.hold_turn == 0:
            continue
        turns_m, leg_m = paths.holding_lap_m(waypoint, job.flight, waypoint.hold_lowest_m)
        trial.lap_m = turns_m + 2 * leg_m
        trial.is_stack_full = False
        lap_s = holding_leg_s(waypoint.hold_lowest_m) * trial.lap_m / leg_m
        laps = min(int(lost_s / lap_s), MOST_LAPS)
        rest_s = lost_s - laps * lap_s
        if laps and _try_vectors(job, slower_mps, rest_s, aim_s, latest_s, index, laps):
            return True
        if laps and trial.is_stack_full:
            continue
        _choose(job, STACK, slower_mps, lost_s * _HOLDING_MPS)
        trial.hold_index = index
        if _refine(job, aim_s, latest_s):
            return True
        all_are_full &= trial.is_stack_full
    if all_are_full:
        trial.full_at_slower_mps = slower_mps
    return False


@large_subroutine
def _refine(job: _Job, aim_s: float, latest_s: float) -> bool:
    """Tune the chosen manoeuvre to the time, and the levels to the traffic. Store what works.

    With an `aim_s` of 0, the manoeuvre is taken as it is.
    """
    trial = job.trial
    slot = job.request.slot
    shortenings = 0
    for _ in range(_MOST_TRIALS):
        if not trial.is_flown:
            _fly_trial(job)
        trial.is_flown = False
        if not trial.size:
            return False
        samples = job.draft.samples[: trial.size]
        earliest_s = _earliest_landing_s(job, samples, trial.step, trial.end_s)
        early_s = max(aim_s, earliest_s) - trial.end_s
        is_too_long = early_s < -_ON_TIME_S and trial.method != SPEED_ONLY and shortenings < 2
        is_on_time = early_s <= 0 and not is_too_long
        if not is_on_time:
            if is_too_long:
                shortenings += 1
            if aim_s == 0 or not _adjust(trial, early_s, job.arrays.rules[0]):
                return False
            if abs(early_s) > 4 * _ON_TIME_S:
                continue  # Too far from its final timing to say which traffic it meets.
        verdict = conflict_probe.separate(
            job.arrays, job.environment.runways, job.draft, job.flight, slot, _first_checked(job)
        )
        if verdict == conflict_probe.STUCK:
            stuck = samples[trial.stuck_at]
            trial.is_stack_full = stuck.index <= trial.hold_index
            return False
        if verdict == conflict_probe.CLEAR and is_on_time:
            if trial.end_s > latest_s + _ON_TIME_S or not _keeps_to_airspace(job):
                return False
            if _is_in_wake(job, job.request.leader, job.request.behind_m):
                return False
            if _is_in_wake(job, job.request.earlier_leader, job.request.behind_earlier_m):
                return False
            _store(job)
            return True
    return False


@subroutine
def _adjust(trial: Record, early_s: float, rules: Record) -> bool:
    """Change the manoeuvre to lose `early_s` more. False if it has no more to give."""
    if trial.method == SPEED_ONLY:
        trial.slower_mps += _SPEED_STEP_MPS
        return bool(trial.slower_mps < _MOST_SLOWER_MPS + 1)
    speed_mps = _HOLDING_MPS if trial.method == STACK else _VECTORED_MPS
    trial.extra_m += (early_s + _ON_TIME_S / 2) * speed_mps
    if trial.hold_laps:
        lap_m = trial.lap_m * _VECTORED_MPS / _HOLDING_MPS
        more_laps = math.floor((trial.extra_m + _ON_TIME_S * speed_mps) / lap_m)
        trial.hold_laps += more_laps
        trial.extra_m -= more_laps * lap_m
        if not 0 < trial.hold_laps <= MOST_LAPS:
            return False
    trial.extra_m = max(trial.extra_m, 100.0)
    return bool(trial.method == STACK or trial.extra_m <= rules.longest_vector_m)


@subroutine
def _is_in_wake(job: _Job, leader: int, minimum_m: float) -> bool:
    """Whether a winding path passes low and near the runway just as an earlier flight lands."""
    trial = job.trial
    if leader == NONE:
        return False
    landing_s = job.arrays.end_s[leader]
    index = int(landing_s / STEP_S) - trial.step
    if not trial.start <= index < trial.size or trial.end_s > landing_s + _FOLLOWING_WITHIN_S:
        return False
    sample = job.draft.samples[index]
    runway = job.environment.runways[job.lands]
    is_near = length(sample.x_m - runway.x_m, sample.y_m - runway.y_m) < minimum_m - 100
    return bool(is_near and sample.z_m < runway.elevation_m + _FOLLOWING_BELOW_M)


@subroutine
def _keeps_to_airspace(job: _Job) -> bool:
    """Whether the draft holds only at a stack's levels, and stays out of restricted areas."""
    trial = job.trial
    samples = job.draft.samples[: trial.size]
    for index in range(trial.start, trial.size):
        sample = samples[index]
        if sample.holding:
            stack = job.route[sample.index]
            lowest_m = min(stack.hold_lowest_m, samples[trial.start].z_m)  # It does not climb.
            if not lowest_m - 10 < sample.z_m < stack.hold_highest_m + 10:
                trial.is_stack_full = True
                return False
    first = min(job.request.ignored_steps, trial.size) if job.plan.is_lost else 0
    return not conflict_probe.enters_area(job.arrays, samples[first:], trial.step + first)


@subroutine
def _store(job: _Job) -> None:
    """Make the draft the flight's plan."""
    trial = job.trial
    plan = job.plan
    slot = job.request.slot
    aircraft = job.draft.aircraft[0]
    for index in range(trial.size):
        job.arrays.samples[slot, index] = job.draft.samples[index]
    for index in range(trial.clearance_count):
        job.arrays.clearances[slot, index] = job.draft.clearances[index]
    if job.request.kind == NEW and job.flight.departs != NONE:
        job.arrays.clearances[slot, 0].time_s = 0  # Its first level comes with the take-off.
        plan.lift_off_s = aircraft.takeoff_s
    job.arrays.end_s[plan.flight] = trial.end_s
    plan.first_step = trial.step
    plan.size = trial.size
    plan.clearance_count = trial.clearance_count
    plan.next_clearance = 0
    plan.go_arounds = aircraft.go_arounds
    plan.progress = 0.0
    plan.late_s = 0.0
    plan.assigned_mps = trial.first_assigned_mps
    plan.given_mps = aircraft.assigned_mps
    plan.correction = 0
    plan.has_reported_final = False
    plan.is_off = plan.is_lost = False
    _confirm(job)


@subroutine
def _confirm(job: _Job) -> None:
    """Have others avoid the whole plan, and note how early it may land."""
    plan = job.plan
    plan.firm_size = plan.size
    plan.not_before_s = job.request.not_before_s
    plan.leader = job.request.leader
    plan.interval_s = job.trial.interval_s
