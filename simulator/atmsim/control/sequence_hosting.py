"""Show a plug-in the landing queues, fly the orders that it returns, and contain its failures."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.api import Arrival, LandingQueue, LatestAnswers, SequenceController
from atmsim.control.kernels.records import AMEND
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.reordering import FLOWN, NO_SAVING, UNFLYABLE, Reordering
from atmsim.control.strips import Strip
from atmsim.errors import describe_error
from atmsim.progress import waiting_for
from atmsim.world.world import World

_log = logging.getLogger("atmsim")

NOT_THE_QUEUE = "not the queue's flights"
MOVES_A_FIXED_FLIGHT = "moving a fixed flight"
_REFUSALS = {UNFLYABLE: "with no clear plans", NO_SAVING: "saving too little"}


class HostedSequence:
    """The controller of one run's landing sequence. After a failure it is not called again."""

    def __init__(self, label: str, controller: SequenceController) -> None:
        self.label = label
        self.controller = controller
        self.period_s = int(controller.period_s)
        self.latest_answers: Callable[[], Mapping[str, LatestAnswers]] = dict
        """Gives the answers of the predictors that it names."""
        self.error: str | None = None
        self.flown_orders = 0
        self.rejected = dict.fromkeys([NOT_THE_QUEUE, MOVES_A_FIXED_FLIGHT, *_REFUSALS.values()], 0)
        """How many new orders were not flown, for each reason."""
        self._least_saving_s = getattr(controller, "least_saving_s", -math.inf)

    def start(self, world: World, plans: Plans, sequencer: Sequencer) -> None:
        """Join a world that has not flown yet."""
        self._world = world
        self._plans = plans
        self._sequencer = sequencer
        self._reordering = Reordering(plans, sequencer)

    def review(self) -> None:
        """Ask the plug-in for the order of each queue that has a flight."""
        if self.error:
            return
        answers = self.latest_answers()
        for strips in self._sequencer.queues():
            queue = self._shown(strips, answers)
            fixed = [each.flight for each in queue.arrivals if each.is_fixed]
            try:
                with waiting_for(self.label):
                    order = _flight_numbers(self.controller.landing_order(queue))
            except (Exception, SystemExit) as error:
                self.error = describe_error(error)
                _log.error("controller %s failed: %s", self.label, self.error)
                return
            self._accept(order, strips, fixed)

    def counts(self) -> dict[str, Any]:
        """How many of its new orders were flown, and how many rejected for each reason."""
        return {"new_orders": self.flown_orders, "rejected": self.rejected}

    def _accept(self, order: list[int], strips: Sequence[Strip], fixed: list[int]) -> None:
        by_number = {strip.number: strip for strip in strips}
        if sorted(order) != sorted(by_number):
            self.rejected[NOT_THE_QUEUE] += 1
        elif order[: len(fixed)] != fixed:
            self.rejected[MOVES_A_FIXED_FLIGHT] += 1
        elif order != list(by_number):
            wanted = [by_number[number] for number in order]
            outcome = self._reordering.adopt(wanted, self._least_saving_s)
            if outcome == FLOWN:
                self.flown_orders += 1
            else:
                self.rejected[_REFUSALS[outcome]] += 1

    def _shown(self, strips: Sequence[Strip], answers: Mapping[str, LatestAnswers]) -> LandingQueue:
        """A queue as the plug-in sees it."""
        airspace = self._world.airspace
        groups = airspace.runway_groups
        runways = tuple(
            name
            for runway, name in enumerate(airspace.runway_names)
            if groups[runway] == groups[strips[0].lands]
        )
        are_frozen = [self._plans.first_changeable(strip)["frozen"] for strip in strips]
        arrivals = [
            self._arrival(strip, is_fixed=any(are_frozen[place:]))
            for place, strip in enumerate(strips)
        ]
        interval_s = self._sequencer.interval_s
        intervals_s = [[interval_s(leader, follower) for follower in strips] for leader in strips]
        return LandingQueue(self._world.time_s, runways, arrivals, np.array(intervals_s), answers)

    def _arrival(self, strip: Strip, is_fixed: bool) -> Arrival:
        demand = self._world.demand
        planned_s = self._plans.end_s(strip)
        earliest_s = planned_s
        if not is_fixed:
            # The estimate is NaN for a flight that needs its longer way to descend.
            undelayed_s = self._plans.undelayed_end_s(strip, AMEND)
            earliest_s = float(np.fmin(np.maximum(undelayed_s, strip.held_until_s), planned_s))
        return Arrival(
            flight=strip.number,
            wake=strip.flight.wake_category,
            due_s=min(strip.rank_s, planned_s),
            earliest_s=earliest_s,
            planned_s=planned_s,
            is_fixed=is_fixed,
            typecode=demand.typecodes[strip.number],
            airline=demand.airlines[strip.number],
            stream=strip.flight.stream,
            waited_s=float(strip.wait_s),
            go_arounds=strip.go_arounds,
        )


def _flight_numbers(returned: object) -> list[int]:
    """Raises TypeError for anything but a list, tuple or array of whole numbers."""
    if isinstance(returned, np.ndarray):
        returned = returned.tolist()
    if not isinstance(returned, list | tuple):
        raise TypeError(f"`landing_order` should return a list, not {type(returned).__name__}")
    for each in returned:
        if isinstance(each, bool) or not isinstance(each, int | np.integer):
            raise TypeError(
                f"`landing_order` should list the numbers of flights, not {type(each).__name__}"
            )
    return [int(each) for each in returned]
