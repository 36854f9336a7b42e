"""What is in force: the runway configuration, the controller crew and curfews."""

import math
from bisect import bisect_right

from atmsim import noise
from atmsim.scenario import Scenario
from atmsim.scenario.fields import seconds_of_day
from atmsim.scenario.operation import Crew
from atmsim.units import DAY, HOUR, MINUTE
from atmsim.world.chart import Chart, ChartedRoute
from atmsim.world.clock import Clock
from atmsim.world.flights import Flight
from atmsim.world.waits import after_curfews, disturbance_s
from atmsim.world.weather import Weather


class Duty:
    def __init__(self, scenario: Scenario, clock: Clock, chart: Chart, weather: Weather) -> None:
        self._scenario, self._clock, self._chart, self._weather = scenario, clock, chart, weather
        self._timetable = sorted(
            (seconds_of_day(row.start) % DAY, row.preference)
            for row in scenario.runway_use.timetable
        )
        self._changes = sorted(
            (clock.at(row.time), row.configuration) for row in scenario.runway_use.changes
        )
        self._shift_s = round(scenario.control.shift_h * HOUR)
        self._first_crew = int(noise.key_of(scenario.seed, "crews")) % len(scenario.control.crews)
        self._preference: list[str | None] = []
        self._changed_s = -math.inf
        self.configuration: str | None = None
        self.crew_name = ""
        self.review(0)

    @property
    def crew(self) -> Crew:
        return self._scenario.control.crews[self.crew_name]

    def spacing_offset_s(self, time_s: float) -> float:
        """Of the crew, the hour and the configuration."""
        scenario, hour = self._scenario, int(self._clock.local_day(time_s)[1] // HOUR)
        offset_s = self.crew.spacing_offset_s + scenario.control.spacing_by_hour_s[hour]
        if self.configuration:
            offset_s += scenario.airspace.configurations[self.configuration].spacing_offset_s
        return offset_s

    def due_s(self, flight: Flight) -> float:
        """When an arrival could land if it had the runway to itself."""
        control = self._scenario.control
        draw = -math.log1p(-flight.disturbance_draw)
        wait_s = disturbance_s(draw, control.disturbance_s, control.disturbed_share)
        wait_s = max(wait_s - flight.wait_s, 0.0)  # Or one with nowhere to hold would never start.
        curfews = (each.span_s() for each in control.curfews)
        return after_curfews(flight.undelayed_s + wait_s, curfews, self._clock.midnight_s)

    def route_for(self, flight: Flight) -> ChartedRoute:
        return self._chart.choose_route(self.configuration, flight.stream, flight.route_draw)

    def next_review_s(self, time_s: float) -> float:
        """The next change of shift or of the timetable."""
        second = self._clock.local_day(time_s)[1]
        waits_s = [(start_s - second) % DAY or DAY for start_s, _ in self._timetable]
        waits_s += [change_s - time_s for change_s, _ in self._changes[self._made(time_s) :][:1]]
        return time_s + min(
            [self._shift_s - (time_s - self._clock.midnight_s) % self._shift_s, *waits_s]
        )

    def review(self, time_s: float) -> None:
        crews, use = list(self._scenario.control.crews), self._scenario.runway_use
        shift = int((time_s - self._clock.midnight_s) // self._shift_s)
        self.crew_name = crews[(self._first_crew + shift) % len(crews)]

        if self._changes:
            (self.configuration,) = self.possible_at(time_s)
            return
        preference = self._preference_at(time_s)
        if (
            preference == self._preference
            and time_s < self._changed_s + use.shortest_stay_min * MINUTE
        ):
            return
        tailwinds = {name: self._tailwind_mps(name, time_s) for name in preference}
        # Going back to a preferred configuration takes a clear improvement, or it would flap.
        usable = (
            name
            for name, tailwind_mps in tailwinds.items()
            if tailwind_mps
            <= use.tailwind_limit_mps
            * (1 if name == self.configuration or preference != self._preference else 0.5)
        )
        chosen = next(usable, min(tailwinds, key=tailwinds.__getitem__))
        if chosen != self.configuration:
            self.configuration, self._changed_s = chosen, time_s
        self._preference = preference

    def possible_at(self, time_s: float) -> list[str | None]:
        if self._changes:
            return [self._changes[max(self._made(time_s) - 1, 0)][1]]
        return self._scenario.configurations_in_use()

    def _made(self, time_s: float) -> int:
        return bisect_right(self._changes, time_s, key=lambda change: change[0])

    def _preference_at(self, time_s: float) -> list[str | None]:
        scenario, (day, second) = self._scenario, self._clock.local_day(time_s)
        left = int(noise.key_of(scenario.seed, "day shares", str(day))) / 2**64
        for name, share in scenario.runway_use.day_shares.items():
            if (left := left - share) < 0:
                return [name]
        preference = [*(scenario.runway_use.preference or scenario.configurations_in_use())]
        if self._timetable:
            begun = [names for start_s, names in self._timetable if start_s <= second]
            preference = list(begun[-1] if begun else self._timetable[-1][1])
        for one, other in scenario.runway_use.alternate:
            if noise.key_of(scenario.seed, "alternate", one, str(day)) % 2:
                swapped: dict[str | None, str] = {one: other, other: one}
                preference = [swapped.get(name, name) for name in preference]
        return preference

    def _tailwind_mps(self, configuration: str | None, time_s: float) -> float:
        if configuration is None:
            return 0.0
        chart, in_use = self._chart, self._scenario.airspace.configurations[configuration]
        runways = (
            chart.runways[chart.runway_names.index(name)] for name in in_use.land + in_use.depart
        )
        return max(
            (self._weather.tailwind_mps(time_s, r["east"], r["north"]) for r in runways),
            default=0.0,
        )
