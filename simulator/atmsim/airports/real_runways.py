"""Find the runways of the airport that a user names: listed, given, or guessed from their names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from atmsim.airports.places import PlacedRunway, toward
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.importing.airports import Airport, airport_with_code, find_airport, listed_lengths_m
from atmsim.importing.scenario_runways import listed_runways, parse_runways

_REMEDY = "--runway NAME=LAT,LON,HEADING,ELEVATION_FT, or a current runways.csv with --runways"
_NUMBERED = re.compile(r"(0[1-9]|[12]\d|3[0-6])[LCR]?")
_SHORTEST_M = 800
_LONGEST_M = 6000
_HIGHEST_M = 4500
_UNKNOWN_LENGTH_M = 1500


@dataclass(frozen=True)
class RealRunways:
    """An airport and its runways."""

    airport: Airport
    runways: list[PlacedRunway]
    origin: str
    """A sentence that says where the runways come from."""


def find_runways(
    code: str, given: Mapping[str, Sequence[float]], runway_file: Path | None
) -> RealRunways:
    """The open runways of an airport. The `given` ones add to the listed ones, or replace them."""
    airport = _find_airport(code.strip().upper(), given, runway_file)
    if (airport.elevation_m or 0) > _HIGHEST_M:
        raise InputError(f"{airport.name}: lies above {_HIGHEST_M:,} m, the limit for a runway")
    listed = listed_runways(airport)
    stated = parse_runways(given, airport)
    for name in stated.keys() & listed.keys():
        stated[name] = stated[name].model_copy(update={"length_m": listed[name].length_m})
    if stated and airport.elevation_m is None:
        update = {"elevation_m": next(iter(stated.values())).elevation_m}
        listed = {name: runway.model_copy(update=update) for name, runway in listed.items()}
    runways = [
        PlacedRunway.in_frame(airport.frame, name, runway)
        for name, runway in (listed | stated).items()
    ]
    sources = []
    if listed:
        sources.append(runway_file.name if runway_file else "OurAirports' list of 2022")
    if stated:
        sources.append("the command line")
    if runways:
        return RealRunways(airport, runways, f"The runways come from {' and '.join(sources)}.")
    origin = (
        "OurAirports does not say where the runways lie, so they are laid through the airport's "
        "position on the magnetic headings of their names."
    )
    return RealRunways(airport, _from_names(airport), origin)


def _find_airport(
    code: str, given: Mapping[str, Sequence[float]], runway_file: Path | None
) -> Airport:
    if runway_file or airport_with_code(code):
        return find_airport(code, runway_file)
    if given:
        name, values = next(iter(given.items()))
        if len(values) < 2 or not (abs(values[0]) <= 90 and abs(values[1]) <= 180):
            raise InputError(f"--runway {name}: write its threshold's LAT,LON,HEADING,ELEVATION_FT")
        return Airport(code, LocalFrame(values[0], values[1]))
    try:
        return find_airport(code)
    except InputError:
        raise InputError(f"unknown airport {code!r}; give its runways with {_REMEDY}") from None


def _from_names(airport: Airport) -> list[PlacedRunway]:
    """One runway for each number that is listed without a place."""
    lengths_m = listed_lengths_m(airport)
    by_number: dict[str, PlacedRunway] = {}
    for name in airport.unlocated_runways:
        numbered = _NUMBERED.fullmatch(name)
        if numbered:
            direction = toward(10 * int(numbered[1]))
            length_m = lengths_m.get(name, _UNKNOWN_LENGTH_M)
            length_m = float(np.clip(length_m, _SHORTEST_M, _LONGEST_M))
            threshold_m = -direction * length_m / 2
            runway = PlacedRunway(name, threshold_m, direction, length_m, airport.elevation_m or 0)
            by_number.setdefault(numbered[1], runway)
    if not by_number:
        raise InputError(f"{airport.name}: no open runway is listed; give one with {_REMEDY}")
    return list(by_number.values())
