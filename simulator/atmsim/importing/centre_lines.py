"""Find the straight lines along which arrivals come down to an airport."""

from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.importing.airfield import LOW_M, Reports
from atmsim.units import KM

FEW_FLIGHTS = 3
"""Fewer flights than this may all be odd ones."""

_LAST_REPORT_WITHIN_M = 14 * KM
_LEAST_DROP_M = 60
_LEAST_LENGTH_M = 2 * KM
_LONGEST_STRETCH_S = 130
_MOST_SEEDS = 100
_MOST_LINES = 40
_NARROWEST_M = 100
_WIDEST_M = 500


class Descents(NamedTuple):
    """For each flight that ends near the airport, the last stretch of its descent."""

    time_s: Array
    start_m: Array
    """The place of the last report that is well above and behind the end."""
    start_altitude_m: Array
    end_m: Array
    """The place of the last report at a flying speed."""
    end_altitude_m: Array
    speed_mps: Array
    earlier_slope: Array
    """Of the stretch before, which cannot include a roll along the runway. NaN if there is none."""
    ground_m: Array
    """The altitude that the flight itself gave on the ground; NaN if it gave none."""

    @property
    def size(self) -> int:
        return len(self.time_s)

    @property
    def slope(self) -> Array:
        drop_m = self.start_altitude_m - self.end_altitude_m
        return np.asarray(drop_m / abs(self.end_m - self.start_m))

    def take(self, rows: Array) -> "Descents":
        return Descents(*(each[rows] for each in self))


class Line(NamedTuple):
    """An extended centre line, in the direction of landing."""

    point_m: complex
    direction: complex

    def offsets_m(self, place_m: Array) -> Array:
        """These places as metres along the line + i metres to the right of it."""
        return np.asarray((place_m - self.point_m) / self.direction)


def last_descents(reports: Reports, near: Reports, elevation_m: float) -> Descents:
    """The descents of all flights. `near` holds the reports that are low and near the airport."""
    flights = np.unique(near.flight)
    last_rows = np.searchsorted(reports.flight, flights, "right") - 1
    flights = flights[abs(reports.place_m[last_rows]) < _LAST_REPORT_WITHIN_M]
    starts = np.searchsorted(near.flight, flights)
    ends = np.searchsorted(near.flight, flights, "right")
    found = []
    for start, end in zip(starts, ends, strict=True):
        descent = _last_descent(near.take(slice(start, end)), elevation_m)
        if descent:
            found.append(descent)
    columns = list(zip(*found, strict=True)) or [()] * len(Descents._fields)
    return Descents(*map(np.array, columns))


def _last_descent(track: Reports, elevation_m: float) -> tuple[complex, ...] | None:
    """One flight's values of `Descents`, if it ends in a descent."""
    flying = np.flatnonzero(track.is_flying & ~np.isnan(track.altitude_m))
    if len(flying) < 2:
        return None
    end = flying[-1]
    start = _stretch_start(track, flying, end)
    if start is None or track.altitude_m[end] > elevation_m + 2 * LOW_M:
        return None
    earlier = _stretch_start(track, flying[flying < start], start)
    length_m = abs(track.place_m[end] - track.place_m[start])
    return (
        track.time_s[end],
        track.place_m[start],
        track.altitude_m[start],
        track.place_m[end],
        track.altitude_m[end],
        length_m / (track.time_s[end] - track.time_s[start]),
        np.nan if earlier is None else _slope(track, earlier, start),
        np.fmin.reduce(track.altitude_m[end + 1 : end + 6], initial=np.nan),
    )


def _stretch_start(track: Reports, rows: Array, end: int) -> int | None:
    """The last of these rows that is well above and behind the end, if that is recent."""
    is_above = track.altitude_m[rows] > track.altitude_m[end] + _LEAST_DROP_M
    is_behind = abs(track.place_m[rows] - track.place_m[end]) > _LEAST_LENGTH_M
    is_recent = track.time_s[rows] >= track.time_s[end] - _LONGEST_STRETCH_S
    found = rows[is_above & is_behind & is_recent]
    return int(found[-1]) if len(found) else None


def _slope(track: Reports, start: int, end: int) -> float:
    drop_m = track.altitude_m[start] - track.altitude_m[end]
    return float(drop_m / abs(track.place_m[end] - track.place_m[start]))


def line_width_m(descents: Descents) -> float:
    """How far a descent may lie from its centre line, given how much the busiest one's scatter."""
    line = _busiest_line(descents, _NARROWEST_M)
    own = descents.take(_is_on(line, descents, _NARROWEST_M))
    scatter_m = np.median(abs(line.offsets_m(own.end_m).imag)) if own.size else 0
    return float(np.clip(12 * scatter_m, _NARROWEST_M, _WIDEST_M))


def centre_lines(descents: Descents, width_m: float) -> list[tuple[Line, Descents]]:
    """The lines that the descents follow, each with its own descents, the busiest first."""
    lines: list[tuple[Line, Descents]] = []
    while descents.size and len(lines) < _MOST_LINES:
        line = _busiest_line(descents, width_m)
        is_own = _is_on(line, descents, width_m)
        if not is_own.any():
            break
        lines.append((line, descents.take(is_own)))
        descents = descents.take(~is_own)
    return lines


def _busiest_line(descents: Descents, width_m: float) -> Line:
    """Each of some descents is tried as a line, and the best is fitted to those that follow it."""
    stride = 1 + descents.size // _MOST_SEEDS
    seeds = [
        Line(end_m, (end_m - start_m) / abs(end_m - start_m))
        for start_m, end_m in zip(descents.start_m[::stride], descents.end_m[::stride], strict=True)
    ]
    seed = max(seeds, key=lambda line: _is_on(line, descents, width_m / 2).sum())
    own = descents.take(_is_on(seed, descents, width_m))
    start_m = seed.offsets_m(own.start_m)
    end_m = seed.offsets_m(own.end_m)
    turn = np.exp(1j * np.median(np.angle(end_m - start_m)))
    direction = seed.direction * turn
    aside_m = np.median((end_m / turn).imag)
    return Line(seed.point_m + 1j * aside_m * direction, direction)


def _is_on(line: Line, descents: Descents, within_m: float) -> Array:
    start_m = line.offsets_m(descents.start_m)
    end_m = line.offsets_m(descents.end_m)
    is_along = abs(np.angle(end_m - start_m, deg=True)) < 3
    return np.asarray(is_along & (abs(end_m.imag) < within_m))
