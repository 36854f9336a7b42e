"""From the local frame to latitude and longitude near its centre, ten times faster than pyproj.

Both the frame and Mercator's projection are conformal, so one is a complex power series in the
other. The coefficients come from pyproj's own answers, which the series matches to 0.1 mm.
"""

import numpy as np
from numpy.polynomial import polynomial
from pyproj import Proj

from atmsim.compiled import Array, kernel

_TERMS, _SAMPLES = 9, 32
_SHARE_OF_WAY_TO_POLE = 0.07  # Where the series has its singularity.
_M_A_DEGREE = 111_000.0


class InverseSeries:
    def __init__(self, frame: Proj, latitude: float, longitude: float) -> None:
        self._longitude = longitude
        self._radius_m = _SHARE_OF_WAY_TO_POLE * max(89 - abs(latitude), 0) * _M_A_DEGREE
        self._to_mercator, self._to_latitude = np.zeros(_TERMS), np.zeros(_TERMS)
        self._degrees_a_unit = 0.0
        if not self._radius_m:
            return
        circle = np.exp(2j * np.pi * np.arange(_SAMPLES) / _SAMPLES)  # North + i east.
        longitudes, latitudes = frame(
            self._radius_m * circle.imag, self._radius_m * circle.real, inverse=True
        )
        mercator = Proj(proj="merc", lon_0=longitude, ellps="WGS84")
        east_m, north_m = mercator(longitudes, latitudes)
        # They are real, because the frame is symmetric about its meridian.
        terms_m = np.fft.fft(north_m + 1j * east_m)[:_TERMS].real / _SAMPLES
        unit_m = terms_m[1]
        self._to_mercator[1:] = terms_m[1:] / unit_m
        self._to_latitude = polynomial.polyfit(
            (north_m - terms_m[0]) / unit_m, latitudes, _TERMS - 1
        )
        self._degrees_a_unit = unit_m / mercator(longitude + 1, 0)[0]

    def __call__(self, x_m: Array, y_m: Array) -> tuple[Array, Array]:
        """Flat arrays of latitude, which is NaN for a point too far out, and of longitude."""
        return _evaluate(
            x_m.flatten(),
            y_m.flatten(),
            self._radius_m,
            self._to_mercator,
            self._to_latitude,
            self._longitude,
            self._degrees_a_unit,
        )


@kernel
def _evaluate(
    x_m: Array,
    y_m: Array,
    radius_m: float,
    to_mercator: Array,
    to_latitude: Array,
    centre_deg: float,
    degrees_a_unit: float,
) -> tuple[Array, Array]:
    latitudes, longitudes, per_m = np.empty(len(x_m)), np.empty(len(x_m)), 1 / radius_m
    for row in range(len(x_m)):
        x, y, north, east, latitude = x_m[row] * per_m, y_m[row] * per_m, 0.0, 0.0, 0.0
        for term in range(_TERMS - 1, -1, -1):
            north, east = north * y - east * x + to_mercator[term], north * x + east * y
        for term in range(_TERMS - 1, -1, -1):
            latitude = latitude * north + to_latitude[term]
        longitude = centre_deg + east * degrees_a_unit
        latitudes[row] = latitude if x * x + y * y < 1 else np.nan
        longitudes[row] = longitude - 360 * ((longitude > 180) - (longitude < -180))
    return latitudes, longitudes
