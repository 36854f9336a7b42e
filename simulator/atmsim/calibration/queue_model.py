"""The engine's landing queue without its aircraft, so that it can be fitted by search.

Flights land in the order in which they are due, each at least a working spacing after the last.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from atmsim.calibration.log import number_inside
from atmsim.compiled import Array, kernel
from atmsim.units import DAY
from atmsim.world.waits import after_curfews, disturbance_s

SPACING, WIND, PRESSURE, DISTURBANCE, SPREAD, DISTURBED, FIRST_HOUR = range(7)
FIRST_CONFIGURATION = FIRST_HOUR + 24
LEAST_SPACING_S = 66.0  # What the radar minimum and the planner leave of any less.
_REPEATS, _PASSES, _SWEEPS = 2, 5, 2
_ONE_STEP = {SPACING: 6.0, WIND: 0.3, PRESSURE: 0.6, DISTURBANCE: 30.0, SPREAD: 6.0, DISTURBED: 0.2}
_BOUNDS = {
    SPACING: (LEAST_SPACING_S, 400),
    WIND: (0, 3),
    PRESSURE: (0, 8),
    DISTURBANCE: (0, 400),
    SPREAD: (0, 18),
    DISTURBED: (0.15, 1),
}
_LEVERS, _LONGER_S = {SPACING: 6.0, PRESSURE: 0.3, DISTURBANCE: 30.0, DISTURBED: 0.2}, 30.0
_COLUMNS = ("entry_s", "undelayed_s", "queue", "hour", "configuration", "wind_mps")


@dataclass
class Flights:
    """In order of entry."""

    entry_s: Array
    undelayed_s: Array
    queue: Array
    hour: Array
    configuration: Array
    wind_mps: Array
    """Beyond the usual."""
    midnight_s: float
    """A local one."""
    usual_ahead: float = 0.0
    curfews: list[tuple[int, int]] = field(default_factory=list)

    def __post_init__(self) -> None:
        generator, shape = np.random.default_rng(0), (_REPEATS, len(self.entry_s))
        self._normals = generator.standard_normal(shape)
        self._exponentials = generator.exponential(size=shape)
        # The planner lands a flight just after its turn, and now and then finds no way so soon.
        is_blocked = generator.random(shape) < 0.08
        self._wasted_s = generator.normal(4, 5, shape) + is_blocked * generator.exponential(
            50, shape
        )

    def take(self, rows: Array, entry_s: Array | None = None) -> "Flights":
        """These flights, or ones like them that enter at other times."""
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in _COLUMNS}
        if entry_s is not None:
            columns["entry_s"] = entry_s
        return replace(self, **columns)

    def flown(self, values: Array, repeats: int = _REPEATS) -> tuple[Array, Array]:
        """Flight times, and how many were ahead at entry; a row for each repeat."""
        spacing_s = (
            values[SPACING] + values[WIND] * self.wind_mps + values[PRESSURE] * self.usual_ahead
        )
        spacing_s = (
            spacing_s
            + values[FIRST_HOUR + self.hour]
            + values[FIRST_CONFIGURATION + self.configuration]
        )
        waits_s = disturbance_s(self._exponentials[:repeats], *values[[DISTURBANCE, DISTURBED]])
        landing_s, ahead = _landings(
            self.entry_s,
            after_curfews(self.entry_s + self.undelayed_s + waits_s, self.curfews, self.midnight_s),
            spacing_s + values[SPREAD] * self._normals[:repeats] + self._wasted_s[:repeats],
            self.queue,
            values[PRESSURE],
        )
        return landing_s - self.entry_s, ahead


@kernel
def _landings(
    entry_s: Array, due_s: Array, spacing_s: Array, queues: Array, pressure_s: float
) -> tuple[Array, Array]:
    landing_s, ahead = np.empty_like(due_s), np.empty_like(due_s)
    for repeat in range(len(due_s)):
        order = np.arange(len(entry_s))
        for place in range(1, len(order)):  # They are nearly in order already.
            while place and due_s[repeat, order[place]] < due_s[repeat, order[place - 1]]:
                order[place], order[place - 1] = order[place - 1], order[place]
                place -= 1
        for queue in range(queues.max() + 1):
            landed_s, count, first = np.full(len(order) + 1, -np.inf), 1, 0
            for flight in order:
                if queues[flight] == queue:
                    while first and landed_s[first] > entry_s[flight]:
                        first -= 1
                    while first + 1 < count and landed_s[first + 1] <= entry_s[flight]:
                        first += 1
                    ahead[repeat, flight] = count - 1 - first
                    gap_s = max(
                        spacing_s[repeat, flight] - pressure_s * ahead[repeat, flight],
                        LEAST_SPACING_S,
                    )
                    landed_s[count] = landing_s[repeat, flight] = max(
                        due_s[repeat, flight], landed_s[count - 1] + gap_s
                    )
                    count += 1
    return landing_s, ahead


def traits(entry_s: Array, flight_s: Array, queue: Array) -> Array:
    """The correlation of flight time with the number inside; and the quartiles of landing gaps."""
    landing_s = entry_s + flight_s
    gaps_s = np.concatenate(
        [np.diff(np.sort(landing_s[queue == each])) for each in np.unique(queue)]
    )
    inside = number_inside(entry_s, flight_s)
    correlation = np.corrcoef(inside, flight_s)[0, 1] if inside.std() and flight_s.std() else 0.0
    return np.array([correlation, *np.quantile(gaps_s, (0.25, 0.5))])


def marks(flights: Flights, times_s: Array) -> Array:
    """What a twin has to get right, each in units of a bad miss; the mean over rows of times."""

    def of(row_s: Array) -> list[float]:
        correlation, _, gap_s = traits(flights.entry_s, row_s, flights.queue)
        quantiles_s = np.quantile(row_s, (0.05, 0.25, 0.5, 0.75, 0.95)) / (30, 25, 25, 30, 90)
        return [*quantiles_s, row_s.mean() / 15, correlation / 0.025, np.log(gap_s) / 0.015]

    return np.asarray(np.mean([of(each) for each in np.atleast_2d(times_s)], axis=0))


def corrections(
    flights: Flights, values: Array, wanted: Array, may_shorten: bool
) -> tuple[Array, float]:
    """A step that changes the engine's `marks` by those `wanted`. The queue gives the slopes.

    Returns the new values, and how much longer routes should be.
    """

    def slope(change: Array, longer_s: float) -> Array:
        more, less = (
            marks(flights, flights.flown(_bounded(values + sign * change))[0] + sign * longer_s)
            for sign in (1, -1)
        )
        return np.asarray((more - less) / 2)

    levers, sizes = np.array(list(_LEVERS)), np.array(list(_LEVERS.values()))
    changes = np.zeros((len(levers) + 1, len(values)))
    changes[range(len(levers)), levers] = sizes
    longer_s = np.append(0 * sizes, _LONGER_S)
    slopes = np.array([slope(*each) for each in zip(changes, longer_s, strict=True)]).T
    room = (np.array([_BOUNDS[at] for at in levers]).T - values[levers]) / sizes
    limits = np.clip(np.c_[room, [-3 * may_shorten, 3]], -3, 3)
    caution = np.eye(len(changes))
    steps = lsq_linear(np.vstack([slopes, caution]), np.append(wanted, 0 * longer_s), limits).x
    return _bounded(values + steps @ changes), float(steps @ longer_s)


def _bounded(values: Array) -> Array:
    for at, bounds in _BOUNDS.items():
        values[at] = np.clip(values[at], *bounds)
    return values


class _Crowding:
    """Flight time against the number inside, hour by hour."""

    def __init__(self, flights: Flights, real_s: Array) -> None:
        self._entry_s, self._hour = flights.entry_s, flights.hour
        inside = number_inside(self._entry_s, real_s)
        self._edges = np.quantile(inside, (1 / 3, 2 / 3))
        self._usual_s = np.polynomial.Polynomial.fit(inside, real_s, min(2, np.ptp(inside)))
        self._real_s, self._counts = self._means_s(real_s)

    def miss_s(self, times_s: Array) -> float:
        return float(np.average(abs(self._means_s(times_s)[0] - self._real_s), None, self._counts))

    def _means_s(self, times_s: Array) -> tuple[Array, Array]:
        inside = number_inside(self._entry_s, times_s)
        cells = 3 * self._hour + np.searchsorted(self._edges, inside)
        counts = np.bincount(cells, minlength=3 * 24)
        return np.bincount(cells, times_s - self._usual_s(inside), 3 * 24) / (counts + 10), counts


def fitted(flights: Flights, real_s: Array, ways: Array, values: Array, free: list[int]) -> Array:
    """The `free` values under which the queue gives `real_s`. Each way's time is moved to suit."""
    values, in_order_s = values.copy(), np.sort(real_s)
    real_traits = traits(flights.entry_s, real_s, flights.queue)

    crowding = _Crowding(flights, real_s)
    days = ((flights.entry_s - flights.entry_s[0]) // DAY).astype(int)

    def misfit() -> float:
        times_s = flights.flown(values)[0]
        times_s += (real_s - times_s).mean()  # Which longer or shorter routes will make good.
        # The energy score, which is least for the right mean and the right spread of each flight.
        score_s = abs(times_s - real_s).mean() - abs(times_s[0] - times_s[1]).mean() / 2
        correlation, quartile_s, median_s = abs(
            traits(flights.entry_s, times_s[0], flights.queue) - real_traits
        )
        distance_s = abs(np.sort(times_s[0]) - in_order_s).mean()
        gaps = quartile_s / real_traits[1] / 2 + median_s / real_traits[2]
        # With little traffic an offset is hardly seen, and stays near 0.
        prior = (
            (values[FIRST_HOUR:] ** 2).sum() + 50 * values[PRESSURE] ** 2 + 500 * values[WIND] ** 2
        )
        days_s = abs(np.bincount(days, times_s.mean(axis=0) - real_s)).sum() / len(real_s)
        return float(
            score_s
            + days_s
            + sum(crowding.miss_s(each) for each in times_s)
            + distance_s
            + 150 * correlation
            + 100 * gaps
            + prior / len(real_s)
        )

    least = np.inf

    def move(change: Array) -> bool:
        nonlocal values, least
        before, values = values, _bounded(values + change)
        if is_better := (trial := misfit()) < least:
            least = trial
        else:
            values = before
        return is_better

    steps = np.diag([_ONE_STEP.get(at, 8.0) for at in range(len(values))])
    # Pressure holds a queue at a length that the others set, so they also move with it.
    others = [each for each in (SPACING, WIND, DISTURBANCE) if each in free]
    directions = [
        *steps[free],
        *(steps[PRESSURE] + sign * steps[each] / 2 for each in others for sign in (1, -1)),
    ]
    # A pattern search with shrinking steps, because the misfit is too rough for gradients.
    for size in np.geomspace(1, 0.15, _PASSES):
        least = misfit()
        for direction in directions * _SWEEPS:
            for sign in (1, -1):
                while move(sign * size * direction):
                    pass
        errors_s = real_s - flights.flown(values)[0].mean(axis=0)
        flights.undelayed_s += errors_s.mean()
        for own in (ways == way for way in np.unique(ways)):
            flights.undelayed_s[own] += (
                0.8 * np.clip(errors_s[own] - errors_s.mean(), -300, 300).sum() / (own.sum() + 3)
            )
    return values
