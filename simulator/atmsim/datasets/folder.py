"""Write a dataset folder, so that nothing is lost and nothing looks complete that is not."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.tables import FORMAT_VERSION, SCHEMAS, TABLES
from atmsim.errors import InputError

MANIFEST, SCORES = "manifest.json", "scores.json"
_ROWS_A_PART, _ROWS_A_GROUP = 400_000, 50_000


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: not a dataset: cannot read {MANIFEST} ({error})") from None
    if not isinstance(manifest, dict) or not {"format_version", "complete"} <= manifest.keys():
        raise InputError(f"{folder}: not a dataset: {MANIFEST} is not one of atmsim's")
    return manifest


def check_destination(out: Path | None, overwrite: bool) -> None:
    if out is None or not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out}: exists and is not a folder")
    if any(out.iterdir()):
        if not overwrite:
            raise InputError(
                f"{out}: already holds files; choose another folder, or add --overwrite"
            )
        try:
            read_manifest(out)
        except InputError:
            raise InputError(f"{out}: --overwrite replaces only an atmsim dataset") from None


class DatasetWriter:
    """An old dataset in the folder stays until the new one is whole; other files there are kept."""

    def __init__(
        self,
        out: Path | None,
        overwrite: bool,
        name: str,
        tables: Collection[str],
        header: Mapping[str, Any],
    ) -> None:
        check_destination(out, overwrite)
        self._header = {"format_version": FORMAT_VERSION, "complete": False, **header}
        try:
            self.folder = self._target = out or _new_folder(name)
            self.folder.mkdir(parents=True, exist_ok=True)
            if overwrite and (self.folder / MANIFEST).exists():
                self._target = Path(tempfile.mkdtemp(prefix=".new-", dir=self.folder))
            # Creating the manifest claims the folder, should two commands start at once.
            (self._target / MANIFEST).touch(exist_ok=False)
            self._write_json(MANIFEST, self._header)
        except OSError as error:
            raise InputError(f"{error.filename}: cannot write here: {error.strerror}") from None
        self._pending: dict[str, list[pl.DataFrame]] = {table: [] for table in tables}
        self._rows, self._rows_written, self._parts = Counter[str](), Counter[str](), Counter[str]()

    def add(self, table: str, rows: pl.DataFrame) -> None:
        """Rows of a table that was not asked for are dropped."""
        if table in self._pending and len(rows):
            self._pending[table].append(rows)
            self._rows[table] += len(rows)
            if self._rows[table] - self._rows_written[table] >= _ROWS_A_PART:
                self._write_part(table)

    def finish(self, facts: Mapping[str, Any], scores: Mapping[str, Any]) -> dict[str, Any]:
        for table, pending in self._pending.items():
            if pending or not self._parts[table]:
                self._write_part(table)
        self._write_json(SCORES, scores)
        tables = {
            table: {
                "rows": self._rows[table],
                "units": {column: unit for column, (_, unit) in TABLES[table].items() if unit},
            }
            for table in self._pending
        }
        manifest = {**self._header, "complete": True, **facts, "tables": tables}
        self._write_json(MANIFEST, manifest)
        if self._target != self.folder:
            self._replace_old()
        return manifest

    def abandon(self) -> None:
        """After a failure. A new folder is left, marked incomplete; an old dataset is as it was."""
        if self._target != self.folder:
            shutil.rmtree(self._target, ignore_errors=True)

    def _write_part(self, table: str) -> None:
        rows = pl.concat(self._pending[table] or [SCHEMAS[table].to_frame()])
        part = self._target / table / f"part-{self._parts[table]:05d}.parquet"
        part.parent.mkdir(exist_ok=True)
        unfinished = part.with_name(f".{part.name}.tmp")
        with unfinished.open("wb") as file:
            rows.write_parquet(
                file, compression="lz4", statistics=False, row_group_size=_ROWS_A_GROUP
            )
        unfinished.replace(part)
        self._pending[table].clear()
        self._parts[table] += 1
        self._rows_written[table] = self._rows[table]

    def _write_json(self, name: str, content: Mapping[str, Any]) -> None:
        unfinished = self._target / f".{name}.tmp"
        text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
        unfinished.write_text(text + "\n", encoding="utf-8")
        unfinished.replace(self._target / name)

    def _replace_old(self) -> None:
        new, self._target = self._target, self.folder
        self._write_json(MANIFEST, self._header)
        for table in TABLES:
            for part in (self.folder / table).glob("part-*.parquet"):
                part.unlink()
            if (self.folder / table).is_dir() and not any((self.folder / table).iterdir()):
                (self.folder / table).rmdir()
        for file in [*new.glob("*/*.parquet"), new / SCORES, new / MANIFEST]:
            place = self.folder / file.relative_to(new)
            place.parent.mkdir(exist_ok=True)
            file.replace(place)
        shutil.rmtree(new)


def _new_folder(name: str) -> Path:
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    for number in count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        folder.parent.mkdir(exist_ok=True)
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


def scan_table(folder: Path, table: str) -> pl.LazyFrame:
    parts = sorted((folder / table).glob("part-*.parquet"))
    if not parts:
        raise InputError(f"{folder}: has no {table!r} table")
    return pl.scan_parquet(parts, glob=False)
