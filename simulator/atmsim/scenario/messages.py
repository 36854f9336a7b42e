"""Turn each of pydantic's findings into one sentence about one key."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from atmsim.errors import unknown
from atmsim.scenario.annotations import is_section, section_at
from atmsim.scenario.document import MOST_PROBLEMS, Document, dotted
from atmsim.scenario.fields import Key
from atmsim.scenario.lengths import METRES_IN, converted, length_unit, other_units

_UNIT = re.compile(
    r"_(m|km|nm|ft|kt|kts|knots|kmh|kph|mph|mps|mps2|fpm|s|sec|min|h|hours|deg|rad|hpa|g"
    r"|feet|fl|metres|meters|miles|mi|nmi)$",
    re.IGNORECASE,
)
_EXPECTED = {
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "list_type": "should be a list, as in [one, other]",
    "tuple_type": "should be two values, as in [low, high]",
    "string_pattern_mismatch": "should be a local time such as 06:30",
    "timezone_aware": "needs a UTC offset, such as 2019-03-01T08:00+08:00 or 2019-03-01T00:00Z",
    "datetime_from_date_parsing": "should be written year first, such as 2019-03-01T08:00+08:00",
}
_LIMITS = {
    "greater_than": "greater than",
    "greater_than_equal": "greater than or equal to",
    "less_than": "less than",
    "less_than_equal": "less than or equal to",
}
_MOST_FINDINGS = 10 * MOST_PROBLEMS


def explain(
    error: ValidationError, model: type[BaseModel], document: Document | None = None
) -> tuple[dict[Key, str], set[Key]]:
    """The errors of validating `model` in plain words, and the keys whose values are in doubt.

    With the document that was validated, lengths are given in the units in which they were written.
    """
    document = document or Document("")
    findings = error.errors(include_url=False)[:_MOST_FINDINGS]
    # The other errors of a file in a newer format would only mislead.
    findings = [each for each in findings if each["loc"] == ("format_version",)] or findings
    problems: dict[Key, str] = {}
    in_doubt = {*document.without_value}
    missing = []
    for finding in findings:
        key = tuple(step for step in finding["loc"] if step != "[key]")
        if finding["type"] == "extra_forbidden":
            problems[key], meant = _explain_unknown_key(model, key, document)
            in_doubt.update((*key[:-1], name) for name in meant)
        elif finding["type"] == "missing":
            missing.append(key)
        else:
            problems.setdefault(key, _explain_value(finding, key, document))
            in_doubt.add(key)
    for key in missing:
        # A misspelt key also makes the right one missing, and the misspelling is the cause.
        if key not in in_doubt:
            problems[key] = _explain_missing(key)
    return problems, in_doubt.union(missing)


def unknown_key(name: str, section: type[BaseModel]) -> str:
    """Say that `name` is no key of a section, or that it is one with another unit."""
    meant = _with_other_unit(name, section)
    if len(meant) > 1:
        return f"is unclear, because {' and '.join(meant)} are two values; write one of those"
    if meant and meant[0] in {other.name for other in other_units(section).values()}:
        spellings = [repr(_UNIT.sub(f"_{unit}", meant[0])) for unit in METRES_IN]
        return f"wrong or missing unit: write {', '.join(spellings[:-1])} or {spellings[-1]}"
    if meant:
        unit = meant[0].rpartition("_")[2]
        return f"wrong or missing unit: write {meant[0]!r}, with the value in {unit}"
    return unknown("key", name, _keys_in_unit(section, length_unit(name)))


def _with_other_unit(name: str, section: type[BaseModel]) -> list[str]:
    """The keys of a section that differ from `name` only in their unit."""
    stem = _UNIT.sub("", name)
    with_unit = [key for key in section.model_fields if _UNIT.search(key)]
    return [key for key in with_unit if _UNIT.sub("", key) == stem]


def _keys_in_unit(section: type[BaseModel], unit: str | None) -> dict[str, str]:
    """A section's keys, by how they are written if lengths have this unit."""
    written = {
        other.name: name
        for name, other in other_units(section).items()
        if length_unit(name) == unit
    }
    return {written.get(name, name): name for name in section.model_fields}


def _explain_unknown_key(
    model: type[BaseModel], key: Key, document: Document
) -> tuple[str, list[str]]:
    """The message, and the keys beside it that the writer may have meant."""
    name = str(key[-1])
    section = section_at(model, key[:-1])
    if section is None:
        return f"unknown key {name!r}", []
    meant = _with_other_unit(name, section)
    keys = _keys_in_unit(section, length_unit(name))
    is_near = bool(meant or get_close_matches(name.lower(), keys, cutoff=0.8))
    homes = [] if is_near else [home for home in _homes(model, name, key[:-1]) if home != key[:-1]]
    if homes:
        places = " or ".join(f"`{dotted(home)}`" if home else "the top level" for home in homes[:3])
        return f"unknown key {name!r} here; it belongs in {places}, so check its indentation", []
    nearest = [keys[match] for match in get_close_matches(name.lower(), keys, n=1, cutoff=0.5)]
    meant = meant or nearest or list(section.model_fields)
    return unknown_key(name, section), [
        each for each in meant if (*key[:-1], each) not in document.locations
    ]


def _homes(model: type[BaseModel], name: str, around: Key) -> Iterator[Key]:
    """The sections above and beside a wrong place, in which a key would be right."""
    places = [around[:length] for length in range(len(around), -1, -1)]
    for place in list(places):
        section = section_at(model, place)
        fields = section.model_fields.items() if section else ()
        places += [(*place, each) for each, field in fields if is_section(field.annotation)]
    for place in dict.fromkeys(places):
        section = section_at(model, place)
        if section and (name in section.model_fields or name in other_units(section)):
            yield place


def _explain_missing(key: Key) -> str:
    if isinstance(key[-1], int):
        return "is missing; write two values, as in [low, high]"
    if length_unit(key[-1]):
        return "this key is required, in this or another unit of length"
    return "this key is required"


def _explain_value(finding: Mapping[str, Any], key: Key, document: Document) -> str:
    kind = finding["type"]
    value = finding["input"]
    if kind == "value_error":
        return str(finding["ctx"]["error"])
    if value is None:
        return "has no value"

    factor = document.factor_to_written(key)
    if kind == "float_parsing":
        problem = "should be a plain number" + _unit_hint(document.written(key))
    elif kind == "int_parsing":
        problem = "should be a plain whole number" + _unit_hint(document.written(key))
    elif kind in _LIMITS and factor != 1:
        (limit,) = finding["ctx"].values()
        rounding = math.ceil if kind.startswith("greater") else math.floor
        problem = f"should be {_LIMITS[kind]} {_rounded(converted(limit, factor), rounding)}"
    else:
        problem = _EXPECTED.get(kind) or finding["msg"].removeprefix("Input ")
    if isinstance(value, float) and factor != 1:
        value = f"{value * factor:.12g}"
    if not isinstance(value, dict | list):
        problem += f" (got {str(value)[:60]!r})"
    return problem


def _rounded(limit: float, rounding: Any) -> str:
    """A limit to five digits, rounded inward so that the number which is shown is allowed."""
    step = 10.0 ** (math.floor(math.log10(abs(limit) or 1)) - 4)
    return f"{rounding(round(limit / step, 6)) * step:.10g}"


def _unit_hint(key: Sequence[str | int]) -> str:
    units = [unit[1] for step in key if (unit := _UNIT.search(str(step)))]
    return f" in {units[-1]}, the unit that its key names" if units else ""
