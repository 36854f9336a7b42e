"""Read text whose cells are parted by commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from atmsim.importing.tables import NotTrafficError, Table

MOST_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_BLOCK_BYTES = 1 << 24
_WORD = re.compile(r"\s*[^\W\d]")

HeaderTest: TypeAlias = Callable[[tuple[str, ...]], bool]


class Row(NamedTuple):
    """One way to split one of a file's first lines into cells."""

    number: int
    cells: tuple[str, ...]
    delimiter: str = ""


def find_header(rows: Iterable[Row], is_header: HeaderTest) -> Row:
    """The first row that is a header, or else the one with most words, for an error to list."""
    others = []
    for row in rows:
        if is_header(row.cells):
            return row
        others.append(row)
    if not others:
        raise NotTrafficError("is empty")
    return max(others, key=lambda row: len({cell for cell in row.cells if _WORD.match(cell)}))


def open_delimited(
    first_lines: Sequence[str],
    open_bytes: Callable[[], pa.NativeFile],
    encoding: str,
    is_header: HeaderTest,
) -> Table:
    """The table of a file that starts with these lines, which may hold a title."""
    header = find_header(_splits(first_lines), is_header)
    is_all_read = len(first_lines) < MOST_TITLE_ROWS
    has_no_rows = is_all_read and not "".join(first_lines[header.number :]).strip()

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        if has_no_rows:
            return
        wanted = [str(position) for position in positions]
        read_options = arrow_csv.ReadOptions(
            block_size=_BLOCK_BYTES,
            skip_rows=header.number,
            column_names=[str(position) for position in range(len(header.cells))],
            encoding=encoding,
            use_threads=False,  # Or its errors would not name the row.
        )
        parse_options = arrow_csv.ParseOptions(
            delimiter=header.delimiter, ignore_empty_lines=False, invalid_row_handler=_skip_if_empty
        )
        convert_options = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(wanted, pa.string()),
            include_columns=wanted,
            null_values=[""],
            strings_can_be_null=True,
        )
        for batch in arrow_csv.open_csv(open_bytes(), read_options, parse_options, convert_options):
            yield pl.DataFrame(batch)

    decimal = "." if header.delimiter == "," else None
    return Table(header.cells, batches, header.number + 1, decimal)


def _splits(lines: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            for delimiter in _DELIMITERS:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                yield Row(number, tuple(cells), delimiter)


def _skip_if_empty(row: arrow_csv.InvalidRow) -> str:
    return "error" if row.text.strip(" " + _DELIMITERS) else "skip"
