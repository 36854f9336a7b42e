"""Approach control: starts arrivals, leads them around areas, and takes go-arounds back."""

import math

import numpy as np

from atmsim.compiled import Array
from atmsim.control.departure_gaps import DepartureGaps
from atmsim.control.detours import Detours
from atmsim.control.enroute import IGNORED_STEPS
from atmsim.control.go_arounds import ways_back
from atmsim.control.joining import Joining
from atmsim.control.kernels.records import (
    AMEND,
    AREA_BLOCKED,
    NEW,
    PLANNED,
    REROUTE,
    Request,
)
from atmsim.control.operations import Operations
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer, TowerControl
from atmsim.control.slots import SlotRules, under_pressure_s
from atmsim.control.strips import Strip
from atmsim.errors import SimulationError
from atmsim.units import HOUR
from atmsim.world import clearances, waypoints
from atmsim.world.airspace import PublishedRoute
from atmsim.world.flight_plans import FlightPlan
from atmsim.world.kernels.air import wind_at
from atmsim.world.kernels.records import BY_DIRECT, NONE
from atmsim.world.world import World

_TOO_LATE_TO_REROUTE_S = 600.0
_AFTER_VACATED_S = 10.0
_OUT_OF_PLACE_S = 60.0
_CIRCUIT_S = 600.0  # About how long after a go-around a flight lands.


