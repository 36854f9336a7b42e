"""The keys of scenario files, and other options, from their JSON Schemas."""

from collections import deque
from pkgutil import resolve_name
from typing import Any

from atmsim.scenario.sensors import PRESETS, Sensors
from tools.references import markdown

Schema = dict[str, Any]

_NO_LIMIT = 1e9  # A bound this large only keeps out absurd values.
_PLAIN_TYPES = {"boolean": "true or false", "number": "number", "integer": "whole number"}


class Sections:
    """The tables of a model and of all the parts that it holds, each under the part's key."""

    def __init__(self, model: str) -> None:
        """`model` is named as `module:Class`."""
        # This mode has each value in its full form, and not the short ways to write it.
        self._root = resolve_name(model).model_json_schema(mode="serialization")
        self._key_of_part: dict[str, str] = {}
        # A part that several keys share is described at the one that is nearest to the top.
        owners = deque([("", self._root)])
        while owners:
            for part_name, key in _parts_of(*owners.popleft()):
                if part_name not in self._key_of_part:
                    self._key_of_part[part_name] = key
                    owners.append((key, self._root["$defs"][part_name]))

    def top(self) -> str:
        """The table of the model's own keys."""
        return self._table(self._root)

    def parts(self) -> str:
        """A section for each part."""
        return markdown.paragraphs(self._sections_under("", self._root))

    def _sections_under(self, key: str, owner: Schema) -> list[str]:
        blocks = []
        for part_name, part_key in _parts_of(key, owner):
            if self._key_of_part[part_name] != part_key:
                continue
            part = self._root["$defs"][part_name]
            blocks.append(f"{'###' if key else '##'} `{part_key}`")
            blocks.append(part.get("description", "").partition("\n\n>>>")[0])
            blocks.append(self._table(part))
            blocks += self._sections_under(part_key, part)
        return blocks

    def _table(self, owner: Schema) -> str:
        rows = []
        for name, schema in owner["properties"].items():
            is_required = name in owner.get("required", ())
            default = "required" if is_required else _default(schema)
            meaning = schema.get("description", markdown.NO_DESCRIPTION)
            rows.append((f"`{name}`", meaning, self._values(schema), default))
        return markdown.table(("Key", "Meaning", "Values", "Default"), rows)

    def _values(self, schema: Schema) -> str:
        """What a value may be, in a few words."""
        if "$ref" in schema:
            part_name = schema["$ref"].rpartition("/")[2]
            if part_name not in self._key_of_part:
                return "any value"
            anchor = self._key_of_part[part_name].replace(".", "").lower()
            return f"[these keys](#{anchor})"
        if "anyOf" in schema:
            return self._values(schema["anyOf"][0])  # The other is null.
        if "enum" in schema:
            return markdown.code_list(schema["enum"])
        if "prefixItems" in schema:
            return f"pair: {self._values(schema['prefixItems'][0])}"
        if schema.get("type") == "array":
            return f"list: {self._values(schema['items'])}"
        if schema.get("type") == "object":
            return f"by name: {self._values(schema['additionalProperties'])}"
        return _plain_values(schema)


def options(*columns: tuple[str, str]) -> str:
    """One table of several models that share their keys, with a column for each one's defaults.

    Each column is given as its header and its model's `module:Class`.
    """
    schemas = [resolve_name(model).model_json_schema()["properties"] for _, model in columns]
    rows = []
    for name, first in schemas[0].items():
        defaults = [_default(each[name]) if name in each else "refused" for each in schemas]
        rows.append((f"`{name}`", first.get("description", markdown.NO_DESCRIPTION), *defaults))
    return markdown.table(("Name", "Meaning", *(header for header, _ in columns)), rows)


def sensor_presets() -> str:
    """The table of the values that each preset of `sensors` gives."""
    rows = []
    for key in Sensors.model_fields:
        if any(key in preset for preset in PRESETS.values()):
            values = [markdown.value(getattr(Sensors(preset=name), key)) for name in PRESETS]
            rows.append((f"`{key}`", *values))
    return markdown.table(("Key", *(f"`{name}`" for name in PRESETS)), rows)


def _parts_of(key: str, owner: Schema) -> list[tuple[str, str]]:
    """The name and the key of each part that a model holds."""
    properties = owner["properties"]
    found = [_find_part(properties[name], f"{key}.{name}".lstrip(".")) for name in properties]
    return [each for each in found if each]


def _find_part(schema: Schema, key: str) -> tuple[str, str] | None:
    """The name of the part that a key holds, and the key at which that part's own keys lie."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return None if name == "JsonValue" else (name, key)
    if "anyOf" in schema:
        return _find_part(schema["anyOf"][0], key)
    if "items" in schema:
        return _find_part(schema["items"], f"{key}.N")
    if isinstance(schema.get("additionalProperties"), dict):
        return _find_part(schema["additionalProperties"], f"{key}.NAME")
    return None


def _plain_values(schema: Schema) -> str:
    if schema.get("format") == "date-time":
        return "date and time"
    if "pattern" in schema:
        return "`HH:MM`"
    kind = _PLAIN_TYPES.get(schema.get("type"), "text")
    is_open = "exclusiveMinimum" in schema
    lowest = schema.get("minimum", schema.get("exclusiveMinimum"))
    highest = schema.get("maximum", schema.get("exclusiveMaximum", _NO_LIMIT))
    if lowest is None:
        return kind
    limits = f"over {lowest:,.10g}" if is_open else f"{lowest:,.10g}"
    if highest < _NO_LIMIT:
        limits += f"{', up' if is_open else ''} to {highest:,.10g}"
    elif not is_open:
        limits += " or more"
    return limits if kind == "number" else f"{kind}, {limits}"


def _default(schema: Schema) -> str:
    default = schema.get("default")
    if isinstance(default, dict) and schema.get("type") != "object":
        return ""  # The part's own table has its defaults.
    if default is None or default in ("", [], {}):
        return ""
    return markdown.value(_without_zero_decimals(default))


def _without_zero_decimals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_zero_decimals(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_zero_decimals(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
