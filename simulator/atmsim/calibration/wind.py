"""Estimate the wind aloft from how the ground speeds of entries depend on their tracks.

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

_FEWEST_ENTRIES = 20
_DEFAULT_HEIGHT_M = 3000
_USUAL_CAS_MPS = 135.0
_CALM_WEIGHT_A_FLIGHT = 0.25
_HOURLY_PRIOR_WEIGHTS = np.diag([1.0, 1.0, 10.0]) / 3
_LEAST_SMOOTHING_H = 2.0
_MOST_SMOOTHING_H = 8
_DAYS_TO_SEE_A_CYCLE = 7
# The most that a scenario's weather allows.
_STRONGEST_MPS = 65
_LARGEST_SD_MPS = 15.0
_LARGEST_SURFACE_SD_MPS = 8.0


@dataclass(frozen=True)
class HourlyWind:
    """The wind at one height above the field, for each hour of a period."""

    height_m: float
    hours_s: Array
    velocity_mps: Array
    """Where the air is going, as north + i east."""

    def at(self, times_s: Array) -> Array:
        """The velocity at these times."""
        return np.asarray(np.interp(times_s, self.hours_s, self.velocity_mps))

    def observations(self) -> list[ObservedWind]:
        """The rows of a scenario's `weather.observed`."""
        return [
            ObservedWind(
                time=datetime.fromtimestamp(time_s, UTC),
                height_m=self.height_m,
                **_direction_and_speed(velocity_mps),
            )
            for time_s, velocity_mps in zip(self.hours_s, self.velocity_mps, strict=True)
        ]

    def weather_section(self, entry_s: Array, sets_capacity: bool) -> dict[str, Any]:
        """A scenario's `weather`, with the mean, spread and persistence that these entries met.

        If the wind aloft `sets_capacity`, those of its speed are matched, and not of its velocity.
        """
        wind_mps = self.at(entry_s)
        mean_mps = wind_mps.mean()
        variance = max(wind_mps.var(), 1e-6)

        later_mps = self.at(entry_s + 12 * HOUR)
        covariance = ((later_mps - mean_mps) * (wind_mps - mean_mps).conj()).real.mean()
        correlation = np.clip(covariance / variance, 0.01, 0.85)

        # The surface wind decides the runway, so its direction counts.
        surface = _direction_and_speed(SURFACE_SHARE * mean_mps)
        surface_sd_mps = SURFACE_SHARE * float(np.sqrt(variance / 2))
        surface["sd_mps"] = round(min(surface_sd_mps, _LARGEST_SURFACE_SD_MPS), 1)

        steady_mps = abs(mean_mps)
        sd_mps = min(float(np.sqrt(variance / 2)), _LARGEST_SD_MPS)
        if sets_capacity:
            speeds_mps = abs(wind_mps)
            steady_mps, sd_mps = _fit_rice(float(speeds_mps.mean()), float(speeds_mps.std()))
        aloft = _direction_and_speed(steady_mps * np.exp(1j * np.angle(mean_mps)))
        aloft["sd_mps"] = round(sd_mps, 1)
        return {
            "surface_wind": surface,
            "winds_aloft": [{"height_m": self.height_m} | aloft],
            "persistence_h": round(float(-12 / np.log(correlation))),
        }


