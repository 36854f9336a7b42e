"""The style in which arrivals fly: their speeds, their descents, and how much both wander.

No key of a scenario can be read off a track directly, because the wind, the traffic and the sensor
all leave their mark too. So each key has a measure that grows with it, and is corrected until the
twin's tracks give the same measure as the real ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from atmsim.calibration.speeds import SpeedProfile
from atmsim.calibration.tracks import STEP_S, Track
from atmsim.compiled import Array
from atmsim.units import KT, MINUTE, NM

_FINAL_M = 10 * NM
_SLOWING_FROM_M = 16 * NM
_STEEP_GRADIENT = 0.07
_HIGH_ABOVE_M = 1500.0
_LEVEL_FLIGHT_MPS = 1.0
_SHORTEST_LEVEL_OFF_S = 20.0
_WINDOW_POINTS = int(2 * MINUTE / STEP_S)
_LARGEST_CORRECTION = 1.8

# Crews slow in a few large steps, and flatten their descent for each.
_SLOWING_AT_NM = np.array([34, 19, 12.5, 7.5])
_SLOWED_BY_NM = np.array([25, 14.5, 9, 5])
_FIRST_SPEEDS_KT = (250, 215, 180, 160)


def level_altitudes_m(track: Track) -> Array:
    """Its altitudes at the points at which it flies level."""
    return np.asarray(track.altitude_m[abs(track.climb_mps) < _LEVEL_FLIGHT_MPS / 2])


def enters_descending(track: Track) -> bool:
    return bool(track.climb_mps[1] < -_LEVEL_FLIGHT_MPS)


def _descent(track: Track) -> Track:
    """The part from the start of its descent to the final approach."""
    first = int((track.climb_mps[:-1] < -_LEVEL_FLIGHT_MPS).argmax())
    end = int((track.to_go_m > _FINAL_M).sum())
    return track.part(slice(first, max(end, first + 2)))


def _gradient(track: Track) -> float:
    """Its typical gradient while it descends. That of the whole way depends only on the entry."""
    descent = _descent(track)
    is_descending = descent.climb_mps < -_LEVEL_FLIGHT_MPS
    if not is_descending.any():
        return np.nan
    return -float(np.median(_gradients(descent)[is_descending]))


def _gradients(track: Track) -> Array:
    return np.asarray(track.climb_mps / np.maximum(abs(track.velocity_mps), 1))


def _gradient_variation(track: Track) -> float:
    """The typical spread of its gradient within two minutes of descent."""
    gradients = _gradients(_descent(track))
    if len(gradients) < _WINDOW_POINTS:
        return np.nan
    windows = np.lib.stride_tricks.sliding_window_view(gradients, _WINDOW_POINTS)
    return float(np.median(windows.std(axis=1)))


def _lowness(track: Track) -> float:
    """How far it is under a steep descent, where flights level off to slow down."""
    altitude_m = np.interp(track.length_m - _SLOWING_FROM_M, track.flown_m, track.altitude_m)
    return float(track.altitude_m[-1] + _STEEP_GRADIENT * _SLOWING_FROM_M - altitude_m)


def _levels_off(track: Track) -> float:
    """1 if it flies level during its descent, while it is still high, and else 0."""
    descent = _descent(track)
    is_high = descent.altitude_m > track.altitude_m[-1] + _HIGH_ABOVE_M
    level_s = STEP_S * (is_high & (abs(descent.climb_mps) < _LEVEL_FLIGHT_MPS)).sum()
    return float(level_s >= _SHORTEST_LEVEL_OFF_S)


def _wander(values: Array, apart_s: float) -> float:
    """How far a value typically lies from the line between those this long before and after."""
    lag = int(apart_s / STEP_S)
    if len(values) <= 2 * lag:
        return np.nan
    return float(np.median(abs(values[: -2 * lag] - 2 * values[lag:-lag] + values[2 * lag :])))


def _speed_wander(track: Track) -> float:
    return _wander(abs(track.velocity_mps), 25)


def _wander_on_final(track: Track) -> float:
    is_on_final = (track.to_go_m < 7 * NM) & (track.to_go_m > 1.5 * NM)
    return _wander(track.climb_mps[is_on_final], 10)


def _landing_speed(track: Track) -> float:
    return float(np.interp(track.length_m - 2 * NM, track.flown_m, abs(track.velocity_mps)))


class Setting(NamedTuple):
    """A key of a scenario, and the measure of one track by which it is fitted."""

    section: str
    key: str
    measure: Callable[[Track], float]
    first: float
    lowest: float
    highest: float
    power: float = 1.0
    """The key is multiplied by this power of the ratio of the real measure to the twin's."""


