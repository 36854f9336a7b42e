"""Find one flight a plan that is clear of all others and that lands no earlier than its turn.

Time is lost by speed, then by vectors, then in a hold.
"""

import math

from atmsim.compiled import kernel, large_subroutine, subroutine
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
from atmsim.control.kernels.trajectory_synthesis import fly_committed_part
from atmsim.control.kernels.trials import (
    HOLDING_MPS,
    MOST_SLOWER_MPS,
    ON_TIME_S,
    SPEED_STEP_MPS,
    VECTORED_MPS,
    Job,
    choose,
    confirm,
    earliest_landing_s,
    fly_trial,
    refine,
)
from atmsim.control.kernels.vectoring import MOST_LAPS
from atmsim.world.kernels.autopilot import holding_leg_s
from atmsim.world.kernels.navigation import is_bound_for
from atmsim.world.kernels.records import FLYING, NONE, Environment, StateArrays

_SLACKS_S = (0.0, 10.0, 20.0, 45.0, 80.0, 130.0, 200.0, 300.0, 450.0, 700.0, 1000.0)
_UNAVOIDABLE_STEPS = 5
_JUST_ENTERED_STEPS = 15
_SHORTEST_HOLD_S = 60.0
_SLACK_BEFORE_HOLDING_S = 80.0  # It lands this much later, rather than hold for a short time.
_SHORT_HOLD_S = 200.0
_USUAL_LAP_S = 300.0
_LATE_S = 10.0  # Rather than land later than this, a flight that holds tries another speed.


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
    job = Job(environment, arrays, draft, request, trial, plan, flight, route, lands)
    trial.step = step
    if request.kind == AMEND and not request.estimate_only and _still_works(job):
        return PLANNED
    if request.follows_estimate:
        return _search(job)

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
def _find_start(job: Job) -> None:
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
def _search(job: Job) -> int:
    request = job.request
    trial = job.trial
    if request.shortcut:
        choose(job, SPEED_ONLY, 0.0, 0.0)
        trial.shortcut = True
        if refine(job, 0.0, math.inf):
            return PLANNED

    if request.shortcut or not request.follows_estimate:
        choose(job, SPEED_ONLY, 0.0, 0.0)
        fly_trial(job)
    if request.estimate_only:
        return NO_PLAN
    if trial.size and _is_blocked_at_once(job):
        return START_BLOCKED
    samples = job.draft.samples[: trial.size]
    may_wait = request.kind == AMEND or request.may_wait
    if not may_wait and conflict_probe.enters_area(job.arrays, samples, trial.step):
        return AREA_BLOCKED
    if job.lands == NONE:
        return PLANNED if refine(job, 0.0, math.inf) else NO_PLAN
    fastest_s = trial.end_s
    if not trial.size:  # It is too high or too fast for the way that is left, and needs more.
        fastest_s = trial.unstable_end_s
    if math.isnan(fastest_s):
        fastest_s = trial.step * STEP_S + job.draft.path[0].to_go_m / VECTORED_MPS
    turn_s = max(fastest_s, earliest_landing_s(job, samples, trial.step, fastest_s))
    if turn_s == fastest_s and refine(job, 0.0, math.inf):
        return PLANNED

    choose(job, SPEED_ONLY, MOST_SLOWER_MPS, 0.0)
    fly_trial(job)
    slowest_s = trial.end_s if trial.size else fastest_s
    latest_s = turn_s + request.slack_s
    trial.full_at_slower_mps = math.nan
    trial.stuck_at = NONE
    for slack_s in _SLACKS_S:
        if slack_s > request.slack_s:
            break
        if slack_s > 0 and _is_stuck_at_entry(job):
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
def _is_blocked_at_once(job: Job) -> bool:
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
def _is_stuck_at_entry(job: Job) -> bool:
    """Whether a flight that can wait outside met another so soon that no later turn would help."""
    trial = job.trial
    can_wait = job.request.kind == NEW and job.flight.departs == NONE
    if not can_wait or trial.stuck_at == NONE or trial.is_stack_full:
        return False
    return not job.draft.samples[max(trial.stuck_at - _JUST_ENTERED_STEPS, 0)].inside


