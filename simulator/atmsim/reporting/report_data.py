"""What a report is made from: a folder's manifest, scores and tables."""

import math
from datetime import timedelta, timezone
from functools import cached_property
from typing import Any

import polars as pl
from pydantic import ValidationError

from atmsim.datasets.results import StoredResults
from atmsim.datasets.run_scenarios import read_run_scenario
from atmsim.errors import InputError
from atmsim.plots import GREY
from atmsim.reporting.colours import predictor_colours
from atmsim.scenario import Scenario


def epoch_seconds(column: str) -> pl.Expr:
    """A column of times as seconds since 1970."""
    return pl.col(column).dt.epoch("ms") / 1000


def _local_zone(scenario: Scenario) -> timezone:
    offset_h = scenario.airspace.utc_offset_h
    if offset_h is None:
        return timezone(scenario.start.utcoffset() or timedelta())
    return timezone(timedelta(hours=offset_h))


def _name_of_zone(zone: timezone) -> str:
    """`UTC+08:00` is shortened to `UTC+8`, and `UTC+05:30` to `UTC+5:30`."""
    return zone.tzname(None).replace("+0", "+").replace("-0", "-").removesuffix(":00")


class ReportData:
    """A folder of results, as the parts of its report read it.

    Attributes:
        shown_run: If each run drew its own airport, the run that is mapped, and else None.
            `scenario` and `frame` are then that run's.
        is_dated: False for a recording whose times are made up, because it had no dates.
        zone: The time zone of every time on the page: the airspace's own, if that is known.
        zone_name: Its name, such as `UTC+8`.
        records: Each predictor's entry in `scores.json`.
        notes: Sentences about what the page samples or leaves out, which its parts add to.
    """

    def __init__(self, stored: StoredResults) -> None:
        self._stored = stored
        self.folder = stored.folder
        self.manifest = stored.manifest
        self.scores = stored.scores
        try:
            self.scenario = Scenario.model_validate(self.manifest["scenario"])
        except (KeyError, ValidationError) as error:
            raise InputError(f"{self.folder}: is damaged: {error}") from None
        self.description = self.scenario.description
        self.records: list[dict[str, Any]] = self.scores.get("scores", [])
        self._colours = predictor_colours(self.scores)
        self.notes: list[str] = []
        self.shown_run: int | None = None
        if self.scenario.random_airport:
            self._show_first_airport()
        self.frame = self.scenario.airspace.frame()
        self.is_dated: bool = self.manifest.get("import", {}).get("is_dated", True)
        self.zone = _local_zone(self.scenario)
        self.zone_name = _name_of_zone(self.zone)

    def _show_first_airport(self) -> None:
        first, *others = (each["run"] for each in self.manifest["runs"])
        self.shown_run = first
        self.scenario = read_run_scenario(self.folder, self.manifest, first)
        if others:
            self.notes.append(
                "Each run is at another airport. The map, the profiles, the figures by hour and "
                f"the replay show run {first}."
            )
        else:
            self.description = self.scenario.description

    def table(self, name: str) -> pl.LazyFrame:
        """A table of the folder, or of the dataset that it replayed. A missing table is empty."""
        return self._stored.scan(name)

    @cached_property
    def flights(self) -> pl.DataFrame:
        return self.table("flights").collect()

    @cached_property
    def mapped_flights(self) -> pl.DataFrame:
        """The flights that can share a map and a local time."""
        if self.shown_run is None:
            return self.flights
        return self.flights.filter(run=self.shown_run)

    def with_local_xy(self, rows: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
        """Add `x_m` and `y_m` from `latitude` and `longitude`. All four names take the `prefix`."""
        latitude = rows[f"{prefix}latitude"].to_numpy()
        longitude = rows[f"{prefix}longitude"].to_numpy()
        x_m, y_m = self.frame.to_local(latitude, longitude)
        # A position that cannot be projected comes back as infinity.
        return rows.with_columns(
            pl.Series(f"{prefix}x_m", x_m).replace(math.inf, None).fill_nan(None),
            pl.Series(f"{prefix}y_m", y_m).replace(math.inf, None).fill_nan(None),
        )

    def colour(self, predictor: str) -> str:
        """A predictor's own colour, in every part of the page; grey if it was not scored."""
        return self._colours.get(predictor, GREY)
