"""The SimPy processes: one for each flight, one that starts them, and one for the operation."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import simpy

from atmsim.scenario import Scenario
from atmsim.units import KT, NM
from atmsim.world import waypoints
from atmsim.world.aircraft import aircraft_types
from atmsim.world.approach import Approach
from atmsim.world.chart import Chart
from atmsim.world.clock import Clock
from atmsim.world.demand import FREE, demand_table
from atmsim.world.duty import Duty
from atmsim.world.filing import file_route, lead_in_s
from atmsim.world.flights import Flight, make_flights, make_records
from atmsim.world.free_sky import FreeSky
from atmsim.world.gates import Gates, Process, on_step, until
from atmsim.world.kernels.air import WIND_PERIOD_S
from atmsim.world.kernels.records import NONE, SCHEDULED_SPEED, STEP_S, Setting
from atmsim.world.restrictions import Restrictions
from atmsim.world.sequencer import Sequencer
from atmsim.world.sky import Sky, make_rules
from atmsim.world.tower import Tower
from atmsim.world.weather import Weather

_DECISION_S = 28  # Before the threshold: land, or go around.
_LONGEST_SLEEP_S = 150  # A plan can change while its flight sleeps, but not this near its end.
_SLOWEST_LEAD_IN_MPS = 30.0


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
        self.weather = Weather(scenario, self.clock)
        self._restrictions = Restrictions(scenario, self.clock, self.chart.frame)
        self.duty = Duty(scenario, self.clock, self.chart, self.weather)
        self.sky = Sky(self._setting(), self.chart, self._longest_route_m())
        self._sequencer = Sequencer(scenario, self.chart, self.sky)
        self._tower = Tower(self.env, scenario, self.chart, self.sky, self._sequencer, self.weather)
        self._approach = Approach(
            scenario,
            self.chart,
            self.sky,
            self._sequencer,
            self._tower,
            self.duty,
            self.weather,
            self._restrictions,
        )
        self._gates = Gates(self.env, self.chart, self.sky, self.duty, self._tower, self._approach)
        self.free_sky = FreeSky(scenario, self.sky.setting, self.demand.courses)
        self._unfinished = len(self.flights)  # Without the free flights that have started.
        self.operations: list[Operation] = []
        self.started: list[Flight] = []
        self._operation = self._operate()
        self.env.process(self._operation)
        self.env.process(self._dispatch())
        self.env.process(self._dispatch_free())

    @property
    def unfinished(self) -> int:
        return self._unfinished + len(self.free_sky)

    def run_until(self, time_s: int) -> None:
        self.env.run(until=time_s)
        self.sky.advance(time_s)
        self.free_sky.advance(time_s)

    def close(self) -> None:
        """End the endless process, which would keep the whole run in memory until a collection."""
        self._operation.close()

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

    def _operate(self) -> Process:
        """Follow the weather, the shifts, the runway configuration and the restricted areas."""
        sky, duty, restrictions = self.sky, self.duty, self._restrictions
        in_force = None
        while True:
            now, configuration = self.env.now, duty.configuration
            self.weather.cover(now)
            periods = restrictions.around(now)
            sky.setting = sky.setting._replace(wind=self.weather.wind, restrictions=periods)
            self.free_sky.setting = self.free_sky.setting._replace(wind=self.weather.wind)
            duty.review(now)
            if duty.configuration != configuration and self.scenario.runway_use.reroutes:
                sky.advance(now)
                self._approach.change_configuration()
            areas = restrictions.active(periods, now, now)
            names = ", ".join(restrictions.names[area] for area in areas)
            operation = Operation(
                now, duty.configuration, duty.crew_name, restrictions.kinds(areas), names
            )
            if operation[1:] != in_force:
                in_force = operation[1:]
                self.operations.append(operation)
            changes_s = [*periods["start_s"].tolist(), *periods["end_s"].tolist()]
            changes_s += [duty.next_review_s(now), (now // WIND_PERIOD_S + 1) * WIND_PERIOD_S]
            yield until(self.env, min(time_s for time_s in changes_s if time_s > now))

    def _dispatch(self) -> Process:
        # Generated times say when a flight appears; supplied ones say when it enters.
        notice_s = self.chart.lead_in_m / _SLOWEST_LEAD_IN_MPS

        def wake_s(flight: Flight) -> float:
            return flight.time_s - notice_s * (flight.supplied is not None)

        for flight in sorted((each for each in self.flights if each.stream != FREE), key=wake_s):
            yield until(self.env, wake_s(flight))
            self.env.process(self._fly(flight))

    def _dispatch_free(self) -> Process:
        free = (flight for flight in self.flights if flight.stream == FREE)
        for time_s, together in groupby(free, key=lambda flight: flight.time_s):
            yield until(self.env, time_s)
            flights = list(together)
            for flight in flights:
                flight.start_s = time_s
            self.free_sky.launch([flight.number for flight in flights], time_s)
            self.started += flights
            self._unfinished -= len(flights)

    def _fly(self, flight: Flight) -> Process:
        sky, route, ready_s = self.sky, self.duty.route_for(flight), flight.time_s
        if flight.supplied and route.departs == NONE:
            record = sky.record(flight)
            points = file_route(self.scenario, self.chart, flight, record, route)
            ready_s -= lead_in_s(sky.setting, record, points, ready_s) + STEP_S / 2
        yield until(self.env, on_step(max(ready_s, self.env.now)))
        yield from self._gates.admit(flight)
        self.started.append(flight)
        if flight.lands != NONE:
            yield from self._land(flight)
            yield until(self.env, flight.planned_end_s + sky.record(flight)["occupancy_s"])
        while not sky.has_ended(flight):
            yield until(self.env, max(flight.planned_end_s, self.env.now) + 2 * STEP_S)
            sky.advance(self.env.now)
        sky.release(flight)
        self._unfinished -= 1

    def _land(self, flight: Flight) -> Process:
        while True:
            while (decision_s := flight.planned_end_s - _DECISION_S) > self.env.now:
                yield until(self.env, min(decision_s, self.env.now + _LONGEST_SLEEP_S))
            self.sky.advance(self.env.now)
            if self._tower.clear_to_land(flight):
                break
            self._approach.go_around(flight)
        if follower := self._tower.too_close_behind(flight):
            self._approach.go_around(follower)
        yield until(self.env, flight.planned_end_s)
        self._sequencer.leave(flight, landed=True)
