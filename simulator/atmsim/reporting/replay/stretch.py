"""Choose the stretch of traffic that the replay shows, and thin its tracks to fit in a page."""

import math
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.datasets.tables import unix_seconds
from atmsim.errors import InputError
from atmsim.reporting.report_data import ReportData, epoch_seconds
from atmsim.tasks.replay import Stretch, order_by_flight
from atmsim.units import DAY, MINUTE

_MOST_AIRCRAFT_SECONDS = 2_400_000
_MOST_REPORTS = 150_000
_SHORTEST_PERIOD_S = 8

FLIGHT_NAME = pl.coalesce("callsign", "flight_id")


class Focus(NamedTuple):
    """The run and the Unix time at which the replay opens, and the flight that is then picked."""

    run: int
    time_s: int
    flight_id: str | None = None


def busiest_moment(data: ReportData) -> Focus | None:
    """The moment at which most of the scored flights are under way. None if there are none."""
    candidates = data.mapped_flights
    scored = data.table("answers").select("flight_id").unique().collect()["flight_id"]
    if len(scored):
        candidates = candidates.filter(pl.col("flight_id").is_in(scored.implode()))
    if candidates.is_empty():
        return None
    runs = candidates["run"].unique().sort().to_list()
    peaks = {run: _peak(own) for (run,), own in candidates.group_by("run")}
    run = max(runs, key=lambda each: peaks[each].flight_count)
    return Focus(run, peaks[run].time_s)


def start_of_flight(data: ReportData, name: str) -> Focus:
    """The start of the first flight with this callsign or `flight_id`."""
    has_name = (pl.col("flight_id") == name) | (FLIGHT_NAME.str.to_uppercase() == name.upper())
    found = data.mapped_flights.filter(has_name).sort("run", "start_time")
    if found.is_empty():
        where = data.folder if data.shown_run is None else f"run {data.shown_run}, which is mapped,"
        raise InputError(f"--flight {name}: {where} has no flight with that callsign or flight_id")
    start_s = math.ceil(unix_seconds(found["start_time"])[0])
    return Focus(found["run"][0], start_s, found["flight_id"][0])


def stretch_around(data: ReportData, focus: Focus) -> Stretch:
    """As much of the run, before and after the focus, as fits in a page."""
    flights = data.flights.filter(run=focus.run)
    first_s, last_s = _window(flights, focus.time_s)
    shown = flights.filter(
        epoch_seconds("start_time") <= last_s, epoch_seconds("end_time") >= first_s
    )
    shown = shown.sort("start_time", "flight_id").with_row_index("flight")
    return Stretch(focus.run, first_s, last_s, shown.with_columns(name=FLIGHT_NAME))


class _Peak(NamedTuple):
    """The most flights that are under way at once in a run, and a moment at which they are."""

    flight_count: int
    time_s: int


def _peak(flights: pl.DataFrame) -> _Peak:
    starts_s = np.sort(unix_seconds(flights["start_time"]))
    ends_s = np.sort(unix_seconds(flights["end_time"]))
    ended = np.searchsorted(ends_s, starts_s)
    under_way = np.arange(1, len(flights) + 1) - ended
    peak = int(under_way.argmax())
    middle_s = (starts_s[peak] + ends_s[ended[peak]]) / 2
    return _Peak(int(under_way[peak]), int(min(starts_s[peak] + MINUTE, middle_s)) + 1)


def _window(flights: pl.DataFrame, focus_s: int) -> tuple[int, int]:
    """The longest span around a moment whose tracks fit in a page."""
    starts_s = unix_seconds(flights["start_time"])
    ends_s = unix_seconds(flights["end_time"])
    reach_s = 1.2 * DAY
    while True:
        first_s = max(focus_s - reach_s, starts_s.min())
        last_s = min(focus_s + reach_s, ends_s.max())
        flown_s = np.clip(ends_s, first_s, last_s) - np.clip(starts_s, first_s, last_s)
        if flown_s.sum() <= _MOST_AIRCRAFT_SECONDS:
            return int(first_s), int(last_s) + 1
        reach_s *= 0.8


def thinned_tracks(data: ReportData, stretch: Stretch) -> pl.DataFrame:
    """Each flight's first and last report, and one in each period between."""
    length_s = stretch.last_s - stretch.first_s
    flown = stretch.seconds("end_time").clip(0, length_s) - stretch.seconds("start_time").clip(0)
    flown_s = stretch.flights.select(flown.sum()).item()
    period_s = max(_SHORTEST_PERIOD_S, math.ceil(flown_s / _MOST_REPORTS))

    columns = ("flight", "time_s", "latitude", "longitude", "altitude", "groundspeed")
    reports = stretch.rows_of(data.table("tracks")).select(columns).collect()
    reports = reports[order_by_flight(reports)]
    flight = pl.col("flight")
    is_kept = (
        (pl.col("time_s") // period_s).diff().ne_missing(0)
        | flight.ne_missing(flight.shift(1))
        | flight.ne_missing(flight.shift(-1))
    )
    tracks = data.with_local_xy(reports.filter(is_kept))
    return tracks.drop_nulls("x_m").drop("latitude", "longitude")


def what_is_left_out(data: ReportData, stretch: Stretch) -> list[str]:
    """Sentences for the page, if the replay does not show all the traffic."""
    flights = data.mapped_flights
    whole_s = unix_seconds(flights["end_time"]).max() - unix_seconds(flights["start_time"]).min()
    if len(stretch.flights) == len(flights) and stretch.last_s - stretch.first_s >= whole_s:
        return []
    first = datetime.fromtimestamp(stretch.first_s, data.zone)
    last = datetime.fromtimestamp(stretch.last_s, data.zone)
    return [
        f"The replay and its worst errors cover {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} "
        f"{data.zone_name}: {len(stretch.flights):,} of the {len(flights):,} flights.",
        "To replay another flight, add --flight CALLSIGN to atmsim report.",
    ]
