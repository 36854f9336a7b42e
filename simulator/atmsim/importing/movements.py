"""Find in each flight's sound reports its take-off, its entry into the ring and its landing."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.tables import timestamps, unix_seconds
from atmsim.importing.airports import Airport, Runway, sector
from atmsim.units import FT, KM, KT, NM

_FIELD_M = 4 * KM  # From the reference point or a threshold.
_LAST_HEARD_M = 2 * NM  # Receivers often lose a flight before it lands.
_LOW_M = 400.0  # Pressure altitudes are off by up to 300 m, and low flight is below this.
_FLYING_MPS = 55 * KT
_LONGEST_GAP_S = 120
_THRESHOLD_HEIGHT_M = 50 * FT


class _Track(NamedTuple):
    time_s: Array
    place_m: Array
    height_m: Array
    """Above the field. NaN where it is unknown, which passes every test of height."""
    velocity_mps: Array

    def part(self, rows: slice | Array) -> "_Track":
        return _Track(*(each[rows] for each in self))


def movements(
    reports: pl.DataFrame, flights: int, airport: Airport, ring_m: float
) -> dict[str, Any]:
    """Columns of the flights table. `reports` are sorted by their `flight` number and time."""
    place_m = airport.places_m(reports["latitude"], reports["longitude"])
    altitude_m = reports["sound_altitude"].to_numpy() * FT
    is_close = abs(place_m) < 2 * _FIELD_M + _LAST_HEARD_M
    numbers, elevation_m = reports["flight"].to_numpy(), airport.elevation_m
    if elevation_m is None:
        near_m = altitude_m[(abs(place_m) < _FIELD_M) & ~np.isnan(altitude_m)]
        elevation_m = float(np.quantile(near_m, 0.02)) if len(near_m) else 0.0
    heading = np.exp(1j * np.radians(reports["track"].to_numpy()))
    everything = _Track(
        unix_seconds(reports["timestamp"]),
        place_m,
        altitude_m - elevation_m,
        reports["groundspeed"].to_numpy() * KT * heading,
    )
    times_s = {name: np.full(flights, np.nan) for name in ("takeoff", "entry", "landing")}
    runways, fixes = (np.full(flights, None) for _ in range(2))
    for number in np.unique(numbers[is_close]):
        track = everything.part(
            slice(*np.searchsorted(numbers, np.array([number, number + 1], numbers.dtype)))
        )
        times_s["takeoff"][number] = _takeoff_s(track, airport)
        if landing := _landing(track, airport):
            times_s["landing"][number], runways[number] = landing
            times_s["entry"][number], fixes[number] = _entry(track, ring_m)
    is_arrival, is_departure = ~np.isnan(times_s["landing"]), ~np.isnan(times_s["takeoff"])
    return {
        **{f"{name}_time": timestamps(values) for name, values in times_s.items()},
        "kind": np.select([is_arrival, is_departure], ["arrival", "departure"], "enroute"),
        "runway": runways.tolist(),
        "entry_fix": fixes.tolist(),
    }


def _is_at_field(place_m: Array, airport: Airport) -> Array:
    marks_m = np.array([0, *(each.threshold_m for each in airport.runways)])
    reach_m = np.where(marks_m == 0, _FIELD_M, _FIELD_M / 2)
    return np.asarray((abs(place_m[..., None] - marks_m) < reach_m).any(axis=-1))


def _takeoff_s(track: _Track, airport: Airport) -> float:
    """Its first report at a flying speed, if that is low over the field and it then leaves."""
    flying = np.flatnonzero(abs(track.velocity_mps) > 2 * _FLYING_MPS)
    if not len(flying) or track.height_m[flying[0]] > 2 * _LOW_M:
        return np.nan
    leaves = (abs(track.place_m[flying[0] :]) > 2 * _FIELD_M).any()
    return (
        track.time_s[flying[0]]
        if leaves and _is_at_field(track.place_m[flying[0]], airport)
        else np.nan
    )


def _entry(track: _Track, ring_m: float) -> tuple[float, str | None]:
    """The first crossing inwards: at that time nobody knows whether it will leave again."""
    range_m = abs(track.place_m)
    crossings = np.flatnonzero((range_m[:-1] > ring_m) & (range_m[1:] <= ring_m))
    if not len(crossings) or np.diff(track.time_s)[row := crossings[0]] > _LONGEST_GAP_S:
        return np.nan, None
    share = (range_m[row] - ring_m) / (range_m[row] - range_m[row + 1])
    return track.time_s[row] + share * (track.time_s[row + 1] - track.time_s[row]), sector(
        track.place_m[row]
    )


def _landing(track: _Track, airport: Airport) -> tuple[float, str | None] | None:
    """When it last came over a threshold, if it then stayed; a go-around is no landing."""
    away = np.flatnonzero(~(abs(track.place_m) < 2 * _FIELD_M + _LAST_HEARD_M))
    if not len(away) or away[-1] == len(track.time_s) - 1:
        return None
    track = track.part(slice(away[-1], None))
    finals = [(each, *found) for each in airport.runways if (found := _on_final(track, each))]
    if finals:
        # Of parallel runways, the one whose centre line it is nearest.
        last_s = max(time_s for _, time_s, _ in finals)
        runway, time_s, _ = min(
            finals, key=lambda each: each[2] if each[1] > last_s - 60 else np.inf
        )
        return time_s, runway.name
    return _touchdown(track, airport)


def _on_final(track: _Track, runway: Runway) -> tuple[float, float] | None:
    """The time over this threshold, and how far the flight was from the centre line."""
    offset_m = (track.place_m - runway.threshold_m) / runway.direction
    velocity_mps, to_go_m = track.velocity_mps / runway.direction, -offset_m.real
    (rows,) = np.nonzero(
        (to_go_m > 0)
        & (to_go_m < _LAST_HEARD_M)
        & (abs(offset_m.imag) < 150 + 0.04 * to_go_m)
        & (velocity_mps.real > np.maximum(_FLYING_MPS, 2 * abs(velocity_mps.imag)))
        & ~(track.height_m > _LOW_M + 0.07 * to_go_m)
    )
    if not len(rows):
        return None
    row = rows[-1]
    is_fast = abs(velocity_mps[row:]) > _FLYING_MPS
    overshoots = (offset_m[row:].real > runway.length_m + 500) | (abs(offset_m[row:].imag) > 1000)
    climbs = track.height_m[row:] > track.height_m[row] + 100
    if ((overshoots | climbs) & is_fast).sum() > 2:
        return None
    pace_s_per_m = 1 / velocity_mps[row].real
    if row + 1 < len(to_go_m) and to_go_m[row + 1] <= 0 and is_fast[1]:
        pace_s_per_m = (track.time_s[row + 1] - track.time_s[row]) / (
            to_go_m[row] - to_go_m[row + 1]
        )
    return track.time_s[row] + to_go_m[row] * pace_s_per_m, abs(offset_m[row].imag)


def _touchdown(track: _Track, airport: Airport) -> tuple[float, None] | None:
    """On a runway that is not listed: when it came down through 50 ft, or else was last flying."""
    flying = track.part(abs(track.velocity_mps) > _FLYING_MPS)
    if not len(flying.time_s) or not _is_at_field(flying.place_m[-1], airport):
        return None
    known = flying.part(~np.isnan(flying.height_m))
    if not len(known.time_s):
        return (flying.time_s[-1], None) if flying.time_s[-1] < track.time_s[-1] else None
    ground_m = np.median(known.height_m[-3:])
    above = np.flatnonzero(known.height_m[:-1] > ground_m + _THRESHOLD_HEIGHT_M)
    if ground_m > min(_LOW_M, known.height_m.min() + 50) or not len(above):
        return None
    return known.time_s[above[-1] : above[-1] + 2].mean(), None
