"""Pieces of Markdown."""

import json
from collections.abc import Iterable, Sequence

NO_DESCRIPTION = "**No description.**"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, or nothing if there are no rows."""
    lines = [_row(cells) for cells in rows]
    if not lines:
        return ""
    return "\n".join([_row(headers), "|---" * len(headers) + "|", *lines])


def paragraphs(texts: Iterable[str]) -> str:
    """The texts that are not empty, with a blank line between them."""
    return "\n\n".join(text for text in texts if text)


def code_list(names: Iterable[str]) -> str:
    """Names in code style, with commas between them."""
    return ", ".join(f"`{name}`" for name in names)


def value(given: object) -> str:
    """A default value, as one writes it in YAML."""
    if isinstance(given, float):
        return f"`{given:.4g}`" if abs(given) < 1 else f"`{given:.10g}`"
    text = json.dumps(given, ensure_ascii=False).replace('"', "")
    return f"`{text}`"


def undescribed(page: str) -> list[str]:
    """The start of each line of a page whose description is missing."""
    return [line[:60] for line in page.splitlines() if NO_DESCRIPTION in line]


def _row(cells: Sequence[str]) -> str:
    one_line_cells = [" ".join(cell.split()).replace("|", "&#124;") for cell in cells]
    return "| " + " | ".join(one_line_cells) + " |"
