"""What a report is made from: a folder's manifest, scores and tables."""

from functools import cached_property
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.results import StoredResults
from atmsim.errors import InputError
from atmsim.plots import COLOURS, GREY
from atmsim.scenario import Scenario


def seconds(column: str) -> pl.Expr:
    return pl.col(column).dt.epoch("ms") / 1000


class Material:
    def __init__(self, stored: StoredResults) -> None:
        self._stored = stored
        self.folder = stored.folder
        self.manifest = stored.manifest
        self.scores = stored.scores
        try:
            self.scenario = Scenario.model_validate(self.manifest["scenario"])
        except (KeyError, ValidationError) as error:
            raise InputError(f"{self.folder}: is damaged: {error}") from None
        self.frame = self.scenario.airspace.frame()
        self.records: list[dict[str, Any]] = self.scores.get("scores", [])
        self.notes: list[str] = []
        """What was sampled or left out."""

    def table(self, name: str) -> pl.LazyFrame:
        """A replay's traffic is in the dataset that it replayed. A missing table is empty."""
        return self._stored.scan(name)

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
