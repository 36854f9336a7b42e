"""Sound reports as arrays around an airport, for finding its runways and its landings."""

from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.cleaning.reports import FLYING_FROM_KT
from atmsim.compiled import Array
from atmsim.datasets.tables import unix_seconds
from atmsim.importing.airports import Airport
from atmsim.units import FT, KM, KT, NM

FIELD_M = 4 * KM
"""The field reaches this far from the reference point, and half as far from a runway's ends."""
LOW_M = 400.0
"""Pressure altitudes are off by up to 300 m, and low flight is below this."""
LONGEST_FINAL_M = 7 * NM
THRESHOLD_HEIGHT_M = 50 * FT


class Reports(NamedTuple):
    """One value for each report, sorted by flight and time. Places are north + i east."""

    flight: Array
    time_s: Array
    place_m: Array
    altitude_m: Array
    """NaN where it is unknown."""
    velocity_mps: Array
    is_flying: Array
    has_own_speed: Array
    """Whether the speed was reported, and not derived from positions."""

    def take(self, rows: slice | Array) -> "Reports":
        return Reports(*(each[rows] for each in self))

    def flight_rows(self, flight_count: int) -> Array:
        """Where each flight's reports start, and after them where the last one's end."""
        return np.searchsorted(self.flight, np.arange(flight_count + 1, dtype=self.flight.dtype))


def reports_around(rows: pl.DataFrame, airport: Airport) -> Reports:
    """The sound ones of these cleaned reports, in the airport's frame."""
    # Where reports are rare, a garbled altitude passes for a climb, but its rate says descent.
    is_sinking = pl.max_horizontal("vertical_rate", pl.col("vertical_rate").shift()) < -300
    has_risen = (pl.col("sound_altitude").diff() > 300) & (pl.col("flight").diff() == 0)
    is_garbled = (is_sinking & has_risen).fill_null(False)
    rows = rows.with_columns(pl.when(~is_garbled).then("sound_altitude"))
    rows = rows.drop("altitude", "vertical_rate").filter("is_sound")
    track_rad = np.radians(rows["track"].to_numpy())
    is_flying = ~rows["onground"] & (rows["groundspeed"] >= FLYING_FROM_KT)
    return Reports(
        flight=rows["flight"].to_numpy(),
        time_s=unix_seconds(rows["timestamp"]),
        place_m=airport.places_m(rows["latitude"], rows["longitude"]),
        altitude_m=rows["sound_altitude"].to_numpy() * FT,
        velocity_mps=rows["groundspeed"].to_numpy()
        * KT
        * (np.cos(track_rad) + 1j * np.sin(track_rad)),
        is_flying=is_flying.fill_null(False).to_numpy(),
        has_own_speed=rows["has_own_speed"].to_numpy(),
    )


def is_at_field(place_m: Array, airport: Airport) -> Array:
    ends_m = [runway.threshold_m for runway in airport.runways]
    ends_m += [each.threshold_m + each.length_m * each.direction for each in airport.runways]
    is_near_an_end = (abs(place_m[..., None] - np.array(ends_m)) < FIELD_M / 2).any(axis=-1)
    return np.asarray(is_near_an_end | (abs(place_m) < FIELD_M))


def estimate_elevation_m(reports: Reports) -> float:
    """The altitude of the lowest reports near an airport that is not listed."""
    altitudes_m = reports.altitude_m[abs(reports.place_m) < 2 * FIELD_M]
    altitudes_m = altitudes_m[altitudes_m < 4500]  # No airport lies higher.
    return float(np.quantile(altitudes_m, 0.02)) if len(altitudes_m) else 0.0
