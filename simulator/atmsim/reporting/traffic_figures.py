"""Figures of the traffic itself, and of real traffic beside a twin's."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from atmsim.calibration.comparison import inside_at_entry, landing_gaps_s, landings
from atmsim.plots import COLOURS, GREY, Figure, band, bars, dots, figure, line, shares
from atmsim.reporting.material import Material, seconds
from atmsim.units import HOUR, MINUTE, NM

_KINDS = {"enroute": GREY, "departure": COLOURS[4], "arrival": COLOURS[0]}
_MOST_FLIGHTS, _MOST_POINTS = 1000, 50_000
_PROFILES = {"altitude": "Altitude (ft)", "groundspeed": "Ground speed (kt)"}


def traffic_figures(material: Material) -> Iterator[Figure]:
    flights = material.flights
    if flights.is_empty():
        return
    # From few runs, so that few parts are read.
    shown = flights.filter(pl.col("run").is_in(flights["run"].unique().sort().head(3).to_list()))
    shown = shown.sample(min(len(shown), _MOST_FLIGHTS), seed=0).select(
        "flight_id", "kind", "landing_time"
    )
    tracks = material.table("tracks").filter(
        pl.col("run").is_in(flights["run"].unique().sort().head(3).to_list())
    )
    tracks = (
        tracks.join(shown.lazy(), on="flight_id")
        .drop_nulls("latitude")
        .sort("flight_id", "timestamp")
    )
    reports = material.located(tracks.collect()).drop_nulls("x_m")
    if len(reports):
        if len(shown) < len(flights):
            material.notes.append(
                f"The map and the profiles show {len(shown):,} of the {len(flights):,} flights."
            )
        yield _map(reports)
        yield from profile_figures(
            {
                "Median, and the middle 80 %": reports.filter(
                    pl.col("timestamp") <= pl.col("landing_time")
                )
            }
        )
        yield from _by_hour(material)
    if len(log := landings(flights)) > 2:
        yield _gaps({"": log})
        yield _flight_times({"": log})


def twin_figures(
    logs: Mapping[str, pl.DataFrame], reports: Mapping[str, pl.DataFrame]
) -> Iterator[Figure]:
    yield _flight_times(logs)
    yield _gaps(logs)
    curves = []
    for (name, log), colour in zip(logs.items(), COLOURS, strict=False):
        by_count = log.group_by(inside=pl.Series(inside_at_entry(log))).agg(
            _middle(pl.col("flight_s") / MINUTE), pl.len()
        )
        by_count = by_count.filter(pl.col("len") >= 5).sort("inside")
        curves += [
            band(by_count["inside"], by_count["low"], by_count["high"], "", colour),
            line(by_count["inside"], by_count["median"], name, colour),
        ]
    yield figure(
        "Flight time against traffic: the median and the middle 80 %",
        curves,
        "Other arrivals inside at entry",
        "Entry to landing (min)",
    )
    yield from profile_figures(reports)


def profile_figures(reports: Mapping[str, pl.DataFrame]) -> Iterator[Figure]:
    """Each flight's reports end at its landing, and are in order of time."""
    step_m = (pl.col("x_m").diff(-1) ** 2 + pl.col("y_m").diff(-1) ** 2).sqrt().fill_null(0)
    to_go_nm = (step_m.cum_sum(reverse=True).over("flight_id") / NM).round()
    for column, title in _PROFILES.items():
        curves = []
        for (name, rows), colour in zip(reports.items(), COLOURS, strict=False):
            rows = (
                rows.with_columns(to_go=to_go_nm).drop_nulls(column).filter(pl.col("to_go") <= 60)
            )
            by_mile = rows.group_by("to_go").agg(_middle(pl.col(column))).sort("to_go")
            if len(by_mile) < 5:
                return
            curves += [
                band(by_mile["to_go"], by_mile["low"], by_mile["high"], "", colour),
                line(by_mile["to_go"], by_mile["median"], name, colour),
            ]
        yield figure(
            f"{title.partition(' (')[0]} of arrivals",
            curves,
            "Distance to go (NM)",
            title,
            xaxis={"autorange": "reversed"},
        )


def _middle(values: pl.Expr) -> pl.Expr:
    return pl.struct(
        low=values.quantile(0.1), median=values.median(), high=values.quantile(0.9)
    ).struct.unnest()


