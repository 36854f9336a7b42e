"""Build and edit routes, which are arrays of WAYPOINT records."""

import math
from collections.abc import Iterable

import numpy as np
import shapely
from numpy.typing import ArrayLike

from atmsim.compiled import Array, Record
from atmsim.geometry.areas import way_around
from atmsim.geometry.polylines import legs, lengths_to_go, locate
from atmsim.units import KT, NM
from atmsim.world.buffers import raw
from atmsim.world.kernels.records import APPROACH, GO_AROUND, NONE, VECTOR, WAYPOINT

_THRESHOLD_CROSSING_M = 15.0
_FINAL_FIX_M, _NEAREST_FINAL_FIX_M, _FARTHEST_FINAL_FIX_M = 8 * NM, 3 * NM, 12 * NM
_OFF_CENTRELINE_M, _BASE_LEG_M = 300.0, 5 * NM
_LONGEST_FINAL_M, _FARTHEST_BASE_M = 18 * NM, 25 * NM
_ALIGNED = math.cos(math.radians(35))
_STRAIGHT_OUT_M = 4000.0
_CIRCUIT_WIDTH_M, _CIRCUIT_FINAL_M = 5.5 * NM, 10 * NM
_AREA_MARGIN_M = 500.0


def at(places: Iterable[ArrayLike]) -> Array:
    """Waypoints with no limits."""
    xy = np.array(list(places), float).reshape(-1, 2)
    points = np.zeros(len(xy), WAYPOINT)
    points["x_m"], points["y_m"] = xy.T
    points["level_m"], points["speed_mps"], points["fix"] = math.nan, math.inf, NONE
    return points


def joined(*parts: Array) -> Array:
    points = np.concatenate([raw(part) for part in parts]).view(WAYPOINT)
    points["index"] = np.arange(len(points))
    return points


def positions(points: Array) -> Array:
    return np.stack([points["x_m"], points["y_m"]], axis=-1)


def to_go_m(points: Array) -> Array:
    return lengths_to_go(positions(points))


def beside(runway: Record, ahead_m: float, right_m: float) -> tuple[float, float]:
    """A place given from a runway's threshold."""
    east, north = runway["east"], runway["north"]
    return (
        runway["x_m"] + ahead_m * east + right_m * north,
        runway["y_m"] + ahead_m * north - right_m * east,
    )


def from_threshold_m(runway: Record, point: Record) -> tuple[float, float]:
    """The inverse of `beside`."""
    x_m, y_m = point["x_m"] - runway["x_m"], point["y_m"] - runway["y_m"]
    return x_m * runway["east"] + y_m * runway["north"], x_m * runway["north"] - y_m * runway[
        "east"
    ]


def add_hold(point: Record, turn: int, speed_mps: float, lowest_m: float, highest_m: float) -> None:
    point["hold_turn"], point["hold_speed_mps"] = turn, speed_mps
    point["hold_lowest_m"], point["hold_highest_m"] = lowest_m, highest_m


def climb_out(runway: Record) -> Array:
    points = at([beside(runway, 0, 0), beside(runway, max(runway["length_m"], _STRAIGHT_OUT_M), 0)])
    points["fly_over"] = True
    return points


def with_lead_in(points: Array, inbound: Array, length_m: float) -> Array:
    return joined(at([positions(points[0]) - length_m * inbound]), points)


def with_final(points: Array, runway: Record) -> Array:
    """Add the threshold, and a way onto final unless the route ends on it."""
    ahead_m, right_m = from_threshold_m(runway, points[-1])
    if abs(right_m) < _OFF_CENTRELINE_M and _NEAREST_FINAL_FIX_M < -ahead_m < _FARTHEST_FINAL_FIX_M:
        points = points.copy()
        points["x_m"][-1], points["y_m"][-1] = beside(runway, ahead_m, 0)
    else:
        added = [beside(runway, -_FINAL_FIX_M, 0)]
        if ahead_m > -_FINAL_FIX_M:  # From the far side, the turn onto final needs a base leg.
            added.insert(0, beside(runway, -_FINAL_FIX_M - NM, math.copysign(_BASE_LEG_M, right_m)))
        points = joined(points, at(added))
    threshold = at([beside(runway, 0, 0)])
    threshold["level_m"] = runway["elevation_m"] + _THRESHOLD_CROSSING_M
    return joined(points, threshold)


