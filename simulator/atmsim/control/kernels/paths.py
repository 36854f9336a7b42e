"""Lay out the rest of a flight's route as a path, with a manoeuvre and the descent's levels."""

import math

from atmsim.compiled import Array, Record, subroutine
from atmsim.control.kernels.records import LEFT_DOGLEG, RIGHT_DOGLEG, SPEED_ONLY, STACK, TROMBONE
from atmsim.units import KT, NM
from atmsim.world.kernels import navigation
from atmsim.world.kernels.air import length, speed_ratio, turn_radius_m, unit
from atmsim.world.kernels.autopilot import holding_leg_s
from atmsim.world.kernels.records import (
    ALONG_ROUTE,
    BY_DIRECT,
    BY_VECTORS,
    HEADING,
    HOLD,
    NONE,
    Environment,
)
from atmsim.world.waypoints import OFF_CENTRELINE_M

_SHORTEST_DOGLEG_M = 5 * NM
_GLIDE_PATH_FROM_M = 10 * NM
_INTERCEPT_ASIDE_M = 1.1 * NM
_LOWEST_CLEARANCE_M = 150.0  # Above the runway.
_TYPICAL_TURNING_MPS = 110.0


@subroutine
def level_at_or_below(altitude_m: float, step_m: float) -> float:
    """The highest whole level that is not above an altitude."""
    if math.isinf(altitude_m):
        return altitude_m
    return step_m * math.floor(altitude_m / step_m + 1e-3)


@subroutine
def holding_speed_mps(point: Record, flight: Record) -> float:
    """The published speed of a waypoint's hold, or the lowest that this type can hold at."""
    speed_mps: float = max(
        point.hold_speed_mps, 10 * KT * math.ceil(0.13 * flight.approach_mps / KT)
    )
    return speed_mps


@subroutine
def holding_lap_m(waypoint: Record, flight: Record, altitude_m: float) -> tuple[float, float]:
    """The length of a hold's two turns, and that of one standard leg, at an altitude."""
    speed_mps = holding_speed_mps(waypoint, flight)
    tas_mps = speed_mps * speed_ratio(altitude_m, speed_mps)
    turns_m = 2 * math.pi * navigation.hold_radius_m(flight, tas_mps)
    return turns_m, holding_leg_s(altitude_m) * tas_mps


@subroutine
def lay_path(
    path: Array, route: Array, aircraft: Record, flight: Record, trial: Record, level_step_m: float
) -> int:
    """Fill `path` from where the aircraft is. Return its size, or 0 if there is no room."""
    first = trial.first_index
    is_holding = aircraft.mode == HOLD and navigation.is_bound_for(aircraft, route[first])
    _copy(path[0], route[first], first)
    _make_vector_point(path[0], aircraft.x_m, aircraft.y_m)
    dogleg_index = NONE
    if trial.method in (LEFT_DOGLEG, RIGHT_DOGLEG):
        after = max(first if is_holding else NONE, trial.hold_index)
        dogleg_index = _longest_leg(route, first, after, aircraft, trial.extra_m)
    extension_m = _least_extension_m(route, first, aircraft, flight)
    if trial.method == TROMBONE:
        extension_m = max(extension_m, trial.extra_m / 2)
    is_possible = trial.method == SPEED_ONLY
    is_astray = aircraft.mode == HEADING
    is_direct = False
    size = 1
    for index in range(first, len(route)):
        waypoint = route[index]
        if trial.shortcut and waypoint.skipped:
            is_direct = True
            continue
        if index == dogleg_index:
            _copy(path[size], waypoint, index)
            _place_dogleg(path[size], path[size - 1], waypoint, trial)
            size += 1
            is_direct = is_possible = True
        point = path[size]
        size += 1
        _copy(point, waypoint, index)
        holds_here = index == trial.hold_index
        if holds_here or (is_holding and index == first):
            point.level_m = waypoint.hold_lowest_m
            point.speed_mps = min(point.speed_mps, holding_speed_mps(waypoint, flight))
            if point.reached_by == BY_VECTORS:
                point.reached_by = BY_DIRECT
            if holds_here:
                point.hold_laps = trial.hold_laps
                point.hold_m = trial.hold_laps * trial.lap_m
                if trial.method == STACK:
                    point.hold_m = trial.extra_m
                    is_possible = True
        elif extension_m > 0 and waypoint.is_base_corner:
            _extend_downwind(point, route, flight, extension_m, level_step_m)
            if waypoint.is_base_or_final:
                _end_base_before_centreline(point, path[size - 2], route)
            is_possible |= trial.method == TROMBONE and not waypoint.is_base_or_final
        if point.reached_by == ALONG_ROUTE and (is_direct or (size == 2 and is_astray)):
            point.reached_by = BY_VECTORS
        if is_direct and point.reached_by != BY_VECTORS:
            point.reached_by = BY_DIRECT
        is_direct = point.reached_by == BY_VECTORS
    return size if is_possible else 0


