"""What a controller of the landing sequence must provide, and what it is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from atmsim.api.controller import LatestAnswers
from atmsim.compiled import Array


class Arrival(NamedTuple):
    """One flight in a landing queue, as approach control has it on its list.

    The times are approach control's estimates, in seconds on the run's clock. They know nothing
    of gusts, go-arounds or flights that are still to appear.
    """

    flight: int
    """Its number. Flight 12 of run 0 is `R0F000012` in the tables."""
    wake: str
    """Its category in the scenario's wake scheme."""
    due_s: float
    """When it could have landed with no queue. This is its claim under first come, first served."""
    earliest_s: float
    """When it could still land if it went first."""
    planned_s: float
    """When it is to land in the present order."""
    is_fixed: bool = False
    """It, or a flight behind it, is too near the runway to change places."""
    typecode: str = ""
    """Its ICAO aircraft type."""
    airline: str = ""
    """Its airline's ICAO code."""
    stream: str = ""
    """The stream of demand to which it belongs."""
    waited_s: float = 0.0
    """How long it waited outside, or on the ground, before it started."""
    go_arounds: int = 0
    """How often it has gone around."""


@dataclass(frozen=True)
class LandingQueue:
    """The arrivals for one runway, or for runways that are worked as one. It is a copy."""

    time_s: int
    """The present, in seconds on the run's clock."""
    runways: tuple[str, ...]
    """The names of the runways that share this queue."""
    arrivals: Sequence[Arrival]
    """In the present order of landing. Those that are fixed come first."""
    intervals_s: Array
    """`intervals_s[i, j]` is the time that `arrivals[j]` needs if it lands right behind `[i]`."""
    answers: Mapping[str, LatestAnswers] = field(default_factory=dict)
    """For each of the controller's `predictors`."""


class SequenceController(Protocol):
    """Any class with a `period_s` and a `landing_order` method. Each run gets a fresh one.

    It may also declare `predictors`, the names of those whose answers it wants, and
    `least_saving_s`. With that, a new order is flown only if its plans save so much delay in all.

    >>> class LightFirst:
    ...     period_s = 60
    ...
    ...     def landing_order(self, queue):
    ...         fixed = [each for each in queue.arrivals if each.is_fixed]
    ...         others = [each for each in queue.arrivals if not each.is_fixed]
    ...         others.sort(key=lambda each: each.wake != "L")
    ...         return [each.flight for each in fixed + others]
    >>> import numpy as np
    >>> arrivals = [Arrival(7, "H", 900, 900, 900), Arrival(8, "L", 910, 910, 1080)]
    >>> queue = LandingQueue(0, ("07",), arrivals, np.array([[110, 180], [90, 90]]))
    >>> LightFirst().landing_order(queue)
    [8, 7]
    """

    @property
    def period_s(self) -> int:
        """The whole seconds between two looks at each queue."""

    def landing_order(self, queue: LandingQueue) -> Sequence[int] | Array:
        """The numbers of all the queue's flights, in the order in which they should land."""
