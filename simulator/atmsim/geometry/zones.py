"""The protection zone around an aircraft, and closest approach to it.

Kernels work in units of the zone, where it is a unit sphere or cylinder: under 1 is inside.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import kernel
from atmsim.geometry.frame import Floats

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Zone:
    """An ellipsoid or a cylinder. Vectors have shape (n, 3): east, north and up, in SI."""

    radius_m: float
    half_height_m: float
    is_cylinder: bool = False

    def distance(self, offset_m: Floats) -> Floats:
        """In units of the zone."""
        return self.least_distance(offset_m, np.zeros_like(offset_m), 0.0)

    def least_distance(self, offset_m: Floats, velocity_mps: Floats, span_s: ArrayLike) -> Floats:
        """The least distance during straight relative motion from now until `span_s`."""
        travel_m = velocity_mps * np.asarray(span_s)[..., None]
        return _least_distances(self.scaled(offset_m), self.scaled(travel_m), self.is_cylinder)

    def touch_probability(self, offset_m: Floats, travel_m: Floats, variance_m2: Floats) -> Floats:
        """The chance of an entry during a step between two samples of a noisy relative motion."""
        variance = self.scaled(self.scaled(variance_m2))
        return _touch_probabilities(
            self.scaled(offset_m), self.scaled(travel_m), variance, self.is_cylinder
        )

    def scaled(self, vectors: Floats) -> Floats:
        return np.ascontiguousarray(vectors * (1 / self.semi_axes_m))

    @property
    def semi_axes_m(self) -> Floats:
        return np.array([self.radius_m, self.radius_m, self.half_height_m])


@kernel
def ahead(start: Vector, travel: Vector, share: float) -> Vector:
    return start[0] + share * travel[0], start[1] + share * travel[1], start[2] + share * travel[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def squared_distance(point: Vector, is_cylinder: bool) -> float:
    across, up = point[0] * point[0] + point[1] * point[1], point[2] * point[2]
    return max(across, up) if is_cylinder else across + up


@kernel
def outward(point: Vector, is_cylinder: bool) -> Vector:
    """The unit direction in which the distance grows fastest."""
    x, y, z = point
    if is_cylinder:
        x, y, z = (x, y, 0.0) if x * x + y * y > z * z else (0.0, 0.0, z)
    length = math.sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length > 0 else (1.0, 0.0, 0.0)


@kernel
def nearest(start: Vector, travel: Vector, is_cylinder: bool) -> tuple[float, float]:
    """The least squared distance along a segment, and the share of the segment at which it lies."""
    if not is_cylinder:
        share = min(max(-dot(start, travel) / max(dot(travel, travel), 1e-30), 0.0), 1.0)
        return squared_distance(ahead(start, travel, share), False), share
    # It lies where the horizontal or the vertical part is least, or where the two are equal.
    flat_start, flat_travel = (start[0], start[1], 0.0), (travel[0], travel[1], 0.0)
    square, mixed = dot(flat_travel, flat_travel), dot(flat_start, flat_travel)
    a, b = square - travel[2] ** 2, mixed - start[2] * travel[2]
    c = dot(flat_start, flat_start) - start[2] ** 2
    root = math.sqrt(max(b * b - a * c, 0.0))
    q = -(b + math.copysign(root, b))
    least, best = squared_distance(start, True), 0.0
    for share in (1.0, -mixed / square, -start[2] / travel[2], q / a, c / q):
        here = squared_distance(ahead(start, travel, share), True) if 0 < share <= 1 else math.inf
        if here < least:
            least, best = here, share
    return least, best


@kernel
def touch_probability(before: float, after: float, least: float, variance: float) -> float:
    """The chance that Brownian motion touches the zone between two samples outside it.

    The arguments are the two distances, the least on the chord between them, and the variance of
    the step toward the zone. The bridge formula is exact for a flat boundary; half the chord's dip
    allows for the curved one.
    """
    dip = (min(before, after) - least) / 2
    exponent = 2 * (before - dip - 1) * (after - dip - 1) / variance
    return math.exp(-exponent) if exponent < 16 else 0.0


@kernel
def _least_distances(start: Floats, travel: Floats, is_cylinder: bool) -> Floats:
    least = np.empty(len(start))
    for row in range(len(start)):
        least[row] = math.sqrt(nearest(vector(start, row), vector(travel, row), is_cylinder)[0])
    return least


@kernel
def vector(rows: Floats, row: int) -> Vector:
    return rows[row, 0], rows[row, 1], rows[row, 2]


@kernel
def _touch_probabilities(
    start: Floats, travel: Floats, variance: Floats, is_cylinder: bool
) -> Floats:
    chances = np.ones(len(start))
    for row in range(len(start)):
        here, step = vector(start, row), vector(travel, row)
        squared, share = nearest(here, step, is_cylinder)
        if squared >= 1:
            x, y, z = outward(ahead(here, step, share), is_cylinder)
            before, after = (
                squared_distance(here, is_cylinder),
                squared_distance(ahead(here, step, 1.0), is_cylinder),
            )
            toward = dot((x * x, y * y, z * z), vector(variance, row))
            chances[row] = touch_probability(
                math.sqrt(before), math.sqrt(after), math.sqrt(squared), toward
            )
    return chances
