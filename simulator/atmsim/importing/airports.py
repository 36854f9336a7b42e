"""An airport's position and runways, from OurAirports' public-domain tables."""

import re
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distribution, version
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.caches import cache_folder
from atmsim.compiled import Array
from atmsim.datasets.files import write_then_rename
from atmsim.datasets.recorded import RecordedAirport, RecordedRunway, Recording
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing import cells
from atmsim.importing.fields import plain
from atmsim.units import EARTH_RADIUS_M, FT, KM

SAME_AIRPORT_M = 4 * KM
_SECTOR_DEG = 30
_POSITION = re.compile(r"([-+]?\d+\.?\d*)\s*[, ]\s*([-+]?\d+\.?\d*)")
_CODES = ("ident", "gps_code", "iata_code")
_AIRPORT_COLUMNS = (*_CODES, "type", "latitude_deg", "longitude_deg", "elevation_ft")
_RUNWAY_NAMES = ("airport_ident", "le_ident", "he_ident")
_RUNWAY_ELEVATION = "le_elevation_ft"  # A user's file may lack it.
_RUNWAY_NUMBERS = (
    "closed",
    "le_latitude_deg",
    "le_longitude_deg",
    "le_displaced_threshold_ft",
    "he_latitude_deg",
    "he_longitude_deg",
    "he_displaced_threshold_ft",
)


class Runway(NamedTuple):
    """One direction of a runway. Places are north + i east, so that an angle is a bearing."""

    name: str
    threshold_m: complex
    direction: complex
    """Of length 1."""
    length_m: float
    is_estimated: bool = False
    """Whether it was found from tracks, and not in a list."""


@dataclass(frozen=True)
class Airport:
    """An airport, or any other point that a dataset is centred on."""

    name: str
    frame: LocalFrame
    elevation_m: float | None = None
    runways: tuple[Runway, ...] = ()
    unlocated_runways: tuple[str, ...] = ()
    """The names of those that are listed without coordinates."""

    def places_m(self, latitude: pl.Series, longitude: pl.Series) -> Array:
        """These positions as complex numbers: metres north + i metres east of the airport."""
        x_m, y_m = self.frame.to_local(latitude.to_numpy(), longitude.to_numpy())
        with np.errstate(invalid="ignore"):  # The far side of the Earth is infinitely far.
            return np.asarray(y_m + 1j * x_m)

    def distance_m(self, other: "Airport") -> float:
        return self.frame.distance_m(other.frame.latitude, other.frame.longitude)


def sector(place_m: complex) -> str | None:
    """A stand-in for an entry fix: the bearing from the airport, to the nearest 30 degrees."""
    if not np.isfinite(place_m):
        return None
    return f"sector {round(np.angle(place_m, deg=True) / _SECTOR_DEG) * _SECTOR_DEG % 360:03d}"


def find_airport(name: str | tuple[float, float], runway_file: Path | None = None) -> Airport:
    """The airport with this ICAO or IATA code, or at "latitude,longitude", with its runways.

    They come from `runway_file`, a copy of OurAirports' runways.csv, or else from the list of 2022.
    """
    text = name.strip().upper() if isinstance(name, str) else f"{name[0]},{name[1]}"
    strips = _read_runway_file(runway_file) if runway_file else _listed_runways()
    position = _POSITION.fullmatch(text)
    if position:
        airport, ident = _at_position(text, float(position[1]), float(position[2]))
    else:
        airport = airport_with_code(text) or _amid_runways(text, strips)
        ident = airport.name
    own = strips.filter(pl.col("airport_ident") == pl.lit(ident, pl.String))
    if runway_file and own.is_empty():  # Its code may have changed since 2022.
        away_m = abs(airport.places_m(strips["le_latitude_deg"], strips["le_longitude_deg"]))
        own = strips.filter(away_m < SAME_AIRPORT_M)
        if own.is_empty():
            raise InputError(f"--runways can have no effect: {runway_file} has none at {text}")
    return _with_runways(airport, own.filter(pl.col("closed").ne_missing(1)))


def airport_with_code(code: str) -> Airport | None:
    """The listed airport, without its runways. One with scheduled flights has first claim."""
    airports = _listed_airports()
    found = pl.concat(airports.filter(pl.col(column) == code) for column in _CODES)
    if found.is_empty():
        return None
    row = found.sort("is_scheduled", descending=True, maintain_order=True).row(0, named=True)
    frame = LocalFrame(row["latitude_deg"], row["longitude_deg"])
    return Airport(row["ident"], frame, _elevation_m(row["elevation_ft"]))


