"""A stored dataset, whose runs are feeds."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.feed import LONGEST_SLICE_S, Slice, slice_length_s
from atmsim.datasets.manifest import MANIFEST, read_whole_manifest
from atmsim.datasets.parts import check_rows, scan_table
from atmsim.datasets.recorded import Recording
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.document import Document
from atmsim.units import DAY


class Dataset:
    def __init__(self, folder: Path, manifest: Mapping[str, Any] | None = None) -> None:
        self.folder, manifest = folder, manifest or read_whole_manifest(folder)
        try:
            scenario = Scenario.model_validate(manifest["scenario"])
            imported = manifest.get("import")
            self.recording = Recording.model_validate(imported) if imported else None
            self.runs: list[dict[str, Any]] = manifest["runs"]
            rows = {
                name: table["rows"]
                for name, table in manifest["tables"].items()
                if name != "answers"
            }
        except (KeyError, TypeError, ValidationError) as error:
            raise InputError(f"{folder / MANIFEST}: is damaged: {error}") from None
        self.loaded = LoadedScenario(
            f"{folder.resolve().name}-replay", scenario, Document(str(folder))
        )
        self.tables = list(rows)
        for table, expected in rows.items():
            check_rows(folder, table, expected)

    def scan(self, table: str) -> pl.LazyFrame:
        return scan_table(self.folder, table)


def _during(start_s: int, length_s: int) -> pl.Expr:
    return pl.col("timestamp").dt.epoch("s").is_between(start_s, start_s + length_s, "left")


class Replay:
    def __init__(self, dataset: Dataset, scenario: Scenario, facts: Mapping[str, Any]) -> None:
        self._dataset, self.scenario, self._facts, self.run = dataset, scenario, facts, facts["run"]
        self._first_s, self._last_s = (
            int(datetime.fromisoformat(facts[end]).timestamp()) for end in ("from", "until")
        )
        self._until_s, self.recording = self._first_s, dataset.recording

    def tables(self) -> list[str]:
        return self._dataset.tables

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = 0
    ) -> Iterator[Slice]:
        flights, scenario = self.whole("flights"), self.scenario
        is_sparse = slice_length_s(scenario, self._last_s) == LONGEST_SLICE_S
        read_s = DAY if is_sparse else LONGEST_SLICE_S  # Each read fits in memory.
        for first_s in range(self._first_s, self._last_s, read_s):
            read = {
                name: self._scan(name).filter(_during(first_s, read_s)).collect() for name in tables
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
        return self._scan(table).collect() if table in self.tables() else SCHEMAS[table].to_frame()

    def share_done(self) -> float:
        return (self._until_s - self._first_s) / (self._last_s - self._first_s)

    def facts(self) -> dict[str, Any]:
        return {key: self._facts[key] for key in ("from", "until", "aircraft_seconds", "traffic")}

    def _scan(self, table: str) -> pl.LazyFrame:
        return scan_table(self._dataset.folder, table, self.run)