class Approach:
    """Has the sequencer plan each arrival, with the spacing that the crew on duty works to."""

    def __init__(
        self,
        world: World,
        plans: Plans,
        operations: Operations,
        detours: Detours,
        sequencer: Sequencer,
        tower: TowerControl,
        gaps: DepartureGaps,
    ) -> None:
        self._world = world
        self._plans = plans
        self._operations = operations
        self._joining = Joining(world, plans, detours, sequencer)
        self._sequencer = sequencer
        self._tower = tower
        self._gaps = gaps
        self._slots = SlotRules.of(world.scenario, world.clock.midnight_s)

    def accept(self, strip: Strip, route: PublishedRoute) -> int:
        """Start the flight now if it can be given a plan. Return the planner's outcome."""
        world = self._world
        plans = self._plans
        filed = world.place(strip.flight, route, world.time_s)
        strip.assign(route)
        plans.reserve(strip)
        is_quiet = self._offers_shortcut(strip)
        points = self._set_unhurried_route(strip, filed, is_quiet)
        due_s = self._due_s(strip)
        strip.spacing_s = self._spacing_s(strip, due_s)
        strip.departure_gap = self._gaps.in_front_of(strip, due_s)
        not_before_s = self._tower.vacated_s(route.lands) + _AFTER_VACATED_S
        if due_s > strip.undelayed_s:
            strip.held_until_s = due_s
            not_before_s = max(not_before_s, due_s)
        is_vectored = points is not filed.points
        shortcut = is_quiet and bool(points["skipped"].any())
        request = Request(strip.slot, NEW, not_before_s, shortcut=shortcut)
        if is_vectored:
            outcome = self._joining.by_vectors(strip, filed, request, due_s)
        else:
            outcome = self._joining.along(strip, points, request, due_s)
        if outcome == AREA_BLOCKED and route.departs == NONE:
            outcome = self._joining.from_aside(
                strip, filed, request._replace(shortcut=False), due_s
            )
        if outcome != PLANNED:
            plans.release(strip)
            return outcome
        if math.isnan(strip.undelayed_s):
            strip.undelayed_s = plans.end_s(strip)
        world.launch(strip.flight, route)
        return outcome

    def replan(self, strip: Strip) -> None:
        """Give a new plan to a flight that has strayed, if possible in its old place."""
        if self._world.states[strip.number]["go_arounds"] > strip.go_arounds:
            self._plan_circuit(strip)  # Its crew found the approach unstable.
            return
        requests = [Request(strip.slot, AMEND, ignored_steps=steps) for steps in IGNORED_STEPS]
        if self._sequencer.keep_place(strip, requests[0]) == PLANNED:
            return
        if not self._plans.record(strip)["is_lost"]:
            return  # Its old plan will do for now.
        # Without its interval, it lands as it comes, and the tower has the last word.
        old_end_s = self._plans.end_s(strip)
        if any(self._plans.plan(request) == PLANNED for request in requests):
            is_displaced = abs(self._plans.end_s(strip) - old_end_s) > _OUT_OF_PLACE_S
            if not is_displaced or self._plans.first_changeable(strip)["frozen"]:
                return
            self._sequencer.leave(strip, landed=False)
            strip.rank_s = self._plans.end_s(strip)
            if any(self._sequencer.join(strip, request) == PLANNED for request in requests):
                return
        self.go_around(strip)

    def go_around(self, strip: Strip) -> None:
        """Have a flight break off its approach, and bring it back."""
        self._world.issue([clearances.go_around(strip.number)])
        self._plan_circuit(strip)

    def change_configuration(self) -> None:
        """Send the ends of the old queues to the new runways, as many flights as can be planned."""
        plans = self._plans
        movers = []
        for strip in sorted(self._sequencer.arrivals(), key=plans.end_s, reverse=True):
            sample = plans.first_changeable(strip)
            if sample["frozen"] or plans.end_s(strip) < self._world.time_s + _TOO_LATE_TO_REROUTE_S:
                break
            is_misdirected = self._route_for(strip).lands != strip.lands
            if is_misdirected and sample["guarded"] and not strip.go_arounds:
                movers.append(strip)
        while movers and not self._move_to_new_runways(movers):
            movers.pop()

    def _move_to_new_runways(self, strips: list[Strip]) -> bool:
        """Move all of them, or leave all as they were."""
        plans = self._plans
        saved = [plans.save(strip) for strip in strips]
        old_routes = [strip.route for strip in strips]
        old_runways = [strip.lands for strip in strips]
        all_fit = True
        for strip in strips:
            route = self._route_for(strip)
            points = self._way_onto(strip, route)
            strip.assign(route)
            all_fit &= plans.set_route(strip, points)
        if all_fit and self._sequencer.move(strips, old_runways):
            return True
        for strip, plan, old_route in zip(strips, saved, old_routes, strict=True):
            assert old_route is not None
            strip.assign(old_route)
            plans.restore(strip, plan)
        return False

    def _way_onto(self, strip: Strip, route: PublishedRoute) -> Array:
        """From where the flight will be, by its old entry if that is still ahead, onto `route`."""
        start = self._plans.first_changeable(strip)
        old = self._plans.route(strip)
        way_in = waypoints.joined(
            waypoints.at([waypoints.positions(start)]),
            old[start["index"] : waypoints.entry_index(old) + 1],
        )
        aircraft = self._world.states[strip.number]
        direction = np.array([aircraft["east"], aircraft["north"]])
        rest = waypoints.rest_from(route.variants[0], waypoints.positions(way_in[-1]), direction)
        rest["reached_by"][0] = BY_DIRECT
        return waypoints.joined(way_in, rest)

    def _plan_circuit(self, strip: Strip) -> None:
        """Plan a flight that goes around into the sequence again, on the runway now in use."""
        world = self._world
        plans = self._plans
        airspace = world.airspace
        missed = strip.lands
        self._sequencer.leave(strip, landed=False)
        strip.go_arounds += 1
        route = self._route_for(strip)
        landing_s = world.time_s + _CIRCUIT_S
        is_closed = self._operations.closures.is_closed(strip.lands, landing_s, landing_s)
        if is_closed or airspace.layout.are_opposed(route.lands, strip.lands):
            strip.assign(route)

        for points, request in ways_back(world, strip, missed):
            plans.withdraw(strip, 0)
            plans.set_route(strip, points)
            rank_s = plans.undelayed_end_s(strip, REROUTE)
            if self._joining.along(strip, points, request, rank_s) == PLANNED:
                return
        name = airspace.runway_names[strip.lands]
        raise SimulationError(f"restricted areas leave no room for a go-around to runway {name}")

    def _route_for(self, strip: Strip) -> PublishedRoute:
        return self._operations.open_route_for(strip.flight, self._world.time_s)

    def _due_s(self, strip: Strip) -> float:
        """When an arrival could land if no other simulated flight wanted the runway."""
        exponential = -math.log1p(-strip.disturbance_draw)
        is_alone = not self._sequencer.queue(strip.lands)
        return float(self._slots.due_s(strip.undelayed_s, exponential, is_alone, strip.wait_s))

    def _spacing_s(self, strip: Strip, due_s: float) -> float:
        """The interval that the controller wants in front of a flight that is due to land then."""
        world = self._world
        slots = self._slots
        now_s = world.time_s
        height_m = float(world.scenario.control.wind_spacing.height_m)
        wind_mps = math.hypot(*wind_at(world.weather.wind, now_s, height_m))
        hour = int(world.clock.local_day(now_s)[1] // HOUR)
        name = self._operations.configuration
        configuration = list(world.scenario.airspace.configurations).index(name) if name else 0
        spacing_s = slots.working_spacing_s(strip.spacing_normal, wind_mps, hour, configuration)
        spacing_s += self._operations.crew.spacing_offset_s + world.weather.extra_spacing_s(now_s)
        ahead = float(sum(other.rank_s <= due_s for other in self._sequencer.queue(strip.lands)))
        return under_pressure_s(spacing_s, ahead, slots.s_per_arrival, slots.usual_ahead)

    def _offers_shortcut(self, strip: Strip) -> bool:
        arrivals = len(self._sequencer.queue(strip.lands))
        is_quiet = arrivals <= self._world.scenario.control.quiet_arrivals
        return is_quiet and strip.offer_draw < self._operations.crew.shortcut_share

    def _set_unhurried_route(self, strip: Strip, filed: FlightPlan, is_quiet: bool) -> Array:
        """Set the points that the flight would fly without delay, and note when it would land."""
        plans = self._plans
        vectored = strip.vectored(self._world, filed, is_quiet)
        if vectored is not None and plans.set_route(strip, vectored):
            strip.undelayed_s = plans.undelayed_end_s(strip, NEW)
            if not math.isnan(strip.undelayed_s):
                return vectored
        plans.set_route(strip, filed.points)
        strip.undelayed_s = plans.undelayed_end_s(strip, NEW)
        return filed.points
