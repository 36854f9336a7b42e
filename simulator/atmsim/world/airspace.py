"""The scenario's airspace in the local frame: runways, and routes as arrays of waypoints."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from atmsim.compiled import Array
from atmsim.errors import InputError, unknown
from atmsim.geometry.polylines import legs
from atmsim.scenario import Scenario
from atmsim.scenario.airspace import Route, Runway
from atmsim.units import FT, KT, NM
from atmsim.world import waypoints
from atmsim.world.clearances import Place
from atmsim.world.kernels.records import LEFT, NONE, RIGHT, ROUTE_SPAN, RUNWAY
from atmsim.world.runway_layout import RunwayLayout

_WHOLE_FLIGHT_ENTRY_M = 60 * NM
_SAME_POINT_M = 200.0


@dataclass(frozen=True, eq=False)
class PublishedRoute:
    """A route of the scenario, with its lead-in or climb-out and its final approach."""

    number: int
    name: str
    spec: Route
    departs: int
    """This and `lands` are numbers of runways, or NONE."""
    lands: int
    entry_fix: str | None
    variants: list[Array]
    """Its waypoints, once for each short cut, whose fixes are marked as skipped."""

    @property
    def kind(self) -> str:
        """As in the `flights` table."""
        if self.lands != NONE:
            return "arrival"
        return "enroute" if self.departs == NONE else "departure"


def by_share(routes: list[PublishedRoute], draw: float) -> PublishedRoute:
    """One of the routes, by their shares and a uniform random number."""
    if len(routes) == 1:
        return routes[0]
    left = draw * sum(route.spec.share for route in routes)
    for route in routes:
        left -= route.spec.share
        if left < 0:
            break
    return route


class Airspace:
    """Runways, fixes and routes, each numbered in the scenario's order."""

    def __init__(self, scenario: Scenario) -> None:
        spec = scenario.airspace
        self.spec = spec
        self.frame = spec.frame()
        self.ground_m = spec.ground_m()
        self.lead_in_m = spec.lead_in_nm * NM
        self.fix_names = list(spec.fixes)
        self._fix_places = {name: fix.in_frame(self.frame) for name, fix in spec.fixes.items()}
        self.runway_names = list(spec.runways)
        self.runways = np.array([self._runway(each) for each in spec.runways.values()], RUNWAY)
        self.layout = RunwayLayout(self.runways, scenario.separation.dependent_runways_m)

        self.routes = {
            name: self._route(number, name, route)
            for number, (name, route) in enumerate(spec.routes.items())
        }
        all_points = [route.variants[0] for route in self.routes.values()]
        self.waypoints = waypoints.joined(waypoints.at([]), *all_points)
        """The waypoints of all routes, one route after another."""
        sizes = np.array([len(points) for points in all_points], int)
        self.route_spans = np.zeros(len(sizes), ROUTE_SPAN)
        self.route_spans["first"] = np.cumsum(sizes) - sizes
        self.route_spans["last"] = np.cumsum(sizes) - 1
        self.route_spans["lands"] = [route.lands for route in self.routes.values()]

        self._choices: dict[tuple[str | None, str], list[PublishedRoute]] = {}
        for configuration in scenario.configurations_in_use():
            for name, route in spec.routes_in_use(configuration).items():
                if route.share:
                    choices = self._choices.setdefault((configuration, route.stream), [])
                    choices.append(self.routes[name])
        routes = self.routes_in_use()
        self.runway_groups = self.layout.groups({route.lands for route in routes} - {NONE})
        """For each runway, the lowest-numbered one with which it shares a landing sequence."""
        self.departure_groups = self.layout.groups({route.departs for route in routes} - {NONE})
        """Likewise the one with which it shares a queue of departures."""
        self.mixed_mode_runways = {
            route.departs
            for route in routes
            if route.departs != NONE and self._depends_on_a_landing(route.departs, routes)
        }
        """The runways whose departures have to fit between landings."""

    def place(self, fix: str) -> Place:
        """Where a fix is, for a clearance."""
        if fix not in self._fix_places:
            raise InputError(unknown("fix", fix, self.fix_names))
        x_m, y_m = self._fix_places[fix].tolist()
        return Place(x_m, y_m, self.fix_names.index(fix))

    def routes_in_use(self) -> list[PublishedRoute]:
        """The routes that a flight can be given, in any configuration of this scenario."""
        return list(dict.fromkeys(route for routes in self._choices.values() for route in routes))

    def routes_of(self, configuration: str | None, stream: str) -> list[PublishedRoute]:
        """The routes that a stream's flights can be given in a configuration."""
        return self._choices[configuration, stream]

    def choose_route(self, configuration: str | None, stream: str, draw: float) -> PublishedRoute:
        """One of a stream's routes, by their shares and a uniform random number."""
        return by_share(self.routes_of(configuration, stream), draw)

    def published_level_m(self, level_m: float) -> float:
        """Where levels are in feet, one that is written in metres stands for the nearest 100 ft."""
        if self.spec.level_system != "feet":
            return level_m
        return 100 * FT * round(level_m / (100 * FT))

    def direction(self, true_deg: float, latitude: float, longitude: float) -> Array:
        """The unit vector of a true bearing at a place."""
        vector = np.array(self.frame.to_local_velocity(latitude, longitude, 1.0, true_deg))
        unit: Array = vector / np.linalg.norm(vector)
        return unit

    def _depends_on_a_landing(self, departs: int, routes: list[PublishedRoute]) -> bool:
        landing = {route.lands for route in routes} - {NONE}
        return any(self.layout.are_dependent(departs, lands) for lands in landing)

    def _runway(self, runway: Runway) -> tuple[float, ...]:
        x_m, y_m = runway.in_frame(self.frame)
        east, north = self.direction(runway.heading_deg, runway.latitude_deg, runway.longitude_deg)
        slope = math.tan(math.radians(runway.glide_path_deg))
        return x_m, y_m, east, north, runway.elevation_m, runway.length_m, slope

    def _route(self, number: int, name: str, spec: Route) -> PublishedRoute:
        departs = self.runway_names.index(spec.departs) if spec.departs else NONE
        lands = self.runway_names.index(spec.lands) if spec.lands else NONE
        points = self._fixes(spec)
        if lands != NONE:
            points = waypoints.with_final(points, self.runways[lands])
        if departs != NONE:
            points = waypoints.joined(waypoints.climb_out(self.runways[departs]), points)
        entry = 0
        entry_fix = spec.entry_abeam
        if lands != NONE:
            points, entry = self._entry(spec, points)
            if not entry_fix and points["fix"][entry] != NONE:
                entry_fix = self.fix_names[points["fix"][entry]]
        if departs == NONE:
            inbound = legs(waypoints.positions(points))[0][max(entry - 1, 0)]
            points = waypoints.with_lead_in(points[entry:], inbound, self.lead_in_m)
            entry = 1
        if lands != NONE:
            waypoints.mark_arrival(points, entry)
        variants = [self._skipping(points, each.leave, each.rejoin) for each in spec.shortcuts]
        return PublishedRoute(number, name, spec, departs, lands, entry_fix, variants or [points])

    def _fixes(self, spec: Route) -> Array:
        points = waypoints.at([self._fix_places[each.fix] for each in spec.fixes])
        for point, given in zip(points, spec.fixes, strict=True):
            point["fix"] = self.fix_names.index(given.fix)
            if given.level_m is not None:
                point["level_m"] = self.published_level_m(given.level_m)
            if given.speed_kt is not None:
                point["speed_mps"] = given.speed_kt * KT
            if given.fix in spec.holds:
                hold = self.spec.holds[given.fix]
                turn = RIGHT if hold.turn == "right" else LEFT
                lowest_m = self.published_level_m(hold.lowest_m)
                highest_m = self.published_level_m(hold.highest_m)
                waypoints.add_hold(point, turn, hold.speed_kt * KT, lowest_m, highest_m)
                if hold.inbound_deg is not None:
                    fix = self.spec.fixes[given.fix]
                    inbound = self.direction(hold.inbound_deg, fix.latitude_deg, fix.longitude_deg)
                    point["hold_inbound_deg"] = math.degrees(math.atan2(*inbound))
        return points

    def _entry(self, spec: Route, points: Array) -> tuple[Array, int]:
        """The route, with its entry point added if that is no fix, and the index of that point."""
        if spec.entry:
            return points, self._find(points, spec.entry)
        to_go_m = waypoints.to_go_m(points)
        if spec.entry_abeam:
            line = shapely.LineString(waypoints.positions(points[:-1]))
            along_m = line.project(shapely.Point(self._fix_places[spec.entry_abeam]))
            flown_m = to_go_m[0] - to_go_m
            entry = int(np.searchsorted(flown_m, along_m - _SAME_POINT_M))
            if flown_m[entry] > along_m + _SAME_POINT_M:
                points = np.insert(points, entry, waypoints.at(line.interpolate(along_m).coords))
            return points, entry
        if not spec.departs:
            return points, 0
        # A whole flight enters at its first fix that is near enough, past the climb-out.
        is_near = to_go_m[2:-2] <= _WHOLE_FLIGHT_ENTRY_M
        if is_near.any():
            return points, 2 + int(np.argmax(is_near))
        return points, max(len(points) - 3, 2)

    def _find(self, points: Array, fix: str) -> int:
        return int(np.argmax(points["fix"] == self.fix_names.index(fix)))

    def _skipping(self, points: Array, leave: str, rejoin: str) -> Array:
        variant = waypoints.joined(points)
        skipped = slice(self._find(points, leave) + 1, self._find(points, rejoin))
        variant["skipped"][skipped] = True
        variant["skipped"] &= ~points["fly_over"]  # The entry stays.
        return variant
