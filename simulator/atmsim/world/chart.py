"""The scenario's airspace in the local frame: runways, and routes as arrays of waypoints."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from atmsim.compiled import Array
from atmsim.geometry.polylines import legs
from atmsim.scenario import Scenario
from atmsim.scenario.airspace import Route, Runway
from atmsim.units import KT, NM
from atmsim.world import waypoints
from atmsim.world.kernels.records import NONE, RUNWAY

_WHOLE_FLIGHT_ENTRY_M = 60 * NM
_SAME_POINT_M = 200.0


@dataclass(frozen=True, eq=False)
class ChartedRoute:
    name: str
    spec: Route
    departs: int
    lands: int
    entry_fix: str | None
    variants: list[Array]
    """Its waypoints, once for each short cut, whose fixes are marked as skipped."""

    @property
    def kind(self) -> str:
        return (
            "arrival" if self.lands != NONE else "departure" if self.departs != NONE else "enroute"
        )


class Chart:
    def __init__(self, scenario: Scenario) -> None:
        self.airspace = airspace = scenario.airspace
        self.frame = airspace.frame()
        self.fix_names, self.runway_names = list(airspace.fixes), list(airspace.runways)
        self.runways = np.array([self._runway(r) for r in airspace.runways.values()], RUNWAY)
        self.groups = self._groups(scenario.separation.dependent_runways_m)
        """For each runway, the lowest-numbered one that it is worked together with."""
        headings = self.runways["east"] + 1j * self.runways["north"]
        self._opposed: list[list[bool]] = (np.outer(headings, headings.conj()).real < -0.5).tolist()
        self.routes = {name: self._route(name, spec) for name, spec in airspace.routes.items()}
        self._choices: dict[tuple[str | None, str], list[ChartedRoute]] = {}
        for configuration in scenario.configurations_in_use():
            for name, spec in airspace.routes_in_use(configuration).items():
                if spec.share:
                    choices = self._choices.setdefault((configuration, spec.stream), [])
                    choices.append(self.routes[name])

    def routes_in_use(self) -> list[ChartedRoute]:
        return list(dict.fromkeys(route for routes in self._choices.values() for route in routes))

    def choose_route(self, configuration: str | None, stream: str, draw: float) -> ChartedRoute:
        routes = self._choices[configuration, stream]
        left = draw * sum(route.spec.share for route in routes)
        for route in routes:
            left -= route.spec.share
            if left < 0:
                break
        return route

    def are_opposed(self, runway: int, other: int) -> bool:
        return self._opposed[runway][other]

    def direction(self, true_deg: float, latitude: float, longitude: float) -> Array:
        """The unit vector of a true bearing at a place."""
        vector = np.array(self.frame.to_local_velocity(latitude, longitude, 1.0, true_deg))
        unit: Array = vector / math.hypot(*vector)
        return unit

    def _runway(self, runway: Runway) -> tuple[float, ...]:
        direction = self.direction(runway.heading_deg, runway.latitude_deg, runway.longitude_deg)
        slope = math.tan(math.radians(runway.glide_path_deg))
        return *runway.in_frame(self.frame), *direction, runway.elevation_m, runway.length_m, slope

    def _groups(self, dependent_m: float) -> list[int]:
        lines = [
            shapely.LineString([waypoints.beside(r, 0, 0), waypoints.beside(r, r["length_m"], 0)])
            for r in self.runways
        ]
        groups = list(range(len(lines)))
        for number, line in enumerate(lines):
            for other in range(number):
                if line.distance(lines[other]) <= max(dependent_m, 100):
                    low, high = sorted((groups[number], groups[other]))
                    groups = [low if group == high else group for group in groups]
        return groups

    def _route(self, name: str, spec: Route) -> ChartedRoute:
        departs, lands = (
            self.runway_names.index(runway) if runway else NONE
            for runway in (spec.departs, spec.lands)
        )
        points = self._fixes(spec)
        if lands != NONE:
            points = waypoints.with_final(points, self.runways[lands])
        if departs != NONE:
            points = waypoints.joined(waypoints.climb_out(self.runways[departs]), points)
        entry, entry_fix = 0, None
        if lands != NONE:
            points, entry = self._entry(spec, points)
            fix = points["fix"][entry]
            entry_fix = spec.entry_abeam or (self.fix_names[fix] if fix != NONE else None)
        if departs == NONE:
            inbound = legs(waypoints.positions(points))[0][max(entry - 1, 0)]
            points, entry = waypoints.with_lead_in(points[entry:], inbound, self.lead_in_m), 1
        if lands != NONE:
            waypoints.mark_arrival(points, entry)
        variants = [self._skipping(points, s.leave, s.rejoin) for s in spec.shortcuts]
        return ChartedRoute(name, spec, departs, lands, entry_fix, variants or [points])

    @property
    def lead_in_m(self) -> float:
        return self.airspace.lead_in_nm * NM

    def _fixes(self, spec: Route) -> Array:
        points = waypoints.at([self.airspace.fixes[f.fix].in_frame(self.frame) for f in spec.fixes])
        for point, given in zip(points, spec.fixes, strict=True):
            point["fix"] = self.fix_names.index(given.fix)
            if given.level_m is not None:
                point["level_m"] = given.level_m
            if given.speed_kt is not None:
                point["speed_mps"] = given.speed_kt * KT
            if given.fix in spec.holds:
                hold = self.airspace.holds[given.fix]
                turn = 1 if hold.turn == "right" else -1
                waypoints.add_hold(point, turn, hold.speed_kt * KT, hold.lowest_m, hold.highest_m)
        return points

    def _entry(self, spec: Route, points: Array) -> tuple[Array, int]:
        """The route, with its entry point added if that is no fix, and the index of that point."""
        if spec.entry:
            return points, self._find(points, spec.entry)
        if spec.entry_abeam:
            line = shapely.LineString(waypoints.positions(points[:-1]))
            fix = shapely.Point(self.airspace.fixes[spec.entry_abeam].in_frame(self.frame))
            to_go_m = waypoints.to_go_m(points)
            along_m, flown_m = line.project(fix), to_go_m[0] - to_go_m
            entry = int(np.searchsorted(flown_m, along_m - _SAME_POINT_M))
            if flown_m[entry] > along_m + _SAME_POINT_M:
                points = np.insert(points, entry, waypoints.at(line.interpolate(along_m).coords))
            return points, entry
        if not spec.departs:
            return points, 0
        is_near = waypoints.to_go_m(points)[2:-2] <= _WHOLE_FLIGHT_ENTRY_M
        return points, 2 + int(np.argmax(is_near)) if is_near.any() else max(len(points) - 3, 2)

    def _find(self, points: Array, fix: str) -> int:
        return int(np.argmax(points["fix"] == self.fix_names.index(fix)))

    def _skipping(self, points: Array, leave: str, rejoin: str) -> Array:
        variant = points.copy()
        skipped = slice(self._find(points, leave) + 1, self._find(points, rejoin))
        variant["skipped"][skipped] = True
        variant["skipped"] &= ~points["fly_over"]  # The entry stays.
        return variant
