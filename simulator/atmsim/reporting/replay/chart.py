"""The map that the radar replay draws under the aircraft, in metres east and north."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import polars as pl

from atmsim.reporting.airports import shown_airports
from atmsim.reporting.report_data import ReportData
from atmsim.tasks.replay import Stretch
from atmsim.units import DAY, MINUTE, NM
from atmsim.world.airspace import Airspace


def chart(data: ReportData, stretch: Stretch) -> dict[str, Any]:
    """The airports, routes, fixes and areas of the stretch, as the page's script takes them."""
    flown = data.flights.filter(run=stretch.run)["planned_route"].drop_nulls().unique().to_list()
    points = data.with_local_xy(data.table("routes").filter(run=stretch.run).collect())
    points = points.filter(points["route"].is_in(flown))
    fixes = points.drop_nulls("fix").unique("fix", maintain_order=True)
    closed = _closed_spans(data, stretch)
    airports = []
    for airport in shown_airports(data):
        runways = [
            runway._asdict() | {"closed": closed.get(runway.name, [])} for runway in airport.runways
        ]
        airports.append(airport._asdict() | {"runways": runways})
    return {
        "airports": airports,
        "routes": [route.select("x_m", "y_m").rows() for route in points.partition_by("route")],
        "fixes": fixes.select("fix", "x_m", "y_m").rows(),
        "areas": _areas(data, stretch),
        "sector": _sector(data),
        "is_recorded": "import" in data.manifest,
        "ring_m": (data.manifest.get("import", {}).get("ring_nm") or 0) * NM,
    }


def _sector(data: ReportData) -> dict[str, Any] | None:
    """The square in which free flights appear, or the circle that they cross."""
    free = data.scenario.free_flight
    if free is None or not (free.present or free.per_hour):
        return None
    return {"radius_m": free.side_nm * NM / 2, "is_round": free.crossings is not None}


def _closed_spans(data: ReportData, stretch: Stretch) -> dict[str, list[tuple[int, int]]]:
    """By runway, the start and the end of each closure, in seconds since the stretch's start."""
    closures = data.scenario.runway_use.closures
    if not closures:
        return {}
    airspace = Airspace(data.scenario)
    first = datetime.fromtimestamp(stretch.first_s, data.zone)
    midnight_s = int(first.replace(hour=0, minute=0, second=0).timestamp())
    spans = defaultdict(list)
    for closure in closures:
        start_s, end_s = closure.span_s()
        closed = airspace.runway_names.index(closure.runway)
        for runway, name in enumerate(airspace.runway_names):
            if not airspace.layout.are_same_strip(runway, closed):
                continue
            for day_s in range(midnight_s - DAY, stretch.last_s, DAY):
                offset_s = day_s - stretch.first_s
                spans[name].append((offset_s + start_s, offset_s + end_s))
    return spans


def _areas(data: ReportData, stretch: Stretch) -> list[dict[str, Any]]:
    """Each restricted area, with the spans in which it is `active`."""
    changes = data.table("operations").filter(run=stretch.run).sort("timestamp").collect()
    start_s = stretch.seconds("timestamp")
    end_s = start_s.shift(-1, fill_value=stretch.last_s - stretch.first_s + 1)
    spans = changes.select("active_areas", start_s=start_s, end_s=end_s)
    areas = []
    for name, area in data.scenario.airspace.areas.items():
        listed = pl.format(", {}, ", "active_areas").str.contains(f", {name}, ", literal=True)
        outline_m = [corner.in_frame(data.frame).tolist() for corner in area.outline]
        active = spans.filter(listed).select("start_s", "end_s").rows()
        areas.append({"name": name, "outline": outline_m, "active": active})
    return areas


def storms(data: ReportData, stretch: Stretch) -> pl.DataFrame:
    """The centre and the radius of each storm cell at each minute, in order of time."""
    rows = (
        data.table("storms")
        .filter(run=stretch.run)
        .with_columns(time_s=stretch.seconds("timestamp"))
    )
    is_near = pl.col("time_s").is_between(-MINUTE, stretch.last_s - stretch.first_s + MINUTE)
    cells = data.with_local_xy(rows.filter(is_near).sort("time_s", "storm").collect())
    return cells.select("time_s", "storm", "x_m", "y_m", "radius_m", "top")
