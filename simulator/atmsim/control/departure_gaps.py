"""Gaps between arrivals for the departures that share their runway, or cross it.

An arrival's landing is planned when it enters, some twenty minutes ahead, and most departures of
that time have not called yet. So their queue is forecast from those that wait now, the rate at
which they have come lately, and the gaps that are already planned.
"""

import math
from statistics import fmean
from typing import NamedTuple

from atmsim.control.entry_queues import RECENT_S, EntryQueues
from atmsim.control.kernels.records import STEP_S
from atmsim.control.operations import Operations
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.runway_times import RunwayTimes
from atmsim.control.strips import DepartureGap, Strip
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

_SHORTEST_RECORD_S = 600.0  # Early in a run, the first departures do not make a high rate.
_WORTH_A_GAP = 0.5  # Departures that are expected to be waiting.


class _Demand(NamedTuple):
    """The departures that need gaps in one stream of arrivals."""

    runway: int
    waiting: int
    per_s: float
    lead_s: float
    """How long before a landing a typical one has to be cleared."""


class DepartureGaps:
    """Decides how many take-offs to leave room for in front of each arrival.

    One departure gets a gap whenever one is expected to be waiting, since that costs arrivals
    little. More get one if they will have waited for longer than the arrival has.
    """

    def __init__(
        self,
        world: World,
        plans: Plans,
        operations: Operations,
        sequencer: Sequencer,
        queues: EntryQueues,
    ) -> None:
        self._world = world
        self._plans = plans
        self._operations = operations
        self._sequencer = sequencer
        self._queues = queues
        self._times = RunwayTimes(world)
        self._control = world.scenario.control
        layout = world.airspace.layout
        departing = {route.departs for route in world.airspace.routes_in_use()} - {NONE}
        self._rivals = [
            {
                departs
                for departs in departing
                if layout.are_dependent(departs, lands) or layout.are_head_on(departs, lands)
            }
            for lands in range(len(world.airspace.runways))
        ]
        """For each runway, those whose departures have to wait for its landings."""

    def in_front_of(self, arrival: Strip, due_s: float) -> DepartureGap | None:
        """The room to leave in front of a new arrival that could land at `due_s`."""
        demand = self._demand(arrival.lands)
        if demand is None:
            return None
        claim_s = due_s - arrival.wait_s
        queue = self._sequencer.queue(arrival.lands)
        leaders = [each for each in queue if each.rank_s <= due_s]
        if not leaders:
            return None
        waiting = self._waiting_after(leaders, demand)
        gap_start_s = self._plans.end_s(leaders[-1]) + self._first_clearance_s(leaders[-1], demand)
        waiting_longer = waiting - demand.per_s * max(gap_start_s - claim_s, 0.0)
        count = math.floor(waiting_longer)
        if waiting >= _WORTH_A_GAP:
            count = max(count, 1)
        count = min(count, self._control.mixed_mode.most_departures_per_gap)
        if count <= 0:
            return None
        others_s = (count - 1) * self._control.departure_interval_s
        return DepartureGap(demand.runway, STEP_S / 2 + others_s + demand.lead_s)

    def _demand(self, lands: int) -> _Demand | None:
        rivals = self._rivals[lands]
        if not rivals:
            return None
        now_s = self._world.time_s
        runways = {}
        for strip in self._queues.recent_departures():
            departs = self._operations.open_route_for(strip.flight, now_s).departs
            if departs in rivals and not self._operations.closures.is_closed(departs, now_s, now_s):
                runways[strip] = departs
        if not runways:
            return None
        recorded_s = min(max(now_s - self._world.clock.start_s, _SHORTEST_RECORD_S), RECENT_S)
        return _Demand(
            runway=next(iter(runways.values())),
            waiting=sum(math.isnan(strip.flight.start_s) for strip in runways),
            per_s=sum(strip.ready_s > now_s - RECENT_S for strip in runways) / recorded_s,
            lead_s=fmean(self._times.takeoff_lead_s(*each, lands) for each in runways.items()),
        )

    def _waiting_after(self, leaders: list[Strip], demand: _Demand) -> float:
        """How many departures are expected to be waiting when the last leader has landed."""
        waiting = float(demand.waiting)
        free_s = float(self._world.time_s)
        for leader in leaders:
            landing_s = self._plans.end_s(leader)
            usable_s = landing_s - demand.lead_s - free_s
            slots = max(math.floor(usable_s / self._control.departure_interval_s) + 1, 0)
            next_free_s = landing_s + self._first_clearance_s(leader, demand)
            joining = demand.per_s * max(next_free_s - free_s, 0.0)
            # Those that call while the arrival has the runway cannot use the gap in front of it.
            too_late = min(joining, demand.per_s * (next_free_s - landing_s + demand.lead_s))
            waiting = max(waiting + joining - slots, too_late if slots else 0.0)
            free_s = next_free_s
        return waiting

    def _first_clearance_s(self, leader: Strip, demand: _Demand) -> float:
        """How long after a landing the first take-off is cleared, on average."""
        slow_s = self._times.landing_blocks_s(leader, demand.runway)
        return slow_s - self._control.runway_occupancy_sd_s / 2
