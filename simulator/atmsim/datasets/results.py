"""Read back a folder that a command wrote: its scores, and the tables that go with them."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.files import check_hashes
from atmsim.datasets.manifest import COMPARISON, SCORES, content_hash, read_complete_manifest
from atmsim.datasets.parts import check_table, scan_table
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError

_FACTS_OF_A_RUN = ("seed", "start", "from", "until", "aircraft_seconds", "traffic")


class StoredResults:
    """A complete folder. Each table is checked against its manifest when it is first read.

    A replay stores only its answers, so its other tables come from the dataset that it replayed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_complete_manifest(folder)
        self._checked: set[str] = set()

    @cached_property
    def scores(self) -> dict[str, Any]:
        """The content of `scores.json`, or nothing if the folder has none."""
        return self._read_json(SCORES) if (self.folder / SCORES).exists() else {}

    @cached_property
    def comparison(self) -> dict[str, Any]:
        """The content of `comparison.json`, or nothing if `atmsim compare` did not write this."""
        return self._read_json(COMPARISON) if "options" in self.manifest else {}

    def scan(self, table: str) -> pl.LazyFrame:
        """A table that was never written, or was deleted to save room, is empty."""
        if table in self.manifest["tables"] and (self.folder / table).is_dir():
            if table not in self._checked:
                check_table(self.folder, self.manifest, table)
                self._checked.add(table)
            return scan_table(self.folder, table)
        if table != "answers" and self.replayed:
            runs = [run["run"] for run in self.manifest["runs"]]
            return self.replayed.scan(table).filter(pl.col("run").is_in(runs))
        return SCHEMAS[table].to_frame().lazy()

    @cached_property
    def replayed(self) -> "StoredResults | None":
        """The dataset that was replayed. None if there is none, or it is gone or was replaced."""
        if "replayed" not in self.manifest:
            return None
        try:
            source = StoredResults(self.folder / self.manifest["replayed"])
        except InputError:
            return None
        return source if self._is_replay_of(source.manifest) else None

    def _read_json(self, name: str) -> dict[str, Any]:
        hashes = self.manifest.get("hashes", {})
        if name in hashes:
            check_hashes(self.folder, {name: hashes[name]})
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except ValueError as error:
            raise InputError(f"{self.folder / name}: is damaged: {error}") from None

    def _is_replay_of(self, source: dict[str, Any]) -> bool:
        if "replayed_hash" in self.manifest:
            return bool(self.manifest["replayed_hash"] == content_hash(source))
        # A replay from atmsim 0.1 has no hash of its source, but it has the facts of its runs.
        source_runs = {run["run"]: run for run in source.get("runs", ())}
        return all(
            run[fact] == source_runs.get(run["run"], {}).get(fact)
            for run in self.manifest["runs"]
            for fact in _FACTS_OF_A_RUN
        )
