"""Flightradar24's downloads of one flight: playback JSON, and CSV in three layouts."""

from typing import Any

import polars as pl

from atmsim.importing.cells import texts
from atmsim.importing.findings import Findings
from atmsim.importing.tables import Document, Format, JsonFormat, frame_of


def _with_ground(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """An altitude of 0 means that the aircraft is on the ground, at any elevation."""
    if "altitude" not in rows:
        return rows
    is_zero = pl.col("altitude") == 0
    onground = pl.coalesce("onground", is_zero) if "onground" in rows else is_zero
    return rows.with_columns(onground=onground, altitude=pl.when(~is_zero).then("altitude"))


def _usual_times(column: pl.Series) -> pl.Series:
    """From 07:41:03Z.515 to 07:41:03.515Z."""
    return column.str.replace(r"Z([.,]\d+)", "${1}Z")


def _usual_truths(column: pl.Series) -> pl.Series:
    """From A for airborne, G for ground and N for not known."""
    return texts(column).str.to_uppercase().replace({"A": "false", "G": "true", "N": None})


DOWNLOAD = Format(
    "Flightradar24",
    "callsign position altitude direction",
    headers={"groundspeed": "speed", "track": "direction"},
    finish_rows=_with_ground,
)
GRANULAR = Format(
    "Flightradar24 granular",
    "receiver_time hex latitude longitude altitude on_ground",
    headers={
        "timestamp": "network_time receiver_time",
        "position_time": "receiver_time",
        "groundspeed": "speed",
        "vertical_rate": "vspeed",
    },
    rewrite_cells={
        "timestamp": _usual_times,
        "position_time": _usual_times,
        "onground": _usual_truths,
    },
    finish_rows=_with_ground,
)
ARCHIVE = Format(
    "Flightradar24 archive",
    "snapshot_id altitude heading latitude longitude radar_id",
    headers={
        "timestamp": "snapshot_id",
        "groundspeed": "speed",
        "track": "heading",
        "vertical_rate": "vert_speed",
    },
    finish_rows=_with_ground,
)


def _at(value: Any, path: str) -> Any:
    """The value under these nested keys, or None where one is missing."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_playback(document: Document) -> bool:
    return _at(document, "result.response.data.flight.track") is not None


def _playback_rows(document: Document) -> pl.DataFrame:
    flight = _at(document, "result.response.data.flight")
    points = flight["track"]
    columns = {
        "flight_id": _at(flight, "identification.id"),
        "callsign": _at(flight, "identification.callsign"),
        "icao24": _at(flight, "aircraft.identification.modes"),
        "registration": _at(flight, "aircraft.identification.registration"),
        "typecode": _at(flight, "aircraft.model.code"),
        "timestamp": [point["timestamp"] for point in points],
        "latitude": [point["latitude"] for point in points],
        "longitude": [point["longitude"] for point in points],
        "altitude": [_at(point, "altitude.feet") for point in points],
        "groundspeed": [_at(point, "speed.kts") for point in points],
        "track": [point.get("heading") for point in points],
        "vertical_rate": [_at(point, "verticalSpeed.fpm") for point in points],
    }
    return frame_of(columns, len(points))


PLAYBACK = JsonFormat(
    Format("Flightradar24 playback", finish_rows=_with_ground), _is_playback, _playback_rows
)
