"""Cruising levels: those of each level system, and the direction of flight that each is for."""

import numpy as np

from atmsim.compiled import Array
from atmsim.scenario.airspace import Airspace
from atmsim.scenario.fields import BadValueError
from atmsim.scenario.free_flight import FreeFlight
from atmsim.units import FT
from atmsim.world.kernels.records import EASTBOUND, MOST_LEVELS, WESTBOUND

# In both systems the lowest level is eastbound, and the directions then alternate.
_LEVELS_M = {
    # ICAO's, with reduced vertical separation up to 41,000 ft.
    "feet": np.r_[1000:41_001:1000, 43_000:49_001:2000] * FT,
    # China's, with a step of 500 m above 8,400 m.
    "metric": np.r_[300:8401:300, 8900:12_501:300, 13_100:14_901:600].astype(float),
}
_ROUNDING_M = 1.0


def sector_levels_m(airspace: Airspace, sector: FreeFlight) -> Array:
    """The levels of free flights, in a row for EASTBOUND and one for WESTBOUND, padded with NaN."""
    lowest_m = sector.levels_ft[0] * FT
    highest_m = sector.levels_ft[1] * FT
    system = airspace.level_system or "feet"
    table_m = np.full((2, MOST_LEVELS), np.nan)
    for direction in (EASTBOUND, WESTBOUND):
        if airspace.semicircular_rule or system == "metric":
            levels_m = _levels_for(system, airspace.semicircular_rule, direction)
        else:
            levels_m = np.arange(1, MOST_LEVELS + 1) * 1000 * FT
        levels_m = levels_m[abs(levels_m.clip(lowest_m, highest_m) - levels_m) < _ROUNDING_M]
        if not len(levels_m) and airspace.semicircular_rule:
            problem = "has no level for one direction, which airspace.semicircular_rule needs"
            raise BadValueError(("free_flight", "levels_ft"), problem)
        if not len(levels_m):
            levels_m = np.array([highest_m])
        table_m[direction, : len(levels_m)] = levels_m
    return table_m


def usable_levels_m(
    airspace: Airspace, listed_m: list[float], direction: int | None, ceiling_m: float
) -> list[float]:
    """Those of a route's levels that a flight may take, from the lowest up.

    `direction` is None unless they are cruising levels. If all are for the other direction, the
    next ones below are taken. If all are above the ceiling, the highest level under it is.
    """
    system = airspace.level_system or "metric"
    by_direction = airspace.semicircular_rule and direction is not None
    levels_m = sorted(listed_m)
    allowed_m = _levels_for(system, by_direction, direction or EASTBOUND)
    if by_direction:
        nearest_m = [_nearest(_LEVELS_M[system], level_m) for level_m in levels_m]
        right_way_m = [
            level_m
            for level_m, near_m in zip(levels_m, nearest_m, strict=True)
            if near_m in allowed_m
        ]
        levels_m = right_way_m or [_highest_under(allowed_m, near_m) for near_m in nearest_m]
    reachable_m = [level_m for level_m in levels_m if level_m <= ceiling_m + _ROUNDING_M]
    return reachable_m or [_highest_under(allowed_m, ceiling_m)]


def _levels_for(system: str, by_direction: bool, direction: int) -> Array:
    levels_m: Array = _LEVELS_M[system]
    return levels_m[direction::2] if by_direction else levels_m


def _nearest(levels_m: Array, level_m: float) -> float:
    return float(levels_m[abs(levels_m - level_m).argmin()])


def _highest_under(levels_m: Array, top_m: float) -> float:
    return float(levels_m[levels_m <= top_m + _ROUNDING_M].max(initial=levels_m[0]))
