"""An airport's runways as a scenario states them, from OurAirports' list or from `--runway`."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import ValidationError

from atmsim.errors import InputError
from atmsim.importing.airports import Airport
from atmsim.scenario.airspace import Runway
from atmsim.units import FT, NM


def listed_runways(airport: Airport) -> dict[str, Runway]:
    """The airport's runways from OurAirports, as a scenario states them."""
    runways = {}
    for listed in airport.runways:
        threshold_m = listed.threshold_m
        latitude, longitude = airport.frame.to_geographic(threshold_m.imag, threshold_m.real)
        runways[listed.name] = Runway(
            latitude_deg=round(float(latitude), 6),
            longitude_deg=round(float(longitude), 6),
            heading_deg=round(float(np.angle(listed.direction, deg=True)) % 360, 1),
            length_m=round(float(np.clip(listed.length_m, 800, 6000))),
            elevation_m=round(airport.elevation_m or 0),
        )
    return runways


def parse_runways(given: Mapping[str, Sequence[float]], airport: Airport) -> dict[str, Runway]:
    """The runways that the user gave, as a scenario states them."""
    runways = {}
    for name, values in given.items():
        try:
            latitude, longitude, heading_deg, elevation_ft = values
            runways[name] = Runway(
                latitude_deg=latitude,
                longitude_deg=longitude,
                heading_deg=heading_deg,
                length_m=3000,
                elevation_m=round(elevation_ft * FT),
            )
        except (ValueError, ValidationError):
            raise InputError(
                f"--runway {name}: write its threshold's LAT,LON,HEADING,ELEVATION_FT"
            ) from None
        if not airport.frame.distance_m(latitude, longitude) < 40 * NM:
            raise InputError(
                f"--runway {name}: lies far from the airport; check the order and the signs"
            )
    return runways
