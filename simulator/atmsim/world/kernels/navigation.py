"""The autopilot's lateral channel: it follows a route, a heading, a hold or the localiser.

In every mode but HEADING and FREE the aircraft flies a leg: a line that ends at its target.
"""

import math

from atmsim.compiled import Record, large_subroutine, subroutine
from atmsim.units import NM
from atmsim.world.kernels.air import Vector, clamp, length, turn_radius_m, unit
from atmsim.world.kernels.records import (
    APPROACH,
    BASE,
    CROSSWIND,
    ENDED,
    HEADING,
    HOLD,
    INBOUND,
    NONE,
    OUTBOUND,
    ROUTE,
    TAKEOFF,
    Environment,
)

FLY_BY_RADII = 1.1  # Turns are laid out wider than the tightest, to leave bank for corrections.
ROLL_IN_S = 3.0  # A turn starts this much early, because the aircraft takes time to bank.

_TURN_ONSET_RPS2 = math.radians(0.8)
_GENTLE_TURN_ONSET_RPS2 = math.radians(0.4)
_HEADING_CAPTURE_S = 10.0  # A small change of heading is flown with little bank.
_HOLDING_BANK_TANGENT = math.tan(math.radians(30))
_LINE_CAPTURE_S = 10.0
_LOCALISER_RANGE_M = 35 * NM
_ON_LOCALISER_M = 150.0
_WIDEST_INTERCEPT_COSINE = -0.5
_SAME_PLACE_M = 1.0


@subroutine
def along_m(aircraft: Record, x_m: float, y_m: float, east: float, north: float) -> float:
    """How far a place lies ahead of the aircraft, measured in the direction (east, north)."""
    ahead_m: float = (x_m - aircraft.x_m) * east + (y_m - aircraft.y_m) * north
    return ahead_m


@subroutine
def right_m(aircraft: Record, x_m: float, y_m: float, east: float, north: float) -> float:
    """How far the aircraft is to the right of the line through a place in that direction."""
    beside_m: float = (aircraft.x_m - x_m) * north - (aircraft.y_m - y_m) * east
    return beside_m


@subroutine
def to_threshold_m(aircraft: Record, runway: Record) -> float:
    """How far the threshold lies ahead, along the runway's centreline."""
    return along_m(aircraft, runway.x_m, runway.y_m, runway.east, runway.north)


@subroutine
def right_of_centreline_m(aircraft: Record, runway: Record) -> float:
    """How far the aircraft is to the right of the runway's extended centreline."""
    return right_m(aircraft, runway.x_m, runway.y_m, runway.east, runway.north)


@subroutine
def to_target_m(aircraft: Record) -> float:
    """How far the target lies ahead, along the leg."""
    return along_m(
        aircraft,
        aircraft.target_x_m,
        aircraft.target_y_m,
        aircraft.course_east,
        aircraft.course_north,
    )


@subroutine
def is_at(point: Record, x_m: float, y_m: float) -> bool:
    """Whether a point is at this place."""
    is_same: bool = abs(point.x_m - x_m) + abs(point.y_m - y_m) < _SAME_PLACE_M
    return is_same


@subroutine
def is_bound_for(aircraft: Record, point: Record) -> bool:
    """Whether the aircraft is finding its own way to a point, or is holding there."""
    if aircraft.mode == HOLD:
        return is_at(point, aircraft.hold_x_m, aircraft.hold_y_m)
    return aircraft.mode == ROUTE and is_at(point, aircraft.target_x_m, aircraft.target_y_m)


@subroutine
def turn_lead(cosine: float) -> float:
    """How many radii before a corner a fly-by turn begins, from the cosine of its angle."""
    if cosine > 0:
        return math.sqrt(max(1 - cosine, 0.0) / (1 + cosine))
    # Past a right angle the lead shrinks again, to none at 120°, or a reversal would miss its fix.
    return max(1 + 2 * cosine, 0.0)


@subroutine
def _is_in_pattern(aircraft: Record) -> bool:
    is_in: bool = aircraft.mode == HOLD and aircraft.hold_laps > 0
    return is_in


