"""The flat frame that everything flies in: metres east and north of a reference point."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod, Proj

from atmsim.geometry.series import ProjectionSeries

Floats = NDArray[np.float64]

REACH_M = 5_000_000.0
"""How far east or west of the reference point, on the ground, the frame can be used."""

_WGS84 = Geod(ellps="WGS84")
_MEAN_MERIDIAN_RADIUS_M = 6_367_449.0
_MOST_SPHERICAL_STRETCH = 1.01  # Up to here, the formulas of a sphere are right to 0.01 %.


class LocalFrame:
    """A transverse Mercator projection of WGS 84, centred on a reference point.

    It keeps angles, but stretches lengths with the distance east or west of that point.

    >>> frame = LocalFrame(latitude=52.0, longitude=5.0)
    >>> x_m, y_m = frame.to_local(latitude=52.1, longitude=5.0)
    >>> round(float(x_m)), round(float(y_m))
    (0, 11127)
    >>> frame.stretch([0, 1_000_000], [0, 0]).round(3).tolist()
    [1.0, 1.012]
    """

    def __init__(self, latitude: float, longitude: float) -> None:
        self.latitude = latitude
        self.longitude = longitude
        # "auto" takes the faster series near the centre, where it is exact to 0.1 mm.
        self._projection = Proj(
            proj="tmerc", lat_0=latitude, lon_0=longitude, ellps="WGS84", algo="auto"
        )

    @cached_property
    def _series(self) -> ProjectionSeries:
        return ProjectionSeries(self._projection, self.latitude, self.longitude)

    def to_local(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """Return x (east) and y (north), in metres."""
        return self._project(longitude, latitude, inverse=False)

    def to_local_fast(self, latitude: Floats, longitude: Floats) -> tuple[Floats, Floats]:
        """`to_local` to within 0.1 mm, for long arrays with one axis."""
        x_m, y_m = self._series.to_local(latitude, longitude)
        is_far = np.isnan(x_m)
        if is_far.any():
            x_m[is_far], y_m[is_far] = self.to_local(latitude[is_far], longitude[is_far])
        return x_m, y_m

    def to_geographic(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Floats, Floats]:
        """Return latitude and longitude, in degrees."""
        x_m = np.asarray(x_m, np.float64)
        y_m = np.asarray(y_m, np.float64)
        latitude, longitude = self._series.to_geographic(x_m, y_m)
        latitude = latitude.reshape(x_m.shape)
        longitude = longitude.reshape(x_m.shape)
        is_far = np.isnan(latitude)
        if is_far.any():
            far = self._project(x_m[is_far], y_m[is_far], inverse=True)
            longitude[is_far], latitude[is_far] = far
        return latitude, longitude

    def distance_m(self, latitude: float, longitude: float) -> float:
        """The geodesic distance from the reference point."""
        _, _, distance_m = _WGS84.inv(self.longitude, self.latitude, longitude, latitude)
        return float(distance_m)

    def stretch(self, x_m: ArrayLike, y_m: ArrayLike) -> Floats:
        """The frame's metres for each metre on the ground, at these points. Right to 0.07 %."""
        # The Earth's mean curvature, where the point's y lies on the central meridian.
        foot_rad = np.radians(self.latitude) + np.asarray(y_m) / _MEAN_MERIDIAN_RADIUS_M
        radius_m = _WGS84.b / (1 - _WGS84.es * np.sin(foot_rad) ** 2)
        return np.asarray(np.cosh(np.asarray(x_m) / radius_m))

    def to_local_velocity(
        self, latitude: ArrayLike, longitude: ArrayLike, speed_mps: ArrayLike, track_deg: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Ground speed and true track as the rates at which x and y change."""
        north_rad, stretch = self._distortion(latitude, longitude)
        bearing_rad = np.radians(track_deg, dtype=float) + north_rad
        frame_speed_mps = stretch * np.asarray(speed_mps)
        return frame_speed_mps * np.sin(bearing_rad), frame_speed_mps * np.cos(bearing_rad)

    def to_local_bearing_rad(
        self, latitude: ArrayLike, longitude: ArrayLike, track_deg: ArrayLike
    ) -> Floats:
        """True track as the angle from the y axis, clockwise, from -pi to pi."""
        north_rad, _ = self._distortion(latitude, longitude)
        bearing_rad = np.radians(track_deg, dtype=float) + north_rad
        return np.asarray(bearing_rad - 2 * np.pi * np.rint(bearing_rad / (2 * np.pi)))

    def to_true_velocity(
        self, latitude: ArrayLike, longitude: ArrayLike, east_mps: Floats, north_mps: Floats
    ) -> tuple[Floats, Floats]:
        """The rates at which x and y change as ground speed and true track."""
        north_rad, stretch = self._distortion(latitude, longitude)
        track_deg = np.degrees(np.arctan2(east_mps, north_mps) - north_rad)
        track_deg = np.where(track_deg < 0, track_deg + 360, track_deg)
        track_deg = np.where(track_deg > 360, track_deg - 360, track_deg)
        return np.sqrt(east_mps**2 + north_mps**2) / stretch, track_deg

    def _distortion(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """The bearing of true north in the frame, and its metres for each metre on the ground."""
        latitude, longitude = np.broadcast_arrays(latitude, longitude)
        # Single precision is ample for these small corrections, and several times faster.
        east_rad = np.radians(longitude - self.longitude, dtype=np.float32)
        north_rad = np.radians(latitude, dtype=np.float32)
        east_sine = np.sin(east_rad)
        bearing_rad = np.asarray(np.arctan2(-east_sine * np.sin(north_rad), np.cos(east_rad)))
        stretch = np.asarray(1 / np.sqrt(1 - (east_sine * np.cos(north_rad)) ** 2))
        is_far = stretch > _MOST_SPHERICAL_STRETCH
        if is_far.any():
            exact = self._projection.get_factors(
                _for_pyproj(longitude[is_far]), _for_pyproj(latitude[is_far])
            )
            bearing_rad[is_far] = -np.radians(_finite(exact.meridian_convergence))
            stretch[is_far] = _finite(exact.meridional_scale)
        return bearing_rad, stretch

    def _project(self, first: ArrayLike, second: ArrayLike, inverse: bool) -> tuple[Floats, Floats]:
        shape = np.shape(first)
        results = self._projection(_for_pyproj(first), _for_pyproj(second), inverse=inverse)
        return np.reshape(results[0], shape), np.reshape(results[1], shape)


def _for_pyproj(values: ArrayLike) -> Floats | float:
    """pyproj treats an array of one element as a scalar, with a warning from NumPy."""
    array = np.asarray(values, np.float64)
    return array.item() if array.size == 1 else array


def _finite(values: ArrayLike) -> Floats:
    """pyproj gives infinity for a point that the projection cannot reach."""
    return np.where(np.isfinite(values), values, np.nan)
