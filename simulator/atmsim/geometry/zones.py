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
        return _scaled(
            np.ascontiguousarray(vectors, np.float64), 1 / self.radius_m, 1 / self.half_height_m
        )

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
    if is_cylinder:
        return _nearest_to_cylinder(start, travel)
    share = min(max(-dot(start, travel) / max(dot(travel, travel), 1e-30), 0.0), 1.0)
    return squared_distance(ahead(start, travel, share), False), share


@kernel
def _nearest_to_cylinder(start: Vector, travel: Vector) -> tuple[float, float]:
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
def touch_probability(
    start: Vector, travel: Vector, least: float, variance: float, is_cylinder: bool
) -> float:
    """The chance that Brownian motion touches the zone during a step whose chord does not.

    `least` is the chord's distance, and `variance` that of the step toward the zone. The bridge
    formula is exact for a flat boundary. A curved one is nearer by the chord's mean sag.
    """
    before = math.sqrt(squared_distance(start, is_cylinder))
    middle = math.sqrt(squared_distance(ahead(start, travel, 0.5), is_cylinder))
    after = math.sqrt(squared_distance(ahead(start, travel, 1.0), is_cylinder))
    sag = (before + after - 2 * middle) / 3
    exponent = 2 * (max(before - sag, least) - 1) * (max(after - sag, least) - 1) / variance
    return math.exp(-exponent) if exponent < 16 else 0.0


@kernel
def _scaled(vectors: Floats, across: float, up: float) -> Floats:
    """NumPy is slow to broadcast over a last axis of three."""
    scaled = np.empty_like(vectors)
    for row in range(len(vectors)):
        x, y, z = vector(vectors, row)
        scaled[row, 0], scaled[row, 1], scaled[row, 2] = x * across, y * across, z * up
    return scaled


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
            toward = dot((x * x, y * y, z * z), vector(variance, row))
            chances[row] = touch_probability(here, step, math.sqrt(squared), toward, is_cylinder)
    return chances
