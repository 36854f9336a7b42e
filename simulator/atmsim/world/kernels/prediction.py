"""Fly a path without noise, at the plan's step, to see where and when a flight will be."""

import math

from atmsim.compiled import Array, Record, kernel
from atmsim.units import KT, NM, G
from atmsim.world.kernels.air import (
    clamp,
    ground_speed_mps,
    sound_speed_mps,
    speed_ratio,
    turned_right,
    wind_at,
)
from atmsim.world.kernels.paths import turn_radius_m
from atmsim.world.kernels.records import (
    APPROACH,
    CLIMB,
    CRUISE,
    DESCENT,
    GROUND,
    NONE,
    STEP_S,
    TAKEOFF,
    Draft,
    Setting,
)

LINE_UP_STEPS = 3
TAKEOFF_ENDS_M = 75.0  # Height above the runway, as on NASA's DASHlink recorder flights.
NO_SPEED_CONTROL_M = 4 * NM
GUARDED_ABOVE_M = 500.0  # Lower down, the runway's intervals keep flights apart.

_FROZEN_WITHIN_M = 12 * NM
_ACCELERATE_ABOVE_M = 450.0
_GO_AROUND_MPS = 210 * KT
_STEEPEST_DESCENT = math.tan(math.radians(5.5))
_FASTEST_DESCENT_MPS = 15.0
_LEVEL_CAPTURE_S = 2.0 * STEP_S
_VERTICAL_MPS2 = 1.0
_LINE_CAPTURE_S = 8.0
_STABLE_FROM_M, _STABLE_ACROSS_M, _STABLE_ABOVE_M = 2.5 * NM, 150.0, 40.0


@kernel
def begin(setting: Setting, samples: Array, route: Array, flight: Record, step: int) -> int:
    """Write a new flight's first samples, up to lift-off. Return the index of the last."""
    now, origin, toward = samples[0], route[0], route[1]
    length_m = math.hypot(toward.x_m - origin.x_m, toward.y_m - origin.y_m)
    now.x_m, now.y_m = origin.x_m, origin.y_m
    now.east, now.north = (toward.x_m - now.x_m) / length_m, (toward.y_m - now.y_m) / length_m
    now.course_east, now.course_north, now.to_go_m = now.east, now.north, math.inf
    now.leg, now.fix, now.mode = 1, toward.fix, toward.mode
    now.climb_mps, now.inside, now.frozen = 0.0, False, False
    now.cleared_m, now.guarded = flight.level_m, flight.departs == NONE
    if flight.departs == NONE:
        now.z_m, now.phase = flight.level_m, CRUISE if flight.cruises else DESCENT
        now.cas_mps = min(flight.start_speed_mps, _mach_limit_mps(flight, now.z_m))
        now.assigned_mps = math.inf
        return 0
    runway = setting.runways[flight.departs]
    now.z_m, now.phase, now.cleared_m = runway.elevation_m, GROUND, math.nan
    now.cas_mps, now.ground_mps, now.assigned_mps = 0.0, 0.0, math.inf
    height_m = now.z_m - setting.rules[0].ground_m
    wind_east, wind_north = wind_at(setting.wind, step * STEP_S, height_m)
    tas_mps = flight.lift_off_mps * speed_ratio(now.z_m, flight.lift_off_mps)
    lift_off_mps = ground_speed_mps(tas_mps, now.east, now.north, wind_east, wind_north)
    # A short runway takes more thrust.
    acceleration = max(flight.takeoff_mps2, lift_off_mps**2 / (1.6 * runway.length_m))
    roll_steps = max(round(lift_off_mps / acceleration / STEP_S), 1)
    for index in range(1, LINE_UP_STEPS + roll_steps + 1):
        samples[index] = samples[index - 1]
        now, share = samples[index], (index - LINE_UP_STEPS) / roll_steps
        if share >= 0:
            now.phase = TAKEOFF
            now.ground_mps, now.cas_mps = share * lift_off_mps, share * flight.lift_off_mps
            rolled_m = now.ground_mps / 2 * (index - LINE_UP_STEPS) * STEP_S
            now.x_m, now.y_m = origin.x_m + rolled_m * now.east, origin.y_m + rolled_m * now.north
    return LINE_UP_STEPS + roll_steps


