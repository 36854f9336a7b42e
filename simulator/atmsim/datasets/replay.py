"""A stored run as a feed."""

from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.feed import SLICE_S, Slice
from atmsim.datasets.folder import MANIFEST, read_manifest, scan_table
from atmsim.datasets.tables import FORMAT_VERSION
from atmsim.errors import InputError
from atmsim.scenario import Scenario
from atmsim.units import DAY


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
        flights, ms = self.whole("flights"), pl.col("timestamp").dt.epoch("ms")
        for day_s in range(self._first_s, self._last_s, DAY):
            in_day = ms.is_between(day_s * 1000, (day_s + DAY) * 1000, "left")
            day = {name: scan_table(self._folder, name).filter(in_day).collect() for name in tables}
            for start_s in range(day_s, min(day_s + DAY, self._last_s), SLICE_S):
                self._until_s = start_s + SLICE_S
                start_ms, until_ms = start_s * 1000, self._until_s * 1000
                in_slice = ms.is_between(start_ms, until_ms, "left")
                under_way = flights.filter(
                    pl.col("start_time").dt.epoch("ms") < until_ms,
                    pl.col("end_time").dt.epoch("ms") >= start_ms,
                )
                yield Slice(
                    self._until_s, {n: rows.filter(in_slice) for n, rows in day.items()}, under_way
                )

    def whole(self, table: str) -> pl.DataFrame:
        return scan_table(self._folder, table).collect()

    def share_done(self) -> float:
        return (self._until_s - self._first_s) / (self._last_s - self._first_s)

    def facts(self) -> dict[str, Any]:
        return {
            key: self._manifest[key] for key in ("from", "until", "aircraft_seconds", "traffic")
        }
