"""The flights in the air, as the arrays that the kernels work on."""

import math
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array, Record
from atmsim.scenario import Scenario
from atmsim.units import KM, KT, MINUTE, NM
from atmsim.world.buffers import Buffer, grown, raw
from atmsim.world.chart import Chart
from atmsim.world.flights import Flight
from atmsim.world.kernels import motion, paths, planner, records
from atmsim.world.kernels.clearances import MOST_A_SAMPLE
from atmsim.world.kernels.planner import Request
from atmsim.world.kernels.records import NONE, STEP_S, Draft, Setting, Slots

_SLOWEST_MPS = 45.0  # With the longest route and hold, this bounds the length of a plan.
_SPARE_POINTS = 64  # For detours.


class SavedPlan(NamedTuple):
    slot: int
    steps: Array
    plan: Array
    route: Array
    path: Array
    samples: Array


def make_rules(scenario: Scenario) -> Array:
    control, lowest, noise = scenario.control, scenario.control.lowest_speeds, scenario.motion
    values = {
        "ground_m": scenario.airspace.ground_m(),
        "separation_m": (scenario.separation.radar_km + control.radar_buffer_km) * KM,
        "vertical_m": scenario.separation.vertical_m,
        "speed_limit_mps": control.speed_limit_kt * KT,
        "speed_limit_m": control.speed_limit_below_m,
        "lowest_high_mps": lowest.high_kt * KT,
        "lowest_far_mps": lowest.far_kt * KT,
        "lowest_near_mps": lowest.near_kt * KT,
        "near_m": lowest.near_within_km * KM,
        "longest_vector_m": control.longest_vector_nm * NM,
        "longest_hold_s": control.longest_hold_min * MINUTE,
        "along_noise": noise.along_m_per_sqrt_s,
        "across_noise": noise.across_m_per_sqrt_s,
        "vertical_noise": noise.vertical_m_per_sqrt_s,
        "gust_sd_mps": noise.wind_error_sd_mps,
        "gust_time_s": noise.wind_error_time_s,
    }
    return records.one(records.RULES, **values)


