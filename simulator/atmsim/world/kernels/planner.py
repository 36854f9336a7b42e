"""Find one flight a plan that is clear of all others and that lands no earlier than its turn.

Time is lost by speed, then by vectors, then in a hold.
"""

import math
from typing import NamedTuple

from atmsim.compiled import Array, Record, kernel
from atmsim.units import KT
from atmsim.world.kernels import paths, probe
from atmsim.world.kernels.prediction import begin, predict
from atmsim.world.kernels.records import HOLD, NONE, STEP_S, Draft, Setting, Slots

PLANNED, START_BLOCKED, AREA_BLOCKED, NO_PLAN = range(4)
NEW, AMEND, REROUTE = range(3)  # Whether a flight has no plan, its old route, or a new one.

_SPEED_STEP_MPS, _MOST_SLOWER_MPS = 10 * KT, 40 * KT
_ON_TIME_S = 6.0
_MOST_TRIALS = 9
_SLACKS_S = (0.0, 20.0, 45.0, 80.0, 130.0, 200.0, 300.0, 450.0, 700.0, 1000.0)
_UNAVOIDABLE_STEPS = 5


class Request(NamedTuple):
    slot: int
    step: int  # The plan starts, or changes, at this sample.
    kind: int
    not_before_s: float = 0.0
    leader_s: float = 0.0  # When the leader lands, the flight is still `behind_m` out.
    behind_m: float = 0.0
    slack_s: float = math.inf  # How much later than its turn it may land.
    shortcut: bool = False
    careless_steps: int = 0  # Conflicts this soon are accepted, if there is nothing better.


class _Job(NamedTuple):
    setting: Setting
    slots: Slots
    draft: Draft
    request: Request
    start: int  # The draft's sample from which the flight can be steered.


@kernel
def undelayed_end_s(setting: Setting, slots: Slots, draft: Draft, request: Request) -> float:
    """When the flight would end its route with the sky to itself. NaN if it cannot be flown."""
    job = _prepare(setting, slots, draft, request)
    _choose(job, paths.SPEED_ONLY, 0.0, 0.0)
    return _trial(job)[2]


@kernel
def plan(setting: Setting, slots: Slots, draft: Draft, request: Request) -> int:
    """Store a plan in the request's slot and return PLANNED, or say why there is none."""
    job = _prepare(setting, slots, draft, request)
    if request.kind == AMEND and _still_works(job):
        slots.plans[request.slot].firm_step = slots.plans[request.slot].last_step
        return PLANNED
    if request.shortcut:
        _choose(job, paths.SPEED_ONLY, 0.0, 0.0)
        draft.manoeuvre[0].shortcut = True
        if _settle(job, 0.0, math.inf, False):
            return PLANNED

    _choose(job, paths.SPEED_ONLY, 0.0, 0.0)
    _, size, fastest_s = _trial(job)
    if size and _is_blocked_at_once(job, size):
        return START_BLOCKED
    in_area = size > 0 and probe.enters_area(setting, draft.samples[:size], request.step)
    if in_area and request.kind != AMEND:
        return AREA_BLOCKED
    if _flight(job).lands == NONE:
        return PLANNED if _settle(job, 0.0, math.inf, False) else NO_PLAN
    if not size:  # Too high or too fast for the way that is left, so more track is needed.
        fastest_s = request.step * STEP_S + draft.path[0].to_go_m / 100
    turn_s = max(fastest_s, _earliest_landing_s(job, size, fastest_s))
    if turn_s == fastest_s and _settle(job, 0.0, math.inf, False):
        return PLANNED

    _choose(job, paths.SPEED_ONLY, _MOST_SLOWER_MPS, 0.0)
    _, size, slowest_s = _trial(job)
    slowest_s = slowest_s if size else fastest_s
    for slack_s in _SLACKS_S:
        latest_s = turn_s + request.slack_s
        if slack_s <= request.slack_s and _lose_time(
            job, fastest_s, slowest_s, turn_s + slack_s, latest_s
        ):
            return PLANNED
    return NO_PLAN


@kernel
def _flight(job: _Job) -> Record:
    return job.setting.flights[job.slots.states[job.request.slot].flight]


@kernel
def _route(job: _Job) -> Array:
    return job.slots.routes[job.request.slot, : job.slots.plans[job.request.slot].route_size]


@kernel
def _start_sample(job: _Job) -> Record:
    ring = job.slots.samples[job.request.slot]
    if job.request.kind == NEW:
        return job.draft.samples[job.start]
    return ring[job.request.step & (len(ring) - 1)]


