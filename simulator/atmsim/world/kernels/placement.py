"""Give an aircraft its state at the start of its flight."""

import math

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.world.kernels import navigation, physics
from atmsim.world.kernels.air import ground_speed_mps, speed_ratio, unit
from atmsim.world.kernels.profile import top_speed_mps
from atmsim.world.kernels.records import (
    CRUISE,
    DESCENT,
    FLYING,
    FREE,
    GROUND,
    LINED_UP,
    NONE,
    Environment,
    StateArrays,
)

_CLEARED_BELOW_ENTRY_M = 200.0


@kernel
def place_on_route(
    environment: Environment,
    state: StateArrays,
    number: int,
    route: int,
    points: Array,
    level_m: float,
    speed_mps: float,
    cruises: bool,
    descends: bool,
    time_s: int,
) -> None:
    """Put a flight at the first of its `points`, on its way to the second.

    They are the waypoints of `route`, or lead to them from the flight's own entry. One that
    `descends` starts higher, and passes `level_m` at the second point.
    """
    aircraft = state.aircraft[number]
    flight = state.flights[number]
    span = environment.routes[route]
    aircraft.route = route
    aircraft.lands = span.lands
    aircraft.waypoint = span.first + 1
    aircraft.x_m = points[0].x_m
    aircraft.y_m = points[0].y_m
    navigation.fly_direct(aircraft, environment, points[1].x_m, points[1].y_m)
    aircraft.is_direct = False
    if aircraft.is_off_route:
        aircraft.waypoint = span.last + 3 - len(points)  # Where it joins the route.
    aircraft.east = aircraft.course_east
    aircraft.north = aircraft.course_north
    aircraft.cleared_m = aircraft.top_m = level_m
    aircraft.cruises = cruises
    aircraft.own_mps = speed_mps
    aircraft.assigned_mps = math.inf
    aircraft.corrects_altitude = True
    aircraft.descent_slope = flight.descent_slope
    aircraft.above_mean_m = 0.0
    aircraft.approach_error_mps = flight.approach_error_mps
    aircraft.onground = flight.departs != NONE
    if aircraft.onground:
        aircraft.stage = LINED_UP
        aircraft.phase = GROUND
        aircraft.z_m = aircraft.intended_m = environment.runways[flight.departs].elevation_m
    else:
        aircraft.phase = CRUISE if cruises else DESCENT
        aircraft.z_m = aircraft.intended_m = level_m
        if descends:
            lead_in_m = navigation.to_target_m(aircraft)
            aircraft.z_m = aircraft.intended_m = level_m + flight.descent_slope * lead_in_m
            step_m = environment.rules[0].level_step_m
            aircraft.cleared_m = step_m * math.floor((level_m - _CLEARED_BELOW_ENTRY_M) / step_m)
        aircraft.cas_mps = min(speed_mps, top_speed_mps(aircraft, flight, 0.0))
        aircraft.descends_steadily = descends
        gradient = -flight.descent_slope if descends else 0.0
        _start_in_steady_flight(aircraft, flight, environment, gradient, time_s)
    _note_entry_line(flight, points)


@subroutine
def _note_entry_line(flight: Record, points: Array) -> None:
    flight.entry_x_m = math.nan
    for index in range(1, len(points) - 1):
        if points[index + 1].inside:
            entry = points[index]
            before = points[index - 1]
            flight.entry_x_m = entry.x_m
            flight.entry_y_m = entry.y_m
            flight.entry_east, flight.entry_north = unit(
                entry.x_m - before.x_m, entry.y_m - before.y_m
            )
            return


@subroutine
def place_free(aircraft: Record, flight: Record, environment: Environment, start: Record) -> None:
    """Put a free flight where its FREE_START says."""
    aircraft.mode = FREE
    aircraft.phase = CRUISE
    aircraft.route = NONE
    aircraft.x_m = start.x_m
    aircraft.y_m = start.y_m
    aircraft.z_m = aircraft.intended_m = start.level_m
    aircraft.cleared_m = aircraft.next_level_m = start.level_m
    aircraft.east = math.sin(start.track_rad)
    aircraft.north = math.cos(start.track_rad)
    aircraft.end_by_s = start.end_by_s
    aircraft.cas_mps = start.tas_mps
    for _ in range(6):
        aircraft.cas_mps = start.tas_mps / speed_ratio(aircraft.z_m, aircraft.cas_mps)
    aircraft.own_mps = aircraft.cas_mps
    aircraft.assigned_mps = math.inf
    aircraft.has_fixed_exit = start.has_exit
    if start.has_exit:
        aircraft.exit_x_m = start.exit_x_m
        aircraft.exit_y_m = start.exit_y_m
        navigation.fly_direct(aircraft, environment, start.exit_x_m, start.exit_y_m)
        aircraft.exit_east = aircraft.course_east
        aircraft.exit_north = aircraft.course_north
    _start_in_steady_flight(aircraft, flight, environment, 0.0, int(start.start_s))


@subroutine
def _start_in_steady_flight(
    aircraft: Record, flight: Record, environment: Environment, gradient: float, time_s: int
) -> None:
    aircraft.stage = FLYING
    wind_mps = physics.forecast_wind(aircraft, environment, time_s)
    aircraft.tas_mps = aircraft.cas_mps * speed_ratio(aircraft.z_m, aircraft.cas_mps)
    aircraft.ground_mps = ground_speed_mps(
        aircraft.tas_mps, aircraft.east, aircraft.north, wind_mps
    )
    aircraft.climb_mps = aircraft.intended_climb_mps = gradient * aircraft.ground_mps
    aircraft.pitch_rad = physics.steady_pitch_rad(aircraft, flight)
    aircraft.axial_g = math.sin(aircraft.pitch_rad)
