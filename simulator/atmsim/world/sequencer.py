"""The landing sequence: first come, first served, by undelayed landing time.

Every flight in the air always has a plan that is clear of all the others. A newcomer takes its
place only if each flight behind it can be given a new plan; if not, all keep their old ones, and it
tries further back.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from atmsim.scenario import Scenario
from atmsim.units import KM
from atmsim.world.chart import Chart
from atmsim.world.flights import Flight
from atmsim.world.kernels.planner import AMEND, NEW, NO_PLAN, PLANNED, REROUTE, Request
from atmsim.world.sky import Sky

_PLACES_TRIED = 3
_SLACK_AHEAD_S = 50.0  # A flight ahead of others may waste this much of their time.
_SLACK_MOVED_S = 210.0  # One that is moved back may need a whole lap of a hold.
_LONG_QUEUE_S = 600.0
_COMMITTED_STEPS = 10  # A new clearance hardly moves a flight within this time.


class Sequencer:
    def __init__(self, scenario: Scenario, chart: Chart, sky: Sky) -> None:
        self._scenario, self._chart, self._sky = scenario, chart, sky
        self._queues: dict[int, list[Flight]] = defaultdict(list)
        self._last_landed: dict[int, Flight] = {}

    def queue(self, runway: int) -> list[Flight]:
        """The flights bound for a runway, or for one that is worked with it, in landing order."""
        return self._queues[self._chart.groups[runway]]

    def arrivals(self) -> list[Flight]:
        return [flight for queue in self._queues.values() for flight in queue]

    def minimum_m(self, leader: Flight, follower: Flight) -> float:
        separation = self._scenario.separation
        wake_km = separation.wake_km.get(leader.wake, {}).get(follower.wake, 0.0)
        return max(separation.radar_km, wake_km) * KM

    def leave(self, flight: Flight, landed: bool) -> None:
        self.queue(flight.lands).remove(flight)
        if landed:
            self._last_landed[self._chart.groups[flight.lands]] = flight

    def is_frozen(self, flight: Flight) -> bool:
        sky = self._sky
        step = sky.first_changeable_step(flight)
        is_over = step >= sky.slots.plans[flight.slot]["last_step"]
        return bool(is_over or sky.sample(flight, step)["frozen"])

    def join(self, flight: Flight, request: Request) -> int:
        """Plan `flight` into the sequence, and return the planner's outcome."""
        queue = self.queue(flight.lands)
        place = len(queue)
        if (
            queue
            and request.kind == NEW
            and queue[-1].planned_end_s > flight.rank_s + _LONG_QUEUE_S
        ):
            # A wasted second now delays a long queue, so it is better to try again from outside.
            request = request._replace(slack_s=_SLACK_AHEAD_S)
        # One that had to wait outside has been let in for the next free turn.
        is_reordered = request.kind != NEW or flight.wait_s < _LONG_QUEUE_S / 2
        while is_reordered and place and self._yields(queue[place - 1], flight):
            place -= 1
        for _ in range(_PLACES_TRIED):
            if place == len(queue):
                break
            outcome, obstacle = self._insert(flight, request, queue, place)
            if outcome != NO_PLAN:
                return outcome
            place = obstacle + 1
        outcome = self._plan(flight, request, queue)
        if outcome == PLANNED:
            queue.append(flight)
        return outcome

    def move(self, flights: Sequence[Flight], runways: Sequence[int], steps: Sequence[int]) -> bool:
        """Send flights from the ends of their queues, along routes just set, to other runways.

        If that fails, the queues are as they were, and the caller restores the plans.
        """
        before = {group: list(queue) for group, queue in self._queues.items()}
        moves = list(zip(flights, runways, steps, strict=True))
        old = [(flight, flight.lands, flight.rank_s) for flight in flights]
        for flight, runway, step in moves:
            self.leave(flight, landed=False)
            self._sky.withdraw(flight, step + _COMMITTED_STEPS)
            self._sky.record(flight)["lands"] = flight.lands = runway
            flight.rank_s = self._sky.undelayed_end_s(flight, step, REROUTE)
        for flight, runway, step in sorted(moves, key=lambda move: move[0].rank_s):
            request, queue = Request(flight.slot, step, REROUTE), self.queue(runway)
            if math.isnan(flight.rank_s) or self._plan(flight, request, queue) != PLANNED:
                self._queues = defaultdict(list, before)
                for each, lands, rank_s in old:
                    self._sky.record(each)["lands"], each.lands, each.rank_s = lands, lands, rank_s
                return False
            queue.append(flight)
        return True

    def _yields(self, other: Flight, flight: Flight) -> bool:
        return other.rank_s > flight.rank_s and not self.is_frozen(other)

    def _insert(
        self, flight: Flight, request: Request, queue: list[Flight], place: int
    ) -> tuple[int, int]:
        """Try one place. On failure, also return the place of the flight that could not yield."""
        sky, followers = self._sky, queue[place:]
        saved = [sky.save(follower) for follower in followers]
        steps = [sky.first_changeable_step(follower) for follower in followers]
        for follower, step in zip(followers, steps, strict=True):
            sky.withdraw(follower, step + _COMMITTED_STEPS)
        order = queue[:place]
        outcome = self._plan(flight, request._replace(slack_s=_SLACK_AHEAD_S), order)
        obstacle = place
        if outcome == PLANNED:
            order.append(flight)
            for follower, step in zip(followers, steps, strict=True):
                amendment = Request(follower.slot, step, AMEND, slack_s=_SLACK_MOVED_S)
                if self._plan(follower, amendment, order) != PLANNED:
                    outcome, obstacle = NO_PLAN, queue.index(follower)
                    break
                order.append(follower)
        if outcome == PLANNED:
            queue[:] = order
        else:
            sky.withdraw(flight, -1 if request.kind != REROUTE else request.step)
            for follower, plan in zip(followers, saved, strict=True):
                sky.restore(follower, plan)
        return outcome, obstacle

    def _plan(self, flight: Flight, request: Request, ahead: list[Flight]) -> int:
        leader = ahead[-1] if ahead else self._last_landed.get(self._chart.groups[flight.lands])
        if leader:
            scenario, control = self._scenario, self._scenario.control
            occupancy_s = (
                control.runway_occupancy_s[leader.wake] + 2 * control.runway_occupancy_sd_s
            )
            interval_s = max(flight.spacing_s, occupancy_s + 5)
            if self._chart.are_opposed(leader.lands, flight.lands):
                interval_s = max(interval_s, scenario.runway_use.changeover_s)
            request = request._replace(
                not_before_s=max(request.not_before_s, leader.planned_end_s + interval_s),
                leader_s=leader.planned_end_s,
                behind_m=self.minimum_m(leader, flight) + control.final_buffer_km * KM,
            )
        outcome = self._sky.plan(flight, request)
        if outcome == PLANNED:
            flight.rank_s = min(
                flight.rank_s, flight.planned_end_s
            )  # A short cut brings it forward.
        return outcome
