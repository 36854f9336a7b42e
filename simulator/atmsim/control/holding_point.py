"""The queue of departures at a runway, in which one that fits a gap may pass one that does not."""

import simpy

from atmsim.control.strips import Strip


class HoldingPoint:
    """Departures go in the order in which they are ready, but each may be passed a few times."""

    def __init__(self, env: simpy.Environment, most_overtakes: int) -> None:
        self.places = simpy.Resource(env, capacity=most_overtakes + 1)
        """Those at the front, from which a flight can enter the runway."""
        self._most_overtakes = most_overtakes
        self._overtakes: dict[Strip, int] = {}
        """The flights at the front in their order, and how often each has been passed."""

    def reach(self, strip: Strip) -> None:
        """Note that a flight has been given one of the `places`."""
        self._overtakes[strip] = 0

    def ahead_of(self, strip: Strip) -> list[Strip]:
        """The flights that it would pass if it took off now."""
        front = list(self._overtakes)
        return front[: front.index(strip)]

    def may_go(self, strip: Strip) -> bool:
        """Whether all those ahead of it may still be passed."""
        return all(self._overtakes[each] < self._most_overtakes for each in self.ahead_of(strip))

    def leave(self, strip: Strip) -> None:
        """Note that a flight has been cleared for take-off."""
        for each in self.ahead_of(strip):
            self._overtakes[each] += 1
        del self._overtakes[strip]
