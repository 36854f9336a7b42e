"""Velocities for the flights of a sensor that reports only positions."""

import math

import numpy as np

from atmsim.compiled import Array, kernel
from atmsim.records import grown
from atmsim.surveillance.reports import REPORT
from atmsim.world.kernels.records import NONE


class VelocityEstimator:
    """Takes each flight's velocity from its last two positions. Until it has two, it is at rest."""

    def __init__(self) -> None:
        self._last = np.zeros(0, REPORT)

    def fill_in(self, flights: Array) -> None:
        """Replace the velocities that are NaN in these FLIGHT_STATE rows."""
        known = len(self._last)
        needed = int(flights["flight"].max(initial=0)) + 1
        if needed > known:
            self._last = grown(self._last, 2 * needed)
            self._last["time_s"][known:] = NONE
        _fill_in(flights, self._last)

    def forget(self, flights: slice) -> None:
        """These numbers now belong to other flights."""
        self._last["time_s"][flights] = NONE


@kernel
def _fill_in(flights: Array, last_reports: Array) -> None:
    for flight in flights:
        if not math.isnan(flight.east_mps):
            continue
        last = last_reports[flight.flight]
        if last.time_s == NONE:
            last.east_mps = last.north_mps = last.climb_mps = 0.0
        elif flight.time_s > last.time_s:
            seconds = flight.time_s - last.time_s
            last.east_mps = (flight.x_m - last.x_m) / seconds
            last.north_mps = (flight.y_m - last.y_m) / seconds
            last.climb_mps = (flight.z_m - last.z_m) / seconds
        last.time_s = flight.time_s
        last.x_m = flight.x_m
        last.y_m = flight.y_m
        last.z_m = flight.z_m
        flight.east_mps = last.east_mps
        flight.north_mps = last.north_mps
        flight.climb_mps = last.climb_mps
