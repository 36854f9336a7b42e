"""Checks across sections: every name refers to something, and the pieces fit together."""

from itertools import chain

from atmsim.scenario.airspace import Position, Route
from atmsim.scenario.airspace_checks import check_airspace, check_distances
from atmsim.scenario.fields import Key
from atmsim.scenario.findings import Findings
from atmsim.scenario.known_types import completed_type, known_types, type_mentions
from atmsim.scenario.schema import Scenario
from atmsim.scenario.wake import WAKE_SCHEMES
from atmsim.units import DAY, HOUR

MOST_FLIGHTS = 500_000
MOST_AIRCRAFT = 30_000
MOST_PAIRS_AN_HOUR = 10_000_000


def check_references(scenario: Scenario, found: Findings) -> None:
    """Note everything in the scenario that does not fit the rest.

    A check is left out from the point at which it needs a value that is itself wrong. So keep each
    one short, and give each item of a long list its own `found.check()` block.
    """
    checks = (
        _check_airspace,
        _check_runway_use,
        _check_closures,
        _check_types,
        _check_wake_members,
        _check_flows,
        _check_flight_count,
        _check_supplied_flights,
        _check_supplied_positions,
        _check_storms,
        _check_kinds_of_traffic,
        _check_free_flight,
    )
    for check in checks:
        with found.check():
            check(scenario, found)


def _check_airspace(scenario: Scenario, found: Findings) -> None:
    check_airspace(scenario.airspace, found)


def _check_types(scenario: Scenario, found: Findings) -> None:
    checked = set()
    for key, name in type_mentions(scenario):
        if name not in checked:
            checked.add(name)
            with found.check():
                completed_type(key, name, scenario.fleet.types)


def _check_wake_members(scenario: Scenario, found: Findings) -> None:
    """A misspelt type would fall into the category of its class, and nobody would notice."""
    for name, scheme in scenario.separation.wake_schemes.items():
        # RECAT-EU lists the four classes, and some real types of which no figures are known.
        listed = chain.from_iterable(WAKE_SCHEMES["recat-eu"].categories.values())
        valid = sorted({*listed, *known_types(), *scenario.fleet.types})
        for category, members in scheme.categories.items():
            key = ("separation", "wake_schemes", name, "categories", category)
            for index, member in enumerate(members):
                found.require((*key, index), "aircraft type or wake class", member, valid)


def _check_closures(scenario: Scenario, found: Findings) -> None:
    closed_s: dict[str, int] = {}
    for index, closure in enumerate(scenario.runway_use.closures):
        key = ("runway_use", "closures", index)
        with found.check():
            found.require((*key, "runway"), "runway", closure.runway, scenario.airspace.runways)
            start_s, end_s = closure.span_s()
            closed_s[closure.runway] = closed_s.get(closure.runway, 0) + end_s - start_s
            if closed_s[closure.runway] > DAY - HOUR:
                found.add(
                    key, "a runway must be open for an hour a day; or else take it out of use"
                )


def _check_runway_use(scenario: Scenario, found: Findings) -> None:
    use = scenario.runway_use
    configurations = scenario.airspace.configurations

    def require(key: Key, name: str) -> None:
        found.require(("runway_use", *key), "configuration", name, configurations)

    with found.check():
        for index, name in enumerate(use.preference or ()):
            require(("preference", index), name)
    with found.check():
        for index, change in enumerate(use.changes):
            require(("changes", index, "configuration"), change.configuration)
    with found.check():
        for name in use.day_shares:
            require(("day_shares", name), name)
        if sum(use.day_shares.values()) > 1 + 1e-9:
            found.add(("runway_use", "day_shares"), "add up to more than 1")
    with found.check():
        for number, pair in enumerate(use.alternate):
            for index, name in enumerate(pair):
                require(("alternate", number, index), name)
    for number, row in enumerate(use.timetable):
        for index, name in enumerate(row.preference):
            require(("timetable", number, "preference", index), name)


def _check_storms(scenario: Scenario, found: Findings) -> None:
    storms = scenario.weather.storms
    positions: dict[Key, Position] = {("weather", "storms", name): storms[name] for name in storms}
    for name, storm in storms.items():
        with found.check():
            if 2 * storm.growth_min > storm.duration_min:
                problem = (
                    f"is less than twice growth_min ({storm.growth_min:g}), so the cell would "
                    "never reach its radius"
                )
                found.add(("weather", "storms", name, "duration_min"), problem)
    if positions and not found.is_below(("airspace", "reference")):
        check_distances(positions, scenario.airspace, found)


def _check_kinds_of_traffic(scenario: Scenario, found: Findings) -> None:
    free = scenario.free_flight
    encounters = scenario.encounters
    if not (encounters or free or "demand" in scenario.model_fields_set):
        found.add((), "a scenario needs `demand`, `free_flight` or `encounters`")
    if not encounters:
        return
    if free or scenario.demand.flows or scenario.demand.flights:
        found.add(("encounters",), "pairs stand alone; remove `demand` and `free_flight`")
    if scenario.controllers:
        found.add(("controllers",), "pairs are only drawn, and cannot be steered")
    if encounters.pairs > MOST_PAIRS_AN_HOUR * scenario.duration_h:
        problem = f"the limit is {MOST_PAIRS_AN_HOUR:,} for each hour of `duration_h`"
        found.add(("encounters", "pairs"), problem)


