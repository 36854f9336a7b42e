"""Where flights wait to start: outside each stream's entry, and at each runway's holding point."""

import math
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import simpy

from atmsim.control.holding_point import HoldingPoint
from atmsim.control.kernels.records import AREA_BLOCKED, NO_PLAN, PLANNED, START_BLOCKED, STEP_S
from atmsim.control.operations import Operations
from atmsim.control.protocols import Controllers
from atmsim.control.strips import Strip
from atmsim.errors import SimulationError
from atmsim.units import DAY, HOUR
from atmsim.world.airspace import PublishedRoute
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

Process = Generator[simpy.Event, Any, None]

RECENT_S = HOUR  # The departures of this time show at what rate more will come.

_RETRY_S = {START_BLOCKED: 8, NO_PLAN: 16, AREA_BLOCKED: 120}
_OUT_OF_TURN_S = 300  # No arrival is let in ahead of one that has waited this much longer.
_HOPELESS_S = 2 * DAY


def next_look_s(time_s: float) -> int:
    """The first time from `time_s` on at which controllers look at the traffic, and can plan."""
    return math.ceil(time_s / STEP_S) * STEP_S


def until(env: simpy.Environment, time_s: float) -> simpy.Event:
    """The event that comes at the first whole second from `time_s` on, or now."""
    return env.timeout(max(math.ceil(time_s) - env.now, 0))


class EntryQueues:
    """Offers each waiting flight, in turn, to its controller until that accepts it."""

    def __init__(self, env: simpy.Environment, world: World, operations: Operations) -> None:
        self._env = env
        self._world = world
        self._operations = operations
        self._entries: dict[str, simpy.Resource] = defaultdict(lambda: simpy.Resource(env))
        self._holding_points: dict[int, HoldingPoint] = {}
        self._waiting_for_room: dict[Strip, tuple[int, float]] = {}
        """The arrivals that found the stacks full: their runway group, and since when they wait."""
        self._departures: list[Strip] = []

    def recent_departures(self) -> list[Strip]:
        """The flights that wait to take off, and the others that became ready within RECENT_S."""
        since_s = self._env.now - RECENT_S
        self._departures = [
            strip
            for strip in self._departures
            if strip.ready_s > since_s or math.isnan(strip.flight.start_s)
        ]
        return self._departures

    def admit(self, strip: Strip, controllers: Controllers) -> Process:
        """Queue from now until the flight has been given a plan and has started."""
        strip.ready_s = self._env.now
        runway = self._operations.open_route_for(strip.flight, strip.ready_s).departs
        if runway == NONE:
            with self._entries[strip.flight.stream].request() as turn:
                yield turn
                yield from self._try_until_started(strip, controllers, None)
            return
        self._departures.append(strip)
        holding_point = self._holding_point(runway)
        with holding_point.places.request() as turn:
            yield turn
            holding_point.reach(strip)
            yield from self._try_until_started(strip, controllers, holding_point)
            holding_point.leave(strip)

    def _try_until_started(
        self, strip: Strip, controllers: Controllers, holding_point: HoldingPoint | None
    ) -> Process:
        env = self._env
        ready_s = strip.ready_s
        retry_s = hopeful_s = env.now
        while True:
            if next_look_s(retry_s) > env.now:
                yield until(env, next_look_s(retry_s))
            route = self._operations.open_route_for(strip.flight, env.now)
            if holding_point:
                for _ in holding_point.ahead_of(strip):
                    yield env.timeout(0)  # Those ahead of it ask first.
                retry_s = env.now + 1
                if holding_point.may_go(strip):
                    retry_s = controllers.tower.takeoff_s(strip, route.departs)
                if retry_s > env.now:
                    continue
            strip.wait_s = env.now - ready_s
            outcome = self._offer(strip, route, ready_s, controllers)
            if outcome == PLANNED:
                return
            retry_s = env.now + _RETRY_S[outcome]
            if outcome == NO_PLAN and route.departs in self._world.airspace.mixed_mode_runways:
                retry_s = env.now + STEP_S  # Its gap is soon over.
            if outcome != AREA_BLOCKED and self._has_controlled_traffic():
                hopeful_s = env.now
            elif env.now > hopeful_s + _HOPELESS_S:
                is_blocked = outcome == AREA_BLOCKED
                cause = "a restricted area blocks it" if is_blocked else "it cannot be flown"
                raise SimulationError(
                    f"no flight could start on route {route.name} for two days: {cause}"
                )

    def _holding_point(self, runway: int) -> HoldingPoint:
        airspace = self._world.airspace
        group = airspace.departure_groups[runway]
        if group not in self._holding_points:
            rules = self._world.scenario.control.mixed_mode
            overtakes = rules.most_overtakes if runway in airspace.mixed_mode_runways else 0
            self._holding_points[group] = HoldingPoint(self._env, overtakes)
        return self._holding_points[group]

    def _has_controlled_traffic(self) -> bool:
        states = self._world.states
        return not states.arrays.flights["is_free"][states.active].all()

    def _offer(
        self, strip: Strip, route: PublishedRoute, ready_s: float, controllers: Controllers
    ) -> int:
        """Ask the flight's controller to accept it now, and return the planner's outcome."""
        self._waiting_for_room.pop(strip, None)
        if route.lands == NONE:
            outcome = controllers.enroute.accept(strip, route)
        elif route.departs != NONE:
            outcome = controllers.approach.accept(strip, route)
        else:
            group = self._world.airspace.runway_groups[route.lands]
            is_out_of_turn = any(
                other_group == group and since_s < ready_s - _OUT_OF_TURN_S
                for other_group, since_s in self._waiting_for_room.values()
            )
            outcome = NO_PLAN if is_out_of_turn else controllers.approach.accept(strip, route)
            # With nobody ahead of it, a flight does not lack room, and must not shut others out.
            if outcome == NO_PLAN and controllers.sequencer.queue(route.lands):
                self._waiting_for_room[strip] = (group, ready_s)
        if outcome == PLANNED and route.departs != NONE:
            controllers.tower.clear_for_takeoff(strip, route.departs)
        return outcome
