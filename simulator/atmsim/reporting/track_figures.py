"""Figures of flights' reports: maps of their tracks, and the profiles of arrivals."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from atmsim.plots import TRAFFIC_COLOURS, Figure, Trace, dots, figure, line
from atmsim.reporting.distributions import median_and_band, quantiles
from atmsim.units import NM

KIND_NAMES = {"arrival": "arrivals", "departure": "departures", "enroute": "en route"}
SOURCE_COLOURS = (TRAFFIC_COLOURS["arrival"], TRAFFIC_COLOURS["departure"])
"""Those of two sets of arrivals that are compared, such as the real ones and a twin's."""

_MOST_POINTS = 40_000
_MOST_BOLD_TRACKS = 60
_PROFILES = (("altitude", "Altitude", "ft"), ("groundspeed", "Ground speed", "kt"))
_PROFILE_NM = 60
_FEWEST_PROFILE_POINTS = 5
_MAP_MARGIN_NM = 3


def track_trace(reports: pl.DataFrame, name: str, colour: str, all_reports: int) -> Trace:
    """All these flights' tracks or, if each has only one report, their positions.

    The reports are in order of flight and time. Tracks are thinned if `all_reports`, which
    counts those of all the traces together, is large.
    """
    flight_count = reports["flight_id"].n_unique()
    if flight_count == len(reports):
        return dots(reports["x_m"] / NM, reports["y_m"] / NM, name, colour)
    stride = 1 + all_reports // _MOST_POINTS
    is_on_stride = pl.int_range(pl.len()) % stride == 0
    is_first = pl.col("flight_id").ne_missing(pl.col("flight_id").shift(1))
    is_last = pl.col("flight_id").ne_missing(pl.col("flight_id").shift(-1))
    points = reports.select("flight_id", "x_m", "y_m").filter(is_on_stride | is_first | is_last)
    # There is a gap between each flight and the next.
    gaps = np.flatnonzero(points["flight_id"].is_first_distinct())[1:]
    x_nm = np.insert(points["x_m"].to_numpy() / NM, gaps, np.nan)
    y_nm = np.insert(points["y_m"].to_numpy() / NM, gaps, np.nan)
    width = 1.5 if flight_count <= _MOST_BOLD_TRACKS else 0.6
    trace = line(x_nm, y_nm, name, colour, digits=2, width=width)
    return trace | {"mode": "lines", "opacity": 0.75, "hoverinfo": "skip"}


def map_figure(
    title: str, traces: list[Trace], framed: pl.DataFrame, size: str, note: str
) -> Figure:
    """A map on which a mile is as long both ways, and whose view holds the `framed` reports."""
    return figure(
        title,
        traces,
        "East (NM)",
        "North (NM)",
        size,
        note,
        xaxis=_map_axis(framed["x_m"]),
        yaxis=_map_axis(framed["y_m"]) | {"scaleanchor": "x"},
    )


def _map_axis(coordinates_m: pl.Series) -> dict[str, Any]:
    coordinates_nm = coordinates_m.to_numpy() / NM
    low_nm = np.nanmin(coordinates_nm) - _MAP_MARGIN_NM
    high_nm = np.nanmax(coordinates_nm) + _MAP_MARGIN_NM
    return {"range": [low_nm, high_nm], "constrain": "domain"}


def profiles(reports: Mapping[str, pl.DataFrame], note: str, size: str = "") -> Iterator[Figure]:
    """Altitude and speed by distance to go. A flight's reports must run in order to its landing."""
    step_m = (pl.col("x_m").diff(-1) ** 2 + pl.col("y_m").diff(-1) ** 2).sqrt().fill_null(0)
    to_go_nm = (step_m.cum_sum(reverse=True).over("flight_id") / NM).round()
    last_miles = {
        name: rows.with_columns(to_go_nm=to_go_nm).filter(pl.col("to_go_nm") <= _PROFILE_NM)
        for name, rows in reports.items()
    }
    for column, quantity, unit in _PROFILES:
        traces = []
        for (name, rows), colour in zip(last_miles.items(), SOURCE_COLOURS, strict=False):
            by_mile = rows.drop_nulls(column).group_by("to_go_nm").agg(quantiles(pl.col(column)))
            if len(by_mile) < _FEWEST_PROFILE_POINTS:
                return
            traces += median_and_band(by_mile.sort("to_go_nm"), "to_go_nm", name, colour)
        yield figure(
            f"{quantity} of arrivals",
            traces,
            "Distance to go (NM)",
            f"{quantity} ({unit})",
            size,
            f"The median and the middle 80 %, over the last {_PROFILE_NM} NM. {note}",
            xaxis={"autorange": "reversed"},
        )
