"""A fast way from the local frame to latitude and longitude, near the frame's centre.

Both the frame and Mercator's projection are conformal, so one is a complex power series in the
other. The coefficients come from pyproj's own answers, which the series matches to 0.1 mm.

It is kept beside pyproj because every stored position passes through it. It converts points 9 times
as fast, and with pyproj alone a simulated day and its tables take 20 % more CPU time.
`python benchmarks/projection.py` measures both.
"""

import numpy as np
from numpy.polynomial import polynomial
from pyproj import Proj

from atmsim.compiled import Array, kernel

_TERMS = 9
_SAMPLES = 32
_SHARE_OF_DISTANCE_TO_POLE = 0.07  # The series has its singularity at the pole.
_METRES_PER_DEGREE = 111_000.0


class InverseSeries:
    """The inverse of a transverse Mercator `projection`, within a circle around its centre."""

    def __init__(self, projection: Proj, latitude: float, longitude: float) -> None:
        to_pole_deg = max(89 - abs(latitude), 0)
        self._radius_m = _SHARE_OF_DISTANCE_TO_POLE * to_pole_deg * _METRES_PER_DEGREE
        self._longitude = longitude
        self._mercator_terms = np.zeros(_TERMS)
        self._latitude_terms = np.zeros(_TERMS)
        self._degrees_per_unit = 0.0
        if not self._radius_m:
            return

        # A power series' coefficients are the Fourier transform of its values on a circle.
        circle = np.exp(2j * np.pi * np.arange(_SAMPLES) / _SAMPLES)  # North + i east.
        longitudes, latitudes = projection(
            self._radius_m * circle.imag, self._radius_m * circle.real, inverse=True
        )
        mercator = Proj(proj="merc", lon_0=longitude, ellps="WGS84")
        east_m, north_m = mercator(longitudes, latitudes)
        # They are real, because the frame is symmetric about its meridian.
        terms_m = np.fft.fft(north_m + 1j * east_m)[:_TERMS].real / _SAMPLES
        centre_m = terms_m[0]
        unit_m = terms_m[1]
        self._mercator_terms[1:] = terms_m[1:] / unit_m

        # In Mercator's projection, latitude depends on north alone, and longitude on east.
        north = (north_m - centre_m) / unit_m
        self._latitude_terms = polynomial.polyfit(north, latitudes, _TERMS - 1)
        one_degree_m, _ = mercator(longitude + 1, 0)
        self._degrees_per_unit = unit_m / one_degree_m

    def __call__(self, x_m: Array, y_m: Array) -> tuple[Array, Array]:
        """Flat arrays of latitude, which is NaN for a point too far out, and of longitude."""
        return _evaluate(
            x_m.flatten(),
            y_m.flatten(),
            self._radius_m,
            self._mercator_terms,
            self._latitude_terms,
            self._longitude,
            self._degrees_per_unit,
        )


@kernel
def _evaluate(
    x_m: Array,
    y_m: Array,
    radius_m: float,
    mercator_terms: Array,
    latitude_terms: Array,
    centre_longitude: float,
    degrees_per_unit: float,
) -> tuple[Array, Array]:
    latitudes = np.empty(len(x_m))
    longitudes = np.empty(len(x_m))
    per_m = 1 / radius_m
    for row in range(len(x_m)):
        x = x_m[row] * per_m
        y = y_m[row] * per_m
        # Horner's rule, first for north + i east as a series in y + i x.
        north = 0.0
        east = 0.0
        for term in range(_TERMS - 1, -1, -1):
            next_north = north * y - east * x + mercator_terms[term]
            east = north * x + east * y
            north = next_north
        latitude = 0.0
        for term in range(_TERMS - 1, -1, -1):
            latitude = latitude * north + latitude_terms[term]
        longitude = centre_longitude + east * degrees_per_unit
        if longitude > 180:
            longitude -= 360
        elif longitude < -180:
            longitude += 360
        latitudes[row] = latitude if x * x + y * y < 1 else np.nan
        longitudes[row] = longitude
    return latitudes, longitudes