@subroutine
def _copy(point: Record, waypoint: Record, index: int) -> None:
    point.x_m = waypoint.x_m
    point.y_m = waypoint.y_m
    point.level_m = waypoint.level_m
    point.speed_mps = waypoint.speed_mps
    point.hold_m = 0.0
    point.hold_laps = 0
    point.index = index
    point.fix = waypoint.fix
    point.reached_by = waypoint.reached_by
    point.fly_over = waypoint.fly_over
    point.inside = waypoint.inside
    point.is_final = waypoint.is_final
    point.is_base_or_final = waypoint.is_base_or_final


@subroutine
def _make_vector_point(point: Record, x_m: float, y_m: float) -> None:
    point.x_m = x_m
    point.y_m = y_m
    point.level_m = math.nan
    point.speed_mps = math.inf
    point.fix = NONE
    point.reached_by = BY_VECTORS
    point.fly_over = False


@subroutine
def _longest_leg(route: Array, first: int, after: int, aircraft: Record, extra_m: float) -> int:
    """The leg past `after` to vector on. One as long as the extra track keeps turns under 60°."""
    best = NONE
    best_m = max(_SHORTEST_DOGLEG_M, extra_m)
    for index in range(max(first, after + 1), len(route)):
        end = route[index]
        if index == first:
            length_m = length(end.x_m - aircraft.x_m, end.y_m - aircraft.y_m)
        else:
            length_m = length(end.x_m - route[index - 1].x_m, end.y_m - route[index - 1].y_m)
        if end.inside and not end.is_base_or_final and length_m > best_m:
            best = index
            best_m = length_m
    return best


@subroutine
def _place_dogleg(apex: Record, origin: Record, end: Record, trial: Record) -> None:
    """Put the apex on the ellipse around a leg, every point of which adds the extra track."""
    east_m = end.x_m - origin.x_m
    north_m = end.y_m - origin.y_m
    stretch = 1 + trial.extra_m / length(east_m, north_m)
    along = 0.5 * (1 + trial.apex_shift * stretch)
    aside = 0.5 * math.sqrt((stretch * stretch - 1) * (1 - trial.apex_shift * trial.apex_shift))
    if trial.method == LEFT_DOGLEG:
        aside = -aside
    x_m = origin.x_m + along * east_m + aside * north_m
    y_m = origin.y_m + along * north_m - aside * east_m
    _make_vector_point(apex, x_m, y_m)


@subroutine
def _least_extension_m(route: Array, first: int, aircraft: Record, flight: Record) -> float:
    """An aircraft that was vectored past the end of the downwind leg does not turn back to it."""
    corner = route[first]
    if not corner.is_base_corner or navigation.is_bound_for(aircraft, corner):
        return 0.0
    east, north = unit(route[-1].x_m - route[-2].x_m, route[-1].y_m - route[-2].y_m)
    past_m = navigation.along_m(aircraft, corner.x_m, corner.y_m, east, north)
    if not corner.is_base_or_final:
        past_m += navigation.turn_distance_m(aircraft, flight, 1.0)
    return max(past_m, 0.0)


@subroutine
def _extend_downwind(
    point: Record, route: Array, flight: Record, distance_m: float, level_step_m: float
) -> None:
    """Move an end of the base leg away from the runway."""
    east, north = unit(route[-2].x_m - route[-1].x_m, route[-2].y_m - route[-1].y_m)
    point.x_m += distance_m * east
    point.y_m += distance_m * north
    higher_m = point.level_m + flight.descent_slope * distance_m
    if higher_m >= point.level_m + level_step_m:
        point.level_m = level_at_or_below(higher_m, level_step_m)
    point.reached_by = BY_VECTORS
    point.fix = NONE