def _check_free_flight(scenario: Scenario, found: Findings) -> None:
    free = scenario.free_flight
    if not free:
        return
    with found.check():
        if free.encounters_per_hour and not free.flight_min:
            found.add(("free_flight", "encounters_per_hour"), "needs `flight_min` too")
    with found.check():
        at_once = scenario.free_aircraft()
        if at_once > MOST_AIRCRAFT:
            problem = f"about {at_once:,.0f} aircraft at once; the limit is {MOST_AIRCRAFT:,}"
            found.add(("free_flight",), problem)
    callsigns = set()
    for index, aircraft in enumerate(free.aircraft):
        if aircraft.callsign in callsigns:
            found.add(("free_flight", "aircraft", index, "callsign"), "is used twice")
        callsigns.add(aircraft.callsign)


class _Streams:
    """The streams of a scenario's routes, and the configurations in which each can be flown."""

    def __init__(self, scenario: Scenario, found: Findings) -> None:
        self._found = found
        airspace = scenario.airspace
        self.first_routes: dict[str, Route] = {}
        for name, route in airspace.routes.items():
            first = self.first_routes.setdefault(route.stream, route)
            with found.check():
                kinds = {(bool(each.departs), bool(each.lands)) for each in (route, first)}
                if len(kinds) > 1 and not found.is_below(("airspace", "routes", name)):
                    problem = "a stream's routes must all be arrivals, or all be of one other kind"
                    found.add(("airspace", "routes", name, "stream"), problem)
        self._by_configuration = {}
        # A wrong name of a runway or a configuration would leave streams without a route.
        names = ("lands", "departs", "configurations", "runway_use")
        if any(step in names for key in found.problems for step in key):
            return
        with found.check():
            for configuration in scenario.configurations_in_use():
                routes = airspace.routes_in_use(configuration).values()
                served = {each.stream for each in routes if each.share}
                self._by_configuration[configuration] = served

    def check(self, key: Key, stream: str, is_flown: bool = True) -> bool:
        """Whether the stream exists. One that is flown needs a route in every configuration."""
        if not self._found.require(key, "stream", stream, self.first_routes):
            return False
        for configuration, streams in self._by_configuration.items():
            if is_flown and stream not in streams:
                where = f" in configuration {configuration!r}" if configuration else ""
                self._found.add(key, f"no route serves stream {stream!r}{where}")
        return True


def _check_flows(scenario: Scenario, found: Findings) -> None:
    streams = _Streams(scenario, found)
    for name, flow in scenario.demand.flows.items():
        with found.check():
            for stream, share in flow.stream_shares.items():
                key = ("demand", "flows", name, "stream_shares", stream)
                streams.check(key, stream, is_flown=share > 0)


def _check_flight_count(scenario: Scenario, found: Findings) -> None:
    demand = scenario.demand
    listed = len(demand.flights)
    per_hour = sum(sum(flow.per_hour) / len(flow.per_hour) for flow in demand.flows.values())
    free = scenario.free_flight
    if free:
        listed += free.present
        per_hour += free.per_hour + 2 * free.encounters_per_hour
    expected = listed + per_hour * scenario.duration_h * demand.scale
    if expected > MOST_FLIGHTS:
        problem = f"about {expected:,.0f} flights; the limit of one run is {MOST_FLIGHTS:,}"
        found.add(("demand",), problem)
    if demand.flights and demand.scale != 1 and not (demand.flows or free):
        found.add(("demand", "scale"), "scales generated flows, and there are none")


def _check_supplied_flights(scenario: Scenario, found: Findings) -> None:
    flights = scenario.demand.flights
    if not flights:
        return
    streams = _Streams(scenario, found)
    for index, flight in enumerate(flights):
        key = ("demand", "flights", index)
        with found.check():
            is_known = streams.check((*key, "stream"), flight.stream)
            has_position = flight.latitude_deg is not None
            if is_known and has_position and streams.first_routes[flight.stream].departs:
                found.add((*key, "latitude_deg"), "this stream starts on a runway")

    start = scenario.start
    early = [index for index, flight in enumerate(flights) if flight.time < start]
    if early:  # These have one likely cause, which is a wrong `start`.
        others = f", as are {len(early) - 1:,} more" if len(early) > 1 else ""
        problem = f"is before the start, {start.isoformat()}{others}"
        found.add(("demand", "flights", early[0], "time"), problem)
    first_time = min(flight.time for flight in flights)
    if (first_time - start).total_seconds() / HOUR >= scenario.duration_h:
        problem = f"all come after the run, which starts at {start.isoformat()}"
        found.add(("demand", "flights"), problem)


def _check_supplied_positions(scenario: Scenario, found: Findings) -> None:
    positions: dict[Key, Position] = {}
    for index, flight in enumerate(scenario.demand.flights):
        with found.check():
            if flight.latitude_deg is not None and flight.longitude_deg is not None:
                positions["demand", "flights", index] = Position(
                    latitude_deg=flight.latitude_deg, longitude_deg=flight.longitude_deg
                )
    if positions and not found.is_below(("airspace", "reference")):
        check_distances(positions, scenario.airspace, found)
