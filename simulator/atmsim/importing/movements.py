"""Find in each flight's sound reports its take-off, its entry into the ring and its landing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.tables import timestamps
from atmsim.importing.airfield import (
    FIELD_M,
    LOW_M,
    Reports,
    estimate_elevation_m,
    is_at_field,
    reports_around,
)
from atmsim.importing.airports import Airport, sector
from atmsim.importing.findings import Findings
from atmsim.importing.landings import find_outcomes
from atmsim.importing.runway_finder import with_flown_runways
from atmsim.units import KT

_LIFT_OFF_MPS = 110 * KT
_LONGEST_GAP_S = 120


def find_movements(
    rows: pl.DataFrame,
    flight_count: int,
    airports: Sequence[Airport],
    ring_m: float,
    findings: Findings,
) -> tuple[dict[str, Any], list[Airport]]:
    """Columns of the flights table, and the airports with the runways that the tracks show.

    `rows` are cleaned reports, sorted by their `flight` number and time.
    """
    tables = []
    surveyed = []
    for airport in airports:
        own_findings = Findings()
        table, with_runways = _movements_at(rows, flight_count, airport, ring_m, own_findings)
        tables.append(table)
        surveyed.append(with_runways)
        for note in own_findings.notes:
            findings.note(f"{airport.name}: {note}" if len(airports) > 1 else note)
    return _combined(pl.concat(tables)), surveyed


def _combined(movements: pl.DataFrame) -> dict[str, Any]:
    """One take-off and one landing for each flight, from its row for each airport.

    Of several airports, it used those that are nearest to where its track starts and ends.
    """

    def best(*preferences: pl.Expr) -> pl.DataFrame:
        ranked = movements.sort("flight", *preferences, maintain_order=True)
        return ranked.unique("flight", keep="first", maintain_order=True)

    takeoffs = best(pl.col("takeoff_time").is_null(), pl.col("first_range_m"))
    has_not_come = ~pl.col("has_landed") & (pl.col("go_arounds") == 0)
    landings = best(~pl.col("has_landed"), has_not_come, pl.col("last_range_m"))
    has_taken_off = takeoffs["takeoff_time"].is_not_null()
    kinds = np.select(
        [landings["has_landed"].to_numpy(), has_taken_off.to_numpy()],
        ["arrival", "departure"],
        "enroute",
    )
    return {
        **landings.select(
            "entry_time", "landing_time", "runway", "entry_fix", "go_arounds"
        ).to_dict(),
        "takeoff_time": takeoffs["takeoff_time"],
        "kind": kinds,
        "takeoff_airport": takeoffs["airport"].set(~has_taken_off, None),
        "landing_airport": landings["airport"].set(~landings["has_landed"], None),
    }


def _movements_at(
    rows: pl.DataFrame, flight_count: int, airport: Airport, ring_m: float, findings: Findings
) -> tuple[pl.DataFrame, Airport]:
    """A row for what each flight did at one airport, and that with the runways that were flown."""
    reports = reports_around(rows, airport)
    is_listed = airport.elevation_m is not None
    if not is_listed:
        airport = replace(airport, elevation_m=estimate_elevation_m(reports))
    airport = with_flown_runways(reports, airport, is_listed, findings)
    has_landed = np.zeros(flight_count, bool)
    landing_s = np.full(flight_count, np.nan)
    go_arounds = np.zeros(flight_count, np.int32)
    runways: list[str | None] = [None] * flight_count
    for flight, outcome in find_outcomes(reports, airport, reports.time_s.max(initial=0)).items():
        has_landed[flight] = outcome.has_landed
        landing_s[flight] = outcome.landing_s
        go_arounds[flight] = outcome.go_arounds
        runways[flight] = outcome.runway
    untimed_count = np.count_nonzero(has_landed & np.isnan(landing_s))
    if untimed_count:
        findings.note(
            f"{untimed_count:,} flight(s) landed but cannot be timed, for lack of reports near the "
            "threshold. They count as arrivals, with no landing_time and no approach questions"
        )
    entry_s, fixes = _entries(reports, ring_m, landing_s)
    takeoff_s = _takeoffs_s(reports, flight_count, airport)
    # The padding serves a flight that has no sound report.
    range_m = np.append(abs(reports.place_m), np.nan)
    first_rows = reports.flight_rows(flight_count)
    columns = {
        "flight": np.arange(flight_count),
        "airport": airport.name,
        "first_range_m": range_m[first_rows[:-1]],
        "last_range_m": range_m[first_rows[1:] - 1],
        "takeoff_time": timestamps(takeoff_s),
        "entry_time": timestamps(entry_s),
        "landing_time": timestamps(landing_s),
        "has_landed": has_landed,
        "runway": pl.Series(runways, dtype=pl.String),
        "entry_fix": pl.Series(fixes, dtype=pl.String),
        "go_arounds": go_arounds,
    }
    return pl.DataFrame(columns), airport


def _first_of_each_flight(reports: Reports, is_wanted: Array) -> Array:
    rows = np.flatnonzero(is_wanted)
    return np.asarray(rows[np.diff(reports.flight[rows].astype(np.int64), prepend=-1) != 0])


def _takeoffs_s(reports: Reports, flight_count: int, airport: Airport) -> Array:
    """A flight's first report at a flying speed, if that is low over the field and it leaves."""
    rows = _first_of_each_flight(reports, abs(reports.velocity_mps) > _LIFT_OFF_MPS)
    first = reports.take(rows)
    # Where reports are rare, the first may come when the flight has just left the field.
    following = np.minimum(rows + 1, len(reports.flight) - 1)
    period_s = np.clip(reports.time_s[following] - first.time_s, 0, 60)
    unheard_s = np.where(period_s > 20, period_s, 0)
    was_at_field = is_at_field(first.place_m, airport)
    was_at_field |= is_at_field(first.place_m - first.velocity_mps * unheard_s, airport)
    highest_m = (airport.elevation_m or 0) + 2 * LOW_M + 10 * unheard_s
    last_away_s = np.full(flight_count, -np.inf)
    is_away = abs(reports.place_m) > 2 * FIELD_M
    np.maximum.at(last_away_s, reports.flight[is_away], reports.time_s[is_away])
    has_left = last_away_s[first.flight] >= first.time_s
    is_takeoff = was_at_field & has_left & ~(first.altitude_m > highest_m)
    takeoff_s = np.full(flight_count, np.nan)
    takeoff_s[first.flight[is_takeoff]] = first.time_s[is_takeoff]
    return takeoff_s


def _entries(reports: Reports, ring_m: float, landing_s: Array) -> tuple[Array, list[str | None]]:
    """The time and the sector in which each flight with a timed landing entered the ring.

    That is its first crossing inwards: at that time nobody knows whether it will leave again.
    """
    range_m = abs(reports.place_m)
    crosses = (range_m[:-1] > ring_m) & (range_m[1:] <= ring_m) & (np.diff(reports.flight) == 0)
    entry_s = np.full(len(landing_s), np.nan)
    fixes: list[str | None] = [None] * len(landing_s)
    for row in _first_of_each_flight(reports, crosses):
        flight = reports.flight[row]
        step_s = reports.time_s[row + 1] - reports.time_s[row]
        if step_s <= _LONGEST_GAP_S and reports.time_s[row] < landing_s[flight]:
            share = (range_m[row] - ring_m) / (range_m[row] - range_m[row + 1])
            entry_s[flight] = reports.time_s[row] + share * step_s
            fixes[flight] = sector(reports.place_m[row])
    return entry_s, fixes
