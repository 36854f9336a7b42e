"""Surveillance as a chain of stages: a scan takes exact reports, and each stage degrades them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from atmsim.compiled import Array
from atmsim.records import one_record
from atmsim.scenario.environment import Sensors
from atmsim.surveillance import sensor_model
from atmsim.surveillance.sensor_model import ERRORS, REPORT
from atmsim.units import FPM, FT, KT


class SensorStage(Protocol):
    """One way in which reports differ from the truth."""

    def __call__(self, reports: Array, keys: Array) -> Array:
        """Change or leave out some of the next REPORT rows, which are in order of time.

        `keys` has the key of each flight's random numbers. The result must not depend on how the
        rows are divided between calls.
        """


@dataclass(frozen=True)
class Dropout:
    """Loses a share of the reports."""

    share: float

    def __call__(self, reports: Array, keys: Array) -> Array:
        return reports[: sensor_model.drop_some(reports, keys, self.share)]


class MeasurementErrors:
    """Adds noise to position and velocity, along and across the track."""

    def __init__(self, sensors: Sensors) -> None:
        self._errors = one_record(
            ERRORS,
            along_m=sensors.along_sd_m,
            across_m=sensors.across_sd_m,
            altitude_m=sensors.altitude_sd_ft * FT,
            speed_mps=sensors.groundspeed_sd_kt * KT,
            speed_bias_mps=sensors.groundspeed_bias_sd_kt * KT,
            track_rad=math.radians(sensors.track_sd_deg),
            climb_mps=sensors.vertical_rate_sd_fpm * FPM,
        )

    def __call__(self, reports: Array, keys: Array) -> Array:
        sensor_model.add_errors(reports, keys, self._errors)
        return reports


@dataclass(frozen=True)
class Quantisation:
    """Rounds altitude and vertical rate to the steps in which they are sent."""

    altitude_step_m: float
    climb_step_mps: float

    def __call__(self, reports: Array, keys: Array) -> Array:
        sensor_model.quantise(reports, self.altitude_step_m, self.climb_step_mps)
        return reports


def sensor_stages(sensors: Sensors) -> list[SensorStage]:
    """The chain that a scenario's `sensors` section describes."""
    return [
        Dropout(float(sensors.dropout_share)),
        MeasurementErrors(sensors),
        Quantisation(sensors.altitude_step_ft * FT, sensors.vertical_rate_step_fpm * FPM),
    ]


class Surveillance:
    """Turns the true states of a run's flights into reports."""

    def __init__(self, sensors: Sensors, keys: Array) -> None:
        self.stages: Sequence[SensorStage] = sensor_stages(sensors)
        self._period_s = sensors.period_s
        self._keys = keys

    def reports(self, truth: Array) -> Array:
        """The REPORT rows for the next rows of truth, which are in order of time."""
        reports = np.empty(len(truth), REPORT)
        reports = reports[: sensor_model.scan(truth, self._keys, self._period_s, reports)]
        for stage in self.stages:
            reports = stage(reports, self._keys)
        return reports
