"""The protected zone around an aircraft, and how near another aircraft comes to it.

Distances are in zone units, in which the zone is a unit sphere or cylinder: under 1 is inside.
The kernels take vectors that are already in those units.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import kernel
from atmsim.geometry.frame import Floats

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Zone:
    """An ellipsoid or a cylinder around an aircraft, which no other aircraft should enter.

    Its methods take arrays of shape (n, 3): east, north and up, in SI. Here another aircraft is
    20 km to the east and 300 m above, and closes at 200 m/s:

    >>> zone = Zone(radius_m=10_000, half_height_m=600)
    >>> offset_m = np.array([[20_000.0, 0, 300]])
    >>> zone.distance(offset_m).round(2)
    array([2.06])
    >>> zone.least_distance(offset_m, np.array([[-200.0, 0, 0]]), span_s=300)
    array([0.5])
    """

    radius_m: float
    """How far the zone reaches horizontally."""
    half_height_m: float
    """How far it reaches above and below the aircraft."""
    is_cylinder: bool = False
    """Whether it is a cylinder, and not an ellipsoid."""

    def distance(self, offset_m: Floats) -> Floats:
        """The length of each offset in zone units. Under 1 is inside the zone."""
        return self.least_distance(offset_m, np.zeros_like(offset_m), 0.0)

    def least_distance(self, offset_m: Floats, velocity_mps: Floats, span_s: ArrayLike) -> Floats:
        """The least distance in zone units, during straight relative motion for `span_s`."""
        travel_m = velocity_mps * np.asarray(span_s)[..., None]
        return _least_distances(self.scaled(offset_m), self.scaled(travel_m), self.is_cylinder)

    def touch_probability(self, offset_m: Floats, travel_m: Floats, variance_m2: Floats) -> Floats:
        """The chance of an entry during a step between two samples of a noisy relative motion."""
        start = self.scaled(offset_m)
        travel = self.scaled(travel_m)
        variance = self.scaled(self.scaled(variance_m2))
        return _touch_probabilities(start, travel, variance, self.is_cylinder)

    def scaled(self, vectors: Floats) -> Floats:
        """Convert vectors from metres to zone units."""
        vectors = np.ascontiguousarray(vectors, np.float64)
        return _scale_rows(vectors, 1 / self.radius_m, 1 / self.half_height_m)

    @property
    def semi_axes_m(self) -> Floats:
        """How far the zone reaches to the east, to the north and up."""
        return np.array([self.radius_m, self.radius_m, self.half_height_m])


@kernel
def row_vector(rows: Floats, row: int) -> Vector:
    """A row of an array as a tuple, which compiled code handles without allocating."""
    return rows[row, 0], rows[row, 1], rows[row, 2]


@kernel
def add_scaled(start: Vector, step: Vector, factor: float) -> Vector:
    """`start + factor * step`."""
    x = start[0] + factor * step[0]
    y = start[1] + factor * step[1]
    z = start[2] + factor * step[2]
    return x, y, z


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def squared_distance(point: Vector, is_cylinder: bool) -> float:
    """The square of a point's distance from the zone's centre, by the zone's own measure."""
    horizontal = point[0] * point[0] + point[1] * point[1]
    vertical = point[2] * point[2]
    if is_cylinder:
        return max(horizontal, vertical)
    return horizontal + vertical


@kernel
def outward_normal(point: Vector, is_cylinder: bool) -> Vector:
    """The unit direction in which the distance from the zone grows fastest."""
    x, y, z = point
    if is_cylinder:
        if x * x + y * y > z * z:
            z = 0.0
        else:
            x = 0.0
            y = 0.0
    length = math.sqrt(x * x + y * y + z * z)
    if length > 0:
        return x / length, y / length, z / length
    return 1.0, 0.0, 0.0


