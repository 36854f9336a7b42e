"""Build and edit routes, which are arrays of WAYPOINT records."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import Array, Record
from atmsim.geometry.polylines import legs, lengths_to_go, locate
from atmsim.records import joined_records
from atmsim.units import NM
from atmsim.world.kernels.profile import THRESHOLD_CROSSING_M
from atmsim.world.kernels.records import NONE, WAYPOINT

OFF_CENTRELINE_M = 300.0

_FINAL_FIX_M = 7.5 * NM
_INTERCEPT_LEG_M = 2.2 * NM
_BASE_OUT_M = _FINAL_FIX_M + _INTERCEPT_LEG_M * math.cos(math.radians(30))
_STEEPEST_INTERCEPT_TANGENT = math.tan(math.radians(45))
_NEAREST_FINAL_FIX_M = 3 * NM
_FARTHEST_FINAL_FIX_M = 12 * NM
_BASE_LEG_M = 5 * NM
_LONGEST_FINAL_M = 18 * NM
_FARTHEST_BASE_M = 25 * NM
_ALIGNED_COSINE = math.cos(math.radians(35))
_STRAIGHT_OUT_M = 4000.0
_TOO_NEAR_TO_JOIN_M = 3 * NM

_BLANK = np.zeros(1, WAYPOINT)
_BLANK["level_m"] = math.nan
_BLANK["speed_mps"] = math.inf
_BLANK["hold_inbound_deg"] = math.nan
_BLANK["fix"] = NONE


def at(places: Iterable[ArrayLike]) -> Array:
    """Waypoints at these places, with no name, level or speed."""
    xy = np.array(list(places), float).reshape(-1, 2)
    points = joined(*[_BLANK] * len(xy))
    points["x_m"] = xy[:, 0]
    points["y_m"] = xy[:, 1]
    return points


def joined(*parts: Array) -> Array:
    """One route from several."""
    return joined_records(parts, WAYPOINT)


def positions(points: Array) -> Array:
    """The x and y of one record, or of each in an array."""
    return np.array([points["x_m"], points["y_m"]]).T


def to_go_m(points: Array) -> Array:
    """The length of the rest of the route, from each point."""
    return lengths_to_go(positions(points))


def from_runway(runway: Record, ahead_m: float, right_m: float) -> tuple[float, float]:
    """The x and y of a place that is given from a runway's threshold."""
    x_m = runway["x_m"] + ahead_m * runway["east"] + right_m * runway["north"]
    y_m = runway["y_m"] + ahead_m * runway["north"] - right_m * runway["east"]
    return x_m, y_m


def from_threshold_m(runway: Record, point: Record) -> tuple[float, float]:
    """How far a point is past a runway's threshold, and to the right of its centreline."""
    east_m = point["x_m"] - runway["x_m"]
    north_m = point["y_m"] - runway["y_m"]
    ahead_m = east_m * runway["east"] + north_m * runway["north"]
    right_m = east_m * runway["north"] - north_m * runway["east"]
    return ahead_m, right_m


def add_hold(point: Record, turn: int, speed_mps: float, lowest_m: float, highest_m: float) -> None:
    """Publish a hold at a waypoint."""
    point["hold_turn"] = turn
    point["hold_speed_mps"] = speed_mps
    point["hold_lowest_m"] = lowest_m
    point["hold_highest_m"] = highest_m


def climb_out(runway: Record) -> Array:
    """The threshold, and the point on the centreline at which a departure may turn."""
    straight_m = max(runway["length_m"], _STRAIGHT_OUT_M)
    points = at([from_runway(runway, 0, 0), from_runway(runway, straight_m, 0)])
    points["fly_over"] = True
    return points


def with_lead_in(points: Array, inbound: Array, length_m: float) -> Array:
    """Add a first leg of this direction and length."""
    return joined(at([positions(points[0]) - length_m * inbound]), points)


