"""Routes that controllers make up: around areas and storms, and back from a go-around."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from atmsim.compiled import Array, Record
from atmsim.control.plans import Plans
from atmsim.control.restrictions import Restrictions
from atmsim.geometry.areas import way_around
from atmsim.units import HOUR, KT, NM
from atmsim.world import waypoints
from atmsim.world.kernels.records import BY_DIRECT, BY_VECTORS, LEFT, RIGHT
from atmsim.world.world import World

# How far each detour stays from the areas, and how near them it keeps the route's fixes. A fix
# that is close to an area may call for a sharper turn than a fast aircraft can make.
_DETOUR_DISTANCES_M = ((2.5 * NM, 0.0), (7 * NM, 0.0), (4.5 * NM, 6 * NM))
# The same for storm cells, which have a margin of their own. The last value is how much more of a
# cell's way is avoided, before and after the time at which the flight could meet it.
_STORM_DETOURS = ((1.5 * NM, 0.0, 0.0), (3 * NM, 3 * NM, 240.0), (5 * NM, 5 * NM, 600.0))
_ENTRY_DISTANCES_M = (3 * NM, 8 * NM)
_ENTRY_SPARE_S = 240.0
_EXIT_ROOM_M = 1500.0
_OFFSETS_M = np.arange(0, 100) * NM
_AREA_MARGIN_M = 500.0
_TYPICAL_MPS = 100.0
_CIRCUIT_WIDTH_M = 5.5 * NM
_CIRCUIT_FINAL_M = 9.4 * NM
_CIRCUIT_HOLD_MPS = 210 * KT


class Detours:
    """Finds the ways around storm cells, and around the areas that are active or soon will be."""

    def __init__(self, world: World, plans: Plans, restrictions: Restrictions) -> None:
        self._world = world
        self._plans = plans
        self._restrictions = restrictions
        self._known: dict[tuple[bytes, tuple[int, ...], float], Array | None] = {}

    def around_areas(self, points: Array, is_under_way: bool = False) -> Iterator[Array]:
        """Other routes in place of `points`, the one nearest to the areas first.

        They keep the first leg, unless the flight `is_under_way` and can turn at once.
        """
        areas = self._areas_ahead(points)
        if self._plans.storms:  # Cells move, so their detours are not worth remembering.
            for distance_m, nearest_fix_m, spare_s in _STORM_DETOURS:
                obstacle = self._obstacle(points, spare_s)
                detour = _detoured(points, obstacle, distance_m, nearest_fix_m, is_under_way)
                if detour is not None:
                    yield detour
            return
        for distance_m, nearest_fix_m in _DETOUR_DISTANCES_M:
            key = (points.tobytes(), areas, distance_m)
            if key not in self._known:
                union = self._restrictions.union(areas)
                self._known[key] = _detoured(points, union, distance_m, nearest_fix_m)
            detour = self._known[key]
            if detour is not None:
                yield detour

    def entries_aside(self, points: Array) -> list[float]:
        """How far to the right of a blocked entry a flight could come in, the shortest way first.

        There are none if nothing lies on or near its lead-in.
        """
        obstacle = self._obstacle(points, _ENTRY_SPARE_S)
        lead_in = waypoints.positions(points[:2])
        onward = waypoints.positions(points[-1])
        offsets_m = []
        for distance_m in _ENTRY_DISTANCES_M:
            both = [each for each in _clear_offsets_m(lead_in, obstacle, distance_m) if each]
            right = _to_the_right(lead_in)
            both.sort(key=lambda each: abs(each) + math.dist(lead_in[1] + each * right, onward))
            offsets_m += both
        return offsets_m

    def _areas_ahead(self, points: Array) -> tuple[int, ...]:
        now_s = self._world.time_s
        until_s = now_s + waypoints.to_go_m(points)[0] / _TYPICAL_MPS + HOUR / 2
        return self._restrictions.active(self._plans.periods, now_s - 60, until_s)

    def _obstacle(self, points: Array, spare_s: float) -> shapely.Geometry:
        """The ground of the areas, and of the cells that the flight could meet."""
        places = waypoints.positions(points)
        cells = self._plans.storms.in_the_way(places, self._world.time_s, spare_s)
        return shapely.union_all([self._restrictions.union(self._areas_ahead(points)), cells])


def _detoured(
    points: Array,
    areas: shapely.Geometry,
    distance_m: float,
    nearest_fix_m: float,
    is_under_way: bool = False,
) -> Array | None:
    """The route led around `areas`, without the fixes in or near them. None if it cannot be."""
    obstacle = shapely.buffer(areas, _AREA_MARGIN_M)
    first = 1 if is_under_way else 2
    is_fixed = points["fly_over"] | points["is_final"]
    is_fixed[:first] = True
    is_fixed[-1] = True
    fixes = shapely.points(waypoints.positions(points))
    is_kept = is_fixed | ~shapely.dwithin(obstacle, fixes, nearest_fix_m)
    points = waypoints.joined(points)
    follows_a_gap = np.append(False, ~is_kept[:-1]) & (points["reached_by"] != BY_VECTORS)
    points["reached_by"][follows_a_gap] = BY_DIRECT
    kept = points[is_kept]
    end = shapely.Point(waypoints.positions(kept[-1]))
    if not kept["is_final"][-1] and shapely.dwithin(obstacle, end, _EXIT_ROOM_M):
        kept = _with_exit_aside(kept, obstacle, distance_m)
    places = waypoints.positions(kept)
    parts = [kept[:first]]
    for index in range(first, len(kept)):
        turns = way_around(places[index - 1], places[index], obstacle, distance_m)
        if turns is None or (len(turns) and kept["is_final"][index]):
            return None
        detour = waypoints.at(turns)
        detour["reached_by"] = BY_VECTORS
        detour["inside"] = kept["inside"][index]
        parts += [detour, kept[index : index + 1]]
    return waypoints.joined(*parts)


def _with_exit_aside(points: Array, obstacle: shapely.Geometry, distance_m: float) -> Array:
    """A route whose last fix is blocked ends abeam of that, on the nearer side."""
    last_leg = waypoints.positions(points[-2:])
    right = _to_the_right(last_leg)
    abeam = np.array([last_leg[1], last_leg[1] + (last_leg[1] - last_leg[0]) / 1000])
    right_m = min(_clear_offsets_m(abeam, obstacle, distance_m), key=abs, default=0.0)
    points["x_m"][-1], points["y_m"][-1] = last_leg[1] + right_m * right
    points["reached_by"][-1] = BY_DIRECT
    return points


def _clear_offsets_m(leg: Array, obstacle: shapely.Geometry, distance_m: float) -> list[float]:
    """The least moves to the right and to the left that put a leg so far from the obstacle."""
    offsets_m = []
    for side in (RIGHT, LEFT):
        moved = leg + side * _OFFSETS_M[:, None, None] * _to_the_right(leg)
        is_clear = ~shapely.dwithin(obstacle, shapely.linestrings(moved), distance_m)
        offsets_m += (side * _OFFSETS_M[is_clear][:1]).tolist()
    return offsets_m


def _to_the_right(leg: Array) -> Array:
    """The unit vector across a leg that is given by its two ends."""
    east_m, north_m = leg[1] - leg[0]
    right: Array = np.array([north_m, -east_m]) / max(math.hypot(east_m, north_m), 1e-6)
    return right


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
