"""Which runways get in each other's way, as found from where they lie."""

import math
from collections.abc import Collection

import numpy as np
import shapely

from atmsim.compiled import Array
from atmsim.world import waypoints

_SAME_STRIP_M = 100.0
_PARALLEL_SINE = math.sin(math.radians(15))
_OPPOSED_COSINE = -0.5
_SAME_AIRPORT_M = 12_000.0


class RunwayLayout:
    """How each pair of runways is related. Runways are given by their numbers."""

    def __init__(self, runways: Array, dependent_m: float) -> None:
        """Take RUNWAY records, and the distance within which runways depend on each other."""
        ends = [
            [waypoints.from_runway(each, along_m, 0) for along_m in (0, each["length_m"])]
            for each in runways
        ]
        self._lines = np.array([shapely.LineString(each) for each in ends], object)
        directions = runways["east"] + 1j * runways["north"]
        turns = directions[:, None] / directions
        apart_m = np.asarray(shapely.distance(*np.meshgrid(self._lines, self._lines)))
        is_parallel = abs(turns.imag) < _PARALLEL_SINE
        is_crossing = (apart_m == 0) & ~is_parallel
        is_opposed = turns.real < _OPPOSED_COSINE
        is_head_on = is_opposed & ~is_crossing & (apart_m < _SAME_AIRPORT_M)
        self._dependent: list[list[bool]] = (apart_m <= max(dependent_m, _SAME_STRIP_M)).tolist()
        self._same_strip: list[list[bool]] = ((apart_m <= _SAME_STRIP_M) & is_parallel).tolist()
        self._opposed: list[list[bool]] = is_opposed.tolist()
        self._head_on: list[list[bool]] = is_head_on.tolist()
        self._crossings_m = {
            (runway, other): self._distance_to_crossing_m(runway, other)
            for runway, other in np.argwhere(is_crossing).tolist()
        }

    def are_dependent(self, runway: int, other: int) -> bool:
        """Whether they cross or lie so near that a movement on one keeps the other waiting."""
        return self._dependent[runway][other]

    def are_same_strip(self, runway: int, other: int) -> bool:
        """Whether they are one piece of concrete, in the same direction or in both."""
        return self._same_strip[runway][other]

    def are_opposed(self, runway: int, other: int) -> bool:
        """Whether they point in roughly opposite directions."""
        return self._opposed[runway][other]

    def are_head_on(self, runway: int, other: int) -> bool:
        """Whether a departure from one would fly toward the arrivals to the other."""
        return self._head_on[runway][other]

    def crossing_m(self, runway: int, other: int) -> float:
        """How far from its threshold a runway crosses another. Infinite if it does not."""
        return self._crossings_m.get((runway, other), math.inf)

    def groups(self, used: Collection[int]) -> list[int]:
        """For each runway, the lowest one that it depends on, directly or through `used` ones."""
        groups = list(range(len(self._lines)))
        for runway in used:
            for other in used:
                if self.are_dependent(runway, other):
                    low, high = sorted((groups[runway], groups[other]))
                    groups = [low if group == high else group for group in groups]
        return groups

    def _distance_to_crossing_m(self, runway: int, other: int) -> float:
        line = self._lines[runway]
        return float(line.project(line.intersection(self._lines[other])))
