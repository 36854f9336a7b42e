"""Flight strips: what the controllers note about each flight that has a route."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.control.vectored_routes import VectoringDraws, vector_arrival
from atmsim.units import NM
from atmsim.world.airspace import PublishedRoute
from atmsim.world.demand import Choice
from atmsim.world.flight_plans import FlightPlan
from atmsim.world.flights import Flight
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

_DOGLEG_SHARE = 0.15  # Of controllers' first choices; the others extend the downwind leg.
_STEP_DOWN_M = (600.0, 1500.0)
_EARLY_SD_NM = 3.0
_SCHEDULE_SD_TIMES = 10  # The speed schedule's distances vary this much more than technique.
_APEX_SHIFTS = (-0.2, 0.55)
_HABIT_TRAITS = 11


class Habits(NamedTuple):
    """How one flight is descended, slowed and given a dogleg, as a PLAN record has it."""

    is_stepped: bool
    step_down_m: float
    early_m: float
    schedule_scale: float
    apex_shift: float


class DepartureGap(NamedTuple):
    """The room that an arrival leaves in front of it for take-offs."""

    runway: int
    """The one that they depart from."""
    length_s: float
    """From when the first of them can be cleared, until the arrival crosses the threshold."""


@dataclass(slots=True, eq=False)
class Strip:
    """One flight under control. The random draws make its controller's choices repeatable."""

    flight: Flight
    offer_draw: float
    disturbance_draw: float
    spacing_normal: float
    doglegs_first: bool
    left_first: bool
    habits: Habits
    vectoring: VectoringDraws

    route: PublishedRoute | None = None
    lands: int = NONE
    slot: int = NONE
    """Where its plan is kept, while it has one."""
    ready_s: float = math.nan
    """When it first asked to start."""
    wait_s: float = 0.0
    """Outside its entry, or at the holding point."""
    undelayed_s: float = math.nan
    """When it would land or end with the sky to itself."""
    held_until_s: float = -math.inf
    """A curfew or a disturbance keeps it from landing sooner."""
    rank_s: float = math.nan
    """Its claim to a place in the landing sequence."""
    spacing_s: float = math.nan
    """The interval that its controller wants behind its leader."""
    departure_gap: DepartureGap | None = None
    go_arounds: int = 0

    @property
    def number(self) -> int:
        """The flight's number."""
        return self.flight.number

    def vectored(
        self, world: World, plan: FlightPlan, is_quiet: bool, keeps_until: int = 0
    ) -> Array | None:
        """An arrival's points as it would be vectored. None if it is to keep to its route."""
        assert self.route is not None
        settings = self.route.spec.vectoring or world.scenario.control.vectoring
        if self.vectoring.chosen >= settings.share:
            return None
        runway = world.airspace.runways[self.lands]
        # A flight from a runway can begin its descent wherever it has to.
        height_m = plan.level_m - runway["elevation_m"] if self.route.departs == NONE else 0.0
        # Where it would be too near the pattern to be vectored, it leaves the route at once.
        for draws in (self.vectoring, self.vectoring._replace(leave=0.0)):
            points = vector_arrival(
                plan.points,
                runway,
                settings,
                draws,
                height_m,
                is_quiet=is_quiet,
                keeps_until=keeps_until,
            )
            if points is not None:
                break
        return points

    def assign(self, route: PublishedRoute) -> None:
        """Note the route that it is to fly."""
        self.route = route
        self.lands = route.lands


def make_strips(world: World) -> dict[int, Strip]:
    """A strip for each flight that is not free, by the flight's number."""
    demand = world.demand
    offer_draws = demand.draws(Choice.SHORTCUT_OFFER).tolist()
    disturbance_draws = demand.draws(Choice.DISTURBANCE).tolist()
    spacing_normals = noise.normals(demand.keys, noise.TRAIT, 0)[1].tolist()
    doglegs_first = (demand.draws(Choice.DOGLEG) < _DOGLEG_SHARE).tolist()
    left_first = (demand.draws(Choice.SIDE) < 0.5).tolist()
    habits = _habits(world)
    vectoring = _vectoring_draws(world)
    return {
        number: Strip(
            flight,
            offer_draws[number],
            disturbance_draws[number],
            spacing_normals[number],
            doglegs_first[number],
            left_first[number],
            habits[number],
            vectoring[number],
        )
        for number, flight in enumerate(world.flights)
        if not flight.is_free
    }


def _habits(world: World) -> list[Habits]:
    demand = world.demand
    control = world.scenario.control
    early, schedule, *_ = np.clip(noise.normals(demand.keys, noise.TRAIT, _HABIT_TRAITS), -2, 2)
    early_nm = control.early_descent_nm + _EARLY_SD_NM * control.descent_variation * early
    columns = (
        demand.draws(Choice.STEPPED) < control.stepped_share,
        np.interp(demand.draws(Choice.STEP_SIZE), (0, 1), _STEP_DOWN_M),
        np.maximum(early_nm, 0) * NM,  # A crew that is late may never reach the glide path.
        np.exp(_SCHEDULE_SD_TIMES * world.scenario.fleet.technique_sd * schedule),
        np.interp(demand.draws(Choice.APEX), (0, 1), _APEX_SHIFTS),
    )
    return [Habits(*row) for row in zip(*(each.tolist() for each in columns), strict=True)]


def _vectoring_draws(world: World) -> list[VectoringDraws]:
    keys = world.demand.keys
    counters = Choice.VECTORING + np.arange(len(VectoringDraws._fields) - 1)
    uniforms = noise.uniforms(keys[:, None], noise.CHOICE, counters)
    normals = np.clip(noise.normals(keys, noise.TRAIT, _HABIT_TRAITS)[2], -2.5, 2.5)
    return [VectoringDraws(*row) for row in np.column_stack([uniforms, normals]).tolist()]
