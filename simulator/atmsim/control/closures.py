"""When each runway is closed. The hours are published ahead, so plans allow for them."""

import math
from typing import NamedTuple

from atmsim.scenario import Scenario
from atmsim.scenario.fields import BadValueError
from atmsim.units import DAY
from atmsim.world.airspace import Airspace
from atmsim.world.clock import Clock
from atmsim.world.kernels.records import NONE

_SHORTEST_OPENING_S = 180  # A runway that would open for less stays closed.


class Period(NamedTuple):
    """A stretch of the world's time."""

    start_s: float
    end_s: float


NEVER = Period(math.inf, math.inf)


class Closures:
    """The scenario's runway closures, which come back each day and close both directions."""

    def __init__(self, scenario: Scenario, clock: Clock, airspace: Airspace) -> None:
        self._clock = clock
        self._daily: list[list[Period]] = [[] for _ in airspace.runway_names]
        """For each runway, in seconds since local midnight."""
        routes = airspace.routes_in_use()
        used = {runway for route in routes for runway in (route.departs, route.lands)} - {NONE}
        for index, closure in enumerate(scenario.runway_use.closures):
            named = airspace.runway_names.index(closure.runway)
            closed = [runway for runway in used if airspace.layout.are_same_strip(runway, named)]
            if not closed:
                key = ("runway_use", "closures", index, "runway")
                raise BadValueError(key, f"no route in use lands on {closure.runway} or leaves it")
            for runway in closed:
                self._daily[runway].append(Period(*closure.span_s()))

    def next_after(self, runway: int, time_s: float) -> Period:
        """The runway's first closure that is not over at a time, or NEVER."""
        if not self._daily[runway]:
            return NEVER
        today = self._clock.local_day(time_s)[0]
        joined: list[Period] = []
        for day in range(today - 1, today + 3):
            midnight_s = self._clock.midnight_s + day * DAY
            for start_s, end_s in sorted(self._daily[runway]):
                period = Period(midnight_s + start_s, midnight_s + end_s)
                if joined and period.start_s < joined[-1].end_s + _SHORTEST_OPENING_S:
                    earlier = joined.pop()
                    period = Period(earlier.start_s, max(earlier.end_s, period.end_s))
                joined.append(period)
        return next(period for period in joined if period.end_s > time_s)

    def is_closed(self, runway: int, start_s: float, end_s: float) -> bool:
        """Whether the runway is closed at any time from `start_s` to `end_s`."""
        return self.next_after(runway, start_s).start_s <= end_s
