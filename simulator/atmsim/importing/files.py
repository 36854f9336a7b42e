"""Open a CSV, Parquet or JSON file, plain or gzipped, as batches of its columns."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from atmsim.errors import InputError

MOST_ROWS = 100_000_000
TOO_MANY_ROWS = f"takes the import past its limit of {MOST_ROWS:,} rows"
LARGEST_WHOLE_BYTES = 400_000_000  # Of a file that is read whole. JSON then takes 8 times that.
_PARQUET, _JSON, _JSON_LINES = (".parquet", ".pq"), (".json",), (".jsonl", ".ndjson")
_SUFFIXES = (*_PARQUET, *_JSON, *_JSON_LINES, ".csv", ".tsv", ".txt")
_LINES_FOR_TITLES, _BLOCK_BYTES = 50, 1 << 24


@dataclass(frozen=True)
class Sheet:
    headers: Sequence[str]
    batches: Callable[[Sequence[int]], Iterator[pl.DataFrame]]
    """Of the columns at these positions, which are named by position."""
    first_row: int = 1
    """What an editor calls the first row of values."""
    decimal: str | None = "."
    """The likelier mark, if the values do not show it."""


def listed(sources: Sequence[str | PathLike[str]]) -> list[Path]:
    """A folder stands for the tables in it."""
    files: list[Path] = []
    for path in map(Path, sources):
        if not path.exists():
            raise InputError(f"{path}: there is no such file")
        inside = sorted(path.glob("[!.]*")) if path.is_dir() else []
        files += [each for each in inside if _suffix(each) in _SUFFIXES] or [path]
    if not files:
        raise InputError("name a file to import")
    return files


def open_sheet(path: Path, encoding: str, is_header: Callable[[Sequence[str]], bool]) -> Sheet:
    suffix = _suffix(path)
    if path.is_dir() or suffix in (".xlsx", ".xls", ".ods", ".zip", ".pkl"):
        raise InputError("is no CSV, Parquet or JSON file, and holds none; save it as one")
    if suffix in _PARQUET:
        source = _unpacked(path) if path.suffix == ".gz" else path
        return _of_frame(pl.scan_parquet(source, glob=False))
    if suffix not in (*_JSON, *_JSON_LINES):
        return _delimited(path, encoding, is_header)
    with _text(path, encoding) as file:
        text = file.read(LARGEST_WHOLE_BYTES + 1)
    if len(text) > LARGEST_WHOLE_BYTES:
        raise InputError(f"is over {LARGEST_WHOLE_BYTES // 10**6} MB of JSON; split it, or use CSV")
    if "NaN" in text or "Infinity" in text:  # As Python writes them, though JSON has neither.
        text = re.sub(r'(?<=":) ?(NaN|-?Infinity)(?=\s*[,}])', "null", text)
    read = pl.read_json if text.lstrip().startswith("[") else pl.read_ndjson
    return _of_frame(read(text.encode(), infer_schema_length=None).lazy())


def _unpacked(path: Path) -> bytes:
    content: bytes = pa.input_stream(path).read(LARGEST_WHOLE_BYTES + 1)
    if len(content) > LARGEST_WHOLE_BYTES:
        raise InputError(f"holds over {LARGEST_WHOLE_BYTES // 10**6} MB; unpack it first")
    return content


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(pa.input_stream(path), "utf-8-sig" if encoding == "utf-8" else encoding)


def _of_frame(frame: pl.LazyFrame) -> Sheet:
    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        if frame.select(pl.len()).collect().item() > MOST_ROWS:  # Parquet says, without a read.
            raise InputError(TOO_MANY_ROWS)
        yield frame.select(pl.nth(each).alias(str(each)) for each in positions).collect()

    return Sheet(frame.collect_schema().names(), batches)


def _delimited(path: Path, encoding: str, is_header: Callable[[Sequence[str]], bool]) -> Sheet:
    with _text(path, encoding) as file:
        lines = list(islice(iter(lambda: file.readline(100_000), ""), _LINES_FOR_TITLES))
    rows = [
        (number, mark, next(csv.reader([line], delimiter=mark, skipinitialspace=True)))
        for number, line in enumerate(lines, 1)
        for mark in ",;\t|"
        if line.strip()
    ]
    if not rows:
        raise InputError("is empty")
    # Failing a header, the fullest row is returned, so that the error can list its names.
    number, delimiter, headers = next(
        (row for row in rows if is_header(row[2])),
        max(rows, key=lambda row: sum(map(bool, row[2]))),
    )

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        names = [str(each) for each in positions]
        if not any(line.strip() for line in lines[number:]) and len(lines) < _LINES_FOR_TITLES:
            return
        reader = arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(
                block_size=_BLOCK_BYTES,
                skip_rows=number,
                column_names=[str(each) for each in range(len(headers))],
                encoding=encoding,
                use_threads=False,  # Or its errors would not name the row.
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: "error" if row.text.strip(" \t,;|") else "skip",
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=names,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        for batch in map(pl.DataFrame, reader):
            # Files that were joined end to end repeat their header.
            is_header_again = pl.all_horizontal(
                pl.col(str(each)).eq_missing(headers[each]) for each in positions
            )
            yield batch.select(pl.when(~is_header_again).then(pl.all()))

    return Sheet(headers, batches, number + 1, "." if delimiter == "," else None)
