"""The headings, directs and holds that take an aircraft along a path, given as a trial flies."""

import math

from atmsim.compiled import Array, Record, large_subroutine, subroutine
from atmsim.control.kernels import paths
from atmsim.control.kernels.model import Model, ahead_m, new_clearance
from atmsim.world.kernels import navigation, records
from atmsim.world.kernels.air import (
    Vector,
    clamp,
    heading_for_track,
    length,
    turn_radius_m,
    unit,
)
from atmsim.world.kernels.autopilot import accept, holding_leg_s
from atmsim.world.kernels.records import (
    ALONG_ROUTE,
    APPROACH,
    BASE,
    BY_ROUTE,
    BY_VECTORS,
    HEADING,
    HOLD,
    INBOUND,
    LEFT,
    RIGHT,
    ROUTE,
    Environment,
)

MOST_LAPS = 16

_HEADING_STEP_DEG = 5
_SAME_HEADING_COSINE = math.cos(math.radians(3.5))
_NEW_VECTOR_COSINE = math.cos(math.radians(12))
_UNCLEAR_TURN_COSINE = math.cos(math.radians(150))
_TIMED_LEG_SHARES = (0.6, 1.5)  # Of a standard leg.
_LEG_DOUBT_M = 150.0  # A descending flight can be this far above or below its plan.
_LAST_MOMENT_S = 4.0  # Nothing is changed at a fix that is nearer than this.


@subroutine
def awaits_localiser(aircraft: Record) -> bool:
    """Whether the aircraft is on a heading from which it is to capture the localiser."""
    is_waiting: bool = aircraft.mode == HEADING and aircraft.is_cleared_for_approach
    return is_waiting


@subroutine
def give_lateral(
    model: Model, environment: Environment, path: Array, route: Array, wind_mps: Vector, time_s: int
) -> None:
    """Follow the aircraft along the path, and give it the next heading, direct or hold."""
    aircraft = model.aircraft
    trial = model.trial
    if trial.leg == 0 or (trial.leg < len(path) - 1 and _is_leg_over(model, path)):
        trial.leg += 1
        trial.has_held = False
        trial.last_lap = 0
        if aircraft.mode != APPROACH and not awaits_localiser(aircraft):
            _start_leg(model, environment, path[trial.leg], wind_mps, time_s)
        trial.is_bound = navigation.is_bound_for(aircraft, path[trial.leg])
    point = path[trial.leg]
    if point.hold_m > 0 or aircraft.mode == HOLD:
        _manage_hold(model, environment, point, route[point.index], wind_mps, time_s)


@subroutine
def _is_leg_over(model: Model, path: Array) -> bool:
    aircraft = model.aircraft
    point = path[model.trial.leg]
    if model.trial.is_bound and aircraft.mode != APPROACH:
        if not navigation.is_bound_for(aircraft, point):
            return True
        is_left_to_crew = path[model.trial.leg + 1].reached_by in (BY_ROUTE, ALONG_ROUTE)
        if is_left_to_crew or point.hold_m > 0 or aircraft.mode == HOLD:
            return False
    turn_m = navigation.turn_distance_m(aircraft, model.flight, point.turn_lead)
    return ahead_m(aircraft, point) <= turn_m


@large_subroutine
def _start_leg(
    model: Model, environment: Environment, point: Record, wind_mps: Vector, time_s: int
) -> None:
    aircraft = model.aircraft
    if point.reached_by == BY_VECTORS:
        _give_heading(model, environment, (point.east, point.north), wind_mps, time_s)
        return
    if point.reached_by == ALONG_ROUTE and aircraft.mode in (ROUTE, HOLD):
        return
    toward = unit(point.x_m - aircraft.x_m, point.y_m - aircraft.y_m)
    turn = _side_to_name(aircraft, toward)
    is_on_its_way = turn == 0 or aircraft.mode == HOLD or aircraft.is_cleared_for_approach
    if navigation.is_bound_for(aircraft, point) and is_on_its_way:
        return
    clearance = new_clearance(model, records.TO_DIRECT, time_s)
    clearance.x_m = point.x_m
    clearance.y_m = point.y_m
    clearance.fix = point.fix
    clearance.turn = turn
    accept(aircraft, model.flight, environment, clearance, wind_mps)


@subroutine
def _side_to_name(aircraft: Record, track: Vector) -> int:
    """Near a reversal a crew could turn either way, so the clearance says which."""
    if track[0] * aircraft.east + track[1] * aircraft.north > _UNCLEAR_TURN_COSINE:
        return 0
    return RIGHT if track[0] * aircraft.north - track[1] * aircraft.east > 0 else LEFT


@subroutine
def _bearing_deg(east: float, north: float) -> float:
    degrees = math.degrees(math.atan2(east, north))
    return float((_HEADING_STEP_DEG * round(degrees / _HEADING_STEP_DEG) - 1) % 360 + 1)


