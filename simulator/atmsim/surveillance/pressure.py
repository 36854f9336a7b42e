"""Pressure altitude: what an altimeter shows if it is set to 1013.25 hPa, as transponders are."""

from typing import Protocol

import numpy as np

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.records import one_record, record_type

SEA_LEVEL_K = 288.15

_STANDARD_HPA = 1013.25
_METRES_A_HPA = 8.32  # At sea level in the standard atmosphere.
_TRANSITION_LAYER_M = 1500.0
_LOWEST_TRANSITION_HEIGHT_M = 900.0  # Above the airport, however high that is.

_SETTINGS = record_type(ground_m=float, transition_m=float, period_s=float)


class Atmosphere(Protocol):
    """The weather that an altimeter feels, from time 0 on, at even steps of time."""

    qnh_hpa: Array
    temperature_offset_k: Array


class PressureAltitude:
    """Shifts altitudes by the day's QNH, and stretches heights in cold air.

    High flights keep to flight levels, which are pressure altitudes already. So the error grows
    only up to the transition altitude, and fades out in a layer above it.
    """

    def __init__(
        self, atmosphere: Atmosphere, period_s: int, ground_m: float, transition_altitude_m: float
    ) -> None:
        self._atmosphere = atmosphere
        transition_m = max(transition_altitude_m, ground_m + _LOWEST_TRANSITION_HEIGHT_M)
        self._settings = one_record(
            _SETTINGS, ground_m=ground_m, transition_m=transition_m, period_s=period_s
        )

    def __call__(self, reports: Array, keys: Array) -> Array:
        air = self._atmosphere
        _shift_reports(reports, self._settings, air.qnh_hpa, air.temperature_offset_k)
        return reports

    def of(self, truth: Array) -> Array:
        """The pressure altitudes of TRUTH rows."""
        air = self._atmosphere
        return _pressure_altitudes_m(truth, self._settings, air.qnh_hpa, air.temperature_offset_k)


@kernel
def _shift_reports(reports: Array, settings: Array, qnh_hpa: Array, offsets_k: Array) -> None:
    for report in reports:
        error_m, error_a_metre = _error(report, settings[0], qnh_hpa, offsets_k)
        report.z_m += error_m
        report.climb_mps *= 1 + error_a_metre


@kernel
def _pressure_altitudes_m(truth: Array, settings: Array, qnh_hpa: Array, offsets_k: Array) -> Array:
    altitudes_m = np.empty(len(truth))
    for index, row in enumerate(truth):
        error_m, _ = _error(row, settings[0], qnh_hpa, offsets_k)
        altitudes_m[index] = row.z_m + error_m
    return altitudes_m


@subroutine
def _error(row: Record, settings: Record, qnh_hpa: Array, offsets_k: Array) -> tuple[float, float]:
    """The pressure altitude less the true one, and how much that grows with each metre of climb."""
    above_transition_m = row.z_m - settings.transition_m
    if above_transition_m >= _TRANSITION_LAYER_M:
        return 0.0, 0.0
    steps = row.time_s / settings.period_s
    offset_k = _between(offsets_k, steps)
    stretch = -offset_k / (SEA_LEVEL_K + offset_k)
    height_m = min(row.z_m, settings.transition_m) - settings.ground_m
    error_m = _METRES_A_HPA * (_STANDARD_HPA - _between(qnh_hpa, steps)) + stretch * height_m
    if above_transition_m <= 0:
        return error_m, stretch
    error_a_metre = -error_m / _TRANSITION_LAYER_M
    return error_m + error_a_metre * above_transition_m, error_a_metre


@subroutine
def _between(values: Array, steps: float) -> float:
    step = int(steps)
    value: float = values[step] + (values[step + 1] - values[step]) * (steps - step)
    return value
