"""The speeds, levels and approach clearance that a flight needs, given as a trial flies."""

import math

from atmsim.compiled import Array, Record, subroutine
from atmsim.control.kernels import paths
from atmsim.control.kernels.model import Model, ahead_m, new_clearance
from atmsim.control.kernels.records import STEP_S
from atmsim.units import KT, NM
from atmsim.world.kernels import profile, records
from atmsim.world.kernels.autopilot import accept
from atmsim.world.kernels.records import (
    DESCENT,
    HEADING,
    HOLD,
    NONE,
    Environment,
)

_DESCENT_NOTICE_S = 8.0
_STEPPED_STEEPNESS = 1.25
_LONGER_STEPS_ABOVE_M = 6000.0
_EXPEDITED_MPS = 7.0
_WORTH_STEEPENING_M = 150.0
_TOO_LOW_SLOPE_SHARE = 0.6
_NO_WIND = (0.0, 0.0)  # For clearances to which the wind makes no difference.
_APPROACH_NOTICE_M = 5 * NM


@subroutine
def give_speed(
    model: Model, environment: Environment, rules: Record, schedule: Array, path: Array, time_s: int
) -> None:
    """An arrival's speed: published ones, the schedule and speed control. None is taken back."""
    aircraft = model.aircraft
    flight = model.flight
    trial = model.trial
    point = path[trial.leg]
    is_inside = is_past_entry(aircraft, point)
    if aircraft.phase == DESCENT and (is_inside or flight.departs != NONE):
        unassigned_mps = aircraft.own_mps / flight.speed_factor
        is_low = profile.is_under_speed_limit(aircraft, environment.rules[0])
        if is_low:
            unassigned_mps = min(unassigned_mps, environment.rules[0].speed_limit_mps)
        speed_mps = min(unassigned_mps, path[trial.leg - 1].speed_mps)
        to_point_m = trial.to_go_m - point.to_go_m - point.hold_m
        slowing_s = (aircraft.cas_mps - point.speed_mps) / flight.braking_mps2
        if aircraft.mode == HOLD or to_point_m < slowing_s * aircraft.ground_mps:
            speed_mps = min(speed_mps, point.speed_mps)
        for index in range(len(schedule)):
            if trial.to_go_m < schedule[index].to_go_m * model.plan.schedule_scale:
                speed_mps = min(speed_mps, schedule[index].speed_mps)
        if trial.slower_mps > 0 and is_inside:
            lowest_mps = rules.lowest_far_mps if is_low else rules.lowest_high_mps
            if trial.to_go_m < rules.near_m:
                lowest_mps = rules.lowest_near_mps
            reduced_mps = 10 * KT * round((speed_mps - trial.slower_mps) * (0.1 / KT))
            sooner_mps = min(speed_mps, trial.assigned_mps, max(reduced_mps, lowest_mps))
            later_mps = min(speed_mps, trial.assigned_mps, max(reduced_mps + 10 * KT, lowest_mps))
            speed_mps = sooner_mps
            if trial.spared_so_far_s < trial.spared_s:
                trial.spared_so_far_s += STEP_S * (later_mps - sooner_mps) / aircraft.cas_mps
                speed_mps = later_mps
        if speed_mps < min(unassigned_mps, trial.assigned_mps) - 0.5:
            trial.assigned_mps = speed_mps
    if trial.assigned_mps != aircraft.assigned_mps:
        new_clearance(model, records.TO_SPEED, time_s).speed_mps = trial.assigned_mps
        aircraft.assigned_mps = trial.assigned_mps


@subroutine
def is_past_entry(aircraft: Record, point: Record) -> bool:
    """Whether an arrival that is flying to this point has entered. It can hold at its entry."""
    is_past: bool = point.inside or (aircraft.mode == HOLD and aircraft.hold_laps > 0)
    return is_past


