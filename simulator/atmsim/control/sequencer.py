"""The landing queues. A newcomer gets its place first come, first served."""

import math
from collections import defaultdict
from collections.abc import Sequence

from atmsim.control.intervals import LandingIntervals
from atmsim.control.kernels.records import AMEND, NEW, NO_PLAN, PLANNED, REROUTE, Request
from atmsim.control.plans import Plans
from atmsim.control.strips import Strip
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

_PLACES_TRIED = 3
_PLACES_TRIED_AFTER_GO_AROUND = 10
_SLACK_AHEAD_S = 20.0  # A flight ahead of others may waste this much of their time.
_SLACK_LAST_S = 200.0  # A newcomer at the end of a short queue may waste this much of its own.
_SLACK_MOVED_S = 20.0  # Rather than waste more of a flight that is moved back, a newcomer follows.
_SLACK_MOVED_FOR_RETURN_S = 210.0  # For one that cannot wait, it may fly a whole lap more.
_LONG_QUEUE_S = 600.0
COMMITTED_S = 56  # A new clearance hardly moves a flight within this time.


class LandingQueues:
    """A queue for each group of runways, in which every flight always has a clear plan.

    A newcomer takes its place only if each flight behind it can be given a new plan. If not, all
    keep their old ones, and it tries further back.
    """

    def __init__(self, world: World, plans: Plans, intervals: LandingIntervals) -> None:
        self._intervals = intervals
        self._airspace = world.airspace
        self._plans = plans
        self._queues: dict[int, list[Strip]] = defaultdict(list)
        self._last_landed: dict[int, Strip] = {}

    def queue(self, runway: int) -> list[Strip]:
        """The flights bound for a runway, or for one that is worked with it, in landing order."""
        return self._queues[self._airspace.runway_groups[runway]]

    def arrivals(self) -> list[Strip]:
        """The flights of all queues."""
        return [strip for queue in self._queues.values() for strip in queue]

    def queues(self) -> list[list[Strip]]:
        """The queues that have a flight."""
        return [queue for queue in self._queues.values() if queue]

    def set_order(self, order: Sequence[Strip]) -> None:
        """Put the flights of one queue in the order for which they have just been planned."""
        self.queue(order[0].lands)[:] = order

    def interval_s(self, leader: Strip, follower: Strip) -> float:
        """About how long after its leader a follower would be planned to land."""
        return max(follower.spacing_s, self._intervals.least_interval_s(leader, follower))

    def leave(self, strip: Strip, landed: bool) -> None:
        """Take a flight out of its queue, if it is in one."""
        queue = self.queue(strip.lands)
        if strip in queue:
            queue.remove(strip)
        if landed:
            self._last_landed[self._airspace.runway_groups[strip.lands]] = strip
        else:
            self._plans.forget_leader(strip)

    def join(self, strip: Strip, request: Request) -> int:
        """Plan a flight into its runway's queue, and return the planner's outcome."""
        queue = self.queue(strip.lands)
        is_new = request.kind == NEW
        if is_new:
            # Rather than waste the runway's time, it tries again from outside.
            is_long = queue and self._plans.end_s(queue[-1]) > strip.rank_s + _LONG_QUEUE_S
            request = request._replace(slack_s=_SLACK_AHEAD_S if is_long else _SLACK_LAST_S)
        place = len(queue)
        # One that had to wait outside has been let in for the next free turn.
        if not is_new or strip.wait_s < _LONG_QUEUE_S / 2:
            while place and self._gives_way(queue[place - 1], strip):
                place -= 1
        for _ in range(_PLACES_TRIED_AFTER_GO_AROUND if strip.go_arounds else _PLACES_TRIED):
            if place == len(queue):
                break
            room_s = self._room_s(strip, queue, place)
            outcome, obstacle = self._insert(strip, request, queue[:place], queue[place:], room_s)
            # Behind a flight that is still far away, it would wait longer than it does outside.
            if outcome != NO_PLAN or (is_new and room_s > _LONG_QUEUE_S):
                return outcome
            place += obstacle + 1
        outcome = self.plan_behind(strip, request, queue)
        if outcome == PLANNED:
            queue.append(strip)
        return outcome

    def rejoin(self, strip: Strip, request: Request, rank_s: float) -> int:
        """Plan a flight for the place of another claim. If it cannot be, it keeps the old one."""
        queue = self.queue(strip.lands)
        place = queue.index(strip)
        old_rank_s = strip.rank_s
        queue.remove(strip)
        strip.rank_s = rank_s
        outcome = self.join(strip, request)
        if outcome != PLANNED:
            queue.insert(place, strip)
            strip.rank_s = old_rank_s
            return outcome
        for ahead in queue[: queue.index(strip)]:
            plan = self._plans.record(ahead)
            if plan["leader"] == strip.number:
                plan["leader"] = NONE
        return outcome

    def keep_place(self, strip: Strip, request: Request) -> int:
        """Plan a flight again for the place that it has, and return the planner's outcome."""
        queue = self.queue(strip.lands)
        place = queue.index(strip)
        return self._insert(strip, request, queue[:place], queue[place + 1 :], 0.0)[0]

    def move(self, strips: Sequence[Strip], old_runways: Sequence[int]) -> bool:
        """Send flights along the routes just set to other queues. If not, nothing changes here."""
        old_queues = {group: list(queue) for group, queue in self._queues.items()}
        old_ranks_s = [strip.rank_s for strip in strips]
        for strip, runway in zip(strips, old_runways, strict=True):
            self.queue(runway).remove(strip)
            self._plans.withdraw(strip, COMMITTED_S)
            strip.rank_s = self._plans.undelayed_end_s(strip, REROUTE)
        for strip in sorted(strips, key=lambda each: each.rank_s):
            queue = self.queue(strip.lands)
            request = Request(strip.slot, REROUTE)
            if math.isnan(strip.rank_s) or self.plan_behind(strip, request, queue) != PLANNED:
                self._queues = defaultdict(list, old_queues)
                for each, rank_s in zip(strips, old_ranks_s, strict=True):
                    each.rank_s = rank_s
                return False
            queue.append(strip)
        return True

    def _gives_way(self, other: Strip, strip: Strip) -> bool:
        # A flight that went around has waited once, and goes ahead of all that would land later.
        other_s = self._plans.end_s(other) if strip.go_arounds else other.rank_s
        return other_s > strip.rank_s and not self._plans.first_changeable(other)["frozen"]

    def _room_s(self, strip: Strip, queue: list[Strip], place: int) -> float:
        """How much later than its turn a flight could land at this place, and delay nobody."""
        turn_s = strip.rank_s
        if place:
            turn_s = max(turn_s, self._plans.end_s(queue[place - 1]) + strip.spacing_s)
        follower = queue[place]
        return self._plans.end_s(follower) - follower.spacing_s - turn_s

    def _insert(
        self,
        strip: Strip,
        request: Request,
        ahead: list[Strip],
        followers: list[Strip],
        room_s: float,
    ) -> tuple[int, int]:
        """Try one place in the queue. On failure, also return which follower could not give way."""
        plans = self._plans
        saved = [plans.save(each) for each in (strip, *followers)]
        for follower in followers:
            plans.withdraw(follower, COMMITTED_S)
        slack_s = max(room_s, _SLACK_AHEAD_S)
        outcome = self.plan_behind(strip, request._replace(slack_s=slack_s), ahead)
        obstacle = 0
        order = [*ahead, strip]
        moved_slack_s = _SLACK_MOVED_S if request.kind == NEW else _SLACK_MOVED_FOR_RETURN_S
        if outcome == PLANNED:
            for index, follower in enumerate(followers):
                amendment = Request(follower.slot, AMEND, slack_s=moved_slack_s)
                if self.plan_behind(follower, amendment, order) != PLANNED:
                    outcome = NO_PLAN
                    obstacle = index
                    break
                order.append(follower)
        if outcome == PLANNED:
            self.set_order(order)
        else:
            for each, plan in zip((strip, *followers), saved, strict=True):
                plans.restore(each, plan)
        return outcome, obstacle

    def plan_behind(self, strip: Strip, request: Request, ahead: Sequence[Strip]) -> int:
        """Plan a flight to land behind the last of those `ahead`."""
        if request.kind == AMEND:  # A new plan is no reason to end its wait.
            held_until_s = min(strip.held_until_s, self._plans.end_s(strip))
            request = request._replace(not_before_s=max(request.not_before_s, held_until_s))
        group = self._airspace.runway_groups[strip.lands]
        if not ahead and group in self._last_landed:
            ahead = [self._last_landed[group]]
        request = self._intervals.behind(request, strip, ahead)
        outcome = self._plans.plan(request)
        if outcome == PLANNED:
            # A short cut brings it forward.
            strip.rank_s = min(strip.rank_s, self._plans.end_s(strip))
        return outcome
