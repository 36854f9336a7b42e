"""Surveillance as a chain of stages: a scan takes exact reports, and each stage degrades them."""

import math
from collections.abc import Iterator, Sequence

from atmsim.compiled import Array
from atmsim.scenario.sensors import Sensors
from atmsim.surveillance.coverage import Dropout, LowCoverage, Scan
from atmsim.surveillance.faults import Outliers, StaleValues, withhold_velocity
from atmsim.surveillance.measurement import (
    MeasurementErrors,
    Quantisation,
    RadarErrors,
    TimingErrors,
)
from atmsim.surveillance.pressure import PressureAltitude
from atmsim.surveillance.reports import SensorStage
from atmsim.units import FPM, FT


class Surveillance:
    """Turns the true states of a run's flights into reports, as its `sensors` section says."""

    def __init__(
        self, sensors: Sensors, keys: Array, runways: Array, pressure_altitude: PressureAltitude
    ) -> None:
        """`keys` has the key of each flight's random numbers, and `runways` RUNWAY records."""
        self.stages: Sequence[SensorStage] = list(
            _stages(sensors, len(keys), runways, pressure_altitude)
        )
        self._scan = Scan(sensors, len(keys))
        self._keys = keys

    def reports(self, truth: Array) -> Array:
        """The REPORT rows for the next rows of truth, which are in order of time."""
        reports = self._scan(truth, self._keys)
        for stage in self.stages:
            reports = stage(reports, self._keys)
        return reports

    def forget(self, flights: slice) -> None:
        """These numbers now belong to other flights. A stage that remembers has this method too."""
        for stage in (self._scan, *self.stages):
            if hasattr(stage, "forget"):
                stage.forget(flights)


def _stages(
    sensors: Sensors, flight_count: int, runways: Array, pressure_altitude: PressureAltitude
) -> Iterator[SensorStage]:
    """A stage that would change nothing is left out."""
    yield Dropout(sensors.dropout_share)
    if sensors.low_dropout_share and len(runways):
        yield LowCoverage(sensors, runways, flight_count)
    if sensors.pressure_altitude:
        yield pressure_altitude
    if sensors.timing_sd_s or sensors.late_share:
        yield TimingErrors(sensors.timing_sd_s, sensors.late_share, sensors.late_mean_s)
    yield MeasurementErrors(sensors)
    if sensors.range_sd_m or sensors.azimuth_sd_deg:
        yield RadarErrors(sensors.range_sd_m, math.radians(sensors.azimuth_sd_deg))
    if sensors.stale_position_share or sensors.stale_velocity_share:
        yield StaleValues(sensors, flight_count)
    if sensors.position_outlier_share or sensors.altitude_outlier_share:
        yield Outliers(sensors, flight_count)
    yield Quantisation(
        sensors.position_step_m, sensors.altitude_step_ft * FT, sensors.vertical_rate_step_fpm * FPM
    )
    if not sensors.reports_velocity:
        yield withhold_velocity
