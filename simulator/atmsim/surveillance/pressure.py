"""Pressure altitude: what an altimeter shows if it is set to 1013.25 hPa, as transponders are."""

from collections.abc import Callable

import numpy as np

from atmsim.compiled import Array, Record, kernel, subroutine

_STANDARD_HPA = 1013.25
_METRES_A_HPA = 8.32  # At sea level in the standard atmosphere.
_TRANSITION_LAYER_M = 1500.0


class PressureAltitude:
    """Shifts altitudes by the day's QNH.

    High flights keep to flight levels, which are pressure altitudes already. So the shift is whole
    up to the transition altitude, and fades out in a layer above it.
    """

    def __init__(
        self, transition_altitude_m: float, qnh_hpa: Callable[[], Array], qnh_period_s: int
    ) -> None:
        """`qnh_hpa` returns the QNH from time 0 on, at steps of `qnh_period_s`."""
        self._top_m = transition_altitude_m + _TRANSITION_LAYER_M
        self._qnh_hpa = qnh_hpa
        self._qnh_period_s = qnh_period_s

    def __call__(self, reports: Array, keys: Array) -> Array:
        _shift_reports(reports, self._top_m, self._qnh_hpa(), self._qnh_period_s)
        return reports

    def of(self, truth: Array) -> Array:
        """The pressure altitudes of TRUTH rows."""
        return _pressure_altitudes_m(truth, self._top_m, self._qnh_hpa(), self._qnh_period_s)


@kernel
def _shift_reports(reports: Array, top_m: float, qnh_hpa: Array, period_s: int) -> None:
    for report in reports:
        shift_m = _whole_shift_m(report, qnh_hpa, period_s)
        share = _share_of_shift(report, top_m)
        report.z_m += share * shift_m
        if 0 < share < 1:
            report.climb_mps *= 1 - shift_m / _TRANSITION_LAYER_M


@kernel
def _pressure_altitudes_m(truth: Array, top_m: float, qnh_hpa: Array, period_s: int) -> Array:
    altitudes_m = np.empty(len(truth))
    for index, row in enumerate(truth):
        shift_m = _share_of_shift(row, top_m) * _whole_shift_m(row, qnh_hpa, period_s)
        altitudes_m[index] = row.z_m + shift_m
    return altitudes_m


@subroutine
def _whole_shift_m(row: Record, qnh_hpa: Array, period_s: int) -> float:
    steps = row.time_s / period_s
    step = int(steps)
    now_hpa: float = qnh_hpa[step] + (qnh_hpa[step + 1] - qnh_hpa[step]) * (steps - step)
    return _METRES_A_HPA * (_STANDARD_HPA - now_hpa)


@subroutine
def _share_of_shift(row: Record, top_m: float) -> float:
    share: float = min(max((top_m - row.z_m) / _TRANSITION_LAYER_M, 0.0), 1.0)
    return share
