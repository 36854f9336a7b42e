"""Demand: a daily timetable, how closely flights keep to it, and how whole days differ."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from atmsim.compiled import Array
from atmsim.units import DAY, MINUTE

PUNCTUALITIES_MIN = (0, 3, 6, 9, 12, 16, 20, 25, 35)
_FLIGHTS_FOR_QUARTERS = 1500


def covered_days(local_s: Array) -> Array:
    """Days with under half of the usual traffic are taken to be only partly recorded."""
    days, counts = np.unique(local_s // DAY, return_counts=True)
    return np.asarray(days[counts >= np.median(counts) / 2])


class Timetable:
    def __init__(self, local_s: Array) -> None:
        self.days = covered_days(local_s)
        local_s = local_s[np.isin(local_s // DAY, self.days)]
        self._parts = 96 if len(local_s) >= _FLIGHTS_FOR_QUARTERS else 24
        self._usual = np.bincount(
            (local_s % DAY * self._parts // DAY).astype(int), minlength=self._parts
        ) / len(self.days)
        totals = np.unique(local_s // DAY, return_counts=True)[1]
        # Rounding each part's flights at random spreads the totals too.
        variance = max(totals.var() - (self._usual % 1 * (1 - self._usual % 1)).sum(), 0)
        self.day_to_day_sd = round(float(min(np.sqrt(variance) / totals.mean(), 0.3)), 3)

    def flow(self, sd_min: float) -> dict[str, Any]:
        """Without its streams."""
        return {
            "per_hour": (self._scheduled(sd_min) * self._parts / 24).round(2).tolist(),
            "punctuality_sd_min": sd_min,
        }

    def drawn_s(self, sd_min: float, seed: int) -> Array:
        """Local times of entry on the covered days, in order, drawn as the engine draws them."""
        generator = np.random.default_rng(seed)
        factors = generator.standard_normal((len(self.days), 1))
        expected = self._scheduled(sd_min) * (1 + self.day_to_day_sd * (factors - factors.mean()))
        counts = np.maximum(expected + generator.random(expected.shape), 0).astype(int)
        parts = np.repeat(self.days[:, None] * self._parts + np.arange(self._parts), counts.ravel())
        times_s = (parts + generator.random(len(parts))) * DAY / self._parts
        return np.sort(times_s + generator.normal(0, sd_min * MINUTE, len(parts)))

    def _scheduled(self, sd_min: float) -> Array:
        """Lateness flattens the peaks, so they are sharpened first (Richardson-Lucy)."""
        counts, sd = self._usual.copy(), sd_min * MINUTE * self._parts / DAY + 1e-6
        for _ in range(10):
            blurred = gaussian_filter1d(counts, sd, mode="wrap") + 1e-9
            counts *= gaussian_filter1d(self._usual / blurred, sd, mode="wrap")
        return np.asarray(counts)