@subroutine
def _end_base_before_centreline(point: Record, before: Record, route: Array) -> None:
    """A published base leg that is flown by vectors ends in an intercept, not a right angle."""
    east, north = unit(route[-1].x_m - route[-2].x_m, route[-1].y_m - route[-2].y_m)
    right_m = navigation.right_m(point, route[-1].x_m, route[-1].y_m, east, north)
    base_m = navigation.right_m(before, route[-1].x_m, route[-1].y_m, east, north)
    if abs(right_m) < OFF_CENTRELINE_M and abs(base_m) > 3 * _INTERCEPT_ASIDE_M:
        aside_m = math.copysign(_INTERCEPT_ASIDE_M, base_m)
        point.x_m += aside_m * north
        point.y_m -= aside_m * east


@subroutine
def measure_path(path: Array, flight: Record, environment: Environment, lands: int) -> None:
    """Give each leg its direction and its distance to go, and an arrival's points their levels."""
    for index in range(1, len(path)):
        point = path[index]
        before = path[index - 1]
        point.east, point.north = unit(point.x_m - before.x_m, point.y_m - before.y_m)
        point.turn_lead = 0.0
        if index > 1 and not before.fly_over:
            cosine = before.east * point.east + before.north * point.north
            before.turn_lead = navigation.turn_lead(cosine)
    end = path[-1]
    end.to_go_m = 0.0
    end.aim_m = end.level_m
    end.cleared_m = math.nan
    end.on_localiser = lands != NONE
    for index in range(len(path) - 1, 0, -1):
        point = path[index]
        before = path[index - 1]
        flown_m = length(point.x_m - before.x_m, point.y_m - before.y_m)
        if index > 1:
            flown_m = max(flown_m - _corner_cut_m(before, point, flight), 1.0)
        before.to_go_m = point.to_go_m + point.hold_m + flown_m
        before.cleared_m = math.nan
        before.on_localiser = False
        if lands != NONE:
            _descend_along(before, point, flown_m, flight, environment, lands)


@subroutine
def _corner_cut_m(corner: Record, onward: Record, flight: Record) -> float:
    """Roughly how much shorter a fly-by turn is than its corner; an overshoot is longer."""
    cosine = corner.east * onward.east + corner.north * onward.north
    if corner.fly_over or cosine > 0.99:
        return 0.0
    radius_m = turn_radius_m(_TYPICAL_TURNING_MPS, flight.bank_tangent)
    cut_m: float = radius_m * (2 * corner.turn_lead - min(math.acos(max(cosine, -1.0)), 2.0))
    return cut_m


@subroutine
def _level_for(aim_m: float, runway: Record, step_m: float) -> float:
    """The whole level to give for an altitude: the one below it, unless that is too low."""
    lowest_m = -level_at_or_below(-runway.elevation_m - _LOWEST_CLEARANCE_M, step_m)
    return max(level_at_or_below(aim_m, step_m), lowest_m)


@subroutine
def _descend_along(
    before: Record,
    point: Record,
    flown_m: float,
    flight: Record,
    environment: Environment,
    lands: int,
) -> None:
    """Carry the descent back over one leg: as late as the gradient and published levels allow."""
    runway = environment.runways[lands]
    step_m = environment.rules[0].level_step_m
    is_on_centreline = abs(navigation.right_of_centreline_m(before, runway)) < OFF_CENTRELINE_M
    before.on_localiser = point.on_localiser and point.is_final and is_on_centreline
    joins_localiser = point.on_localiser and not before.on_localiser
    if joins_localiser and math.isnan(point.cleared_m) and point.to_go_m > 0:
        point.cleared_m = _level_for(point.aim_m, runway, step_m)

    is_on_glide_path = point.is_final and point.to_go_m < _GLIDE_PATH_FROM_M
    slope = runway.glide_slope if is_on_glide_path else flight.descent_slope
    before.aim_m = point.aim_m + slope * flown_m
    if not math.isnan(before.level_m):
        highest_m = before.aim_m if is_on_glide_path else math.inf
        before.aim_m = before.cleared_m = min(max(before.level_m, point.aim_m), highest_m)
        if before.aim_m != before.level_m:
            before.cleared_m = _level_for(before.aim_m, runway, step_m)
            if before.cleared_m < before.level_m < before.aim_m:
                before.cleared_m = before.level_m
