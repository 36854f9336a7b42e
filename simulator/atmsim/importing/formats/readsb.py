"""What the readsb decoder writes, and so the archives of adsb.lol and ADS-B Exchange.

A trace holds one aircraft's day, and a snapshot (`aircraft.json`) all aircraft at one time.
"""

from collections.abc import Sequence
from typing import Any

import polars as pl

from atmsim.importing.tables import Document, Format, JsonFormat, frame_of
from atmsim.importing.times import LATEST_S

TRACE_PREFIXES = ("trace_full_", "trace_recent_")

# Bits of a trace point's flags. The bit for a stale position only marks a silence before the
# point, which the times show too.
_NEW_LEG = 2
_GEOMETRIC_ALTITUDE = 8
_POINT_LENGTH = 9  # Later versions append more.

COLUMNS = Format(
    "readsb",
    "hex lat lon alt_baro",
    headers={
        "timestamp": "timestamp time now",
        "registration": "r",
        "typecode": "t",
        "altitude": "alt_baro",
        "groundspeed": "gs",
        "vertical_rate": "baro_rate geom_rate",
    },
)
"""Snapshots, saved as a table under their own names."""


def _is_trace(document: Document) -> bool:
    return "icao" in document and "trace" in document


def _trace_rows(document: Document) -> pl.DataFrame:
    points = document["trace"] or []
    if min(map(len, points), default=_POINT_LENGTH) < _POINT_LENGTH:
        points = [point + [None] * _POINT_LENGTH for point in points]
    values = list(zip(*points, strict=False)) or [()] * _POINT_LENGTH
    offsets_s, latitudes, longitudes, altitudes, speeds, tracks, bits, rates, details = values[:9]
    flags = [flag or 0 for flag in bits]
    start_s = document["timestamp"]
    columns = {
        "icao24": document["icao"],
        "registration": document.get("r"),
        "typecode": document.get("t"),
        "callsign": [detail.get("flight") if detail else None for detail in details],
        "timestamp": [start_s + offset_s for offset_s in offsets_s],
        "latitude": latitudes,
        "longitude": longitudes,
        "groundspeed": speeds,
        "track": tracks,
        "vertical_rate": rates,
        "new_leg": [flag & _NEW_LEG > 0 for flag in flags],
    }
    columns |= _altitude_columns(_without_geometric(altitudes, flags))
    return frame_of(columns, len(points))


def _without_geometric(altitudes: Sequence[Any], flags: Sequence[int]) -> Sequence[Any]:
    """Geometric altitudes differ from barometric ones by up to 2,000 ft, so the two never mix."""
    if not any(flag & _GEOMETRIC_ALTITUDE for flag in set(flags)):
        return altitudes
    barometric = [
        None if flag & _GEOMETRIC_ALTITUDE and altitude != "ground" else altitude
        for altitude, flag in zip(altitudes, flags, strict=True)
    ]
    has_barometric = any(altitude not in (None, "ground") for altitude in barometric)
    return barometric if has_barometric else altitudes


def _altitude_columns(altitudes: Sequence[Any]) -> dict[str, list[Any]]:
    return {
        "altitude": [None if each == "ground" else each for each in altitudes],
        "onground": [None if each is None else each == "ground" for each in altitudes],
    }


def _is_snapshot(document: Document) -> bool:
    return "now" in document and ("aircraft" in document or "ac" in document)


def _snapshot_rows(document: Document) -> pl.DataFrame:
    aircraft = document.get("aircraft") or document.get("ac") or []
    now_s = document["now"]
    if now_s > LATEST_S:  # The web APIs count milliseconds.
        now_s /= 1000

    def values(key: str, older_key: str = "") -> list[Any]:
        return [each.get(key, each.get(older_key)) for each in aircraft]

    columns = {
        "icao24": values("hex"),
        "registration": values("r"),
        "typecode": values("t"),
        "callsign": values("flight"),
        "timestamp": now_s,
        "position_time": [now_s - (age_s or 0) for age_s in values("seen_pos")],
        "latitude": values("lat"),
        "longitude": values("lon"),
        "groundspeed": values("gs", "speed"),
        "track": values("track"),
        "vertical_rate": values("baro_rate", "vert_rate"),
    }
    columns |= _altitude_columns(values("alt_baro", "altitude"))
    return frame_of(columns, len(aircraft))


TRACE = JsonFormat(Format("readsb trace"), _is_trace, _trace_rows)
SNAPSHOT = JsonFormat(Format("readsb snapshot"), _is_snapshot, _snapshot_rows)
