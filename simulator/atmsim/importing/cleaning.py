"""Sort recorded reports into flights, clean them, and mark those that labels may come from.

Only `is_sound` and `sound_altitude`, which are those marks, look ahead.
"""

import polars as pl

from atmsim.cleaning.cleaner import Cleaner
from atmsim.cleaning.faults import AltitudeJumps, PositionJumps, StalePositions
from atmsim.cleaning.reports import FLYING_FROM_KT, Reports
from atmsim.compiled import Array
from atmsim.errors import InputError
from atmsim.importing.aircraft import sort_into_flights
from atmsim.importing.fields import IDENTITY
from atmsim.importing.findings import Findings
from atmsim.importing.positions import is_nowhere
from atmsim.importing.rows import POSSIBLE, blank_impossible, drop_untimed, with_missing_columns
from atmsim.units import MINUTE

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
    rows = blank_impossible(rows, findings)
    flight_count = _flight_count(rows)
    reports = Reports.from_rows(rows)
    cleaner = Cleaner(flight_count, findings.dropped, findings.mended)
    is_kept, cleaned = cleaner.clean(reports)
    is_sound = ~_jumps_in_hindsight(PositionJumps(flight_count), reports)
    kept = rows.with_columns(is_sound=is_sound).filter(is_kept)
    _require_most(kept, len(rows), "lie too far from the one before")

    reports = reports.kept(is_kept)
    has_jumped = _jumps_in_hindsight(AltitudeJumps(flight_count), reports)
    has_jumped |= cleaned.altitude != reports.altitude
    kept = kept.with_columns(
        [pl.Series(name, getattr(cleaned, name), nan_to_null=True) for name in POSSIBLE],
        onground=cleaned.onground == 1,
        has_own_speed=pl.col("groundspeed").is_not_null(),
        sound_altitude=pl.when(pl.Series(~has_jumped)).then("altitude"),
    )
    return _split_at_turnarounds(kept)


def _flight_count(rows: pl.DataFrame) -> int:
    return int(rows["flight"][-1]) + 1


def _jumps_in_hindsight(finder: PositionJumps | AltitudeJumps, reports: Reports) -> Array:
    """Going backwards finds a bad first report, which nothing before it could show up."""
    backwards = Reports.from_columns({name: each[::-1] for name, each in reports._asdict().items()})
    return finder.find(backwards)[::-1]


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
    # They go before the units are checked, because they would spoil the measured speeds.
    is_stale = StalePositions(_flight_count(rows)).find(Reports.from_rows(rows))
    return findings.drop(rows, "repeated position", pl.Series(is_stale))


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


def _split_at_turnarounds(rows: pl.DataFrame) -> pl.DataFrame:
    """An aircraft that is heard all the while starts a new flight when it takes off again."""
    flies = ~pl.col("onground") & (pl.col("groundspeed") >= FLYING_FROM_KT)
    has_flown = pl.when(flies).then("flight").forward_fill() == pl.col("flight")
    last_flown = pl.when(has_flown).then(pl.when(flies).then("timestamp").forward_fill())
    stay_s = (pl.col("timestamp") - last_flown).shift().dt.total_seconds()
    leaves = flies & (stay_s >= _TURNAROUND_S) & pl.col("flight_id").is_null()
    return rows.with_columns(flight=(~_SAME_FLIGHT | leaves.fill_null(False)).cum_sum() - 1)
