"""Tell from recorded altitudes whether an airport's controllers give levels in metres or feet."""

from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array
from atmsim.units import FT

_LOWEST_STANDARD_LEVEL_M = 1800.0  # Lower levels are mostly flown on the local pressure.
_CLEAR_AGREEMENT = 0.3
_LOWEST_ABOVE_FIELD_M = 1200.0
_HIGHEST_M = 12_000.0


class LevelSystem(NamedTuple):
    """A value of `airspace.level_system`, and the distance between its levels."""

    name: str
    step_m: float

    def listed_m(self, altitudes_m: Array, field_elevation_m: float) -> list[float]:
        """The nearest whole levels that a route may have, as a scenario lists them."""
        allowed_m = np.clip(altitudes_m, field_elevation_m + _LOWEST_ABOVE_FIELD_M, _HIGHEST_M)
        levels_m = np.round(allowed_m / self.step_m) * self.step_m
        return [round(level_m) for level_m in levels_m.tolist()]

    def agreement(self, altitudes_m: Array) -> float:
        """1 if all of these altitudes are whole levels, and about 0 if they lie anywhere."""
        return float(np.cos(2 * np.pi * altitudes_m / self.step_m).mean())


METRIC = LevelSystem("metric", 300.0)
FEET = LevelSystem("feet", 1000 * FT)


def find_level_system(altitudes_m: Array) -> LevelSystem:
    """The system that the altitudes of level flight keep to. Most of the world uses feet."""
    high_m = altitudes_m[altitudes_m > _LOWEST_STANDARD_LEVEL_M]
    if len(high_m) and METRIC.agreement(high_m) > max(FEET.agreement(high_m), _CLEAR_AGREEMENT):
        return METRIC
    return FEET
