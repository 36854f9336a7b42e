"""From a log with one row for each arrival to a dataset's tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from atmsim.datasets.tables import APPROACH_S, make_table
from atmsim.errors import InputError
from atmsim.importing.airports import Airport, sector
from atmsim.importing.fields import DESCRIPTION
from atmsim.importing.findings import Findings
from atmsim.importing.flights import flights_table
from atmsim.importing.imported import Imported, middle_of
from atmsim.importing.log_airports import (
    drop_far_entries,
    refuse_ring_of_another_airport,
    select_airports,
)
from atmsim.importing.positions import is_nowhere
from atmsim.importing.reading import ReadFiles
from atmsim.importing.rows import blank_impossible, drop_untimed, with_missing_columns
from atmsim.importing.unit_checks import check_entry_units
from atmsim.importing.unit_evidence import Sample
from atmsim.units import FT, HOUR, KT

_LONGEST_APPROACH_S = 6 * HOUR
_FEW_ARRIVALS = 5
_STATE = ("latitude", "longitude", "altitude", "groundspeed", "track")
_NEED_TRACKS = ("trajectory", "phase", "conflict")
_NEIGHBOURS = 8  # Rows before and after, in order of time, among which a row's copy is sought.


def import_log(files: ReadFiles, airports: Sequence[Airport], runway_file: Path | None) -> Imported:
    """Without an airport, the log's own is taken, with its runways from `runway_file`."""
    rows = _with_usual_columns(files.take_rows())
    rows = drop_untimed(rows, files.findings, ["entry_time", "landing_time"])
    arrivals = []
    centres = []
    for own_rows, airport in select_airports(rows, airports, runway_file, files.findings):
        if runway_file and not airport:
            raise InputError("--runways can have no effect: no airport is named; add --airport")
        own_rows, centre = _sound_arrivals(own_rows, airport, files)
        arrivals.append(own_rows.with_columns(landing_airport=pl.lit(centre.name)))
        centres.append(centre)
    rows = pl.concat(arrivals).sort("entry_time", maintain_order=True)
    _note_duplicates(files.findings)

    flights = flights_table(rows, {"kind": "arrival"}, len(centres))
    tracks = make_table("tracks", {**rows.to_dict(), **flights.to_dict(), "onground": False})
    return Imported(
        tables={"flights": flights, "tracks": tracks},
        centre=centres[0],
        skipped=dict.fromkeys(_NEED_TRACKS, "an arrival log has no tracks"),
        settings={"approach": {"at_entry_only": True}},
        other_airports=centres[1:],
    )


def _sound_arrivals(
    rows: pl.DataFrame, airport: Airport | None, files: ReadFiles
) -> tuple[pl.DataFrame, Airport]:
    """One airport's rows, checked and with their sectors; and it, or else the middle of them."""
    findings = files.findings
    rows = _without_impossible_durations(rows, findings)
    findings.require_rows(rows)
    rows = findings.blank(rows, "latitude", "impossible position", is_nowhere())
    position = pl.col("latitude", "longitude")
    rows = rows.with_columns(pl.when(pl.all_horizontal(position.is_not_null())).then(position))
    centre = airport or middle_of(rows["latitude"], rows["longitude"])
    rows = drop_far_entries(rows, centre, findings)
    if airport and not rows["airport"].count():
        refuse_ring_of_another_airport(rows, airport)
    check_entry_units(rows, _measure_entries(rows, airport), files.sources, findings)
    rows = blank_impossible(_without_duplicates(rows, findings), findings)

    places_m = centre.places_m(rows["latitude"], rows["longitude"])
    sectors = pl.Series([sector(place_m) for place_m in places_m], dtype=pl.String)
    if not airport and sectors.count():
        findings.note(
            "No airport was named, so entry sectors are seen from the middle of the entries"
        )
    rows = rows.with_columns(
        start_time="entry_time",
        end_time="landing_time",
        timestamp="entry_time",
        entry_fix=pl.coalesce("entry_fix", sectors),
    )
    return rows, centre


