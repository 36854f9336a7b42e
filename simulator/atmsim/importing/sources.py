"""Turn the cells of tables with one layout into rows with our names, types and units."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from atmsim.errors import InputError
from atmsim.importing import cells
from atmsim.importing.fields import ARRIVALS, RECORDER, TIMES, TRUTHS, UNITS, plain
from atmsim.importing.findings import Findings
from atmsim.importing.layouts import Layout
from atmsim.importing.options import ReadOptions
from atmsim.importing.tables import Table
from atmsim.importing.times import TimeReader, compact, is_numeric, with_dates
from atmsim.units import MINUTE

UNREAD_PREFIX = "unread "
"""Of a log's columns that hold no field, which are kept to be searched for airports' codes."""
_ROWS_AT_ONCE = 150_000
_OTHER_THAN_UTC = re.compile(r"0*[1-9]\d*(h|hrs?|hours?)?|no[nt]?|local|lt|offset|plus|minus")
"""The words that make a header such as `time (UTC+8)` name another zone than UTC."""


class CellError(InputError):
    """A cell that cannot be read, with its file, row and column."""


class _TimeColumn(NamedTuple):
    """One of the columns that could give a time, once it has been read."""

    header: str
    times: pl.Series
    reader: TimeReader
    files_with_seconds: int


class Source:
    """Tables with the same headers. They are converted together, since each call has a cost."""

    def __init__(self, table: Table, layout: Layout, options: ReadOptions) -> None:
        self.layout = layout
        self.paths: dict[int, Path] = {}
        """Its files, by their numbers."""
        self.zone_question: str | None = None
        """What to ask, if some times have no zone."""
        self.options_used = {"--encoding"} if table.is_text else set()
        self._headers = table.headers
        self._first_row = table.first_row
        self._usual_decimal = table.decimal
        self._options = options
        self._decimals: dict[str, str | None] = {}
        used = {position for several in layout.positions.values() for position in several}
        self._unread = [at for at, name in enumerate(table.headers) if name and at not in used]
        self._searched = []
        if layout.kind == ARRIVALS and "airport" not in {*layout.positions, *layout.left_out}:
            self._searched = self._unread
        self.positions = sorted(used.union(self._searched))
        """Of the columns that `add` takes."""
        self._waiting: list[pl.DataFrame] = []
        self._waiting_files: list[int] = []
        self._waiting_rows = 0
        self._converted: list[pl.DataFrame] = []

    def add(self, batch: pl.DataFrame, file: int) -> None:
        """Take some rows of the file with this number."""
        if batch.is_empty():
            return
        if self._waiting and batch.schema != self._waiting[0].schema:
            self._convert_waiting()
        self._waiting.append(batch)
        self._waiting_files.append(file)
        self._waiting_rows += len(batch)
        if self._waiting_rows >= _ROWS_AT_ONCE:
            self._convert_waiting()

    def finish(self, findings: Findings) -> pl.DataFrame:
        """All rows that are not empty, each with the number of its `file`."""
        self._convert_waiting()
        if not self._converted:
            return pl.DataFrame()
        if self._unread:
            unread = ", ".join(self._headers[position] for position in self._unread)
            findings.note(f"Columns that were not read: {unread}")
        rows = _concatenated(self._converted)
        self._converted = []
        for name in TIMES:
            if name in self.layout.positions:
                rows = rows.with_columns(self._best_times(rows, name, findings).alias(name))
        rows = rows.drop(pl.selectors.matches(r"^\d+$|^date$"))
        values = pl.exclude("file", f"^{UNREAD_PREFIX}.*$")
        is_empty = rows.select(pl.all_horizontal(values.is_null())).to_series()
        return rows.filter(~is_empty) if is_empty.any() else rows

    def _convert_waiting(self) -> None:
        if not self._waiting:
            return
        batch = pl.concat(self._waiting, rechunk=len(self._waiting) > 1)
        batch.columns = [str(position) for position in self.positions]
        files = pl.DataFrame(
            {"file": self._waiting_files, "rows": [len(each) for each in self._waiting]},
            {"file": pl.UInt32, "rows": pl.UInt32},
        )
        file_of_row = files.select(pl.col("file").repeat_by("rows").explode()).to_series()
        self._waiting = []
        self._waiting_files = []
        self._waiting_rows = 0
        converted = self._convert(self._without_repeated_headers(batch))
        self._converted.append(converted.with_columns(file_of_row))

    def _without_repeated_headers(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Files that were joined end to end repeat their header. Such rows are emptied."""
        if set(batch.dtypes) != {pl.String}:
            return batch
        is_header = pl.all_horizontal(
            pl.col(str(position)).eq_missing(self._headers[position]) for position in self.positions
        )
        mask = batch.select(is_header).to_series()
        return batch.select(pl.when(~mask).then(pl.all())) if mask.any() else batch

    def _convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Times keep their columns' positions as names, since only all rows show a date's order."""
        positions = self.layout.positions
        columns = {name: self._cells(batch, name, at[0]) for name, at in positions.items()}
        is_ground = cells.says_ground(columns["altitude"]) if "altitude" in columns else None
        if is_ground is not None:
            columns["altitude"] = columns["altitude"].clone().scatter(is_ground.arg_true(), None)
        self._find_decimal_marks(columns)
        rows_before = sum(len(each) for each in self._converted)
        converted = {}
        for name, column in columns.items():
            if name in TIMES:
                for position in positions[name]:
                    converted[str(position)] = compact(self._cells(batch, name, position))
            elif name != "position" or "latitude" not in columns:
                with self._naming_cells_of(positions[name][0], rows_before):
                    converted |= self._convert_column(name, column)
        for position in self._searched:
            if batch[str(position)].dtype in (pl.String, pl.Categorical):
                name = UNREAD_PREFIX + self._headers[position]
                converted[name] = batch[str(position)].cast(pl.String)
        rows = pl.DataFrame(converted)
        if is_ground is not None:
            otherwise = pl.col("onground") if "onground" in rows else None
            rows = rows.with_columns(onground=pl.when(is_ground).then(True).otherwise(otherwise))
        return rows

    def _cells(self, batch: pl.DataFrame, name: str, position: int) -> pl.Series:
        column = batch[str(position)]
        rewrite = self.layout.format.rewrite_cells.get(name) if self.layout.format else None
        return rewrite(column) if rewrite and column.dtype == pl.String else column

    def _find_decimal_marks(self, columns: dict[str, pl.Series]) -> None:
        numeric = {
            name: column
            for name, column in columns.items()
            if column.dtype == pl.String
            and (name in UNITS or (name in TIMES and is_numeric(column)))
        }
        if numeric:
            self.options_used.add("--decimal")
        new = {name: column for name, column in numeric.items() if not self._decimals.get(name)}
        if not new:
            return
        # A spreadsheet leaves as they were the columns that it could not read as numbers.
        usual = cells.decimal_mark(numeric) or self._usual_decimal
        for name, column in new.items():
            shown = cells.decimal_mark({name: column})
            self._decimals[name] = self._options.decimal or shown or usual

    def _convert_column(self, name: str, column: pl.Series) -> dict[str, pl.Series]:
        if name == "position":
            latitude, longitude = cells.coordinates(column)
            return {"latitude": latitude, "longitude": longitude}
        if name in UNITS:
            factor = UNITS[name][self.layout.units[name]]
            values = cells.numbers(column, self._decimals.get(name)) * factor
            is_coordinate = name.endswith(("latitude", "longitude"))
            return {name: values if is_coordinate else values.cast(pl.Float32)}
        if name in TRUTHS:
            return {name: cells.truths(column)}
        if name == "icao24":
            return {name: cells.addresses(column)}
        return {name: cells.names(column)}

    def _best_times(self, rows: pl.DataFrame, name: str, findings: Findings) -> pl.Series:
        """Of the field's columns, the first that can be read and has its seconds and its zone."""
        candidates = []
        errors = []
        for position in self.layout.positions[name]:
            try:
                candidate = self._read_times(rows, name, position)
            except CellError as error:
                errors.append(error)
                continue
            candidates.append(candidate)
            if candidate.files_with_seconds == len(self.paths) and _has_zone(candidate):
                break
        if not candidates:
            raise errors[0]
        best = max(
            candidates,
            key=lambda each: (each.files_with_seconds, each.times.count() > 0, _has_zone(each)),
        )
        if best.times.count() and not best.files_with_seconds and not best.reader.is_unix:
            findings.note(
                f"{best.header} has whole minutes only: a spreadsheet may have cut the seconds"
            )
        if not _has_zone(best):
            self.zone_question = (
                f"{best.header}: {best.reader.time_without_offset!r} has no time zone; "
                "give it, as in --timezone UTC or --timezone Asia/Shanghai"
            )
        if best.reader.time_without_offset and not _says_utc(best.header):
            self.options_used.add("--timezone")
        if best.reader.has_met_dates:
            self.options_used.add("--date-order")
        return best.times

    def _read_times(self, rows: pl.DataFrame, name: str, position: int) -> _TimeColumn:
        header = self._headers[position]
        column = rows[str(position)]
        if "date" in rows:
            column = with_dates(rows["date"], column)
        reader = TimeReader(
            zone="UTC" if _says_utc(header) else self._options.timezone,
            date_order=self._options.date_order,
            decimal=self._decimals.get(name, "."),
            may_be_elapsed=self.layout.kind == RECORDER,
        )
        with self._naming_cells_of(position, rows_before=0):
            times = reader.read(column)
        has_seconds = times.dt.epoch("s") % MINUTE != 0
        return _TimeColumn(header, times, reader, rows["file"].filter(has_seconds).n_unique())

    @contextmanager
    def _naming_cells_of(self, position: int, rows_before: int) -> Iterator[None]:
        """The file and the row are right only while this source has one table."""
        try:
            yield
        except cells.BadCellError as error:
            path = next(iter(self.paths.values()))
            row = self._first_row + rows_before + error.row
            header = self._headers[position]
            raise CellError(f"{path}: row {row}, column {header}: {error}") from None


def _says_utc(header: str) -> bool:
    words = plain(header).split("_")
    return "utc" in words and not any(_OTHER_THAN_UTC.fullmatch(word) for word in words)


def _has_zone(column: _TimeColumn) -> bool:
    return bool(column.reader.zone) or not column.reader.time_without_offset


def _concatenated(batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Times that were read as different types in different batches go back to being text."""
    mixed = [
        name
        for name in batches[0].columns
        if name.isdigit() and len({batch[name].dtype for batch in batches}) > 1
    ]
    if mixed:
        batches = [batch.with_columns(pl.col(mixed).cast(pl.String)) for batch in batches]
    return pl.concat(batches, how="diagonal")
