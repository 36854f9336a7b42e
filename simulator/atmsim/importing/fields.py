"""The fields that an import reads, with their headers and units, for each kind of table."""

import re

from atmsim.units import FPM, FT, HOUR, KM, KT, G

TRACKS = "tracks"
ARRIVALS = "arrivals"
RECORDER = "recorder"

IDENTITY = ("flight_id", "icao24", "registration", "callsign")
"""The fields that tell flights apart, best first."""
DESCRIPTION = (*IDENTITY, "typecode", "airline", "wake")
TIMES = ("timestamp", "position_time", "entry_time", "landing_time")
TRUTHS = ("onground", "new_leg")

_MOTION = ("timestamp", "date", "altitude", "groundspeed", "vertical_rate")
_PLACE = ("position_time", "position", "latitude", "longitude", "track")
_RECORDED = ("cas", "pitch", "acceleration", "phase")
_EVENTS = ("airport", "runway", "landing_time", "entry_time", "entry_fix")
_ENTRY = ("entry_latitude", "entry_longitude", "entry_altitude", "entry_groundspeed", "entry_track")
FUEL_FIELDS = {TRACKS: ("mass", "cas", "tas"), RECORDER: ("mass", "tas"), ARRIVALS: ()}
"""The fields that serve only to estimate fuel, and so are read only from a table with types."""
FIELDS = {
    TRACKS: (*DESCRIPTION, *_MOTION, *_PLACE, *TRUTHS, *FUEL_FIELDS[TRACKS]),
    RECORDER: (*DESCRIPTION, *_MOTION, *_RECORDED, *FUEL_FIELDS[RECORDER]),
    ARRIVALS: (*DESCRIPTION, "date", *_EVENTS, *_ENTRY),
}

OTHER_HEADERS = {
    "flight_id": "flightid",
    "icao24": "hex hexid icao_address",
    "callsign": "call_sign flight flight_number fnum",
    "registration": "reg tail anum",
    "typecode": "aircraft_type actype",
    "airline": "",
    "wake": "wtc",
    "timestamp": "time time_s utc utc_time datetime date_time unix_time epoch",
    "date": "",
    "position_time": "lastposupdate last_position time_position",
    "position": "",
    "latitude": "lat",
    "longitude": "lon lng long",
    "altitude": "alt baroaltitude baro_altitude alt_baro height geoaltitude",
    "groundspeed": "ground_speed gs speed velocity",
    "track": "true_track course",
    "vertical_rate": "vertrate vertical_speed baro_rate vspeed vert_speed",
    "onground": "on_ground",
    "new_leg": "",
    "cas": "airspeed ias",
    "tas": "true_airspeed",
    "mass": "weight gross_weight",
    "pitch": "",
    "acceleration": "",
    "phase": "flight_phase",
    "airport": "ades destination dest arrival_airport destination_airport airport_icao apt_icao",
    "runway": "rwy",
    "entry_time": "",
    "landing_time": "",
    "entry_fix": "",
    "entry_latitude": "entry_lat",
    "entry_longitude": "entry_lon",
    "entry_altitude": "entry_alt",
    "entry_groundspeed": "entry_speed",
    "entry_track": "",
}
"""For each field, the headers other than its own name that it is known by, best first."""

ANGLE_UNITS = {"deg": 1.0, "rad": 57.29577951308232}
SPEED_UNITS = {"kt": 1.0, "m/s": 1 / KT, "km/h": KM / HOUR / KT, "mph": 0.44704 / KT}
_HEIGHT_UNITS = {"ft": 1.0, "m": 1 / FT, "fl": 100.0}
UNITS = {
    "altitude": _HEIGHT_UNITS,
    "entry_altitude": _HEIGHT_UNITS,
    "groundspeed": SPEED_UNITS,
    "entry_groundspeed": SPEED_UNITS,
    "cas": SPEED_UNITS,
    "tas": SPEED_UNITS,
    "mass": {"kg": 1.0, "t": 1000.0, "lb": 0.45359237},
    "latitude": ANGLE_UNITS,
    "longitude": ANGLE_UNITS,
    "entry_latitude": ANGLE_UNITS,
    "entry_longitude": ANGLE_UNITS,
    "track": ANGLE_UNITS,
    "entry_track": ANGLE_UNITS,
    "pitch": ANGLE_UNITS,
    "vertical_rate": {"ft/min": 1.0, "m/s": 1 / FPM, "ft/s": 60.0, "m/min": 1 / FT},
    "acceleration": {"g": 1.0, "m/s2": 1 / G},
}
"""For each numeric field, what to multiply by to reach the stored unit, which comes first."""

UNIT_SPELLINGS = {
    "ft": "ft feet",
    "m": "m meters metres",
    "fl": "fl",
    "kt": "kt kts kn knots",
    "m/s": "m_s mps ms",
    "km/h": "km_h kmh kph",
    "mph": "mph",
    "ft/min": "ft_min fpm",
    "ft/s": "ft_s",
    "m/min": "m_min",
    "deg": "deg degrees",
    "rad": "rad",
    "kg": "kg",
    "t": "t tonnes",
    "lb": "lb lbs",
    "g": "g",
    "m/s2": "m_s2",
}


def plain(header: str) -> str:
    """A header in lower case, with an underscore for each run of spaces and punctuation."""
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def unit_named(text: str) -> str | None:
    """The unit that this is a spelling of."""
    for unit, spellings in UNIT_SPELLINGS.items():
        if plain(text) in spellings.split():
            return unit
    return None


def stored_unit(name: str) -> str:
    return next(iter(UNITS[name]))