def _map(reports: pl.DataFrame) -> Figure:
    is_mixed = reports["kind"].n_unique() > 1
    stride, curves = 1 + len(reports) // _MOST_POINTS, []
    is_entries = len(reports) == reports["flight_id"].n_unique()
    for kind, colour in _KINDS.items():
        own = reports.filter(kind=kind).filter(
            (pl.int_range(pl.len()).over("flight_id") % stride == 0)
            | pl.col("flight_id").is_last_distinct()
        )
        breaks = np.flatnonzero(own["flight_id"].is_first_distinct())[1:]
        x_nm, y_nm = (
            np.insert(own[axis].to_numpy() / NM, breaks, np.nan) for axis in ("x_m", "y_m")
        )
        if is_entries and len(own):
            curves.append(dots(x_nm, y_nm, "entry", colour))
        elif len(own):
            curves.append(
                line(x_nm, y_nm, kind, colour, 2, width=0.6)
                | {"opacity": 0.2 if is_mixed and kind == "enroute" else 0.6, "hoverinfo": "skip"}
            )
    # Framed on the airport's own traffic, if it has any.
    framed = own if len(own := reports.filter(pl.col("kind") != "enroute")) else reports
    axes = {
        f"{axis}axis": {
            "range": [
                framed[f"{axis}_m"].to_numpy().min() / NM - 3,
                framed[f"{axis}_m"].to_numpy().max() / NM + 3,
            ],
            "constrain": "domain",
        }
        for axis in "xy"
    }
    axes["yaxis"]["scaleanchor"] = "x"
    title = "Entries" if is_entries else "Tracks"
    return figure(title, curves, "East (NM)", "North (NM)", "large", **axes)


def _by_hour(material: Material) -> Iterator[Figure]:
    scenario, flights = material.scenario, material.flights
    offset = scenario.start.utcoffset()
    offset_h = scenario.airspace.utc_offset_h or (offset.total_seconds() / HOUR if offset else 0)
    flights = flights.with_columns(since=seconds("start_time") // HOUR + offset_h).with_columns(
        hour=pl.col("since").floor() % 24
    )
    if flights["hour"].n_unique() == 1:
        return
    days = np.ceil(flights["since"].n_unique() / flights["hour"].n_unique())
    axis = f"Hour of the day (UTC{offset_h:+g})"
    counts = flights.group_by("kind", "hour").len().sort("hour")
    columns = [
        bars(own["hour"], own["len"] / days, kind, colour)
        for kind, colour in _KINDS.items()
        if len(own := counts.filter(kind=kind))
    ]
    yield figure("Demand", columns[::-1], axis, "Flights that start, a day", barmode="stack")
    if len(
        delays := flights.drop_nulls("delay_s")
        .group_by("hour")
        .agg(pl.col("delay_s", "outside_wait_s").mean())
        .sort("hour")
    ):
        names = {"delay_s": "inside", "outside_wait_s": "waiting outside"}
        columns = [
            bars(delays["hour"], delays[name] / MINUTE, label, colour)
            for (name, label), colour in zip(names.items(), COLOURS, strict=False)
        ]
        yield figure("Delay of arrivals", columns, axis, "Mean delay (min)", barmode="stack")


def _gaps(logs: Mapping[str, pl.DataFrame]) -> Figure:
    steps = [
        shares(landing_gaps_s(log), np.arange(0, 401, 10), name, colour)
        for (name, log), colour in zip(logs.items(), COLOURS, strict=False)
    ]
    return figure(
        "Landing spacing",
        steps,
        "Gap behind the last landing on the runway (s)",
        "Share of landings (%)",
    )


def _flight_times(logs: Mapping[str, pl.DataFrame]) -> Figure:
    minutes = {name: log["flight_s"].to_numpy() / MINUTE for name, log in logs.items()}
    low, high = np.quantile(np.concatenate(list(minutes.values())), (0, 0.995))
    edges = np.arange(low // 1 - 1, high + 2)
    steps = [
        shares(values, edges, name, colour)
        for (name, values), colour in zip(minutes.items(), COLOURS, strict=False)
    ]
    return figure("Approach time", steps, "Entry to landing (min)", "Share of arrivals (%)")
