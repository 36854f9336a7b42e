"""Read `--airport`, which may name several airports, by code or by position."""

import re
from collections.abc import Sequence
from itertools import combinations
from numbers import Real
from pathlib import Path
from typing import TypeAlias

import polars as pl

from atmsim.datasets.recorded import is_out_of_reach
from atmsim.errors import InputError
from atmsim.geometry.frame import REACH_M
from atmsim.importing.airports import SAME_AIRPORT_M, Airport, find_airport
from atmsim.scenario.airspace import Position
from atmsim.units import KM

AirportNames: TypeAlias = str | tuple[float, float] | Sequence[str | tuple[float, float]]
"""A code, a latitude and longitude, several of those with commas between, or a list of them."""

_NUMBER = r"[-+]?\d+\.?\d*"
_NEXT_NAME = re.compile(rf"\s*({_NUMBER}\s*[, ]\s*{_NUMBER}|[^,]*?)\s*,")


def find_airports(names: AirportNames, runway_file: Path | None) -> list[Airport]:
    """The airports in the order given. Raises InputError unless one dataset can hold them all."""
    airports = [find_airport(name, runway_file) for name in split_names(names)]
    for one, other in combinations(airports, 2):
        if one.distance_m(other) < SAME_AIRPORT_M:
            raise InputError(f"--airport: {one.name} and {other.name} are the same airport")
    for other in airports[1:]:
        _check_reach(airports[0], other)
    return airports


def split_names(names: AirportNames) -> list[str]:
    """One name for each airport. Two numbers in a row are a position.

    >>> split_names(["ESSA, EKCH", "55.5,13.4,ESGG", (59.4, 17.9)])
    ['ESSA', 'EKCH', '55.5,13.4', 'ESGG', '59.4,17.9']
    """
    text = _joined(names)
    found: list[str] = _NEXT_NAME.findall(text + ",")
    if not all(found):
        raise InputError(f"--airport {text!r}: a name is empty; write as in ESSA,EKCH")
    return found


def _joined(names: object) -> str:
    if isinstance(names, str | Real):
        return str(names)
    if isinstance(names, Sequence):
        return ",".join(map(_joined, names))
    raise InputError(f"airport should be a code, a position or a list of those, not {names!r}")


def _check_reach(first: Airport, other: Airport) -> None:
    """The dataset's frame is centred on the first airport."""
    centre = Position(latitude_deg=first.frame.latitude, longitude_deg=first.frame.longitude)
    place = pl.DataFrame({"latitude": other.frame.latitude, "longitude": other.frame.longitude})
    if place.select(is_out_of_reach(centre)).item():
        raise InputError(
            f"--airport: {other.name} lies over {REACH_M / KM:,.0f} km east or west of "
            f"{first.name}, which is too far for one dataset; import each by itself"
        )
