"""A fast way between the local frame and latitude and longitude, near the frame's centre.

Both the frame and Mercator's projection are conformal, so each is a complex power series in the
other. The coefficients come from pyproj's own answers, which the series match to 0.1 mm.

They are kept beside pyproj because every position that is stored or scored passes through them.
`python benchmarks/projection.py` measures what they gain.
"""

import numpy as np
from numpy.polynomial import polynomial
from pyproj import Proj

from atmsim.compiled import Array, kernel, subroutine

Terms = tuple[float, ...]
"""A series' coefficients, the highest power first. As a tuple they stay in registers."""

_TERMS = 12
_NO_TERMS: Terms = (0.0,) * _TERMS
_SAMPLES = 64
_SHARE_OF_DISTANCE_TO_POLE = 0.16  # The series have their singularity at the pole.
_METRES_PER_DEGREE = 111_000.0
_MERCATOR_REACH = 0.9  # A circle of this radius lies inside the points that were fitted.


class ProjectionSeries:
    """A transverse Mercator `projection` and its inverse, within a circle around its centre.

    The series work on north + i east, counted from the centre in units of the circle's radius.
    """

    def __init__(self, projection: Proj, latitude: float, longitude: float) -> None:
        to_pole_deg = max(89 - abs(latitude), 0)
        radius_deg = _SHARE_OF_DISTANCE_TO_POLE * to_pole_deg
        radius_m = radius_deg * _METRES_PER_DEGREE
        self._scales = np.array([latitude, longitude, radius_deg, radius_m, 0], float)
        self._inverse_terms = (_NO_TERMS, _NO_TERMS)
        self._forward_terms = (_NO_TERMS, _NO_TERMS)
        if not radius_m:
            return

        circle = np.exp(2j * np.pi * np.arange(_SAMPLES) / _SAMPLES)
        longitudes, latitudes = projection(
            radius_m * circle.imag, radius_m * circle.real, inverse=True
        )
        # In Mercator's projection, latitude depends on north alone, and longitude on east.
        mercator = Proj(proj="merc", lon_0=longitude, ellps="WGS84")
        east_m, north_m = mercator(longitudes, latitudes)
        _, centre_m = mercator(longitude, latitude)
        one_degree_m, _ = mercator(longitude + 1, 0)
        on_mercator_m = north_m - centre_m + 1j * east_m
        unit_m = abs(on_mercator_m).mean()
        on_mercator = on_mercator_m / unit_m
        latitude_offsets = (latitudes - latitude) / radius_deg

        self._scales[-1] = unit_m / one_degree_m
        self._inverse_terms = (_fit(circle, on_mercator), _fit(on_mercator.real, latitude_offsets))
        self._forward_terms = (_fit(on_mercator, circle), _fit(latitude_offsets, on_mercator.real))

    def to_geographic(self, x_m: Array, y_m: Array) -> tuple[Array, Array]:
        """Flat arrays of latitude, which is NaN for a point too far out, and of longitude."""
        return _to_geographic(x_m.flatten(), y_m.flatten(), self._scales, *self._inverse_terms)

    def to_local(self, latitude: Array, longitude: Array) -> tuple[Array, Array]:
        """Flat arrays of x, which is NaN for a point too far out, and of y."""
        return _to_local(
            latitude.flatten(), longitude.flatten(), self._scales, *self._forward_terms
        )


def _fit(arguments: Array, values: Array) -> Terms:
    """The terms of a series that is 0 at the centre.

    They are real, because the frame is symmetric about its meridian.
    """
    terms = polynomial.polyfit(arguments, values, np.arange(1, _TERMS))
    return tuple(terms.real[::-1].tolist())


@subroutine
def _real_series(terms: Terms, argument: float) -> float:
    """Horner's rule."""
    total = 0.0
    for term in terms:
        total = total * argument + term
    return total


@subroutine
def _complex_series(terms: Terms, north: float, east: float) -> tuple[float, float]:
    """Horner's rule for north + i east."""
    real = 0.0
    imaginary = 0.0
    for term in terms:
        next_real = real * north - imaginary * east + term
        imaginary = real * east + imaginary * north
        real = next_real
    return real, imaginary


@subroutine
def _wrapped(longitude: float) -> float:
    if longitude > 180:
        return longitude - 360
    if longitude < -180:
        return longitude + 360
    return longitude


@kernel
def _to_geographic(
    x_m: Array, y_m: Array, scales: Array, plane_terms: Terms, latitude_terms: Terms
) -> tuple[Array, Array]:
    centre_latitude, centre_longitude, radius_deg, radius_m, longitude_per_unit = scales
    latitudes = np.empty(len(x_m))
    longitudes = np.empty(len(x_m))
    per_m = 1 / radius_m
    for row in range(len(x_m)):
        x = x_m[row] * per_m
        y = y_m[row] * per_m
        north, east = _complex_series(plane_terms, y, x)
        latitude = centre_latitude + radius_deg * _real_series(latitude_terms, north)
        latitudes[row] = latitude if x * x + y * y < 1 else np.nan
        longitudes[row] = _wrapped(centre_longitude + east * longitude_per_unit)
    return latitudes, longitudes


@kernel
def _to_local(
    latitudes: Array, longitudes: Array, scales: Array, plane_terms: Terms, latitude_terms: Terms
) -> tuple[Array, Array]:
    centre_latitude, centre_longitude, radius_deg, radius_m, longitude_per_unit = scales
    x_m = np.empty(len(latitudes))
    y_m = np.empty(len(latitudes))
    per_latitude = 1 / radius_deg
    per_longitude = 1 / longitude_per_unit
    for row in range(len(latitudes)):
        latitude_offset = (latitudes[row] - centre_latitude) * per_latitude
        north = _real_series(latitude_terms, latitude_offset)
        east = _wrapped(longitudes[row] - centre_longitude) * per_longitude
        y, x = _complex_series(plane_terms, north, east)
        is_near = (abs(latitude_offset) < 1) & (north**2 + east**2 < _MERCATOR_REACH**2)
        x_m[row] = x * radius_m if is_near else np.nan
        y_m[row] = y * radius_m
    return x_m, y_m
