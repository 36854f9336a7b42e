"""Drop repeated and impossible reports, going by the past alone.

Only `is_sound` and `sound_altitude`, which labels come from, look ahead.
"""

import numpy as np
import polars as pl

from atmsim.compiled import Array, kernel
from atmsim.errors import InputError
from atmsim.importing.aircraft import sort_into_flights
from atmsim.importing.fields import IDENTITY
from atmsim.importing.findings import Findings
from atmsim.importing.positions import is_nowhere
from atmsim.importing.rates import FLYING_FROM_KT, carry_on, with_climb_rates, with_velocities
from atmsim.importing.rows import POSSIBLE, blank_impossible, drop_untimed, with_missing_columns
from atmsim.units import EARTH_RADIUS_M, MINUTE

_FASTEST_MPS = 420.0
_POSITION_SLACK_M = 600.0
_STEEPEST_FPS = 10_000 / MINUTE
_ALTITUDE_SLACK_FT = 300.0
_BELIEVED_AFTER_S = 60.0
_TURNAROUND_S = 5 * MINUTE
_SAME_FLIGHT = (pl.col("flight") == pl.col("flight").shift()).fill_null(False)


def sort_reports(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The reports that have a time and a position of their own, sorted by `flight` and time."""
    rows = with_missing_columns(rows, pl.Float32, list(POSSIBLE))
    rows = with_missing_columns(rows, pl.Boolean, ["onground"])
    rows = drop_untimed(rows, findings, ["timestamp"])
    has_no_position = pl.any_horizontal(pl.col("latitude", "longitude").is_null())
    rows = findings.drop(rows, "no position", has_no_position)
    rows = findings.drop(rows, "impossible position", is_nowhere())
    findings.require_rows(rows)
    east = pl.col("longitude")
    rows = rows.with_columns(pl.when(east > 180).then(east - 360).otherwise(east))
    return _without_repeats(sort_into_flights(rows, findings), findings)


def clean_reports(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The sorted reports without jumps, with missing values derived, and cut at turnarounds."""
    rows = _without_position_jumps(rows, findings)
    rows = _without_altitude_jumps(blank_impossible(rows, findings), findings)
    rows = rows.with_columns(has_own_speed=pl.col("groundspeed").is_not_null())
    rows = with_climb_rates(with_velocities(rows, findings), findings)
    is_slow = pl.col("groundspeed") < FLYING_FROM_KT
    rows = rows.with_columns(onground=pl.coalesce("onground", is_slow, False))
    return _split_at_turnarounds(rows)


def _repeats(*names: str) -> pl.Expr:
    return _SAME_FLIGHT & pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in names)


