"""Keep flights with routes out of storm cells, which are known only as they are seen."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import shapely

from atmsim.api import StormCell
from atmsim.compiled import Array
from atmsim.control.detours import Detours
from atmsim.control.kernels.records import AMEND, AREA_BLOCKED, PLANNED, REROUTE, Request
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.reordering import plan_sooner
from atmsim.control.storm_forecast import StormForecast
from atmsim.control.storm_routes import StormRoutes
from atmsim.control.strips import Strip
from atmsim.units import KM, MINUTE, NM
from atmsim.world import waypoints
from atmsim.world.kernels.records import FLYING, NONE
from atmsim.world.world import World

_TOLERATED_SHARE = 0.5  # Of the margin. A plan that keeps less is changed.
_ESCAPES_WITHIN_S = (0, 2 * MINUTE, 4 * MINUTE)
_FINAL_M = 10 * NM
_FINAL_S = 6 * MINUTE  # With the turn onto it.
_IN_TURN_S = 20.0  # An arrival that a detour makes later than this takes a new place.
_LONGEST_EXTRA_WAIT_S = 1000.0
_WORTH_GAINING_S = 45.0


class StormAvoidance:
    """At each scan of the weather radar, gives new plans to the flights that a cell would meet.

    A flight goes around the cell if it can, and an arrival otherwise holds until its way is free.
    No plan is given that is not clear of other traffic.
    """

    def __init__(
        self,
        world: World,
        plans: Plans,
        detours: Detours,
        sequencer: Sequencer,
        strips: Mapping[int, Strip],
    ) -> None:
        self._world = world
        self._plans = plans
        self._sequencer = sequencer
        self._strips = strips
        self._routes = StormRoutes(world, plans, detours)
        self._cells: tuple[StormCell, ...] = ()
        self._forecast = StormForecast()

    def scan(self) -> None:
        """Look at the weather radar, and act on it."""
        world = self._world
        earlier = self._cells
        self._cells = world.storms.last_scan(world.time_s)
        if not self._cells and not earlier:
            return
        margin_m = world.scenario.control.storm_margin_km * KM
        self._forecast = StormForecast(self._cells, earlier, margin_m)
        self._plans.avoid_storms(self._forecast)
        numbers = world.states.active.tolist()
        strips = [self._strips[number] for number in numbers if number in self._strips]
        for strip in sorted(strips, key=self._plans.end_s):
            self._keep_clear(strip)
        self._shorten_waits()

    @contextmanager
    def put_off_for(self, strip: Strip) -> Iterator[None]:
        """For a flight that must have a plan: it is planned without the cells, then led clear."""
        if not self._forecast:
            yield
            return
        self._plans.avoid_storms(StormForecast())
        yield
        self._plans.avoid_storms(self._forecast)
        self._keep_clear(strip)

    def _keep_clear(self, strip: Strip) -> None:
        """Give a flight a new plan if it needs one. Where there is no room, less margin will do."""
        if not self._can_be_turned(strip):
            return
        plans = self._plans
        samples, times_s = plans.rest_of(strip)
        is_threatened = self._forecast.is_near(samples, times_s, _TOLERATED_SHARE).any()
        if not is_threatened or self._plan_clear(strip):
            return
        inside_s = times_s[self._forecast.is_near(samples, times_s, 0)]
        for within_s in _ESCAPES_WITHIN_S:
            out_s = self._world.time_s + within_s
            # Passing through a cell is only for a flight that would be in one by then anyway.
            if not len(inside_s) or not (within_s == 0 or inside_s[0] < out_s < inside_s[-1]):
                continue
            plans.avoid_storms(self._forecast.eased(out_s))
            if self._plan_clear(strip):
                break
        plans.avoid_storms(self._forecast)

    def _can_be_turned(self, strip: Strip) -> bool:
        """Not while it climbs out from the runway, nor once it is cleared for its approach."""
        aircraft = self._world.states[strip.number]
        if strip.slot == NONE or aircraft["stage"] != FLYING or aircraft["is_cleared_for_approach"]:
            return False
        sample = self._plans.first_changeable(strip)
        is_departure = self._world.states.arrays.flights[strip.number]["departs"] != NONE
        return not (is_departure and not strip.go_arounds and sample["index"] <= 1)

    def _plan_clear(self, strip: Strip) -> bool:
        """Try each way in turn. If none will do, the flight keeps its plan."""
        routes = self._routes
        if strip.lands == NONE:
            return any(self._reroute(strip, points) for points in routes.around(strip))
        with self._plans.set_aside(strip):
            if self._sequencer.keep_place(strip, Request(strip.slot, AMEND)) == PLANNED:
                return True
        if any(self._reroute(strip, points) for points in routes.around(strip)):
            return True
        with self._plans.set_aside(strip):
            if self._take_turn(strip, AMEND, may_wait=True):
                return True
        return any(
            self._reroute(strip, points, may_wait=True) for points in routes.by_a_hold(strip)
        )

    def _reroute(self, strip: Strip, points: Array, may_wait: bool = False) -> bool:
        """Plan a flight along other points, or leave it as it was."""
        plans = self._plans
        saved = plans.save(strip)
        if not plans.set_route(strip, points):
            return False
        if strip.lands == NONE:
            is_planned = plans.plan(Request(strip.slot, REROUTE)) == PLANNED
        else:
            is_planned = self._take_turn(strip, REROUTE, may_wait)
        if not is_planned:
            plans.restore(strip, saved)
        return is_planned

    def _take_turn(self, strip: Strip, kind: int, may_wait: bool) -> bool:
        """Plan an arrival for its old place if it can still make that, or else for a later one."""
        plans = self._plans
        ready_s = plans.undelayed_end_s(strip, kind)
        if math.isnan(ready_s):
            return False
        free_s = self._final_free_s(strip, ready_s) if may_wait else ready_s
        # While a cell is on the final, those behind it have to wait too, and so keep their order.
        all_wait = free_s > ready_s
        not_before_s = max(strip.held_until_s, free_s if all_wait else 0.0)
        request = Request(
            strip.slot, kind, not_before_s, slack_s=_LONGEST_EXTRA_WAIT_S, may_wait=may_wait
        )
        ready_s = max(ready_s, not_before_s)
        old_end_s = plans.end_s(strip)
        if all_wait or ready_s < old_end_s + _IN_TURN_S:
            outcome = self._sequencer.keep_place(strip, request)
            if outcome in (PLANNED, AREA_BLOCKED):
                return outcome == PLANNED
        return self._sequencer.rejoin(strip, request, max(ready_s, old_end_s)) == PLANNED

    def _final_free_s(self, strip: Strip, ready_s: float) -> float:
        """The first landing time from `ready_s` on for which no cell is expected on the final."""
        runway = self._world.airspace.runways[strip.lands]
        ends = [waypoints.from_runway(runway, ahead_m, 0) for ahead_m in (-_FINAL_M, 0)]
        return self._plans.storms.covered_until_s(shapely.LineString(ends), ready_s, _FINAL_S)

    def _shorten_waits(self) -> None:
        """A cell may move off or die sooner than was expected. Arrivals then stop waiting."""
        for queue in self._sequencer.queues():
            for place, strip in enumerate(queue):
                if self._can_be_turned(strip) and not self._plans.first_changeable(strip)["frozen"]:
                    free_s = self._final_free_s(strip, self._plans.undelayed_end_s(strip, AMEND))
                    plan_sooner(
                        self._plans, self._sequencer, strip, queue[:place], _WORTH_GAINING_S, free_s
                    )
