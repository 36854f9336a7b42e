"""Find the files in folders, tell from its content what each one is, and open it as tables."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

import polars as pl
import pyarrow as pa

from atmsim.datasets.files import check_hashes
from atmsim.datasets.manifest import MANIFEST, read_complete_manifest
from atmsim.errors import InputError
from atmsim.importing.delimited import MOST_TITLE_ROWS, HeaderTest, Row, find_header, open_delimited
from atmsim.importing.formats import basestation, readsb
from atmsim.importing.json_files import open_json
from atmsim.importing.tables import MOST_ROWS, TOO_MANY_ROWS, NotTrafficError, Table, table_of

LARGEST_WHOLE_BYTES = 400_000_000  # Of a file that is read whole. JSON then takes 8 times that.
_JSON = (".json", ".jsonl", ".ndjson", ".geojson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_DELIMITED = (".csv", ".tsv", ".txt", ".sbs", ".bst")
_SUFFIXES = (".parquet", ".pq", *_JSON, *_WORKBOOKS, *_DELIMITED)
_DATASET_PART = re.compile(r"part-\d{5}-\d{5}\.(parquet|csv)")
_GZIP_MAGIC = b"\x1f\x8b"
_HEAD_BYTES = 2048
_LONGEST_LINE = 100_000
_BLOCK_BYTES = 1 << 20

_CONVERT = "convert it to CSV with a time, a latitude and a longitude in each row"
_UNPACK = "unpack it, and import the folder"
_RESAVE = "load it in Python, and save it as Parquet or CSV"
_OTHER_FILES = {
    rb"(?s)\W*<.*<kml": f"KML; {_CONVERT}, as in gpsbabel -t -i kml -f FILE -o unicsv -F FILE.csv",
    rb"(?s)\W*<.*<gpx": f"GPX; {_CONVERT}, as in gpsbabel -t -i gpx -f FILE -o unicsv -F FILE.csv",
    rb"(?i)\W*<(!doctype html|html)": "a web page, as a failed download leaves; download it again",
    rb"\W*<\?xml": f"XML; {_CONVERT}",
    rb"PK\x03\x04": f"a ZIP archive; {_UNPACK}. A KMZ file holds KML, which needs converting too",
    rb"(?s).{257}ustar": f"a tar archive; {_UNPACK}. Join parts named .aa and .ab with cat first",
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ": f"a compressed archive; {_UNPACK}",
    rb"%PDF": "a PDF document; ask its source for the table as CSV",
    rb"SQLite format 3": "an SQLite database; export the table as CSV",
    rb"\x80[\x02-\x05]": f"a Python pickle, which can run code; if you trust it, {_RESAVE}",
    rb"ARROW1|\x89HDF|CDF[\x01\x02]|Obj\x01": f"an Arrow, HDF5, NetCDF or Avro file; {_RESAVE}",
    rb"[*@][0-9A-Fa-f]{14,40};|\x1a[1-3]": "raw Mode S messages; decode them, as readsb can",
    rb"(?s)A\w{3}.*\nHFDTE": f"an IGC flight log; {_CONVERT}, as gpsbabel can",
}
"""For each way in which a file that is not read may start, what it is and what to do."""


def list_files(sources: Sequence[str | PathLike[str]]) -> dict[Path, bool]:
    """The files to read, each with whether it was named itself rather than found in a folder."""
    files: dict[Path, bool] = {}
    for path in map(Path, sources):
        if not path.exists():
            raise InputError(f"{path}: there is no such file")
        if path.is_dir():
            for found in _files_in(path):
                files.setdefault(found, False)
        else:
            files[path] = True
    if not files:
        raise InputError("name a file to import")
    return files


def _files_in(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        if MANIFEST in names and "flights" in folders and Path(parent) != folder:
            folders.clear()  # It is a dataset, such as the output of an earlier import.
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        # Excel's lock files start with ~$.
        found += [Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    traces = [path for path in found if is_trace(path)]
    tables = traces or [path for path in found if suffix_of(path) in _SUFFIXES]
    if not tables:
        example = f", such as {found[0].name}" if found else ""
        raise InputError(
            f"{folder}: holds no CSV, Parquet, JSON or Excel file. Name any others{example}"
        )
    return tables


def check_dataset_parts(files: Mapping[Path, bool]) -> None:
    """Refuse parts of an atmsim dataset that is incomplete, or whose manifest shows them damaged.

    `files` comes from `list_files`. A table that was named as a folder must have all its parts.
    """
    prefixes_by_dataset = defaultdict(set)
    for path, is_named in files.items():
        if _DATASET_PART.fullmatch(path.name):
            table = path.parent.resolve()
            dataset = table.parent.parent if table.parent.name == "csv" else table.parent
            name = path.name if is_named else ""
            prefixes_by_dataset[dataset].add(f"{table.relative_to(dataset).as_posix()}/{name}")
    for dataset, prefixes in prefixes_by_dataset.items():
        if (dataset / MANIFEST).exists():
            hashes = read_complete_manifest(dataset).get("hashes", {})
            wanted = tuple(prefixes)
            check_hashes(
                dataset, {name: hashes[name] for name in hashes if name.startswith(wanted)}
            )


def is_trace(path: Path) -> bool:
    """Whether the file has the name of a readsb trace."""
    return path.name.startswith(readsb.TRACE_PREFIXES)


def suffix_of(path: Path) -> str:
    """The suffix that tells the kind of file, before any .gz."""
    return "." + path.name.lower().removesuffix(".gz").rpartition(".")[2]


def open_tables(path: Path, encoding: str, is_header: HeaderTest) -> list[Table]:
    """The file's table, or a workbook's tables. `is_header` finds the header under a title."""
    with path.open("rb") as file:
        is_gzipped = file.read(2) == _GZIP_MAGIC  # readsb gzips files and names them .json.
    if is_gzipped:
        open_bytes = partial(pa.input_stream, path, "gzip")
    elif path.suffix == ".gz":
        open_bytes = partial(pa.input_stream, path, None)
    else:
        open_bytes = partial(pa.input_stream, path)
    with open_bytes() as stream:
        head = stream.read(_HEAD_BYTES)
    suffix = suffix_of(path)
    if head.startswith(b"PAR1"):
        return [_open_parquet(_read_whole(open_bytes()) if is_gzipped else path)]
    if head.startswith((b"PK", b"\xd0\xcf")) and suffix in _WORKBOOKS:
        return _open_workbook(_read_whole(open_bytes()), is_header)
    for pattern, description in _OTHER_FILES.items():
        if re.match(pattern, head):
            raise NotTrafficError(f"seems to be {description}")
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    if suffix in _JSON or re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', head):
        return [open_json(_read_whole(open_bytes()).decode(codec))]
    if head.count(b"\0") > len(head) / 20 and not re.match(rb"\xff\xfe|\xfe\xff|(.\0){8}", head):
        raise NotTrafficError(f"seems to be binary, or damaged; {_CONVERT}")

    def open_text() -> io.TextIOWrapper:
        return io.TextIOWrapper(open_bytes(), codec)

    with open_text() as text:
        lines = list(islice(iter(partial(text.readline, _LONGEST_LINE), ""), MOST_TITLE_ROWS))
    log = basestation.open_log(lines, open_text)
    return [log or open_delimited(lines, open_bytes, encoding, is_header)]


def _read_whole(stream: pa.NativeFile) -> bytes:
    blocks = []
    with stream:
        for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
            blocks.append(block)
            if len(blocks) * _BLOCK_BYTES > LARGEST_WHOLE_BYTES + _BLOCK_BYTES:
                raise InputError(
                    f"holds over {LARGEST_WHOLE_BYTES // 10**6} MB that must be read at once; "
                    "split it, or use CSV or plain Parquet"
                )
    return b"".join(blocks)


def _open_parquet(source: Path | bytes) -> Table:
    frame = pl.scan_parquet(source, glob=False)

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        if frame.select(pl.len()).collect().item() > MOST_ROWS:  # Parquet says, without a read.
            raise InputError(TOO_MANY_ROWS)
        yield frame.select(pl.nth(position) for position in positions).collect()

    return Table(tuple(frame.collect_schema().names()), batches, is_text=False)


def _open_workbook(content: bytes, is_header: HeaderTest) -> list[Table]:
    """Every sheet that has a header, or else the first, for an error to list its columns."""
    from fastexcel import FastExcelError

    try:
        sheets = pl.read_excel(
            content,
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            drop_empty_rows=False,
            raise_if_empty=False,
            read_options={"skip_rows": 0},
        )
    except FastExcelError as error:
        raise InputError(f"cannot be read as a workbook: {error}".partition("\n")[0]) from None
    tables = [_open_sheet(cells, is_header) for cells in sheets.values() if len(cells)]
    if not tables:
        raise NotTrafficError("is empty")
    return [table for table in tables if is_header(table.headers)] or tables[:1]


def _open_sheet(cells: pl.DataFrame, is_header: HeaderTest) -> Table:
    first_rows = cells.head(MOST_TITLE_ROWS).cast(pl.String).fill_null("").rows()
    header = find_header((Row(number, row) for number, row in enumerate(first_rows, 1)), is_header)
    table = table_of(cells[header.number :], first_row=header.number + 1, is_text=False)
    return replace(table, headers=header.cells)
