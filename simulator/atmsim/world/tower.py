"""The runways: who may take off, and who may land."""

import math
from collections import defaultdict
from dataclasses import dataclass

import simpy

from atmsim import noise
from atmsim.scenario import Scenario
from atmsim.world.chart import Chart
from atmsim.world.flights import Flight
from atmsim.world.kernels import records
from atmsim.world.kernels.prediction import LINE_UP_STEPS
from atmsim.world.kernels.records import STEP_S
from atmsim.world.sequencer import Sequencer
from atmsim.world.sky import Sky
from atmsim.world.waypoints import from_threshold_m
from atmsim.world.weather import Weather

_DEPARTURE_GAP_S = 85.0  # From lining up until the next arrival may cross the threshold.
_QUICKEST_LIFT_OFF_S = 32.0  # From lining up. Wake intervals count between lift-offs.
_OCCUPANCY_MARGIN_S = 3.0
_SPACING_MARGIN_M = 250.0  # For what the last half minute may still change.


@dataclass
class _Strip:
    """Runways that are worked as one."""

    queue: simpy.Resource
    vacated_s: float = -math.inf
    lift_off_s: float = -math.inf
    last_departure: Flight | None = None


class Tower:
    def __init__(
        self,
        env: simpy.Environment,
        scenario: Scenario,
        chart: Chart,
        sky: Sky,
        sequencer: Sequencer,
        weather: Weather,
    ) -> None:
        self._scenario, self._chart, self._sky = scenario, chart, sky
        self._sequencer, self._weather = sequencer, weather
        self._strips: dict[int, _Strip] = defaultdict(lambda: _Strip(simpy.Resource(env)))

    def holding_point(self, runway: int) -> simpy.Resource:
        return self._strip(runway).queue

    def vacated_s(self, runway: int) -> float:
        return self._strip(runway).vacated_s

    def least_spacing_s(self, runway: int) -> float:
        """While departures wait, arrivals leave gaps for them."""
        if not self._strip(runway).queue.count:
            return 0.0
        return self._scenario.control.runway_occupancy_s["M"] + _DEPARTURE_GAP_S + 15

    def line_up_s(self, flight: Flight, runway: int, time_s: float) -> float:
        """The earliest time, from `time_s`, at which the runway may be free for a departure."""
        scenario, strip = self._scenario, self._strip(runway)
        time_s = max(time_s, strip.vacated_s + 1)
        if leader := strip.last_departure:
            wake_s = scenario.separation.departure_wake_s.get(leader.wake, {}).get(flight.wake, 0.0)
            time_s = max(time_s, leader.start_s + scenario.control.departure_interval_s)
            time_s = max(time_s, strip.lift_off_s + wake_s - _QUICKEST_LIFT_OFF_S)
        for arrival in self._sequencer.arrivals():
            gap_s = 0.0
            if self._chart.are_opposed(arrival.lands, runway) and self._is_near(
                arrival.lands, runway
            ):
                gap_s = scenario.runway_use.changeover_s
            elif self._chart.groups[arrival.lands] == self._chart.groups[runway]:
                gap_s = _DEPARTURE_GAP_S
            if gap_s and arrival.planned_end_s < time_s + gap_s:
                time_s = max(time_s, arrival.planned_end_s, self._sky.time_s + 1)
        return time_s

    def clear_for_takeoff(self, flight: Flight, runway: int) -> None:
        sky, strip = self._sky, self._strip(runway)
        sky.clear(flight, records.TO_TAKE_OFF, runway)
        step = sky.time_s // STEP_S + LINE_UP_STEPS
        while sky.sample(flight, step)["climb_mps"] <= 0:
            step += 1
        strip.last_departure = flight
        strip.lift_off_s = strip.vacated_s = float(step * STEP_S)

    def clear_to_land(self, flight: Flight) -> bool:
        """False if the runway will not be free, or the approach is unstable."""
        sky, strip, record = self._sky, self._strip(flight.lands), self._sky.record(flight)
        landing_s = flight.planned_end_s + sky.lateness_s(flight)
        draw = float(noise.uniforms(record["key"], noise.LANDING, flight.go_arounds))
        is_unstable = draw < self._scenario.control.go_arounds_per_1000 / 1000
        if is_unstable or landing_s < strip.vacated_s + _OCCUPANCY_MARGIN_S:
            return False
        if self._weather.is_raining(sky.time_s):
            record["occupancy_s"] += self._scenario.weather.rain_spacing_s
        strip.vacated_s = landing_s + record["occupancy_s"] + 1
        sky.clear(flight, records.TO_LAND, flight.lands)
        return True

    def too_close_behind(self, leader: Flight) -> Flight | None:
        """The next flight, if it will be inside the minimum when `leader` crosses the threshold."""
        sky, queue = self._sky, self._sequencer.queue(leader.lands)
        follower = next(iter(queue[queue.index(leader) + 1 :]), None)
        if follower is None:
            return None
        then_s = leader.planned_end_s + sky.lateness_s(leader) - sky.lateness_s(follower)
        step, rest_s = divmod(then_s, STEP_S)
        sample = sky.sample(follower, int(step))
        runway = self._chart.runways[leader.lands]
        out_m = math.hypot(*from_threshold_m(runway, sample)) - rest_s * sample["ground_mps"]
        minimum_m = self._sequencer.minimum_m(leader, follower) + _SPACING_MARGIN_M
        is_inbound = sample["to_go_m"] < 1.5 * minimum_m  # Not just passing overhead.
        return follower if is_inbound and out_m < minimum_m else None

    def _strip(self, runway: int) -> _Strip:
        return self._strips[self._chart.groups[runway]]

    def _is_near(self, runway: int, other: int) -> bool:
        a, b = self._chart.runways[runway], self._chart.runways[other]
        return math.hypot(a["x_m"] - b["x_m"], a["y_m"] - b["y_m"]) < 12_000