@subroutine
def _still_works(job: Job) -> bool:
    """Keep the flight's present plan, if it is late enough and clear."""
    plan = job.plan
    if plan.size == 0 or plan.is_off:
        return False
    samples = job.arrays.samples[job.request.slot, : plan.size]
    landing_s = job.arrays.end_s[plan.flight]
    earliest_s = earliest_landing_s(job, samples, plan.first_step, landing_s)
    if landing_s < earliest_s - 1e-6:
        return False
    no_limits = job.draft.floor_m[:0]
    start = job.trial.step - plan.first_step + 1
    index, _ = conflict_probe.first_conflict(
        job.arrays, samples, job.request.slot, plan.first_step, start, no_limits, no_limits
    )
    if index != NONE:
        return False
    confirm(job)
    return True


@large_subroutine
def _lose_time_on_the_way(
    job: Job, fastest_s: float, slowest_s: float, aim_s: float, latest_s: float
) -> bool:
    """Try speed, and then vectors, to land at `aim_s`. The first two times are by speed alone."""
    if fastest_s <= aim_s <= slowest_s and fastest_s < slowest_s:
        steps = (aim_s - fastest_s) / (slowest_s - fastest_s) * MOST_SLOWER_MPS / SPEED_STEP_MPS
        choose(job, SPEED_ONLY, max(int(steps), 1) * SPEED_STEP_MPS, 0.0)
        if refine(job, aim_s, latest_s):
            return True

    # Vectors come on top of full speed control, unless speed alone was enough but not clear.
    slower_mps = MOST_SLOWER_MPS if aim_s >= slowest_s else 0.0
    lost_s = aim_s - (slowest_s if aim_s >= slowest_s else fastest_s)
    return _try_vectors(job, slower_mps, lost_s, aim_s, latest_s, NONE, 0)


@large_subroutine
def _try_vectors(
    job: Job,
    slower_mps: float,
    lost_s: float,
    aim_s: float,
    latest_s: float,
    hold_index: int,
    laps: int,
) -> bool:
    """Lose `lost_s` by a later base turn or a dogleg, after so many standard laps of a hold."""
    longest_m = job.arrays.rules[0].longest_vector_m
    extra_m = (lost_s + ON_TIME_S / 2) * VECTORED_MPS
    if extra_m > 1.1 * longest_m:
        return False
    first_side = LEFT_DOGLEG if job.plan.left_first else RIGHT_DOGLEG
    other_side = RIGHT_DOGLEG if job.plan.left_first else LEFT_DOGLEG
    methods = (TROMBONE, first_side, other_side)
    if job.plan.doglegs_first:
        methods = (first_side, other_side, TROMBONE)
    for method in methods:
        choose(job, method, slower_mps, min(extra_m, longest_m))
        job.trial.hold_index = hold_index
        job.trial.hold_laps = laps
        if refine(job, aim_s, latest_s):
            return True
        if job.trial.is_stack_full:
            break
    return False


@large_subroutine
def _lose_time_in_a_hold(
    job: Job, fastest_s: float, slowest_s: float, aim_s: float, latest_s: float
) -> bool:
    """Try each hold from the last: with standard laps and then vectors, or else with timed legs."""
    trial = job.trial
    # A lap cannot be cut very short, so a flight that needs less than one is not slowed as well.
    is_slowed = aim_s - slowest_s > _USUAL_LAP_S
    slower_mps = MOST_SLOWER_MPS if is_slowed else 0.0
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
        if _try_timed_legs(job, index, slower_mps, fastest_s, slowest_s, aim_s, latest_s):
            return True
        all_are_full &= trial.is_stack_full
    if all_are_full:
        trial.full_at_slower_mps = slower_mps
    return False


@large_subroutine
def _try_timed_legs(
    job: Job,
    hold_index: int,
    slower_mps: float,
    fastest_s: float,
    slowest_s: float,
    aim_s: float,
    latest_s: float,
) -> bool:
    """Lose time in a hold alone, with the speed that is given or else with another.

    One long lap takes much less than two short ones. Another speed on the way fills that hole.
    """
    trial = job.trial
    has_choice = trial.first_assigned_mps == math.inf and slowest_s > fastest_s + _LATE_S
    if has_choice:
        latest_s = min(latest_s, aim_s + _LATE_S)
    for choice_mps in (slower_mps, MOST_SLOWER_MPS / 2, MOST_SLOWER_MPS - slower_mps):
        by_speed_s = (slowest_s - fastest_s) * choice_mps / MOST_SLOWER_MPS
        lost_s = aim_s - fastest_s - by_speed_s
        if lost_s <= _SHORTEST_HOLD_S:
            continue
        choose(job, STACK, choice_mps, lost_s * HOLDING_MPS)
        trial.hold_index = hold_index
        if refine(job, aim_s, latest_s):
            return True
        if trial.is_stack_full or not has_choice:
            break
    return False
