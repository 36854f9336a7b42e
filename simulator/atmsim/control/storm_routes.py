"""Routes for a flight that is in the air when a storm cell comes into its way."""

import math
from collections.abc import Iterator

import numpy as np
import shapely

from atmsim.compiled import Array, Record
from atmsim.control.detours import Detours
from atmsim.control.plans import Plans
from atmsim.control.strips import Strip
from atmsim.units import KM, KT
from atmsim.world import waypoints
from atmsim.world.kernels.records import BY_DIRECT, BY_VECTORS, LEFT, NONE, RIGHT
from atmsim.world.world import World

_ESCAPE_TURNS_DEG = (0, 45, -45, 90, -90, 135, -135)
_ESCAPE_DISTANCES_M = np.arange(8, 80, 4) * KM
_ESCAPE_ROOM_M = 2 * KM
_TURN_COST_M_PER_DEG = 100.0
_ESCAPES_TRIED = 3
_HOLD_BEARINGS_DEG = np.arange(0, 360, 30)
_HOLD_DISTANCES_M = (15 * KM, 28 * KM, 45 * KM)
_HOLD_ROOM_M = 9 * KM  # The pattern lies mostly on the side from which the flight comes.
_HOLD_FROM_RUNWAY_M = 25 * KM
_HOLD_HEIGHT_M = 1800.0
_HOLD_MPS = 210 * KT
_HOLDS_TRIED = 6


class StormRoutes:
    """Makes up routes from where a flight will be when a clearance can take effect."""

    def __init__(self, world: World, plans: Plans, detours: Detours) -> None:
        self._world = world
        self._plans = plans
        self._detours = detours

    def around(self, strip: Strip) -> Iterator[Array]:
        """Detours of the rest of its route. An arrival may also be led straight to its final."""
        plans = self._plans
        start = plans.first_changeable(strip)
        here = _point_at(start)
        rest = waypoints.joined(here, plans.route(strip)[start["index"] :])
        rest["fly_over"] = False
        if rest["reached_by"][1] != BY_VECTORS and not rest["is_final"][1]:
            rest["reached_by"][1] = BY_DIRECT
        routes = [rest]
        if strip.lands != NONE and start["inside"]:
            routes.append(self._to_final(strip, here))
        for points in routes:
            yield from self._detours.around_areas(points, is_under_way=True)
        for escape in self._escapes(strip, rest):
            onward = waypoints.joined(escape, rest[1:])
            if strip.lands != NONE and start["inside"]:
                onward = self._to_final(strip, escape)
            for detour in self._detours.around_areas(onward, is_under_way=True):
                detour["reached_by"][0] = BY_VECTORS
                yield waypoints.joined(here, detour)

    def by_a_hold(self, strip: Strip) -> Iterator[Array]:
        """An arrival's routes by way of a hold off every cell's path, the shortest first."""
        start = self._plans.first_changeable(strip)
        here = _point_at(start)
        place = waypoints.positions(start)
        runway = self._world.airspace.runways[strip.lands]
        threshold = waypoints.positions(runway)
        directions = _directions(_HOLD_BEARINGS_DEG)
        places = np.vstack([place + each * directions for each in _HOLD_DISTANCES_M])
        from_runway_m = np.hypot(*(places - threshold).T)
        is_safe = ~shapely.dwithin(self._plans.storms.swept(), shapely.points(places), _HOLD_ROOM_M)
        is_safe &= from_runway_m > _HOLD_FROM_RUNWAY_M
        lengths_m = np.hypot(*(places - place).T) + from_runway_m / 2
        step_m = self._world.scenario.level_step_m()
        level_m = step_m * math.floor(
            min(start["z_m"], runway["elevation_m"] + _HOLD_HEIGHT_M) / step_m
        )
        for hold_place in places[is_safe][np.argsort(lengths_m[is_safe])][:_HOLDS_TRIED]:
            hold = waypoints.at([hold_place])
            turn = LEFT if strip.left_first else RIGHT
            waypoints.add_hold(hold[0], turn, _HOLD_MPS, level_m, math.inf)
            yield self._to_final(strip, waypoints.joined(here, hold))

    def _to_final(self, strip: Strip, points: Array) -> Array:
        """These points, and then vectors onto the final."""
        route = waypoints.with_final(points, self._world.airspace.runways[strip.lands])
        route["reached_by"][:-1] = BY_VECTORS
        waypoints.mark_arrival(route, 0)
        route["inside"] = True
        route["fly_over"] = False
        return route

    def _escapes(self, strip: Strip, rest: Array) -> Iterator[Array]:
        """For a flight that is where a cell is or soon will be, the nearest points outside."""
        place = waypoints.positions(rest[0])
        obstacle = self._plans.storms.in_the_way(waypoints.positions(rest), self._world.time_s, 0)
        if not shapely.dwithin(obstacle, shapely.Point(place), _ESCAPE_ROOM_M):
            return
        aircraft = self._world.states[strip.number]
        track_deg = math.degrees(math.atan2(aircraft["east"], aircraft["north"]))
        escapes = []
        for turn_deg in _ESCAPE_TURNS_DEG:
            ahead = place + _ESCAPE_DISTANCES_M[:, None] * _directions(track_deg + turn_deg)
            is_out = ~shapely.dwithin(obstacle, shapely.points(ahead), _ESCAPE_ROOM_M)
            if is_out.any():
                cost_m = _ESCAPE_DISTANCES_M[is_out][0] + _TURN_COST_M_PER_DEG * abs(turn_deg)
                escapes.append((cost_m, ahead[is_out][0].tolist()))
        for _, escape_place in sorted(escapes)[:_ESCAPES_TRIED]:
            escape = waypoints.at([escape_place])
            escape["inside"] = rest["inside"][1]
            yield escape


def _point_at(sample: Record) -> Array:
    point = waypoints.at([waypoints.positions(sample)])
    point["inside"] = sample["inside"]
    return point


def _directions(bearings_deg: Array | float) -> Array:
    """The east and north parts of each bearing."""
    bearings_rad = np.radians(bearings_deg)
    return np.array([np.sin(bearings_rad), np.cos(bearings_rad)]).T