@kernel
def _prepare(setting: Setting, slots: Slots, draft: Draft, request: Request) -> _Job:
    job, start = _Job(setting, slots, draft, request, 0), 0
    if request.kind == NEW:
        start = begin(setting, draft.samples, _route(job), _flight(job), request.step)
    return _Job(setting, slots, draft, request, start)


@kernel
def _choose(job: _Job, method: int, slower_mps: float, extra_m: float) -> None:
    manoeuvre = job.draft.manoeuvre[0]
    manoeuvre.method, manoeuvre.slower_mps, manoeuvre.extra_m = method, slower_mps, extra_m
    manoeuvre.shortcut, manoeuvre.restart = False, job.request.kind != AMEND
    job.draft.floor_m.fill(-math.inf)
    job.draft.ceiling_m.fill(math.inf)


@kernel
def _trial(job: _Job) -> tuple[int, int, float]:
    """Fly the chosen manoeuvre. Return the sizes of the path and of the draft, and its end time."""
    draft, slot, flight = job.draft, job.request.slot, _flight(job)
    if job.request.kind != NEW:
        ring = job.slots.samples[slot]
        draft.samples[0] = ring[job.request.step & (len(ring) - 1)]
    points = paths.lay_path(
        draft.path,
        _route(job),
        job.slots.paths[slot],
        _start_sample(job),
        flight,
        draft.manoeuvre[0],
    )
    if not points:
        return 0, 0, math.nan
    path = draft.path[:points]
    paths.measure_path(path, flight, job.setting.runways)
    size, end_s = predict(job.setting, draft, path, flight, job.request.step, job.start)
    return points, size, end_s


@kernel
def _first_conflict(job: _Job, size: int) -> int:
    request, rules = job.request, job.setting.rules[0]
    return probe.first_conflict(
        rules, job.slots, job.draft, request.slot, request.step, request.careless_steps, size, False
    )[0]


@kernel
def _is_blocked_at_once(job: _Job, size: int) -> bool:
    """Whether the first conflict comes before the controller can do anything about it."""
    index, flight = _first_conflict(job, size), _flight(job)
    if index == NONE or job.request.kind != NEW or flight.departs != NONE:
        return False
    return index < _UNAVOIDABLE_STEPS or not job.draft.samples[index].inside


@kernel
def _still_works(job: _Job) -> bool:
    """Whether the flight's present plan is late enough, and clear."""
    request, ring = job.request, job.slots.samples[job.request.slot]
    old = job.slots.plans[request.slot]
    size = old.last_step + 1 - request.step
    for index in range(size):
        job.draft.samples[index] = ring[(request.step + index) & (len(ring) - 1)]
    _choose(job, paths.SPEED_ONLY, 0.0, 0.0)
    if old.landing_s < _earliest_landing_s(job, size, old.landing_s) - 1e-6:
        return False
    return _first_conflict(job, size) == NONE


@kernel
def _earliest_landing_s(job: _Job, size: int, landing_s: float) -> float:
    """The flight's turn, given how long the draft takes over the distance behind the leader."""
    request, samples = job.request, job.draft.samples
    runway = job.setting.runways[_flight(job).lands]
    for index in range(size - 1 if request.behind_m else -1, -1, -1):
        now = samples[index]
        beyond_m = math.hypot(now.x_m - runway.x_m, now.y_m - runway.y_m) - request.behind_m
        if beyond_m >= 0 or index == 0:
            there_s = (request.step + index) * STEP_S + beyond_m / max(now.ground_mps, 1.0)
            earliest_s: float = max(request.not_before_s, request.leader_s + landing_s - there_s)
            return earliest_s
    return request.not_before_s


