"""A table is a folder of Parquet parts, each of one run and written atomically."""

import io
import os
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError

_CELLS_A_PART, _ROWS_A_GROUP = 2_000_000, 50_000  # Larger parts spend their time on page faults.

Put = Callable[[str, bytes | memoryview], object]
"""Takes a file's path in the dataset, and its content, which it must copy to keep."""


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.tmp")  # Readers skip dot files.
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


class PartWriter:
    """Gathers one run's rows into parts, and hands each to `put` with its path in the dataset."""

    def __init__(
        self,
        run: int,
        tables: Collection[str],
        put: Put,
        csv: bool = False,
        is_sorted: bool = False,
    ) -> None:
        """Rows that are sorted by time get statistics, by which a reader skips most parts."""
        self._run, self._put, self._csv, self._is_sorted = run, put, csv, is_sorted
        self._pending: dict[str, list[pl.DataFrame]] = {table: [] for table in tables}
        self._rows, self._rows_written, self._parts = Counter[str](), Counter[str](), Counter[str]()
        self._content = io.BytesIO()  # Used again, because fresh memory is slow to touch.
        self._schemas = {table: SCHEMAS[table] for table in tables if table in SCHEMAS}

    def add(self, table: str, rows: pl.DataFrame) -> None:
        self._schemas[table] = rows.schema
        if len(rows):
            self._pending[table].append(rows)
            self._rows[table] += len(rows)
            if (self._rows[table] - self._rows_written[table]) * rows.width >= _CELLS_A_PART:
                self._write(table)

    def close(self) -> dict[str, Any]:
        """Each table's row count and columns."""
        for table, pending in self._pending.items():
            if pending or not self._parts[table]:
                self._write(table)
        return {
            table: {"rows": self._rows[table], "columns": self._schemas[table].names()}
            for table in self._pending
        }

    def _write(self, table: str) -> None:
        rows = pl.concat(self._pending[table] or [self._schemas[table].to_frame()])
        name, content = f"{table}/part-{self._run:05d}-{self._parts[table]:05d}", self._content
        content.seek(0)
        rows.write_parquet(
            content, compression="lz4", statistics=self._is_sorted, row_group_size=_ROWS_A_GROUP
        )
        with content.getbuffer()[: content.tell()] as written:
            self._put(f"{name}.parquet", written)
        if self._csv:
            # A spreadsheet would run text that starts like a formula.
            inert = rows.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
            self._put(f"csv/{name}.csv", inert.write_csv(include_bom=True).encode())
        self._pending[table].clear()
        self._parts[table] += 1
        self._rows_written[table] = self._rows[table]


def own_parts(folder: Path) -> list[Path]:
    """Every part of the dataset in `folder`, and none of any that is kept in a folder inside it."""
    name = f"part-{'[0-9]' * 5}-{'[0-9]' * 5}"
    tables = [*SCHEMAS, "samples/*"]
    patterns = [
        pattern
        for table in tables
        for pattern in (f"{table}/{name}.parquet", f"csv/{table}/{name}.csv")
    ]
    return [part for pattern in patterns for part in folder.glob(pattern)]


def scan_table(folder: Path, table: str, run: int | None = None) -> pl.LazyFrame:
    parts = sorted(
        (folder / table).glob("part-*.parquet" if run is None else f"part-{run:05d}-*.parquet")
    )
    if not parts:
        raise InputError(
            f"{folder}: has no {table!r} table" + ("" if not run else f" for run {run}")
        )
    return pl.scan_parquet(parts, glob=False)


def check_rows(folder: Path, table: str, expected: int) -> None:
    """From the parts' footers, which finds one that is missing or cut short."""
    try:
        found = scan_table(folder, table).select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{folder / table}: is damaged: {error}") from None
    if found != expected:
        raise InputError(f"{folder / table}: has {found:,} of its {expected:,} rows")
