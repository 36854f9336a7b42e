"""Figures of the traffic itself, and of real traffic beside a twin's."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from atmsim.calibration.comparison import inside_at_entry, landing_gaps_s, landings
from atmsim.plots import COLOURS, GREY, Figure, Trace, band, bars, dots, figure, histogram, line
from atmsim.reporting.report_data import ReportData, epoch_seconds
from atmsim.units import HOUR, MINUTE, NM

_KIND_COLOURS = {"enroute": GREY, "departure": COLOURS[4], "arrival": COLOURS[0]}
_MOST_RUNS = 3  # So that few files are read.
_MOST_FLIGHTS = 1000
_MOST_POINTS = 50_000
_PROFILES = (("altitude", "Altitude", "ft"), ("groundspeed", "Ground speed", "kt"))
_PROFILE_NM = 60
_MAP_MARGIN_NM = 3


def traffic_figures(data: ReportData) -> Iterator[Figure]:
    """The map, the arrivals' profiles, demand and delay by hour, and landing gaps and times."""
    if data.flights.is_empty():
        return
    reports = _sample_reports(data)
    if len(reports):
        yield _map(reports)
        until_landing = reports.filter(pl.col("timestamp") <= pl.col("landing_time"))
        yield from _profiles({"Median, and the middle 80 %": until_landing})
        yield from _figures_by_hour(data)
    flights = data.flights
    if "landing_airport" in flights:  # Two airports may each have a runway of one name.
        flights = flights.with_columns(runway=pl.format("{} {}", "landing_airport", "runway"))
    log = landings(flights)
    if len(log) > 2:
        yield _landing_gaps({"": log})
        yield _flight_times({"": log})


def twin_figures(
    logs: Mapping[str, pl.DataFrame], reports: Mapping[str, pl.DataFrame]
) -> Iterator[Figure]:
    """Figures that compare several arrival logs, and their flights' reports, by name."""
    yield _flight_times(logs)
    yield _landing_gaps(logs)
    yield _flight_time_against_traffic(logs)
    yield from _profiles(reports)


def _sample_reports(data: ReportData) -> pl.DataFrame:
    """The reports of a sample of the flights, by flight and then by time."""
    flights = data.mapped_flights
    in_first_runs = pl.col("run").is_in(flights["run"].unique().sort().head(_MOST_RUNS).to_list())
    sample = flights.filter(in_first_runs).select("flight_id", "kind", "landing_time")
    sample = sample.sample(min(len(sample), _MOST_FLIGHTS), seed=0)
    tracks = (
        data.table("tracks")
        .filter(in_first_runs)
        .join(sample.lazy(), on="flight_id")
        .drop_nulls("latitude")
        .sort("flight_id", "timestamp")
        .collect()
    )
    reports = data.with_local_xy(tracks).drop_nulls("x_m")
    if len(reports) and len(sample) < len(flights):
        data.notes.append(
            f"The map and the profiles show {len(sample):,} of the {len(flights):,} flights."
        )
    return reports


def _quantiles(values: pl.Expr) -> list[pl.Expr]:
    """The columns that `_median_and_band` draws."""
    return [
        values.quantile(0.1).alias("low"),
        values.median().alias("median"),
        values.quantile(0.9).alias("high"),
    ]


def _median_and_band(rows: pl.DataFrame, x: str, name: str, colour: str) -> list[Trace]:
    return [
        band(rows[x], rows["low"], rows["high"], "", colour),
        line(rows[x], rows["median"], name, colour),
    ]


def _flight_time_against_traffic(logs: Mapping[str, pl.DataFrame]) -> Figure:
    traces = []
    for (name, log), colour in zip(logs.items(), COLOURS, strict=False):
        by_count = (
            log.group_by(inside=pl.Series(inside_at_entry(log)))
            .agg(_quantiles(pl.col("flight_s") / MINUTE), flights=pl.len())
            .filter(pl.col("flights") >= 5)
            .sort("inside")
        )
        traces += _median_and_band(by_count, "inside", name, colour)
    return figure(
        "Flight time against traffic: the median and the middle 80 %",
        traces,
        x="Other arrivals inside at entry",
        y="Entry to landing (min)",
    )


def _profiles(reports: Mapping[str, pl.DataFrame]) -> Iterator[Figure]:
    """Altitude and speed by distance to go. A flight's reports must run in order to its landing."""
    step_m = (pl.col("x_m").diff(-1) ** 2 + pl.col("y_m").diff(-1) ** 2).sqrt().fill_null(0)
    to_go_nm = (step_m.cum_sum(reverse=True).over("flight_id") / NM).round()
    for column, quantity, unit in _PROFILES:
        traces = []
        for (name, rows), colour in zip(reports.items(), COLOURS, strict=False):
            by_mile = (
                rows.with_columns(to_go_nm=to_go_nm)
                .drop_nulls(column)
                .filter(pl.col("to_go_nm") <= _PROFILE_NM)
                .group_by("to_go_nm")
                .agg(_quantiles(pl.col(column)))
                .sort("to_go_nm")
            )
            if len(by_mile) < 5:
                return
            traces += _median_and_band(by_mile, "to_go_nm", name, colour)
        yield figure(
            f"{quantity} of arrivals",
            traces,
            x="Distance to go (NM)",
            y=f"{quantity} ({unit})",
            xaxis={"autorange": "reversed"},
        )


