"""Where flights wait to start: outside each stream's entry, and at each runway's holding point."""

import math
from collections import defaultdict
from collections.abc import Generator
from typing import Any

import simpy

from atmsim.control.kernels.records import AREA_BLOCKED, NO_PLAN, PLANNED, START_BLOCKED, STEP_S
from atmsim.control.operations import Operations
from atmsim.control.protocols import Controllers
from atmsim.control.strips import Strip
from atmsim.errors import SimulationError
from atmsim.units import DAY
from atmsim.world.airspace import PublishedRoute
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

Process = Generator[simpy.Event, Any, None]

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
        self._holding_points: dict[int, simpy.Resource] = defaultdict(lambda: simpy.Resource(env))
        self._waiting_for_room: dict[Strip, tuple[int, float]] = {}
        """The arrivals that found the stacks full: their runway group, and since when they wait."""

    def has_departures(self, runway: int) -> bool:
        """Whether a flight waits to take off from this runway, or from one worked with it."""
        return self._holding_point(runway).count > 0

    def admit(self, strip: Strip, controllers: Controllers) -> Process:
        """Queue from now until the flight has been given a plan and has started."""
        env = self._env
        ready_s = env.now
        runway = self._operations.route_for(strip.flight).departs
        queue = (
            self._entries[strip.flight.stream] if runway == NONE else self._holding_point(runway)
        )
        with queue.request() as turn:
            yield turn
            retry_s = hopeful_s = env.now
            while True:
                if next_look_s(retry_s) > env.now:
                    yield until(env, next_look_s(retry_s))
                route = self._operations.route_for(strip.flight)
                if route.departs != NONE:
                    retry_s = controllers.tower.line_up_s(strip, route.departs)
                    if retry_s > env.now:
                        continue
                strip.wait_s = env.now - ready_s
                outcome = self._offer(strip, route, ready_s, controllers)
                if outcome == PLANNED:
                    return
                retry_s = env.now + _RETRY_S[outcome]
                if outcome != AREA_BLOCKED and self._has_controlled_traffic():
                    hopeful_s = env.now
                elif env.now > hopeful_s + _HOPELESS_S:
                    is_blocked = outcome == AREA_BLOCKED
                    cause = "a restricted area blocks it" if is_blocked else "it cannot be flown"
                    raise SimulationError(
                        f"no flight could start on route {route.name} for two days: {cause}"
                    )

    def _holding_point(self, runway: int) -> simpy.Resource:
        return self._holding_points[self._world.airspace.runway_groups[runway]]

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
