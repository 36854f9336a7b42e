"""Lay out the rest of a flight's route as a path, with a manoeuvre and a descent profile."""

import math

from atmsim.compiled import Array, Record, kernel
from atmsim.units import NM, G
from atmsim.world.kernels.air import speed_ratio
from atmsim.world.kernels.records import APPROACH, DIRECT, HOLD, NONE, ON_ROUTE, VECTOR

SPEED_ONLY, TROMBONE, LEFT_DOGLEG, RIGHT_DOGLEG, STACK = range(5)  # MANOEUVRE.method
MOST_LAPS = 16
POINTS_A_LAP = 5
FASTEST_TURN_RPS = math.radians(3)

_LONGEST_OUTBOUND_S = 90.0
_SHORTEST_DOGLEG_M = 5 * NM
_GLIDE_PATH_FROM_M = 10 * NM


@kernel
def turn_radius_m(speed_mps: float, bank_tangent: float) -> float:
    return max(speed_mps * speed_mps / (G * bank_tangent), speed_mps * (1 / FASTEST_TURN_RPS))


@kernel
def next_route_index(old_path: Array, start: Record, manoeuvre: Record) -> int:
    return 1 if manoeuvre.restart else old_path[start.leg].index


@kernel
def lay_path(
    path: Array, route: Array, old_path: Array, start: Record, flight: Record, manoeuvre: Record
) -> int:
    """Fill `path`, whose first leg is the one being flown. Return its size, or 0 for none."""
    first = next_route_index(old_path, start, manoeuvre)
    size, mode = _keep_present_leg(path, route, old_path, start, manoeuvre)
    dogleg_index = NONE
    if manoeuvre.method in (LEFT_DOGLEG, RIGHT_DOGLEG):
        dogleg_index = _longest_leg(route, first + (mode == HOLD), first, start, manoeuvre.extra_m)
    possible = manoeuvre.method == SPEED_ONLY
    for index in range(first, len(route)):
        if manoeuvre.shortcut and route[index].skipped:
            mode = DIRECT
            continue
        if index == dogleg_index:
            if size == 1:
                _move(path[0], start.x_m, start.y_m)
            size, mode, possible = _add_dogleg(path, size, route, index, manoeuvre), DIRECT, True
        path[size] = route[index]
        point = path[size]
        size += 1
        if mode != NONE:
            point.mode = mode
        if mode == HOLD:
            _keep_hold_limits(point, old_path[start.leg])
        mode = NONE
        if manoeuvre.method == TROMBONE and point.slides:
            possible = _slide(point, route, flight, manoeuvre.extra_m / 2) or possible
        if manoeuvre.method == STACK and index == manoeuvre.hold_index:
            size, possible = _add_laps(path, size, route[index - 1], start, flight, manoeuvre), True
    if not possible:
        return 0
    if manoeuvre.restart or _has_moved(path[1], old_path[start.leg]):
        _move(path[0], start.x_m, start.y_m)
    else:
        path[1].straight_to = old_path[start.leg].straight_to
    return size


@kernel
def _keep_present_leg(
    path: Array, route: Array, old_path: Array, start: Record, manoeuvre: Record
) -> tuple[int, int]:
    """Begin the path; a lap of a hold is flown to its end. Also say how the next fix is reached."""
    if manoeuvre.restart:
        path[0] = route[0]
        return 1, NONE
    leg, size = start.leg, 1
    path[0] = old_path[leg - 1]
    mode = old_path[leg].mode
    if mode == HOLD:
        while old_path[leg].hold_turn == 0:
            path[size] = old_path[leg]
            leg, size = leg + 1, size + 1
        return size, HOLD
    was_dogleg = mode == VECTOR != route[old_path[leg].index].mode and not old_path[leg].slides
    return size, DIRECT if was_dogleg or mode == DIRECT else NONE


@kernel
def _move(point: Record, x_m: float, y_m: float) -> None:
    point.x_m, point.y_m = x_m, y_m


