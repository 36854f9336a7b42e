"""Remembered tracks, laid out for the search, and what a search is given and finds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim_predictors.trajectory.own_frame import Floats, OwnFrame
from atmsim_predictors.trajectory.residual.search import (
    CELL_M,
    CELLS_PER_ROW,
    SIMILAR_COUNT,
    find_matches,
)
from atmsim_predictors.trajectory.residual.tracks import (
    ALTITUDE,
    CLIMB_MPS,
    EAST_MPS,
    HAS_ENDED,
    LAST_ASKED_S,
    NORTH_MPS,
    POINT_COUNT,
    START_S,
    STEP_S,
    Tracks,
    X,
    Y,
)

_RUNWAY_SPEED_MPS = 105
# Between two states, a unit of each difference counts as so many metres.
_DIRECTION_M = 9000
_ALTITUDE_M = 1.2
_SPEED_M = 40
_CLIMB_M = 100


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
    """In ascending order. The next arrays have the same order."""
    cell_points: NDArray[np.int64]
    cell_flights: NDArray[np.int64]
    cell_times_s: Floats
    cell_states: NDArray[np.float32]
    """As `_search_states` gives them, but with a column for each point."""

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
        x_m, y_m, altitude_m, east_mps, north_mps, climb_mps = points[order].T
        speed_mps = speeds_mps[order]
        direction = (north_mps + 1j * east_mps) / speed_mps
        frame = OwnFrame(y_m + 1j * x_m, direction, speed_mps, altitude_m, climb_mps)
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
            cell_times_s=times_s[order],
            cell_states=_search_states(frame),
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
        states = np.ascontiguousarray(_search_states(frame).T)
        find_matches(self, states, cells, routes, access, matches)
        return matches


def _search_states(frame: OwnFrame) -> NDArray[np.float32]:
    """Coordinates in metres, with a column for each state, in which like states are near."""
    coordinates = (
        frame.origin_m.imag,
        frame.origin_m.real,
        _DIRECTION_M * frame.direction.imag,
        _DIRECTION_M * frame.direction.real,
        _ALTITUDE_M * frame.altitude_m,
        _SPEED_M * frame.speed_mps,
        _CLIMB_M * frame.climb_mps,
    )
    return np.stack(coordinates, dtype=np.float32)


def _cells(x_m: Floats, y_m: Floats) -> NDArray[np.int64]:
    return np.asarray(y_m // CELL_M * CELLS_PER_ROW + x_m // CELL_M, np.int64)
