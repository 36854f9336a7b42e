"""Read files into one frame that has our names, types and units."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from atmsim.errors import InputError
from atmsim.importing import cells
from atmsim.importing.files import MOST_ROWS, TOO_MANY_ROWS, Sheet, open_sheet
from atmsim.importing.layouts import (
    FLIGHTRADAR,
    RECORDER,
    TIMES,
    UNITS,
    VARIFLIGHT,
    Layout,
    is_header,
    plain,
    recognise,
)
from atmsim.importing.options import BadCellError, Findings, Reading
from atmsim.importing.times import compact, is_numeric, times
from atmsim.units import MINUTE

_FRESH_FOR_S = 10
_SWAPPED_SHARE = 0.05  # Fewer latitudes beyond 90 than this are faults, and no swap.


def read_files(
    paths: Sequence[Path], reading: Reading, findings: Findings, report: Callable[[float], object]
) -> tuple[str, pl.DataFrame, list[dict[str, Any]]]:
    """The kind of table; its rows, with the number of their `file`; and facts about each file."""
    kinds, frames, facts, room = dict[str, Path](), [], [], MOST_ROWS
    for number, path in enumerate(paths):
        report(number / len(paths))
        with _explained(path):
            sheet = open_sheet(path, reading.encoding, lambda row: is_header(row, reading))
            layout = recognise(sheet.headers, reading)
            rows = _File(sheet, layout, reading, findings).rows(room)
        kinds.setdefault(layout.kind, path)
        if len(kinds) > 1:
            mixed = " and ".join(f"{path} holds {kind}" for kind, path in kinds.items())
            raise InputError(f"{mixed}; import each kind by itself")
        room -= len(rows)
        frames += [rows.with_columns(file=pl.lit(number, pl.UInt32))] * bool(len(rows))
        name = layout.format.name if layout.format else layout.kind
        facts.append({"name": path.name, "format": name, "rows": len(rows), "units": layout.units})
    if not frames:
        raise InputError(f"{paths[0]}: has a header, but no rows")
    return layout.kind, pl.concat(frames, how="diagonal"), facts


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (
        OSError,
        UnicodeError,
        csv.Error,
        pa.ArrowException,
        pl.exceptions.PolarsError,
    ) as error:
        problem = "cannot be read: " + str(error).strip().partition("\n")[0][:300]
        if isinstance(error, UnicodeError) or "UTF8" in problem:
            problem = "is in another encoding; name it, as in --encoding utf-16, cp1252 or gbk"
        raise InputError(f"{path}: {problem}") from None


class _File:
    def __init__(self, sheet: Sheet, layout: Layout, reading: Reading, findings: Findings) -> None:
        self._sheet, self._layout, self._reading, self._findings = sheet, layout, reading, findings
        self._decimals: dict[str, str | None] = {}

    def rows(self, most: int) -> pl.DataFrame:
        positions, batches, count = self._layout.positions, [], 0
        used = sorted({each for several in positions.values() for each in several})
        for batch in self._sheet.batches(used):
            if count + len(batch) > most:
                raise InputError(TOO_MANY_ROWS)
            batches.append(self._typed(batch, count))
            count += len(batch)
        if not count:
            return pl.DataFrame()
        if unused := [
            name for at, name in enumerate(self._sheet.headers) if name and at not in used
        ]:
            self._findings.note(f"Columns that were not read: {', '.join(unused)}")
        rows = pl.concat(batches, how="vertical_relaxed")
        del batches
        rows = rows.with_columns(
            self._time(rows, name).alias(name) for name in TIMES if name in positions
        ).drop(pl.selectors.matches(r"^\d+$|^date$"))
        rows = rows.filter(~pl.all_horizontal(pl.all().is_null()))
        return self._mended(rows)

    @contextmanager
    def _cells_of(self, position: int, rows_before: int = 0) -> Iterator[None]:
        try:
            yield
        except BadCellError as error:
            row = self._sheet.first_row + rows_before + error.row
            raise InputError(
                f"row {row}, column {self._sheet.headers[position]}: {error}"
            ) from None

    def _typed(self, batch: pl.DataFrame, rows_before: int) -> pl.DataFrame:
        """Times stay as they are, because only the whole column shows the order of a date."""
        layout, typed = self._layout, dict[str, pl.Series]()
        columns = {name: batch[str(at[0])] for name, at in layout.positions.items()}
        numeric = {
            name: column
            for name, column in columns.items()
            if name in UNITS or (name in (*TIMES, "position_time") and is_numeric(column))
        }
        # A spreadsheet leaves as they were the columns that it could not read as numbers.
        usual = cells.decimal_mark(numeric) or self._sheet.decimal
        for name, column in numeric.items():
            known = self._reading.decimal or self._decimals.get(name)
            self._decimals[name] = known or cells.decimal_mark({name: column}) or usual
        for name, column in columns.items():
            with self._cells_of(layout.positions[name][0], rows_before):
                if name in TIMES:
                    typed |= {str(at): compact(batch[str(at)]) for at in layout.positions[name]}
                elif name in UNITS:
                    values = (
                        cells.numbers(column, self._decimals[name])
                        * UNITS[name][layout.units[name]]
                    )
                    typed[name] = (
                        values
                        if name.endswith(("latitude", "longitude"))
                        else values.cast(pl.Float32)
                    )
                elif name == "position_time":
                    typed[name] = times(
                        column, self._reading, self._decimals.get(name), True, False
                    )
                elif name == "position":
                    if "latitude" not in columns:
                        typed["latitude"], typed["longitude"] = cells.coordinates(column)
                elif name == "onground":
                    typed[name] = cells.truths(column)
                else:
                    typed[name] = cells.names(column)
        return pl.DataFrame(typed)

    def _time(self, rows: pl.DataFrame, name: str) -> pl.Series:
        """Of several columns, the first that can be read and has its seconds."""
        coarse, errors, may_elapse = [], [], self._layout.kind == RECORDER
        for position in self._layout.positions[name]:
            column, header = rows[str(position)], self._sheet.headers[position]
            if "date" in rows and column.dtype in (pl.String, pl.Time):
                column = _with_date(rows["date"], column)
            is_utc = bool(self._layout.format) or "utc" in plain(header).split("_")
            try:
                with self._cells_of(position):
                    read = times(
                        column, self._reading, self._decimals.get(name, "."), is_utc, may_elapse
                    )
            except InputError as error:
                errors.append(error)
                continue
            if (read.dt.epoch("s") % MINUTE != 0).any():
                return read
            coarse.append((header, read))
        if not coarse:
            raise errors[0]
        header, read = max(coarse, key=lambda each: each[1].count())
        self._findings.note(
            f"{header} has whole minutes only: a spreadsheet may have cut the seconds"
        )
        return read

    def _mended(self, rows: pl.DataFrame) -> pl.DataFrame:
        for prefix in ("", "entry_"):
            if {f"{prefix}latitude", f"{prefix}longitude"} <= {*rows.columns}:
                rows = self._unswapped(rows, f"{prefix}latitude", f"{prefix}longitude")
        if "position_time" in rows:
            # The rest of such a row is newer than its position, and would tell of the future.
            age_s = (pl.col("timestamp") - pl.col("position_time")).dt.total_seconds()
            rows = self._findings.drop(rows, "stale position", age_s > _FRESH_FOR_S)
            own_time = pl.coalesce("position_time", "timestamp")
            rows = rows.with_columns(timestamp=own_time).drop("position_time")
        if self._layout.format is FLIGHTRADAR and "altitude" in rows:
            is_down = pl.col("altitude") == 0
            rows = rows.with_columns(onground=is_down, altitude=pl.when(~is_down).then("altitude"))
        return rows

    def _unswapped(self, rows: pl.DataFrame, latitude: str, longitude: str) -> pl.DataFrame:
        beyond = [
            int(rows[name].abs().is_between(90, 180, "right").sum())
            for name in (latitude, longitude)
        ]
        is_suspect = self._layout.format is VARIFLIGHT and latitude not in self._reading.columns
        if beyond[0] > (0 if is_suspect else _SWAPPED_SHARE * len(rows)) and not beyond[1]:
            self._findings.note(
                f"The {latitude} column holds values beyond 90 and the {longitude} column does "
                "not, as in VariFlight's exports: the two were swapped back"
            )
            return rows.rename({latitude: longitude, longitude: latitude})
        if is_suspect and not any(beyond) and rows[latitude].count():
            raise InputError(
                "VariFlight swaps latitude and longitude, and no value beyond 90 shows which is "
                "which; if they are swapped, add --column latitude=longitude --column "
                "longitude=latitude, and if not, --column latitude=latitude"
            )
        return rows


def _with_date(dates: pl.Series, column: pl.Series) -> pl.Series:
    clocks = column.cast(pl.String)
    is_bare = clocks.str.contains(r"^\s*\d\d?:").fill_null(False)
    return (dates.cast(pl.String) + " " + clocks).zip_with(is_bare, clocks)