@subroutine
def give_level(
    model: Model,
    environment: Environment,
    path: Array,
    floor_m: float,
    ceilings_m: Array,
    time_s: int,
) -> None:
    """Clear the flight up or down when it is time. `ceilings_m` starts at the present sample."""
    aircraft = model.aircraft
    if aircraft.is_on_glide_path:
        return
    step_m = environment.rules[0].level_step_m
    altitude_m = aircraft.intended_m
    level_m, slope = _next_descent(model, path)
    is_under_traffic = aircraft.lands != NONE and ceilings_m[0] < altitude_m - 1
    if is_under_traffic:
        level_m = min(level_m, _bottom_of_ramp_m(ceilings_m), aircraft.cleared_m)
        slope = max(slope, _EXPEDITED_MPS / aircraft.ground_mps)
    level_m = max(level_m, floor_m)
    slope = min(slope, profile.STEEPEST_DESCENT)

    if level_m < altitude_m - profile.AT_LEVEL_M:
        level_m = max(level_m, _next_step_m(model, level_m, step_m))
        is_due = floor_m > aircraft.cleared_m + 1 or _needs_descent(aircraft, level_m, slope)
    elif aircraft.phase == DESCENT:
        level_m = floor_m
        is_first = time_s == model.trial.start * STEP_S
        is_inside = is_past_entry(aircraft, path[model.trial.leg])
        if is_first and is_inside and slope < _TOO_LOW_SLOPE_SHARE * model.flight.descent_slope:
            # Its path has become longer, so it should stop its descent.
            level_m = max(level_m, paths.level_at_or_below(_level_off_m(aircraft), step_m))
        is_due = level_m > aircraft.cleared_m + 1
    else:
        if aircraft.is_going_around:
            step_m /= 2  # Near the ground there may be no whole level to stop at.
        level_m = min(max(aircraft.top_m, floor_m), paths.level_at_or_below(ceilings_m[0], step_m))
        is_given = abs(level_m - aircraft.cleared_m) < 1
        is_due = not is_given and level_m >= altitude_m - profile.AT_LEVEL_M
    if is_due:
        clearance = new_clearance(model, records.TO_LEVEL, time_s)
        clearance.level_m = level_m
        clearance.is_steady = is_under_traffic
        if level_m < altitude_m and slope > 0:
            clearance.distance_m = (altitude_m - level_m) / slope
        accept(aircraft, model.flight, environment, clearance, _NO_WIND)


@subroutine
def _level_off_m(aircraft: Record) -> float:
    """The highest altitude at which a descending aircraft could level off smoothly."""
    rate_mps = max(-aircraft.intended_climb_mps, 0.0)
    rounding_out_m = rate_mps * rate_mps / (2 * profile.LEVEL_OFF_MPS2)
    altitude_m: float = aircraft.intended_m - rounding_out_m - _DESCENT_NOTICE_S * rate_mps
    return altitude_m


@subroutine
def _needs_descent(aircraft: Record, level_m: float, slope: float) -> bool:
    """Whether the aircraft is about to level off above a level, or is descending too gently."""
    level_off_m = _level_off_m(aircraft)
    if level_m < aircraft.cleared_m - 1 and level_off_m < aircraft.cleared_m + profile.AT_LEVEL_M:
        return True
    is_too_gentle: bool = slope > 1.25 * aircraft.descent_slope
    return is_too_gentle and level_off_m > level_m + _WORTH_STEEPENING_M


@subroutine
def _next_step_m(model: Model, goal_m: float, step_m: float) -> float:
    """The lowest level that one clearance gives. It leaves no small step to `goal_m` over."""
    altitude_m = model.aircraft.intended_m
    most_m = model.plan.step_down_m
    if altitude_m > _LONGER_STEPS_ABOVE_M:
        most_m *= 2
    level_m = paths.level_at_or_below(altitude_m - most_m, step_m)
    return goal_m if level_m < goal_m + 1.5 * step_m else level_m


