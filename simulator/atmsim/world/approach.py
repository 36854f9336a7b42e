"""The approach controller: starts flights, leads them around areas, and takes go-arounds back."""

import math
from collections.abc import Iterator

import numpy as np

from atmsim.compiled import Array
from atmsim.errors import SimulationError
from atmsim.scenario import Scenario
from atmsim.units import HOUR, KT, NM
from atmsim.world import waypoints
from atmsim.world.chart import Chart, ChartedRoute
from atmsim.world.duty import Duty
from atmsim.world.filing import file_route
from atmsim.world.flights import Flight
from atmsim.world.kernels import records
from atmsim.world.kernels.air import wind_at
from atmsim.world.kernels.planner import AREA_BLOCKED, NEW, PLANNED, REROUTE, Request
from atmsim.world.kernels.records import NONE, STEP_S
from atmsim.world.restrictions import Restrictions
from atmsim.world.sequencer import Sequencer
from atmsim.world.sky import Sky
from atmsim.world.tower import Tower
from atmsim.world.weather import Weather

_DETOUR_CLEARANCES_M = (2.5 * NM, 7 * NM)
_TOO_LATE_TO_REROUTE_S = 600.0
_CARELESS_STEPS = (0, 15, 30, 60, 1_000_000)  # A go-around has to go somewhere.


