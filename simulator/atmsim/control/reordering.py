"""Give a landing queue a new order, as far as its flights can be planned for that."""

from collections.abc import Iterator, Sequence

from atmsim.control.kernels.records import AMEND, PLANNED, Request
from atmsim.control.plans import Plans
from atmsim.control.protocols import Sequencer
from atmsim.control.sequencer import COMMITTED_S
from atmsim.control.strips import Strip

_WORTH_GAINING_S = 10.0  # A flight keeps its plan unless another could land it this much sooner.
_SLACK_S = 80.0  # A flight that changes places may waste this much of the runway's time.
FLOWN, UNFLYABLE, NO_SAVING = range(3)


class Reordering:
    """Plans flights for new places. If one cannot be planned, all keep the plans that they had."""

    def __init__(self, plans: Plans, sequencer: Sequencer) -> None:
        self._plans = plans
        self._sequencer = sequencer

    def adopt(self, wanted: Sequence[Strip], least_saving_s: float) -> int:
        """Put a queue's flights in the wanted order, and return FLOWN or why not.

        If the whole order will not do, each of its independent changes is tried by itself.
        """
        outcome = self._try(wanted, least_saving_s)
        queue = self._sequencer.queue(wanted[0].lands)
        changes = list(_independent_changes(queue, wanted))
        if len(changes) > 1:
            for places in changes:
                order = list(queue)
                order[places] = wanted[places]
                outcome = min(outcome, self._try(order, least_saving_s))
        return outcome

    def _try(self, order: Sequence[Strip], least_saving_s: float) -> int:
        plans = self._plans
        queue = self._sequencer.queue(order[0].lands)
        first = next(_independent_changes(queue, order)).start
        movers = order[first:]
        saved = [plans.save(strip) for strip in movers]
        ranks_s = [strip.rank_s for strip in movers]
        for strip in movers:
            plans.withdraw(strip, COMMITTED_S)
        outcome = UNFLYABLE
        if all(self._plan(order[place], order[:place]) for place in range(first, len(order))):
            saving_s = sum(plan.end_s for plan in saved) - sum(map(plans.end_s, movers))
            outcome = FLOWN if saving_s >= least_saving_s else NO_SAVING
        if outcome == FLOWN:
            self._sequencer.set_order(order)
            return outcome
        for strip, plan, rank_s in zip(movers, saved, ranks_s, strict=True):
            plans.restore(strip, plan)
            strip.rank_s = rank_s
        return outcome

    def _plan(self, strip: Strip, ahead: Sequence[Strip]) -> bool:
        """Plan a flight for its new place: sooner than before if it can be, and otherwise later."""
        if plan_sooner(self._plans, self._sequencer, strip, ahead, _WORTH_GAINING_S):
            return True
        request = Request(strip.slot, AMEND, slack_s=_SLACK_S)
        return self._sequencer.plan_behind(strip, request, ahead) == PLANNED


def plan_sooner(
    plans: Plans,
    sequencer: Sequencer,
    strip: Strip,
    ahead: Sequence[Strip],
    least_gain_s: float,
    not_before_s: float = 0.0,
) -> bool:
    """Give a flight a new plan behind those `ahead`, if one lands it about that much sooner."""
    turn_s = max(plans.undelayed_end_s(strip, AMEND), not_before_s, strip.held_until_s)
    if ahead:
        after_leader_s = plans.end_s(ahead[-1]) + sequencer.interval_s(ahead[-1], strip)
        turn_s = max(after_leader_s, turn_s)
    slack_s = plans.end_s(strip) - turn_s - least_gain_s
    if not slack_s > 0:  # It is NaN for a flight that needs its longer way to descend.
        return False
    with plans.set_aside(strip):
        request = Request(strip.slot, AMEND, not_before_s, slack_s=slack_s)
        return sequencer.plan_behind(strip, request, ahead) == PLANNED


def _independent_changes(old: Sequence[Strip], new: Sequence[Strip]) -> Iterator[slice]:
    """The shortest runs of places within which flights have only been exchanged."""
    start = 0
    for end in range(1, len(old) + 1):
        if set(old[start:end]) == set(new[start:end]):
            if end - start > 1:
                yield slice(start, end)
            start = end
