"""Checks across sections: every name refers to something, and the pieces fit together."""

from collections.abc import Collection, Iterator

import shapely

from atmsim.errors import unknown
from atmsim.scenario.airspace import Airspace, Position, Route
from atmsim.scenario.fields import BadValueError, Key
from atmsim.scenario.schema import Scenario
from atmsim.units import HOUR, KM

MOST_FLIGHTS = 500_000
MOST_AIRCRAFT = 30_000
MOST_PAIRS_AN_HOUR = 10_000_000
_FARTHEST_M = 1_000_000.0  # The frame stretches lengths by 1.2 % this far east or west.


def check_references(scenario: Scenario) -> None:
    """Raise a `BadValueError` for the first thing in the scenario that does not fit the rest."""
    airspace = scenario.airspace
    _check_positions(scenario)
    for name, hold in airspace.holds.items():
        _require(("airspace", "holds", name), "fix", name, airspace.fixes)
        if hold.highest_m < hold.lowest_m:
            raise BadValueError(("airspace", "holds", name, "highest_m"), "is below lowest_m")
    for name, area in airspace.areas.items():
        if area.top_m <= area.bottom_m:
            raise BadValueError(("airspace", "areas", name, "top_m"), "is not above bottom_m")
    for name, route in airspace.routes.items():
        key: Key = ("airspace", "routes", name)
        _check_route_names(key, route, airspace)
        if not route.lands:
            _check_no_arrival_keys(key, route)
        _check_route_levels(key, route, airspace)
    for name, configuration in airspace.configurations.items():
        for use in ("land", "depart"):
            for index, runway in enumerate(getattr(configuration, use)):
                key = ("airspace", "configurations", name, use, index)
                _require(key, "runway", runway, airspace.runways)
    _check_runway_use(scenario)
    _check_demand(scenario)
    _check_free_flight(scenario)


def _require(key: Key, what: str, name: str | None, valid: Collection[str]) -> None:
    """Check that `name`, if it is given, is a valid name for a `what`."""
    if name is not None and name not in valid:
        raise BadValueError(key, unknown(what, name, valid))


def _positions(scenario: Scenario) -> Iterator[tuple[Key, Position]]:
    airspace = scenario.airspace
    for name, fix in airspace.fixes.items():
        yield ("airspace", "fixes", name), fix
    for name, runway in airspace.runways.items():
        yield ("airspace", "runways", name), runway
    for name, area in airspace.areas.items():
        for index, corner in enumerate(area.outline):
            yield ("airspace", "areas", name, "outline", index), corner
    for index, flight in enumerate(scenario.demand.flights):
        if flight.latitude_deg is not None and flight.longitude_deg is not None:
            entry = Position(latitude_deg=flight.latitude_deg, longitude_deg=flight.longitude_deg)
            yield ("demand", "flights", index), entry


def _check_positions(scenario: Scenario) -> None:
    frame = scenario.airspace.frame()
    for key, position in _positions(scenario):
        distance_m = frame.distance_m(position.latitude_deg, position.longitude_deg)
        if distance_m > _FARTHEST_M:
            raise BadValueError(
                key,
                f"lies {distance_m / KM:,.0f} km from airspace.reference; the limit is "
                f"{_FARTHEST_M / KM:,.0f} km. Check the signs and the order of its coordinates",
            )
    for name, area in scenario.airspace.areas.items():
        corners_m = [corner.in_frame(frame) for corner in area.outline]
        if not shapely.Polygon(corners_m).is_valid:
            raise BadValueError(("airspace", "areas", name, "outline"), "crosses itself or is flat")