def _with_usual_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Every field is there, the state at entry is named as in tracks, and runway 7 is 07."""
    rows = rows.rename({f"entry_{name}": name for name in _STATE}, strict=False)
    rows = with_missing_columns(rows, pl.Float64, _STATE)
    rows = with_missing_columns(rows, pl.String, [*DESCRIPTION, "airport", "entry_fix", "runway"])
    rows = rows.with_columns(pl.col(pl.Categorical).cast(pl.String))
    return rows.with_columns(
        pl.col("runway").str.to_uppercase().str.replace(r"^(\d[LCR]?)$", "0$1")
    )


def _without_impossible_durations(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Drop the odd arrival that lands before its entry or long after. Refuse a log of such."""
    kept = findings.drop(rows, "landing not after entry", APPROACH_S <= 0)
    kept = findings.drop(kept, "over 6 h from entry to landing", APPROACH_S > _LONGEST_APPROACH_S)
    dropped_count = len(rows) - len(kept)
    if dropped_count > max(len(kept), _FEW_ARRIVALS):
        raise InputError(
            f"{dropped_count:,} of {len(rows):,} arrivals land before their entry, or over 6 h "
            "after it. entry_time and landing_time seem to be swapped, or in different time zones; "
            "name each with --column, or write both in one zone"
        )
    return kept


def _measure_entries(rows: pl.DataFrame, airport: Airport | None) -> Sample:
    """How each entry lies to the airport; NaN without one."""
    place_m = np.full(len(rows), complex(np.nan, np.nan))
    elevation_ft = 0.0
    if airport:
        place_m = airport.places_m(rows["latitude"], rows["longitude"])
        place_m = np.where(np.isfinite(place_m), place_m, complex(np.nan, np.nan))
        elevation_ft = (airport.elevation_m or 0) / FT
    flight_s = rows.select(APPROACH_S).to_series().to_numpy()
    return {
        "distance_m": abs(place_m),
        "flight_s": flight_s,
        "inbound_deg": np.angle(-place_m, deg=True),
        "direct_kt": np.maximum(abs(place_m) / flight_s / KT, 1),
        "height_ft": rows["altitude"].to_numpy() - elevation_ft,
    }


def _without_duplicates(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The rows in order of entry. Of several for one arrival, the fullest stays."""
    rows = rows.sort("entry_time", "landing_time", "flight_id", "callsign", "icao24", "file")
    blanks = pl.sum_horizontal(pl.all().is_null())
    rows = rows.with_columns(preference=blanks.rank("ordinal"))
    while True:
        is_copy = pl.any_horizontal(
            _is_same_arrival(step) & (pl.col("preference").shift(step) < pl.col("preference"))
            for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1)
            if step
        )
        kept = findings.drop(rows, "repeated row", is_copy)
        if len(kept) == len(rows):
            return rows
        rows = kept


def _note_duplicates(findings: Findings) -> None:
    count = findings.dropped["repeated row"]
    if count:
        findings.note(
            f"{count:,} duplicates of other rows were dropped, so no arrival counts twice"
        )


def _is_same_arrival(step: int) -> pl.Expr:
    """Whether the row this many before has the same times, and differs in nothing that both give.

    Two files may round their times differently, and have ids of their own.
    """

    def agrees(name: str) -> pl.Expr:
        return (pl.col(name) == pl.col(name).shift(step)).fill_null(True)

    def apart(value: pl.Expr) -> pl.Expr:
        return (value - value.shift(step)).abs()

    is_same_file = agrees("file")
    slack_ms = pl.when(is_same_file).then(0).otherwise(1000)
    return pl.all_horizontal(
        apart(pl.col("entry_time").dt.epoch("ms")) <= slack_ms,
        apart(pl.col("landing_time").dt.epoch("ms")) <= slack_ms,
        (apart(pl.col("latitude")) + apart(pl.col("longitude")) < 0.05).fill_null(True),
        agrees("flight_id") | ~is_same_file,
        agrees("callsign"),
        agrees("icao24"),
        agrees("registration"),
        agrees("runway"),
    )
