"""Recorded entries landed by the controllers' slot rules alone, without flying them.

This is fast enough to fit the rules by search. What the flying adds is stood in for by a least
spacing, and by a little time lost at each landing.
"""

from dataclasses import dataclass, replace

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.control.slots import SlotRules, under_pressure_s

LEAST_SPACING_S = 54.0  # The radar minimum and the planner stretch any shorter spacing to this.
_REPEATS = 2
_BLOCKED_SHARE = 0.11


@dataclass
class LandingQueue:
    """Arrivals in order of entry, and the random draws that they meet."""

    entry_s: Array
    undelayed_s: Array
    """The time from entry to landing with no other traffic."""
    by_chance_s: Array
    """What the luck of its vectors adds to that in one repeat, and takes off in the other."""
    queue: Array
    """The number of the queue that each joins. Runways that are used together have one each."""
    hour: Array
    configuration: Array
    wind_mps: Array
    is_alone: Array
    """Whether each found no other arrival inside when it entered."""

    def __post_init__(self) -> None:
        # Every trial meets the same draws, so that only the rules make a difference.
        generator = np.random.default_rng(0)
        shape = (_REPEATS, len(self.entry_s))
        self._normals = generator.standard_normal(shape)
        self._exponentials = generator.exponential(size=shape)
        # The planner lands a flight just after its turn, and now and then finds no way so soon.
        is_blocked = generator.random(shape) < _BLOCKED_SHARE
        slack_s = generator.normal(5, 5, shape)
        blocked_s = generator.exponential(55, shape)
        self._lost_s = slack_s + np.where(is_blocked, blocked_s, 0)

    def subset(self, rows: Array, entry_s: Array | None = None) -> "LandingQueue":
        """A queue of these flights. With `entry_s`, they enter at other times."""
        return replace(
            self,
            entry_s=self.entry_s[rows] if entry_s is None else entry_s,
            undelayed_s=self.undelayed_s[rows],
            by_chance_s=self.by_chance_s[rows],
            queue=self.queue[rows],
            hour=self.hour[rows],
            configuration=self.configuration[rows],
            wind_mps=self.wind_mps[rows],
            is_alone=self.is_alone[rows],
        )

    def flight_times_s(self, rules: SlotRules, repeats: int = _REPEATS) -> Array:
        """The times from entry to landing, with a row for each repeat."""
        return self.simulate(rules, repeats)[0]

    def simulate(self, rules: SlotRules, repeats: int) -> tuple[Array, Array]:
        """The flight times, and how many were ahead of each flight; a row for each repeat."""
        undelayed_s = (
            self.entry_s + self.undelayed_s + np.outer([1, -1], self.by_chance_s)[:repeats]
        )
        due_s = rules.due_s(undelayed_s, self._exponentials[:repeats], self.is_alone)
        spacing_s = rules.working_spacing_s(
            self._normals[:repeats], self.wind_mps, self.hour, self.configuration
        )
        landing_s, ahead = _land(
            self.entry_s,
            due_s,
            spacing_s,
            self._lost_s,
            self.queue,
            rules.s_per_arrival,
            rules.usual_ahead,
        )
        return landing_s - self.entry_s, ahead


@kernel
def _land(
    entry_s: Array,
    due_s: Array,
    spacing_s: Array,
    lost_s: Array,
    queues: Array,
    s_per_arrival: float,
    usual_ahead: float,
) -> tuple[Array, Array]:
    """Each flight's landing time, and how many of those before it had yet to land at its entry."""
    landing_s = np.empty_like(due_s)
    ahead = np.empty_like(due_s)
    for repeat in range(len(due_s)):
        order = _sort_nearly_sorted(due_s[repeat])
        for queue in range(queues.max() + 1):
            # The queue's landings so far, after one at minus infinity that delays nobody.
            landed_s = np.full(len(order) + 1, -np.inf)
            latest = 0
            latest_before_entry = 0
            for flight in order:
                if queues[flight] != queue:
                    continue
                while latest_before_entry > 0 and landed_s[latest_before_entry] > entry_s[flight]:
                    latest_before_entry -= 1
                while (
                    latest_before_entry < latest
                    and landed_s[latest_before_entry + 1] <= entry_s[flight]
                ):
                    latest_before_entry += 1
                ahead[repeat, flight] = latest - latest_before_entry
                gap_s = under_pressure_s(
                    spacing_s[repeat, flight], ahead[repeat, flight], s_per_arrival, usual_ahead
                )
                turn_s = landed_s[latest] + max(gap_s, LEAST_SPACING_S) + lost_s[repeat, flight]
                landing_s[repeat, flight] = max(due_s[repeat, flight], turn_s)
                latest += 1
                landed_s[latest] = landing_s[repeat, flight]
    return landing_s, ahead


@kernel
def _sort_nearly_sorted(values: Array) -> Array:
    """The order of `values`, by insertion sort, which is the fastest when few are out of place."""
    order = np.arange(len(values))
    for item in range(1, len(values)):
        place = item
        while place > 0 and values[item] < values[order[place - 1]]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = item
    return order
