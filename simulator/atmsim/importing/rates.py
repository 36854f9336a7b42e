"""Derive the speeds that reports lack, from the past alone. Rows are sorted by flight and time."""

import numpy as np
import polars as pl
from pyproj import Geod

from atmsim.compiled import Array, kernel
from atmsim.errors import InputError
from atmsim.importing.options import Findings
from atmsim.units import KT, MINUTE

FLYING_FROM_KT = 50
_CHORD_S, _SHORTEST_CHORD_S = 10, 2
_CHORDS = 7  # ADS-B positions come early or late by tens of metres, so a speed needs several.


def with_velocities(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    is_lacking = (rows["groundspeed"].is_null() | rows["track"].is_null()).to_numpy()
    if not is_lacking.any():
        return rows
    (before, elapsed_s), is_needed = _chords(rows), is_lacking.copy()
    for _ in range(_CHORDS - 1):
        is_needed[before[is_needed]] = True
    chords = np.full((2, len(rows)), np.nan, np.float32)
    chords[:, is_needed] = _measured(rows, np.flatnonzero(is_needed), before, elapsed_s)
    lacking = np.flatnonzero(is_lacking)
    for name, values in zip(
        ("groundspeed", "track"), _present(lacking, before, elapsed_s, *chords), strict=True
    ):
        rows = _filled(rows, name, lacking, values, findings)
    return rows


def with_climb_rates(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Missing rates are derived, and then a hole in the altitudes takes the last one."""
    has_altitude = rows["altitude"].is_not_null().arg_true().to_numpy()
    known = rows.select("flight", "timestamp", "altitude", "vertical_rate").drop_nulls("altitude")
    if known["vertical_rate"].has_nulls():
        (before, elapsed_s), feet = _chords(known), known["altitude"].to_numpy()
        rates = (feet - feet[before]) / elapsed_s * MINUTE
        rows = _filled(rows, "vertical_rate", has_altitude, rates, findings)
    rows = rows.with_columns(carried_on("altitude"), carried_on("vertical_rate"))
    findings.mended["altitude carried on"] += rows["altitude"].count() - len(known)
    return rows


def carried_on(name: str) -> pl.Expr:
    """The column, with a hole filled by the flight's last value."""
    owner = pl.when(pl.col(name).is_not_null()).then("flight").forward_fill()
    return pl.when(owner == pl.col("flight")).then(pl.col(name).forward_fill()).alias(name)


def check_speeds(rows: pl.DataFrame) -> None:
    """A wrong unit would otherwise pass unseen."""
    moving = (rows["groundspeed"] > FLYING_FROM_KT).arg_true().to_numpy()
    sample = moving[:: 1 + len(moving) // 10_000]
    ratios = _measured(rows, sample, *_chords(rows))[0] / rows["groundspeed"].to_numpy()[sample]
    ratios = ratios[~np.isnan(ratios)]
    if len(ratios) >= 20 and not 0.7 < (ratio := np.median(ratios)) < 1.4:
        raise InputError(
            f"the positions move {ratio:.2f} times as fast as the ground speeds say. Give their "
            "unit, as in --unit groundspeed=m/s, or see whether latitude and longitude are swapped"
        )


def _chords(rows: pl.DataFrame) -> tuple[Array, Array]:
    """For each row, the flight's last row at least 10 s before, or its first; and the seconds."""
    times_ms = rows["timestamp"].dt.epoch("ms").to_numpy()
    before = _rows_before(rows["flight"].to_numpy(writable=True), times_ms.copy(), 1000 * _CHORD_S)
    elapsed_s = np.divide(times_ms - times_ms[before], 1000, dtype=np.float32)
    elapsed_s[elapsed_s < _SHORTEST_CHORD_S] = np.nan
    return before, elapsed_s


@kernel
def _rows_before(flights: Array, times: Array, least: int) -> Array:
    before, earlier = np.empty(len(flights), np.int32), 0
    for row in range(len(flights)):
        if flights[earlier] != flights[row]:
            earlier = row
        while times[min(earlier + 1, row)] <= times[row] - least:
            earlier += 1
        before[row] = earlier
    return before


def _measured(
    rows: pl.DataFrame, wanted: Array, before: Array, elapsed_s: Array
) -> tuple[Array, Array]:
    """The speed and the track along these rows' chords."""
    north, east = rows["latitude"].to_numpy(), rows["longitude"].to_numpy()
    # pyproj treats an array of one element as a scalar, so there is always a second.
    a, b = np.append(before[wanted], 0), np.append(wanted, 0)
    _, back_deg, distance_m = np.array(
        Geod(ellps="WGS84").inv(east[a], north[a], east[b], north[b])
    )[:, :-1]
    return distance_m / elapsed_s[wanted] / KT, back_deg + 180


@kernel
def _present(
    rows: Array, before: Array, elapsed_s: Array, speeds_kt: Array, tracks_deg: Array
) -> Array:
    """A chord tells of its middle, so the trend of the last few is carried on to its end."""
    present = np.full((2, len(rows)), np.nan, np.float32)
    for at, last in enumerate(rows):
        if np.isnan(elapsed_s[last]):
            continue
        row, age_s, count = last, 0.0, 0
        weights = ages = squares = speeds = products = 0.0
        while count < _CHORDS and not np.isnan(elapsed_s[row]):
            # These weights make it a parabola through the distances flown.
            weight, middle_s = (count + 1) * (_CHORDS - count), age_s + elapsed_s[row] / 2
            weights = weights + weight
            ages = ages + weight * middle_s
            squares = squares + weight * middle_s**2
            speeds = speeds + weight * speeds_kt[row]
            products = products + weight * middle_s * speeds_kt[row]
            row, age_s, count = before[row], age_s + elapsed_s[row], count + 1
        speed_kt, turn_deg = speeds_kt[last], 0.0
        if count > 2 and speed_kt >= FLYING_FROM_KT:
            speed_kt = max((squares * speeds - ages * products) / (weights * squares - ages**2), 0)
            turned_deg = (tracks_deg[last] - tracks_deg[before[last]] + 180) % 360 - 180
            turn_deg = turned_deg * elapsed_s[last] / (elapsed_s[last] + elapsed_s[before[last]])
        present[0, at], present[1, at] = speed_kt, (tracks_deg[last] + turn_deg) % 360
    return present


def _filled(
    rows: pl.DataFrame, name: str, at: Array, values: Array, findings: Findings
) -> pl.DataFrame:
    derived = np.full(len(rows), np.nan, np.float32)
    derived[at] = values
    column = rows[name].fill_null(pl.Series(derived, nan_to_null=True))
    findings.mended[f"{name} derived"] += column.count() - rows[name].count()
    return rows.with_columns(column)
