"""What a report is made from: a folder's manifest, scores and tables."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.folder import SCORES
from atmsim.datasets.manifest import read_whole_manifest
from atmsim.datasets.parts import check_rows, scan_table
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError
from atmsim.plots import COLOURS, GREY
from atmsim.scenario import Scenario


def seconds(column: str) -> pl.Expr:
    return pl.col(column).dt.epoch("ms") / 1000


class Material:
    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, read_whole_manifest(folder)
        try:
            self.scenario = Scenario.model_validate(self.manifest["scenario"])
            has_scores = (folder / SCORES).exists()
            self.scores: dict[str, Any] = (
                json.loads((folder / SCORES).read_bytes()) if has_scores else {}
            )
            rows = {name: table["rows"] for name, table in self.manifest["tables"].items()}
        except (KeyError, ValueError, ValidationError) as error:
            raise InputError(f"{folder}: is damaged: {error}") from None
        for name, expected in rows.items():
            if name in SCHEMAS and (folder / name).is_dir():  # A table may be deleted to save room.
                check_rows(folder, name, expected)
        self.frame = self.scenario.airspace.frame()
        self.records: list[dict[str, Any]] = (
            [] if "study" in self.scores else self.scores.get("scores", [])
        )
        self.notes: list[str] = []
        """What was sampled or left out."""

    def table(self, name: str) -> pl.LazyFrame:
        """A replay's traffic is in the dataset that it replayed. A missing table is empty."""
        replayed = self.manifest.get("replayed") if name != "answers" else None
        for folder in filter(None, (self.folder, replayed and self.folder / replayed)):
            if any((folder / name).glob("part-*.parquet")):
                rows = scan_table(folder, name)
                return rows.filter(
                    pl.col("run").is_in([each["run"] for each in self.manifest["runs"]])
                )
        return SCHEMAS[name].to_frame().lazy()

    @cached_property
    def flights(self) -> pl.DataFrame:
        return self.table("flights").collect()

    def located(self, rows: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
        places = self.frame.to_local(
            *(rows[prefix + each].to_numpy() for each in ("latitude", "longitude"))
        )
        return rows.with_columns(
            pl.Series(f"{prefix}{axis}_m", each).replace(float("inf"), None).fill_nan(None)
            for axis, each in zip("xy", places, strict=True)
        )

    def colour(self, predictor: str) -> str:
        """The same on every figure, and unlike the others of its task. Grey if it is unlisted."""
        tasks = {each["predictor"]: each["task"] for each in self.records}
        if predictor not in tasks:
            return GREY
        rivals = [name for name, task in tasks.items() if task == tasks[predictor]]
        return COLOURS[rivals.index(predictor) % len(COLOURS)]