def mark_arrival(points: Array, entry: int) -> None:
    """Mark what lies past the entry, and find the final, the base leg and the downwind leg."""
    points["inside"] = np.arange(len(points)) > entry
    points["fly_over"][entry] = True
    points["hold_turn"][:entry] = 0
    directions, distances_m = legs(positions(points))[0], to_go_m(points)
    alignment = directions @ directions[-1]  # Of the leg that leads from each point.
    final = len(points) - 2
    while (
        final > entry
        and alignment[final - 1] > _ALIGNED
        and distances_m[final - 1] < _LONGEST_FINAL_M
    ):
        final -= 1
    points["mode"][final + 1 :], points["frozen"][final + 1 :] = APPROACH, True
    points["hold_turn"][final + 1 :] = 0
    turns_onto_final = final > entry and alignment[final - 1] <= _ALIGNED
    if turns_onto_final and distances_m[final - 1] < _FARTHEST_BASE_M:
        points["frozen"][final] = True
        if final - 1 > entry and alignment[final - 2] < -_ALIGNED:
            points["slides"][final - 1 : final + 1] = True


def entry_index(points: Array) -> int:
    return int(points["inside"].argmax()) - 1


def rest_from(points: Array, place: Array, direction: Array | None) -> Array:
    """The rest of a route for an aircraft at `place`, which joins it by the base leg."""
    heading = np.zeros(2) if direction is None else direction
    ahead = int(locate(positions(points), place[None], heading[None])[0][0])
    if np.hypot(*(positions(points[ahead]) - place)) < 3 * NM:
        ahead += 1
    latest = int(points["frozen"].argmax()) - 1 if points["frozen"].any() else len(points) - 1
    rest = points[max(min(ahead, latest), 1) :].copy()
    rest["fly_over"][0], rest["inside"] = False, points["inside"][-1]
    return rest


def circuit(missed: Record, runway: Record, here: Array, side: int, level_m: float) -> Array:
    """A go-around: straight ahead past the `missed` runway, then a circuit to `runway`."""
    width_m = side * _CIRCUIT_WIDTH_M
    ahead = climb_out(missed)[1:]
    abeam_m = max(from_threshold_m(runway, ahead[0])[0], 0.0)
    corners = [
        (abeam_m + 2 * NM, width_m),
        (-2 * NM, width_m),
        (-_CIRCUIT_FINAL_M, width_m),
        (-_CIRCUIT_FINAL_M, 0),
    ]
    pattern = at(beside(runway, *corner) for corner in corners)
    pattern["mode"], ahead["mode"] = VECTOR, GO_AROUND
    add_hold(pattern[1], -side, 210 * KT, level_m, math.inf)
    points = with_final(joined(at([here]), ahead, pattern), runway)
    mark_arrival(points, 0)
    return points


def detoured(points: Array, areas: shapely.Geometry, clearance_m: float) -> Array | None:
    """The route led around `areas`, without the fixes inside them. None if it cannot be."""
    obstacle = shapely.buffer(areas, _AREA_MARGIN_M)
    fixed = points["fly_over"] | (points["mode"] == APPROACH)
    fixed[[0, 1, -1]] = True
    kept = points[fixed | ~shapely.contains_xy(obstacle, points["x_m"], points["y_m"])]
    parts = [kept[:2]]
    for index in range(2, len(kept)):
        turns = way_around(
            positions(kept[index - 1]), positions(kept[index]), obstacle, clearance_m
        )
        if turns is None or (len(turns) and kept["mode"][index] == APPROACH):
            return None
        detour = at(turns)
        detour["mode"], detour["inside"] = VECTOR, kept["inside"][index]
        parts += [detour, kept[index : index + 1]]
    return joined(*parts)
