"""Find the remembered flights that were most like a flight, and the runway in use where it goes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import kernel
from atmsim.units import HOUR, KM
from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame
from atmsim_predictors.trajectory.residual.tracks import (
    ALTITUDE,
    CLIMB_MPS,
    EAST_MPS,
    FLIGHT,
    HAS_ENDED,
    LAST_ASKED_S,
    NORTH_MPS,
    POINT_COUNT,
    ROUTE,
    START_S,
    STEP_S,
    Tracks,
    X,
    Y,
)

SIMILAR_COUNT = 12
SAME_AIRPORT_M = 8 * KM

_CELL_M = 15 * KM
_CELLS_PER_ROW = 1 << 16
_FARTHEST_M = 20 * KM
_NEAREST_AIRPORT_M = 150 * KM
_RUNWAY_SPEED_MPS = 105
# Between two states, a unit of each difference counts as so many metres.
_DIRECTION_M = 9000
_ALTITUDE_M = 1.2
_SPEED_M = 40
_CLIMB_M = 100
# In training, flights that come later stand in for those of other days, once this time has passed.
_HIDDEN_S = HOUR


class Access(NamedTuple):
    """What each question may see of the remembered tracks."""

    flights: Floats
    """The code of its own flight, which it never sees."""
    known_until_s: Floats
    """The time of the latest question whose label is known."""
    counts: NDArray[np.int64]
    """It sees no more than so many of the first flights."""
    shares: Floats
    """The share of the flights that it sees. Training hides some, to stand for less data."""


class Matches(NamedTuple):
    """For each question, rows of the tracks' facts and points; -1 where there is none."""

    flights: NDArray[np.int64]
    """The similar flights, the most similar first."""
    points: NDArray[np.int64]
    """The point of each that is most like the question's state."""
    distances_m: Floats
    landing: NDArray[np.int64]
    """The flight that last landed at the airport to which the question's flight seems bound."""
    takeoff: NDArray[np.int64]
    """The flight that last took off there."""


class Index(NamedTuple):
    """Tracks, with their points sorted into the squares of a grid.

    Horizontal vectors are complex numbers, as in `own_frame`.
    """

    facts: Floats
    points: Floats
    first_points: NDArray[np.int64]
    last_points: NDArray[np.int64]
    has_landed: NDArray[np.bool_]
    took_off: NDArray[np.bool_]
    cells: NDArray[np.int64]
    """In ascending order. The next three arrays have the same order."""
    cell_points: NDArray[np.int64]
    cell_flights: NDArray[np.int64]
    cell_states: Floats
    """Rows of x, y, the direction's east and north, altitude, speed, climb and time."""

    @classmethod
    def of(cls, tracks: Tracks) -> "Index":
        facts, points = tracks
        counts = facts[:, POINT_COUNT].astype(np.int64)
        # The tracks may come from a file, and compiled code does not check its indices.
        if points.shape != (counts.sum(), CLIMB_MPS + 1) or (counts < 2).any():
            raise ValueError("its stored flights are not whole")
        last_points = np.cumsum(counts) - 1
        first_points = last_points + 1 - counts
        speeds_mps = np.maximum(np.hypot(points[:, EAST_MPS], points[:, NORTH_MPS]), 1e-6)
        is_slow = speeds_mps < _RUNWAY_SPEED_MPS
        altitudes_m = points[:, ALTITUDE]
        sank_m = altitudes_m[np.maximum(last_points - 9, first_points)] - altitudes_m[last_points]
        rose_m = altitudes_m[np.minimum(first_points + 9, last_points)] - altitudes_m[first_points]

        flights = np.repeat(np.arange(len(facts)), counts)
        times_s = facts[flights, START_S] + STEP_S * (
            np.arange(len(points)) - first_points[flights]
        )
        cells = _cells(points[:, X], points[:, Y])
        # Past a flight's last question, what it did next is not known.
        usable = np.flatnonzero(times_s <= facts[flights, LAST_ASKED_S])
        order = usable[np.argsort(cells[usable], kind="stable")]
        directions = points[:, [EAST_MPS, NORTH_MPS]] / speeds_mps[:, None]
        states = (points[:, :ALTITUDE], directions, altitudes_m, speeds_mps, points[:, CLIMB_MPS])
        return cls(
            facts=facts,
            points=points,
            first_points=first_points,
            last_points=last_points,
            has_landed=(facts[:, HAS_ENDED] > 0) & is_slow[last_points] & (sank_m > 100),
            took_off=is_slow[first_points] & (rose_m > 250),
            cells=cells[order],
            cell_points=order,
            cell_flights=flights[order],
            cell_states=np.column_stack([*states, times_s])[order],
        )

    def search(self, frame: OwnFrame, routes: Floats, access: Access) -> Matches:
        """`routes` has the code of each question's planned route."""
        size = len(routes)
        matches = Matches(
            flights=np.full((size, SIMILAR_COUNT), -1),
            points=np.full((size, SIMILAR_COUNT), -1),
            distances_m=np.zeros((size, SIMILAR_COUNT)),
            landing=np.full(size, -1),
            takeoff=np.full(size, -1),
        )
        cells = _cells(frame.origin_m.imag, frame.origin_m.real)
        _search(self, frame, cells, routes, access, matches)
        return matches