def scheduled_airport_near(centre: Airport, place_m: complex) -> str | None:
    """The code of the airport with scheduled flights at this place in `centre`'s frame."""
    latitude_deg = centre.frame.latitude + np.degrees(place_m.real / EARTH_RADIUS_M)
    near = _scheduled_airports().filter((pl.col("latitude_deg") - latitude_deg).abs() < 6)
    away_m = abs(centre.places_m(near["latitude_deg"], near["longitude_deg"]) - place_m)
    codes = near["ident"].filter(away_m < SAME_AIRPORT_M)
    return codes[0] if len(codes) else None


def codes_of(airport: Airport) -> list[str]:
    """The codes that a listed airport goes by."""
    rows = _listed_airports().filter(ident=airport.name).select(_CODES).rows()
    return [code for row in rows for code in row if code]


def listed_lengths_m(airport: Airport) -> dict[str, float]:
    """The lengths of a listed airport's runways, by name, also of those without coordinates."""
    strips = _packaged_table("runways", [*_RUNWAY_NAMES, "length_ft"])
    own = strips.filter(airport_ident=airport.name).drop_nulls("length_ft")
    lengths_m = {}
    for end in ("le", "he"):
        for name, length_ft in own.select(f"{end}_ident", "length_ft").drop_nulls().rows():
            lengths_m[_runway_name(name)] = length_ft * FT
    return lengths_m


def to_record(airport: Airport) -> RecordedAirport:
    """The airport as a manifest keeps it."""
    runways = []
    for runway in airport.runways:
        place_m = runway.threshold_m
        latitude, longitude = airport.frame.to_geographic(place_m.imag, place_m.real)
        record = RecordedRunway(
            name=runway.name,
            latitude_deg=round(float(latitude), 7),
            longitude_deg=round(float(longitude), 7),
            heading_deg=round(float(np.angle(runway.direction, deg=True)) % 360, 3),
            length_m=round(runway.length_m, 1),
            is_estimated=runway.is_estimated,
        )
        runways.append(record)
    return RecordedAirport(
        latitude_deg=airport.frame.latitude,
        longitude_deg=airport.frame.longitude,
        elevation_m=airport.elevation_m,
        runways=runways,
    )


def recorded_airport(recording: Recording) -> Airport | None:
    """The airport of an imported dataset, with the runways that its import used."""
    record = recording.airport_layout
    if not recording.airport:
        return None
    if not record:
        return find_airport(recording.airport)
    return from_record(recording.airport, record)


def from_record(name: str, record: RecordedAirport) -> Airport:
    """The reverse of `to_record`."""
    frame = LocalFrame(record.latitude_deg, record.longitude_deg)
    runways = []
    for each in record.runways:
        x_m, y_m = frame.to_local(each.latitude_deg, each.longitude_deg)
        threshold_m = complex(float(y_m), float(x_m))
        direction = complex(np.exp(1j * np.radians(each.heading_deg)))
        runways.append(Runway(each.name, threshold_m, direction, each.length_m, each.is_estimated))
    return Airport(name, frame, record.elevation_m, tuple(runways))


def _at_position(name: str, latitude: float, longitude: float) -> tuple[Airport, str | None]:
    """An airport at this point, and the ident of the listed one that lies there, if any does."""
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise InputError(f"--airport {name}: write the latitude first, then the longitude")
    airport = Airport(name, LocalFrame(latitude, longitude))
    near = _listed_airports().filter((pl.col("latitude_deg") - latitude).abs() < 0.1)
    away_m = abs(airport.places_m(near["latitude_deg"], near["longitude_deg"]))
    near = near.with_columns(away_m=away_m).filter(pl.col("away_m") < SAME_AIRPORT_M)
    if near.is_empty():
        return airport, None
    row = near.sort("away_m").row(0, named=True)
    return replace(airport, elevation_m=_elevation_m(row["elevation_ft"])), row["ident"]


def _amid_runways(code: str, strips: pl.DataFrame) -> Airport:
    """An airport that is newer than the list of airports, placed by its runways."""
    own = strips.filter(airport_ident=code).drop_nulls(pl.selectors.ends_with("itude_deg"))
    if own.is_empty():
        raise InputError(
            f"unknown airport {code!r}; give its position, as in --airport 31.74,118.86, or a "
            "current runways.csv from OurAirports with --runways"
        )
    latitude, longitude = own.select(
        pl.mean_horizontal("le_latitude_deg", "he_latitude_deg").mean(),
        pl.mean_horizontal("le_longitude_deg", "he_longitude_deg").mean(),
    ).row(0)
    elevation_ft = None
    if _RUNWAY_ELEVATION in own.columns:
        elevation_ft = own.select(pl.mean(_RUNWAY_ELEVATION)).item()
    return Airport(code, LocalFrame(latitude, longitude), _elevation_m(elevation_ft))


def _elevation_m(elevation_ft: float | None) -> float | None:
    return None if elevation_ft is None else elevation_ft * FT