@subroutine
def _tightest_radius_m(aircraft: Record, flight: Record) -> float:
    """In a hold a crew banks further than usual, to keep to the pattern in a tailwind."""
    bank_tangent = _HOLDING_BANK_TANGENT if _is_in_pattern(aircraft) else flight.bank_tangent
    return turn_radius_m(aircraft.ground_mps, bank_tangent)


@subroutine
def _fly_by_radius_m(aircraft: Record, flight: Record) -> float:
    tightest_m = _tightest_radius_m(aircraft, flight)
    if _is_in_pattern(aircraft):
        pattern_m: float = aircraft.hold_radius_m
        return max(tightest_m, pattern_m)
    return FLY_BY_RADII * tightest_m


@subroutine
def turn_distance_m(aircraft: Record, flight: Record, lead: float) -> float:
    """How far before a corner the turn begins, for a `turn_lead`."""
    if lead == 0:
        return 0.0
    distance_m: float = _fly_by_radius_m(aircraft, flight) * lead + ROLL_IN_S * aircraft.ground_mps
    return distance_m


@subroutine
def hold_entry_m(aircraft: Record, flight: Record) -> float:
    """The entry to a hold begins this far before its fix, ahead of any fly-by turn there."""
    distance_m: float = turn_distance_m(aircraft, flight, 1.0) + 2 * aircraft.ground_mps
    return distance_m


@large_subroutine
def fly_direct(aircraft: Record, environment: Environment, x_m: float, y_m: float) -> None:
    """Head straight for a place, and follow the route from there."""
    aircraft.mode = ROUTE
    aircraft.is_off_route = True
    if aircraft.route != NONE:
        span = environment.routes[aircraft.route]
        # The waypoint just passed counts too, since a clearance can come a moment late.
        for index in range(max(aircraft.waypoint - 1, span.first), span.last + 1):
            if is_at(environment.waypoints[index], x_m, y_m):
                aircraft.waypoint = index
                aircraft.is_off_route = False
                break
    aircraft.target_x_m = x_m
    aircraft.target_y_m = y_m
    aircraft.course_east, aircraft.course_north = unit(x_m - aircraft.x_m, y_m - aircraft.y_m)
    aircraft.is_direct = True
    prepare_turn(aircraft, environment)


@subroutine
def prepare_turn(aircraft: Record, environment: Environment) -> None:
    """Work out the lead of the turn at the target, onto the route's next leg."""
    aircraft.turn_lead = 0.0
    if aircraft.is_off_route or aircraft.waypoint == environment.routes[aircraft.route].last:
        return
    point = environment.waypoints[aircraft.waypoint]
    if not point.fly_over:
        onward = environment.waypoints[aircraft.waypoint + 1]
        east, north = unit(onward.x_m - point.x_m, onward.y_m - point.y_m)
        aircraft.turn_lead = turn_lead(east * aircraft.course_east + north * aircraft.course_north)


@subroutine
def keep_heading(aircraft: Record, wind_mps: Vector) -> None:
    """Fly on with the present heading."""
    aircraft.mode = HEADING
    aircraft.course_east, aircraft.course_north = unit(
        aircraft.east * aircraft.ground_mps - wind_mps[0],
        aircraft.north * aircraft.ground_mps - wind_mps[1],
    )


@subroutine
def hold_radius_m(flight: Record, tas_mps: float) -> float:
    """The radius of a holding pattern's turns."""
    return FLY_BY_RADII * turn_radius_m(tas_mps, flight.bank_tangent)


@subroutine
def navigate(aircraft: Record, flight: Record, environment: Environment, wind_mps: Vector) -> None:
    """Capture the localiser, or go on to the next leg, if it is time to."""
    if aircraft.is_cleared_for_approach and aircraft.mode != APPROACH:
        _capture_localiser(aircraft, flight, environment)
    if aircraft.mode not in (ROUTE, HOLD):
        return
    # Only progress along the leg counts, so a fix inside the turning circle is never orbited.
    ahead_m = to_target_m(aircraft)
    if aircraft.mode == HOLD and not aircraft.holding:
        aircraft.holding = ahead_m <= hold_entry_m(aircraft, flight)
    if ahead_m > turn_distance_m(aircraft, flight, aircraft.turn_lead):
        return
    if aircraft.mode == HOLD and not (aircraft.leaves_hold and aircraft.hold_leg == INBOUND):
        _next_hold_leg(aircraft, environment)
    else:
        _next_route_leg(aircraft, environment, wind_mps)