class Approach:
    def __init__(
        self,
        scenario: Scenario,
        chart: Chart,
        sky: Sky,
        sequencer: Sequencer,
        tower: Tower,
        duty: Duty,
        weather: Weather,
        restrictions: Restrictions,
    ) -> None:
        self._scenario, self._chart, self._sky, self._sequencer = scenario, chart, sky, sequencer
        self._tower, self._duty = tower, duty
        self._weather, self._restrictions = weather, restrictions
        self._detours: dict[tuple[bytes, tuple[int, ...], float], Array | None] = {}

    def start(self, flight: Flight, route: ChartedRoute) -> int:
        """Launch the flight now if it can be given a plan. Return the planner's outcome."""
        sky = self._sky
        sky.reserve(flight)
        points = file_route(self._scenario, self._chart, flight, sky.record(flight), route)
        sky.set_route(flight, points)
        request = Request(flight.slot, sky.time_s // STEP_S, NEW)
        due_s = math.nan
        if route.lands != NONE:
            flight.undelayed_s = sky.undelayed_end_s(flight, request.step, NEW)
            due_s = self._duty.due_s(flight)
            held_until_s = due_s if due_s > flight.undelayed_s else 0.0
            flight.spacing_s = self._spacing_s(flight, due_s)
            request = request._replace(
                shortcut=bool(route.spec.shortcuts) and self._offers_shortcut(flight),
                not_before_s=max(self._tower.vacated_s(route.lands) + 10, held_until_s),
            )
        outcome = self._plan(flight, points, request, due_s)
        if outcome != PLANNED:
            sky.release(flight)
            return outcome
        if math.isnan(flight.undelayed_s):
            flight.undelayed_s = flight.planned_end_s
        flight.planned_route = flight.route = route
        flight.start_s = sky.time_s
        sky.launch(flight)
        return outcome

    def go_around(self, flight: Flight) -> None:
        sky, chart, record = self._sky, self._chart, self._sky.record(flight)
        step = sky.first_changeable_step(flight, reaction_s=0.0)
        missed = chart.runways[flight.lands]
        self._sequencer.leave(flight, landed=False)
        sky.clear(flight, records.TO_GO_AROUND, flight.lands)
        flight.go_arounds += 1
        route = self._duty.route_for(flight)
        if chart.are_opposed(route.lands, flight.lands):
            self._change_runway(flight, route)

        runway, level_step_m = chart.runways[flight.lands], self._scenario.separation.vertical_m
        level_m = runway["elevation_m"] + self._scenario.control.go_around_height_m
        record["level_m"] = level_m = level_step_m * round(level_m / level_step_m)
        record["cruises"], record["start_speed_mps"] = False, min(220 * KT, record["descent_mps"])
        start = sky.sample(flight, step)
        start["phase"], start["assigned_mps"] = records.CLIMB, math.inf
        here = waypoints.positions(start)
        # The first choice is to turn away from the other runways.
        others_right_m = sum(
            waypoints.from_threshold_m(runway, other)[1] for other in chart.runways
        )
        away = -1 if others_right_m > 500 else 1
        for careless_steps in _CARELESS_STEPS:
            for side in (away, -away):
                points = waypoints.circuit(missed, runway, here, side, level_m)
                request = Request(flight.slot, step, REROUTE, careless_steps=careless_steps)
                sky.withdraw(flight, step)
                sky.set_route(flight, points)
                rank_s = sky.undelayed_end_s(flight, step, REROUTE)
                if self._plan(flight, points, request, rank_s) == PLANNED:
                    return
        name = chart.runway_names[flight.lands]
        raise SimulationError(f"restricted areas leave no room for a go-around to runway {name}")

    def change_configuration(self) -> None:
        """Send the ends of the old queues to the new runways, as many flights as can be planned."""
        sky, movers = self._sky, []
        for flight in sorted(self._sequencer.arrivals(), key=lambda each: -each.planned_end_s):
            route = self._duty.route_for(flight)
            if (
                flight.planned_end_s < sky.time_s + _TOO_LATE_TO_REROUTE_S
                or self._sequencer.is_frozen(flight)
            ):
                break
            step = sky.first_changeable_step(flight)
            can_turn = sky.sample(flight, step)["guarded"] and not flight.go_arounds
            if route.lands != flight.lands and can_turn:
                movers.append((flight, route, step))
        while movers:
            flights, routes, steps = zip(*movers, strict=True)
            saved = [sky.save(flight) for flight in flights]
            fit = [
                sky.set_route(flight, self._joining(flight, route, step))
                for flight, route, step in movers
            ]
            if all(fit) and self._sequencer.move(flights, [route.lands for route in routes], steps):
                for flight, route, _ in movers:
                    self._change_runway(flight, route)
                return
            for flight, plan in zip(flights, saved, strict=True):
                sky.restore(flight, plan)
            movers.pop()

    def _spacing_s(self, flight: Flight, due_s: float) -> float:
        control = self._scenario.control
        spacing_s = control.spacing_s + self._duty.spacing_offset_s(self._sky.time_s)
        spacing_s += control.spacing_sd_s * flight.spacing_normal
        spacing_s += self._weather.extra_spacing_s(self._sky.time_s)
        if (wind := control.wind_spacing).s_per_mps:
            speed_mps = math.hypot(
                *wind_at(self._weather.wind, float(self._sky.time_s), wind.height_m)
            )
            spacing_s += wind.s_per_mps * (speed_mps - wind.usual_mps)
        if (pressure := control.pressure).s_per_arrival:
            ahead = sum(not each.rank_s > due_s for each in self._sequencer.queue(flight.lands))
            spacing_s -= pressure.s_per_arrival * (ahead - pressure.usual_ahead)
        return max(spacing_s, self._tower.least_spacing_s(flight.lands))

    def _offers_shortcut(self, flight: Flight) -> bool:
        is_quiet = len(self._sequencer.queue(flight.lands)) <= self._scenario.control.quiet_arrivals
        return is_quiet and flight.offer_draw < self._duty.crew.shortcut_share

    def _change_runway(self, flight: Flight, route: ChartedRoute) -> None:
        self._sky.record(flight)["lands"] = flight.lands = route.lands
        flight.route = route
        self._sky.clear(flight, records.TO_RUNWAY, route.lands)

    def _joining(self, flight: Flight, route: ChartedRoute, step: int) -> Array:
        """From where the flight will be, by its old entry if that is still ahead, onto `route`."""
        sky = self._sky
        start, old = sky.sample(flight, step), sky.route(flight)
        next_index = sky.slots.paths[flight.slot, start["leg"]]["index"]
        way_in = waypoints.joined(
            waypoints.at([waypoints.positions(start)]),
            old[next_index : waypoints.entry_index(old) + 1],
        )
        direction = np.array([start["east"], start["north"]])
        rest = waypoints.rest_from(route.variants[0], waypoints.positions(way_in[-1]), direction)
        rest["mode"][0] = records.DIRECT
        return waypoints.joined(way_in, rest)

    def _plan(self, flight: Flight, points: Array, request: Request, rank_s: float) -> int:
        """Plan along `points`, which are set, or else around the areas that block them."""
        outcome = self._ask(flight, request, rank_s)
        if outcome == AREA_BLOCKED:
            for detour in self._ways_around(points):
                if self._sky.set_route(flight, detour):
                    rank_s = self._sky.undelayed_end_s(flight, request.step, request.kind)
                    outcome = self._ask(flight, request._replace(shortcut=False), rank_s)
                    if outcome != AREA_BLOCKED:
                        break
        return outcome

    def _ask(self, flight: Flight, request: Request, rank_s: float) -> int:
        if flight.lands == NONE:
            return self._sky.plan(flight, request)
        flight.rank_s = math.inf if math.isnan(rank_s) else rank_s
        return self._sequencer.join(flight, request)

    def _ways_around(self, points: Array) -> Iterator[Array]:
        sky, periods = self._sky, self._sky.setting.restrictions
        soon_s = sky.time_s + waypoints.to_go_m(points)[0] / 100 + HOUR / 2
        areas = self._restrictions.active(periods, sky.time_s - 60, soon_s)
        for clearance_m in _DETOUR_CLEARANCES_M:
            key = points.tobytes(), areas, clearance_m
            if key not in self._detours:
                union = self._restrictions.union(areas)
                self._detours[key] = waypoints.detoured(points, union, clearance_m)
            if (detour := self._detours[key]) is not None:
                yield detour
