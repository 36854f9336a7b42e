"""Find the remembered flights that were most like a flight, and the runway in use where it goes."""

from typing import Any

import numpy as np

from atmsim.api import kernel
from atmsim.units import HOUR, KM
from atmsim_predictors.trajectory.residual.tracks import (
    EAST_MPS,
    FLIGHT,
    LAST_ASKED_S,
    NORTH_MPS,
    ROUTE,
    START_S,
    STEP_S,
    X,
    Y,
)

SIMILAR_COUNT = 12
CELL_M = 15 * KM
CELLS_PER_ROW = 1 << 16

_SAME_AIRPORT_M = 8 * KM
_FARTHEST_M = 20 * KM
_NEAREST_AIRPORT_M = 150 * KM
# In training, flights that come later stand in for those of other days, once this time has passed.
_HIDDEN_S = HOUR


@kernel
def place_m(points: Any, point: int) -> complex:
    return complex(points[point, Y], points[point, X])


@kernel
def velocity_mps(points: Any, point: int) -> complex:
    return complex(points[point, NORTH_MPS], points[point, EAST_MPS])


@kernel
def freshness(time_s: float, known_until_s: float, lasts_s: float) -> float:
    """1 for what has only just become known, falling to 0 for what is old or of another day."""
    return np.exp((time_s - known_until_s) / lasts_s) if time_s <= known_until_s else 0.0


@kernel
def is_seen(time_s: float, known_until_s: float) -> bool:
    return not known_until_s < time_s < known_until_s + _HIDDEN_S


@kernel
def runway_likeness(points: Any, one: int, other: int) -> float:
    """From two last points: 1 for one runway, less for a parallel, and -1 for the opposite way."""
    one_mps = velocity_mps(points, one)
    direction = one_mps / (abs(one_mps) + 1e-6)
    aside_m = ((place_m(points, other) - place_m(points, one)) * direction.conjugate()).imag
    turn = velocity_mps(points, other) * direction.conjugate()
    alignment = turn.real / (abs(turn) + 1e-6)
    return alignment - 0.3 * max(alignment, 0) * min(abs(aside_m) / KM, 1)


@kernel
def find_matches(
    index: Any, states: Any, cells: Any, routes: Any, access: Any, matches: Any
) -> None:
    """Fill in `matches`. The arguments are described in the module `index`."""
    facts = index.facts
    count = len(facts)
    # These arrays serve every question in turn, with an entry for each remembered flight.
    is_shown = np.zeros(count, np.bool_)
    distances_m = np.zeros(count)
    points = np.zeros(count, np.int64)
    for row in range(len(cells)):
        own = access.flights[row]
        until_s = access.known_until_s[row]
        for flight in range(count):
            draw = (0.618034 * flight + 1e-6 * own) % 1
            is_shown[flight] = facts[flight, FLIGHT] != own and draw < access.shares[row]
        is_shown[access.counts[row] :] = False
        _nearest_points(index, states[row], cells[row], until_s, is_shown, distances_m, points)
        found = np.flatnonzero(distances_m < _FARTHEST_M)
        is_known = index.has_landed & is_shown
        for flight in range(count):
            is_known[flight] &= is_seen(facts[flight, LAST_ASKED_S], until_s)

        origin_m = complex(states[row, Y], states[row, X])
        landing = _airport_ahead(index, origin_m, found, distances_m, is_known)
        runway_freshness = 0.0
        if landing >= 0:
            airport_m = place_m(index.points, index.last_points[landing])
            latest = _latest(index, index.last_points, LAST_ASKED_S, is_known, airport_m, until_s)
            landing = latest if latest >= 0 else landing
            matches.landing[row] = landing
            runway_freshness = freshness(facts[landing, LAST_ASKED_S], until_s, 6 * HOUR)
            left = index.took_off & is_shown
            takeoff = _latest(index, index.first_points, START_S, left, airport_m, until_s)
            matches.takeoff[row] = takeoff

        # Flights of today, to today's runway, and with the same plan are worth a longer look.
        costs = distances_m[found] + 1500
        for place in range(len(found)):
            flight = int(found[place])
            start_s = facts[flight, START_S]
            time_s = start_s + STEP_S * (points[flight] - index.first_points[flight])
            costs[place] *= 1 - 0.6 * freshness(time_s, until_s, 3 * HOUR)
            if routes[row] and facts[flight, ROUTE] != routes[row]:
                costs[place] *= 2
            if is_known[flight]:
                ends = (index.last_points[landing], index.last_points[flight])
                unlikeness = min(1 - runway_likeness(index.points, ends[0], ends[1]), 1)
                costs[place] *= 1 + runway_freshness * unlikeness
        for place in range(min(len(found), SIMILAR_COUNT)):
            cheapest = costs.argmin()
            costs[cheapest] = np.inf
            flight = int(found[cheapest])
            matches.flights[row, place] = flight
            matches.points[row, place] = points[flight]
            matches.distances_m[row, place] = distances_m[flight]


@kernel
def _nearest_points(
    index: Any,
    state: Any,
    cell: int,
    known_until_s: float,
    is_shown: Any,
    distances_m: Any,
    points: Any,
) -> None:
    """Fill in each flight's point that is most like one question's state, and how far it is."""
    least_squares = distances_m
    least_squares[:] = _FARTHEST_M**2
    for middle in (cell - CELLS_PER_ROW, cell, cell + CELLS_PER_ROW):
        first = np.searchsorted(index.cells, middle - 1)
        end = np.searchsorted(index.cells, middle + 2)
        squares = np.zeros(end - first, np.float32)
        for axis, own in enumerate(state):
            others = index.cell_states[axis, first:end]
            for at in range(len(squares)):
                squares[at] += (others[at] - own) * (others[at] - own)
        flights = index.cell_flights[first:end]
        for at in range(len(squares)):
            flight = flights[at]
            if squares[at] >= least_squares[flight] or not is_shown[flight]:
                continue
            if is_seen(index.cell_times_s[first + at], known_until_s):
                least_squares[flight] = squares[at]
                points[flight] = index.cell_points[first + at]
    distances_m[:] = np.sqrt(least_squares)


@kernel
def _airport_ahead(
    index: Any, origin_m: complex, found: Any, distances_m: Any, has_landed: Any
) -> int:
    """The most similar flight that landed, or else the one that landed nearest; or -1."""
    best = -1
    least_m = np.inf
    for flight in found:
        if has_landed[flight] and distances_m[flight] < least_m:
            best = flight
            least_m = distances_m[flight]
    if best >= 0:
        return best
    least_m = _NEAREST_AIRPORT_M
    for flight in np.flatnonzero(has_landed):
        distance_m = abs(place_m(index.points, index.last_points[flight]) - origin_m)
        if distance_m < least_m:
            best = int(flight)
            least_m = distance_m
    return best


@kernel
def _latest(
    index: Any, ends: Any, time_fact: int, is_candidate: Any, airport_m: complex, until_s: float
) -> int:
    """The latest candidate of the last day whose point in `ends` is at an airport; or -1."""
    best = -1
    latest_s = until_s - 24 * HOUR
    for flight in range(len(ends)):
        time_s = index.facts[flight, time_fact]
        if is_candidate[flight] and latest_s < time_s <= until_s:
            distance_m = abs(place_m(index.points, ends[flight]) - airport_m)
            if distance_m < _SAME_AIRPORT_M:
                best = flight
                latest_s = time_s
    return best