@kernel
def _has_moved(point: Record, before: Record) -> bool:
    moved: bool = point.x_m != before.x_m or point.y_m != before.y_m
    return moved


@kernel
def _keep_hold_limits(point: Record, lap_point: Record) -> None:
    point.level_m, point.speed_mps = lap_point.level_m, lap_point.speed_mps
    point.radius_m, point.inside = lap_point.radius_m, True


@kernel
def _longest_leg(route: Array, first: int, present: int, start: Record, extra_m: float) -> int:
    """The leg to vector on: at least as long as the extra track, which keeps turns under 60°."""
    best, best_m = NONE, max(_SHORTEST_DOGLEG_M, extra_m)
    for index in range(first, len(route)):
        end = route[index]
        if index == present:
            length_m = math.hypot(end.x_m - start.x_m, end.y_m - start.y_m)
        else:
            length_m = math.hypot(end.x_m - route[index - 1].x_m, end.y_m - route[index - 1].y_m)
        if end.inside and not end.frozen and length_m > best_m:
            best, best_m = index, length_m
    return best


@kernel
def _add_dogleg(path: Array, size: int, route: Array, index: int, manoeuvre: Record) -> int:
    origin, end = path[size - 1], route[index]
    east_m, north_m = end.x_m - origin.x_m, end.y_m - origin.y_m
    aside = 0.5 * math.sqrt((1 + manoeuvre.extra_m / math.hypot(east_m, north_m)) ** 2 - 1)
    if manoeuvre.method == LEFT_DOGLEG:
        aside = -aside
    path[size] = route[index]
    apex = path[size]
    apex.x_m = origin.x_m + east_m / 2 + aside * north_m
    apex.y_m = origin.y_m + north_m / 2 - aside * east_m
    apex.level_m, apex.speed_mps, apex.mode, apex.fix = math.nan, math.inf, VECTOR, NONE
    apex.hold_turn, apex.slides, apex.fly_over = 0, False, False
    return size + 1


@kernel
def _slide(point: Record, route: Array, flight: Record, distance_m: float) -> bool:
    """Move an end of the base leg away from the runway. True for the end of the downwind leg."""
    east_m, north_m = route[-2].x_m - route[-1].x_m, route[-2].y_m - route[-1].y_m
    scale = distance_m / math.hypot(east_m, north_m)
    _move(point, point.x_m + scale * east_m, point.y_m + scale * north_m)
    point.level_m += 300 * math.floor(flight.descent_slope * distance_m / 300)
    point.mode, point.fix = VECTOR, NONE
    return not point.frozen


@kernel
def _add_laps(
    path: Array, size: int, previous: Record, start: Record, flight: Record, manoeuvre: Record
) -> int:
    """Racetracks at the path's last point, as rectangles whose fly-by turns meet."""
    at = size - 1
    fix = path[at]
    speed_mps = max(fix.hold_speed_mps, 1.3 * flight.approach_mps)
    tas_mps = speed_mps * speed_ratio(min(start.z_m, fix.hold_lowest_m + 900), speed_mps)
    radius_m = 1.1 * turn_radius_m(tas_mps, flight.bank_tangent)
    circle_m = 2 * math.pi * radius_m
    laps = math.ceil(manoeuvre.extra_m / (circle_m + 2 * _LONGEST_OUTBOUND_S * tas_mps))
    laps = min(max(laps, 1), MOST_LAPS)
    outbound_m = max(manoeuvre.extra_m / laps - circle_m, 0.0) / 2

    inbound_m = math.hypot(fix.x_m - previous.x_m, fix.y_m - previous.y_m)
    east, north = (fix.x_m - previous.x_m) / inbound_m, (fix.y_m - previous.y_m) / inbound_m
    fix.level_m, fix.speed_mps = fix.hold_lowest_m, min(fix.speed_mps, speed_mps)
    width_m, back_m = 2 * radius_m * fix.hold_turn, -outbound_m - radius_m
    corners = (radius_m, 0.0), (radius_m, width_m), (back_m, width_m), (back_m, 0.0), (0.0, 0.0)
    for _ in range(laps):
        for ahead_m, right_m in corners:
            path[size] = path[at]
            point = path[size]
            point.x_m += ahead_m * east + right_m * north
            point.y_m += ahead_m * north - right_m * east
            point.mode, point.radius_m, point.inside, point.fly_over = HOLD, radius_m, True, False
            if ahead_m != 0.0:
                point.hold_turn = 0  # Only the fix itself, which ends a lap, keeps this mark.
            size += 1
    return size


