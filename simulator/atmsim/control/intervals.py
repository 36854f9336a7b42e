"""How long the interval between two landings must be. The sequencer decides who is in front."""

from collections.abc import Sequence

from atmsim.control.kernels.records import Request
from atmsim.control.strips import Strip
from atmsim.units import KM
from atmsim.world.kernels.air import speed_ratio
from atmsim.world.world import World

_OCCUPANCY_MARGIN_S = 5.0
_FINAL_HEIGHT_M = 200.0  # The middle of the last miles, over which the minima are flown.
_SLOWEST_GROUND_MPS = 20.0


class LandingIntervals:
    """Turns the minima and the runway's needs into what the planner is asked for."""

    def __init__(self, world: World) -> None:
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
        return request

    def least_interval_s(self, leader: Strip, follower: Strip) -> float:
        """About how soon after `leader` the other can land, if no working spacing is asked for."""
        world = self._world
        runway = self._airspace.runways[follower.lands]
        approach_mps = float(world.states.arrays.flights[follower.number]["approach_mps"])
        true_mps = approach_mps * speed_ratio(runway["elevation_m"] + _FINAL_HEIGHT_M, approach_mps)
        tailwind_mps = world.weather.tailwind_mps(world.time_s, runway["east"], runway["north"])
        ground_mps = max(true_mps + tailwind_mps, _SLOWEST_GROUND_MPS)
        in_trail_s = self._planned_distance_m(leader, follower) / ground_mps
        return max(in_trail_s, self._runway_interval_s(leader, follower))

    def minimum_m(self, leader: Strip, follower: Strip) -> float:
        """The least distance between two arrivals as the first crosses the threshold."""
        separation = self._scenario.separation
        wake_km = separation.wake_km.get(leader.flight.wake, {}).get(follower.flight.wake, 0.0)
        return max(separation.radar_km, wake_km) * KM

    def _planned_distance_m(self, leader: Strip, follower: Strip) -> float:
        return self.minimum_m(leader, follower) + self._scenario.control.final_buffer_km * KM

    def _runway_interval_s(self, leader: Strip, follower: Strip) -> float:
        """How long the runway needs between the two landings."""
        control = self._scenario.control
        occupancy_s = control.runway_occupancy_s[leader.flight.wake]
        interval_s = occupancy_s + 2 * control.runway_occupancy_sd_s + _OCCUPANCY_MARGIN_S
        if self._airspace.are_opposed(leader.lands, follower.lands):
            return max(interval_s, self._scenario.runway_use.changeover_s)
        return interval_s
