"""Choose the way by which an arrival joins its queue: its route, vectors, or a detour."""

import math

import numpy as np

from atmsim.compiled import Array
from atmsim.control.detours import Detours
from atmsim.control.kernels.records import AREA_BLOCKED, NEW, NO_PLAN, Request
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.strips import Strip
from atmsim.world.flight_plans import FlightPlan
from atmsim.world.kernels.records import BY_VECTORS
from atmsim.world.world import World

_LONGEST_WAIT_AWAY_FROM_HOLDS_S = 200.0


class Joining:
    """Offers the sequencer one way after another. Each method returns the planner's outcome."""

    def __init__(self, world: World, plans: Plans, detours: Detours, sequencer: Sequencer) -> None:
        self._world = world
        self._plans = plans
        self._detours = detours
        self._sequencer = sequencer

    def along(self, strip: Strip, points: Array, request: Request, rank_s: float) -> int:
        """Join the sequence along `points`, which are set, or around the areas that block them."""
        outcome = self._join_ranked(strip, request, rank_s)
        if outcome == AREA_BLOCKED:
            for detour in self._detours.around_areas(points):
                if self._plans.set_route(strip, detour):
                    rank_s = self._plans.undelayed_end_s(strip, request.kind)
                    outcome = self._join_ranked(strip, request._replace(shortcut=False), rank_s)
                    if outcome != AREA_BLOCKED:
                        break
        return outcome

    def by_vectors(self, strip: Strip, filed: FlightPlan, request: Request, due_s: float) -> int:
        """Join the sequence by the vectors that are set, or by later ones that pass a hold."""
        holds = np.flatnonzero(filed.points["hold_turn"])
        has_all_holds = np.count_nonzero(self._plans.route(strip)["hold_turn"]) == len(holds)
        outcome = NO_PLAN
        if has_all_holds or self._expected_wait_s(strip, due_s) < _LONGEST_WAIT_AWAY_FROM_HOLDS_S:
            outcome = self._join_ranked(strip, request, due_s)
        if outcome == NO_PLAN and not has_all_holds:
            outcome = self._join_after(strip, filed, int(holds[-1]), request, due_s)
        if outcome != AREA_BLOCKED:
            return outcome
        outcome = self._join_after(strip, filed, len(filed.points), request, due_s)
        if outcome == AREA_BLOCKED:
            return self._join_around(strip, filed, request, due_s)
        return outcome

    def from_aside(self, strip: Strip, filed: FlightPlan, request: Request, due_s: float) -> int:
        """Join from beside an entry that is blocked."""
        world = self._world
        assert strip.route is not None
        for aside_m in self._detours.entries_aside(filed.points):
            moved = world.place(strip.flight, strip.route, world.time_s, aside_m)
            outcome = self._join_around(strip, moved, request, due_s)
            if outcome != AREA_BLOCKED:
                return outcome
        return AREA_BLOCKED

    def _join_around(self, strip: Strip, filed: FlightPlan, request: Request, due_s: float) -> int:
        """Join by a detour of the route, and then by vectors if they will do."""
        for detour in self._detours.around_areas(filed.points):
            is_needed = (detour["reached_by"] == BY_VECTORS) | (detour["hold_turn"] != 0)
            last = int(np.flatnonzero(is_needed).max(initial=0))
            outcome = self._join_after(strip, filed._replace(points=detour), last, request, due_s)
            if outcome != AREA_BLOCKED:
                return outcome
        return AREA_BLOCKED

    def _join_after(
        self, strip: Strip, filed: FlightPlan, last: int, request: Request, due_s: float
    ) -> int:
        """Join by the route as far as its point `last`, and then by vectors if they will do."""
        vectored = None
        if last < len(filed.points):
            vectored = strip.vectored(self._world, filed, is_quiet=False, keeps_until=last)
        outcome = AREA_BLOCKED
        for points in (vectored, filed.points):
            if points is not None and self._plans.set_route(strip, points):
                end_s = self._plans.undelayed_end_s(strip, NEW)
                if points is vectored and math.isnan(end_s):
                    continue
                outcome = self._join_ranked(strip, request, max(due_s, end_s))
                if outcome != AREA_BLOCKED:
                    break
        return outcome

    def _expected_wait_s(self, strip: Strip, due_s: float) -> float:
        """Roughly how much later than undelayed the flight can land, if it takes its turn."""
        landing_s = due_s
        for other in self._sequencer.queue(strip.lands):
            if other.rank_s <= due_s:
                landing_s = max(landing_s, self._plans.end_s(other) + strip.spacing_s)
        return landing_s - strip.undelayed_s

    def _join_ranked(self, strip: Strip, request: Request, rank_s: float) -> int:
        strip.rank_s = math.inf if math.isnan(rank_s) else rank_s
        return self._sequencer.join(strip, request)