@large_subroutine
def _give_heading(
    model: Model, environment: Environment, track: Vector, wind_mps: Vector, time_s: int
) -> None:
    """Give the heading that makes good a track in the forecast wind."""
    aircraft = model.aircraft
    east, north = heading_for_track(aircraft.tas_mps, track[0], track[1], wind_mps)
    cosine = east * aircraft.course_east + north * aircraft.course_north
    if aircraft.mode == HEADING and cosine > _SAME_HEADING_COSINE:
        return
    clearance = new_clearance(model, records.TO_HEADING, time_s)
    clearance.heading_deg = _bearing_deg(east, north)
    clearance.turn = _side_to_name(aircraft, track)
    accept(aircraft, model.flight, environment, clearance, wind_mps)


@subroutine
def correct_vector(
    model: Model, environment: Environment, point: Record, wind_mps: Vector, time_s: int
) -> None:
    """Give a new heading if a wide turn or the wind has the aircraft aim beside its point."""
    aircraft = model.aircraft
    if aircraft.mode != HEADING or aircraft.is_cleared_for_approach:
        return
    east_m = point.x_m - aircraft.x_m
    north_m = point.y_m - aircraft.y_m
    distance_m = length(east_m, north_m)
    is_astray = east_m * aircraft.east + north_m * aircraft.north < _NEW_VECTOR_COSINE * distance_m
    if is_astray and distance_m > 3 * turn_radius_m(aircraft.ground_mps, model.flight.bank_tangent):
        _give_heading(model, environment, unit(east_m, north_m), wind_mps, time_s)


@large_subroutine
def _manage_hold(
    model: Model,
    environment: Environment,
    point: Record,
    waypoint: Record,
    wind_mps: Vector,
    time_s: int,
) -> None:
    """Send the aircraft into a hold, or decide as it turns inbound whether it leaves."""
    aircraft = model.aircraft
    trial = model.trial
    to_fix_m = ahead_m(aircraft, point)
    entry_m = navigation.hold_entry_m(aircraft, model.flight)
    last_moment_m = _LAST_MOMENT_S * aircraft.ground_mps
    if aircraft.mode != HOLD:
        is_due = last_moment_m < to_fix_m <= entry_m
    elif aircraft.hold_leg == INBOUND:
        is_due = to_fix_m > entry_m + last_moment_m
    else:
        is_due = aircraft.hold_leg == BASE
    if not is_due:
        return
    if point.hold_m > 0 and not trial.has_held:
        clearance = new_clearance(model, records.TO_HOLD, time_s)
        laps = _describe_hold(clearance, model, point, waypoint)
        accept(aircraft, model.flight, environment, clearance, wind_mps)
        trial.has_held = True
        trial.last_lap = aircraft.hold_laps + laps
    elif (
        aircraft.mode == HOLD and aircraft.hold_laps >= trial.last_lap and not aircraft.leaves_hold
    ):
        clearance = new_clearance(model, records.TO_RESUME, time_s)
        clearance.fix = point.fix
        accept(aircraft, model.flight, environment, clearance, wind_mps)


@subroutine
def _is_leg_in_doubt(aircraft: Record) -> bool:
    """Whether an aircraft is climbing or descending through the level at which legs lengthen."""
    lower_s = holding_leg_s(aircraft.intended_m - _LEG_DOUBT_M)
    higher_s = holding_leg_s(aircraft.intended_m + _LEG_DOUBT_M)
    return bool(lower_s != higher_s and aircraft.intended_climb_mps != 0)


@subroutine
def _describe_hold(clearance: Record, model: Model, point: Record, waypoint: Record) -> int:
    """Give the published hold, and return the number of laps that add the point's track.

    Unless the point says how many they are, their legs are timed to suit.
    """
    aircraft = model.aircraft
    laps = point.hold_laps
    if not laps:
        turns_m, leg_m = paths.holding_lap_m(waypoint, model.flight, aircraft.intended_m)
        if aircraft.mode == HOLD:
            turns_m = 2 * math.pi * aircraft.hold_radius_m
        laps = min(max(round(point.hold_m / (turns_m + 2 * leg_m)), 1), MOST_LAPS)
        shortest, longest = _TIMED_LEG_SHARES
        timed_m = (point.hold_m / laps - turns_m) / 2
        clearance.distance_m = clamp(timed_m, shortest * leg_m, longest * leg_m)
    elif _is_leg_in_doubt(aircraft):
        # A crew that chose the other length than its plan would stray through the whole stack.
        _, clearance.distance_m = paths.holding_lap_m(waypoint, model.flight, aircraft.intended_m)
    clearance.heading_deg = (round(waypoint.hold_inbound_deg) - 1) % 360 + 1
    clearance.x_m = point.x_m
    clearance.y_m = point.y_m
    clearance.fix = point.fix
    clearance.turn = waypoint.hold_turn
    clearance.speed_mps = paths.holding_speed_mps(waypoint, model.flight)
    return int(laps)