def _runway_name(listed: str) -> str:
    """Some are listed without their leading zero, as in 9L."""
    return re.sub(r"^(\d[LCR]?)$", r"0\1", listed)


def _with_runways(airport: Airport, strips: pl.DataFrame) -> Airport:
    """Each strip has a low-numbered end, `le`, and a high-numbered one, `he`."""
    ends_m = {
        end: airport.places_m(strips[f"{end}_latitude_deg"], strips[f"{end}_longitude_deg"])
        for end in ("le", "he")
    }
    runways = []
    unlocated = []
    for near, far in (("le", "he"), ("he", "le")):
        displaced_m = strips[f"{near}_displaced_threshold_ft"].fill_null(0) * FT
        for name, start_m, end_m, inset_m in zip(
            strips[f"{near}_ident"], ends_m[near], ends_m[far], displaced_m, strict=True
        ):
            if not name:
                continue
            name = _runway_name(name)
            if np.isfinite([start_m, end_m]).all() and start_m != end_m:
                length_m = abs(end_m - start_m)
                direction = (end_m - start_m) / length_m
                threshold_m = start_m + inset_m * direction
                runways.append(Runway(name, threshold_m, direction, length_m - inset_m))
            else:
                unlocated.append(name)
    return replace(airport, runways=tuple(runways), unlocated_runways=tuple(unlocated))


def _read_runway_file(path: Path) -> pl.DataFrame:
    if not path.is_file():
        raise InputError(f"--runways {path}: there is no such file")
    # These load PyArrow and every file format, which a report that names an airport does not need.
    from atmsim.importing.files import open_tables
    from atmsim.importing.reading import naming_file

    with naming_file(path):
        table = open_tables(path, "utf-8", lambda row: "airport_ident" in map(plain, row))[0]
        headers = [plain(header) for header in table.headers]
        numbers = list(_RUNWAY_NUMBERS)
        if _RUNWAY_ELEVATION in headers:
            numbers.append(_RUNWAY_ELEVATION)
        wanted = (*_RUNWAY_NAMES, *numbers)
        lacking = [name for name in wanted if name not in headers]
        if lacking:
            raise InputError(f"is no runways.csv of OurAirports: it lacks {', '.join(lacking)}")
        batches = list(table.batches([headers.index(name) for name in wanted]))
        if not batches:
            raise InputError("has a header, but no rows")
        strips = pl.concat(batches)
        strips.columns = list(wanted)
        strips = strips.filter(pl.col("airport_ident").ne_missing("airport_ident"))
        for name in _RUNWAY_NAMES:
            strips = strips.with_columns(cells.names(strips[name]).cast(pl.String))
        decimal = cells.decimal_mark({"latitude": strips["le_latitude_deg"]}) or "."
        for name in numbers:
            try:
                strips = strips.with_columns(cells.numbers(strips[name], decimal))
            except cells.BadCellError as error:
                row = table.first_row + error.row
                raise InputError(f"row {row}, column {name}: {error}") from None
    values = pl.col(_RUNWAY_NUMBERS)
    strips = strips.with_columns(pl.when(values.is_finite()).then(values))
    latitudes = pl.col("le_latitude_deg", "he_latitude_deg")
    return strips.with_columns(pl.when(latitudes.abs() <= 90).then(latitudes))


@cache
def _listed_airports() -> pl.DataFrame:
    airports = _packaged_table("airports", [*_AIRPORT_COLUMNS, "scheduled_service"])
    airports = airports.filter(~pl.col("type").is_in(["closed", "heliport"]))
    return airports.select(*_AIRPORT_COLUMNS, is_scheduled=pl.col("scheduled_service") == "yes")


@cache
def _scheduled_airports() -> pl.DataFrame:
    """They are kept on disk, because each report looks one up, and the full list reads slowly."""
    path = cache_folder(f"ourairports-{version('ourairports')}") / "scheduled.parquet"
    if not path.exists():
        airports = _listed_airports().filter("is_scheduled")
        stored = BytesIO()
        airports.select("ident", "latitude_deg", "longitude_deg").write_parquet(stored)
        write_then_rename(path, stored.getvalue(), sync=True)
    return pl.read_parquet(path.read_bytes())


@cache
def _listed_runways() -> pl.DataFrame:
    return _packaged_table("runways", [*_RUNWAY_NAMES, *_RUNWAY_NUMBERS])


def _packaged_table(name: str, columns: list[str]) -> pl.DataFrame:
    # The package's own reader builds an object for each of 70,000 airports.
    path = distribution("ourairports").locate_file(f"ourairports/data/{name}.csv.gz")
    return pl.read_csv(Path(str(path)).read_bytes(), columns=columns, infer_schema_length=5000)
