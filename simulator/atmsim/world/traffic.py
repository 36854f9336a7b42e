"""The SimPy processes: one for each flight, one that starts them, and one for the operation."""

import math
from collections import defaultdict
from collections.abc import Generator
from typing import NamedTuple

import numpy as np
import simpy

from atmsim.errors import SimulationError
from atmsim.scenario import Scenario
from atmsim.units import DAY, KT, NM
from atmsim.world import waypoints
from atmsim.world.aircraft import aircraft_types
from atmsim.world.approach import Approach
from atmsim.world.chart import Chart, ChartedRoute
from atmsim.world.clock import Clock
from atmsim.world.demand import demand_table
from atmsim.world.duty import Duty
from atmsim.world.filing import file_route, lead_in_s
from atmsim.world.flights import Flight, make_flights, make_records
from atmsim.world.kernels import planner
from atmsim.world.kernels.air import WIND_PERIOD_S
from atmsim.world.kernels.records import NONE, SCHEDULED_SPEED, STEP_S, Setting
from atmsim.world.restrictions import Restrictions
from atmsim.world.sequencer import Sequencer
from atmsim.world.sky import Sky, make_rules
from atmsim.world.tower import Tower
from atmsim.world.weather import Weather

Process = Generator[simpy.Event, None, None]

_DECISION_S = 28  # Before the threshold: land, or go around.
_LONGEST_SLEEP_S = 150  # A plan can change while its flight sleeps, but not this near its end.
_RETRY_S = {planner.START_BLOCKED: 8, planner.NO_PLAN: 16, planner.AREA_BLOCKED: 120}
_SLOWEST_LEAD_IN_MPS = 30.0
_HOPELESS_S = 2 * DAY


class Operation(NamedTuple):
    """What is in force from a time on."""

    time_s: float
    configuration: str | None
    crew: str
    restriction: str
    active_areas: str