@kernel
def measure_path(path: Array, flight: Record, runways: Array) -> None:
    """Give each leg its direction, length and distance to go, and its part of the descent."""
    for index in range(1, len(path)):
        point, before = path[index], path[index - 1]
        east_m, north_m = point.x_m - before.x_m, point.y_m - before.y_m
        point.length_m = math.hypot(east_m, north_m)
        if point.length_m < 1.0:
            point.east, point.north = (before.east, before.north) if index > 1 else (0.0, 1.0)
        else:
            point.east, point.north = east_m / point.length_m, north_m / point.length_m
        # After a turn that overshoots the leg, crews head for the next fix and do not weave back.
        cosine = before.east * point.east + before.north * point.north if index > 1 else 1.0
        overshoots = cosine < (0.9 if before.fly_over else -0.2) or point.straight_to
        point.straight_to = point.mode in (VECTOR, DIRECT) or (
            overshoots and point.mode == ON_ROUTE
        )
    end = path[-1]
    end.to_go_m, end.aim_m, end.cleared_m = 0.0, end.level_m, math.nan
    for index in range(len(path) - 1, 0, -1):
        point, before = path[index], path[index - 1]
        flown_m = max(point.length_m - _corner_cut_m(before, point, flight) * (index > 1), 1.0)
        before.to_go_m = point.to_go_m + flown_m
        if flight.lands != NONE:
            _descend_along(before, point, flown_m, flight, runways[flight.lands].glide_slope)


@kernel
def _corner_cut_m(corner: Record, onward: Record, flight: Record) -> float:
    """Roughly how much shorter a fly-by turn is than its corner; an overshoot is longer."""
    cosine = corner.east * onward.east + corner.north * onward.north
    if corner.fly_over or cosine > 0.99:
        return 0.0
    angle_rad = math.acos(max(cosine, -1.0))
    radius_m: float = corner.radius_m or turn_radius_m(110.0, flight.bank_tangent)
    lead = math.tan(angle_rad / 2) if cosine > 0 else max(1 + 2 * cosine, 0.0)
    return radius_m * (2 * lead - min(angle_rad, 2.0))


@kernel
def _descend_along(
    before: Record, point: Record, flown_m: float, flight: Record, glide_slope: float
) -> None:
    """Carry the profile back over one leg: descend as late as the gradient allows."""
    on_glide_path = point.mode == APPROACH and point.to_go_m < _GLIDE_PATH_FROM_M
    point.slope = glide_slope if on_glide_path else flight.descent_slope
    before.aim_m, before.cleared_m = point.aim_m + point.slope * flown_m, point.cleared_m
    if not math.isnan(before.level_m):
        if not on_glide_path:
            point.slope = max(point.slope, (before.level_m - point.aim_m) / flown_m)
        before.aim_m = before.cleared_m = min(
            max(before.level_m, point.aim_m), point.aim_m + point.slope * flown_m
        )
        if before.aim_m == point.aim_m:
            point.slope = 0.0  # A level leg, as in a hold, is flown on its level throughout.
    elif math.isnan(before.cleared_m) and before.mode != APPROACH:
        before.cleared_m = 300 * math.floor(before.aim_m / 300)
