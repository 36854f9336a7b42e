"""En-route control: the plans of departures and overflights, which have no landing to wait for."""

from atmsim.compiled import Array
from atmsim.control.detours import Detours
from atmsim.control.kernels.records import AMEND, AREA_BLOCKED, NEW, PLANNED, Request
from atmsim.control.plans import Plans
from atmsim.control.strips import Strip
from atmsim.control.vectored_routes import direct_departure
from atmsim.world import clearances
from atmsim.world.airspace import PublishedRoute
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

IGNORED_STEPS = (0, 15, 30, 60, 1_000_000)
"""A flight in the air has to go somewhere, so conflicts are accepted ever further ahead."""


class EnRoute:
    """Starts a flight once it has a clear plan. A departure levels off to pass under traffic."""

    def __init__(self, world: World, plans: Plans, detours: Detours) -> None:
        self._world = world
        self._plans = plans
        self._detours = detours

    def accept(self, strip: Strip, route: PublishedRoute) -> int:
        """Start the flight now if it can be given a plan. Return the planner's outcome."""
        world = self._world
        plans = self._plans
        points = world.place(strip.flight, route, world.time_s).points
        strip.assign(route)
        plans.reserve(strip)
        request = Request(strip.slot, NEW)
        direct = self._direct(strip, route, points)
        if direct is not None and plans.set_route(strip, direct) and plans.plan(request) == PLANNED:
            world.launch(strip.flight, route)
            return PLANNED
        plans.set_route(strip, points)
        outcome = plans.plan(request)
        if outcome == AREA_BLOCKED:
            outcome = self._plan_around(strip, points)
        if outcome == AREA_BLOCKED and route.departs == NONE:
            for aside_m in self._detours.entries_aside(points):
                moved = world.place(strip.flight, route, world.time_s, aside_m)
                outcome = self._plan_around(strip, moved.points)
                if outcome != AREA_BLOCKED:
                    break
        if outcome == PLANNED:
            world.launch(strip.flight, route)
        else:
            plans.release(strip)
        return outcome

    def _plan_around(self, strip: Strip, points: Array) -> int:
        """Plan a new flight along the first detour of `points` that no area blocks."""
        for detour in self._detours.around_areas(points):
            if self._plans.set_route(strip, detour):
                outcome = self._plans.plan(Request(strip.slot, NEW))
                if outcome != AREA_BLOCKED:
                    return outcome
        return AREA_BLOCKED

    def _direct(self, strip: Strip, route: PublishedRoute, points: Array) -> Array | None:
        """A departure's points with a direct to its last fix, if it is to be offered one."""
        settings = route.spec.vectoring or self._world.scenario.control.vectoring
        if route.departs == NONE or strip.vectoring.chosen >= settings.departure_direct_share:
            return None
        return direct_departure(points, strip.vectoring)

    def replan(self, strip: Strip) -> None:
        """Give a new plan to a flight that has strayed. Only a lost one accepts a conflict."""
        is_lost = self._plans.record(strip)["is_lost"]
        for ignored_steps in IGNORED_STEPS:
            request = Request(strip.slot, AMEND, ignored_steps=ignored_steps)
            if self._plans.plan(request) == PLANNED or not is_lost:
                return
        self._world.issue([clearances.resume(strip.number)])