def _check_route_names(key: Key, route: Route, airspace: Airspace) -> None:
    names = [fix.fix for fix in route.fixes]
    for index, name in enumerate(names):
        _require((*key, "fixes", index), "fix", name, airspace.fixes)
        if index > 0 and airspace.fixes[name] == airspace.fixes[names[index - 1]]:
            raise BadValueError((*key, "fixes", index), "is at the same place as the fix before it")
    _require((*key, "lands"), "runway", route.lands, airspace.runways)
    _require((*key, "departs"), "runway", route.departs, airspace.runways)
    _require((*key, "entry"), "fix of this route", route.entry, names)
    _require((*key, "entry_abeam"), "fix", route.entry_abeam, airspace.fixes)
    if route.entry and route.entry_abeam:
        raise BadValueError((*key, "entry_abeam"), "give entry or entry_abeam, not both")
    if not (route.lands or route.departs) and len(names) < 2:
        raise BadValueError((*key, "fixes"), "a route with no runway needs two fixes or more")
    for index, name in enumerate(route.holds):
        _require((*key, "holds", index), "fix of this route", name, names)
        _require((*key, "holds", index), "hold", name, airspace.holds)
    for index, shortcut in enumerate(route.shortcuts):
        at = (*key, "shortcuts", index)
        _require((*at, "leave"), "fix of this route", shortcut.leave, names)
        _require((*at, "rejoin"), "fix of this route", shortcut.rejoin, names)
        if names.index(shortcut.rejoin) < names.index(shortcut.leave) + 2:
            raise BadValueError((*at, "rejoin"), "should come two fixes or more after `leave`")


def _check_no_arrival_keys(key: Key, route: Route) -> None:
    """A route that does not land may not have keys that would do nothing on it."""
    for name in ("entry", "entry_abeam", "holds", "shortcuts"):
        if getattr(route, name):
            raise BadValueError((*key, name), "applies only to a route that lands")
    if route.departs and route.speed_kt:
        raise BadValueError((*key, "speed_kt"), "a departure climbs at its type's own speed")
    if any(fix.level_m is not None or fix.speed_kt for fix in route.fixes):
        raise BadValueError((*key, "fixes"), "levels and speeds apply only to a route that lands")


def _check_route_levels(key: Key, route: Route, airspace: Airspace) -> None:
    for runway in (route.lands, route.departs):
        if runway and min(route.levels_m) < airspace.runways[runway].elevation_m + 300:
            problem = f"should be 300 m or more above runway {runway}"
            raise BadValueError((*key, "levels_m"), problem)
    field_m = airspace.runways[route.lands].elevation_m if route.lands else 0.0
    for index, fix in enumerate(route.fixes):
        if fix.level_m is not None and fix.level_m <= field_m:
            raise BadValueError((*key, "fixes", index, "level_m"), "is not above the runway")


def _check_runway_use(scenario: Scenario) -> None:
    use = scenario.runway_use
    configurations = scenario.airspace.configurations
    for index, name in enumerate(use.preference or ()):
        _require(("runway_use", "preference", index), "configuration", name, configurations)
    for index, change in enumerate(use.changes):
        key: Key = ("runway_use", "changes", index, "configuration")
        _require(key, "configuration", change.configuration, configurations)
    for name in use.day_shares:
        _require(("runway_use", "day_shares", name), "configuration", name, configurations)
    if sum(use.day_shares.values()) > 1 + 1e-9:
        raise BadValueError(("runway_use", "day_shares"), "add up to more than 1")
    for number, pair in enumerate(use.alternate):
        for index, name in enumerate(pair):
            key = ("runway_use", "alternate", number, index)
            _require(key, "configuration", name, configurations)
    for number, row in enumerate(use.timetable):
        for index, name in enumerate(row.preference):
            key = ("runway_use", "timetable", number, "preference", index)
            _require(key, "configuration", name, configurations)


