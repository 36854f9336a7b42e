"""A stored dataset, and the replay of one of its runs."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.feed import LONGEST_SLICE_S, Slice, slice_length_s
from atmsim.datasets.manifest import MANIFEST, content_hash, read_complete_manifest
from atmsim.datasets.parts import check_table, scan_table
from atmsim.datasets.recorded import Recording
from atmsim.datasets.run_scenarios import read_run_scenario
from atmsim.datasets.splits import Division
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError
from atmsim.scenario import LoadedScenario, Scenario
from atmsim.scenario.document import Document
from atmsim.units import DAY


class Dataset:
    """A dataset folder, whose tables have been checked against its manifest."""

    def __init__(self, folder: Path, manifest: Mapping[str, Any] | None = None) -> None:
        """`manifest` stands in for the folder's own, while the folder is being written."""
        self.folder = folder.absolute()  # A plug-in may change the working folder.
        manifest = manifest or read_complete_manifest(folder)
        if "cases" in manifest:
            raise InputError(f"{folder}: holds a study's scores, and no traffic")
        if "suite" in manifest:
            raise InputError(f"{folder}: holds the suite's scores, and no traffic")
        if "options" in manifest:
            raise InputError(f"{folder}: holds a comparison, and no traffic")
        self.recording: Recording | None = None
        self.division: Division | None = None
        """None if the manifest does not say, as in a dataset without samples."""
        try:
            scenario = Scenario.model_validate(manifest["scenario"])
            if manifest.get("import"):
                self.recording = Recording.model_validate(manifest["import"])
            if manifest.get("split"):
                self.division = Division.model_validate(manifest["split"])
            self.runs: list[dict[str, Any]] = manifest["runs"]
            self.tables = [name for name in manifest["tables"] if name != "answers"]
        except (KeyError, TypeError, ValidationError) as error:
            raise InputError(f"{folder / MANIFEST}: is damaged: {error}") from None
        name = f"{folder.resolve().name}-replay"
        self.loaded = LoadedScenario(name, scenario, Document(str(folder)))
        self._manifest = manifest
        self.content_hash = content_hash(manifest)
        for table in self.tables:
            check_table(folder, manifest, table)

    def scan(self, table: str) -> pl.LazyFrame:
        """The rows of a table, of all runs."""
        return scan_table(self.folder, table)

    def run_scenario(self, run: int) -> Scenario:
        """The scenario of one run, in a dataset whose runs drew their airports."""
        return read_run_scenario(self.folder, self._manifest, run)

    def check_has_one_airport(self) -> None:
        """Raise InputError if the dataset has several airports."""
        if self.recording and self.recording.airports:
            names = list(self.recording.airports)
            raise InputError(
                f"{self.folder}: has the arrivals of {', '.join(names)}, and this needs those of "
                f"one. Import the files again with one airport, as in --airport {names[0]}"
            )
        if self.loaded.scenario.random_airport:
            raise InputError(
                f"{self.folder}: each of its runs drew an airport of its own. For the traffic of "
                f"one, give its file in {self.folder.name}/scenarios to `atmsim generate`"
            )


class Replay:
    """One run of a simulated dataset, as a feed."""

    def __init__(self, dataset: Dataset, scenario: Scenario, facts: Mapping[str, Any]) -> None:
        """`facts` is the run's entry in the manifest."""
        self.run = facts["run"]
        self.scenario = scenario
        self.recording = dataset.recording
        self._dataset = dataset
        self._facts = facts
        self._first_s = int(datetime.fromisoformat(facts["from"]).timestamp())
        self._last_s = int(datetime.fromisoformat(facts["until"]).timestamp())
        self._until_s = self._first_s

    def tables(self) -> list[str]:
        return self._dataset.tables

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = 0
    ) -> Iterator[Slice]:
        flights = self.read_table("flights")
        is_sparse = slice_length_s(self.scenario, self._last_s) == LONGEST_SLICE_S
        read_s = DAY if is_sparse else LONGEST_SLICE_S  # Each read fits in memory.
        for first_s in range(self._first_s, self._last_s, read_s):
            is_read = _during(first_s, read_s)
            read = {name: self._scan(name).filter(is_read).collect() for name in tables}
            length_s = slice_length_s(self.scenario, first_s)
            for start_s in range(first_s, min(first_s + read_s, self._last_s), length_s):
                self._until_s = start_s + length_s
                under_way = flights.filter(
                    pl.col("start_time").dt.epoch("s") < self._until_s,
                    pl.col("end_time").dt.epoch("s") >= start_s,
                )
                is_in_slice = _during(start_s, length_s)
                rows = {name: table.filter(is_in_slice) for name, table in read.items()}
                yield Slice(start_s, self._until_s, rows, under_way)

    def read_table(self, table: str) -> pl.DataFrame:
        if table not in self.tables():
            return SCHEMAS[table].to_frame()
        return self._scan(table).collect()

    def share_done(self) -> float:
        return (self._until_s - self._first_s) / (self._last_s - self._first_s)

    def facts(self) -> dict[str, Any]:
        return {key: self._facts[key] for key in ("from", "until", "aircraft_seconds", "traffic")}

    def _scan(self, table: str) -> pl.LazyFrame:
        return scan_table(self._dataset.folder, table, self.run)


def _during(start_s: int, length_s: int) -> pl.Expr:
    return pl.col("timestamp").dt.epoch("s").is_between(start_s, start_s + length_s, "left")