def _cells(x_m: Floats, y_m: Floats) -> NDArray[np.int64]:
    return np.asarray(y_m // _CELL_M * _CELLS_PER_ROW + x_m // _CELL_M, np.int64)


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
def _search(index: Any, frame: Any, cells: Any, routes: Any, access: Any, matches: Any) -> None:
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
        _nearest_points(index, frame, row, cells[row], until_s, is_shown, distances_m, points)
        found = np.flatnonzero(distances_m < _FARTHEST_M)
        is_known = index.has_landed & is_shown
        for flight in range(count):
            is_known[flight] &= is_seen(facts[flight, LAST_ASKED_S], until_s)

        landing = _airport_ahead(index, frame.origin_m[row], found, distances_m, is_known)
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
        for place, flight in enumerate(found):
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
    frame: Any,
    row: int,
    cell: int,
    known_until_s: float,
    is_shown: Any,
    distances_m: Any,
    points: Any,
) -> None:
    """Fill in each flight's point that is most like one question's state, and how far it is."""
    origin_m = frame.origin_m[row]
    direction = frame.direction[row]
    altitude_m = frame.altitude_m[row]
    speed_mps = frame.speed_mps[row]
    climb_mps = frame.climb_mps[row]
    states = index.cell_states
    flights = index.cell_flights
    squares = distances_m
    squares[:] = _FARTHEST_M**2
    for middle in (cell - _CELLS_PER_ROW, cell, cell + _CELLS_PER_ROW):
        first = np.searchsorted(index.cells, middle - 1)
        for at in range(first, np.searchsorted(index.cells, middle + 2)):
            square = (
                (states[at, 0] - origin_m.imag) ** 2
                + (states[at, 1] - origin_m.real) ** 2
                + (_DIRECTION_M * (states[at, 2] - direction.imag)) ** 2
                + (_DIRECTION_M * (states[at, 3] - direction.real)) ** 2
                + (_ALTITUDE_M * (states[at, 4] - altitude_m)) ** 2
                + (_SPEED_M * (states[at, 5] - speed_mps)) ** 2
                + (_CLIMB_M * (states[at, 6] - climb_mps)) ** 2
            )
            flight = flights[at]
            if (
                square < squares[flight]
                and is_shown[flight]
                and is_seen(states[at, 7], known_until_s)
            ):
                squares[flight] = square
                points[flight] = index.cell_points[at]
    distances_m[:] = np.sqrt(squares)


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
            if distance_m < SAME_AIRPORT_M:
                best = flight
                latest_s = time_s
    return best
