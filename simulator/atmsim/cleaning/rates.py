"""Derive the speeds that reports lack, from the past alone.

A row's chord is the straight line to it from its flight's last row at least 10 s before.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pyproj import Geod

from atmsim.cleaning.reports import FLYING_FROM_KT, Reports
from atmsim.compiled import Array, kernel
from atmsim.units import KT, MINUTE

_CHORD_MS = 10_000
_SHORTEST_CHORD_S = 2
_LONGEST_SILENCE_MS = 30 * MINUTE * 1000  # After this, a flight's chords begin anew.
_CHORD_COUNT = 7  # ADS-B positions come early or late by tens of metres, so a speed needs several.


class Chords(NamedTuple):
    """For each row, where its chord starts. Early in a flight that is the flight's first row."""

    start_row: Array
    duration_s: Array
    """NaN where it is too short to measure a speed over."""


def find_chords(flights: Array, times_ms: Array) -> Chords:
    """The chords of rows that are, for each flight, in order of time."""
    start_row = _chord_starts(_from_zero(flights), np.require(times_ms, np.int64, ("C", "W")))
    duration_s = np.divide(times_ms - times_ms[start_row], 1000, dtype=np.float32)
    duration_s[duration_s < _SHORTEST_CHORD_S] = np.nan
    return Chords(start_row, duration_s)


def measure_chords(
    latitude: Array, longitude: Array, chords: Chords, wanted: Array
) -> tuple[Array, Array]:
    """The speed in knots and the track in degrees along the chords of the wanted rows."""
    # pyproj treats an array of one element as a scalar, so there is always a second.
    start = np.append(chords.start_row[wanted], 0)
    end = np.append(wanted, 0)
    line = Geod(ellps="WGS84").inv(longitude[start], latitude[start], longitude[end], latitude[end])
    _, back_deg, distance_m = np.array(line)[:, :-1]
    return distance_m / chords.duration_s[wanted] / KT, back_deg + 180


class Velocities:
    """Ground speeds and tracks from the positions."""

    def __init__(self) -> None:
        self._past = _Past(_CHORD_COUNT)

    def derive(self, reports: Reports) -> tuple[Array, Array]:
        """For the next reports, the speeds and the tracks. NaN where a report has both already."""
        new = (reports.flight, reports.time_ms, reports.latitude, reports.longitude)
        (_, _, latitude, longitude), chords = self._past.with_rows(new)
        first_new = len(latitude) - len(reports.flight)
        derived = np.full((2, len(reports.flight)), np.nan, np.float32)
        lacking = np.flatnonzero(np.isnan(reports.groundspeed + reports.track))
        if len(lacking):
            is_needed = np.zeros(len(latitude), bool)
            is_needed[first_new + lacking] = True
            for _ in range(_CHORD_COUNT - 1):
                is_needed[chords.start_row[is_needed]] = True
            measured = np.full((2, len(latitude)), np.nan, np.float32)
            needed = np.flatnonzero(is_needed)
            measured[:, needed] = measure_chords(latitude, longitude, chords, needed)
            derived[:, lacking] = _extrapolate(
                first_new + lacking, chords.start_row, chords.duration_s, measured[0], measured[1]
            )
        return derived[0], derived[1]


class ClimbRates:
    """Vertical rates from the altitudes."""

    def __init__(self) -> None:
        self._past = _Past(chord_count=1)

    def derive(self, flights: Array, times_ms: Array, altitude_ft: Array) -> Array:
        """For the next rows, the rates in feet a minute. NaN where there is no altitude."""
        known = np.flatnonzero(~np.isnan(altitude_ft))
        new = (flights[known], times_ms[known], altitude_ft[known])
        (_, _, feet), chords = self._past.with_rows(new)
        rates_fpm = (feet - feet[chords.start_row]) / chords.duration_s * MINUTE
        derived = np.full(len(flights), np.nan, np.float32)
        derived[known] = rates_fpm[len(feet) - len(known) :]
        return derived


