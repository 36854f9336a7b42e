"""The protection zone around an aircraft, and closest approach to it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import Array, kernel
from atmsim.geometry.frame import Floats


@dataclass(frozen=True)
class Ellipsoid:
    """Positions and velocities have shape (n, 3): east, north and up, in SI.

    Distances are in units of the zone, so under 1 is inside.
    """

    radius_m: float
    half_height_m: float

    def distance(self, offset_m: Floats) -> Floats:
        return self.least_distance(offset_m, np.zeros_like(offset_m), 0.0)

    def least_distance(self, offset_m: Floats, velocity_mps: Floats, span_s: ArrayLike) -> Floats:
        """The least distance during straight relative motion from now until `span_s`."""
        travel_m = velocity_mps * np.asarray(span_s)[..., None]
        return _along_segments(self._scaled(offset_m), self._scaled(travel_m))

    def least_path_distance(
        self, points_m: Floats, own: Array, other: Array, steps: Array
    ) -> Floats:
        """The least distance between pairs of paths, which are straight between their points.

        A pair's paths start at the rows `own` and `other` of `points_m`, and last for `steps` rows.
        """
        return _along_paths(self._scaled(points_m), own, other, steps)

    def _scaled(self, vectors: Floats) -> Floats:
        return np.ascontiguousarray(vectors / [self.radius_m, self.radius_m, self.half_height_m])


@kernel
def _nearest_squared(x: float, y: float, z: float, dx: float, dy: float, dz: float) -> float:
    """The squared distance of the origin from the segment that starts at (x, y, z)."""
    share = -(x * dx + y * dy + z * dz) / max(dx * dx + dy * dy + dz * dz, 1e-30)
    share = min(max(share, 0.0), 1.0)
    return (x + share * dx) ** 2 + (y + share * dy) ** 2 + (z + share * dz) ** 2


@kernel
def _along_segments(start: Floats, travel: Floats) -> Floats:
    least = np.empty(len(start))
    for row in range(len(start)):
        a, d = start[row], travel[row]
        least[row] = math.sqrt(_nearest_squared(a[0], a[1], a[2], d[0], d[1], d[2]))
    return least


@kernel
def _along_paths(points: Floats, own: Array, other: Array, steps: Array) -> Floats:
    least = np.empty(len(own))
    for pair in range(len(own)):
        squared, x, y, z = math.inf, 0.0, 0.0, 0.0
        for step in range(steps[pair] + 1):
            a, b, last_x, last_y, last_z = own[pair] + step, other[pair] + step, x, y, z
            x, y, z = (
                points[b, 0] - points[a, 0],
                points[b, 1] - points[a, 1],
                points[b, 2] - points[a, 2],
            )
            if step == 0:
                last_x, last_y, last_z = x, y, z
            squared = min(squared, _nearest_squared(x, y, z, last_x - x, last_y - y, last_z - z))
        least[pair] = math.sqrt(squared)
    return least
