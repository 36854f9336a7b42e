"""The controllers' plans: for each flight, the clearances to come and where they will take it.

The world never sees a plan. All plans are clear of each other, and the aircraft keep to them only
because their clearances are issued as they fall due.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array, Record
from atmsim.control.kernels import records
from atmsim.control.kernels.loop import fly_under_control
from atmsim.control.kernels.monitoring import MOST_CLEARANCES_A_LOOK
from atmsim.control.kernels.planner import plan_flight
from atmsim.control.kernels.records import STEP_S, Draft, PlanArrays, Request
from atmsim.control.kernels.vectoring import MOST_LAPS
from atmsim.control.restrictions import Restrictions
from atmsim.control.storm_forecast import StormForecast
from atmsim.control.strips import Strip
from atmsim.records import as_bytes, grown, joined_records, one_record
from atmsim.scenario import Scenario
from atmsim.units import KM, KT, MINUTE, NM
from atmsim.world import waypoints
from atmsim.world.kernels.records import AIRCRAFT, CLEARANCE, NONE, WAYPOINT
from atmsim.world.world import World

_SLOWEST_MPS = 45.0  # With the longest route and hold, this bounds the length of a plan.
# With time-based spacing, the whole radar buffer on final would undo much of the gain.
_TIME_BASED_BUFFER_SHARE = 0.3
_SPARE_POINTS = 64  # For detours.
_SPARE_CLEARANCES = 64 + 2 * MOST_LAPS


class SavedPlan(NamedTuple):
    """Copies of one slot's rows, to go back to."""

    end_s: float
    plan: Array
    route: Array
    samples: Array
    clearances: Array