@subroutine
def _next_descent(model: Model, path: Array) -> tuple[float, float]:
    """The level that an arrival should now leave for, or infinity, and the gradient to it."""
    aircraft = model.aircraft
    trial = model.trial
    may_descend = is_past_entry(aircraft, path[trial.leg]) or model.flight.departs != NONE
    if aircraft.lands == NONE or not may_descend:
        return math.inf, 0.0
    notice_m = _DESCENT_NOTICE_S * aircraft.ground_mps
    trial.constraint = max(trial.constraint, trial.leg)
    while trial.constraint < len(path) - 1:
        point = path[trial.constraint]
        is_held_at = aircraft.mode == HOLD and trial.constraint == trial.leg
        is_ahead = is_held_at or trial.to_go_m - notice_m > point.to_go_m
        if is_ahead and not math.isnan(point.cleared_m):
            distance_m = 0.0 if is_held_at else trial.to_go_m - point.to_go_m - point.hold_m
            is_due, slope = _descent_to(model, point, distance_m)
            return point.cleared_m if is_due else math.inf, slope
        trial.constraint += 1
    return math.inf, model.flight.descent_slope


@subroutine
def _descent_to(model: Model, point: Record, distance_m: float) -> tuple[bool, float]:
    """Whether it is time to descend for a point that is this far ahead, and at what gradient."""
    aircraft = model.aircraft
    plan = model.plan
    own_slope = model.flight.descent_slope
    shortest_m = 30 * aircraft.ground_mps
    above_m = aircraft.intended_m - point.aim_m
    # A crew plans to be down early, to have room for slowing, or late, to save fuel.
    early_m = min(plan.early_m, 0.5 * distance_m) if point.on_localiser else 0.0
    notice_m = _DESCENT_NOTICE_S * aircraft.ground_mps
    is_due = above_m >= own_slope * (distance_m - early_m - notice_m)
    is_last_step = aircraft.intended_m - point.cleared_m < plan.step_down_m + 450
    if is_last_step:
        early_m = 0.0
    slope = above_m / max(distance_m - early_m, shortest_m)
    if plan.is_stepped:
        if is_due and slope < _STEPPED_STEEPNESS * own_slope:
            slope = _STEPPED_STEEPNESS * own_slope
    elif aircraft.intended_climb_mps < -1 and slope > 1.2 * profile.SHALLOWEST_DESCENT:
        is_due = True  # A descent that has begun goes on, if more shallowly.
    return is_due, slope


@subroutine
def _bottom_of_ramp_m(ceilings_m: Array) -> float:
    """A ceiling slopes down to the level that passes under other traffic."""
    index = 0
    while index + 1 < len(ceilings_m) and ceilings_m[index + 1] <= ceilings_m[index]:
        index += 1
    bottom_m: float = ceilings_m[index]
    return bottom_m


@subroutine
def give_approach(
    model: Model, environment: Environment, path: Array, floor_m: float, time_s: int
) -> None:
    """Clear an arrival for the approach, and for the glide path once no traffic is below it."""
    aircraft = model.aircraft
    leg = model.trial.leg
    point = path[leg]
    has_floor = floor_m > -math.inf
    if aircraft.is_cleared_for_approach and (has_floor or aircraft.may_follow_glide_path):
        return
    if not point.is_final:
        if not path[leg + 1].is_final or point.hold_m > 0 or aircraft.mode == HOLD:
            return
        if aircraft.mode == HEADING and not point.on_localiser:
            return
        if ahead_m(aircraft, point) > _APPROACH_NOTICE_M:
            return
    if has_floor and aircraft.mode != HEADING and leg < len(path) - 1:
        return
    clearance = new_clearance(model, records.TO_APPROACH, time_s)
    if has_floor:
        clearance.level_m = aircraft.cleared_m
    accept(aircraft, model.flight, environment, clearance, _NO_WIND)
