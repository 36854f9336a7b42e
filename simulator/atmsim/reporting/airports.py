"""The airports of a report, simulated or recorded, with their runways in the dataset's frame."""

from typing import NamedTuple

import numpy as np

from atmsim.datasets.recorded import Recording
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import (
    SAME_AIRPORT_M,
    Airport,
    from_record,
    recorded_airport,
    scheduled_airport_near,
)
from atmsim.reporting.report_data import ReportData

Place = list[float]
"""Metres east and north."""


class ShownRunway(NamedTuple):
    """One direction of a runway."""

    name: str
    threshold: Place
    end: Place


class ShownAirport(NamedTuple):
    """An airport on the map. A simulated one has no name unless a listed airport lies there."""

    name: str | None
    place: Place
    runways: list[ShownRunway]


def shown_airports(data: ReportData) -> list[ShownAirport]:
    """The airports that an import used, or else those that the scenario's runways form."""
    recorded = [_in_frame(airport, data.frame) for airport in _recorded_airports(data)]
    return recorded or _simulated_airports(data)


def _simulated_airports(data: ReportData) -> list[ShownAirport]:
    groups: list[list[ShownRunway]] = []
    for name, runway in data.scenario.airspace.runways.items():
        heading_rad = np.radians(runway.heading_deg)
        start_m = runway.in_frame(data.frame)
        end_m = start_m + runway.length_m * np.array([np.sin(heading_rad), np.cos(heading_rad)])
        shown = ShownRunway(name, start_m.tolist(), end_m.tolist())
        for group in groups:
            if np.linalg.norm(start_m - group[0].threshold) < 3 * SAME_AIRPORT_M:
                group.append(shown)
                break
        else:
            groups.append([shown])

    airports = []
    for group in groups:
        x_m, y_m = np.mean([[each.threshold, each.end] for each in group], axis=(0, 1)).tolist()
        code = scheduled_airport_near(Airport("", data.frame), complex(y_m, x_m))
        airports.append(ShownAirport(code, [x_m, y_m], group))
    return airports


def _recorded_airports(data: ReportData) -> list[Airport]:
    if not data.manifest.get("import"):
        return []
    recording = Recording.model_validate(data.manifest["import"])
    if recording.airports:
        return [from_record(name, record) for name, record in recording.airports.items()]
    try:
        airport = recorded_airport(recording)
    except InputError:  # An older dataset has only the airport's name, which may be unlisted now.
        return []
    return [airport] if airport else []


def _in_frame(airport: Airport, frame: LocalFrame) -> ShownAirport:
    def place(around_m: complex) -> Place:
        x_m, y_m = frame.to_local(*airport.frame.to_geographic(around_m.imag, around_m.real))
        return [float(x_m), float(y_m)]

    runways = []
    for runway in airport.runways:
        end_m = runway.threshold_m + runway.length_m * runway.direction
        runways.append(ShownRunway(runway.name, place(runway.threshold_m), place(end_m)))
    return ShownAirport(airport.name, place(0j), runways)