class _Past:
    """The rows that the chords of later rows can still reach, going back by `chord_count`."""

    def __init__(self, chord_count: int) -> None:
        self._chord_count = chord_count
        self._columns: Sequence[Array] = ()

    def with_rows(self, new: Sequence[Array]) -> tuple[Sequence[Array], Chords]:
        """Those rows and then new ones, with their chords. Flights and times come first."""
        columns = new
        if self._columns:
            columns = [np.concatenate(pair) for pair in zip(self._columns, new, strict=True)]
        flights, times_ms = columns[:2]
        chords = find_chords(flights, times_ms)
        kept = _still_reached(_from_zero(flights), times_ms, chords.start_row, self._chord_count)
        self._columns = [column[kept] for column in columns]
        return columns, chords


def _from_zero(flights: Array) -> Array:
    """Numbers for the flights that start at 0, so that an array with one item each stays short."""
    first = flights.min() if len(flights) else 0
    return np.subtract(flights, first, dtype=np.int32, casting="unsafe")


@kernel
def _chord_starts(flights: Array, times_ms: Array) -> Array:
    starts = np.empty(len(flights), np.int32)
    following = np.empty(len(flights), np.int32)  # Each row's next one of the same flight.
    latest = np.full(flights.max() + 1 if len(flights) else 0, -1)
    for row, flight in enumerate(flights):
        before = latest[flight]
        latest[flight] = row
        start = row
        if before >= 0 and times_ms[row] - times_ms[before] <= _LONGEST_SILENCE_MS:
            following[before] = row
            start = starts[before]
            while times_ms[following[start]] <= times_ms[row] - _CHORD_MS:
                start = following[start]
        starts[row] = start
    return starts


@kernel
def _still_reached(flights: Array, times_ms: Array, starts: Array, chord_count: int) -> Array:
    """The rows from so many chords before each flight's last one, unless that is long past."""
    if not len(flights):
        return np.zeros(0, np.int64)
    first_rows = np.full(flights.max() + 1, len(flights))
    silent_until_ms = times_ms.max() - _LONGEST_SILENCE_MS
    for row, flight in enumerate(flights):
        if times_ms[row] >= silent_until_ms:
            first_rows[flight] = row
    for _ in range(chord_count):
        for flight, row in enumerate(first_rows):
            if row < len(flights):
                first_rows[flight] = starts[row]
    return np.flatnonzero(np.arange(len(flights)) >= first_rows[flights])


@kernel
def _extrapolate(
    rows: Array, start_row: Array, duration_s: Array, speeds_kt: Array, tracks_deg: Array
) -> Array:
    """The speeds and tracks at these rows.

    A chord tells of its middle, so the trend of the last few is carried on to its end.
    """
    present = np.full((2, len(rows)), np.nan, np.float32)
    for at, last in enumerate(rows):
        if np.isnan(duration_s[last]):
            continue
        row = last
        age_s = 0.0
        count = 0
        # Weighted sums for a straight-line fit of speed against age.
        weights = ages = squares = speeds = products = 0.0
        while count < _CHORD_COUNT and not np.isnan(duration_s[row]):
            # These weights make it a parabola through the distances flown.
            weight = (count + 1) * (_CHORD_COUNT - count)
            middle_s = age_s + duration_s[row] / 2
            weights += weight
            ages += weight * middle_s
            squares += weight * middle_s**2
            speeds += weight * speeds_kt[row]
            products += weight * middle_s * speeds_kt[row]
            age_s += duration_s[row]
            row = start_row[row]
            count += 1
        speed_kt = speeds_kt[last]
        turn_deg = 0.0
        if count > 2 and speed_kt >= FLYING_FROM_KT:
            speed_kt = max((squares * speeds - ages * products) / (weights * squares - ages**2), 0)
            previous = start_row[last]
            turned_deg = (tracks_deg[last] - tracks_deg[previous] + 180) % 360 - 180
            turn_deg = turned_deg * duration_s[last] / (duration_s[last] + duration_s[previous])
        present[0, at] = speed_kt
        present[1, at] = (tracks_deg[last] + turn_deg) % 360
    return present