class Sky:
    def __init__(self, setting: Setting, chart: Chart, longest_route_m: float) -> None:
        self.setting, self.time_s = setting, 0
        self.flights: list[Flight] = []
        """Those in the air or on a runway, in the order in which they started."""
        waiting_s = 2 * setting.rules["longest_hold_s"][0] + 20 * MINUTE
        steps = math.ceil((longest_route_m / _SLOWEST_MPS + waiting_s) / STEP_S)
        points = (
            max((len(route.variants[0]) for route in chart.routes.values()), default=0)
            + _SPARE_POINTS
        )
        path_points = points + (paths.MOST_LAPS + 2) * paths.POINTS_A_LAP
        self._draft = Draft(
            np.zeros(1, records.MANOEUVRE),
            np.zeros(path_points, records.WAYPOINT),
            np.zeros(steps, records.SAMPLE),
            np.zeros(steps),
            np.zeros(steps),
        )
        self.slots = Slots(
            np.zeros(0, records.STATE),
            np.zeros(0, records.PLAN),
            np.zeros((0, points), records.WAYPOINT),
            np.zeros((0, path_points), records.WAYPOINT),
            np.zeros((0, 1 << (steps + 64).bit_length()), records.SAMPLE),
        )
        self._free: list[int] = []
        self._active = np.zeros(0, np.int64)
        self._truth, self._clearances = Buffer(records.TRUTH), Buffer(records.CLEARANCE)

    @property
    def buffered_rows(self) -> int:
        return self._truth.size

    def advance(self, time_s: float) -> None:
        """Fly everything up to `time_s`. Until someone needs to look, the sky may lag behind."""
        start_s, self.time_s = self.time_s, int(time_s)
        if self.time_s > start_s and self.flights:
            seconds, count = self.time_s - start_s, len(self.flights)
            truth = self._truth.room(seconds * count)
            clearances = self._clearances.room((seconds + 8) * count * MOST_A_SAMPLE)
            rows, heard = motion.fly(
                self.setting, self.slots, self._active, start_s, self.time_s, truth, clearances
            )
            self._truth.size += rows
            self._clearances.size += heard

    def drain(self) -> tuple[Array, Array]:
        """The truth and the clearances since the last call, in order of time."""
        return self._truth.drain(), self._clearances.drain()

    def clear(self, flight: Flight, kind: int, runway: int = NONE) -> None:
        """Record a clearance that no plan shows. The sky must be up to date."""
        self._clearances.room(1)[0] = (runway, flight.number, self.time_s, kind, NONE)
        self._clearances.size += 1

    def reserve(self, flight: Flight) -> None:
        if not self._free:
            have = len(self.slots.states)
            more = max(have, 8)
            self.slots = Slots(*(grown(array, have + more) for array in self.slots))
            self.slots.plans["firm_step"][have:] = NONE
            self._free = list(range(have + more - 1, have - 1, -1))
        flight.slot = self._free.pop()
        raw(self.slots.states)[flight.slot] = bytes(records.STATE.itemsize)
        self.slots.states[flight.slot]["flight"] = flight.number

    def launch(self, flight: Flight) -> None:
        """Start a flight that has a plan. The sky must be up to date."""
        motion.place(self.setting, self.slots, flight.slot)
        self.flights.append(flight)
        self._active = np.array([each.slot for each in self.flights])

    def release(self, flight: Flight) -> None:
        if flight in self.flights:
            self.flights.remove(flight)
            self._active = np.array([each.slot for each in self.flights], np.int64)
        self.slots.plans[flight.slot]["firm_step"] = NONE
        self._free.append(flight.slot)
        flight.slot = NONE

    def set_route(self, flight: Flight, points: Array) -> bool:
        if len(points) > self.slots.routes.shape[1]:
            return False
        raw(self.slots.routes)[flight.slot, : len(points)] = raw(points)
        self.slots.plans[flight.slot]["route_size"] = len(points)
        return True

    def route(self, flight: Flight) -> Array:
        return self.slots.routes[flight.slot, : self.slots.plans[flight.slot]["route_size"]]

    def record(self, flight: Flight) -> Record:
        return self.setting.flights[flight.number]

    def sample(self, flight: Flight, step: int) -> Record:
        return self.slots.samples[flight.slot, step % self.slots.samples.shape[1]]

    def has_ended(self, flight: Flight) -> bool:
        return bool(self.slots.states[flight.slot]["stage"] == records.ENDED)

    def lateness_s(self, flight: Flight) -> float:
        """How far the flight is behind its plan."""
        return self.time_s - float(self.slots.states[flight.slot]["progress"]) * STEP_S

    def first_changeable_step(self, flight: Flight, reaction_s: float | None = None) -> int:
        """Where a clearance that is given now can take effect."""
        reaction_s = self.record(flight)["reaction_s"] if reaction_s is None else reaction_s
        step = int((self.time_s + max(-self.lateness_s(flight), 0.0) + reaction_s) / STEP_S) + 2
        return max(step, int(self.slots.plans[flight.slot]["airborne_step"]))

    def undelayed_end_s(self, flight: Flight, step: int, kind: int) -> float:
        request = Request(flight.slot, step, kind)
        return planner.undelayed_end_s(self.setting, self.slots, self._draft, request)

    def plan(self, flight: Flight, request: Request) -> int:
        outcome = planner.plan(self.setting, self.slots, self._draft, request)
        if outcome == planner.PLANNED:
            flight.planned_end_s = float(self.slots.plans[flight.slot]["landing_s"])
        return outcome

    def withdraw(self, flight: Flight, after_step: int) -> None:
        """Let others plan through the rest of a flight's plan, which it must then renew."""
        plan = self.slots.plans[flight.slot]
        plan["firm_step"] = min(after_step, plan["last_step"])

    def save(self, flight: Flight) -> SavedPlan:
        slots, slot = self.slots, flight.slot
        first = min(self.time_s // STEP_S, int(slots.states[slot]["progress"]))
        steps = np.arange(first, slots.plans[slot]["last_step"] + 1) % slots.samples.shape[1]
        plan, route, path = (
            raw(array)[slot : slot + 1].copy() for array in (slots.plans, slots.routes, slots.paths)
        )
        return SavedPlan(slot, steps, plan, route, path, raw(slots.samples)[slot].take(steps))

    def restore(self, flight: Flight, saved: SavedPlan) -> None:
        slots, row = self.slots, slice(saved.slot, saved.slot + 1)
        raw(slots.plans)[row], raw(slots.routes)[row] = saved.plan, saved.route
        raw(slots.paths)[row] = saved.path
        raw(slots.samples)[saved.slot, saved.steps] = saved.samples
        flight.planned_end_s = float(slots.plans[saved.slot]["landing_s"])
