"""Each stored column's meaning and unit, and when it becomes known."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@cache
def _glossary() -> Any:
    return yaml.safe_load((files("atmsim.datasets") / "glossary.yaml").read_bytes())


def about(table: str) -> str:
    """What a row of the table is."""
    return str(_glossary()[table.partition("/")[0]]["about"])


def columns_of_part(part: str) -> list[str]:
    """The columns of the `route` or the `arrivals` of a question."""
    return list(_glossary()["samples"][part])


def describe(table: str, column: str) -> dict[str, str | None]:
    """A column's `unit`, `meaning` and `known`, as the manifest has them."""
    name, _, horizon = column.partition("@")
    table_name, _, task = table.partition("/")
    section = _glossary()[table_name]
    entries = _glossary()["any table"] | section["columns"] | section.get(task, {})
    side, _, plain_name = name.partition("_")
    if name not in entries and side in ("own", "other"):
        unit, meaning, *known = entries[plain_name]
        meaning += f", of the {side} aircraft"
    elif name not in entries and side.startswith("path"):
        unit, meaning, *known = entries[f"path_{plain_name}"]
        meaning += f", of path {side.removeprefix('path')} in order of weight"
    else:
        unit, meaning, *known = entries[name]
    if horizon:
        meaning += f", {horizon} after the question"
    return {"unit": unit, "meaning": meaning, "known": known[0] if known else section["known"]}
