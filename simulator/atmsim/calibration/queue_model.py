"""A model of the simulator's landing queue without its aircraft, fast enough to fit by search.

Flights land in the order in which they are due, each at least a working spacing after the last.
The model's parameters are one vector, which the constants below index. They become the keys of a
scenario's `control` section that are named beside them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.control.waits import after_curfews, disturbance_s

SPACING = 0  # spacing_s
WIND = 1  # wind_spacing.s_per_mps
PRESSURE = 2  # pressure.s_per_arrival
DISTURBANCE = 3  # disturbance_s
SPACING_SD = 4  # spacing_sd_s
DISTURBED_SHARE = 5  # disturbed_share
FIRST_HOUR = 6  # spacing_by_hour_s
FIRST_CONFIGURATION = FIRST_HOUR + 24  # Each runway configuration's spacing_offset_s.

LEAST_SPACING_S = 66.0  # The radar minimum and the planner stretch any shorter spacing to this.
_REPEATS = 2
_BLOCKED_SHARE = 0.08


@dataclass
class LandingQueue:
    """The flights of the queue model, in order of entry, and the random draws that they meet."""

    entry_s: Array
    undelayed_s: Array
    """The time from entry to landing with no other traffic."""
    queue: Array
    """The number of the queue that each joins. Runways that are used together have one each."""
    hour: Array
    configuration: Array
    extra_wind_mps: Array
    """The wind's speed beyond the usual."""
    local_midnight_s: float
    usual_ahead: float = 0.0
    """With this many flights ahead, pressure takes nothing off the spacing."""
    curfews: list[tuple[int, int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        # Every trial meets the same draws, so that only the parameters make a difference.
        generator = np.random.default_rng(0)
        shape = (_REPEATS, len(self.entry_s))
        self._normals = generator.standard_normal(shape)
        self._exponentials = generator.exponential(size=shape)
        # The planner lands a flight just after its turn, and now and then finds no way so soon.
        is_blocked = generator.random(shape) < _BLOCKED_SHARE
        slack_s = generator.normal(4, 5, shape)
        blocked_s = generator.exponential(50, shape)
        self._lost_s = slack_s + np.where(is_blocked, blocked_s, 0)

    def subset(self, rows: Array, entry_s: Array | None = None) -> "LandingQueue":
        """A queue of these flights. With `entry_s`, they enter at other times."""
        return replace(
            self,
            entry_s=self.entry_s[rows] if entry_s is None else entry_s,
            undelayed_s=self.undelayed_s[rows],
            queue=self.queue[rows],
            hour=self.hour[rows],
            configuration=self.configuration[rows],
            extra_wind_mps=self.extra_wind_mps[rows],
        )

    def flight_times_s(self, parameters: Array, repeats: int = _REPEATS) -> Array:
        """The times from entry to landing, with a row for each repeat."""
        return self.simulate(parameters, repeats)[0]

    def simulate(self, parameters: Array, repeats: int) -> tuple[Array, Array]:
        """The flight times, and how many were ahead of each flight; a row for each repeat."""
        mean_spacing_s = (
            parameters[SPACING]
            + parameters[WIND] * self.extra_wind_mps
            + parameters[PRESSURE] * self.usual_ahead
            + parameters[FIRST_HOUR + self.hour]
            + parameters[FIRST_CONFIGURATION + self.configuration]
        )
        variation_s = parameters[SPACING_SD] * self._normals[:repeats]
        spacing_s = mean_spacing_s + variation_s + self._lost_s[:repeats]
        waits_s = disturbance_s(
            self._exponentials[:repeats], parameters[DISTURBANCE], parameters[DISTURBED_SHARE]
        )
        due_s = self.entry_s + self.undelayed_s + waits_s
        due_s = after_curfews(due_s, self.curfews, self.local_midnight_s)
        landing_s, ahead = _land(self.entry_s, due_s, spacing_s, self.queue, parameters[PRESSURE])
        return landing_s - self.entry_s, ahead


@kernel
def _land(
    entry_s: Array, due_s: Array, spacing_s: Array, queues: Array, pressure_s: float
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
                gap_s = spacing_s[repeat, flight] - pressure_s * ahead[repeat, flight]
                turn_s = landed_s[latest] + max(gap_s, LEAST_SPACING_S)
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
