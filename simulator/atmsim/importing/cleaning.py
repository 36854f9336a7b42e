"""Drop repeated and impossible reports, going by the past alone.

Only `is_sound` and `sound_altitude`, which labels come from, look ahead.
"""

import numpy as np
import polars as pl

from atmsim.compiled import Array, kernel
from atmsim.errors import InputError
from atmsim.importing.flights import by_aircraft, numbered, timed, with_all
from atmsim.importing.options import Findings
from atmsim.importing.rates import (
    FLYING_FROM_KT,
    carried_on,
    check_speeds,
    with_climb_rates,
    with_velocities,
)
from atmsim.units import EARTH_RADIUS_M, MINUTE

POSSIBLE = {
    "altitude": (-2000, 70_000),
    "groundspeed": (0, 1000),
    "track": (0, 360),
    "vertical_rate": (-20_000, 20_000),
}
_FASTEST_MPS, _SLACK_M = 420.0, 600.0
_STEEPEST_FPS, _SLACK_FT = 10_000 / MINUTE, 300.0
_BELIEVED_AFTER_S = 60.0
_TURNAROUND_S = 5 * MINUTE
_SAME_FLIGHT = (pl.col("flight") == pl.col("flight").shift()).fill_null(False)


def cleaned(rows: pl.DataFrame, findings: Findings, check_unit: bool) -> pl.DataFrame:
    """Sorted by `flight` and time."""
    rows = with_all(with_all(rows, pl.Float32, *POSSIBLE), pl.Boolean, "onground")
    rows = timed(rows, findings, "timestamp")
    rows = findings.drop(
        rows, "no position", pl.any_horizontal(pl.col("latitude", "longitude").is_null())
    )
    rows = findings.drop(rows, "impossible position", is_nowhere("latitude", "longitude"))
    rows = rows.with_columns(pl.col("longitude") - 360 * (pl.col("longitude") > 180))
    rows = _without_jumps(
        _without_repeats(numbered(by_aircraft(rows, findings)), findings), findings
    )
    if rows.is_empty():
        return rows
    rows = _without_altitude_jumps(possible(rows, findings), findings)
    if check_unit:
        check_speeds(rows)
    rows = with_climb_rates(with_velocities(rows, findings), findings)
    is_slow = pl.col("groundspeed") < FLYING_FROM_KT
    return _split_at_turnarounds(
        rows.with_columns(onground=pl.coalesce("onground", is_slow, False))
    )


def is_nowhere(latitude: str, longitude: str) -> pl.Expr:
    """Receivers give 0, 0 for a position that they lack."""
    north, east = pl.col(latitude), pl.col(longitude)
    return (north.abs() > 90) | ~east.is_between(-180, 360) | ((north == 0) & (east == 0))


