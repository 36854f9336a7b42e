"""The landing sequence with the least delay, within a few places of first come, first served."""

import math
from collections.abc import Sequence

from atmsim.api import Arrival, LandingQueue
from atmsim_predictors.sequence.estimates import Estimates
from atmsim_predictors.sequence.shifting import Candidate, best_order

_RETRY_AFTER_S = 100
MOST_SHIFTS = 4  # The search takes about five times as long for each one more.


class Optimal:
    """The landing order with the least delay in which no flight shifts by more than a few places.

    Args:
        shifts: The most places, from 1 to 4, by which a flight may land before or after its turn
            under first come, first served.
        predictor: An approach predictor, whose answers say when each flight is due and how soon it
            can land. By default, approach control's own estimates do.
        followers: How many flights that have not appeared yet are taken to wait for the last one.
        least_saving_s: A new order is flown only if its plans save this much delay in all.
        period_s: The time between its looks at each queue.
    """

    def __init__(
        self,
        shifts: int = 2,
        predictor: str | None = None,
        followers: float = 4.0,
        least_saving_s: float = 20.0,
        period_s: int = 20,
    ) -> None:
        if type(shifts) is not int or not 1 <= shifts <= MOST_SHIFTS:
            raise ValueError(f"`shifts` should be a whole number from 1 to {MOST_SHIFTS}")
        if type(followers) not in (int, float) or not 0 <= followers <= 100:
            raise ValueError("`followers` should be a number from 0 to 100")
        self.period_s = period_s
        self.least_saving_s = least_saving_s
        self._shifts = shifts
        self._followers = followers
        self._estimates = Estimates(predictor)
        self.predictors = self._estimates.predictors
        self._seen: dict[tuple[str, ...], dict[int, float]] = {}
        """For each queue, when its flights were due. Those that have just landed are kept too."""
        self._asked: dict[tuple[str, ...], list[int]] = {}
        """For each queue, the order that it last returned."""
        self._refused_s: dict[int, int] = {}
        """When approach control last declined to move each flight back."""

    def landing_order(self, queue: LandingQueue) -> list[int]:
        """The best order of the flights that are known now."""
        arrivals = self._estimates.arrivals(queue)
        turns = self._first_come_places(queue.runways, arrivals)
        self._note_refusal(queue)
        candidates = []
        for place, (arrival, turn) in enumerate(zip(arrivals, turns, strict=True)):
            places = range(place, place + 1)
            if self._estimates.may_move(arrival):
                # Approach control may have let it in further from its turn. It can stay there.
                first = min(turn - self._shifts, place)
                last = max(turn + self._shifts, place)
                if queue.time_s < self._refused_s.get(arrival.flight, -math.inf) + _RETRY_AFTER_S:
                    last = place
                places = range(first, last + 1)
            earliest_s = arrival.planned_s if arrival.is_fixed else arrival.earliest_s
            candidates.append(Candidate(earliest_s, places))
        order = best_order(candidates, queue.intervals_s.tolist(), self._followers)
        flights = [arrivals[index].flight for index in order]
        self._asked[queue.runways] = flights
        return flights

    def _note_refusal(self, queue: LandingQueue) -> None:
        """If the last order was not flown, its first flight to give way most likely could not.

        That flight is then left in its place for a while, so that the next best order is tried.
        """
        present = [each.flight for each in queue.arrivals]
        asked = [flight for flight in self._asked.get(queue.runways, ()) if flight in present]
        kept = [flight for flight in present if flight in asked]
        for flight, wanted in zip(kept, asked, strict=True):
            if flight != wanted:
                self._refused_s[flight] = queue.time_s
                return

    def _first_come_places(
        self, runways: tuple[str, ...], arrivals: Sequence[Arrival]
    ) -> list[int]:
        """Each flight's place by its claim, less one for each that has passed it and landed."""
        due_s = {each.flight: each.due_s for each in arrivals}
        first_due_s = min(due_s.values())
        landed_s = {
            flight: time_s
            for flight, time_s in self._seen.get(runways, {}).items()
            if flight not in due_s and time_s > first_due_s
        }
        known_s = landed_s | due_s
        self._seen[runways] = known_s
        by_claim = sorted(known_s, key=known_s.__getitem__)
        return [by_claim.index(each.flight) - len(landed_s) for each in arrivals]