class Plans:
    """Makes, keeps and carries out the plans of all controlled flights.

    Plans start at whole multiples of STEP_S, so they can be asked for only at those times.
    """

    def __init__(self, world: World, restrictions: Restrictions) -> None:
        self._world = world
        self.periods = np.zeros(0, records.RESTRICTION)
        """The RESTRICTION records of the published areas that new plans avoid."""
        self.storms = StormForecast()
        """Likewise the storm cells."""
        self._area_corners = restrictions.corners
        scenario = world.scenario
        waiting_s = 2 * scenario.control.longest_hold_min * MINUTE + 20 * MINUTE
        steps = math.ceil((_longest_route_m(world) / _SLOWEST_MPS + waiting_s) / STEP_S)
        routes = world.airspace.routes.values()
        points = max((len(route.variants[0]) for route in routes), default=0) + _SPARE_POINTS
        clearances = 2 * points + _SPARE_CLEARANCES
        schedule = [
            (row.to_go_nm * NM, row.speed_kt * KT) for row in scenario.control.speed_schedule
        ]
        self.arrays = PlanArrays(
            rules=_rules(scenario),
            schedule=np.array(schedule, records.SCHEDULED_SPEED),
            restrictions=np.zeros(0, records.RESTRICTION),
            corners=restrictions.corners,
            end_s=np.full(len(world.flights), math.nan),
            plans=np.zeros(0, records.PLAN),
            routes=np.zeros((0, points), WAYPOINT),
            samples=np.zeros((0, steps), records.SAMPLE),
            clearances=np.zeros((0, clearances), CLEARANCE),
        )
        self._draft = Draft(
            request=np.zeros(1, records.REQUEST),
            trial=np.zeros(1, records.TRIAL),
            aircraft=np.zeros(2, AIRCRAFT),
            path=np.zeros(points + 1, records.PATH_POINT),
            samples=np.zeros(steps, records.SAMPLE),
            clearances=np.zeros(clearances, CLEARANCE),
            floor_m=np.zeros(steps),
            ceiling_m=np.zeros(steps),
        )
        self._alerts = np.zeros(0, records.ALERT)
        self._free_slots: list[int] = []
        self._estimated: tuple[int, int, int] | None = None
        """The slot, the kind of request and the step of the estimate that the draft still has."""

    def __len__(self) -> int:
        """How many flights have a slot."""
        return len(self.arrays.plans) - len(self._free_slots)

    def fly_until(self, end_s: int) -> list[tuple[int, int]]:
        """Fly the world and issue the plans' clearances, but stop when flights need a decision.

        Return the number of each such flight, with SHORT_FINAL, LANDED, OFF_PLAN or GONE.
        """
        world = self._world
        looks = (end_s - world.time_s) // STEP_S + 1
        world.prepare_to_fly(end_s, looks * len(self) * MOST_CLEARANCES_A_LOOK)
        count = fly_under_control(
            world.environment, world.states.arrays, self.arrays, self._draft, self._alerts, end_s
        )
        alerts: list[tuple[int, int]] = self._alerts[:count].tolist() if count else []
        return alerts

    def avoid(self, periods: Array) -> None:
        """From now on, plan around the areas in these RESTRICTION records."""
        if periods is not self.periods:
            self.periods = periods
            self.avoid_storms(self.storms)

    def avoid_storms(self, forecast: StormForecast) -> None:
        """From now on, plan around the cells of this forecast, as well as around the areas."""
        self.storms = forecast
        periods, corners = forecast.as_restrictions(len(self._area_corners))
        self.arrays = self.arrays._replace(
            restrictions=joined_records([self.periods, periods], records.RESTRICTION),
            corners=np.concatenate([self._area_corners, corners]),
        )

    def reserve(self, strip: Strip) -> None:
        """Give a flight an empty slot."""
        if not self._free_slots:
            self._add_slots()
        strip.slot = self._free_slots.pop()
        plan = self.arrays.plans[strip.slot]
        plan["flight"] = strip.number
        plan["doglegs_first"] = strip.doglegs_first
        plan["left_first"] = strip.left_first
        for name, value in zip(strip.habits._fields, strip.habits, strict=True):
            plan[name] = value

    def release(self, strip: Strip) -> None:
        """Forget a flight's plan."""
        as_bytes(self.arrays.plans)[strip.slot] = bytes(records.PLAN.itemsize)
        self._free_slots.append(strip.slot)
        strip.slot = NONE

    def set_route(self, strip: Strip, points: Array) -> bool:
        """Say along which points the flight is to fly `strip.route`. False if they are too many."""
        assert strip.route is not None
        if len(points) > self.arrays.routes.shape[1]:
            return False
        self._estimated = None
        as_bytes(self.arrays.routes)[strip.slot, : len(points)] = as_bytes(points)
        plan = self.arrays.plans[strip.slot]
        plan["route_size"] = len(points)
        plan["route"] = strip.route.number
        return True

    def route(self, strip: Strip) -> Array:
        """The points of the last `set_route`."""
        return self.arrays.routes[strip.slot, : self.arrays.plans[strip.slot]["route_size"]]

    def plan(self, request: Request, time_s: int | None = None) -> int:
        """Try to replace a plan, and return PLANNED or why not. `time_s` is by default now."""
        world = self._world
        step = (world.time_s if time_s is None else time_s) // STEP_S
        subject = (request.slot, request.kind, step)
        if subject == self._estimated and not request.low_steps:
            request = request._replace(follows_estimate=True)
        self._estimated = subject if request.estimate_only else None
        self._draft.request[0] = request
        return plan_flight(world.environment, world.states.arrays, self.arrays, self._draft, step)

    def undelayed_end_s(self, strip: Strip, kind: int) -> float:
        """When the flight would end its route with the sky to itself. NaN if it cannot be flown."""
        self.plan(Request(strip.slot, kind, estimate_only=True))
        return float(self._draft.trial[0]["end_s"])

    def end_s(self, strip: Strip) -> float:
        """When the flight's plan lands or ends."""
        end_s: float = self.arrays.end_s.item(strip.number)
        return end_s

    def record(self, strip: Strip) -> Record:
        """The flight's PLAN record."""
        return self.arrays.plans[strip.slot]

    def sample_after(self, strip: Strip, seconds: float) -> Record:
        """The SAMPLE that the aircraft will have just passed after so many seconds."""
        plan = self.arrays.plans[strip.slot]
        index = min(int(plan["progress"] + seconds / STEP_S), plan["size"] - 1)
        return self.arrays.samples[strip.slot, index]

    def rest_of(self, strip: Strip) -> tuple[Array, Array]:
        """The SAMPLE rows that a flight has still to fly, and their times."""
        plan = self.arrays.plans[strip.slot]
        steps = np.arange(int(plan["progress"]), plan["size"])
        return self.arrays.samples[strip.slot, steps], (plan["first_step"] + steps) * STEP_S

    def first_changeable(self, strip: Strip) -> Record:
        """The SAMPLE at which a clearance that is given now would take effect."""
        reaction_s = self._world.states.arrays.flights[strip.number]["reaction_s"]
        return self.sample_after(strip, reaction_s + STEP_S)

    def withdraw(self, strip: Strip, after_s: float) -> None:
        """Let others plan through what follows so many seconds of a plan. It must be renewed."""
        plan = self.arrays.plans[strip.slot]
        kept = (self._world.time_s + after_s) // STEP_S - plan["first_step"]
        plan["firm_size"] = min(kept, plan["size"])

    @contextmanager
    def set_aside(self, strip: Strip) -> Iterator[None]:
        """Within this, an amendment looks for a new plan even if the old one would still do."""
        plan = self.record(strip)
        was_off = plan["is_off"]
        plan["is_off"] = True
        yield
        plan["is_off"] &= was_off  # A new plan has cleared the mark.

    def forget_leader(self, strip: Strip) -> None:
        """No plan keeps its interval behind this flight any more."""
        leaders = self.arrays.plans["leader"]
        leaders[leaders == strip.number] = NONE

    def save(self, strip: Strip) -> SavedPlan:
        """All that `set_route`, `withdraw` and `plan` can change."""
        arrays = self.arrays
        slot = strip.slot
        plan = arrays.plans[slot]
        return SavedPlan(
            self.end_s(strip),
            as_bytes(arrays.plans)[slot : slot + 1].copy(),
            as_bytes(arrays.routes)[slot, : plan["route_size"]].copy(),
            as_bytes(arrays.samples)[slot, : plan["size"]].copy(),
            as_bytes(arrays.clearances)[slot, : plan["clearance_count"]].copy(),
        )

    def restore(self, strip: Strip, saved: SavedPlan) -> None:
        """Go back to a plan that was saved at this same time."""
        arrays = self.arrays
        slot = strip.slot
        self._estimated = None
        arrays.end_s[strip.number] = saved.end_s
        as_bytes(arrays.plans)[slot : slot + 1] = saved.plan
        as_bytes(arrays.routes)[slot, : len(saved.route)] = saved.route
        as_bytes(arrays.samples)[slot, : len(saved.samples)] = saved.samples
        as_bytes(arrays.clearances)[slot, : len(saved.clearances)] = saved.clearances

    def _add_slots(self) -> None:
        arrays = self.arrays
        old_count = len(arrays.plans)
        count = max(2 * old_count, 8)
        self.arrays = arrays._replace(
            plans=grown(arrays.plans, count),
            routes=grown(arrays.routes, count),
            samples=grown(arrays.samples, count),
            clearances=grown(arrays.clearances, count),
        )
        as_bytes(self.arrays.plans)[old_count:] = bytes(records.PLAN.itemsize)
        self._alerts = np.zeros(count, records.ALERT)
        self._free_slots = list(reversed(range(old_count, count)))