@kernel
def _lose_time(
    job: _Job, fastest_s: float, slowest_s: float, aim_s: float, latest_s: float
) -> bool:
    flight, rules, route = _flight(job), job.setting.rules[0], _route(job)
    if fastest_s < aim_s <= slowest_s or (aim_s == fastest_s and slowest_s > fastest_s):
        steps = (aim_s - fastest_s) / (slowest_s - fastest_s) * _MOST_SLOWER_MPS / _SPEED_STEP_MPS
        _choose(job, paths.SPEED_ONLY, max(int(steps), 1) * _SPEED_STEP_MPS, 0.0)
        if _settle(job, aim_s, latest_s, True):
            return True

    # Vectors come on top of full speed control, unless speed alone was enough but not clear.
    slower_mps, lost_s = _MOST_SLOWER_MPS, aim_s - slowest_s
    if lost_s < 0:
        slower_mps, lost_s = 0.0, aim_s - fastest_s
    extra_m = (lost_s + _ON_TIME_S / 2) * 105
    one, other = paths.RIGHT_DOGLEG, paths.LEFT_DOGLEG
    if flight.left_first:
        one, other = other, one
    methods = (one, other, paths.TROMBONE) if flight.doglegs_first else (paths.TROMBONE, one, other)
    for method in methods:
        if extra_m <= 1.1 * rules.longest_vector_m:
            _choose(job, method, slower_mps, min(extra_m, rules.longest_vector_m))
            if _settle(job, aim_s, latest_s, True):
                return True

    # A flight that is already in the air has nowhere else to wait.
    if job.request.kind == NEW and lost_s > rules.longest_hold_s:
        return False
    old_path, manoeuvre = job.slots.paths[job.request.slot], job.draft.manoeuvre[0]
    first = paths.next_route_index(old_path, _start_sample(job), manoeuvre)
    for index in range(len(route) - 1, first - 1, -1):
        if route[index].hold_turn != 0 and lost_s > 60:
            _choose(job, paths.STACK, slower_mps, lost_s * 120)
            manoeuvre.hold_index = index
            if _settle(job, aim_s, latest_s, True):
                return True
    return False


@kernel
def _settle(job: _Job, aim_s: float, latest_s: float, adjustable: bool) -> bool:
    """Tune the chosen manoeuvre to the time, and the levels to the traffic. Store what works."""
    setting, draft, request = job.setting, job.draft, job.request
    manoeuvre, shortenings = draft.manoeuvre[0], 0
    for _ in range(_MOST_TRIALS):
        points, size, end_s = _trial(job)
        if not size:
            return False
        early_s = max(aim_s, _earliest_landing_s(job, size, end_s)) - end_s
        may_shorten = manoeuvre.method != paths.SPEED_ONLY and shortenings < 2
        if early_s > 0 or (early_s < -_ON_TIME_S and may_shorten):
            shortenings += early_s < 0
            if not adjustable or not _adjust(manoeuvre, early_s, setting.rules[0]):
                return False
            if abs(early_s) > 4 * _ON_TIME_S:
                continue  # Too far from its final timing to say which traffic it meets.
            early_s = math.inf
        verdict = probe.separate(
            setting, job.slots, draft, request.slot, request.step, request.careless_steps, size
        )
        if verdict == probe.STUCK:
            return False
        if verdict == probe.CLEAR and early_s <= 0:
            if end_s > latest_s + _ON_TIME_S or not _keeps_to_airspace(job, size):
                return False
            _store(job, points, size, end_s)
            return True
    return False


@kernel
def _adjust(manoeuvre: Record, early_s: float, rules: Record) -> bool:
    """Change the manoeuvre to lose `early_s` more. False if it has no more to give."""
    if manoeuvre.method == paths.SPEED_ONLY:
        manoeuvre.slower_mps += _SPEED_STEP_MPS
        return bool(manoeuvre.slower_mps < _MOST_SLOWER_MPS + 1)
    is_hold = manoeuvre.method == paths.STACK
    change_m = (early_s + _ON_TIME_S / 2) * (125 if is_hold else 105)
    manoeuvre.extra_m = max(manoeuvre.extra_m + change_m, 100.0)
    return bool(is_hold or manoeuvre.extra_m <= rules.longest_vector_m)


@kernel
def _keeps_to_airspace(job: _Job, size: int) -> bool:
    samples = job.draft.samples[:size]
    for now in samples:
        point = job.draft.path[now.leg]
        lowest_m = min(point.hold_lowest_m, samples[0].z_m)  # It does not climb to a stack.
        if now.mode == HOLD and not lowest_m - 10 < now.z_m < point.hold_highest_m + 10:
            return False
    return not probe.enters_area(job.setting, samples, job.request.step)


@kernel
def _store(job: _Job, points: int, size: int, end_s: float) -> None:
    slot, step, slots = job.request.slot, job.request.step, job.slots
    ring, stored = slots.samples[slot], slots.plans[slot]
    for index in range(size):
        ring[(step + index) & (len(ring) - 1)] = job.draft.samples[index]
    for index in range(points):
        slots.paths[slot, index] = job.draft.path[index]
    if job.request.kind == NEW:
        stored.first_step, stored.airborne_step = step, step + job.start + 2
    stored.last_step = stored.firm_step = step + size - 1
    stored.landing_s = end_s
