"""True distances on the ground, for recorded traffic far from the centre of its frame.

The frame stretches lengths by 5 % at 2,000 km east or west of its centre. Simulated traffic flies
in the frame itself, so for it nothing is corrected.
"""

from dataclasses import replace

import numpy as np

from atmsim.compiled import Array
from atmsim.geometry import LocalFrame, Zone
from atmsim.geometry.screening import near_pairs
from atmsim.tasks.columns import Table
from atmsim.units import EARTH_RADIUS_M

_NEGLIGIBLE_STRETCH = 1.001  # It is reached 285 km east or west of the centre.


class Ground:
    """Measures in metres on the ground between points of the frame."""

    def __init__(self, frame: LocalFrame, is_recorded: bool) -> None:
        self._frame = frame
        self._is_recorded = is_recorded

    def stretch(self, position_m: Array) -> Array:
        """The frame's metres for each metre on the ground; exactly 1 where that is near enough.

        The last axis of `position_m` begins with x and y.
        """
        if not self._is_recorded:
            return np.ones(position_m.shape[:-1])
        stretch = self._frame.stretch(position_m[..., 0], position_m[..., 1])
        return np.where(stretch > _NEGLIGIBLE_STRETCH, stretch, 1.0)

    def between(self, vectors: Array, position_m: Array, own: Array, other: Array) -> Array:
        """The vector of row `other` less that of row `own`, in metres on the ground at the pair."""
        difference: Array = vectors.take(other, axis=0) - vectors.take(own, axis=0)
        if self._is_recorded:
            difference[:, :2] /= self.stretch((position_m[own] + position_m[other]) / 2)[:, None]
        return difference

    def near_pairs(
        self,
        zone: Zone,
        times_s: Array,
        position_m: Array,
        travel_m: Array | None = None,
        within: float = 1,
    ) -> tuple[Array, Array]:
        """Like `geometry.screening.near_pairs`, with the zone measured on the ground."""
        most_stretch = self.stretch(position_m).max(initial=1)
        widened = replace(zone, radius_m=zone.radius_m * most_stretch)
        own, other = near_pairs(widened, times_s, position_m, travel_m, within)
        if most_stretch == 1:
            return own, other
        offset_m = self.between(position_m, position_m, own, other)
        if travel_m is None:
            is_near = zone.distance(offset_m) < within
        else:
            closing_m = self.between(travel_m, position_m, own, other)
            is_near = zone.least_distance(offset_m, closing_m, 1.0) < within
        return own[is_near], other[is_near]

    def planes_at(self, position_m: Array) -> "TangentPlanes | None":
        """A plane that touches the Earth at each position. None if the frame serves for all."""
        stretch = self.stretch(position_m)
        return TangentPlanes(position_m, stretch) if (stretch > 1).any() else None


class TangentPlanes:
    """For each row, a map in true metres around one point, which keeps that point's x and y.

    The frame is a Mercator projection turned on its side, so a stereographic projection about any
    point follows from it by one function of the complex number x + iy.
    """

    def __init__(self, origin_m: Array, stretch: Array) -> None:
        self._is_far = stretch > 1
        origin_m = origin_m[self._is_far]
        self._origin_m = origin_m[:, 0] + 1j * origin_m[:, 1]
        self._origin_scale = np.exp(np.sign(origin_m[:, 0]) * np.arccosh(stretch[self._is_far]))

    def mapped(self, states: Table) -> Table:
        """New `x_m`, `y_m`, `east_mps` and `north_mps`, from columns with a row for each plane."""
        is_far = self._is_far
        shape = (-1,) if states["x_m"].ndim == 1 else (-1, 1)
        origin_m = self._origin_m.reshape(shape)
        origin_scale = self._origin_scale.reshape(shape)
        point_m = states["x_m"][is_far] + 1j * states["y_m"][is_far]
        velocity_mps = states["east_mps"][is_far] + 1j * states["north_mps"][is_far]

        with np.errstate(invalid="ignore"):  # The padding of a history is NaN.
            scale = origin_scale * np.exp((point_m - origin_m) / EARTH_RADIUS_M)
            divisor = 1 + scale * origin_scale
            point_m = origin_m + 2 * EARTH_RADIUS_M * (scale - origin_scale) / divisor
            velocity_mps *= 2 * scale * (1 + origin_scale**2) / divisor**2

        far_values = {
            "x_m": point_m.real,
            "y_m": point_m.imag,
            "east_mps": velocity_mps.real,
            "north_mps": velocity_mps.imag,
        }
        mapped = {name: states[name].copy() for name in far_values}
        for name, values in far_values.items():
            mapped[name][is_far] = values
        return mapped
