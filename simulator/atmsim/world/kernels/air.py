"""The standard atmosphere, the wind, the wind triangle and turns."""

import math

import numpy as np

from atmsim.api.airspeeds import (
    GAS_CONSTANT,
    LAPSE_K_PER_M,
    SEA_LEVEL_K,
    TROPOPAUSE_M,
    true_airspeed_mps,
)
from atmsim.compiled import Array, kernel, subroutine
from atmsim.units import G

Vector = tuple[float, float]  # East and north.

WIND_PERIOD_S = 1800
WIND_BAND_M = 500.0
WIND_BANDS = 33
WIND_CELL_M = 25_000.0
WIND_CELLS = 64
FASTEST_TURN_RPS = math.radians(3)

_FIELD_DRIFT_MPS = 4.0
_FULL_FIELD_ABOVE_M = 1200.0
# The axes of the table of true over calibrated airspeed.
_LOWEST_M = -500.0
_ALTITUDE_STEP_M = 250.0
_SPEED_STEP_MPS = 10.0


def _true_over_calibrated() -> Array:
    """The compressible ratio of the two airspeeds, by altitude and calibrated airspeed."""
    altitude_m = np.arange(_LOWEST_M, 16_001, _ALTITUDE_STEP_M)[:, None]
    cas_mps = np.maximum(np.arange(0, 251, _SPEED_STEP_MPS), 0.1)
    ratio: Array = true_airspeed_mps(cas_mps, altitude_m) / cas_mps
    return ratio


_SPEED_RATIO = _true_over_calibrated()


@subroutine
def clamp(value: float, low: float, high: float) -> float:
    """The nearest value from `low` to `high`."""
    return min(max(value, low), high)


@subroutine
def _bilinear(table: Array, row: float, column: float) -> float:
    row = clamp(row, 0.0, table.shape[0] - 1.001)
    column = clamp(column, 0.0, table.shape[1] - 1.001)
    # Unsigned indices spare Numba its check for negative ones.
    top = np.uintp(row)
    left = np.uintp(column)
    bottom = top + np.uintp(1)
    right = left + np.uintp(1)
    upper = table[top, left] + (column - left) * (table[top, right] - table[top, left])
    lower = table[bottom, left] + (column - left) * (table[bottom, right] - table[bottom, left])
    value: float = upper + (row - top) * (lower - upper)
    return value


@kernel
def speed_ratio(altitude_m: float, cas_mps: float) -> float:
    """True over calibrated airspeed."""
    row = (altitude_m - _LOWEST_M) * (1 / _ALTITUDE_STEP_M)
    return _bilinear(_SPEED_RATIO, row, cas_mps * (1 / _SPEED_STEP_MPS))


@subroutine
def cas_of_mach_mps(mach: float, altitude_m: float) -> float:
    """The calibrated airspeed of a Mach number, by two rounds of fixed-point iteration."""
    kelvin = SEA_LEVEL_K - LAPSE_K_PER_M * min(altitude_m, TROPOPAUSE_M)
    tas_mps = mach * math.sqrt(1.4 * GAS_CONSTANT * kelvin)
    cas_mps = tas_mps / speed_ratio(altitude_m, 140.0)
    return tas_mps / speed_ratio(altitude_m, cas_mps)


@kernel
def wind_at(wind: Array, time_s: int, height_m: float) -> Vector:
    """The wind's velocity. The table holds its two components as one complex number."""
    velocity = _bilinear(wind, time_s * (1 / WIND_PERIOD_S), height_m * (1 / WIND_BAND_M))
    return velocity.real, velocity.imag


@subroutine
def local_wind_mps(field: Array, time_s: int, x_m: float, y_m: float, height_m: float) -> Vector:
    """What a place adds to the wind. The pattern drifts, leans with height, and fades low down."""
    row = (y_m + 15 * height_m) * (1 / WIND_CELL_M)
    column = (x_m - _FIELD_DRIFT_MPS * time_s) * (1 / WIND_CELL_M)
    row -= WIND_CELLS * math.floor(row * (1 / WIND_CELLS))
    column -= WIND_CELLS * math.floor(column * (1 / WIND_CELLS))
    velocity = _bilinear(field, row, column)
    share = clamp(height_m * (1 / _FULL_FIELD_ABOVE_M), 0.0, 1.0)
    return share * velocity.real, share * velocity.imag


@kernel
def ground_speed_mps(tas_mps: float, east: float, north: float, wind_mps: Vector) -> float:
    """Speed along the unit track (east, north), with the nose turned into the crosswind."""
    tailwind_mps = wind_mps[0] * east + wind_mps[1] * north
    crosswind_mps = wind_mps[0] * north - wind_mps[1] * east
    along_mps = math.sqrt(max(tas_mps * tas_mps - crosswind_mps * crosswind_mps, 0.0))
    return max(tailwind_mps + along_mps, 0.25 * tas_mps)


@subroutine
def heading_for_track(tas_mps: float, east: float, north: float, wind_mps: Vector) -> Vector:
    """The unit heading that makes good the unit track (east, north)."""
    ground_mps = ground_speed_mps(tas_mps, east, north, wind_mps)
    return unit(east * ground_mps - wind_mps[0], north * ground_mps - wind_mps[1])


@subroutine
def turn_radius_m(speed_mps: float, bank_tangent: float) -> float:
    """The radius of a turn at this bank angle, or at the standard rate if that is wider."""
    return max(speed_mps * speed_mps / (G * bank_tangent), speed_mps * (1 / FASTEST_TURN_RPS))


@subroutine
def length(east: float, north: float) -> float:
    """The length of a vector. `math.hypot` is several times slower."""
    return math.sqrt(east * east + north * north)


@subroutine
def unit(east: float, north: float) -> Vector:
    """The direction of a vector, or north if it has none."""
    size = length(east, north)
    if size < 1e-6:
        return 0.0, 1.0
    return east / size, north / size


@subroutine
def turned_right(east: float, north: float, angle_rad: float) -> Vector:
    """A unit vector after a clockwise turn of at most about 15 degrees."""
    square = angle_rad * angle_rad
    sine = angle_rad * (1 - square * (1 / 6))
    cosine = 1 - square * (0.5 - square * (1 / 24))
    new_east = east * cosine + north * sine
    new_north = north * cosine - east * sine
    to_unit = 1.5 - 0.5 * (new_east * new_east + new_north * new_north)
    return new_east * to_unit, new_north * to_unit
