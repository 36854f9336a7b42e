"""The API's conversions of airspeed as a table that kernels can read, and the wind triangle."""

import math

import numpy as np

from atmsim.api import kernel, true_airspeed_mps
from atmsim_predictors.enroute.records import Record

_ALTITUDE_STEP_M = 250.0
_SPEED_STEP_MPS = 10.0
_ALTITUDES_M = _ALTITUDE_STEP_M * np.arange(66)
_SPEEDS_MPS = _SPEED_STEP_MPS * np.arange(1, 27)
_RATIOS = true_airspeed_mps(_SPEEDS_MPS, _ALTITUDES_M[:, None]) / _SPEEDS_MPS


@kernel
def _true_over_calibrated(cas_mps: float, altitude_m: float) -> float:
    row = min(max(altitude_m / _ALTITUDE_STEP_M, 0.0), len(_ALTITUDES_M) - 1.001)
    column = min(max(cas_mps / _SPEED_STEP_MPS - 1, 0.0), len(_SPEEDS_MPS) - 1.001)
    ratio = 0.0
    for near_row in (int(row), int(row) + 1):
        for near_column in (int(column), int(column) + 1):
            weight = (1 - abs(row - near_row)) * (1 - abs(column - near_column))
            ratio += weight * _RATIOS[near_row, near_column]
    return ratio


@kernel
def true_mps(cas_mps: float, state: Record) -> float:
    """The true airspeed of a calibrated one, at the altitude of a FLIGHT_STATE."""
    if not math.isfinite(cas_mps + state.z_m):
        return math.nan
    return cas_mps * _true_over_calibrated(cas_mps, state.z_m)


@kernel
def allowed_cas_mps(tas_mps: float, state: Record) -> float:
    """The calibrated airspeed in the flight's envelope that is nearest to a true one."""
    cas_mps: float = state.planned_cas_mps
    for _ in range(3):
        cas_mps = tas_mps / _true_over_calibrated(cas_mps, state.z_m)
    allowed_mps: float = min(max(cas_mps, state.lowest_cas_mps), state.highest_cas_mps)
    return allowed_mps


@kernel
def heading_deg(east_mps: float, north_mps: float, state: Record) -> float:
    """The heading that gives this velocity over the ground, in the forecast wind."""
    heading_rad = math.atan2(east_mps - state.wind_east_mps, north_mps - state.wind_north_mps)
    return math.degrees(heading_rad) % 360
