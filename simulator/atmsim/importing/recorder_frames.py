"""From a flight recorder's frames to a dataset's tables."""

from collections.abc import Mapping
from datetime import UTC, datetime

import polars as pl

from atmsim.api import PHASES
from atmsim.cleaning.cleaner import Cleaner
from atmsim.cleaning.reports import Reports
from atmsim.datasets.tables import TIME, make_table
from atmsim.errors import InputError, unknown
from atmsim.geometry import LocalFrame
from atmsim.importing.aircraft import sort_into_flights
from atmsim.importing.airports import Airport
from atmsim.importing.fields import plain
from atmsim.importing.findings import Findings
from atmsim.importing.flights import describe_flights, flights_table
from atmsim.importing.fuel import with_fuel
from atmsim.importing.imported import Imported
from atmsim.importing.reading import ReadFiles
from atmsim.importing.rows import (
    blank_impossible,
    drop_untimed,
    usual_period_s,
    with_missing_columns,
)
from atmsim.importing.times import EARLIEST_S
from atmsim.importing.unit_checks import check_flown_units
from atmsim.units import HOUR, MINUTE

_NOMINAL_START = datetime(2000, 1, 1, tzinfo=UTC)
_CHANNELS = ("altitude", "groundspeed", "vertical_rate", "cas", "pitch", "acceleration")
_NOT_RECORDED = ("latitude", "longitude", "track", "onground")
_NEED_POSITIONS = ("approach", "trajectory", "conflict")


def import_frames(files: ReadFiles, phase_names: Mapping[str, str]) -> Imported:
    """`phase_names` says which of our phases each of the recorder's own is."""
    findings = files.findings
    rows = findings.drop(files.take_rows(), "no time", pl.col("timestamp").is_null())
    findings.require_rows(rows)
    is_dated = 2 * (rows["timestamp"].dt.epoch("s") >= EARLIEST_S).sum() > len(rows)
    if is_dated:
        rows = drop_untimed(rows, findings, ["timestamp"])
    else:
        # Each file's clock starts anew, so the same name in two files is two flights.
        rows = rows.with_columns(pl.col("timestamp") + pl.duration(days=pl.col("file") * 1000))
    rows = sort_into_flights(with_missing_columns(rows, pl.Float32, _CHANNELS), findings)
    findings.require_rows(rows)
    rows = _without_repeated_times(rows, findings)
    check_flown_units(rows, files.sources, findings)
    rows = rows.with_columns(pl.when(pl.col(_CHANNELS).is_finite()).then(pl.col(_CHANNELS)))
    rows = _with_climb_rates(blank_impossible(rows, findings), findings)
    rows = rows.with_columns(phase=_our_phases(rows["phase"], phase_names))
    is_unlabelled = pl.col("phase").count().over("flight") == 0
    rows = findings.drop(rows, "in a flight with no phase", is_unlabelled)
    findings.require_rows(rows)
    rows = rows.with_columns(pl.col("flight").rle_id())
    if not is_dated:
        findings.note("The frames have no date, so the flights follow one another from 2000-01-01")
        rows = _lay_end_to_end(rows)

    flights = flights_table(describe_flights(rows), {})
    flights = with_fuel(flights, rows.lazy().filter(pl.col("phase").ne_missing("ground")), findings)
    names = flights["flight_id"].gather(rows["flight"])
    frames = make_table("recorder", {"run": 0, **rows.to_dict(), "flight_id": names})
    period_s = usual_period_s(rows)
    return Imported(
        tables={"flights": flights, "recorder": frames.sort("timestamp", maintain_order=True)},
        centre=Airport("", LocalFrame(0, 0)),
        skipped=dict.fromkeys(_NEED_POSITIONS, "a recorder table has no positions"),
        period_s=period_s,
        is_dated=is_dated,
        settings={"phase": {"period_s": min(max(round(period_s), 1), MINUTE)}},
    )


def _without_repeated_times(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    is_repeat = (pl.col("flight").diff() == 0) & (pl.col("timestamp").dt.epoch("ms").diff() == 0)
    kept = findings.drop(rows, "repeated time", is_repeat)
    if len(kept) < 0.7 * len(rows) and not kept["flight_id"].count():
        raise InputError(
            f"{len(rows) - len(kept):,} of {len(rows):,} frames have the time of another. Name the "
            "column that tells the flights apart, as in --column flight_id=HEADER"
        )
    return kept


def _with_climb_rates(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The frames with missing vertical rates derived, and missing altitudes carried on."""
    reports = Reports.from_rows(with_missing_columns(rows, pl.Float32, _NOT_RECORDED))
    cleaner = Cleaner(rows["flight"][-1] + 1, findings.dropped, findings.mended)
    mended = cleaner.with_climb_rates(reports)
    return rows.with_columns(
        pl.Series("altitude", mended.altitude, nan_to_null=True),
        pl.Series("vertical_rate", mended.vertical_rate, nan_to_null=True),
    )


def _phase_key(name: str) -> str:
    """The same for Take-off, take_off and TAKEOFF."""
    return plain(name).replace("_", "")


def _our_phases(written: pl.Series, phase_names: Mapping[str, str]) -> pl.Series:
    given = {_phase_key(own): _phase_key(ours) for own, ours in phase_names.items()}
    for meaning in given.values():
        if meaning not in PHASES:
            raise InputError(f"--phase: {unknown('phase', meaning, PHASES)}")
    meanings = {name: name for name in PHASES} | given
    names = written.cast(pl.String)
    distinct = sorted(names.drop_nulls().unique())
    strange = [name for name in distinct if _phase_key(name) not in meanings]
    if strange:
        raise InputError(
            f"the phases are {', '.join(PHASES)}, but the table has {', '.join(strange[:12])}; "
            f"say what each means, as in --phase '{strange[0]}=descent'"
        )
    keys = [_phase_key(name) for name in distinct]
    if given and given.keys().isdisjoint(keys):
        raise InputError(f"--phase can have no effect: the table has only {', '.join(distinct)}")
    return names.replace_strict(distinct, [meanings[key] for key in keys], return_dtype=pl.String)


def _lay_end_to_end(rows: pl.DataFrame) -> pl.DataFrame:
    """Each flight starts on the hour, an hour or two after the last has ended."""
    hour_ms = 1000 * HOUR
    time_ms = pl.col("timestamp").dt.epoch("ms")
    lengths = rows.group_by("flight", maintain_order=True).agg(
        hours=(time_ms.last() - time_ms.first()) // hour_ms + 2,
        name=pl.col("flight_id").first().cast(pl.String),
    )
    starts = (
        lengths.sort("name", "flight")
        .select("flight", hour=pl.col("hours").cum_sum() - pl.col("hours"))
        .sort("flight")
    )
    first_ms = int(_NOMINAL_START.timestamp()) * 1000
    start_ms = first_ms + starts["hour"].gather(rows["flight"]) * hour_ms
    elapsed_ms = time_ms - time_ms.first().over("flight")
    return rows.with_columns(timestamp=(elapsed_ms + start_ms).cast(TIME))
