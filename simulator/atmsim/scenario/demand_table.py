"""Read supplied demand from a CSV file."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from atmsim.errors import InputError
from atmsim.scenario.document import read_bytes
from atmsim.scenario.messages import unknown_key
from atmsim.scenario.traffic import SuppliedFlight

LARGEST_TABLE_BYTES = 50_000_000
_COLUMNS = list(SuppliedFlight.model_fields)
_NUMERIC = re.compile(r"_(m|kt|deg)$")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


def read_demand(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place (file and line) and its filled cells."""
    try:
        text = read_bytes(path, LARGEST_TABLE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not a text file in UTF-8; save it as 'CSV UTF-8'") from None
    header = re.search(
        r"""(?im)^(?=.*\btime\b)(?=.*\bstream\b).*?([,;\t|])""", text.replace("\r", "\n")
    )
    if not header:
        raise InputError(f"{path}: found no header row with the columns 'time' and 'stream'")
    reader = csv.reader(
        io.StringIO(text[header.start() :], newline=""), delimiter=header[1], skipinitialspace=True
    )
    lines_above = len(text[: header.start()].splitlines())
    try:
        names = _names(next(reader), f"{path}:{lines_above + 1}")
        for cells in reader:
            place = f"{path}:{lines_above + reader.line_num}"
            if any(cell.strip() for cell in cells):
                yield place, _row(names, cells, place, decimal_comma=header[1] != ",")
    except csv.Error as error:
        raise InputError(f"{path}:{lines_above + reader.line_num}: {error}") from None


def _names(cells: list[str], place: str) -> list[str]:
    names = ["_".join(cell.lower().split()) for cell in cells]
    for name in filter(None, names):
        if name not in _COLUMNS:
            raise InputError(f"{place}: {name}: {unknown_key(name, _COLUMNS)}")
        if names.count(name) > 1:
            raise InputError(f"{place}: {name}: duplicate column")
    return names


def _row(names: list[str], cells: list[str], place: str, decimal_comma: bool) -> dict[str, str]:
    row = {}
    for position, cell in enumerate(map(str.strip, cells)):
        name = names[position] if position < len(names) else ""
        if cell and not name:
            raise InputError(f"{place}: {cell!r} stands in a column with no header")
        if name == "level_m" and _THOUSANDS.fullmatch(cell):
            problem = f"{cell!r} is ambiguous; write it without a thousands separator"
            raise InputError(f"{place}: {name}: {problem}")
        if cell:
            row[name] = cell.replace(",", ".") if decimal_comma and _NUMERIC.search(name) else cell
    return row