def _check_free_flight(scenario: Scenario) -> None:
    free = scenario.free_flight
    has_demand = bool(scenario.demand.flows or scenario.demand.flights)
    if scenario.encounters and (free or has_demand):
        raise BadValueError(("encounters",), "pairs stand alone; remove `demand` and `free_flight`")
    if not (scenario.encounters or free or "demand" in scenario.model_fields_set):
        raise BadValueError((), "a scenario needs `demand`, `free_flight` or `encounters`")
    if scenario.encounters and scenario.encounters.pairs > MOST_PAIRS_AN_HOUR * scenario.duration_h:
        problem = f"the limit is {MOST_PAIRS_AN_HOUR:,} for each hour of `duration_h`"
        raise BadValueError(("encounters", "pairs"), problem)
    if scenario.encounters and scenario.controllers:
        raise BadValueError(("controllers",), "pairs are only drawn, and cannot be steered")
    if free and free.encounters_per_hour and not free.flight_min:
        raise BadValueError(("free_flight", "encounters_per_hour"), "needs `flight_min` too")
    at_once = scenario.free_aircraft()
    if at_once > MOST_AIRCRAFT:
        problem = f"about {at_once:,.0f} aircraft at once; the limit is {MOST_AIRCRAFT:,}"
        raise BadValueError(("free_flight",), problem)
    callsigns = set()
    for index, aircraft in enumerate(free.aircraft if free else ()):
        if aircraft.callsign in callsigns:
            raise BadValueError(("free_flight", "aircraft", index, "callsign"), "is used twice")
        callsigns.add(aircraft.callsign)


class _Streams:
    """The streams of a scenario's routes, and the configurations in which each can be flown."""

    def __init__(self, scenario: Scenario) -> None:
        airspace = scenario.airspace
        self.first_routes: dict[str, Route] = {}
        for name, route in airspace.routes.items():
            first = self.first_routes.setdefault(route.stream, route)
            if bool(route.departs) != bool(first.departs) or bool(route.lands) != bool(first.lands):
                problem = "a stream's routes must all be arrivals, or all be of one other kind"
                raise BadValueError(("airspace", "routes", name, "stream"), problem)
        self._by_configuration = {}
        for configuration in scenario.configurations_in_use():
            routes = airspace.routes_in_use(configuration).values()
            self._by_configuration[configuration] = {each.stream for each in routes if each.share}

    def check(self, key: Key, stream: str, is_flown: bool = True) -> None:
        """Check that the stream exists and, if it is flown, has a route in every configuration."""
        _require(key, "stream", stream, self.first_routes)
        for configuration, streams in self._by_configuration.items():
            if is_flown and stream not in streams:
                where = f" in configuration {configuration!r}" if configuration else ""
                raise BadValueError(key, f"no route serves stream {stream!r}{where}")


def _check_demand(scenario: Scenario) -> None:
    demand = scenario.demand
    streams = _Streams(scenario)
    for name, flow in demand.flows.items():
        for stream, share in flow.stream_shares.items():
            key = ("demand", "flows", name, "stream_shares", stream)
            streams.check(key, stream, is_flown=share > 0)
    expected = _expected_flights(scenario)
    if expected > MOST_FLIGHTS:
        problem = f"about {expected:,.0f} flights; the limit of one run is {MOST_FLIGHTS:,}"
        raise BadValueError(("demand",), problem)
    if demand.flights:
        _check_supplied_flights(scenario, streams)


def _expected_flights(scenario: Scenario) -> float:
    demand = scenario.demand
    listed = len(demand.flights)
    per_hour = sum(sum(flow.per_hour) / len(flow.per_hour) for flow in demand.flows.values())
    free = scenario.free_flight
    if free:
        listed += free.present
        per_hour += free.per_hour + 2 * free.encounters_per_hour
    return listed + per_hour * scenario.duration_h * demand.scale


def _check_supplied_flights(scenario: Scenario, streams: _Streams) -> None:
    demand = scenario.demand
    start = scenario.start
    if demand.scale != 1 and not (demand.flows or scenario.free_flight):
        raise BadValueError(("demand", "scale"), "scales generated flows, and there are none")
    for index, flight in enumerate(demand.flights):
        key = ("demand", "flights", index)
        streams.check((*key, "stream"), flight.stream)
        if flight.time < start:
            raise BadValueError((*key, "time"), f"is before the start, {start.isoformat()}")
        if flight.latitude_deg is not None and streams.first_routes[flight.stream].departs:
            raise BadValueError((*key, "latitude_deg"), "this stream starts on a runway")
    first_time = min(flight.time for flight in demand.flights)
    if (first_time - start).total_seconds() / HOUR >= scenario.duration_h:
        problem = f"all come after the run, which starts at {start.isoformat()}"
        raise BadValueError(("demand", "flights"), problem)
