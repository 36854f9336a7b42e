"""The crew and its autopilot: what a clearance changes, and one second of flight without noise.

A controller predicts with these same functions, on a copy of the aircraft.
"""

import math

from atmsim.compiled import Record, large_subroutine, subroutine
from atmsim.units import FT, KT
from atmsim.world.kernels import navigation, profile, records, runway
from atmsim.world.kernels.air import (
    Vector,
    clamp,
    ground_speed_mps,
    heading_for_track,
    speed_ratio,
    turned_right,
)
from atmsim.world.kernels.records import (
    APPROACH,
    CLIMB,
    FLYING,
    FREE,
    HEADING,
    HOLD,
    INBOUND,
    LINED_UP,
    NONE,
    RIGHT,
    ROLLING_OUT,
    ROUTE,
    TAKEOFF,
    TAKING_OFF,
    Environment,
)

_GO_AROUND_REACTION_S = 4
_CIRCUIT_MPS = 220 * KT
_HOLDING_MPS = 230 * KT
_LONGER_LEGS_ABOVE_M = 14_050 * FT
_ALTITUDE_CORRECTION_S = 5.0
# A crew goes around if it is not on the glide path and the centreline this near the threshold.
_STABLE_BY_M = 1000.0
_STABLE_ACROSS_M = 150.0
_STABLE_ABOVE_M = 60.0


@subroutine
def reaction_s(flight: Record, kind: int) -> int:
    """The time from a clearance of this kind until the crew acts on it."""
    usual_s: int = flight.reaction_s
    if kind == records.TO_TAKE_OFF:
        return int(flight.takeoff_reaction_s)
    if kind == records.TO_GO_AROUND:
        return min(usual_s, _GO_AROUND_REACTION_S)
    return usual_s


@large_subroutine
def accept(
    aircraft: Record, flight: Record, environment: Environment, clearance: Record, wind_mps: Vector
) -> None:
    """Set the autopilot as a clearance says."""
    kind = clearance.kind
    if aircraft.stage > FLYING:
        return
    aircraft.has_been_cleared = True
    if kind == records.TO_TAKE_OFF:
        if aircraft.stage == LINED_UP:
            aircraft.stage = TAKING_OFF
            aircraft.phase = TAKEOFF
    elif kind == records.TO_LEVEL:
        _set_level(aircraft, flight, clearance.level_m, clearance.distance_m)
        aircraft.descends_steadily = clearance.is_steady
    elif kind == records.TO_SPEED:
        aircraft.assigned_mps = clearance.speed_mps
    elif kind in (records.TO_APPROACH, records.TO_LAND):
        aircraft.is_cleared_for_approach = True
        aircraft.may_follow_glide_path = math.isnan(clearance.level_m)
        if not aircraft.may_follow_glide_path:
            aircraft.cleared_m = clearance.level_m
            aircraft.is_on_glide_path = False
    elif kind == records.TO_GO_AROUND:
        if aircraft.stage == FLYING:
            _go_around(aircraft, flight, environment, wind_mps)
    elif kind == records.TO_RUNWAY:
        _change_route(aircraft, environment, clearance.route, wind_mps)
    else:
        _set_lateral_mode(aircraft, flight, environment, clearance)


@subroutine
def _set_level(aircraft: Record, flight: Record, level_m: float, over_m: float) -> None:
    aircraft.cleared_m = aircraft.next_level_m = level_m
    aircraft.corrects_altitude = True
    aircraft.is_on_glide_path = False
    if level_m >= aircraft.intended_m and aircraft.mode == APPROACH:
        aircraft.may_follow_glide_path = False
    aircraft.descent_slope = flight.descent_slope
    aircraft.above_mean_m = 0.0
    if over_m > 0:
        needed_slope = (aircraft.intended_m - level_m) / over_m
        aircraft.descent_slope = clamp(
            needed_slope, profile.SHALLOWEST_DESCENT, profile.STEEPEST_DESCENT
        )


@subroutine
def _leave_approach(aircraft: Record) -> None:
    if aircraft.is_on_glide_path:
        aircraft.cleared_m = aircraft.intended_m
    aircraft.is_cleared_for_approach = False
    aircraft.is_on_glide_path = False


