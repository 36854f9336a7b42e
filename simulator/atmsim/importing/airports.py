"""An airport's position and runways, from OurAirports' public-domain tables."""

import re
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.units import FT, KM

_SAME_AIRPORT_M = 4 * KM
_SECTOR_DEG = 30


class Runway(NamedTuple):
    """Places are complex numbers, north + i east, so that an angle is a bearing."""

    name: str
    threshold_m: complex
    direction: complex
    length_m: float


@dataclass(frozen=True)
class Airport:
    name: str
    frame: LocalFrame
    elevation_m: float | None = None
    runways: tuple[Runway, ...] = ()

    def places_m(self, latitude: pl.Series, longitude: pl.Series) -> Array:
        x_m, y_m = self.frame.to_local(latitude.to_numpy(), longitude.to_numpy())
        with np.errstate(invalid="ignore"):  # The far side of the Earth is infinitely far.
            return np.asarray(y_m + 1j * x_m)


def sector(place_m: complex) -> str | None:
    """It stands for an entry fix: the bearing from the airport, to the nearest 30 degrees."""
    if not np.isfinite(place_m):
        return None
    return f"sector {round(np.angle(place_m, deg=True) / _SECTOR_DEG) * _SECTOR_DEG % 360:03d}"


def find_airport(name: str | tuple[float, float]) -> Airport:
    """By ICAO or IATA code, or at "latitude,longitude", with the runways of any that lies there."""
    text = name.strip().upper() if isinstance(name, str) else f"{name[0]},{name[1]}"
    airports = _table("airports").filter(~pl.col("type").is_in(["closed", "heliport"]))
    if position := re.fullmatch(r"([-+]?\d+\.?\d*)\s*[, ]\s*([-+]?\d+\.?\d*)", text):
        latitude, longitude = map(float, position.groups())
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise InputError(f"--airport {text}: write the latitude first, then the longitude")
        given = Airport(text, LocalFrame(latitude, longitude))
        near = airports.filter((pl.col("latitude_deg") - latitude).abs() < 0.1)
        away_m = abs(given.places_m(near["latitude_deg"], near["longitude_deg"]))
        found = (
            near.with_columns(away_m=away_m)
            .filter(pl.col("away_m") < _SAME_AIRPORT_M)
            .sort("away_m")
        )
        return _with_runways(given, found) if len(found) else given
    for column in ("ident", "gps_code", "iata_code"):
        if len(found := airports.filter(pl.col(column) == text)):
            frame = LocalFrame(found["latitude_deg"][0], found["longitude_deg"][0])
            return _with_runways(Airport(found["ident"][0], frame), found)
    raise InputError(f"unknown airport {text!r}; give its position, as in --airport 31.74,118.86")


def _with_runways(airport: Airport, found: pl.DataFrame) -> Airport:
    strips = _table("runways").filter(airport_ident=found["ident"][0], closed=0)
    ends_m = {
        end: airport.places_m(strips[f"{end}_latitude_deg"], strips[f"{end}_longitude_deg"])
        for end in ("le", "he")
    }
    runways = []
    for near, far in (("le", "he"), ("he", "le")):
        displaced_m = strips[f"{near}_displaced_threshold_ft"].fill_null(0) * FT
        for name, start_m, end_m, inset_m in zip(
            strips[f"{near}_ident"], ends_m[near], ends_m[far], displaced_m, strict=True
        ):
            if np.isfinite([start_m, end_m]).all() and (length_m := abs(end_m - start_m)) > 0:
                direction = (end_m - start_m) / length_m
                runways.append(
                    Runway(name, start_m + inset_m * direction, direction, length_m - inset_m)
                )
    elevation_ft = found["elevation_ft"][0]
    return Airport(airport.name, airport.frame, elevation_ft and elevation_ft * FT, tuple(runways))


def _table(name: str) -> pl.DataFrame:
    # The package's own reader builds an object for each of 70,000 airports.
    path = distribution("ourairports").locate_file(f"ourairports/data/{name}.csv.gz")
    return pl.read_csv(Path(str(path)).read_bytes(), infer_schema_length=5000)
