"""Turn pydantic's findings into one sentence about one key."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from atmsim.errors import unknown
from atmsim.scenario.fields import BadValueError, Key

_UNIT = re.compile(
    r"_(m|km|nm|ft|kt|kts|knots|kmh|kph|mph|mps|mps2|fpm|s|sec|min|h|hours|deg|rad|hpa|g)$"
)
_EXPECTED = {
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "tuple_type": "should be two values, as in [low, high]",
    "string_pattern_mismatch": "should be a local time such as 06:30",
    "timezone_aware": "needs a UTC offset, such as 2019-03-01T08:00+08:00 or 2019-03-01T00:00Z",
    "datetime_from_date_parsing": "should be written year first, such as 2019-03-01T08:00+08:00",
}


def explain(error: ValidationError, model: type[BaseModel]) -> BadValueError:
    """The most telling of the errors that validating `model` gave, in plain words."""
    finding = min(error.errors(), key=_priority)
    key = tuple(step for step in finding["loc"] if step != "[key]")
    kind = finding["type"]
    value = finding["input"]
    if kind == "extra_forbidden":
        return BadValueError(key, unknown_key(str(key[-1]), _valid_keys_at(model, key[:-1])))
    if kind == "missing":
        return BadValueError(key, "this key is required")
    if kind == "value_error":
        return BadValueError(key, str(finding["ctx"]["error"]))
    if value is None:
        return BadValueError(key, "has no value")

    if kind == "float_parsing":
        problem = "should be a plain number" + _unit_hint(key)
    elif kind == "int_parsing":
        problem = "should be a plain whole number" + _unit_hint(key)
    else:
        problem = _EXPECTED.get(kind) or finding["msg"].removeprefix("Input ")
    if not isinstance(value, dict | list):
        problem += f" (got {str(value)[:60]!r})"
    return BadValueError(key, problem)


def unknown_key(name: str, valid: list[str]) -> str:
    """Say that `name` is no valid key, or that it is a valid one with another unit."""
    for candidate in valid:
        unit = _UNIT.search(candidate)
        if unit and _UNIT.sub("", candidate) == _UNIT.sub("", name):
            return f"wrong or missing unit: write {candidate!r}, with the value in {unit[1]}"
    return unknown("key", name, valid)


def _priority(finding: Mapping[str, Any]) -> int:
    if finding["loc"] == ("format_version",):
        return 0
    # A misspelt key also makes the right one missing, and the misspelling is the cause.
    return 2 if finding["type"] == "missing" else 1


def _unit_hint(key: Key) -> str:
    names = [step for step in key if isinstance(step, str)]
    unit = _UNIT.search(names[-1])
    return f" in {unit[1]}, the unit that its key names" if unit else ""


def _valid_keys_at(model: type[BaseModel], key: Key) -> list[str]:
    steps = list(key)
    while steps:
        annotation = model.model_fields[str(steps.pop(0))].annotation
        model = next(_models_in(annotation))
        if get_origin(annotation) in (dict, list):
            steps.pop(0)  # The name or index of an item.
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a type annotation mentions, such as `Runway` in `dict[Name, Runway]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
