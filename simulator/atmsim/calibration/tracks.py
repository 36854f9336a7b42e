"""Recorded tracks as smooth lines, from which the way that flights are flown can be measured.

Positions are complex numbers, north + i east.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import shapely
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.ndimage import gaussian_filter1d

from atmsim.calibration.arrival_log import positions_m, reports_between
from atmsim.compiled import Array
from atmsim.geometry import LocalFrame
from atmsim.scenario.airspace import Runway
from atmsim.units import FT

STEP_S = 5.0

_SMOOTHING_S = 10.0
_FEWEST_REPORTS = 20
_SHORTEST_TRACK_S = 120.0
_CORNER_TOLERANCE_M = 1200.0
_POINTS_TO_COMPARE = 30
_MOST_TO_COMPARE = 100


@dataclass(frozen=True, eq=False)
class Track:
    """A flight's smoothed position and altitude, every `STEP_S`. Unknown altitudes are NaN."""

    place_m: Array
    altitude_m: Array

    @cached_property
    def flown_m(self) -> Array:
        """The distance along the track from its start to each point."""
        return np.append(0.0, np.cumsum(abs(np.diff(self.place_m))))

    @property
    def length_m(self) -> float:
        return float(self.flown_m[-1])

    @property
    def to_go_m(self) -> Array:
        return np.asarray(self.length_m - self.flown_m)

    @property
    def velocity_mps(self) -> Array:
        return np.asarray(np.gradient(self.place_m, STEP_S))

    @property
    def climb_mps(self) -> Array:
        return np.asarray(np.gradient(self.altitude_m, STEP_S))

    @property
    def has_loop(self) -> bool:
        """Whether it turns through a whole circle, as in a hold or after a go-around."""
        return bool(np.ptp(np.unwrap(np.angle(self.velocity_mps))) > 1.8 * np.pi)

    def at(self, flown_m: Array) -> Array:
        """Its positions at these distances from its start."""
        return np.asarray(np.interp(flown_m, self.flown_m, self.place_m))

    def part(self, rows: slice) -> "Track":
        return Track(self.place_m[rows], self.altitude_m[rows])

    def seen_from(self, runway: Runway, frame: LocalFrame) -> "Track":
        """The same track from a runway's threshold, with the runway along the real axis."""
        threshold_m, direction = runway_axis(runway, frame)
        return Track((self.place_m - threshold_m) / direction, self.altitude_m)

    def corners_m(self, from_m: float, to_m: float) -> list[complex]:
        """The ends of the straight legs that follow it between two distances from its start."""
        line = _line(self.at(np.linspace(from_m, to_m, 200))).simplify(_CORNER_TOLERANCE_M)
        return [complex(real, imag) for real, imag in line.coords]

    def distances_from_m(self, other: "Track") -> Array:
        """How far each of its points lies from another track."""
        points = shapely.points(self.place_m.real, self.place_m.imag)
        return np.asarray(shapely.distance(points, _line(other.place_m).simplify(20)))


def runway_axis(runway: Runway, frame: LocalFrame) -> tuple[complex, complex]:
    """The position of a runway's threshold, and its direction as a number of length 1."""
    x_m, y_m = runway.in_frame(frame)
    return complex(y_m, x_m), complex(np.exp(1j * np.radians(runway.heading_deg)))


def read_tracks(table: pl.LazyFrame, spans: pl.DataFrame, frame: LocalFrame) -> dict[str, Track]:
    """Tracks by flight id, from the `start_s` to the `end_s` that `spans` has for each flight.

    A flight with only a few reports in that time is left out.
    """
    reports = reports_between(table.drop_nulls(["latitude", "longitude"]), spans, frame)
    tracks = {}
    for (flight_id,), own in reports.group_by("flight_id", maintain_order=True):
        reported_s = own["timestamp"].dt.epoch("ms").to_numpy() / 1000
        if len(own) < _FEWEST_REPORTS or np.ptp(reported_s) < _SHORTEST_TRACK_S:
            continue
        times_s = np.arange(reported_s[0], reported_s[-1], 1.0)
        place_m = np.interp(times_s, reported_s, positions_m(own))
        reported_m = own["altitude"].cast(pl.Float64).to_numpy() * FT
        is_known = np.isfinite(reported_m)
        altitude_m = np.full(len(times_s), np.nan)
        if is_known.any():
            altitude_m = np.interp(times_s, reported_s[is_known], reported_m[is_known])
        tracks[str(flight_id)] = Track(_smoothed(place_m), _smoothed(altitude_m))
    return tracks


def central_track(tracks: Sequence[Track]) -> Track:
    """The track that lies nearest to the others, and so is the likeliest to follow a route."""
    tracks = tracks[:: 1 + len(tracks) // _MOST_TO_COMPARE]
    places_m = _comparable_places_m(tracks)
    apart_m = abs(places_m[:, None] - places_m).mean(axis=2)
    return tracks[int(np.sqrt(apart_m).sum(axis=1).argmin())]


def group_alike(tracks: Sequence[Track], count: int) -> list[list[Track]]:
    """The tracks in at most this many groups that each go much the same way, largest first."""
    if count < 2:
        return [list(tracks)]
    places_m = _comparable_places_m(tracks)
    tree = linkage(np.hstack([places_m.real, places_m.imag]), method="ward")
    labels = fcluster(tree, count, criterion="maxclust")
    groups = [
        [tracks[row] for row in np.flatnonzero(labels == label).tolist()]
        for label in np.unique(labels)
    ]
    return sorted(groups, key=len, reverse=True)


def _comparable_places_m(tracks: Sequence[Track]) -> Array:
    """A row for each track, with its positions at the same shares of the way."""
    shares = np.linspace(0, 1, _POINTS_TO_COMPARE)
    return np.array([track.at(shares * track.length_m) for track in tracks])


def _smoothed(each_second: Array) -> Array:
    """Values for each second become smooth ones for each step. The ends keep their trend."""
    reach = int(4 * _SMOOTHING_S)
    padded = np.pad(each_second, reach, mode="reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, _SMOOTHING_S)[reach : -reach : int(STEP_S)])


def _line(places_m: Array) -> shapely.LineString:
    return shapely.LineString(np.column_stack([places_m.real, places_m.imag]))
