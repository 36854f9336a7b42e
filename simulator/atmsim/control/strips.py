"""Flight strips: what the controllers note about each flight that has a route."""

import math
from dataclasses import dataclass

from atmsim import noise
from atmsim.world.airspace import PublishedRoute
from atmsim.world.demand import Choice
from atmsim.world.flights import Flight
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

_DOGLEG_SHARE = 0.35  # Of controllers' first choices; the others extend the downwind leg.


@dataclass(slots=True, eq=False)
class Strip:
    """One flight under control. The random draws make its controller's choices repeatable."""

    flight: Flight
    offer_draw: float
    disturbance_draw: float
    spacing_normal: float
    doglegs_first: bool
    left_first: bool

    route: PublishedRoute | None = None
    lands: int = NONE
    slot: int = NONE
    """Where its plan is kept, while it has one."""
    wait_s: float = 0.0
    """Outside its entry, or at the holding point."""
    undelayed_s: float = math.nan
    """When it would land or end with the sky to itself."""
    rank_s: float = math.nan
    """Its claim to a place in the landing sequence."""
    spacing_s: float = math.nan
    """The interval that its controller wants behind its leader."""
    go_arounds: int = 0

    @property
    def number(self) -> int:
        """The flight's number."""
        return self.flight.number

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
    return {
        number: Strip(
            flight,
            offer_draws[number],
            disturbance_draws[number],
            spacing_normals[number],
            doglegs_first[number],
            left_first[number],
        )
        for number, flight in enumerate(world.flights)
        if not flight.is_free
    }