@kernel
def closest_on_segment(start: Vector, travel: Vector, is_cylinder: bool) -> tuple[float, float]:
    """The least squared distance along a segment, and the share of the segment at which it lies."""
    if is_cylinder:
        return _closest_to_cylinder(start, travel)
    share = -dot(start, travel) / max(dot(travel, travel), 1e-30)
    share = min(max(share, 0.0), 1.0)
    return squared_distance(add_scaled(start, travel, share), False), share


@kernel
def _closest_to_cylinder(start: Vector, travel: Vector) -> tuple[float, float]:
    """It is at an end, where the horizontal or the vertical part is least, or where they cross."""
    flat_start = (start[0], start[1], 0.0)
    flat_travel = (travel[0], travel[1], 0.0)
    travel_squared = dot(flat_travel, flat_travel)
    start_dot_travel = dot(flat_start, flat_travel)
    least_horizontal = -start_dot_travel / travel_squared
    least_vertical = -start[2] / travel[2]

    # The parts are equal at the roots of a s² + 2 b s + c. This form of them loses no precision.
    a = travel_squared - travel[2] ** 2
    b = start_dot_travel - start[2] * travel[2]
    c = dot(flat_start, flat_start) - start[2] ** 2
    q = -(b + math.copysign(math.sqrt(max(b * b - a * c, 0.0)), b))

    least = squared_distance(start, True)
    best_share = 0.0
    for share in (1.0, least_horizontal, least_vertical, q / a, c / q):
        if 0 < share <= 1:
            squared = squared_distance(add_scaled(start, travel, share), True)
            if squared < least:
                least = squared
                best_share = share
    return least, best_share


@kernel
def touch_probability(
    start: Vector, travel: Vector, least: float, variance: float, is_cylinder: bool
) -> float:
    """The chance that Brownian motion touches the zone during a step whose chord does not.

    `least` is the chord's distance, and `variance` that of the step toward the zone. The Brownian
    bridge formula is exact for a flat boundary. A curved one is nearer by the chord's mean sag.
    """
    before = math.sqrt(squared_distance(start, is_cylinder))
    middle = math.sqrt(squared_distance(add_scaled(start, travel, 0.5), is_cylinder))
    after = math.sqrt(squared_distance(add_scaled(start, travel, 1.0), is_cylinder))
    sag = (before + after - 2 * middle) / 3
    gap_before = max(before - sag, least) - 1
    gap_after = max(after - sag, least) - 1
    exponent = 2 * gap_before * gap_after / variance
    return math.exp(-exponent) if exponent < 16 else 0.0


@kernel
def _scale_rows(vectors: Floats, horizontal_factor: float, vertical_factor: float) -> Floats:
    """This is compiled because NumPy is slow to broadcast over a last axis of three."""
    scaled = np.empty_like(vectors)
    for row in range(len(vectors)):
        x, y, z = row_vector(vectors, row)
        scaled[row, 0] = x * horizontal_factor
        scaled[row, 1] = y * horizontal_factor
        scaled[row, 2] = z * vertical_factor
    return scaled


@kernel
def _least_distances(starts: Floats, travels: Floats, is_cylinder: bool) -> Floats:
    least = np.empty(len(starts))
    for row in range(len(starts)):
        start = row_vector(starts, row)
        travel = row_vector(travels, row)
        squared, _ = closest_on_segment(start, travel, is_cylinder)
        least[row] = math.sqrt(squared)
    return least


@kernel
def _touch_probabilities(
    starts: Floats, travels: Floats, variances: Floats, is_cylinder: bool
) -> Floats:
    chances = np.ones(len(starts))
    for row in range(len(starts)):
        start = row_vector(starts, row)
        travel = row_vector(travels, row)
        squared, share = closest_on_segment(start, travel, is_cylinder)
        if squared >= 1:
            x, y, z = outward_normal(add_scaled(start, travel, share), is_cylinder)
            variance = dot((x * x, y * y, z * z), row_vector(variances, row))
            least = math.sqrt(squared)
            chances[row] = touch_probability(start, travel, least, variance, is_cylinder)
    return chances
