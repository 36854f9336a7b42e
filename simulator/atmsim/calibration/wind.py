"""The wind aloft, from how the ground speeds of entries depend on their tracks.

Airspeeds are taken to be alike from all directions. Where they are not, the difference passes for
a steady wind, which is the same in every period and so does no harm.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d
from scipy.stats import rice

from atmsim.compiled import Array
from atmsim.scenario.environment import SURFACE_SHARE, ObservedWind
from atmsim.units import HOUR
from atmsim.world.kernels.air import speed_ratio

_SMOOTHED_OVER_H, _FEWEST_ENTRIES, _DAYS_FOR_A_CYCLE = 2.0, 20, 7
_USUAL_CAS_MPS, _WIDEST_SD_MPS = 135.0, 15.0


@dataclass(frozen=True)
class Wind:
    height_m: float
    hours_s: Array
    velocity_mps: Array
    """For each hour, as north + i east."""

    def at(self, times_s: Array) -> Array:
        return np.asarray(np.interp(times_s, self.hours_s, self.velocity_mps))

    def observed(self) -> list[ObservedWind]:
        return [
            ObservedWind(
                time=datetime.fromtimestamp(time_s, UTC),
                height_m=self.height_m,
                **_stated(velocity),
            )
            for time_s, velocity in zip(self.hours_s, self.velocity_mps, strict=True)
        ]

    def climate(self, entry_s: Array) -> dict[str, Any]:
        """A `weather` section with the mean, spread and persistence that these flights met."""
        met = self.at(entry_s)
        mean, variance = met.mean(), max(met.var(), 1e-6)
        later = ((self.at(entry_s + 12 * HOUR) - mean) * (met - mean).conj()).real.mean() / variance
        # The surface wind decides the runway, so its direction counts.
        surface = _stated(SURFACE_SHARE * mean)
        surface["sd_mps"] = round(SURFACE_SHARE * float(np.sqrt(variance / 2)), 1)
        # Capacity goes by the wind's speed, so it is the mean and spread of that which must match.
        speed_mps, sd_mps = _rice(float(abs(met).mean()), float(abs(met).std()))
        mean = speed_mps * np.exp(1j * np.angle(mean))
        return {
            "surface_wind": surface,
            "winds_aloft": [
                {"height_m": self.height_m, **_stated(mean), "sd_mps": round(sd_mps, 1)}
            ],
            "persistence_h": round(float(-12 / np.log(np.clip(later, 0.01, 0.85)))),
        }


def _rice(mean_mps: float, sd_mps: float) -> tuple[float, float]:
    """The steady wind and the spread of each component, whose speed has this mean and spread."""
    ratios = np.linspace(0, 12, 121)
    means, variances = rice.stats(ratios)
    misses = abs(np.sqrt(variances) * mean_mps - means * sd_mps)
    best = np.where(mean_mps / means <= _WIDEST_SD_MPS, misses, np.inf).argmin()
    return float(ratios[best] * mean_mps / means[best]), float(mean_mps / means[best])


def _stated(velocity_mps: complex) -> dict[str, float]:
    return {
        "from_deg": round(float(np.angle(-velocity_mps, deg=True)) % 360),
        "speed_mps": round(min(abs(complex(velocity_mps)), 65), 1),
    }


def _ratios(log: pl.DataFrame) -> Array:
    altitudes_m = log["altitude_m"].fill_null(log["altitude_m"].median() or 3000)
    return np.array([speed_ratio(each, _USUAL_CAS_MPS) for each in altitudes_m])


def estimated_wind(log: pl.DataFrame, field_m: float) -> Wind:
    """Calm, if too few entries have a speed and a track."""
    hours_s = np.arange(log["entry_s"][0] // HOUR, log["entry_s"][-1] // HOUR + 2) * HOUR
    known = log.drop_nulls(["speed_mps", "track_deg", "altitude_m"])
    if len(known) < _FEWEST_ENTRIES:
        return Wind(3000, hours_s, np.zeros(len(hours_s), complex))
    track_rad, speeds_mps = np.radians(known["track_deg"].to_numpy()), known["speed_mps"].to_numpy()
    design = np.c_[np.cos(track_rad), np.sin(track_rad), _ratios(known)]
    doubts = np.diag([1.0, 1.0, 10.0])  # Each hour leans on the whole period by this many flights.
    usual = np.linalg.solve(
        design.T @ design + doubts, design.T @ speeds_mps + doubts @ [0, 0, _USUAL_CAS_MPS]
    )
    surprises_mps = np.clip(speeds_mps - design @ usual, -45, 45)
    hours = np.rint((known["entry_s"].to_numpy() - hours_s[0]) / HOUR).astype(int)
    sums = np.zeros((len(hours_s), 3, 4))
    np.add.at(sums, hours, design[:, :, None] * np.c_[design, surprises_mps][:, None])
    # With little traffic it takes longer to see the wind from enough sides.
    sd_h = float(np.clip(8 * len(hours_s) / len(known), _SMOOTHED_OVER_H, 8))
    sums = gaussian_filter1d(sums, sd_h, axis=0, mode="constant") * sd_h * np.sqrt(2 * np.pi)
    north, east, _ = (usual + np.linalg.solve(sums[..., :3] + doubts / 3, sums[..., 3:])[..., 0]).T
    height_m = np.clip(np.median(known["altitude_m"]) - field_m, 1000, 9000)
    return Wind(round(float(height_m), -2), hours_s, _without_daily_cycle(north + 1j * east, hours))


def _without_daily_cycle(hourly_mps: Array, hours: Array) -> Array:
    """The wind aloft has hardly any, so what there is comes from who flies at each hour."""
    if len(hourly_mps) < 24 * _DAYS_FOR_A_CYCLE:
        return hourly_mps
    usual_mps = np.array([hourly_mps[hour::24].mean() for hour in range(24)])
    return np.asarray(
        hourly_mps - np.resize(usual_mps - usual_mps[hours % 24].mean(), len(hourly_mps))
    )


def airspeeds_mps(log: pl.DataFrame, wind: Wind) -> Array:
    """Calibrated, at entry. NaN where the ground speed or the track is unknown."""
    velocity = log["speed_mps"].to_numpy() * np.exp(1j * np.radians(log["track_deg"].to_numpy()))
    return np.asarray(abs(velocity - wind.at(log["entry_s"].to_numpy())) / _ratios(log))
