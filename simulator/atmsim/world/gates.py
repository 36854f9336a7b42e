"""Where flights wait to start: outside each stream's entry, and at each runway's holding point."""

import math
from collections import defaultdict
from collections.abc import Generator

import simpy

from atmsim.errors import SimulationError
from atmsim.units import DAY
from atmsim.world.approach import Approach
from atmsim.world.chart import Chart, ChartedRoute
from atmsim.world.duty import Duty
from atmsim.world.flights import Flight
from atmsim.world.kernels.planner import AREA_BLOCKED, NO_PLAN, PLANNED, START_BLOCKED
from atmsim.world.kernels.records import NONE, STEP_S
from atmsim.world.sky import Sky
from atmsim.world.tower import Tower

Process = Generator[simpy.Event, None, None]

_RETRY_S = {START_BLOCKED: 8, NO_PLAN: 16, AREA_BLOCKED: 120}
_OUT_OF_TURN_S = 300  # No arrival is let in ahead of one that has waited this much longer.
_HOPELESS_S = 2 * DAY


def until(env: simpy.Environment, time_s: float) -> simpy.Event:
    return env.timeout(max(math.ceil(time_s) - env.now, 0))


def on_step(time_s: float) -> int:
    """Plans start at whole steps."""
    return math.ceil(time_s / STEP_S) * STEP_S


class Gates:
    def __init__(
        self,
        env: simpy.Environment,
        chart: Chart,
        sky: Sky,
        duty: Duty,
        tower: Tower,
        approach: Approach,
    ) -> None:
        self._env, self._chart, self._sky = env, chart, sky
        self._duty, self._tower, self._approach = duty, tower, approach
        self._entries: dict[str, simpy.Resource] = defaultdict(lambda: simpy.Resource(env))
        self._stacks_full: dict[Flight, tuple[int, float]] = {}
        """The arrivals that wait for room, with their runways' group and when they were ready."""

    def admit(self, flight: Flight) -> Process:
        """Queue from now until the flight has been given a plan and has started."""
        ready_s, runway = self._env.now, self._duty.route_for(flight).departs
        gate = self._entries[flight.stream] if runway == NONE else self._tower.holding_point(runway)
        with gate.request() as turn:
            yield turn
            retry_s = hopeful_s = self._env.now
            while True:
                if on_step(retry_s) > self._env.now:
                    yield until(self._env, on_step(retry_s))
                now, route = self._env.now, self._duty.route_for(flight)
                self._sky.advance(now)
                if route.departs != NONE:
                    retry_s = self._tower.line_up_s(flight, route.departs, now)
                    if retry_s > now:
                        continue
                flight.wait_s = now - ready_s
                outcome = self._try(flight, route, ready_s)
                if outcome == PLANNED:
                    return
                retry_s = now + _RETRY_S[outcome]
                if outcome != AREA_BLOCKED and self._sky.flights:
                    hopeful_s = now
                elif now > hopeful_s + _HOPELESS_S:
                    cause = (
                        "a restricted area blocks it"
                        if outcome == AREA_BLOCKED
                        else "it cannot be flown"
                    )
                    raise SimulationError(
                        f"no flight could start on route {route.name} for two days: {cause}"
                    )

    def _try(self, flight: Flight, route: ChartedRoute, ready_s: float) -> int:
        self._stacks_full.pop(flight, None)
        group = (
            self._chart.groups[route.lands]
            if route.kind == "arrival" and route.departs == NONE
            else NONE
        )
        waiting = self._stacks_full.values()
        if any(other == group and since_s < ready_s - _OUT_OF_TURN_S for other, since_s in waiting):
            outcome = NO_PLAN
        else:
            outcome = self._approach.start(flight, route)
        if outcome == NO_PLAN and group != NONE:
            self._stacks_full[flight] = group, ready_s
        if outcome == PLANNED and route.departs != NONE:
            self._tower.clear_for_takeoff(flight, route.departs)
        return outcome