def _without_repeats(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    rows = findings.drop(rows, "repeated report", _repeats("timestamp", "latitude", "longitude"))
    count_before = len(rows)
    rows = findings.drop(rows, "repeated time", _repeats("timestamp"))
    if len(rows) < 0.7 * count_before and not (rows["timestamp"].dt.second() != 0).any():
        raise InputError(
            "the times have no seconds, so a flight is in several places at once. A spreadsheet "
            "cuts them when it saves; import the original export"
        )
    _require_most(rows, count_before, "have the time of another")
    # A feed that has lost a flight repeats its last position and speed, whatever `onground` says.
    is_standing = pl.coalesce(pl.col("groundspeed") < FLYING_FROM_KT, "onground", False)
    is_stale = _repeats("latitude", "longitude") & ~is_standing
    return findings.drop(rows, "repeated position", is_stale)


def _without_position_jumps(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    north = np.radians(rows["latitude"].to_numpy(), dtype="f4")
    east = np.radians(rows["longitude"].to_numpy(), dtype="f4")
    axes = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    points_m = np.stack(axes, axis=1)
    del axes
    points_m *= EARTH_RADIUS_M
    forward, backward = _reachable_both_ways(rows, points_m, _FASTEST_MPS, _POSITION_SLACK_M)
    rows = rows.with_columns(is_sound=backward)
    kept = findings.drop(rows, "jump in position", pl.Series(~forward))
    _require_most(kept, len(rows), "lie too far from the one before")
    return kept


def _require_most(kept: pl.DataFrame, count_before: int, problem: str) -> None:
    """Losing most reports is a sign that several aircraft were taken for one."""
    is_named = any(kept[name].count() for name in IDENTITY)
    least_share = 0.2 if is_named else 0.7
    if len(kept) < least_share * count_before:
        raise InputError(
            f"{count_before - len(kept):,} of {count_before:,} reports {problem}. If they are of "
            "several aircraft, name the column that tells them apart, as in --column "
            "flight_id=HEADER"
        )


def _without_altitude_jumps(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    points_ft = rows["altitude"].to_numpy()[:, None].copy()
    forward, backward = _reachable_both_ways(rows, points_ft, _STEEPEST_FPS, _ALTITUDE_SLACK_FT)
    jumps = rows["altitude"].is_not_null() & pl.Series(~forward)
    rows = findings.blank(rows, "altitude", "jump in altitude", jumps)
    return rows.with_columns(sound_altitude=pl.when(pl.Series(backward)).then("altitude"))


def _reachable_both_ways(
    rows: pl.DataFrame, points: Array, fastest: float, slack: float
) -> tuple[Array, Array]:
    flights = rows["flight"].to_numpy(writable=True)
    times_s = rows["timestamp"].dt.epoch("ms").to_numpy() / 1000
    forward = _reachable(flights, times_s, points, fastest, slack, 1)
    backward = _reachable(flights, times_s, points, fastest, slack, -1)
    return forward, backward


@kernel
def _reachable(
    flights: Array, times_s: Array, points: Array, fastest: float, slack: float, step: int
) -> Array:
    """Which points can be reached from the last good one, going by `step`. NaN cannot.

    Rivals are points that agree with each other but not with the good ones. They become good once
    they outnumber those or have lasted a minute, so one bad first report does not condemn a flight.
    """

    def reaches(a: int, b: int) -> bool:
        squared = 0.0
        for axis in range(points.shape[1]):
            squared += (points[a, axis] - points[b, axis]) ** 2
        return bool(squared <= (fastest * abs(times_s[a] - times_s[b]) + slack) ** 2)

    is_good = np.zeros(len(flights), np.bool_)
    last_good = first_rival = last_rival = -1
    good_count = rival_count = 0
    for row in range(len(flights)) if step > 0 else range(len(flights) - 1, -1, -1):
        if np.isnan(points[row, 0]):
            continue
        if last_good < 0 or flights[last_good] != flights[row]:
            good_count = 0
        elif not reaches(last_good, row):
            if not (rival_count and reaches(last_rival, row)):
                first_rival = row
                rival_count = 0
            last_rival = row
            rival_count += 1
            lasted_s = abs(times_s[row] - times_s[first_rival])
            has_lasted = rival_count > 2 and lasted_s >= _BELIEVED_AFTER_S
            if rival_count <= good_count and not has_lasted:
                continue
            good_count = rival_count - 1
        is_good[row] = True
        last_good = row
        good_count += 1
        rival_count = 0
    return is_good


def _split_at_turnarounds(rows: pl.DataFrame) -> pl.DataFrame:
    """An aircraft that is heard all the while starts a new flight when it takes off again."""
    flies = ~pl.col("onground") & (pl.col("groundspeed") >= FLYING_FROM_KT)
    flown = rows.select("flight", flown=pl.when(flies).then("timestamp"))
    last_flown = flown.select(carry_on("flown")).to_series()
    stay_s = (pl.col("timestamp").shift() - pl.lit(last_flown).shift()).dt.total_seconds()
    leaves = flies & (stay_s >= _TURNAROUND_S) & pl.col("flight_id").is_null()
    return rows.with_columns(flight=(~_SAME_FLIGHT | leaves.fill_null(False)).cum_sum() - 1)
