"""Fly one manoeuvre for the planner, tune it to the time and the traffic, and store it."""

import math
from typing import NamedTuple

from atmsim.compiled import Array, Record, large_subroutine, subroutine
from atmsim.control.kernels import conflict_probe, paths
from atmsim.control.kernels.records import (
    NEW,
    SPEED_ONLY,
    STACK,
    STEP_S,
    Draft,
    PlanArrays,
)
from atmsim.control.kernels.trajectory_synthesis import fly_path
from atmsim.control.kernels.vectoring import MOST_LAPS
from atmsim.units import KT
from atmsim.world.kernels.air import length
from atmsim.world.kernels.records import NONE, Environment

SPEED_STEP_MPS = 10 * KT
MOST_SLOWER_MPS = 40 * KT
ON_TIME_S = 6.0
_MOST_TRIALS = 9
# A flight that is higher, or further from landing, is passing by and not following.
_FOLLOWING_BELOW_M = 1150.0
_FOLLOWING_WITHIN_S = 420.0
# Rough ground speeds, by which a time to lose becomes a length of track.
VECTORED_MPS = 105.0
HOLDING_MPS = 122.0


class Job(NamedTuple):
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


@subroutine
def choose(job: Job, method: int, slower_mps: float, extra_m: float) -> None:
    """Start on a manoeuvre, with no limits on its levels but those of the request."""
    trial = job.trial
    trial.method = method
    trial.slower_mps = slower_mps
    trial.spared_s = 0.0
    trial.extra_m = extra_m
    trial.hold_index = NONE
    trial.hold_laps = 0
    trial.is_stack_full = False
    trial.shortcut = False
    trial.is_flown = False
    for index in range(len(job.draft.floor_m)):
        job.draft.floor_m[index] = -math.inf
        job.draft.ceiling_m[index] = math.inf
    for index in range(job.request.low_steps):
        job.draft.ceiling_m[index] = job.request.low_level_m


@large_subroutine
def fly_trial(job: Job) -> None:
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


@large_subroutine
def refine(job: Job, aim_s: float, latest_s: float) -> bool:
    """Tune the chosen manoeuvre to the time, and the levels to the traffic. Store what works.

    With an `aim_s` of 0, the manoeuvre is taken as it is.
    """
    trial = job.trial
    slot = job.request.slot
    shortenings = 0
    for _ in range(_MOST_TRIALS):
        if not trial.is_flown:
            fly_trial(job)
        trial.is_flown = False
        if not trial.size:
            return False
        samples = job.draft.samples[: trial.size]
        earliest_s = earliest_landing_s(job, samples, trial.step, trial.end_s)
        early_s = max(aim_s, earliest_s) - trial.end_s
        is_too_long = early_s < -ON_TIME_S and aim_s > 0 and shortenings < 2
        is_on_time = early_s <= 0 and not is_too_long
        if not is_on_time:
            if is_too_long:
                shortenings += 1
            if aim_s == 0 or not _adjust(trial, early_s, job.arrays.rules[0]):
                return False
            if abs(early_s) > 4 * ON_TIME_S:
                continue  # Too far from its final timing to say which traffic it meets.
        verdict = conflict_probe.separate(
            job.arrays, job.environment.runways, job.draft, job.flight, slot, _first_checked(job)
        )
        if verdict == conflict_probe.STUCK:
            stuck = samples[trial.stuck_at]
            trial.is_stack_full = stuck.index <= trial.hold_index
            return False
        if verdict == conflict_probe.CLEAR and is_on_time:
            if trial.end_s > latest_s + ON_TIME_S or not _keeps_to_airspace(job):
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
        # A whole step of speed loses some 25 s, so the last one is timed.
        if early_s < 0 or trial.spared_s > 0:
            trial.spared_s = max(trial.spared_s - early_s - ON_TIME_S / 2, 0.0)
            return True
        trial.slower_mps += SPEED_STEP_MPS
        return bool(trial.slower_mps < MOST_SLOWER_MPS + 1)
    speed_mps = HOLDING_MPS if trial.method == STACK else VECTORED_MPS
    trial.extra_m += (early_s + ON_TIME_S / 2) * speed_mps
    if trial.hold_laps:
        lap_m = trial.lap_m * VECTORED_MPS / HOLDING_MPS
        more_laps = math.floor((trial.extra_m + ON_TIME_S * speed_mps) / lap_m)
        trial.hold_laps += more_laps
        trial.extra_m -= more_laps * lap_m
        if not 0 < trial.hold_laps <= MOST_LAPS:
            return False
    trial.extra_m = max(trial.extra_m, 100.0)
    return bool(trial.method == STACK or trial.extra_m <= rules.longest_vector_m)


@subroutine
def _first_checked(job: Job) -> int:
    """A flight that is under way cannot help the conflicts that come before it can react."""
    first: int = job.request.ignored_steps
    return first if job.request.kind == NEW else max(first, job.trial.start)


@subroutine
def earliest_landing_s(job: Job, samples: Array, step: int, landing_s: float) -> float:
    """The flight's turn, given how long these samples take over the distance behind its leader."""
    request = job.request
    earliest_s: float = request.not_before_s
    if request.leader != NONE:
        job.trial.interval_s = _interval_s(job, samples, step, landing_s)
        earliest_s = max(earliest_s, job.arrays.end_s[request.leader] + job.trial.interval_s)
    if max(earliest_s, landing_s) >= request.closed_from_s:
        earliest_s = max(earliest_s, request.closed_until_s)
    return earliest_s


@subroutine
def _interval_s(job: Job, samples: Array, step: int, landing_s: float) -> float:
    """The least time behind its leader, which the distance behind that may lengthen."""
    request = job.request
    interval_s: float = request.interval_s
    runway = job.environment.runways[job.lands]
    for index in range(len(samples) - 1, -1, -1):
        sample = samples[index]
        beyond_m = length(sample.x_m - runway.x_m, sample.y_m - runway.y_m) - request.behind_m
        if beyond_m >= 0 or index == 0:
            there_s = (step + index) * STEP_S + beyond_m / max(sample.ground_mps, 1.0)
            interval_s = max(interval_s, landing_s - there_s)
            break
    return interval_s


@subroutine
def _is_in_wake(job: Job, leader: int, minimum_m: float) -> bool:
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
def _keeps_to_airspace(job: Job) -> bool:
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
def _store(job: Job) -> None:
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
    confirm(job)


@subroutine
def confirm(job: Job) -> None:
    """Have others avoid the whole plan, and note how early it may land."""
    plan = job.plan
    plan.firm_size = plan.size
    plan.not_before_s = job.request.not_before_s
    plan.not_after_s = job.request.closed_from_s
    if job.arrays.end_s[plan.flight] >= job.request.closed_from_s:
        plan.not_before_s = max(plan.not_before_s, job.request.closed_until_s)
        plan.not_after_s = math.inf
    plan.leader = job.request.leader
    plan.interval_s = job.trial.interval_s