class Traffic:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.env = scenario, simpy.Environment()
        self.clock, self.chart = Clock(scenario), Chart(scenario)
        self.types = aircraft_types(scenario)
        self.demand = demand_table(scenario, self.clock)
        self.flights = make_flights(self.demand, self.types)
        self.weather = Weather(scenario, self.clock.end_s)
        self._restrictions = Restrictions(scenario, self.clock, self.chart.frame)
        self._duty = Duty(scenario, self.clock, self.chart, self.weather)
        self.sky = Sky(self._setting(), self.chart, self._longest_route_m())
        self._sequencer = Sequencer(scenario, self.chart, self.sky)
        self._tower = Tower(self.env, scenario, self.chart, self.sky, self._sequencer, self.weather)
        self._approach = Approach(
            scenario,
            self.chart,
            self.sky,
            self._sequencer,
            self._duty,
            self.weather,
            self._restrictions,
        )
        self._entry_gates: dict[str, simpy.Resource] = defaultdict(lambda: simpy.Resource(self.env))
        self.unfinished = len(self.flights)
        self.operations: list[Operation] = []
        self.started: list[Flight] = []
        self.env.process(self._operate())
        self.env.process(self._dispatch())

    def _setting(self) -> Setting:
        schedule = [
            (row.to_go_nm * NM, row.speed_kt * KT) for row in self.scenario.control.speed_schedule
        ]
        return Setting(
            rules=make_rules(self.scenario),
            schedule=np.array(schedule, SCHEDULED_SPEED),
            runways=self.chart.runways,
            wind=self.weather.wind,
            restrictions=self._restrictions.around(0),
            corners=self._restrictions.corners,
            flights=make_records(self.scenario, self.demand, self.types),
        )

    def _longest_route_m(self) -> float:
        routes_m = [waypoints.to_go_m(route.variants[0])[0] for route in self.chart.routes_in_use()]
        entries_m = [
            self.chart.frame.distance_m(row.latitude_deg, row.longitude_deg)
            for row in self.scenario.demand.flights
            if row.latitude_deg is not None and row.longitude_deg is not None
        ]
        return float(max(routes_m, default=0) + max(entries_m, default=0))

    def _until(self, time_s: float) -> simpy.Event:
        return self.env.timeout(max(math.ceil(time_s) - self.env.now, 0))

    def _operate(self) -> Process:
        """Follow the weather, the shifts, the runway configuration and the restricted areas."""
        sky, duty, restrictions = self.sky, self._duty, self._restrictions
        while True:
            now, configuration = self.env.now, duty.configuration
            self.weather.cover(now)
            periods = restrictions.around(now)
            sky.setting = sky.setting._replace(wind=self.weather.wind, restrictions=periods)
            duty.review(now)
            if duty.configuration != configuration:
                sky.advance(now)
                self._approach.change_configuration()
            areas = restrictions.active(periods, now, now)
            names = ", ".join(restrictions.names[area] for area in areas)
            operation = Operation(
                now, duty.configuration, duty.crew_name, restrictions.kinds(areas), names
            )
            if not self.operations or operation[1:] != self.operations[-1][1:]:
                self.operations.append(operation)
            changes_s = [*periods["start_s"].tolist(), *periods["end_s"].tolist()]
            changes_s += [duty.next_review_s(now), (now // WIND_PERIOD_S + 1) * WIND_PERIOD_S]
            yield self._until(min(time_s for time_s in changes_s if time_s > now))

    def _dispatch(self) -> Process:
        # Generated times say when a flight appears; supplied ones say when it enters.
        notice_s = self.chart.lead_in_m / _SLOWEST_LEAD_IN_MPS

        def wake_s(flight: Flight) -> float:
            return flight.time_s - notice_s * (flight.supplied is not None)

        for flight in sorted(self.flights, key=wake_s):
            yield self._until(wake_s(flight))
            self.env.process(self._fly(flight))

    def _fly(self, flight: Flight) -> Process:
        sky, route, ready_s = self.sky, self._route_now(flight), flight.time_s
        if flight.supplied and route.departs == NONE:
            record = sky.record(flight)
            points = file_route(self.scenario, self.chart, flight, record, route)
            ready_s -= lead_in_s(sky.setting, record, points, ready_s) + STEP_S / 2
        ready_s = _on_step(max(ready_s, self.env.now))
        yield self._until(ready_s)
        route = self._route_now(flight)
        on_ground = route.departs != NONE
        gate = (
            self._tower.holding_point(route.departs)
            if on_ground
            else self._entry_gates[flight.stream]
        )
        with gate.request() as turn:
            yield turn
            yield from self._start(flight)
        flight.wait_s = flight.start_s - ready_s
        self.started.append(flight)
        if flight.lands != NONE:
            yield from self._land(flight)
        end_s = flight.planned_end_s + (
            sky.record(flight)["occupancy_s"] if flight.lands != NONE else 0
        )
        while not sky.has_ended(flight):
            yield self._until(max(end_s, self.env.now) + 2 * STEP_S)
            sky.advance(self.env.now)
        sky.release(flight)
        self.unfinished -= 1

    def _route_now(self, flight: Flight) -> ChartedRoute:
        return self.chart.choose_route(self._duty.configuration, flight.stream, flight.route_draw)

    def _start(self, flight: Flight) -> Process:
        """Wait, outside or at the holding point, until the flight can be given a plan."""
        sky, tower, alone_since_s = self.sky, self._tower, self.env.now
        retry_s = self.env.now
        while True:
            if _on_step(retry_s) > self.env.now:
                yield self._until(_on_step(retry_s))
            now, route = self.env.now, self._route_now(flight)
            sky.advance(now)
            if (
                route.departs != NONE
                and (retry_s := tower.line_up_s(flight, route.departs, now)) > now
            ):
                continue
            spacing_s, vacated_s = 0.0, 0.0
            if route.lands != NONE:
                spacing_s, vacated_s = (
                    tower.least_spacing_s(route.lands),
                    tower.vacated_s(route.lands),
                )
            outcome = self._approach.start(flight, route, spacing_s, max(vacated_s + 10, 0.0))
            if outcome == planner.PLANNED:
                if route.departs != NONE:
                    tower.clear_for_takeoff(flight, route.departs)
                return
            retry_s = now + _RETRY_S[outcome]
            if outcome != planner.AREA_BLOCKED and sky.flights:
                alone_since_s = now
            if now - alone_since_s > _HOPELESS_S:
                cause = (
                    "a restricted area blocks it"
                    if outcome == planner.AREA_BLOCKED
                    else "it cannot be flown"
                )
                raise SimulationError(
                    f"no flight could start on route {route.name} for two days: {cause}"
                )

    def _land(self, flight: Flight) -> Process:
        while True:
            while (decision_s := flight.planned_end_s - _DECISION_S) > self.env.now:
                yield self._until(min(decision_s, self.env.now + _LONGEST_SLEEP_S))
            self.sky.advance(self.env.now)
            if self._tower.clear_to_land(flight):
                break
            self._approach.go_around(flight)
        if follower := self._tower.too_close_behind(flight):
            self._approach.go_around(follower)
        yield self._until(flight.planned_end_s)
        self._sequencer.leave(flight, landed=True)


def _on_step(time_s: float) -> int:
    return math.ceil(time_s / STEP_S) * STEP_S
