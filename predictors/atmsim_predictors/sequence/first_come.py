"""The landing sequence that every run has unless it is given another."""

from atmsim.api import LandingQueue
from atmsim_predictors.sequence.estimates import Estimates


class FirstComeFirstServed:
    """Arrivals land in the order in which they could have landed with no queue.

    Args:
        predictor: An approach predictor, whose answer at each flight's entry decides its place.
            By default, approach control's own estimate does.
    """

    period_s = 20

    def __init__(self, predictor: str | None = None) -> None:
        self._estimates = Estimates(predictor)
        self.predictors = self._estimates.predictors

    def landing_order(self, queue: LandingQueue) -> list[int]:
        """The flights that may move are sorted among the places that they hold."""
        arrivals = self._estimates.arrivals(queue)
        order = [each.flight for each in arrivals]
        if not self.predictors:  # Approach control has let each in at its first-come place.
            return order
        places = [place for place, each in enumerate(arrivals) if self._estimates.may_move(each)]
        by_claim = sorted(places, key=lambda place: arrivals[place].due_s)
        for place, old_place in zip(places, by_claim, strict=True):
            order[place] = arrivals[old_place].flight
        return order
