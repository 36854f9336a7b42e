"""The traffic itself: where it flew, when, how it was delayed, and where it lost separation."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from atmsim.calibration.comparison import landings
from atmsim.plots import (
    GREY,
    TRAFFIC_COLOURS,
    Figure,
    bars,
    figure,
    markers,
    with_hover_text,
    with_labels,
)
from atmsim.reporting.arrival_figures import approach_times, landing_gaps
from atmsim.reporting.parts import Section
from atmsim.reporting.report_data import ReportData, epoch_seconds
from atmsim.reporting.track_figures import KIND_NAMES, map_figure, profiles, track_trace
from atmsim.units import FT, HOUR, MINUTE, NM

_MOST_RUNS = 3  # So that few files are read.
_MOST_FLIGHTS = 1000
_MOST_NAMED_FLIGHTS = 26
_HOURS_A_DAY = 24
_REPORT_COLUMNS = ("flight_id", "timestamp", "latitude", "longitude", "altitude", "groundspeed")


def traffic_section(data: ReportData) -> Section:
    """The map, the arrivals' profiles, demand and delay by hour, landings, and losses."""
    if data.flights.is_empty():
        return Section("Traffic", [])
    figures = [*_track_figures(data), *_figures_by_hour(data), *_landing_figures(data)]
    return Section("Traffic", [*figures, *_losses_of_separation(data)])


def _track_figures(data: ReportData) -> Iterator[Figure]:
    flights = data.mapped_flights
    in_first_runs = pl.col("run").is_in(flights["run"].unique().sort().head(_MOST_RUNS).to_list())
    sample = flights.filter(in_first_runs)
    sample = sample.sample(min(len(sample), _MOST_FLIGHTS), seed=0).with_row_index("number")
    tracks = (
        data.table("tracks")
        .filter(in_first_runs)
        .select(_REPORT_COLUMNS)
        .join(sample.lazy().select("flight_id", "number", "kind", "landing_time"), on="flight_id")
        .with_columns(flight_id="number")  # Numbers are quicker to sort and to group.
        .drop_nulls("latitude")
        .sort("flight_id", "timestamp")
        .collect()
    )
    reports = data.with_local_xy(tracks).drop_nulls("x_m")
    if reports.is_empty():
        return
    shown = reports["flight_id"].n_unique()
    note = ""
    if shown < len(data.flights):
        note = f"This is drawn from {shown:,} of the {len(data.flights):,} flights."
    yield _map(reports, sample, note)
    yield from profiles({"": reports.filter(pl.col("timestamp") <= pl.col("landing_time"))}, note)


def _map(reports: pl.DataFrame, flights: pl.DataFrame, note: str) -> Figure:
    """The flights' tracks or, if each has only one report, their entries."""
    # The map is framed on the airport's own traffic, if it has any.
    framed = reports.filter(pl.col("kind") != "enroute")
    traces = []
    for kind, name in reversed(KIND_NAMES.items()):
        own = reports.filter(kind=kind)
        colour = TRAFFIC_COLOURS[kind if len(framed) else "arrival"]  # Grey is for a background.
        if len(own):
            traces.append(track_trace(own, name, colour, len(reports)))
    if framed.is_empty():
        framed = reports
    elif len(framed) < len(reports):
        traces[0]["opacity"] = 0.25
        note += " The view is that of the airport's traffic; flights en route go on beyond it."
    title = "Tracks" if traces[-1]["mode"] == "lines" else "Entries"

    if len(flights) <= _MOST_NAMED_FLIGHTS:
        names = flights.select(flight_id="number", name=pl.coalesce("callsign", "flight_id"))
        starts = reports.filter(pl.col("flight_id").is_first_distinct()).join(names, on="flight_id")
        dots = markers(starts["x_m"] / NM, starts["y_m"] / NM, "", GREY, size=7)
        traces.append(with_labels(dots, starts["name"].to_list()))
        note += " Each flight is named where it starts."
    return map_figure(title, traces, framed, "large", note)


