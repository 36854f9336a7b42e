"""Derive the speeds that reports lack, from the past alone. Rows are sorted by flight and time.

A row's chord is the straight line to it from its flight's last row at least 10 s before.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from pyproj import Geod

from atmsim.compiled import Array, kernel
from atmsim.importing.findings import Findings
from atmsim.units import KT, MINUTE

FLYING_FROM_KT = 50
_CHORD_MS = 10_000
_SHORTEST_CHORD_S = 2
_CHORD_COUNT = 7  # ADS-B positions come early or late by tens of metres, so a speed needs several.


class Chords(NamedTuple):
    """For each row, where its chord starts. Early in a flight that is the flight's first row."""

    start_row: Array
    duration_s: Array
    """NaN where it is too short to measure a speed over."""


def find_chords(rows: pl.DataFrame) -> Chords:
    times_ms = rows["timestamp"].dt.epoch("ms").to_numpy()
    start_row = _rows_before(rows["flight"].to_numpy(writable=True), times_ms.copy(), _CHORD_MS)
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


def with_velocities(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The rows with missing ground speeds and tracks derived from the positions."""
    is_lacking = (rows["groundspeed"].is_null() | rows["track"].is_null()).to_numpy()
    if not is_lacking.any():
        return rows
    chords = find_chords(rows)
    is_needed = is_lacking.copy()
    for _ in range(_CHORD_COUNT - 1):
        is_needed[chords.start_row[is_needed]] = True
    measured = np.full((2, len(rows)), np.nan, np.float32)
    measured[:, is_needed] = measure_chords(
        rows["latitude"].to_numpy(), rows["longitude"].to_numpy(), chords, np.flatnonzero(is_needed)
    )
    lacking = np.flatnonzero(is_lacking)
    speeds_kt, tracks_deg = _extrapolate(
        lacking, chords.start_row, chords.duration_s, measured[0], measured[1]
    )
    rows = _fill(rows, "groundspeed", lacking, speeds_kt, findings)
    return _fill(rows, "track", lacking, tracks_deg, findings)


def with_climb_rates(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The rows with missing vertical rates derived, and missing altitudes carried on."""
    known = rows.select("flight", "timestamp", "altitude", "vertical_rate").drop_nulls("altitude")
    if known["vertical_rate"].has_nulls():
        chords = find_chords(known)
        feet = known["altitude"].to_numpy()
        rates = (feet - feet[chords.start_row]) / chords.duration_s * MINUTE
        known_rows = rows["altitude"].is_not_null().arg_true().to_numpy()
        rows = _fill(rows, "vertical_rate", known_rows, rates, findings)
    rows = rows.with_columns(carry_on("altitude"), carry_on("vertical_rate"))
    findings.mended["altitude carried on"] += rows["altitude"].count() - len(known)
    return rows


def carry_on(name: str) -> pl.Expr:
    """The column, with each null replaced by the flight's last value."""
    owner = pl.when(pl.col(name).is_not_null()).then("flight").forward_fill()
    return pl.when(owner == pl.col("flight")).then(pl.col(name).forward_fill()).alias(name)


@kernel
def _rows_before(flights: Array, times: Array, least: int) -> Array:
    before = np.empty(len(flights), np.int32)
    earlier = 0
    for row in range(len(flights)):
        if flights[earlier] != flights[row]:
            earlier = row
        while times[min(earlier + 1, row)] <= times[row] - least:
            earlier += 1
        before[row] = earlier
    return before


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


def _fill(
    rows: pl.DataFrame, name: str, at: Array, values: Array, findings: Findings
) -> pl.DataFrame:
    """Put these values, which are for the rows `at`, where the column is null."""
    derived = np.full(len(rows), np.nan, np.float32)
    derived[at] = values
    column = rows[name].fill_null(pl.Series(derived, nan_to_null=True))
    findings.mended[f"{name} derived"] += column.count() - rows[name].count()
    return rows.with_columns(column)
