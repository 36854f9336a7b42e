"""Tell from its headers what a table holds: which column is which field, and in what unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from atmsim.errors import InputError, unknown
from atmsim.importing.options import Reading
from atmsim.units import FPM, FT, HOUR, KM, KT, G

TRACKS, ARRIVALS, RECORDER = "tracks", "arrivals", "recorder"
TIMES = ("timestamp", "entry_time", "landing_time")

_HEIGHT = {"ft": 1.0, "m": 1 / FT, "fl": 100.0}
_SPEED = {"kt": 1.0, "m/s": 1 / KT, "km/h": KM / HOUR / KT, "mph": 0.44704 / KT}
_ANGLE = {"deg": 1.0, "rad": 57.29577951308232}
UNITS: dict[str, dict[str, float]] = {
    **dict.fromkeys(("altitude", "entry_altitude"), _HEIGHT),
    **dict.fromkeys(("groundspeed", "entry_groundspeed", "cas"), _SPEED),
    **dict.fromkeys(("latitude", "longitude", "entry_latitude", "entry_longitude"), _ANGLE),
    **dict.fromkeys(("track", "entry_track", "pitch"), _ANGLE),
    "vertical_rate": {"ft/min": 1.0, "m/s": 1 / FPM, "ft/s": 60.0},
    "acceleration": {"g": 1.0, "m/s2": 1 / G},
}
"""For each numeric field, what to multiply by to reach the stored unit, which comes first."""

_SPELLINGS = {
    **dict.fromkeys(("feet",), "ft"),
    **dict.fromkeys(("meters", "metres"), "m"),
    **dict.fromkeys(("kts", "kn", "knots"), "kt"),
    **dict.fromkeys(("mps", "ms", "m_s"), "m/s"),
    **dict.fromkeys(("kmh", "kph", "km_h"), "km/h"),
    **dict.fromkeys(("fpm", "ft_min"), "ft/min"),
    **{"ft_s": "ft/s", "m_s2": "m/s2", "degrees": "deg"},
}
_NAMES = {  # For each field, its other headers, best first.
    "flight_id": "flightid",
    "icao24": "hex hexid icao_address",
    "callsign": "call_sign flight flight_number fnum",
    "registration": "reg tail anum",
    "typecode": "aircraft_type actype",
    "airline": "",
    "wake": "wtc",
    "timestamp": "time time_s utc utc_time datetime date_time unix_time epoch",
    "date": "",
    "position_time": "lastposupdate",
    "position": "",
    "latitude": "lat",
    "longitude": "lon lng long",
    "altitude": "alt baroaltitude baro_altitude height geoaltitude",
    "groundspeed": "ground_speed gs speed velocity",
    "track": "true_track course",
    "vertical_rate": "vertrate vertical_speed",
    "onground": "on_ground",
    "cas": "airspeed",
    "pitch": "",
    "acceleration": "",
    "phase": "flight_phase",
    **dict.fromkeys(("entry_time", "landing_time", "entry_fix", "airport"), ""),
    **{"entry_latitude": "entry_lat", "entry_longitude": "entry_lon", "runway": "rwy"},
    **{"entry_altitude": "entry_alt", "entry_groundspeed": "entry_speed", "entry_track": ""},
}
_AIRCRAFT = "flight_id icao24 callsign registration typecode airline wake "
_MOTION = "timestamp date altitude groundspeed vertical_rate "
_FIELDS = {
    TRACKS: _AIRCRAFT + _MOTION + "position_time position latitude longitude track onground",
    RECORDER: _AIRCRAFT + _MOTION + "cas pitch acceleration phase",
    ARRIVALS: _AIRCRAFT + "airport runway landing_time entry_time entry_fix "
    "entry_latitude entry_longitude entry_altitude entry_groundspeed entry_track",
}


@dataclass(frozen=True)
class Format:
    """An export whose times are UTC, and whose units are the stored ones unless listed."""

    name: str
    signature: str
    units: Mapping[str, str] = field(default_factory=dict)
    track: str = "track"


VARIFLIGHT = Format(
    "VariFlight", "fnum height angle", {"altitude": "m", "groundspeed": "km/h"}, "angle"
)
FLIGHTRADAR = Format("Flightradar24", "callsign position altitude direction", track="direction")
_METRIC = {"altitude": "m", "groundspeed": "m/s", "vertical_rate": "m/s"}
_FORMATS = (
    Format("OpenSky", "time icao24 lat lon baroaltitude", _METRIC, "heading"),
    FLIGHTRADAR,
    VARIFLIGHT,
    Format("traffic", "timestamp latitude longitude icao24"),
    Format("traffic", "timestamp latitude longitude groundspeed vertical_rate"),
)


@dataclass(frozen=True)
class Layout:
    kind: str
    format: Format | None
    positions: Mapping[str, Sequence[int]]
    """Each field's column. A time may have several, best first."""
    units: Mapping[str, str]