def _figures_by_hour(data: ReportData) -> Iterator[Figure]:
    """Demand and delay by the hour of the day in which flights start."""
    if not data.is_dated:
        return
    offset_s = data.zone.utcoffset(None).total_seconds()
    local_h = ((epoch_seconds("start_time") + offset_s) // HOUR).cast(pl.Int64)
    flights = data.mapped_flights.with_columns(local_h=local_h, hour=local_h % _HOURS_A_DAY)
    if flights["hour"].n_unique() == 1:
        return
    hour_axis = f"Hour of the day ({data.zone_name})"

    times_covered = _times_covered(data, flights, offset_s)
    counts = flights.group_by("kind", "hour").len().sort("hour")
    traces = []
    for kind, name in KIND_NAMES.items():
        own = counts.filter(kind=kind)
        if len(own):
            means = own["len"].to_numpy() / times_covered[own["hour"].to_numpy()]
            traces.append(bars(own["hour"], means, name, TRAFFIC_COLOURS[kind]))
    is_mean = times_covered.max() > 1
    note = "An hour that the traffic covers more than once shows its mean." if is_mean else ""
    yield figure("Demand", traces, hour_axis, "Flights that start", note=note, barmode="stack")

    delays = (
        flights.drop_nulls("delay_s")
        .group_by("hour")
        .agg(pl.col("delay_s", "outside_wait_s").mean() / MINUTE)
        .sort("hour")
    )
    if len(delays):
        hours = delays["hour"]
        traces = [
            bars(hours, delays["delay_s"], "inside", TRAFFIC_COLOURS["arrival"]),
            bars(hours, delays["outside_wait_s"], "waiting outside", TRAFFIC_COLOURS["departure"]),
        ]
        note = "Inside is between entry and landing. An arrival waits outside before it appears."
        yield figure(
            "Delay of arrivals", traces, hour_axis, "Mean delay (min)", note=note, barmode="stack"
        )


def _times_covered(data: ReportData, flights: pl.DataFrame, offset_s: float) -> np.ndarray:
    """How often the runs cover each hour of the day, on dates that have any traffic.

    A run of 25 hours covers its first hour twice, and the others once.
    """
    times = np.zeros(_HOURS_A_DAY)
    starts = {run["run"]: run["start"] for run in data.manifest["runs"]}
    for (run,), own in flights.group_by("run"):
        first_h = (datetime.fromisoformat(starts[run]).timestamp() + offset_s) / HOUR
        hours = np.arange(np.floor(first_h), first_h + data.scenario.duration_h).astype(int)
        has_traffic = np.isin(hours // _HOURS_A_DAY, own["local_h"] // _HOURS_A_DAY)
        times += np.bincount(hours[has_traffic] % _HOURS_A_DAY, minlength=_HOURS_A_DAY)
    # A flight that waited may start in an hour after the demand has ended.
    return np.where(times > 0, times, flights["run"].n_unique())


def _landing_figures(data: ReportData) -> Iterator[Figure]:
    # Runs may share a date, and airports a runway's name, but their landings are not in one line.
    runway = pl.concat_str(
        pl.col("^(run|landing_airport|runway)$"), separator=" ", ignore_nulls=True
    )
    log = landings(data.flights.with_columns(runway=runway))
    if len(log) <= 2:
        return
    untimed = data.flights["landing_time"].count() - len(log)
    note = f"{untimed:,} landings whose entry was not seen are left out." if untimed else ""
    yield landing_gaps({"": log}, note)
    yield approach_times({"": log}, note)


def _losses_of_separation(data: ReportData) -> Iterator[Figure]:
    losses = data.table("separation").collect()
    if losses.is_empty():
        return
    names = dict(
        data.flights.select("flight_id", pl.coalesce("callsign", "flight_id").alias("name")).rows()
    )
    groups = (
        (True, "both controlled", TRAFFIC_COLOURS["arrival"]),
        (False, "with a free flight", GREY),
    )
    traces = []
    for is_controlled, name, colour in groups:
        own = losses.filter(controlled=is_controlled)
        if own.is_empty():
            continue
        texts = [
            f"{names[one]} and {names[other]}, {time.astimezone(data.zone):%d %b %H:%M:%S}"
            for one, other, time in own.select("flight_id", "other_flight_id", "start_time").rows()
        ]
        horizontal_nm = own["least_horizontal_m"] / NM
        trace = markers(horizontal_nm, own["least_vertical_m"] / FT, name, colour, 2, size=7)
        traces.append(with_hover_text(trace, texts))
    yield figure(
        "Losses of separation",
        traces,
        "Least horizontal distance (NM)",
        "Least vertical distance (ft)",
        note="A point is one loss, and a pair may have several. The lower left is the closest.",
        xaxis={"rangemode": "tozero"},
        yaxis={"rangemode": "tozero"},
    )
