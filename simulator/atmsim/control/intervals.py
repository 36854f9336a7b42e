"""How long the interval between two landings must be. The sequencer decides who is in front."""

import math
from collections.abc import Sequence

from atmsim.control.closures import Closures
from atmsim.control.kernels.records import Request
from atmsim.control.plans import Plans
from atmsim.control.runway_times import RunwayTimes
from atmsim.control.strips import Strip
from atmsim.units import KM, MINUTE
from atmsim.world.kernels.air import speed_ratio
from atmsim.world.world import World

_OCCUPANCY_MARGIN_S = 5.0
_FINAL_HEIGHT_M = 200.0  # The middle of the last miles, over which the minima are flown.
_SLOWEST_GROUND_MPS = 20.0
_CLOSURE_MARGIN_S = 20.0  # A flight can be this far off its plan.
_CIRCUIT_MIN = 15


class LandingIntervals:
    """Turns the minima and the runway's needs into what the planner is asked for."""

    def __init__(self, world: World, plans: Plans, closures: Closures) -> None:
        self._plans = plans
        self._closures = closures
        self._times = RunwayTimes(world)
        self._world = world
        self._scenario = world.scenario
        self._airspace = world.airspace

    def behind(self, request: Request, strip: Strip, leaders: Sequence[Strip]) -> Request:
        """The request for a landing after those of `leaders`, which are in landing order."""
        if leaders:
            leader = leaders[-1]
            request = request._replace(
                leader=leader.number,
                interval_s=max(strip.spacing_s, self._runway_interval_s(leader, strip)),
                behind_m=self._planned_distance_m(leader, strip),
            )
        if len(leaders) > 1:
            request = request._replace(
                earlier_leader=leaders[-2].number,
                behind_earlier_m=self._planned_distance_m(leaders[-2], strip),
            )
        if self._scenario.runway_use.closures:
            request = self._outside_closure(request, strip, leaders)
        return request

    def least_interval_s(self, leader: Strip, follower: Strip) -> float:
        """About how soon after `leader` the other can land, if no working spacing is asked for."""
        world = self._world
        runway = self._airspace.runways[follower.lands]
        approach_mps = float(world.states.arrays.flights[follower.number]["approach_mps"])
        true_mps = approach_mps * speed_ratio(runway["elevation_m"] + _FINAL_HEIGHT_M, approach_mps)
        distance_m = self._planned_distance_m(leader, follower)
        headwind_mps = world.minima.headwind_mps(follower.lands, distance_m, world.time_s)
        in_trail_s = distance_m / max(true_mps - headwind_mps, _SLOWEST_GROUND_MPS)
        return max(in_trail_s, self._runway_interval_s(leader, follower))

    def minimum_m(self, leader: Strip, follower: Strip) -> float:
        """The least distance between two arrivals as the first crosses the threshold."""
        return self._world.minima.on_final_m(
            leader.flight.wake_category,
            follower.flight.wake_category,
            leader.lands,
            self._landing_s(leader),
        )

    def _landing_s(self, strip: Strip) -> float:
        """When a flight is planned to land, or now if it has no plan yet."""
        end_s = self._plans.end_s(strip)
        return self._world.time_s if math.isnan(end_s) else end_s

    def _outside_closure(self, request: Request, strip: Strip, leaders: Sequence[Strip]) -> Request:
        """The request with the next closure of the runway that the flight could meet."""
        control = self._scenario.control
        now_s = self._world.time_s
        soonest_s = max(now_s, request.not_before_s)
        if leaders:
            soonest_s = max(soonest_s, self._landing_s(leaders[-1]) + request.interval_s)
        if math.isfinite(strip.rank_s):
            soonest_s = max(soonest_s, strip.rank_s)
        closure = self._closures.next_after(strip.lands, soonest_s - 2 * _CLOSURE_MARGIN_S)
        until_s = closure.end_s + _CLOSURE_MARGIN_S
        if strip.go_arounds:
            # No plan is long enough for every closure, so it may have to go around again.
            until_s = min(until_s, now_s + (_CIRCUIT_MIN + control.longest_hold_min) * MINUTE)
        from_s = closure.start_s - self._longest_occupancy_s(strip) - _CLOSURE_MARGIN_S
        return request._replace(closed_from_s=from_s, closed_until_s=until_s)

    def _planned_distance_m(self, leader: Strip, follower: Strip) -> float:
        return self.minimum_m(leader, follower) + self._scenario.control.final_buffer_km * KM

    def _runway_interval_s(self, leader: Strip, follower: Strip) -> float:
        """How long the runway needs between the two landings, with any take-offs."""
        interval_s = self._longest_occupancy_s(leader)
        gap = follower.departure_gap
        if gap:
            blocked_s = self._times.landing_blocks_s(leader, gap.runway)
            interval_s = max(interval_s, blocked_s + gap.length_s)
        if self._airspace.layout.are_opposed(leader.lands, follower.lands):
            interval_s = max(interval_s, self._scenario.runway_use.changeover_s)
        return interval_s

    def _longest_occupancy_s(self, strip: Strip) -> float:
        control = self._scenario.control
        occupancy_s = control.runway_occupancy_s[strip.flight.wake]
        return occupancy_s + 2 * control.runway_occupancy_sd_s + _OCCUPANCY_MARGIN_S
