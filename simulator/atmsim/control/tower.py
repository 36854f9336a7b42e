"""The tower: who may take off, and who may land."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.control.entry_queues import EntryQueues
from atmsim.control.intervals import LandingIntervals
from atmsim.control.kernels.records import STEP_S
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.strips import Strip
from atmsim.world import clearances, waypoints
from atmsim.world.world import World

_DEPARTURE_GAP_S = 85.0  # From lining up until the next arrival may cross the threshold.
_QUICKEST_LIFT_OFF_S = 32.0  # From lining up. Wake intervals count between lift-offs.
_OCCUPANCY_MARGIN_S = 3.0
_SPACING_MARGIN_M = 175.0  # For what the last half minute may still change.
_SAME_AIRPORT_M = 12_000.0


@dataclass
class _RunwayUse:
    """The last use of a runway, or of runways that are worked as one."""

    vacated_s: float = -math.inf
    lift_off_s: float = -math.inf
    last_departure: Strip | None = None


class Tower:
    """Keeps one aircraft at a time on each runway, and the intervals between them."""

    def __init__(
        self,
        world: World,
        plans: Plans,
        sequencer: Sequencer,
        queues: EntryQueues,
        intervals: LandingIntervals,
    ) -> None:
        self._world = world
        self._scenario = world.scenario
        self._airspace = world.airspace
        self._plans = plans
        self._sequencer = sequencer
        self._queues = queues
        self._intervals = intervals
        self._uses: dict[int, _RunwayUse] = defaultdict(_RunwayUse)

    def vacated_s(self, runway: int) -> float:
        """When the last flight that was cleared onto the runway will have left it."""
        return self._use(runway).vacated_s

    def least_spacing_s(self, runway: int) -> float:
        """While departures wait, arrivals leave gaps for them."""
        if not self._queues.has_departures(runway):
            return 0.0
        return self._scenario.control.runway_occupancy_s["M"] + _DEPARTURE_GAP_S + 15

    def line_up_s(self, strip: Strip, runway: int) -> float:
        """The earliest time at which the runway may be free for this departure."""
        scenario = self._scenario
        use = self._use(runway)
        now_s = self._world.time_s
        time_s = max(now_s, use.vacated_s + 1)
        if use.last_departure:
            leader = use.last_departure.flight
            wakes_s = scenario.separation.departure_wake_s.get(leader.wake, {})
            wake_s = wakes_s.get(strip.flight.wake, 0.0)
            time_s = max(time_s, leader.start_s + scenario.control.departure_interval_s)
            time_s = max(time_s, use.lift_off_s + wake_s - _QUICKEST_LIFT_OFF_S)
        for arrival in self._sequencer.arrivals():
            gap_s = self._gap_before_landing_s(runway, arrival.lands)
            if gap_s and self._plans.end_s(arrival) < time_s + gap_s:
                time_s = max(time_s, self._plans.end_s(arrival), now_s + 1)
        return time_s

    def clear_for_takeoff(self, strip: Strip, runway: int) -> None:
        """Clear a departure that has just been started."""
        self._world.issue([clearances.takeoff(strip.number)])
        use = self._use(runway)
        use.last_departure = strip
        use.lift_off_s = float(self._plans.record(strip)["lift_off_s"])
        use.vacated_s = use.lift_off_s + STEP_S

    def clear_to_land(self, strip: Strip) -> bool:
        """Clear an arrival, unless the runway will not be free or its approach is unstable."""
        use = self._use(strip.lands)
        record = self._world.states.arrays.flights[strip.number]
        landing_s = self._expected_landing_s(strip)
        bits = np.uint64(noise.draw(record["key"], noise.LANDING, strip.go_arounds))
        draw = noise.uniform(bits)
        is_unstable = draw < self._scenario.control.go_arounds_per_1000 / 1000
        if is_unstable or landing_s < use.vacated_s + _OCCUPANCY_MARGIN_S:
            return False
        weather = self._world.weather
        rain_s = max(weather.extra_occupancy_s(landing_s + error_s) for error_s in (-5, 5))
        use.vacated_s = landing_s + record["occupancy_s"] + rain_s + 1
        self._world.issue([clearances.land(strip.number)])
        return True

    def too_close_behind(self, leader: Strip) -> Strip | None:
        """The next arrival, if it will be inside its minimum when `leader` lands."""
        queue = self._sequencer.queue(leader.lands)
        place = queue.index(leader) + 1
        if place == len(queue):
            return None
        follower = queue[place]
        after_s = (self._expected_landing_s(leader) - self._world.time_s) * self._pace(follower)
        sample = self._plans.sample_after(follower, after_s)
        past_sample_s = (self._plans.record(follower)["progress"] * STEP_S + after_s) % STEP_S
        runway = self._airspace.runways[leader.lands]
        out_m = math.hypot(sample["x_m"] - runway["x_m"], sample["y_m"] - runway["y_m"])
        out_m -= past_sample_s * sample["ground_mps"]
        minimum_m = self._intervals.minimum_m(leader, follower) + _SPACING_MARGIN_M
        is_inbound = sample["to_go_m"] < 1.5 * minimum_m  # And not just passing overhead.
        return follower if is_inbound and out_m < minimum_m else None

    def _expected_landing_s(self, strip: Strip) -> float:
        now_s = self._world.time_s
        left_s = self._plans.end_s(strip) + float(self._plans.record(strip)["late_s"]) - now_s
        return now_s + left_s / self._pace(strip)

    def _pace(self, strip: Strip) -> float:
        """A flight's ground speed over the planned one. A gust can hold it at 0.85 for minutes."""
        planned_mps = self._plans.sample_after(strip, 0)["ground_mps"]
        if planned_mps == 0:  # It has yet to take off.
            return 1.0
        return float(self._world.states[strip.number]["ground_mps"] / planned_mps)

    def _use(self, runway: int) -> _RunwayUse:
        return self._uses[self._airspace.runway_groups[runway]]

    def _gap_before_landing_s(self, departs: int, lands: int) -> float:
        """How long before a landing on one runway a departure has to line up on another."""
        airspace = self._airspace
        if airspace.are_opposed(lands, departs):
            places = waypoints.positions(airspace.runways[[lands, departs]])
            if math.dist(places[0], places[1]) < _SAME_AIRPORT_M:
                return self._scenario.runway_use.changeover_s
        is_shared = airspace.runway_groups[lands] == airspace.runway_groups[departs]
        return _DEPARTURE_GAP_S if is_shared else 0.0
