"""From surveillance reports to a dataset's tables, and the tasks that they can label."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from atmsim.datasets.tables import make_table
from atmsim.importing.airports import Airport
from atmsim.importing.cleaning import clean_reports, sort_reports
from atmsim.importing.fields import DESCRIPTION
from atmsim.importing.flights import describe_flights, flights_table
from atmsim.importing.fuel import with_fuel
from atmsim.importing.imported import Imported, middle_of
from atmsim.importing.movements import find_movements
from atmsim.importing.reading import ReadFiles
from atmsim.importing.rows import usual_period_s
from atmsim.importing.unit_checks import check_flown_units

# The zone is that of lost separation, less the wander of level flight, so legal traffic is out.
_TASK_SETTINGS: dict[str, dict[str, object]] = {
    "conflict": {
        "zone_shape": "cylinder",
        "zone_half_height_ft": 900,
        "nearby_nm": 10,
        "nearby_ft": 3000,
        "converging_within_zones": 2,
    },
    "trajectory": {"period_s": 10},
}


def import_tracks(files: ReadFiles, airports: Sequence[Airport], ring_m: float) -> Imported:
    """Arrivals at each airport are timed from the ring around it to their landing."""
    findings = files.findings
    rows = sort_reports(files.take_rows(), findings)
    findings.require_rows(rows)
    check_flown_units(rows, files.sources, findings)
    rows = clean_reports(rows.drop("file"), findings)
    flights = describe_flights(rows)
    rows = rows.drop(DESCRIPTION)
    events: dict[str, Any] = {"kind": "enroute"}
    if airports:
        events, airports = find_movements(rows, len(flights), airports, ring_m, findings)
    flights = flights_table(flights, events, len(airports))
    flights = flights.with_columns(end_time=pl.max_horizontal("end_time", "landing_time"))
    in_the_air = rows.lazy().filter("is_sound", ~pl.col("onground"))
    flights = with_fuel(flights, in_the_air.with_columns(altitude="sound_altitude"), findings)
    skipped = _skipped_tasks(rows, flights, airports)
    period_s = usual_period_s(rows)
    centre = airports[0] if airports else middle_of(rows["latitude"], rows["longitude"])

    rows = rows.sort("timestamp", maintain_order=True)
    names = flights.select("flight_id", "icao24", "callsign")[rows["flight"]]
    tracks = make_table("tracks", {"run": 0, **rows.to_dict(), **names.to_dict()})
    cleaned = make_table("cleaned", tracks.to_dict() | {"altitude": rows["sound_altitude"]})
    tables = {"flights": flights, "tracks": tracks, "cleaned": cleaned.filter(rows["is_sound"])}
    return Imported(
        tables,
        centre,
        skipped,
        period_s,
        settings=_TASK_SETTINGS,
        other_airports=list(airports[1:]),
    )


def _skipped_tasks(
    rows: pl.DataFrame, flights: pl.DataFrame, airports: Sequence[Airport]
) -> dict[str, str]:
    skipped = {"phase": "tracks do not record the phase"}
    if not airports:
        skipped["approach"] = "no airport was named; import with --airport"
    elif not flights["entry_time"].count():
        names = " or ".join(airport.name for airport in airports)
        skipped["approach"] = f"no flight is seen both entering the ring and landing at {names}"
    if not rows["altitude"].count():
        skipped["conflict"] = "the tracks have no altitude"
    elif len(flights) == 1:
        skipped["conflict"] = "there is only one flight"
    return skipped
