"""Read files into one frame that has our names, types and units."""

import csv
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from atmsim.errors import InputError
from atmsim.importing.files import check_dataset_parts, is_trace, open_tables, suffix_of
from atmsim.importing.findings import Findings
from atmsim.importing.layouts import is_header, recognise
from atmsim.importing.options import ReadOptions
from atmsim.importing.positions import at_position_times, unswap_coordinates
from atmsim.importing.sources import CellError, Source
from atmsim.importing.tables import MOST_ROWS, TOO_MANY_ROWS, NotTrafficError

_MOST_NAMED_TRACES = 50
_LIBRARY_ERRORS = (OSError, UnicodeError, csv.Error, pa.ArrowException, pl.exceptions.PolarsError)


@dataclass
class ReadFiles:
    """The rows of all files, and what is known about how they were read."""

    kind: str
    sources: list[Source]
    facts: list[dict[str, Any]]
    """About each file, for the manifest."""
    findings: Findings
    _rows: pl.DataFrame

    def take_rows(self) -> pl.DataFrame:
        """Hand over the rows, each with its `file`, so that their memory can be freed."""
        rows = self._rows
        self._rows = pl.DataFrame()
        return rows


def read_files(
    files: Mapping[Path, bool], options: ReadOptions, report: Callable[[float], object]
) -> ReadFiles:
    """Read the files that `list_files` gave. `report` hears the share that is done."""
    check_dataset_parts(files)
    try:
        return _read(files, options, report, joins_tables=True)
    except CellError:
        # Tables with the same headers may still write their dates or numbers differently. Read
        # one by one, they either succeed or give an error with the right file and row.
        return _read(files, options, report, joins_tables=False)


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into an error that starts with its path."""
    try:
        yield
    except CellError:
        raise
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
    except _LIBRARY_ERRORS as error:
        problem = "cannot be read: " + str(error).strip().partition("\n")[0][:300]
        if isinstance(error, UnicodeError) or "UTF8" in problem:
            problem = "is in another encoding; name it, as in --encoding utf-16, cp1252 or gbk"
        raise InputError(f"{path}: {problem}") from None


def _read(
    files: Mapping[Path, bool],
    options: ReadOptions,
    report: Callable[[float], object],
    joins_tables: bool,
) -> ReadFiles:
    sources: dict[Hashable, Source] = {}
    others: dict[Path, NotTrafficError] = {}
    damaged_traces: dict[Path, InputError] = {}
    header_test = cache(partial(is_header, options=options))
    row_count = 0
    for number, (path, is_named) in enumerate(files.items()):
        report(number / len(files))
        try:
            with naming_file(path):
                tables = open_tables(path, options.encoding, header_test)
        except InputError as error:
            if is_trace(path) and not is_named:
                damaged_traces[path] = error
            elif isinstance(error, NotTrafficError) and not is_named:
                others[path] = error
            else:
                raise
            continue
        try:
            with naming_file(path):
                for table in tables:
                    key = (table.headers, table.decimal, table.format, table.is_text)
                    own_key = key if joins_tables else len(sources)
                    if own_key not in sources:
                        layout = recognise(table.headers, table.format, options)
                        sources[own_key] = Source(table, layout, options)
                    source = sources[own_key]
                    source.paths[number] = path
                    for batch in table.batches(source.positions):
                        row_count += len(batch)
                        if row_count > MOST_ROWS:
                            raise InputError(TOO_MANY_ROWS)
                        source.add(batch, number)
        except NotTrafficError as error:
            if is_named:
                raise
            others[path] = error
    _refuse_damaged_traces(damaged_traces)
    findings = Findings()
    _pass_over(others, list(sources.values()), findings)
    return _finish(list(sources.values()), options, findings)


def _refuse_damaged_traces(damaged: Mapping[Path, InputError]) -> None:
    """Name in one error the traces that cannot be read, since each holds an aircraft's day."""
    if not damaged:
        return
    lines = [
        f"{len(damaged):,} trace(s) are empty or damaged. Unpack or download them again, or move "
        "them out of the folder to import the rest:"
    ]
    lines += [str(error) for error in list(damaged.values())[:_MOST_NAMED_TRACES]]
    raise InputError("\n".join(lines))


def _pass_over(
    others: Mapping[Path, NotTrafficError], sources: list[Source], findings: Findings
) -> None:
    """Note a folder's files that hold no traffic. One that looks like those that do is refused."""
    table_suffixes = {
        suffix_of(path)
        for source in sources
        if not source.layout.format or source.layout.format.is_hand_editable
        for path in source.paths.values()
    }
    for path, error in others.items():
        if not sources or suffix_of(path) in table_suffixes:
            raise error
    if others:
        names = ", ".join(path.name for path in list(others)[:5])
        findings.note(f"{len(others):,} file(s) hold no traffic and were passed over: {names}")


def _finish(sources: list[Source], options: ReadOptions, findings: Findings) -> ReadFiles:
    first_paths = {each.layout.kind: next(iter(each.paths.values())) for each in sources}
    if len(first_paths) > 1:
        mixed = " and ".join(f"{path} holds {kind}" for kind, path in first_paths.items())
        raise InputError(f"{mixed}; import each kind by itself")
    kind = sources[0].layout.kind
    frames = []
    facts = []
    for source in sources:
        with naming_file(next(iter(source.paths.values()))):
            rows = source.finish(findings)
        facts += _file_facts(source, rows)
        if len(rows):
            frames.append(_mend(rows, source, options, findings))
    if not frames:
        raise InputError(f"{first_paths[kind]}: has a header, but no rows")
    return ReadFiles(kind, sources, facts, findings, pl.concat(frames, how="diagonal"))


def _mend(
    rows: pl.DataFrame, source: Source, options: ReadOptions, findings: Findings
) -> pl.DataFrame:
    rows = unswap_coordinates(rows, source, options, findings)
    rows = at_position_times(rows, findings)
    known = source.layout.format
    return known.finish_rows(rows, findings) if known and known.finish_rows else rows


def _file_facts(source: Source, rows: pl.DataFrame) -> list[dict[str, Any]]:
    layout = source.layout
    counts = dict(rows["file"].value_counts().rows()) if len(rows) else {}
    name = layout.format.name if layout.format else layout.kind
    return [
        {"name": path.name, "format": name, "rows": counts.get(number, 0), "units": layout.units}
        for number, path in source.paths.items()
    ]
