"""The standard atmosphere, the wind, and the wind triangle."""

import math

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.units import G

WIND_PERIOD_S = 1800
WIND_BAND_M = 500.0
WIND_BANDS = 33

_GAS_CONSTANT, _SEA_LEVEL_K, _LAPSE_K_PER_M, _TROPOPAUSE_M = 287.05287, 288.15, 0.0065, 11_000.0
_LOWEST_M, _ALTITUDE_STEP_M, _SPEED_STEP_MPS = -500.0, 250.0, 10.0


def _true_over_calibrated() -> Array:
    """The compressible ratio of the two airspeeds, by altitude and calibrated airspeed."""
    altitude_m = np.arange(_LOWEST_M, 16_001, _ALTITUDE_STEP_M)[:, None]
    cas_mps = np.maximum(np.arange(0, 251, _SPEED_STEP_MPS), 0.1)
    kelvin = _SEA_LEVEL_K - _LAPSE_K_PER_M * np.minimum(altitude_m, _TROPOPAUSE_M)
    pressure_ratio = (kelvin / _SEA_LEVEL_K) ** (G / _GAS_CONSTANT / _LAPSE_K_PER_M)
    pressure_ratio *= np.exp(
        -G * np.maximum(altitude_m - _TROPOPAUSE_M, 0) / _GAS_CONSTANT / kelvin
    )
    impact_ratio = (1 + 0.2 * cas_mps**2 / (1.4 * _GAS_CONSTANT * _SEA_LEVEL_K)) ** 3.5 - 1
    mach = np.sqrt(5 * ((impact_ratio / pressure_ratio + 1) ** (1 / 3.5) - 1))
    ratio: Array = mach * np.sqrt(1.4 * _GAS_CONSTANT * kelvin) / cas_mps
    return ratio


_SPEED_RATIO = _true_over_calibrated()


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def _bilinear(table: Array, row: float, column: float) -> float:
    row = clamp(row, 0.0, table.shape[0] - 1.001)
    column = clamp(column, 0.0, table.shape[1] - 1.001)
    i, j = np.uintp(row), np.uintp(column)
    below, beside = i + np.uintp(1), j + np.uintp(1)
    upper = table[i, j] + (column - j) * (table[i, beside] - table[i, j])
    lower = table[below, j] + (column - j) * (table[below, beside] - table[below, j])
    value: float = upper + (row - i) * (lower - upper)
    return value


@kernel
def speed_ratio(altitude_m: float, cas_mps: float) -> float:
    """True over calibrated airspeed."""
    row = (altitude_m - _LOWEST_M) * (1 / _ALTITUDE_STEP_M)
    return _bilinear(_SPEED_RATIO, row, cas_mps * (1 / _SPEED_STEP_MPS))


@kernel
def sound_speed_mps(altitude_m: float) -> float:
    kelvin = _SEA_LEVEL_K - _LAPSE_K_PER_M * min(altitude_m, _TROPOPAUSE_M)
    return math.sqrt(1.4 * _GAS_CONSTANT * kelvin)


@kernel
def wind_at(wind: Array, time_s: float, height_m: float) -> tuple[float, float]:
    """East and north components. The table holds them as one complex number."""
    vector = _bilinear(wind, time_s * (1 / WIND_PERIOD_S), height_m * (1 / WIND_BAND_M))
    return vector.real, vector.imag


@kernel
def ground_speed_mps(
    tas_mps: float, east: float, north: float, wind_east_mps: float, wind_north_mps: float
) -> float:
    """Speed along the unit track (east, north), with the nose turned into the crosswind."""
    tailwind = wind_east_mps * east + wind_north_mps * north
    crosswind = wind_east_mps * north - wind_north_mps * east
    return max(tailwind + math.sqrt(max(tas_mps**2 - crosswind**2, 0.0)), 0.25 * tas_mps)


@kernel
def turned_right(east: float, north: float, angle_rad: float) -> tuple[float, float]:
    """A unit vector after a clockwise turn of at most about 15 degrees."""
    square = angle_rad * angle_rad
    sine, cosine = angle_rad * (1 - square * (1 / 6)), 1 - square * (0.5 - square * (1 / 24))
    east, north = east * cosine + north * sine, north * cosine - east * sine
    renormal = 1.5 - 0.5 * (east * east + north * north)
    return east * renormal, north * renormal