def plain(header: str) -> str:
    return re.sub(r"[\W_]+", "_", header.casefold()).strip("_")


def is_header(cells: Sequence[str], reading: Reading) -> bool:
    return _kind(_matches([plain(cell) for cell in cells], reading, None)) is not None


def recognise(headers: Sequence[str], reading: Reading) -> Layout:
    names = [plain(header) for header in headers]
    for name, header in reading.columns.items():
        if name not in _NAMES:
            raise InputError(f"--column: {unknown('field', name, _NAMES)}")
        if header and plain(header) not in names:
            raise InputError(f"--column {name}: {unknown('column', header, headers)}")
    for name in reading.units.keys() - UNITS.keys():
        raise InputError(f"--unit: {unknown('field with a unit', name, UNITS)}")
    known = next((each for each in _FORMATS if {*each.signature.split()} <= {*names}), None)
    matches = _matches(names, reading, known)
    if (kind := _kind(matches)) is None:
        raise InputError(
            f"has the columns {', '.join(headers[:30])[:400]}. Tracks need timestamp, latitude and "
            "longitude; an arrival log entry_time and landing_time; a recorder table timestamp, "
            "altitude and phase. Name them, as in --column latitude=HEADER. The traffic library "
            "reads other formats, and atmsim reads what it exports"
        )
    positions, units = {}, {}
    for name in filter(matches.get, _FIELDS[kind].split()):
        (position, unit), *others = matches[name]
        if any(names[other] == names[position] for other, _ in others):
            raise InputError(f"has two columns called {headers[position]!r}")
        positions[name] = [each for each, _ in matches[name]] if name in TIMES else [position]
        if name in UNITS:
            # Our own names for a log's or a recorder's columns have our units.
            is_stored = UNITS[name] is _ANGLE or (kind != TRACKS and names[position] == name)
            if known and name not in reading.columns:
                unit, is_stored = unit or known.units.get(name), True
            unit = reading.units.get(name) or unit or (next(iter(UNITS[name])) if is_stored else "")
            units[name] = _SPELLINGS.get(plain(unit), plain(unit))
    _check_units(units, reading)
    return Layout(kind, known, positions, units)


def _check_units(units: Mapping[str, str], reading: Reading) -> None:
    if lacking := [name for name, unit in units.items() if not unit]:
        options = " ".join(f"--unit {name}={'|'.join(UNITS[name])}" for name in lacking)
        raise InputError(f"does not give the unit of {' or '.join(lacking)}; add {options}")
    for name, unit in units.items():
        if unit not in UNITS[name]:
            raise InputError(
                f"--unit {name}={reading.units[name]}: write {' or '.join(UNITS[name])}"
            )


def _matches(
    names: Sequence[str], reading: Reading, known: Format | None
) -> dict[str, list[tuple[int, str | None]]]:
    """For each field, the columns that may hold it, with the unit if their header ends in one."""
    taken = {plain(header) for header in reading.columns.values()}
    found = {}
    for name, others in _NAMES.items():
        units = UNITS.get(name, {"utc": 1.0} if name in TIMES else {})
        endings = {plain(unit): unit for unit in units} | {
            spelling: unit for spelling, unit in _SPELLINGS.items() if unit in units
        }
        if name in reading.columns:
            wanted = [plain(reading.columns[name])]
        else:
            stems = [name, *others.split(), *([known.track] if known and name == "track" else [])]
            spelt = (f"{stem}_{end}".strip("_") for stem in stems for end in ("", *endings))
            wanted = [each for each in dict.fromkeys(spelt) if each not in taken]
        longest_first = sorted(endings, key=len, reverse=True)
        found[name] = [
            (position, next((endings[e] for e in longest_first if each.endswith(f"_{e}")), None))
            for each in filter(None, wanted)
            for position, header in enumerate(names)
            if header == each
        ]
    return found


def _kind(matches: Mapping[str, Sequence[object]]) -> str | None:
    def has(*names: str) -> bool:
        return all(matches[name] for name in names)

    is_located = has("timestamp", "latitude", "longitude") or has("timestamp", "position")
    # The traffic library adds a `phase` to tracks too, but that one is a guess.
    if has("timestamp", "altitude", "phase") and (has("pitch") or not is_located):
        return RECORDER
    return TRACKS if is_located else ARRIVALS if has("entry_time", "landing_time") else None