@large_subroutine
def _next_route_leg(aircraft: Record, environment: Environment, wind_mps: Vector) -> None:
    aircraft.holding = False
    if aircraft.route == NONE:
        keep_heading(aircraft, wind_mps)
        return
    if not aircraft.is_off_route:
        if aircraft.waypoint == environment.routes[aircraft.route].last:
            keep_heading(aircraft, wind_mps)  # Over a runway, it has no clearance to land.
            if aircraft.lands == NONE:
                aircraft.stage = ENDED
            return
        aircraft.waypoint += 1
    point = environment.waypoints[aircraft.waypoint]
    east, north = unit(point.x_m - aircraft.target_x_m, point.y_m - aircraft.target_y_m)
    # After a turn that overshoots the leg, crews head for the next fix and do not weave back.
    cosine = east * aircraft.course_east + north * aircraft.course_north
    overshoots = cosine < (0.9 if aircraft.turn_lead == 0 else -0.2)
    aircraft.is_direct = aircraft.is_off_route or (overshoots and not point.is_final)
    aircraft.mode = ROUTE
    aircraft.is_off_route = False
    aircraft.target_x_m = point.x_m
    aircraft.target_y_m = point.y_m
    aircraft.course_east = east
    aircraft.course_north = north
    prepare_turn(aircraft, environment)


@large_subroutine
def _next_hold_leg(aircraft: Record, environment: Environment) -> None:
    """The racetrack is flown as a rectangle whose fly-by turns meet."""
    leg = (aircraft.hold_leg + 1) % 4
    east = aircraft.hold_east
    north = aircraft.hold_north
    side = aircraft.hold_turn
    radius_m = aircraft.hold_radius_m
    # The leg's end, measured from the fix along the inbound course and to the holding side.
    ahead_m = -aircraft.hold_length_m - radius_m
    aside_m = 0.0
    if leg == CROSSWIND:
        aircraft.hold_laps += 1
        ahead_m = radius_m
        aside_m = 2 * radius_m
        aircraft.course_east = side * north
        aircraft.course_north = -side * east
    elif leg == OUTBOUND:
        aside_m = 2 * radius_m
        aircraft.course_east = -east
        aircraft.course_north = -north
    elif leg == BASE:
        # The outbound leg decided where this one lies.
        ahead_m = (aircraft.target_x_m - aircraft.hold_x_m) * east
        ahead_m += (aircraft.target_y_m - aircraft.hold_y_m) * north
        aircraft.course_east = -side * north
        aircraft.course_north = side * east
    else:
        ahead_m = 0.0
        aircraft.course_east = east
        aircraft.course_north = north
    aircraft.hold_leg = leg
    aircraft.target_x_m = aircraft.hold_x_m + ahead_m * east + side * aside_m * north
    aircraft.target_y_m = aircraft.hold_y_m + ahead_m * north - side * aside_m * east
    aircraft.is_direct = False
    aircraft.turn_lead = 0.0 if leg == INBOUND else 1.0
    if leg == INBOUND and aircraft.leaves_hold:
        prepare_turn(aircraft, environment)


@subroutine
def _capture_localiser(aircraft: Record, flight: Record, environment: Environment) -> None:
    """From a heading or a direct to the centreline, where it meets it; else on the final legs."""
    if aircraft.mode == HOLD:
        return
    runway = environment.runways[aircraft.lands]
    is_on_last_leg = False
    if aircraft.mode == ROUTE:
        if aircraft.is_off_route:
            east_m = aircraft.target_x_m - runway.x_m
            north_m = aircraft.target_y_m - runway.y_m
            if abs(east_m * runway.north - north_m * runway.east) > _ON_LOCALISER_M:
                return
        elif environment.waypoints[aircraft.waypoint].is_final:
            is_on_last_leg = aircraft.waypoint == environment.routes[aircraft.route].last
        else:
            return
    if not is_on_last_leg:
        cosine = aircraft.east * runway.east + aircraft.north * runway.north
        is_in_range = 0 < to_threshold_m(aircraft, runway) < _LOCALISER_RANGE_M
        if cosine < _WIDEST_INTERCEPT_COSINE or not is_in_range:
            return
        beside_m = right_of_centreline_m(aircraft, runway)
        rightward = aircraft.east * runway.north - aircraft.north * runway.east
        capture_m = _ON_LOCALISER_M
        if beside_m * rightward < 0:
            radius_m = _fly_by_radius_m(aircraft, flight)
            rolling_m = ROLL_IN_S * aircraft.ground_mps * abs(rightward)
            capture_m = max(capture_m, radius_m * (1 - cosine) + rolling_m)
        if abs(beside_m) > capture_m:
            return
    aircraft.mode = APPROACH
    aircraft.target_x_m = runway.x_m
    aircraft.target_y_m = runway.y_m
    aircraft.course_east = runway.east
    aircraft.course_north = runway.north
    aircraft.is_direct = False
    aircraft.turn = 0


