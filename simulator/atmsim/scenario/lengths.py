"""Lengths in any unit: a key that ends in `_m`, `_km`, `_ft` or `_nm` may be written with another.

The schema has each length in one unit. What a user wrote is converted to that unit as soon as it is
read, so that files and options in different units replace each other's values.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from atmsim.units import FT, KM, NM

METRES_IN = {"m": 1.0, "km": KM, "ft": FT, "nm": NM}

# A key such as `cost_per_nm` has a unit of length, but is no length.
_LENGTH_KEY = re.compile(r"(?P<stem>.+(?<!_per))_(?P<unit>m|km|ft|nm)(?P<rest>_per_\w+)?")
_LIMITS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


@dataclass(frozen=True)
class OtherUnit:
    """Another way to write a key of the schema, such as `lowest_ft` for `lowest_m`."""

    name: str
    """The key in the schema."""
    factor: float
    """Multiplies a value in the other unit, to give it in the schema's."""


def length_unit(name: str) -> str | None:
    """The unit of length that a key names, if it names one.

    >>> length_unit("lowest_ft"), length_unit("along_m_per_sqrt_s"), length_unit("speed_kt")
    ('ft', 'm', None)
    """
    match = _LENGTH_KEY.fullmatch(name)
    return match["unit"] if match else None


@cache
def other_units(section: type[BaseModel]) -> dict[str, OtherUnit]:
    """The other ways to write the lengths of a section, by the key that a user would write."""
    return _other_units(list(section.model_fields))


def _other_units(names: list[str]) -> dict[str, OtherUnit]:
    spellings = []
    for match in filter(None, map(_LENGTH_KEY.fullmatch, names)):
        for unit, metres in METRES_IN.items():
            written = f"{match['stem']}_{unit}{match['rest'] or ''}"
            spellings.append((written, OtherUnit(match[0], metres / METRES_IN[match["unit"]])))
    # Where two keys differ only in their units, as `nearby_nm` and `nearby_ft`, a third is unclear.
    counts = Counter(written for written, _ in spellings)
    return {
        written: other
        for written, other in spellings
        if written not in names and counts[written] == 1
    }


def converted(value: Any, factor: float) -> Any:
    """A number, or every number in a list or table, times a factor. Other values stay as they are.

    >>> converted(["7000", "FL80"], FT)
    [2133.6, 'FL80']
    """
    if isinstance(value, list):
        return [converted(item, factor) for item in value]
    if isinstance(value, dict):
        return {name: converted(item, factor) for name, item in value.items()}
    try:
        # Rounded, so that 7000 ft is the very number that 2133.6 m is.
        return float(f"{float(value) * factor:.14g}")
    except (TypeError, ValueError):
        return value


def with_other_units(section: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of a section, with each of its lengths in any one of the units."""
    properties = dict(section.get("properties", {}))
    spellings: dict[str, list[str]] = {}
    for written, other in _other_units(list(properties)).items():
        spellings.setdefault(other.name, [other.name]).append(written)
        description = f"The same as `{other.name}`, in {length_unit(written)}."
        properties[written] = _in_unit(properties[other.name], other.factor)
        properties[written]["description"] = description
    if not spellings:
        return section

    exclusions = {
        name: {"properties": {other: False for other in names if other != name}}
        for names in spellings.values()
        for name in names
    }
    required = section.get("required", [])
    schema = section | {"properties": properties, "dependentSchemas": exclusions}
    schema["required"] = [name for name in required if name not in spellings]
    needed = [spellings[name] for name in required if name in spellings]
    if needed:
        schema["allOf"] = [{"anyOf": [{"required": [name]} for name in names]} for names in needed]
    return schema


def _in_unit(schema: Any, factor: float) -> Any:
    """The schema of a length, with its limits in another unit, and without a default."""
    if isinstance(schema, list):
        return [_in_unit(part, factor) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        keyword: converted(part, 1 / factor) if keyword in _LIMITS else _in_unit(part, factor)
        for keyword, part in schema.items()
        if keyword not in ("default", "title")
    }