SETTINGS = (
    Setting("control", "descent_deg", _gradient, 2.5, 1.8, 3.3),
    Setting("control", "descent_variation", _gradient_variation, 1.0, 0.1, 2.0),
    Setting("control", "early_descent_nm", _lowness, 3.0, 0.5, 8.0, power=3.0),
    Setting("control", "stepped_share", _levels_off, 0.3, 0.01, 1.0),
    Setting("motion", "wind_error_sd_mps", _speed_wander, 1.5, 0.2, 4.0, power=1.5),
    Setting("motion", "eddy_sd_mps", _wander_on_final, 1.0, 0.05, 2.0),
    Setting("unknown type", "approach_speed_kt", _landing_speed, 138.0, 110.0, 160.0),
)


@dataclass(frozen=True)
class Style:
    """A value for each of `SETTINGS`, and the calibrated airspeeds of the speed schedule."""

    values: tuple[float, ...] = tuple(setting.first for setting in SETTINGS)
    speeds_kt: tuple[float, ...] = _FIRST_SPEEDS_KT

    def keys(self, section: str) -> dict[str, float]:
        """The keys that it sets in one section of a scenario."""
        return {
            setting.key: round(value, 2)
            for setting, value in zip(SETTINGS, self.values, strict=True)
            if setting.section == section
        }

    def speed_profile(self, factor: float) -> SpeedProfile:
        """Its speeds, times a factor."""
        speeds_kt = [round(factor * speed_kt) for speed_kt in self.speeds_kt]
        schedule = tuple(zip(_SLOWING_AT_NM.tolist(), speeds_kt, strict=True))
        return SpeedProfile(max(speeds_kt[0], 250), schedule)

    def corrected(self, real: Sequence[Track], flown: Sequence[Track]) -> "Style":
        """A style that is nearer to the real tracks than this one, which gave the flown ones."""
        values = []
        for setting, value in zip(SETTINGS, self.values, strict=True):
            ratio = (_mean_measure(setting, real) / _mean_measure(setting, flown)) ** setting.power
            ratio = np.clip(
                np.nan_to_num(ratio, nan=1), 1 / _LARGEST_CORRECTION, _LARGEST_CORRECTION
            )
            values.append(float(np.clip(value * ratio, setting.lowest, setting.highest)))
        too_slow_kt = np.nan_to_num(_ground_speeds_kt(real) - _ground_speeds_kt(flown))
        speeds_kt = np.clip(self.speeds_kt + 0.8 * too_slow_kt, 140, 310)
        return Style(tuple(values), tuple(np.minimum.accumulate(speeds_kt).tolist()))


def _mean_measure(setting: Setting, tracks: Sequence[Track]) -> float:
    """The mean over the tracks, with the odd ones pulled in. NaN if none can be measured."""
    measures = np.array([setting.measure(track) for track in tracks])
    measures = measures[np.isfinite(measures)]
    if not len(measures):
        return np.nan
    lowest, highest = np.quantile(measures, (0.05, 0.95))
    return max(float(np.clip(measures, lowest, highest).mean()), 1e-9)


def _ground_speeds_kt(tracks: Sequence[Track]) -> Array:
    """The median ground speed after each slowing of the schedule. NaN if that is before entry."""
    to_go_m = _SLOWED_BY_NM * NM
    speeds_mps = [
        np.interp(track.length_m - to_go_m, track.flown_m, abs(track.velocity_mps), left=np.nan)
        for track in tracks
    ]
    medians_mps = pl.DataFrame(np.array(speeds_mps), orient="row").fill_nan(None).median()
    return np.asarray(medians_mps.to_numpy()[0] / KT)
