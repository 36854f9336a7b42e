"""Find in each flight's sound reports its take-off, its entry into the ring and its landing."""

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
    rows: pl.DataFrame, flight_count: int, airport: Airport, ring_m: float, findings: Findings
) -> tuple[dict[str, Any], Airport]:
    """Columns of the flights table, and the airport with the runways that the tracks show.

    `rows` are cleaned reports, sorted by their `flight` number and time.
    """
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
    kinds = np.select([has_landed, ~np.isnan(takeoff_s)], ["arrival", "departure"], "enroute")
    columns = {
        "takeoff_time": timestamps(takeoff_s),
        "entry_time": timestamps(entry_s),
        "landing_time": timestamps(landing_s),
        "kind": kinds,
        "runway": runways,
        "entry_fix": fixes,
        "go_arounds": go_arounds,
    }
    return columns, airport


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