@kernel
def _mach_limit_mps(flight: Record, altitude_m: float) -> float:
    """The calibrated airspeed of the flight's Mach number, by fixed-point iteration."""
    tas_mps: float = flight.mach * sound_speed_mps(altitude_m)
    cas_mps = tas_mps / speed_ratio(altitude_m, 140.0)
    return tas_mps / speed_ratio(altitude_m, cas_mps)


@kernel
def predict(
    setting: Setting, draft: Draft, path: Array, flight: Record, step: int, start: int
) -> tuple[int, float]:
    """Continue the draft from its sample `start`; its sample 0 is for `step`.

    Return the number of samples, 0 if the path cannot be flown, and the time at the path's end.
    """
    rules, samples, wind, schedule = setting.rules[0], draft.samples, setting.wind, setting.schedule
    floor_m, ceiling_m, slower_mps = draft.floor_m, draft.ceiling_m, draft.manoeuvre[0].slower_mps
    runway = flight.lands if flight.lands != NONE else flight.departs
    field_m = setting.runways[runway].elevation_m if runway != NONE else -math.inf
    origin_m = (
        setting.runways[flight.departs].elevation_m
        if flight.cruises and flight.departs != NONE
        else field_m
    )
    last, leg, knot, end_s = len(path) - 1, 1, 1, math.nan
    to_go_m = path[1].to_go_m + _along_m(samples[start], path[1])
    for index in range(start, len(samples) - 1):
        now = samples[index]
        wind_east, wind_north = wind_at(wind, (step + index) * STEP_S, now.z_m - rules.ground_m)
        tas_mps = now.cas_mps * speed_ratio(now.z_m, now.cas_mps)
        now.ground_mps = ground_speed_mps(tas_mps, now.east, now.north, wind_east, wind_north)
        radius_m = turn_radius_m(now.ground_mps, flight.bank_tangent)
        while leg < last and _is_time_to_turn(now, path[leg], path[leg + 1], radius_m):
            leg += 1
        point = path[leg]
        if leg != now.leg or index == start:
            now.course_east, now.course_north = point.east, point.north
        if point.straight_to:
            _aim_at(point, now, radius_m)
        along_m = _along_m(now, point)
        if now.east * point.east + now.north * point.north > 0.99:
            to_go_m += 0.2 * (point.to_go_m + along_m - to_go_m)
        to_go_m = max(to_go_m, point.to_go_m + along_m - 2 * radius_m)
        _describe(now, point, leg, to_go_m)
        if not math.isnan(end_s):
            return index + 1, end_s
        if leg == last and along_m <= 0:
            end_s = (step + index) * STEP_S + along_m / now.ground_mps
        elif leg == last and flight.lands != NONE and not _is_stable(now, point, along_m):
            return 0, math.nan

        samples[index + 1] = samples[index]
        then = samples[index + 1]
        _steer(now, then, point, radius_m)
        aim_to_go_m = to_go_m - now.ground_mps * _LEVEL_CAPTURE_S
        while knot < last and aim_to_go_m < path[knot].to_go_m:
            knot += 1
        height_m = now.z_m - (field_m if now.phase == DESCENT else origin_m)
        if now.phase == DESCENT:
            _slow_down(then, path[leg - 1], point, along_m, flight, rules, schedule, slower_mps)
        else:
            _speed_up(then, height_m, flight, rules)
        _change_level(now, then, path[knot], aim_to_go_m, floor_m[index], ceiling_m[index], flight)
        if then.phase == TAKEOFF and then.z_m - origin_m >= TAKEOFF_ENDS_M:
            then.phase = CLIMB
        then.guarded = height_m > GUARDED_ABOVE_M
        to_go_m -= now.ground_mps * STEP_S
    return 0, math.nan


@kernel
def _describe(now: Record, point: Record, leg: int, to_go_m: float) -> None:
    now.leg, now.fix, now.mode, now.to_go_m = leg, point.fix, point.mode, to_go_m
    now.inside, now.frozen = point.inside, point.frozen or to_go_m < _FROZEN_WITHIN_M


@kernel
def _aim_at(point: Record, now: Record, radius_m: float) -> None:
    """Swing the leg round to start at the flight, unless its end is too near to turn toward."""
    east_m, north_m = point.x_m - now.x_m, point.y_m - now.y_m
    distance_m = math.sqrt(east_m * east_m + north_m * north_m)
    if distance_m > 2.2 * radius_m:
        point.east, point.north = east_m / distance_m, north_m / distance_m