def _map(reports: pl.DataFrame) -> Figure:
    """The flights' tracks or, if each has only one report, their entries."""
    has_entries_only = len(reports) == reports["flight_id"].n_unique()
    has_several_kinds = reports["kind"].n_unique() > 1
    stride = 1 + len(reports) // _MOST_POINTS
    is_on_stride = pl.int_range(pl.len()).over("flight_id") % stride == 0
    is_drawn = is_on_stride | pl.col("flight_id").is_last_distinct()

    traces = []
    for kind, colour in _KIND_COLOURS.items():
        points = reports.filter(kind=kind).filter(is_drawn)
        if points.is_empty():
            continue
        # One trace holds all flights of a kind, with a gap between each and the next.
        gaps = np.flatnonzero(points["flight_id"].is_first_distinct())[1:]
        x_nm = np.insert(points["x_m"].to_numpy() / NM, gaps, np.nan)
        y_nm = np.insert(points["y_m"].to_numpy() / NM, gaps, np.nan)
        if has_entries_only:
            trace = dots(x_nm, y_nm, "entry", colour)
        else:
            trace = line(x_nm, y_nm, kind, colour, digits=2, width=0.6)
            trace["opacity"] = 0.2 if has_several_kinds and kind == "enroute" else 0.6
            trace["hoverinfo"] = "skip"
        traces.append(trace)

    # The map is framed on the airport's own traffic, if it has any.
    framed = reports.filter(pl.col("kind") != "enroute")
    if framed.is_empty():
        framed = reports
    return figure(
        "Entries" if has_entries_only else "Tracks",
        traces,
        x="East (NM)",
        y="North (NM)",
        size="large",
        xaxis=_map_axis(framed["x_m"]),
        yaxis=_map_axis(framed["y_m"]) | {"scaleanchor": "x"},
    )


def _map_axis(coordinates_m: pl.Series) -> dict[str, Any]:
    coordinates_nm = coordinates_m.to_numpy() / NM
    low_nm = coordinates_nm.min() - _MAP_MARGIN_NM
    high_nm = coordinates_nm.max() + _MAP_MARGIN_NM
    return {"range": [low_nm, high_nm], "constrain": "domain"}


def _figures_by_hour(data: ReportData) -> Iterator[Figure]:
    """Demand and delay by the local hour in which flights start."""
    offset_h = data.scenario.airspace.utc_offset_h
    if not offset_h:
        offset = data.scenario.start.utcoffset()
        offset_h = offset.total_seconds() / HOUR if offset else 0
    local_h = epoch_seconds("start_time") // HOUR + offset_h
    flights = data.mapped_flights.with_columns(local_h=local_h)
    flights = flights.with_columns(hour=pl.col("local_h").floor() % 24)
    if flights["hour"].n_unique() == 1:
        return
    days = np.ceil(flights["local_h"].n_unique() / flights["hour"].n_unique())
    hour_axis = f"Hour of the day (UTC{offset_h:+g})"

    counts = flights.group_by("kind", "hour").len().sort("hour")
    traces = []
    for kind, colour in reversed(_KIND_COLOURS.items()):
        of_kind = counts.filter(kind=kind)
        if len(of_kind):
            traces.append(bars(of_kind["hour"], of_kind["len"] / days, kind, colour))
    yield figure("Demand", traces, hour_axis, "Flights that start, a day", barmode="stack")

    delays = (
        flights.drop_nulls("delay_s")
        .group_by("hour")
        .agg(pl.col("delay_s", "outside_wait_s").mean())
        .sort("hour")
    )
    if len(delays):
        traces = [
            bars(delays["hour"], delays["delay_s"] / MINUTE, "inside", COLOURS[0]),
            bars(delays["hour"], delays["outside_wait_s"] / MINUTE, "waiting outside", COLOURS[1]),
        ]
        yield figure("Delay of arrivals", traces, hour_axis, "Mean delay (min)", barmode="stack")


def _landing_gaps(logs: Mapping[str, pl.DataFrame]) -> Figure:
    edges_s = np.arange(0, 401, 10)
    traces = [
        histogram(landing_gaps_s(log), edges_s, name, colour)
        for (name, log), colour in zip(logs.items(), COLOURS, strict=False)
    ]
    return figure(
        "Landing spacing",
        traces,
        x="Gap behind the last landing on the runway (s)",
        y="Share of landings (%)",
    )


def _flight_times(logs: Mapping[str, pl.DataFrame]) -> Figure:
    minutes = {name: log["flight_s"].to_numpy() / MINUTE for name, log in logs.items()}
    shortest, longest = np.quantile(np.concatenate(list(minutes.values())), (0, 0.995))
    edges = np.arange(np.floor(shortest) - 1, longest + 2)
    traces = [
        histogram(values, edges, name, colour)
        for (name, values), colour in zip(minutes.items(), COLOURS, strict=False)
    ]
    return figure("Approach time", traces, "Entry to landing (min)", "Share of arrivals (%)")