@subroutine
def track_error(aircraft: Record, flight: Record, wind_mps: Vector) -> Vector:
    """The sine and the cosine of the turn to the right onto the track that is wanted now."""
    if aircraft.mode == HEADING:
        east, north = unit(
            aircraft.course_east * aircraft.tas_mps + wind_mps[0],
            aircraft.course_north * aircraft.tas_mps + wind_mps[1],
        )
    else:
        east, north = _track_onto_leg(aircraft, flight)
    sine = east * aircraft.north - north * aircraft.east
    cosine = east * aircraft.east + north * aircraft.north
    return sine, cosine


@subroutine
def _track_onto_leg(aircraft: Record, flight: Record) -> Vector:
    """The track along the arc that meets the leg at a tangent."""
    radius_m = _fly_by_radius_m(aircraft, flight)
    if aircraft.is_direct:
        # The leg swings round with the aircraft, unless its end is too near to turn toward.
        east_m = aircraft.target_x_m - aircraft.x_m
        north_m = aircraft.target_y_m - aircraft.y_m
        distance_m = length(east_m, north_m)
        if distance_m > 2 * radius_m:
            aircraft.course_east = east_m / distance_m
            aircraft.course_north = north_m / distance_m
    east = aircraft.course_east
    north = aircraft.course_north
    beside_m = right_m(aircraft, aircraft.target_x_m, aircraft.target_y_m, east, north)
    rightward_mps = aircraft.ground_mps * (aircraft.east * north - aircraft.north * east)
    beside_m += ROLL_IN_S * rightward_mps
    cosine = max(1 - abs(beside_m) / radius_m, 0.0)
    gentle_sine = abs(beside_m) / (aircraft.ground_mps * _LINE_CAPTURE_S)
    squared_sine = min(1 - cosine * cosine, gentle_sine * gentle_sine)
    sine = math.copysign(math.sqrt(squared_sine), -beside_m)
    cosine = math.sqrt(1 - squared_sine)
    return east * cosine + north * sine, north * cosine - east * sine


@subroutine
def bank(aircraft: Record, flight: Record, error: Vector, step_s: float) -> None:
    """Set the rate of turn for the next step, from the `track_error`."""
    if aircraft.phase == TAKEOFF:
        return  # It is too low to turn.
    sine, cosine = error
    if cosine > 0 and sine * aircraft.turn >= 0:
        aircraft.turn = 0  # From here on, the side that it was told is the shorter way.
    if aircraft.turn != 0:
        sine = float(aircraft.turn)
    elif cosine < 0:
        sine = math.copysign(1.0, sine)
    most_rps = aircraft.ground_mps / _tightest_radius_m(aircraft, flight)
    is_free_to_turn = aircraft.mode == HEADING or (aircraft.mode == ROUTE and aircraft.is_direct)
    capture_s = _HEADING_CAPTURE_S if is_free_to_turn else ROLL_IN_S
    wanted_rps = clamp(sine / (capture_s - 1 + step_s), -most_rps, most_rps)
    most_change_rps = (_GENTLE_TURN_ONSET_RPS2 if is_free_to_turn else _TURN_ONSET_RPS2) * step_s
    aircraft.turn_rps += clamp(wanted_rps - aircraft.turn_rps, -most_change_rps, most_change_rps)