@subroutine
def _set_lateral_mode(
    aircraft: Record, flight: Record, environment: Environment, clearance: Record
) -> None:
    """Act on a heading, a direct, a hold or a resume."""
    kind = clearance.kind
    if aircraft.mode == APPROACH:
        _leave_approach(aircraft)
    aircraft.is_resuming = False
    if kind == records.TO_HOLD:
        _hold(aircraft, flight, environment, clearance)
        return
    if kind == records.TO_RESUME and aircraft.mode == HOLD and not flight.is_free:
        aircraft.leaves_hold = True
        if aircraft.hold_leg == INBOUND:
            navigation.prepare_turn(aircraft, environment)
        return
    aircraft.holding = False
    aircraft.turn = clearance.turn
    if kind == records.TO_HEADING:
        aircraft.mode = HEADING
        aircraft.course_east = math.sin(math.radians(clearance.heading_deg))
        aircraft.course_north = math.cos(math.radians(clearance.heading_deg))
    elif kind == records.TO_DIRECT:
        navigation.fly_direct(aircraft, environment, clearance.x_m, clearance.y_m)
        if aircraft.route != NONE and aircraft.lands == NONE and clearance.fix != NONE:
            last = environment.routes[aircraft.route].last
            # A direct that names the last fix ends the flight at its place, even if that is abeam.
            if aircraft.is_off_route and clearance.fix == environment.waypoints[last].fix:
                aircraft.waypoint = last
                aircraft.is_off_route = False
    elif flight.is_free:
        if aircraft.mode != FREE:
            navigation.fly_direct(aircraft, environment, aircraft.exit_x_m, aircraft.exit_y_m)
            aircraft.is_resuming = not aircraft.has_fixed_exit
    elif aircraft.mode != ROUTE or aircraft.is_off_route:
        _rejoin_route(aircraft, environment)


@subroutine
def _rejoin_route(aircraft: Record, environment: Environment) -> None:
    """Head for the first waypoint that the aircraft has not come abeam of."""
    last = environment.routes[aircraft.route].last
    while aircraft.waypoint < last:
        point = environment.waypoints[aircraft.waypoint]
        before = environment.waypoints[aircraft.waypoint - 1]
        east_m = point.x_m - before.x_m
        north_m = point.y_m - before.y_m
        if navigation.along_m(aircraft, point.x_m, point.y_m, east_m, north_m) > 0:
            break
        aircraft.waypoint += 1
    point = environment.waypoints[aircraft.waypoint]
    navigation.fly_direct(aircraft, environment, point.x_m, point.y_m)


@subroutine
def _hold(aircraft: Record, flight: Record, environment: Environment, clearance: Record) -> None:
    """A second clearance to hold at the same place only changes the length of the next legs."""
    if aircraft.mode != HOLD or not navigation.is_bound_for(aircraft, clearance):
        if not navigation.is_bound_for(aircraft, clearance):
            navigation.fly_direct(aircraft, environment, clearance.x_m, clearance.y_m)
        aircraft.mode = HOLD
        aircraft.holding = False
        aircraft.hold_leg = INBOUND
        aircraft.hold_laps = 0
        aircraft.hold_x_m = clearance.x_m
        aircraft.hold_y_m = clearance.y_m
        aircraft.hold_turn = clearance.turn or RIGHT
        aircraft.hold_east = aircraft.course_east
        aircraft.hold_north = aircraft.course_north
        if not math.isnan(clearance.heading_deg):
            aircraft.hold_east = math.sin(math.radians(clearance.heading_deg))
            aircraft.hold_north = math.cos(math.radians(clearance.heading_deg))
        speed_mps = _HOLDING_MPS if math.isnan(clearance.speed_mps) else clearance.speed_mps
        aircraft.hold_speed_mps = speed_mps
        aircraft.hold_radius_m = navigation.hold_radius_m(flight, _holding_tas_mps(aircraft))
    aircraft.hold_length_m = clearance.distance_m
    if math.isnan(clearance.distance_m):
        aircraft.hold_length_m = holding_leg_s(aircraft.intended_m) * _holding_tas_mps(aircraft)
    aircraft.leaves_hold = False
    if aircraft.hold_leg == INBOUND:
        aircraft.turn_lead = 0.0


@subroutine
def holding_leg_s(altitude_m: float) -> float:
    """The standard time of a holding pattern's legs."""
    return 90.0 if altitude_m > _LONGER_LEGS_ABOVE_M else 60.0


@subroutine
def _holding_tas_mps(aircraft: Record) -> float:
    speed_mps: float = aircraft.hold_speed_mps
    return speed_mps * speed_ratio(aircraft.intended_m, speed_mps)


@subroutine
def _change_route(aircraft: Record, environment: Environment, route: int, wind_mps: Vector) -> None:
    """Take another route, after the present target. Its runway needs a new approach clearance."""
    if aircraft.mode == APPROACH:
        navigation.keep_heading(aircraft, wind_mps)
    _leave_approach(aircraft)
    span = environment.routes[route]
    aircraft.route = route
    aircraft.lands = span.lands
    aircraft.waypoint = span.first + 1
    aircraft.is_off_route = True


