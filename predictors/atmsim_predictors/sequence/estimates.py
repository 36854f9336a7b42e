"""When each arrival is expected: by approach control's own estimate, or by a predictor's."""

from atmsim.api import Arrival, LandingQueue


class Estimates:
    """Puts an approach predictor's answers in the place of approach control's estimates.

    A flight's first answer, at its entry, is its claim to a place. Its latest answer is the
    earliest that it can land.
    """

    def __init__(self, predictor: str | None) -> None:
        if predictor is not None and not isinstance(predictor, str):
            raise ValueError(f"`predictor` should name an approach predictor, not {predictor!r}")
        self.predictors = [] if predictor is None else [predictor]
        self._first_s: dict[int, float] = {}
        self._latest_s: dict[int, float] = {}

    def arrivals(self, queue: LandingQueue) -> list[Arrival]:
        """The queue's arrivals, with the predictor's times where it has given any."""
        for name in self.predictors:
            answers = queue.answers[name]
            landings_s = answers.time_s + answers.value
            for flight, landing_s in zip(answers.flight.tolist(), landings_s.tolist(), strict=True):
                self._first_s.setdefault(flight, landing_s)
                self._latest_s[flight] = landing_s
        return [self._estimated(each) for each in queue.arrivals]

    def may_move(self, arrival: Arrival) -> bool:
        """Whether a flight can be given another place.

        Times from two sources cannot be compared, so a flight keeps its place until the predictor
        has answered for it, and after a go-around.
        """
        if arrival.is_fixed:
            return False
        return not self.predictors or self._is_predicted(arrival)

    def _is_predicted(self, arrival: Arrival) -> bool:
        return arrival.flight in self._first_s and not arrival.go_arounds

    def _estimated(self, arrival: Arrival) -> Arrival:
        if not self._is_predicted(arrival):
            return arrival
        flight = arrival.flight
        return arrival._replace(due_s=self._first_s[flight], earliest_s=self._latest_s[flight])
