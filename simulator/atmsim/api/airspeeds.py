"""True and calibrated airspeed in the standard atmosphere. Clearances give the calibrated one.

>>> tas_mps = true_airspeed_mps(140.0, altitude_m=10_000)
>>> round(float(tas_mps))
229
>>> round(float(calibrated_airspeed_mps(tas_mps, altitude_m=10_000)), 6)
140.0
"""

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import Array
from atmsim.units import G

GAS_CONSTANT = 287.05287
SEA_LEVEL_K = 288.15
LAPSE_K_PER_M = 0.0065
TROPOPAUSE_M = 11_000.0


def true_airspeed_mps(cas_mps: ArrayLike, altitude_m: ArrayLike) -> Array:
    """The true airspeed of a calibrated one."""
    pressure_ratio = _pressure_ratio(altitude_m)
    impact_ratio = (1 + 0.2 * np.square(cas_mps) / (1.4 * GAS_CONSTANT * SEA_LEVEL_K)) ** 3.5 - 1
    mach = np.sqrt(5 * ((impact_ratio / pressure_ratio + 1) ** (1 / 3.5) - 1))
    tas_mps: Array = mach * speed_of_sound_mps(altitude_m)
    return tas_mps


def calibrated_airspeed_mps(tas_mps: ArrayLike, altitude_m: ArrayLike) -> Array:
    """The calibrated airspeed of a true one."""
    pressure_ratio = _pressure_ratio(altitude_m)
    mach = tas_mps / speed_of_sound_mps(altitude_m)
    impact_ratio = pressure_ratio * ((1 + 0.2 * mach**2) ** 3.5 - 1)
    cas_mps: Array = speed_of_sound_mps(0) * np.sqrt(5 * ((impact_ratio + 1) ** (1 / 3.5) - 1))
    return cas_mps


def speed_of_sound_mps(altitude_m: ArrayLike) -> Array:
    """The true airspeed of Mach 1."""
    speed_mps: Array = np.sqrt(1.4 * GAS_CONSTANT * _kelvin(altitude_m))
    return speed_mps


def _kelvin(altitude_m: ArrayLike) -> Array:
    kelvin: Array = SEA_LEVEL_K - LAPSE_K_PER_M * np.minimum(altitude_m, TROPOPAUSE_M)
    return kelvin


def _pressure_ratio(altitude_m: ArrayLike) -> Array:
    """The pressure, as a share of that at sea level."""
    kelvin = _kelvin(altitude_m)
    ratio: Array = (kelvin / SEA_LEVEL_K) ** (G / GAS_CONSTANT / LAPSE_K_PER_M)
    above_tropopause_m = np.maximum(np.subtract(altitude_m, TROPOPAUSE_M), 0)
    ratio *= np.exp(-G * above_tropopause_m / GAS_CONSTANT / kelvin)
    return ratio
