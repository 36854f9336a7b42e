"""What the manifest of an imported dataset says about its recording."""

from typing import Any

import polars as pl
from pydantic import AwareDatetime, BaseModel, SerializerFunctionWrapHandler, model_serializer

from atmsim.geometry.frame import REACH_M
from atmsim.scenario.airspace import Position
from atmsim.units import EARTH_RADIUS_M

AIRPORT_COLUMNS = ("takeoff_airport", "landing_airport")
"""The columns that `flights` gains in a dataset of several airports."""


class RecordedRunway(BaseModel):
    """One direction of a runway, by its threshold and its true heading."""

    name: str
    latitude_deg: float
    longitude_deg: float
    heading_deg: float
    length_m: float
    is_estimated: bool
    """Whether it was found from the tracks, and not in a list."""


class RecordedAirport(BaseModel):
    """The airport's reference point, and the runways that the import was given or found."""

    latitude_deg: float
    longitude_deg: float
    elevation_m: float | None
    runways: list[RecordedRunway]


class Recording(BaseModel):
    """The `import` section of a manifest: what was read, what was mended, and what it can label."""

    kind: str
    files: list[dict[str, Any]]
    airport: str | None
    airport_layout: RecordedAirport | None = None
    """Datasets of version 0.1.0 lack it."""
    airports: dict[str, RecordedAirport] = {}
    """All of them by name if there are several, and `airport` is then the first. Else empty."""
    ring_nm: float | None
    dropped: dict[str, int]
    mended: dict[str, int]
    notes: list[str]
    skipped: dict[str, str]
    """The tasks that it cannot label, and why."""
    has_altitude: bool
    is_dated: bool
    longest_gap_s: float
    """Labels are interpolated between reports that are at most this far apart."""
    validation_from: AwareDatetime
    test_from: AwareDatetime
    """With `validation_from`, the default split, by the time at which a flight starts."""

    @model_serializer(mode="wrap")
    def _without_empty_airports(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        stored: dict[str, Any] = serialize(self)
        if not self.airports:
            del stored["airports"]
        return stored


def runways_in_use(flights: pl.DataFrame, airport: str | None = None) -> pl.Series:
    """A stand-in for the plan: the runway of the last landing before each flight starts.

    In a dataset of several airports, only the landings at `airport` count.
    """
    landings = flights.drop_nulls(["landing_time", "runway"]).sort("landing_time")
    if airport:
        landings = landings.filter(landing_airport=airport)
    before = landings["landing_time"].search_sorted(flights["start_time"], "right")
    return pl.concat([pl.Series([None], dtype=pl.String), landings["runway"]]).gather(before)


def is_out_of_reach(reference: Position) -> pl.Expr:
    """Too far east or west for the flat frame."""
    east_rad = (pl.col("longitude") - reference.longitude_deg).radians()
    aside = east_rad.sin().abs() * pl.col("latitude").radians().cos()
    return ((aside.arcsin() * EARTH_RADIUS_M > REACH_M) | (east_rad.cos() < 0)).fill_null(False)
