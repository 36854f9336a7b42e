"""A table is a folder of Parquet files, called parts. Each part holds rows of one run."""

import io
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets import run_scenarios
from atmsim.datasets.files import check_hashes, unfinished_pattern
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError

_CELLS_PER_PART = 2_000_000  # Larger parts spend their time on page faults.
_ROWS_PER_GROUP = 50_000
_PART_PATTERN = "part-[0-9][0-9][0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9]"
_START_OF_A_FORMULA = r"^(\s*[=+\-@]|[\t\r])"

StoreFile = Callable[[str, bytes | memoryview], object]
"""Takes a file's path in the dataset, and its content, which it must copy to keep."""


@dataclass
class _OpenTable:
    """A table that is being written: what waits for the next part, and the counts so far."""

    schema: pl.Schema | None
    waiting: list[pl.DataFrame] = field(default_factory=list)
    waiting_cells: int = 0
    rows: int = 0
    parts: int = 0


class PartWriter:
    """Gathers one run's rows into parts, and hands each part to `store_file`."""

    def __init__(
        self,
        run: int,
        tables: Collection[str],
        store_file: StoreFile,
        csv: bool = False,
        is_sorted: bool = False,
    ) -> None:
        """Rows that are sorted by time get statistics, by which a reader skips most parts."""
        self.tables = tables
        self._run = run
        self._store_file = store_file
        self._csv = csv
        self._is_sorted = is_sorted
        self._open_tables = {name: _OpenTable(SCHEMAS.get(name)) for name in tables}
        self._buffer = io.BytesIO()  # Used again, because fresh memory is slow to touch.

    def add(self, name: str, rows: pl.DataFrame) -> None:
        """Append rows to a table, and write a part if enough have gathered."""
        table = self._open_tables[name]
        table.schema = rows.schema
        if rows.is_empty():
            return
        table.waiting.append(rows)
        table.waiting_cells += rows.height * rows.width
        table.rows += rows.height
        if table.waiting_cells >= _CELLS_PER_PART:
            self._write_part(name)

    def close(self) -> dict[str, Any]:
        """Write what is left, and return each table's row count and columns."""
        written = {}
        for name, table in self._open_tables.items():
            assert table.schema is not None
            if table.waiting or not table.parts:
                self._write_part(name)
            written[name] = {"rows": table.rows, "columns": table.schema.names()}
        return written

    def _write_part(self, name: str) -> None:
        table = self._open_tables[name]
        rows = pl.concat(table.waiting or [pl.DataFrame(schema=table.schema)])
        stem = f"{name}/part-{self._run:05d}-{table.parts:05d}"
        self._buffer.seek(0)
        rows.write_parquet(
            self._buffer,
            compression="lz4",
            statistics=self._is_sorted,
            row_group_size=_ROWS_PER_GROUP,
        )
        with self._buffer.getbuffer()[: self._buffer.tell()] as content:
            self._store_file(f"{stem}.parquet", content)
        if self._csv:
            # A spreadsheet would run text that starts like a formula.
            as_text = pl.col(pl.String).str.replace(_START_OF_A_FORMULA, "'$1")
            text = rows.with_columns(as_text).write_csv(include_bom=True)
            self._store_file(f"csv/{stem}.csv", text.encode())
        table.waiting.clear()
        table.waiting_cells = 0
        table.parts += 1


def find_parts(folder: Path, unfinished: bool = False) -> list[Path]:
    """The parts of the dataset in `folder`, or those that killed writes left unfinished.

    Parts of another dataset, which a user keeps in a folder inside this one, are not among them.
    The scenarios of runs that drew their airports are.
    """
    found: list[Path] = []
    for place, suffix in ((folder, "parquet"), (folder / "csv", "csv")):
        pattern = f"{_PART_PATTERN}.{suffix}"
        if unfinished:
            pattern = unfinished_pattern(pattern)
        for table in (*SCHEMAS, "samples/*"):
            found += place.glob(f"{table}/{pattern}")
    pattern = run_scenarios.FILE_PATTERN
    if unfinished:
        pattern = unfinished_pattern(pattern)
    return [*found, *(folder / run_scenarios.FOLDER).glob(pattern)]


def scan_table(folder: Path, table: str, run: int | None = None) -> pl.LazyFrame:
    """The rows of a table, or of one of its runs. It does not check them."""
    pattern = "part-*.parquet" if run is None else f"part-{run:05d}-*.parquet"
    parts = sorted((folder / table).glob(pattern))
    if not parts:
        which = f" for run {run}" if run else ""
        raise InputError(f"{folder}: has no {table!r} table{which}")
    rows = pl.scan_parquet(parts, glob=False)
    if table != "flights":
        return rows
    # A dataset of an earlier version lacks the columns that were added since.
    stored = rows.collect_schema()
    missing = {name: dtype for name, dtype in SCHEMAS[table].items() if name not in stored}
    return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in missing.items())


def check_table(folder: Path, manifest: Mapping[str, Any], table: str) -> None:
    """Raise InputError unless the table is as the manifest recorded it.

    The row count finds a part too many, and is all there is to check in a dataset without hashes.
    """
    hashes = manifest.get("hashes", {})
    own = {name: value for name, value in hashes.items() if name.startswith(f"{table}/")}
    check_hashes(folder, own)
    try:
        found = scan_table(folder, table).select(pl.len()).collect().item()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{folder / table}: is damaged: {error}") from None
    expected = manifest["tables"][table]["rows"]
    if found != expected:
        raise InputError(f"{folder / table}: has {found:,} rows, and should have {expected:,}")
