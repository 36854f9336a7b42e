"""The tower: who may take off, and who may land."""

import math
from typing import NamedTuple

import numpy as np

from atmsim import noise
from atmsim.control.closures import Closures
from atmsim.control.intervals import LandingIntervals
from atmsim.control.kernels.records import STEP_S
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.runway_times import PAST_CROSSING_M, RunwayTimes
from atmsim.control.strips import Strip
from atmsim.world import clearances, waypoints
from atmsim.world.kernels.records import ROLLING_OUT
from atmsim.world.world import World

_CLIMB_AWAY_S = 4.0  # From lift-off until a departure has left the runway below it.
_LIFT_OFF_ERROR_S = 3.0  # A gust can make it this much earlier or later than expected.
_OCCUPANCY_MARGIN_S = 3.0
_SPACING_MARGIN_M = 175.0  # For what the last half minute may still change.
_PACE_COUNTS_FOR_S = 90.0  # Further out, controllers make up for a gust.
_CLOSED_RETRY_S = 60.0  # A departure looks this often for another runway.


class _Landing(NamedTuple):
    """An arrival that has been cleared to land, and when it will be on the runway."""

    strip: Strip
    threshold_s: float
    vacated_s: float


class _Takeoff(NamedTuple):
    """A departure that has been cleared for take-off."""

    strip: Strip
    lift_off_s: float
    clear_of_s: dict[int, float]
    """When it will be out of the way of each dependent runway."""


