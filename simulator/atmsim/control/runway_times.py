"""How long a landing or a take-off keeps others waiting, as the tower expects it."""

import math

from atmsim.control.strips import Strip
from atmsim.world.kernels.air import wind_at
from atmsim.world.kernels.runway import TURN_OFF_MPS, TURN_OFF_S, takeoff_run
from atmsim.world.world import World

PAST_CROSSING_M = 100.0  # This far beyond the other's centreline, the tail is clear of it.


class RunwayTimes:
    """Times on the runway. Those of a take-off count from its clearance."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._layout = world.airspace.layout
        self._control = world.scenario.control
        self._last_run: tuple[tuple[int, int, int], tuple[float, float]] | None = None
        """A flight, a runway and a time, with their take-off run. One decision asks it often."""

    def until_lift_off_s(self, departure: Strip, departs: int) -> float:
        """How long a departure that is cleared now takes to lift off."""
        speed_mps, acceleration_mps2 = self._takeoff_run(departure, departs)
        return self._world.takeoff_reaction_s(departs) + speed_mps / acceleration_mps2

    def takeoff_blocks_s(self, departure: Strip, departs: int, other: int) -> float:
        """How long it keeps a dependent runway: until it is in the air, or past their crossing."""
        crossing_m = self._layout.crossing_m(departs, other)
        if crossing_m == math.inf:
            return self.until_lift_off_s(departure, departs)
        speed_mps, acceleration_mps2 = self._takeoff_run(departure, departs)
        clear_m = crossing_m + PAST_CROSSING_M
        rolled_m = min(clear_m, speed_mps**2 / (2 * acceleration_mps2))
        rolling_s = math.sqrt(2 * rolled_m / acceleration_mps2)
        return (
            self._world.takeoff_reaction_s(departs) + rolling_s + (clear_m - rolled_m) / speed_mps
        )

    def takeoff_lead_s(self, departure: Strip, departs: int, lands: int) -> float:
        """How long before a landing it has to be cleared. 0 if the runways are independent."""
        if self._layout.are_head_on(departs, lands):
            return self._world.scenario.runway_use.changeover_s
        if not self._layout.are_dependent(departs, lands):
            return 0.0
        return self.takeoff_blocks_s(departure, departs, lands) + self._control.mixed_mode.margin_s

    def landing_blocks_s(self, arrival: Strip, departs: int) -> float:
        """From an arrival's threshold until a take-off can be cleared, if it is slow to vacate."""
        control = self._control
        occupancy_s = control.runway_occupancy_s[arrival.flight.wake]
        crossing_s = self._until_past_crossing_s(arrival, departs, occupancy_s)
        occupancy_s += control.runway_occupancy_sd_s
        return min(crossing_s, self.lined_up_after_s(arrival.lands, departs, occupancy_s))

    def lined_up_after_s(self, lands: int, departs: int, occupancy_s: float) -> float:
        """From an arrival's threshold until it has vacated, and a departure has lined up."""
        rules = self._control.mixed_mode
        if not self._layout.are_same_strip(lands, departs):
            return occupancy_s
        if rules.lines_up_behind:
            return max(occupancy_s, rules.line_up_s)
        return occupancy_s + rules.line_up_s

    def _until_past_crossing_s(self, arrival: Strip, departs: int, occupancy_s: float) -> float:
        """With even braking from the threshold to the turn-off. Infinite if it turns off before."""
        clear_m = self._layout.crossing_m(arrival.lands, departs) + PAST_CROSSING_M
        speed_mps = float(self._world.states.arrays.flights[arrival.number]["approach_mps"])
        braking_mps2 = (speed_mps - TURN_OFF_MPS) / (occupancy_s - TURN_OFF_S)
        speed_there_squared = speed_mps**2 - 2 * braking_mps2 * clear_m
        if speed_there_squared < TURN_OFF_MPS**2:
            return math.inf
        return (speed_mps - math.sqrt(speed_there_squared)) / braking_mps2

    def _takeoff_run(self, departure: Strip, departs: int) -> tuple[float, float]:
        """Its ground speed at lift-off, and its acceleration."""
        subject = (departure.number, departs, self._world.time_s)
        if self._last_run is None or self._last_run[0] != subject:
            self._last_run = (subject, self._forecast_run(departure, departs))
        return self._last_run[1]

    def _forecast_run(self, departure: Strip, departs: int) -> tuple[float, float]:
        world = self._world
        flight = world.states.arrays.flights[departure.number]
        runway = world.airspace.runways[departs]
        height_m = runway["elevation_m"] - world.airspace.ground_m
        return takeoff_run(
            flight["lift_off_mps"],
            flight["takeoff_mps2"],
            runway["elevation_m"],
            runway["length_m"],
            (runway["east"], runway["north"]),
            wind_at(world.weather.wind, world.time_s, height_m),
        )
