"""The built-in predictors and controllers, and their settings, from their docstrings."""

import inspect
import tomllib
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tools.references import docstrings, markdown

_PROJECT = Path(__file__).resolve().parents[2] / "pyproject.toml"


def sections(family: str) -> str:
    """A section for each built-in plug-in of a family, such as `approach`."""
    blocks = []
    first_with_table: dict[str, str] = {}
    for name, plug_in in _built_in(family).items():
        blocks.append(f"### `{name}`")
        blocks.append(docstrings.prose(docstrings.own_docstring(plug_in)))
        table = _settings_table(plug_in)
        first = first_with_table.setdefault(table, name)
        if not table:
            blocks.append("It has no settings.")
        elif first == name:
            blocks.append(table)
        else:
            blocks.append(f"It has the settings of [`{first}`](#{first.replace('.', '')}).")
    return markdown.paragraphs(blocks)


def _built_in(family: str) -> dict[str, type]:
    """pyproject.toml is read, because the installed entry points may be old, or someone else's."""
    groups = tomllib.loads(_PROJECT.read_text(encoding="utf-8"))["project"]["entry-points"]
    places = groups["atmsim.predictors"] | groups["atmsim.controllers"]
    names = sorted(name for name in places if name.startswith(f"{family}."))
    return {name: resolve_name(places[name]) for name in names}


def _settings_table(plug_in: type) -> str:
    meanings = {}
    for base in reversed(plug_in.__mro__):
        meanings |= docstrings.entries(docstrings.own_docstring(base), "Args")
    grid = getattr(plug_in, "grid", {})
    rows = []
    for name, default in _defaults(plug_in).items():
        meaning = meanings.get(name, markdown.NO_DESCRIPTION)
        if name in grid:
            meaning += f" Its grid is {', '.join(map(markdown.value, grid[name]))}."
        rows.append((f"`{name}`", meaning, markdown.value(default)))
    return markdown.table(("Setting", "Meaning", "Default"), rows)


def _defaults(plug_in: type) -> dict[str, Any]:
    """A constructor that takes any keyword keeps the values that it has read in `settings`."""
    defaults = {}
    for name, parameter in inspect.signature(plug_in).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            defaults |= plug_in().settings
        else:
            defaults[name] = parameter.default
    return defaults
