"""What is in force: the runway configuration, the crew, restricted areas and closures."""

import math
from bisect import bisect_right

from atmsim import noise
from atmsim.control.closures import Closures
from atmsim.control.restrictions import Restrictions
from atmsim.scenario import Scenario
from atmsim.scenario.fields import seconds_of_day
from atmsim.scenario.operation import Crew
from atmsim.units import DAY, HOUR, MINUTE
from atmsim.world.airspace import Airspace, PublishedRoute, by_share
from atmsim.world.clock import Clock
from atmsim.world.flights import Flight
from atmsim.world.kernels.records import NONE
from atmsim.world.waypoints import to_go_m
from atmsim.world.weather import Weather

_TAKEOFF_S = 90.0
# An arrival lands between these mean ground speeds, and after up to so long a wait.
_FAST_MPS = 160.0
_SLOW_MPS = 100.0
_USUAL_WAIT_S = 600.0


class Operations:
    """Follows the timetable, the shifts and the wind. `review` brings it up to a time."""

    def __init__(
        self, scenario: Scenario, clock: Clock, airspace: Airspace, weather: Weather
    ) -> None:
        self._scenario = scenario
        self._clock = clock
        self._airspace = airspace
        self._weather = weather
        self.restrictions = Restrictions(scenario, clock, airspace.frame)
        self.closures = Closures(scenario, clock, airspace)
        use = scenario.runway_use
        self._timetable = sorted(
            (seconds_of_day(row.start) % DAY, row.preference) for row in use.timetable
        )
        self._changes = sorted((clock.at(row.time), row.configuration) for row in use.changes)
        self._shift_s = round(scenario.control.shift_h * HOUR)
        self._first_crew = int(noise.key_of(scenario.seed, "crews")) % len(scenario.control.crews)
        self._preference: list[str | None] = []
        self._changed_s = -math.inf
        self.configuration: str | None = None
        self.crew_name = ""
        self.review(0)

    @property
    def crew(self) -> Crew:
        """The crew on duty."""
        return self._scenario.control.crews[self.crew_name]

    def route_for(self, flight: Flight) -> PublishedRoute:
        """The route that a flight would be given now."""
        return self._airspace.choose_route(self.configuration, flight.stream, flight.route_draw)

    def open_route_for(self, flight: Flight, time_s: float) -> PublishedRoute:
        """Its usual route, unless that meets a closure and its stream has one that does not.

        Such a route may come from any configuration that the run may use, if the wind allows.
        """
        usual = self.route_for(flight)
        if not self._meets_closure(usual, time_s):
            return usual
        limit_mps = self._scenario.runway_use.tailwind_limit_mps
        for name in dict.fromkeys([self.configuration, *self._scenario.configurations_in_use()]):
            if name == self.configuration or self._tailwind_mps(name, time_s) <= limit_mps:
                routes = [
                    route
                    for route in self._airspace.routes_of(name, flight.stream)
                    if not self._meets_closure(route, time_s) and not self._opposes(route, usual)
                ]
                if routes:
                    return by_share(routes, flight.route_draw)
        return usual

    def next_review_s(self, time_s: float) -> float:
        """The next change of shift or of the timetable."""
        second = self._clock.local_day(time_s)[1]
        waits_s = [self._shift_s - (time_s - self._clock.midnight_s) % self._shift_s]
        waits_s += [(start_s - second) % DAY or DAY for start_s, _ in self._timetable]
        made = self._changes_made(time_s)
        if made < len(self._changes):
            waits_s.append(self._changes[made][0] - time_s)
        return time_s + min(waits_s)

    def review(self, time_s: float) -> None:
        """Choose the crew and the configuration for a time, which must not go back."""
        crews = list(self._scenario.control.crews)
        shift = int((time_s - self._clock.midnight_s) // self._shift_s)
        self.crew_name = crews[(self._first_crew + shift) % len(crews)]
        if self._changes:
            self.configuration = self.possible_at(time_s)[0]
            return
        preference = self._preference_at(time_s)
        shortest_stay_s = self._scenario.runway_use.shortest_stay_min * MINUTE
        if preference == self._preference and time_s < self._changed_s + shortest_stay_s:
            return
        chosen = self._first_usable(preference, time_s)
        if chosen != self.configuration:
            self.configuration = chosen
            self._changed_s = time_s
        self._preference = preference

    def possible_at(self, time_s: float) -> list[str | None]:
        """The configurations that could be in use at a time, whatever the wind."""
        if self._changes:
            return [self._changes[max(self._changes_made(time_s) - 1, 0)][1]]
        return self._scenario.configurations_in_use()

    def _meets_closure(self, route: PublishedRoute, start_s: float) -> bool:
        """Whether a flight that starts on a route at a time may find one of its runways closed."""
        closures = self.closures
        if not self._scenario.runway_use.closures:
            return False
        if route.departs != NONE and closures.is_closed(
            route.departs, start_s, start_s + _TAKEOFF_S
        ):
            return True
        if route.lands == NONE:
            return False
        length_m = to_go_m(route.variants[0])[0]
        latest_s = start_s + length_m / _SLOW_MPS + _USUAL_WAIT_S
        return closures.is_closed(route.lands, start_s + length_m / _FAST_MPS, latest_s)

    def _opposes(self, route: PublishedRoute, other: PublishedRoute) -> bool:
        """Whether two routes of one stream use runways in opposite directions."""
        pairs = ((route.departs, other.departs), (route.lands, other.lands))
        return any(self._airspace.layout.are_opposed(*pair) for pair in pairs if NONE not in pair)

    def _changes_made(self, time_s: float) -> int:
        return bisect_right(self._changes, time_s, key=lambda change: change[0])

    def _first_usable(self, preference: list[str | None], time_s: float) -> str | None:
        """The first configuration within the tailwind limit, or else the one nearest to it."""
        tailwinds_mps = {name: self._tailwind_mps(name, time_s) for name in preference}
        usable = []
        for name, tailwind_mps in tailwinds_mps.items():
            limit_mps = self._scenario.runway_use.tailwind_limit_mps
            if name != self.configuration and preference == self._preference:
                limit_mps /= 2  # Going back takes a clear improvement, or it would flap.
            if tailwind_mps <= limit_mps:
                usable.append(name)
        for name in usable:
            if self._is_within_crosswind_limit(name, time_s):
                return name
        return min(preference, key=lambda name: tailwinds_mps[name])

    def _is_within_crosswind_limit(self, configuration: str | None, time_s: float) -> bool:
        limit_mps = self._scenario.runway_use.crosswind_limit_mps
        if limit_mps is None or configuration is None:
            return True
        in_use = self._scenario.airspace.configurations[configuration]
        for name in in_use.land + in_use.depart:
            runway = self._airspace.runways[self._airspace.runway_names.index(name)]
            across_mps = self._weather.tailwind_mps(time_s, runway["north"], -runway["east"])
            if abs(across_mps) > limit_mps:
                return False
        return True

    def _preference_at(self, time_s: float) -> list[str | None]:
        scenario = self._scenario
        use = scenario.runway_use
        day, second = self._clock.local_day(time_s)
        draw = int(noise.key_of(scenario.seed, "day shares", str(day))) / 2**64
        for name, share in use.day_shares.items():
            draw -= share
            if draw < 0:
                return [name]
        preference: list[str | None] = list(use.preference or scenario.configurations_in_use())
        if self._timetable:
            begun = [names for start_s, names in self._timetable if start_s <= second]
            preference = list(begun[-1] if begun else self._timetable[-1][1])
        for one, other in use.alternate:
            if noise.key_of(scenario.seed, "alternate", one, str(day)) % 2:
                swapped: dict[str | None, str] = {one: other, other: one}
                preference = [swapped.get(name, name) for name in preference]
        return preference

    def _tailwind_mps(self, configuration: str | None, time_s: float) -> float:
        """The strongest on any runway of a configuration."""
        if configuration is None:
            return 0.0
        in_use = self._scenario.airspace.configurations[configuration]
        tailwinds_mps = []
        for name in in_use.land + in_use.depart:
            runway = self._airspace.runways[self._airspace.runway_names.index(name)]
            tailwinds_mps.append(
                self._weather.tailwind_mps(time_s, runway["east"], runway["north"])
            )
        return max(tailwinds_mps, default=0.0)
