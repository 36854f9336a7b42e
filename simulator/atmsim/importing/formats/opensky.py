"""The OpenSky Network's historical tables, and the answers of its REST API. All are metric."""

import polars as pl

from atmsim.importing.tables import Document, Format, JsonFormat, frame_of

_METRIC = {"altitude": "m", "groundspeed": "m/s", "vertical_rate": "m/s"}
# Where each field lies in a state vector, and in a waypoint of a track.
_STATE_PLACES = {
    "icao24": 0,
    "callsign": 1,
    "position_time": 3,
    "timestamp": 4,
    "longitude": 5,
    "latitude": 6,
    "altitude": 7,
    "onground": 8,
    "groundspeed": 9,
    "track": 10,
    "vertical_rate": 11,
}
_WAYPOINT_PLACES = {
    "timestamp": 0,
    "latitude": 1,
    "longitude": 2,
    "altitude": 3,
    "track": 4,
    "onground": 5,
}

HISTORY = Format(
    "OpenSky",
    "time icao24 lat lon baroaltitude",
    headers={
        "altitude": "baroaltitude",
        "groundspeed": "velocity",
        "track": "heading",
        "vertical_rate": "vertrate",
    },
    units=_METRIC,
)
STATE_COLUMNS = Format(
    "OpenSky",
    "icao24 longitude latitude baro_altitude on_ground velocity vertical_rate",
    headers={
        "timestamp": "timestamp time last_contact time_position",
        "altitude": "baro_altitude",
        "groundspeed": "velocity",
        "track": "true_track heading",
    },
    units=_METRIC,
)
"""State vectors of the REST API, saved as a table under their documented names."""


def _has_states(document: Document) -> bool:
    return "time" in document and "states" in document


def _state_rows(document: Document) -> pl.DataFrame:
    states = document["states"] or []  # Null when no aircraft is in the area.
    columns = {name: [state[at] for state in states] for name, at in _STATE_PLACES.items()}
    return frame_of(columns, len(states))


def _has_path(document: Document) -> bool:
    return "icao24" in document and "path" in document


def _waypoint_rows(document: Document) -> pl.DataFrame:
    path = document["path"] or []
    names = {
        # Waypoints may be 15 minutes apart, so the flight needs an id to stay in one piece.
        "flight_id": f"{document['icao24']}_{document['startTime']:.0f}",
        "icao24": document["icao24"],
        "callsign": document.get("callsign"),
    }
    columns = {name: [point[at] for point in path] for name, at in _WAYPOINT_PLACES.items()}
    return frame_of(names | columns, len(path))


STATES = JsonFormat(Format("OpenSky states", units=_METRIC), _has_states, _state_rows)
TRACK = JsonFormat(Format("OpenSky track", units=_METRIC), _has_path, _waypoint_rows)
