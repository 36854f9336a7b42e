"""Tell from its headers what a table holds: which column is which field, and in what unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from atmsim.errors import InputError, unknown
from atmsim.importing.fields import (
    ANGLE_UNITS,
    ARRIVALS,
    FIELDS,
    FUEL_FIELDS,
    OTHER_HEADERS,
    RECORDER,
    TIMES,
    TRACKS,
    UNIT_SPELLINGS,
    UNITS,
    plain,
    stored_unit,
    unit_named,
)
from atmsim.importing.formats import TABLE_FORMATS
from atmsim.importing.options import ReadOptions
from atmsim.importing.tables import Format, NotTrafficError


class UnitBasis(Enum):
    """Why a column is read in a unit, which decides what its values must show."""

    GIVEN = auto()
    """By an option, which stands whatever the values are."""
    ASSUMED = auto()
    """From the header or the format. It stands unless the values contradict it."""
    LIKELY = auto()
    """From a name that others use too. It stands only if the values confirm it."""
    UNKNOWN = auto()
    """The user has to be asked."""


@dataclass(frozen=True)
class Layout:
    """What the columns of a table hold."""

    kind: str
    format: Format | None
    positions: Mapping[str, Sequence[int]]
    """Each field's column. A time may have several, best first."""
    units: Mapping[str, str]
    unit_bases: Mapping[str, UnitBasis]
    left_out: frozenset[str]
    """The fields that it has, but that an option leaves out."""


def is_header(cells: Sequence[str], options: ReadOptions) -> bool:
    """Whether these cells name the fields that some kind of table needs."""
    names = [plain(cell) for cell in cells]
    return _kind(_find_columns(names, options.columns, _format_of(names))) is not None


def recognise(headers: Sequence[str], known: Format | None, options: ReadOptions) -> Layout:
    """The layout of a table. `known` is its format, if its reader could tell."""
    if not headers:
        raise NotTrafficError("is empty")
    names = [plain(header) for header in headers]
    known = known or _format_of(names)
    for name, header in options.columns.items():
        if header and plain(header) not in names:
            raise NotTrafficError(f"--column {name}: {unknown('column', header, headers)}")
    found = _find_columns(names, options.columns, known)
    kind = _kind(found)
    if kind is None:
        listed = ", ".join(header for header in headers[:30] if header)[:400]
        raise NotTrafficError(
            f"has the columns {listed}. Tracks need timestamp, latitude and "
            "longitude; an arrival log entry_time and landing_time; a recorder table timestamp, "
            "altitude and phase. Name them, as in --column latitude=HEADER. The traffic library "
            "reads other formats, and atmsim reads what it exports"
        )
    positions = {}
    units = {}
    bases = {}
    for name in FIELDS[kind]:
        if not found[name] or (name in FUEL_FIELDS[kind] and not found["typecode"]):
            continue
        best = found[name][0]
        if names.count(names[best]) > 1:
            raise InputError(f"has two columns called {headers[best]!r}")
        positions[name] = found[name] if name in TIMES else [best]
        if name in UNITS:
            units[name], bases[name] = _unit(name, names[best], kind, known, options)
    without_options = _find_columns(names, {}, known)
    left_out = {name for name in FIELDS[kind] if without_options[name] and not found[name]}
    return Layout(kind, known, positions, units, bases, frozenset(left_out))


def _format_of(names: Sequence[str]) -> Format | None:
    present = set(names)
    return next(
        (each for each in TABLE_FORMATS if present.issuperset(each.signature.split())), None
    )


def _unit(
    name: str, header: str, kind: str, known: Format | None, options: ReadOptions
) -> tuple[str, UnitBasis]:
    """The unit to read this field in, and why."""
    given = unit_named(options.units.get(name, ""))
    if given:
        return given, UnitBasis.GIVEN
    endings = _unit_endings(name)
    for ending in sorted(endings, key=len, reverse=True):
        if header.endswith(f"_{ending}"):
            return endings[ending], UnitBasis.ASSUMED
    if known and header in known.headers.get(name, name).split():
        return known.units.get(name, stored_unit(name)), UnitBasis.ASSUMED
    if name in FUEL_FIELDS[kind]:  # The estimate checks these, and can do without them.
        return stored_unit(name), UnitBasis.ASSUMED
    # Our own names for the columns of a log or a recorder table have our units.
    if UNITS[name] is ANGLE_UNITS or (header == name and kind != TRACKS):
        return stored_unit(name), UnitBasis.ASSUMED
    if header == name or (known and name not in options.columns):
        unit = known.units.get(name) if known else None
        return unit or stored_unit(name), UnitBasis.LIKELY
    return stored_unit(name), UnitBasis.UNKNOWN


def _unit_endings(name: str) -> dict[str, str]:
    """The endings that a header of this field may have, each with the unit that it means."""
    if name in TIMES:
        return {"utc": "UTC"}
    return {ending: unit for unit in UNITS.get(name, ()) for ending in UNIT_SPELLINGS[unit].split()}


def _find_columns(
    names: Sequence[str], chosen: Mapping[str, str], known: Format | None
) -> dict[str, list[int]]:
    """For each field, the positions of the columns that may hold it, best first."""
    taken = {plain(header) for header in chosen.values()}
    positions = {name: names.index(name) for name in names if name}
    found = {}
    for name, others in OTHER_HEADERS.items():
        if name in chosen:
            wanted = [plain(chosen[name])]
        else:
            own = known.headers.get(name, "") if known else ""
            stems = f"{own} {name} {others}".split()
            endings = ["", *(f"_{ending}" for ending in _unit_endings(name))]
            spellings = dict.fromkeys(stem + ending for stem in stems for ending in endings)
            wanted = [each for each in spellings if each not in taken]
        found[name] = [positions[each] for each in wanted if each in positions]
    return found


def _kind(found: Mapping[str, Sequence[int]]) -> str | None:
    def has(*names: str) -> bool:
        return all(found[name] for name in names)

    is_located = has("timestamp", "latitude", "longitude") or has("timestamp", "position")
    # The traffic library adds a `phase` to tracks too, but that one is a guess.
    if has("timestamp", "altitude", "phase") and (has("pitch") or not is_located):
        return RECORDER
    if is_located:
        return TRACKS
    if has("entry_time", "landing_time"):
        return ARRIVALS
    return None
