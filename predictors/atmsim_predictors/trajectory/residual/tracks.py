"""The tracks of earlier flights, which `trajectory.residual` remembers and looks up.

A track is rebuilt from a flight's questions and their labels, which between them cover its way.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import HOUR
from atmsim_predictors.trajectory.own_frame import HISTORY_COLUMNS, Floats, horizons_s

STEP_S = 10.0
MOST_POINTS = 200_000

# The columns of a point, and of a flight's facts.
X, Y, ALTITUDE, EAST_MPS, NORTH_MPS, CLIMB_MPS = range(6)
FLIGHT, ROUTE, AIRLINE, START_S, LAST_ASKED_S, HAS_ENDED, POINT_COUNT = range(7)
FACT_COUNT = 7

_FEWEST_POINTS = 4


class Tracks(NamedTuple):
    """The tracks of some flights, laid end to end."""

    facts: Floats
    """A row for each flight. Names are stored as numbers, by `name_codes`."""
    points: Floats
    """A row for each 10 s of each flight."""

    @classmethod
    def none(cls) -> "Tracks":
        return cls(np.zeros((0, FACT_COUNT)), np.zeros((0, CLIMB_MPS + 1)))

    @classmethod
    def of(cls, questions: Questions, labels: Floats) -> "Tracks":
        """The tracks of the flights that these questions are about, in order of their starts."""
        tracks = [_as_track(sighting) for sighting in _sightings(questions, labels)]
        return cls.join(sorted(tracks, key=lambda track: track.facts[:, START_S].sum()))

    @classmethod
    def join(cls, parts: Iterable["Tracks"]) -> "Tracks":
        everything = [cls.none(), *parts]
        facts = np.concatenate([each.facts for each in everything])
        return cls(facts, np.concatenate([each.points for each in everything]))

    def last_ones(self) -> "Tracks":
        """As many of the last flights as may be kept."""
        points_from_here = np.cumsum(self.facts[::-1, POINT_COUNT])[::-1]
        facts = self.facts[points_from_here <= MOST_POINTS]
        first_point = len(self.points) - int(facts[:, POINT_COUNT].sum())
        return Tracks(facts, self.points[first_point:])

    def periods(self) -> list["Tracks"]:
        """Consecutive parts, each about as large as what may be kept. There is at least one."""
        count = max(round(len(self.points) / MOST_POINTS), 1)
        facts = np.array_split(self.facts, count)
        sizes = [int(each[:, POINT_COUNT].sum()) for each in facts]
        points = np.split(self.points, np.cumsum(sizes)[:-1])
        return [Tracks(*part) for part in zip(facts, points, strict=True)]

    def long_ago(self) -> "Tracks":
        """The same tracks, as flights of no particular day, which say nothing of today's wind."""
        facts = self.facts.copy()
        facts[:, FLIGHT] = 0  # Simulated flights of other days have the same ids.
        facts[:, LAST_ASKED_S] -= facts[:, START_S]
        facts[:, START_S] = 0
        return Tracks(facts, self.points)


class RecentFlights:
    """The tracks of the flights that are scored, which grow as their labels are released."""

    def __init__(self) -> None:
        self.last_asked_s = -np.inf
        """The time of the latest question whose label has come."""
        self._under_way: dict[float, _Sighting] = {}
        self._tracks: dict[float, Tracks] = {}

    def add(self, questions: Questions, labels: Floats) -> None:
        self.last_asked_s = questions["time_s"].max()
        for sighting in _sightings(questions, labels):
            flight = sighting.facts[FLIGHT]
            if flight in self._under_way:
                earlier = self._under_way[flight]
                labelled = _known(np.vstack([earlier.labelled, sighting.labelled]))
                reported = _known(np.vstack([earlier.reported, sighting.reported]))
                sighting = _Sighting(sighting.facts, labelled, reported)
            self._under_way[flight] = sighting
            self._tracks[flight] = _as_track(sighting)
        self._forget()

    def tracks(self) -> Tracks:
        return Tracks.join(self._tracks.values())

    def _forget(self) -> None:
        silent_since_s = self.last_asked_s - HOUR
        for flight, sighting in list(self._under_way.items()):
            if sighting.facts[LAST_ASKED_S] < silent_since_s:
                del self._under_way[flight]
        excess = sum(len(each.points) for each in self._tracks.values()) - MOST_POINTS
        while excess > 0:
            oldest = next(iter(self._tracks))
            excess -= len(self._tracks.pop(oldest).points)


def name_codes(names: NDArray[Any]) -> Floats:
    """A number for each name, the same in every process. An empty name has 0.

    >>> name_codes(np.array(["", "SAS", "SAS"], object)).tolist()
    [0.0, 2327525361.0, 2327525361.0]
    """
    codes = {name: zlib.crc32(name.encode()) for name in set(names)}
    return np.array([codes[name] for name in names], float)


class _Sighting(NamedTuple):
    """What some questions and their labels show of one flight."""

    facts: Floats
    labelled: Floats
    """Rows of time, x, y and altitude, in any order."""
    reported: Floats
    """The same from its reports, which have more noise, and only fill the gaps between labels."""


def _sightings(questions: Questions, labels: Floats) -> Iterator[_Sighting]:
    times_s = questions["time_s"]
    labelled = np.dstack([times_s[:, None] + horizons_s(questions), labels])
    reported = np.dstack([questions.history[name][:, ::-2] for name in HISTORY_COLUMNS])

    facts = np.zeros((len(questions), FACT_COUNT))
    facts[:, FLIGHT] = name_codes(questions["flight_id"])
    facts[:, ROUTE] = name_codes(questions["planned_route"])
    facts[:, AIRLINE] = name_codes(questions["airline"])
    facts[:, LAST_ASKED_S] = times_s
    facts[:, HAS_ENDED] = np.isnan(labels[:, -1, X])

    order = np.lexsort((times_s, facts[:, FLIGHT]))
    for rows in np.split(order, np.flatnonzero(np.diff(facts[order, FLIGHT])) + 1):
        yield _Sighting(facts[rows[-1]], _known(labelled[rows]), _known(reported[rows]))


def _known(positions: Floats) -> Floats:
    """One row for each time that has a position, in order. An unknown altitude is 0."""
    positions = positions.reshape(-1, 4)
    positions = positions[~np.isnan(positions[:, 1])]
    _, rows = np.unique(positions[:, 0], return_index=True)
    return np.asarray(np.nan_to_num(positions[rows]))


def _as_track(sighting: _Sighting) -> Tracks:
    """The flight's track at even steps, or none if it is too short."""
    labelled_s = np.concatenate([[-np.inf], sighting.labelled[:, 0], [np.inf]])
    gaps_s = np.diff(labelled_s)[np.searchsorted(labelled_s, sighting.reported[:, 0]) - 1]
    known = _known(np.vstack([sighting.labelled, sighting.reported[gaps_s > 1.5 * STEP_S]]))
    times_s = known[:, 0]
    count = int((times_s[-1] - times_s[0]) // STEP_S) + 1
    if count < _FEWEST_POINTS:
        return Tracks.none()
    even_s = times_s[-1] - STEP_S * np.arange(count)[::-1]
    positions_m = np.column_stack([np.interp(even_s, times_s, axis) for axis in known.T[1:]])
    velocities_mps = np.gradient(positions_m, STEP_S, axis=0)
    facts = sighting.facts.copy()
    facts[START_S] = even_s[0]
    facts[POINT_COUNT] = count
    return Tracks(facts[None], np.hstack([positions_m, velocities_mps]))
