"""Read supplied demand from a CSV file."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from atmsim.errors import InputError
from atmsim.scenario.lengths import other_units
from atmsim.scenario.messages import unknown_key
from atmsim.scenario.parsing import read_bytes
from atmsim.scenario.traffic import SuppliedFlight

LARGEST_TABLE_BYTES = 50_000_000
# The key of a supplied flight that each column gives.
_KEYS = {name: name for name in SuppliedFlight.model_fields} | {
    column: other.name for column, other in other_units(SuppliedFlight).items()
}
_HEADER_ROW = re.compile(r"(?im)^(?=.*\btime\b)(?=.*\bstream\b).*?(?P<delimiter>[,;\t|])")
_NUMERIC_COLUMN = re.compile(r"_(m|km|ft|nm|kt|deg)$")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


def read_demand(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """For each row of the file, its location (`file:line`) and its filled cells by column."""
    try:
        text = read_bytes(path, LARGEST_TABLE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not a text file in UTF-8; save it as 'CSV UTF-8'") from None
    header = _HEADER_ROW.search(text.replace("\r", "\n"))
    if not header:
        raise InputError(f"{path}: found no header row with the columns 'time' and 'stream'")
    delimiter = header["delimiter"]
    table = io.StringIO(text[header.start() :], newline="")
    reader = csv.reader(table, delimiter=delimiter, skipinitialspace=True)
    lines_above = len(text[: header.start()].splitlines())
    try:
        columns = _parse_header(next(reader), f"{path}:{lines_above + 1}")
        for cells in reader:
            location = f"{path}:{lines_above + reader.line_num}"
            if any(cell.strip() for cell in cells):
                yield location, _parse_row(columns, cells, location, decimal_comma=delimiter != ",")
    except csv.Error as error:
        raise InputError(f"{path}:{lines_above + reader.line_num}: {error}") from None


def _parse_header(cells: list[str], location: str) -> list[str]:
    columns = ["_".join(cell.lower().split()) for cell in cells]
    keys = [_KEYS.get(column) for column in columns]
    for column in filter(None, columns):
        if column not in _KEYS:
            raise InputError(f"{location}: {column}: {unknown_key(column, SuppliedFlight)}")
        if columns.count(column) > 1:
            raise InputError(f"{location}: {column}: duplicate column")
        if keys.count(_KEYS[column]) > 1:
            raise InputError(f"{location}: {column}: another column gives the same length")
    return columns


def _parse_row(
    columns: list[str], cells: list[str], location: str, decimal_comma: bool
) -> dict[str, str]:
    row = {}
    for column, cell in zip_longest(columns, cells, fillvalue=""):
        value = cell.strip()
        if not value:
            continue
        if not column:
            raise InputError(f"{location}: {value!r} stands in a column with no header")
        if column in ("level_m", "level_ft") and _THOUSANDS.fullmatch(value):
            problem = f"{value!r} is ambiguous; write it without a thousands separator"
            raise InputError(f"{location}: {column}: {problem}")
        if decimal_comma and _NUMERIC_COLUMN.search(column):
            value = value.replace(",", ".")
        row[column] = value
    return row