@kernel
def _along_m(now: Record, point: Record) -> float:
    """How far the leg's end lies ahead, along the leg."""
    along: float = (point.x_m - now.x_m) * point.east + (point.y_m - now.y_m) * point.north
    return along


@kernel
def _right_of_m(now: Record, point: Record) -> float:
    right: float = (now.x_m - point.x_m) * point.north - (now.y_m - point.y_m) * point.east
    return right


@kernel
def _fly_by_radius_m(point: Record, tightest_m: float) -> float:
    """Wider than the tightest turn, which leaves some bank for corrections."""
    radius_m: float = max(point.radius_m, 1.1 * tightest_m)
    return radius_m


@kernel
def _is_time_to_turn(now: Record, point: Record, onward: Record, tightest_m: float) -> bool:
    # Only progress along the leg counts, so a fix inside the turning circle is never orbited.
    along_m, radius_m = _along_m(now, point), _fly_by_radius_m(point, tightest_m)
    half_step_m: float = now.ground_mps * (STEP_S / 2)
    if point.fly_over or along_m > radius_m + half_step_m:
        return along_m <= 0
    cosine = point.east * onward.east + point.north * onward.north
    # Past a right angle the lead shrinks again, to none at 120°, or a reversal would miss its fix.
    lead = (
        math.sqrt(max(1 - cosine, 0.0) / (1 + cosine)) if cosine > 0 else max(1 + 2 * cosine, 0.0)
    )
    return along_m <= radius_m * lead + half_step_m


@kernel
def _steer(now: Record, then: Record, point: Record, tightest_m: float) -> None:
    """Turn onto the arc that would meet the leg at a tangent, and move one step."""
    step_m = now.ground_mps * STEP_S
    right_m = _right_of_m(now, point) + step_m * (now.east * point.north - now.north * point.east)
    cosine = max(1 - abs(right_m) / _fly_by_radius_m(point, tightest_m), 0.0)
    sine = math.sqrt(1 - cosine * cosine)
    gentle_sine = abs(right_m) / (now.ground_mps * _LINE_CAPTURE_S)
    if gentle_sine < sine:
        sine, cosine = gentle_sine, math.sqrt(1 - gentle_sine * gentle_sine)
    sine = math.copysign(sine, -right_m)
    east, north = point.east * cosine + point.north * sine, point.north * cosine - point.east * sine
    turn_rad = east * now.north - north * now.east
    if east * now.east + north * now.north < 0:
        turn_rad = math.copysign(1.0, turn_rad)
    turn_rad = clamp(turn_rad, -step_m / tightest_m, step_m / tightest_m)
    then.east, then.north = turned_right(now.east, now.north, turn_rad)
    then.x_m += step_m * (now.east + then.east) / 2
    then.y_m += step_m * (now.north + then.north) / 2


@kernel
def _is_stable(now: Record, threshold: Record, along_m: float) -> bool:
    above_m = now.z_m - threshold.aim_m - threshold.slope * along_m
    return along_m > _STABLE_FROM_M or (
        abs(above_m) < _STABLE_ABOVE_M and abs(_right_of_m(now, threshold)) < _STABLE_ACROSS_M
    )


@kernel
def _slow_down(
    then: Record,
    passed: Record,
    point: Record,
    along_m: float,
    flight: Record,
    rules: Record,
    schedule: Array,
    slower_mps: float,
) -> None:
    """An arrival's speed: limits, the schedule and speed control, none of which is taken back."""
    if flight.departs == NONE and not then.inside:
        return
    own_mps = flight.start_speed_mps / flight.speed_factor  # Flown until a speed is assigned.
    usual_mps = min(own_mps, passed.speed_mps)
    is_low = then.z_m + 40 * then.climb_mps <= rules.speed_limit_m + 1
    if is_low:
        usual_mps = min(usual_mps, rules.speed_limit_mps)
    if along_m * flight.braking_mps2 < (then.cas_mps - point.speed_mps) * then.ground_mps:
        usual_mps = min(usual_mps, point.speed_mps)
    for index in range(len(schedule)):
        if then.to_go_m < schedule[index].to_go_m:
            usual_mps = min(usual_mps, schedule[index].speed_mps)
    if slower_mps > 0 and then.inside:
        lowest_mps = rules.lowest_far_mps if is_low else rules.lowest_high_mps
        if then.to_go_m < rules.near_m:
            lowest_mps = rules.lowest_near_mps
        reduced_mps = 10 * KT * round((usual_mps - slower_mps) * (0.1 / KT))
        usual_mps = min(usual_mps, max(reduced_mps, lowest_mps))
    if usual_mps < own_mps:
        then.assigned_mps = min(then.assigned_mps, usual_mps)

    wanted_mps = max(min(then.assigned_mps, own_mps) * flight.speed_factor, flight.approach_mps)
    braking_mps2 = flight.braking_mps2
    if then.to_go_m < NO_SPEED_CONTROL_M + 0.5 * NM:
        wanted_mps, braking_mps2 = flight.approach_mps, 1.3 * braking_mps2  # Gear and flaps.
    _approach_speed(then, wanted_mps, is_low, braking_mps2, flight, rules)