class Tower:
    """Keeps one aircraft at a time on each runway and in each crossing, and the intervals."""

    def __init__(
        self,
        world: World,
        plans: Plans,
        sequencer: Sequencer,
        intervals: LandingIntervals,
        closures: Closures,
    ) -> None:
        self._world = world
        self._scenario = world.scenario
        self._airspace = world.airspace
        self._plans = plans
        self._sequencer = sequencer
        self._intervals = intervals
        self._closures = closures
        self._times = RunwayTimes(world)
        runways = range(len(world.airspace.runways))
        self._dependent = [
            [other for other in runways if world.airspace.layout.are_dependent(runway, other)]
            for runway in runways
        ]
        self._last_landings: dict[int, _Landing] = {}
        self._last_takeoffs: dict[int, _Takeoff] = {}

    def vacated_s(self, runway: int) -> float:
        """When all flights that have been cleared will be out of the way of a landing."""
        times_s = [landing.vacated_s for _, landing in self._landings_near(runway)]
        times_s += [takeoff.clear_of_s[runway] for takeoff in self._takeoffs_near(runway)]
        return max(times_s, default=-math.inf)

    def takeoff_s(self, strip: Strip, runway: int) -> float:
        """Now, if this departure can be cleared, or else the time at which to ask again."""
        now_s = self._world.time_s
        lift_off_in_s = self._times.until_lift_off_s(strip, runway)
        time_s = float(now_s)
        for lands, landing in self._landings_near(runway):
            time_s = max(time_s, self._behind_landing_s(landing, lands, runway))
        for takeoff in self._takeoffs_near(runway):
            leader = takeoff.strip.flight
            wake_s = self._world.minima.between_lift_offs_s(
                leader.wake_category, strip.flight.wake_category
            )
            time_s = max(
                time_s,
                takeoff.clear_of_s[runway] + 1,
                leader.start_s + self._scenario.control.departure_interval_s,
                takeoff.lift_off_s + wake_s + _LIFT_OFF_ERROR_S - lift_off_in_s,
            )
        if time_s > now_s:
            return time_s
        airborne_s = now_s + lift_off_in_s + _LIFT_OFF_ERROR_S + _CLIMB_AWAY_S
        closure = self._closures.next_after(runway, now_s)
        if closure.start_s <= airborne_s:
            return min(closure.end_s, now_s + _CLOSED_RETRY_S)
        return self._ahead_of_arrivals_s(strip, runway)

    def clear_for_takeoff(self, strip: Strip, runway: int) -> None:
        """Clear a departure that has just been started."""
        self._world.issue([clearances.takeoff(strip.number)])
        away_s = self._world.time_s + _CLIMB_AWAY_S
        clear_of_s = {
            other: away_s + self._times.takeoff_blocks_s(strip, runway, other)
            for other in self._dependent[runway]
        }
        lift_off_s = float(self._plans.record(strip)["lift_off_s"])
        self._last_takeoffs[runway] = _Takeoff(strip, lift_off_s, clear_of_s)

    def clear_to_land(self, strip: Strip) -> bool:
        """Clear an arrival, unless the runway will not be free or its approach is unstable."""
        record = self._world.states.arrays.flights[strip.number]
        landing_s = self._expected_landing_s(strip)
        bits = np.uint64(noise.draw(record["key"], noise.LANDING, strip.go_arounds))
        draw = noise.uniform(bits)
        is_unstable = draw < self._scenario.control.go_arounds_per_1000 / 1000
        earliest_s = landing_s - _OCCUPANCY_MARGIN_S
        if is_unstable or earliest_s < self.vacated_s(strip.lands):
            return False
        weather = self._world.weather
        rain_s = max(weather.extra_occupancy_s(landing_s + error_s) for error_s in (-5, 5))
        vacated_s = landing_s + record["occupancy_s"] + rain_s + 1
        if self._closures.is_closed(strip.lands, earliest_s, vacated_s + _OCCUPANCY_MARGIN_S):
            return False
        self._last_landings[strip.lands] = _Landing(strip, landing_s, vacated_s)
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

    def _landings_near(self, runway: int) -> list[tuple[int, _Landing]]:
        """The last landing on each runway that this one depends on, with that runway."""
        landings = self._last_landings
        return [(other, landings[other]) for other in self._dependent[runway] if other in landings]

    def _takeoffs_near(self, runway: int) -> list[_Takeoff]:
        takeoffs = self._last_takeoffs
        return [takeoffs[other] for other in self._dependent[runway] if other in takeoffs]

    def _behind_landing_s(self, landing: _Landing, lands: int, departs: int) -> float:
        """When a landing may be out of the way of a take-off."""
        now_s = self._world.time_s
        aircraft = self._world.states[landing.strip.number]
        threshold_s = landing.threshold_s
        vacated_s = landing.vacated_s
        has_landed = aircraft["stage"] >= ROLLING_OUT
        if has_landed:
            threshold_s = aircraft["landing_s"]
            vacated_s = aircraft["end_by_s"]
        free_s = threshold_s + self._times.lined_up_after_s(lands, departs, vacated_s - threshold_s)
        crossing_m = self._airspace.layout.crossing_m(lands, departs)
        if has_landed and crossing_m < math.inf:
            along_m, _ = waypoints.from_threshold_m(self._airspace.runways[lands], aircraft)
            if along_m > crossing_m + PAST_CROSSING_M:
                return now_s
        if has_landed and crossing_m == math.inf:
            return float(free_s + 0.5)
        # The tower watches it land, and roll through the crossing.
        return float(min(free_s + 0.5, now_s + 1))

    def _ahead_of_arrivals_s(self, strip: Strip, runway: int) -> float:
        """Now, if a departure would be gone before the next landing; or else that landing."""
        now_s = self._world.time_s
        time_s = float(now_s)
        leads_s: dict[int, float] = {}
        for arrival in self._sequencer.arrivals():
            if arrival.lands not in leads_s:
                leads_s[arrival.lands] = self._times.takeoff_lead_s(strip, runway, arrival.lands)
            lead_s = leads_s[arrival.lands]
            if not lead_s or self._plans.end_s(arrival) > now_s + 2 * lead_s:
                continue
            landing_s = self._expected_landing_s(arrival)
            if landing_s < now_s + lead_s:
                time_s = max(time_s, landing_s, now_s + 1)
        return time_s

    def _expected_landing_s(self, strip: Strip) -> float:
        now_s = self._world.time_s
        left_s = self._plans.end_s(strip) + float(self._plans.record(strip)["late_s"]) - now_s
        paced_s = min(left_s, _PACE_COUNTS_FOR_S)
        return now_s + left_s - paced_s + paced_s / self._pace(strip)

    def _pace(self, strip: Strip) -> float:
        """A flight's ground speed over the planned one. A gust can hold it at 0.85 for minutes."""
        planned_mps = self._plans.sample_after(strip, 0)["ground_mps"]
        if planned_mps == 0:  # It has yet to take off.
            return 1.0
        return float(self._world.states[strip.number]["ground_mps"] / planned_mps)