@large_subroutine
def _go_around(
    aircraft: Record, flight: Record, environment: Environment, wind_mps: Vector
) -> None:
    """Climb straight ahead to the go-around level, and wait for vectors."""
    rules = environment.rules[0]
    missed = environment.runways[aircraft.lands]
    _leave_approach(aircraft)
    aircraft.go_arounds += 1
    aircraft.is_going_around = True
    aircraft.phase = CLIMB
    aircraft.cruises = False
    aircraft.holding = False
    aircraft.mode = HEADING
    aircraft.course_east, aircraft.course_north = heading_for_track(
        aircraft.tas_mps, missed.east, missed.north, wind_mps
    )
    levels = round((missed.elevation_m + rules.go_around_height_m) / rules.level_step_m)
    aircraft.cleared_m = aircraft.top_m = levels * rules.level_step_m
    aircraft.assigned_mps = math.inf
    aircraft.own_mps = min(_CIRCUIT_MPS, flight.descent_mps)


@subroutine
def fly_one_second(
    aircraft: Record, flight: Record, environment: Environment, wind_mps: Vector, time_s: int
) -> None:
    """Move the aircraft from `time_s` to a second later, in the wind that is given."""
    if aircraft.stage < FLYING:
        runway.roll_for_takeoff(aircraft, flight, environment, wind_mps, time_s)
        return
    if aircraft.stage == ROLLING_OUT:
        runway.roll_out(aircraft, environment.runways[aircraft.lands], time_s)
        return
    if aircraft.mode != FREE:
        navigation.navigate(aircraft, flight, environment, wind_mps)
        navigation.bank(aircraft, flight, navigation.track_error(aircraft, flight, wind_mps), 1.0)
    wanted_mps = profile.wanted_speed_mps(aircraft, flight, environment)
    lost_climb_mps = 0.0
    if wanted_mps != aircraft.cas_mps or aircraft.is_cleared_for_approach:
        lost_climb_mps = profile.change_speed(aircraft, flight, environment, wanted_mps, 1.0)
    below_m = aircraft.intended_m - aircraft.z_m
    before_m = aircraft.intended_m
    profile.change_altitude(aircraft, flight, environment, lost_climb_mps, 1.0)
    aircraft.climb_mps = aircraft.intended_m - before_m
    if aircraft.corrects_altitude:
        aircraft.climb_mps += below_m * (1 / _ALTITUDE_CORRECTION_S)
    aircraft.z_m += aircraft.climb_mps
    aircraft.tas_mps = aircraft.cas_mps * speed_ratio(aircraft.z_m, aircraft.cas_mps)
    move(aircraft, wind_mps, 1.0)
    if aircraft.mode == APPROACH:
        _land_or_go_around(aircraft, flight, environment, wind_mps, time_s)


@subroutine
def move(aircraft: Record, wind_mps: Vector, step_s: float) -> None:
    """Turn, and move over the ground at the present true airspeed."""
    east_mps = aircraft.east * aircraft.ground_mps
    north_mps = aircraft.north * aircraft.ground_mps
    if aircraft.turn_rps != 0:
        turn_rad = aircraft.turn_rps * step_s
        aircraft.east, aircraft.north = turned_right(aircraft.east, aircraft.north, turn_rad)
    ground_mps = ground_speed_mps(aircraft.tas_mps, aircraft.east, aircraft.north, wind_mps)
    aircraft.ground_mps = ground_mps
    aircraft.x_m += 0.5 * step_s * (east_mps + aircraft.east * ground_mps)
    aircraft.y_m += 0.5 * step_s * (north_mps + aircraft.north * ground_mps)


@subroutine
def _land_or_go_around(
    aircraft: Record, flight: Record, environment: Environment, wind_mps: Vector, time_s: int
) -> None:
    landing = environment.runways[aircraft.lands]
    ahead_m = navigation.to_threshold_m(aircraft, landing)
    if ahead_m > _STABLE_BY_M:
        return
    above_m = aircraft.z_m - profile.glide_path_m(landing, ahead_m)
    beside_m = navigation.right_of_centreline_m(aircraft, landing)
    if abs(above_m) > _STABLE_ABOVE_M or abs(beside_m) > _STABLE_ACROSS_M:
        _go_around(aircraft, flight, environment, wind_mps)
    elif ahead_m <= 0:
        runway.cross_threshold(aircraft, flight, environment, -ahead_m, time_s)
