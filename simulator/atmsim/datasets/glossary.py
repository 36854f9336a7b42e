"""Each stored column's meaning and unit, and when it becomes known."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@cache
def _glossary() -> Any:
    return yaml.safe_load((files("atmsim.datasets") / "glossary.yaml").read_bytes())


def about(table: str) -> str:
    return str(_glossary()[table.partition("/")[0]]["about"])


def describe(table: str, column: str) -> dict[str, str | None]:
    name, _, horizon = column.partition("@")
    own = _glossary()[table.partition("/")[0]]
    entries = _glossary()["any table"] | own["columns"] | own.get(table.partition("/")[2], {})
    side, _, rest = name.partition("_")
    is_sided = name not in entries and side in ("own", "other")
    unit, meaning, *known = entries[rest if is_sided else name]
    meaning += f", of the {side} aircraft" * is_sided + f", {horizon} after the question" * bool(
        horizon
    )
    return {"unit": unit, "meaning": meaning, "known": known[0] if known else own["known"]}
