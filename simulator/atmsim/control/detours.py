"""Routes that controllers make up: around restricted areas, and back from a go-around."""

import math
from collections.abc import Iterator

import shapely

from atmsim.compiled import Array, Record
from atmsim.control.plans import Plans
from atmsim.control.restrictions import Restrictions
from atmsim.geometry.areas import way_around
from atmsim.units import HOUR, KT, NM
from atmsim.world import waypoints
from atmsim.world.kernels.records import BY_VECTORS
from atmsim.world.world import World

# How far each detour stays from the areas, and how near them it keeps the route's fixes. A fix
# that is close to an area may call for a sharper turn than a fast aircraft can make.
_DETOUR_DISTANCES_M = ((2.5 * NM, 0.0), (7 * NM, 0.0), (4.5 * NM, 6 * NM))
_AREA_MARGIN_M = 500.0
_TYPICAL_MPS = 100.0
_CIRCUIT_WIDTH_M = 5.5 * NM
_CIRCUIT_FINAL_M = 9.4 * NM
_CIRCUIT_HOLD_MPS = 210 * KT


class Detours:
    """Finds, and remembers, the ways around the areas that are active or soon will be."""

    def __init__(self, world: World, plans: Plans, restrictions: Restrictions) -> None:
        self._world = world
        self._plans = plans
        self._restrictions = restrictions
        self._known: dict[tuple[bytes, tuple[int, ...], float], Array | None] = {}

    def around_areas(self, points: Array) -> Iterator[Array]:
        """Other routes in place of `points`, the one nearest to the areas first."""
        now_s = self._world.time_s
        until_s = now_s + waypoints.to_go_m(points)[0] / _TYPICAL_MPS + HOUR / 2
        areas = self._restrictions.active(self._plans.arrays.restrictions, now_s - 60, until_s)
        for distance_m, nearest_fix_m in _DETOUR_DISTANCES_M:
            key = (points.tobytes(), areas, distance_m)
            if key not in self._known:
                union = self._restrictions.union(areas)
                self._known[key] = _detoured(points, union, distance_m, nearest_fix_m)
            detour = self._known[key]
            if detour is not None:
                yield detour


def _detoured(
    points: Array, areas: shapely.Geometry, distance_m: float, nearest_fix_m: float
) -> Array | None:
    """The route led around `areas`, without the fixes in or near them. None if it cannot be."""
    obstacle = shapely.buffer(areas, _AREA_MARGIN_M)
    is_fixed = points["fly_over"] | points["is_final"]
    is_fixed[[0, 1, -1]] = True
    fixes = shapely.points(waypoints.positions(points))
    kept = points[is_fixed | ~shapely.dwithin(obstacle, fixes, nearest_fix_m)]
    places = waypoints.positions(kept)
    parts = [kept[:2]]
    for index in range(2, len(kept)):
        turns = way_around(places[index - 1], places[index], obstacle, distance_m)
        if turns is None or (len(turns) and kept["is_final"][index]):
            return None
        detour = waypoints.at(turns)
        detour["reached_by"] = BY_VECTORS
        detour["inside"] = kept["inside"][index]
        parts += [detour, kept[index : index + 1]]
    return waypoints.joined(*parts)


def circuit(
    missed: Record, runway: Record, here: Array, side: int, level_m: float, turns_early: bool
) -> Array:
    """A go-around: straight ahead past the `missed` runway, then a circuit to `runway`.

    One that `turns_early` turns away over the threshold, to keep clear of a departure.
    """
    ahead = waypoints.climb_out(missed)[0:1] if turns_early else waypoints.climb_out(missed)[1:]
    abeam_m = max(waypoints.from_threshold_m(runway, ahead[0])[0], 0.0)
    width_m = side * _CIRCUIT_WIDTH_M
    corners = [
        (abeam_m + 2 * NM, width_m),
        (-2 * NM, width_m),
        (-_CIRCUIT_FINAL_M, width_m),
    ]
    pattern = waypoints.at(waypoints.from_runway(runway, *corner) for corner in corners)
    waypoints.add_hold(pattern[1], -side, _CIRCUIT_HOLD_MPS, level_m, math.inf)
    points = waypoints.joined(waypoints.at([here]), ahead, pattern)
    points = waypoints.with_final(points, runway)
    points["reached_by"][:-1] = BY_VECTORS
    waypoints.mark_arrival(points, 0)
    return points
