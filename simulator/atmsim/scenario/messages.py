"""Turn pydantic's findings into one sentence about one key."""

import re
from typing import Any, get_args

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
    findings = error.errors()
    # A misspelt key also makes the right one missing; the misspelling is the cause.
    finding = min(findings, key=lambda f: (f["loc"] != ("format_version",), f["type"] == "missing"))
    key = tuple(step for step in finding["loc"] if step != "[key]")
    kind, value = finding["type"], finding["input"]
    if kind == "extra_forbidden":
        return BadValueError(key, unknown_key(str(key[-1]), _keys_at(model, key[:-1])))
    if kind == "missing":
        return BadValueError(key, "this key is required")
    if kind == "value_error":
        return BadValueError(key, str(finding["ctx"]["error"]))
    if value is None:
        return BadValueError(key, "has no value")
    problem = _EXPECTED.get(kind) or finding["msg"].removeprefix("Input ")
    if kind in ("float_parsing", "int_parsing"):
        unit = _UNIT.search(next(step for step in reversed(key) if isinstance(step, str)))
        problem = "should be a plain " + ("number" if kind == "float_parsing" else "whole number")
        problem += f" in {unit[1]}, the unit that its key names" if unit else ""
    shown = "" if isinstance(value, dict | list) else f" (got {str(value)[:60]!r})"
    return BadValueError(key, problem + shown)


def unknown_key(name: str, valid: list[str]) -> str:
    for candidate in valid:
        unit = _UNIT.search(candidate)
        if unit and _UNIT.sub("", candidate) == _UNIT.sub("", name):
            return f"wrong or missing unit: write {candidate!r}, with the value in {unit[1]}"
    return unknown("key", name, valid)


def _keys_at(model: type[BaseModel], key: Key) -> list[str]:
    steps = list(key)
    while steps:
        annotation = model.model_fields[str(steps.pop(0))].annotation
        model = next(_models_in(annotation))
        if getattr(annotation, "__origin__", None) in (dict, list):
            steps.pop(0)  # The name or index of an item.
    return list(model.model_fields)


def _models_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
