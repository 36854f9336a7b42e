"""The local frame against pyproj."""

import numpy as np
import pyproj
import pytest

from airspaces import GEOD
from atmsim.geometry import LocalFrame


@pytest.mark.parametrize("centre", [(31.7, 118.9), (0, 0), (-17, -179.95), (10, 180), (78, 15), (-88, 40), (90, 0)])  # fmt: skip
def test_places_are_pyprojs_near_the_centre_and_far_from_it(centre):
    generator = np.random.default_rng(0)
    x_m, y_m = generator.normal(size=(2, 5000)) * 10 ** generator.uniform(2, 5.7, 5000)
    exact = pyproj.Proj(proj="tmerc", lat_0=centre[0], lon_0=centre[1], ellps="WGS84")
    latitude, longitude = LocalFrame(*centre).to_geographic(x_m, y_m)
    assert GEOD.inv(longitude, latitude, *exact(x_m, y_m, inverse=True))[2].max() < 1e-3
    assert abs(longitude).max() <= 180
    longitude, latitude = exact(x_m, y_m, inverse=True)
    back_m = LocalFrame(*centre).to_local_fast(latitude, longitude)
    assert abs(np.subtract(back_m, [x_m, y_m])).max() < 1e-4


def test_places_across_the_globe_are_not_taken_for_near_ones():
    latitude, longitude = np.random.default_rng(0).uniform([-89, -10], [89, 60], (5000, 2)).T
    latitude[0] = np.nan
    frame = LocalFrame(60, 18)
    expected_m = frame.to_local(latitude, longitude)
    np.testing.assert_allclose(frame.to_local_fast(latitude, longitude), expected_m, atol=1e-4)


def test_shapes_are_kept_and_nothing_comes_of_nan():
    frame = LocalFrame(47, 8)
    assert frame.to_geographic(0, 0) == pytest.approx((47, 8), abs=1e-9)
    assert frame.to_geographic(9e5, 0)[0].shape == ()
    latitude, _ = frame.to_geographic([[0, np.nan]], [[0, 0]])
    assert np.isfinite(latitude).tolist() == [[True, False]]