def _rules(scenario: Scenario) -> Array:
    """The scenario's RULES record."""
    control = scenario.control
    final_buffer_km = control.radar_buffer_km
    if scenario.separation.time_based:
        final_buffer_km *= _TIME_BASED_BUFFER_SHARE
    return one_record(
        records.RULES,
        final_separation_m=(scenario.separation.radar_km + final_buffer_km) * KM,
        separation_m=(scenario.separation.radar_km + control.radar_buffer_km) * KM,
        vertical_m=scenario.level_step_m(),
        lowest_high_mps=control.lowest_speeds.high_kt * KT,
        lowest_far_mps=control.lowest_speeds.far_kt * KT,
        lowest_near_mps=control.lowest_speeds.near_kt * KT,
        near_m=control.lowest_speeds.near_within_km * KM,
        longest_vector_m=control.longest_vector_nm * NM,
        longest_hold_s=control.longest_hold_min * MINUTE,
    )


def _longest_route_m(world: World) -> float:
    """The longest route in use, with the way to it from the furthest supplied entry."""
    airspace = world.airspace
    routes_m = [waypoints.to_go_m(route.variants[0])[0] for route in airspace.routes_in_use()]
    entries_m = [
        airspace.frame.distance_m(row.latitude_deg, row.longitude_deg)
        for row in world.scenario.demand.flights
        if row.latitude_deg is not None and row.longitude_deg is not None
    ]
    return float(max(routes_m, default=0) + max(entries_m, default=0))