def estimate_wind(log: pl.DataFrame, field_elevation_m: float) -> HourlyWind:
    """The wind over an arrival log's period. It is calm if the entries cannot show it."""
    first_hour = log["entry_s"][0] // HOUR
    last_hour = log["entry_s"][-1] // HOUR + 1
    hours_s = np.arange(first_hour, last_hour + 1) * HOUR
    known = log.drop_nulls(["speed_mps", "track_deg", "altitude_m"])
    if len(known) < _FEWEST_ENTRIES:
        return HourlyWind(_DEFAULT_HEIGHT_M, hours_s, np.zeros(len(hours_s), complex))

    # A ground speed is linear in three unknowns: the wind to the north, to the east, and the
    # calibrated airspeed. First they are fitted to the whole period.
    track_rad = np.radians(known["track_deg"].to_numpy())
    speeds_mps = known["speed_mps"].to_numpy()
    design = np.column_stack([np.cos(track_rad), np.sin(track_rad), _airspeed_ratios(known)])
    # The prior counts as this many flights. However many enter from one side, they cannot tell
    # their airspeed from a steady wind, so the prior of no wind grows with them.
    calm_weight = 1 + _CALM_WEIGHT_A_FLIGHT * len(known)
    prior_weights = np.diag([calm_weight, calm_weight, 1.0])
    overall = np.linalg.solve(
        design.T @ design + prior_weights,
        design.T @ speeds_mps + prior_weights @ [0, 0, _USUAL_CAS_MPS],
    )

    # Then each hour's departure from that is fitted to the residuals of the hours around it.
    residuals_mps = np.clip(speeds_mps - design @ overall, -45, 45)
    hours = np.rint((known["entry_s"].to_numpy() - hours_s[0]) / HOUR).astype(int)
    products = design[:, :, None] * np.column_stack([design, residuals_mps])[:, None]
    sums = np.zeros((len(hours_s), 3, 4))  # Both sides of each hour's normal equations.
    np.add.at(sums, hours, products)
    # With little traffic it takes longer to see the wind from enough sides.
    sd_h = float(np.clip(8 * len(hours_s) / len(known), _LEAST_SMOOTHING_H, _MOST_SMOOTHING_H))
    sums = gaussian_filter1d(sums, sd_h, axis=0, mode="constant") * sd_h * np.sqrt(2 * np.pi)
    departures = np.linalg.solve(sums[..., :3] + _HOURLY_PRIOR_WEIGHTS, sums[..., 3:])[..., 0]
    north_mps, east_mps, _ = (overall + departures).T

    height_m = np.clip(np.median(known["altitude_m"]) - field_elevation_m, 1000, 9000)
    velocity_mps = _remove_daily_cycle(north_mps + 1j * east_mps, hours)
    return HourlyWind(round(float(height_m), -2), hours_s, velocity_mps)


def entry_airspeeds_mps(log: pl.DataFrame, wind: HourlyWind) -> Array:
    """Each arrival's calibrated airspeed at entry; NaN if its ground speed or track is unknown."""
    track_rad = np.radians(log["track_deg"].to_numpy())
    ground_velocity_mps = log["speed_mps"].to_numpy() * np.exp(1j * track_rad)
    true_airspeed_mps = abs(ground_velocity_mps - wind.at(log["entry_s"].to_numpy()))
    return np.asarray(true_airspeed_mps / _airspeed_ratios(log))


def _airspeed_ratios(log: pl.DataFrame) -> Array:
    """True over calibrated airspeed, at each entry's altitude."""
    usual_m = log["altitude_m"].median() or _DEFAULT_HEIGHT_M
    altitudes_m = log["altitude_m"].fill_null(usual_m)
    return np.array([speed_ratio(altitude_m, _USUAL_CAS_MPS) for altitude_m in altitudes_m])


def _remove_daily_cycle(hourly_mps: Array, entry_hours: Array) -> Array:
    """The wind aloft has hardly a daily cycle, so what shows comes from who flies at each hour."""
    if len(hourly_mps) < 24 * _DAYS_TO_SEE_A_CYCLE:
        return hourly_mps
    by_hour_mps = np.array([hourly_mps[hour::24].mean() for hour in range(24)])
    cycle_mps = by_hour_mps - by_hour_mps[entry_hours % 24].mean()
    return np.asarray(hourly_mps - np.resize(cycle_mps, len(hourly_mps)))


def _fit_rice(mean_speed_mps: float, speed_sd_mps: float) -> tuple[float, float]:
    """The steady wind, and the spread of each component, that give this distribution of speeds."""
    steady_over_sd = np.linspace(0, 12, 121)
    means, variances = rice.stats(steady_over_sd)
    misfits = abs(np.sqrt(variances) * mean_speed_mps - means * speed_sd_mps)
    sds_mps = mean_speed_mps / means
    best = np.where(sds_mps <= _LARGEST_SD_MPS, misfits, np.inf).argmin()
    return float(steady_over_sd[best] * mean_speed_mps / means[best]), float(sds_mps[best])


def _direction_and_speed(velocity_mps: complex) -> dict[str, float]:
    """A wind as a scenario states it."""
    return {
        "from_deg": round(float(np.angle(-velocity_mps, deg=True)) % 360),
        "speed_mps": round(min(abs(complex(velocity_mps)), _STRONGEST_MPS), 1),
    }
