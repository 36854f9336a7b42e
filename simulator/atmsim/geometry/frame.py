"""The flat frame that everything flies in: metres east and north of a reference point."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod, Proj

from atmsim.geometry.series import InverseSeries

Floats = NDArray[np.float64]

REACH_M = 1_000_000.0  # Lengths are stretched by 1.2 % this far east or west.
_WGS84 = Geod(ellps="WGS84")


class LocalFrame:
    """A transverse Mercator projection of WGS 84, centred on a reference point."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self.latitude, self.longitude = latitude, longitude
        # "auto" takes the faster series near the centre, where it is exact to 0.1 mm.
        self._projection = Proj(
            proj="tmerc", lat_0=latitude, lon_0=longitude, ellps="WGS84", algo="auto"
        )

    @cached_property
    def _series(self) -> InverseSeries:
        return InverseSeries(self._projection, self.latitude, self.longitude)

    def to_local(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """Return x (east) and y (north), in metres."""
        return self._project(longitude, latitude, inverse=False)

    def to_geographic(self, x_m: ArrayLike, y_m: ArrayLike) -> tuple[Floats, Floats]:
        """Return latitude and longitude, in degrees."""
        x_m, y_m = np.asarray(x_m, np.float64), np.asarray(y_m, np.float64)
        latitude, longitude = (each.reshape(x_m.shape) for each in self._series(x_m, y_m))
        if (far := np.isnan(latitude)).any():
            longitude[far], latitude[far] = self._project(x_m[far], y_m[far], inverse=True)
        return latitude, longitude

    def distance_m(self, latitude: float, longitude: float) -> float:
        """The geodesic distance from the reference point."""
        return float(_WGS84.inv(self.longitude, self.latitude, longitude, latitude)[2])

    def to_local_velocity(
        self, latitude: ArrayLike, longitude: ArrayLike, speed_mps: ArrayLike, track_deg: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Ground speed and true track as components along x and y."""
        north_rad, stretch = self._distortion(latitude, longitude)
        bearing_rad = np.radians(track_deg, dtype=float) + north_rad
        speed = stretch * np.asarray(speed_mps)
        return speed * np.sin(bearing_rad), speed * np.cos(bearing_rad)

    def to_true_velocity(
        self, latitude: ArrayLike, longitude: ArrayLike, east_mps: Floats, north_mps: Floats
    ) -> tuple[Floats, Floats]:
        """Components along x and y as ground speed and true track."""
        north_rad, stretch = self._distortion(latitude, longitude)
        track_deg = np.degrees(np.arctan2(east_mps, north_mps) - north_rad)
        track_deg += 360 * (track_deg < 0).astype(track_deg.dtype)
        return np.sqrt(east_mps**2 + north_mps**2) / stretch, track_deg

    def _distortion(self, latitude: ArrayLike, longitude: ArrayLike) -> tuple[Floats, Floats]:
        """The bearing of true north in the frame, and its metres for each metre on the ground."""
        # Single precision is ample for these small corrections, and several times faster.
        east_rad = np.radians(np.asarray(longitude) - self.longitude, dtype=np.float32)
        north_rad = np.radians(latitude, dtype=np.float32)
        east_sine = np.sin(east_rad)
        bearing_rad = np.arctan2(-east_sine * np.sin(north_rad), np.cos(east_rad))
        return bearing_rad, 1 / np.sqrt(1 - (east_sine * np.cos(north_rad)) ** 2)

    def _project(self, a: ArrayLike, b: ArrayLike, inverse: bool) -> tuple[Floats, Floats]:
        a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
        # pyproj treats an array of one element as a scalar, with a warning from NumPy.
        first, second = (a.item(), b.item()) if a.size == 1 else (a, b)
        first, second = self._projection(first, second, inverse=inverse)
        return np.reshape(first, a.shape), np.reshape(second, a.shape)
