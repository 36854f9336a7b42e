"""A twin's demand: a daily timetable, how closely flights keep to it, and how days differ."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from atmsim.compiled import Array
from atmsim.units import DAY, MINUTE

_FLIGHTS_FOR_QUARTER_HOURS = 1500
_LARGEST_DAY_TO_DAY_SD = 0.3


def covered_days(local_s: Array) -> Array:
    """The days, counted from 1970, that seem fully recorded: they have half the usual traffic."""
    days, counts = np.unique(local_s // DAY, return_counts=True)
    return np.asarray(days[counts >= np.median(counts) / 2])


class Timetable:
    """The mean number of flights in each slot of the day, from their local times.

    A slot is a quarter of an hour, or an hour if there are few flights. Only `days` are counted.
    """

    def __init__(self, local_s: Array, days: Array) -> None:
        self.days = days
        local_s = local_s[np.isin(local_s // DAY, self.days)]
        self._slot_count = 96 if len(local_s) >= _FLIGHTS_FOR_QUARTER_HOURS else 24
        slots = (local_s % DAY * self._slot_count // DAY).astype(int)
        self._mean_counts = np.bincount(slots, minlength=self._slot_count) / len(self.days)

        _, daily_totals = np.unique(local_s // DAY, return_counts=True)
        # The simulator rounds each slot's flights at random, which already spreads the totals.
        fractions = self._mean_counts % 1
        rounding_variance = (fractions * (1 - fractions)).sum()
        variance = max(daily_totals.var() - rounding_variance, 0)
        relative_sd = np.sqrt(variance) / daily_totals.mean()
        self.day_to_day_sd = round(float(min(relative_sd, _LARGEST_DAY_TO_DAY_SD)), 3)

    def flow_section(self, punctuality_sd_min: float) -> dict[str, Any]:
        """An entry of a scenario's `demand.flows`, without its `stream_shares`."""
        per_hour = self._scheduled_counts(punctuality_sd_min) * self._slot_count / 24
        return {
            "per_hour": per_hour.round(2).tolist(),
            "punctuality_sd_min": punctuality_sd_min,
        }

    def draw_entries_s(self, punctuality_sd_min: float, seed: int) -> Array:
        """Sorted local times of entry on the covered days, drawn as the simulator draws them."""
        generator = np.random.default_rng(seed)
        normals = generator.standard_normal((len(self.days), 1))
        day_factors = 1 + self.day_to_day_sd * (normals - normals.mean())
        expected = self._scheduled_counts(punctuality_sd_min) * day_factors
        counts = np.maximum(expected + generator.random(expected.shape), 0).astype(int)
        all_slots = self.days[:, None] * self._slot_count + np.arange(self._slot_count)
        slots = np.repeat(all_slots, counts.ravel())
        scheduled_s = (slots + generator.random(len(slots))) * DAY / self._slot_count
        lateness_s = generator.normal(0, punctuality_sd_min * MINUTE, len(slots))
        return np.sort(scheduled_s + lateness_s)

    def _scheduled_counts(self, punctuality_sd_min: float) -> Array:
        """The counts that become the recorded ones once lateness has flattened their peaks.

        This is a Richardson-Lucy deconvolution.
        """
        sd_slots = punctuality_sd_min * MINUTE * self._slot_count / DAY + 1e-6
        counts = self._mean_counts.copy()
        for _ in range(10):
            blurred = gaussian_filter1d(counts, sd_slots, mode="wrap") + 1e-9
            counts *= gaussian_filter1d(self._mean_counts / blurred, sd_slots, mode="wrap")
        return np.asarray(counts)
