"""A stored run as a feed."""

from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.feed import LONGEST_SLICE_S, Slice, slice_length_s
from atmsim.datasets.folder import MANIFEST, read_manifest, scan_table
from atmsim.datasets.tables import FORMAT_VERSION, SCHEMAS
from atmsim.errors import InputError
from atmsim.scenario import Scenario
from atmsim.units import DAY


def _during(start_s: int, length_s: int) -> pl.Expr:
    return pl.col("timestamp").dt.epoch("s").is_between(start_s, start_s + length_s, "left")


class Replay:
    def __init__(self, folder: Path) -> None:
        self._folder, self._manifest = folder, read_manifest(folder)
        if self._manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{folder}: has a newer format than this atmsim reads; upgrade atmsim")
        if not self._manifest["complete"]:
            raise InputError(f"{folder}: is incomplete; the run that wrote it did not finish")
        try:
            self.scenario = Scenario.model_validate(self._manifest["scenario"])
            self._first_s, self._last_s = (
                int(datetime.fromisoformat(self._manifest[end]).timestamp())
                for end in ("from", "until")
            )
            rows = {name: table["rows"] for name, table in self._manifest["tables"].items()}
        except (KeyError, TypeError, ValidationError) as error:
            raise InputError(f"{folder / MANIFEST}: is damaged: {error}") from None
        self.name, self._until_s = f"{folder.resolve().name}-replay", self._first_s
        self._tables = [name for name in rows if name != "answers"]
        for table in self._tables:
            try:
                found = scan_table(folder, table).select(pl.len()).collect().item()
            except pl.exceptions.PolarsError as error:
                raise InputError(f"{folder / table}: is damaged: {error}") from None
            if found != rows[table]:
                raise InputError(f"{folder / table}: has {found:,} of its {rows[table]:,} rows")

    def tables(self) -> list[str]:
        return self._tables

    def slices(self, tables: Collection[str], for_scoring: bool) -> Iterator[Slice]:
        flights, scenario = self.whole("flights"), self.scenario
        is_sparse = slice_length_s(scenario, self._last_s) == LONGEST_SLICE_S
        read_s = DAY if is_sparse else LONGEST_SLICE_S  # Each read fits in memory.
        for first_s in range(self._first_s, self._last_s, read_s):
            read = {
                n: scan_table(self._folder, n).filter(_during(first_s, read_s)).collect()
                for n in tables
            }
            length_s = slice_length_s(scenario, first_s)
            for start_s in range(first_s, min(first_s + read_s, self._last_s), length_s):
                self._until_s = start_s + length_s
                under_way = flights.filter(
                    pl.col("start_time").dt.epoch("s") < self._until_s,
                    pl.col("end_time").dt.epoch("s") >= start_s,
                )
                rows = {
                    name: table.filter(_during(start_s, length_s)) for name, table in read.items()
                }
                yield Slice(start_s, self._until_s, rows, under_way)

    def whole(self, table: str) -> pl.DataFrame:
        return (
            scan_table(self._folder, table).collect()
            if table in self._tables
            else SCHEMAS[table].to_frame()
        )

    def share_done(self) -> float:
        return (self._until_s - self._first_s) / (self._last_s - self._first_s)

    def facts(self) -> dict[str, Any]:
        return {
            key: self._manifest[key] for key in ("from", "until", "aircraft_seconds", "traffic")
        }
