"""The map that the radar replay draws under the aircraft, in metres east and north."""

from typing import Any

import numpy as np

from atmsim.datasets.recorded import Recording
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport, from_record, recorded_airport
from atmsim.reporting.report_data import ReportData
from atmsim.units import NM

Line = list[list[float]]


def chart(data: ReportData, run: int) -> dict[str, Any]:
    """The runways, routes, fixes and areas of one run, as the page's script takes them."""
    imported = data.manifest.get("import", {})
    flown = data.flights.filter(run=run)["planned_route"].drop_nulls().unique().to_list()
    points = data.with_local_xy(data.table("routes").filter(run=run).collect())
    points = points.filter(points["route"].is_in(flown))
    fixes = points.drop_nulls("fix").unique("fix", maintain_order=True)
    areas = []
    for name, area in data.scenario.airspace.areas.items():
        outline_m = [corner.in_frame(data.frame).tolist() for corner in area.outline]
        areas.append({"name": name, "outline": outline_m})
    airports = _recorded_airports(imported)
    runways = _scenario_runways(data)
    for airport in airports:
        runways += _recorded_runways(airport, data.frame)
    return {
        "runways": runways,
        "airports": [_in_frame(0j, airport, data.frame) for airport in airports],
        "routes": [route.select("x_m", "y_m").rows() for route in points.partition_by("route")],
        "fixes": fixes.select("fix", "x_m", "y_m").rows(),
        "areas": areas,
        "ring_m": (imported.get("ring_nm") or 0) * NM,
        "zone_m": data.scenario.tasks.conflict.zone_radius_nm * NM,
    }


def _scenario_runways(data: ReportData) -> list[Line]:
    lines = []
    for runway in data.scenario.airspace.runways.values():
        heading_rad = np.radians(runway.heading_deg)
        direction = np.array([np.sin(heading_rad), np.cos(heading_rad)])
        start_m = runway.in_frame(data.frame)
        end_m = start_m + runway.length_m * direction
        lines.append([start_m.tolist(), end_m.tolist()])
    return lines


def _recorded_airports(imported: dict[str, Any]) -> list[Airport]:
    """The airports that the import used. `imported` is the manifest's section about it."""
    if not imported:
        return []
    recording = Recording.model_validate(imported)
    if recording.airports:
        return [from_record(name, record) for name, record in recording.airports.items()]
    try:
        airport = recorded_airport(recording)
    except InputError:  # An older dataset has only the airport's name, which may be unlisted now.
        return []
    return [airport] if airport else []


def _recorded_runways(airport: Airport, frame: LocalFrame) -> list[Line]:
    lines = []
    for runway in airport.runways:
        end_m = runway.threshold_m + runway.length_m * runway.direction
        lines.append([_in_frame(each, airport, frame) for each in (runway.threshold_m, end_m)])
    return lines


def _in_frame(place_m: complex, airport: Airport, frame: LocalFrame) -> list[float]:
    """A place around an airport, as x and y in the dataset's frame."""
    x_m, y_m = frame.to_local(*airport.frame.to_geographic(place_m.imag, place_m.real))
    return [float(x_m), float(y_m)]