def possible(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """With impossible values blanked."""
    if "track" in rows and not (rows["track"].abs() > 180).any():  # From -180 to 180, then.
        rows = rows.with_columns(pl.col("track") % 360)
    for name in filter(rows.columns.__contains__, POSSIBLE):
        is_impossible = ~pl.col(name).is_between(*POSSIBLE[name])
        rows = findings.blank(rows, name, f"impossible {name}", is_impossible)
    return rows


def _without_repeats(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    def repeats(*names: str) -> pl.Expr:
        return _SAME_FLIGHT & pl.all_horizontal(
            pl.col(name) == pl.col(name).shift() for name in names
        )

    rows = findings.drop(rows, "repeated report", repeats("timestamp", "latitude", "longitude"))
    before, rows = len(rows), findings.drop(rows, "repeated time", repeats("timestamp"))
    if len(rows) < 0.7 * before and not (rows["timestamp"].dt.second() != 0).any():
        raise InputError(
            "the times have no seconds, so a flight is in several places at once. A spreadsheet "
            "cuts them when it saves; import the original export"
        )
    _require_most(rows, before, "have the time of another")
    # A feed that has lost a flight repeats its last position and speed, whatever `onground` says.
    is_standing = pl.coalesce(pl.col("groundspeed") < FLYING_FROM_KT, "onground", False)
    return findings.drop(rows, "repeated position", repeats("latitude", "longitude") & ~is_standing)


def _without_jumps(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    north, east = (
        np.radians(rows[name].to_numpy(), dtype="f4") for name in ("latitude", "longitude")
    )
    points_m = np.stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=1
    )
    points_m *= EARTH_RADIUS_M
    forward, backward = _both_ways(rows, points_m, _FASTEST_MPS, _SLACK_M)
    kept = findings.drop(
        rows.with_columns(is_sound=backward), "jump in position", pl.Series(~forward)
    )
    _require_most(kept, len(rows), "lie too far from the one before")
    return kept


def _require_most(kept: pl.DataFrame, before: int, problem: str) -> None:
    if len(kept) < 0.2 * before or (len(kept) < 0.7 * before and _is_nameless(kept)):
        raise InputError(
            f"{before - len(kept):,} of {before:,} reports {problem}. If they are of several "
            "aircraft, name the column that tells them apart, as in --column flight_id=HEADER"
        )


def _is_nameless(rows: pl.DataFrame) -> bool:
    return not any(
        rows[name].count() for name in ("flight_id", "icao24", "callsign", "registration")
    )


def _without_altitude_jumps(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    forward, backward = _both_ways(
        rows, rows["altitude"].to_numpy()[:, None].copy(), _STEEPEST_FPS, _SLACK_FT
    )
    jumps = rows["altitude"].is_not_null() & pl.Series(~forward)
    rows = findings.blank(rows, "altitude", "jump in altitude", jumps)
    return rows.with_columns(sound_altitude=pl.when(pl.Series(backward)).then("altitude"))


def _both_ways(
    rows: pl.DataFrame, points: Array, fastest: float, slack: float
) -> tuple[Array, Array]:
    flights = rows["flight"].to_numpy(writable=True)
    times_s = rows["timestamp"].dt.epoch("ms").to_numpy() / 1000
    forward, backward = (
        _reachable(flights, times_s, points, fastest, slack, step) for step in (1, -1)
    )
    return forward, backward


@kernel
def _reachable(
    flights: Array, times_s: Array, points: Array, fastest: float, slack: float, step: int
) -> Array:
    """Which points can be reached from the last good one. NaN cannot.

    Points that agree with each other become good once they outnumber the good ones or have lasted
    a minute, so that one bad first report does not condemn a flight.
    """

    def reaches(a: int, b: int) -> bool:
        squared = 0.0
        for axis in range(points.shape[1]):
            squared += (points[a, axis] - points[b, axis]) ** 2
        return bool(squared <= (fastest * abs(times_s[a] - times_s[b]) + slack) ** 2)

    is_good = np.zeros(len(flights), np.bool_)
    good = first_rival = rival = -1
    goods = rivals = 0
    for row in range(len(flights)) if step > 0 else range(len(flights) - 1, -1, -1):
        if np.isnan(points[row, 0]):
            continue
        if good < 0 or flights[good] != flights[row]:
            goods = 0
        elif not reaches(good, row):
            if not (rivals and reaches(rival, row)):
                first_rival, rivals = row, 0
            rival, rivals = row, rivals + 1
            has_lasted = (
                rivals > 2 and abs(times_s[row] - times_s[first_rival]) >= _BELIEVED_AFTER_S
            )
            if rivals <= goods and not has_lasted:
                continue
            goods = rivals - 1
        is_good[row], good, goods, rivals = True, row, goods + 1, 0
    return is_good


def _split_at_turnarounds(rows: pl.DataFrame) -> pl.DataFrame:
    """An aircraft that is heard all the while starts a new flight when it takes off again."""
    flies = ~pl.col("onground") & (pl.col("groundspeed") >= FLYING_FROM_KT)
    last_flown = (
        rows.select("flight", flown=pl.when(flies).then("timestamp"))
        .select(carried_on("flown"))
        .to_series()
    )
    stay_s = (pl.col("timestamp").shift() - pl.lit(last_flown).shift()).dt.total_seconds()
    leaves = flies & (stay_s >= _TURNAROUND_S) & pl.col("flight_id").is_null()
    return rows.with_columns(flight=(~_SAME_FLIGHT | leaves.fill_null(False)).cum_sum() - 1)