@kernel
def _speed_up(then: Record, height_m: float, flight: Record, rules: Record) -> None:
    """The speed of a flight that climbs or cruises."""
    wanted_mps = flight.climb_mps * flight.speed_factor
    if height_m < _ACCELERATE_ABOVE_M:
        wanted_mps = max(flight.initial_climb_mps, then.cas_mps)
    elif flight.lands != NONE and not flight.cruises:
        wanted_mps = min(wanted_mps, _GO_AROUND_MPS)
        then.assigned_mps = _GO_AROUND_MPS
    elif flight.departs == NONE:
        wanted_mps = flight.start_speed_mps
    is_low = then.z_m <= rules.speed_limit_m + 1
    _approach_speed(then, wanted_mps, is_low, 0.06 * G, flight, rules)


@kernel
def _approach_speed(
    then: Record, wanted_mps: float, is_low: bool, rate_mps2: float, flight: Record, rules: Record
) -> None:
    wanted_mps = min(wanted_mps, flight.highest_mps)
    if is_low:
        wanted_mps = min(wanted_mps, max(rules.speed_limit_mps, flight.approach_mps))
    elif then.z_m > 6000:
        wanted_mps = min(wanted_mps, _mach_limit_mps(flight, then.z_m))
    then.cas_mps += clamp(wanted_mps - then.cas_mps, -rate_mps2 * STEP_S, rate_mps2 * STEP_S)


@kernel
def _change_level(
    now: Record,
    then: Record,
    knot: Record,
    to_go_m: float,
    floor_m: float,
    ceiling_m: float,
    flight: Record,
) -> None:
    """Follow the profile between the floor and the ceiling, and note the phase and the level."""
    profile_m = math.inf
    if flight.lands != NONE and (then.inside or flight.departs != NONE):
        profile_m = knot.aim_m + knot.slope * (to_go_m - knot.to_go_m)
    if then.phase in (CLIMB, CRUISE) and max(profile_m, floor_m) < then.z_m:
        then.phase = DESCENT
    if then.phase == DESCENT:
        wanted_m = min(max(profile_m, floor_m), ceiling_m, then.z_m)
        if wanted_m < then.cleared_m - 1 and then.mode != APPROACH:
            published_m = knot.cleared_m if knot.cleared_m <= wanted_m else 300 * (wanted_m // 300)
            then.cleared_m = max(published_m, floor_m)
    else:
        wanted_m = then.cleared_m = min(max(flight.level_m, floor_m), ceiling_m)
        if then.z_m >= max(flight.level_m, floor_m) - 30:
            if flight.cruises:
                then.phase = CRUISE
            elif flight.lands != NONE:
                then.phase = DESCENT  # The climb of a go-around is over.

    if abs(wanted_m - then.z_m) < 2 and abs(then.climb_mps) < 1:
        then.z_m, then.climb_mps = wanted_m, 0.0
        return
    climb_mps = flight.low_climb_rate_mps + min(then.z_m * 1e-4, 1.3) * (
        flight.high_climb_rate_mps - flight.low_climb_rate_mps
    )
    # Thrust that goes into speed is not there for the climb.
    climb_mps -= 0.7 * then.ground_mps * max(then.cas_mps - now.cas_mps, 0.0) * (1 / (G * STEP_S))
    descent_mps = min(then.ground_mps * _STEEPEST_DESCENT, _FASTEST_DESCENT_MPS)
    wanted_mps = clamp((wanted_m - then.z_m) / _LEVEL_CAPTURE_S, -descent_mps, max(climb_mps, 1.5))
    change_mps = _VERTICAL_MPS2 * STEP_S
    then.climb_mps += clamp(wanted_mps - then.climb_mps, -change_mps, change_mps)
    then.z_m += then.climb_mps * STEP_S