def with_entry_aside(points: Array, right_m: float) -> Array:
    """The route with its lead-in and its entry moved sideways.

    A hold at the entry is lost, and so are the plain fixes to which it would have to turn far back.
    """
    start, entry = positions(points[:2]).tolist()
    share = right_m / math.dist(start, entry)
    moved = joined(points)
    moved["x_m"][:2] += share * (entry[1] - start[1])
    moved["y_m"][:2] -= share * (entry[0] - start[0])
    moved["fix"][1] = NONE
    moved["hold_turn"][1] = 0
    rejoins = 2
    for point in points[2:-1]:
        is_near = math.dist(entry, (point["x_m"], point["y_m"])) < 2 * abs(right_m)
        if (
            not is_near
            or point["hold_turn"]
            or point["is_base_or_final"]
            or point["is_base_corner"]
        ):
            break
        rejoins += 1
    return moved if rejoins == 2 else joined(moved[:2], moved[rejoins:])


def with_final(points: Array, runway: Record) -> Array:
    """Add the threshold, and a way onto final unless the route ends on it."""
    ahead_m, right_m = from_threshold_m(runway, points[-1])
    if abs(right_m) < OFF_CENTRELINE_M and _NEAREST_FINAL_FIX_M < -ahead_m < _FARTHEST_FINAL_FIX_M:
        points = points.copy()
        points["x_m"][-1], points["y_m"][-1] = from_runway(runway, ahead_m, 0)
    else:
        added = [from_runway(runway, -_FINAL_FIX_M, 0)]
        # The centreline is met at 30°, unless the route comes in at a shallow angle anyway.
        if abs(right_m) > (-ahead_m - _FINAL_FIX_M) * _STEEPEST_INTERCEPT_TANGENT:
            aside_m = math.copysign(_INTERCEPT_LEG_M / 2, right_m)
            added.insert(0, from_runway(runway, -_BASE_OUT_M, aside_m))
        if ahead_m > -_FINAL_FIX_M:  # From the far side, the turn onto final needs a base leg.
            aside_m = math.copysign(_BASE_LEG_M, right_m)
            added.insert(0, from_runway(runway, -_BASE_OUT_M, aside_m))
        points = joined(points, at(added))
    threshold = at([from_runway(runway, 0, 0)])
    threshold["level_m"] = runway["elevation_m"] + THRESHOLD_CROSSING_M
    return joined(points, threshold)


def mark_arrival(points: Array, entry: int) -> None:
    """Mark what lies past the entry, and find the final, the base leg and the downwind leg."""
    points["inside"] = np.arange(len(points)) > entry
    points["fly_over"][entry] = True
    points["hold_turn"][:entry] = 0
    directions = legs(positions(points))[0]
    courses_deg = np.degrees(np.arctan2(directions[:, 0], directions[:, 1]))
    axes_deg = points["hold_inbound_deg"][1:]
    axes_deg[:] = np.where(np.isnan(axes_deg), courses_deg, axes_deg)
    distances_m = to_go_m(points)
    alignment = directions @ directions[-1]  # Of the leg that leads from each point.
    final = len(points) - 2  # The point at which the final starts.
    while (
        final > entry
        and alignment[final - 1] > _ALIGNED_COSINE
        and distances_m[final - 1] < _LONGEST_FINAL_M
    ):
        final -= 1
    points["is_final"][final + 1 :] = True
    points["is_base_or_final"][final + 1 :] = True
    points["hold_turn"][final + 1 :] = 0
    turns_onto_final = final > entry and alignment[final - 1] <= _ALIGNED_COSINE
    if turns_onto_final and distances_m[final - 1] < _FARTHEST_BASE_M:
        points["is_base_or_final"][final] = True
        has_downwind_leg = final - 1 > entry and alignment[final - 2] < -_ALIGNED_COSINE
        points["is_base_corner"][final - 1 : final + 1] = has_downwind_leg


def entry_index(points: Array) -> int:
    """Which of an arrival's points is its entry."""
    return int(points["inside"].argmax()) - 1


def rest_from(points: Array, place: Array, direction: Array | None) -> Array:
    """The rest of a route for an aircraft at `place`, which joins it by the base leg."""
    heading = np.zeros(2) if direction is None else direction
    ahead = int(locate(positions(points), place[None], heading[None])[0][0])
    if math.dist(positions(points[ahead]), place) < _TOO_NEAR_TO_JOIN_M:
        ahead += 1
    latest = len(points) - 1
    if points["is_base_or_final"].any():
        latest = int(points["is_base_or_final"].argmax()) - 1
    rest = joined(points[max(min(ahead, latest), 1) :])
    rest["fly_over"][0] = False
    rest["inside"] = points["inside"][-1]
    return rest
