"""Approach time: how long until the flight crosses the threshold?"""

import math
from typing import Any

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import Counter, Counts, Histogram, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.features import COMMON, Group
from atmsim.tasks.picture import ENTRY_STATE, Picture
from atmsim.tasks.truth import Truth
from atmsim.units import DAY, HOUR, MINUTE

_PAPERS_FEATURES = 17  # The same for every plug-in, so that adjusted R² ranks as R² does.
_ERROR_BINS, _BINS_PER_E = 3000, 250  # Bins of log(1 + error), each 0.4 % wide.
_BINS_A_POINT = 25


def _entry(picture: Picture, asked: Table) -> Table:
    entry_s = picture.of_flights("entry_s", asked["flight"])
    return {
        "entry_time_s": entry_s,
        "entry_hour": entry_s % DAY / HOUR,
        "since_entry_s": asked["time_s"] - entry_s,
        **{name: picture.of_flights(name, asked["flight"]) for name in ("entry_fix", *ENTRY_STATE)},
    }


def _traffic_counts(picture: Picture, asked: Table) -> Table:
    flights, times_s = picture.flights, asked["time_s"]

    def passed(event_s: Array) -> Array:
        return np.searchsorted(np.sort(event_s), times_s, side="right")

    instants_s, landings_s = np.unique(times_s), flights["landing_s"][flights["entry_s"] > 0]
    around = picture.snapshots(instants_s)
    is_departure = picture.of_flights("kind", around["flight"]) == "departure"
    has_left = picture.of_flights("takeoff_s", around["flight"]) <= around["time_s"]
    seen_s = around["time_s"][is_departure & has_left]
    return {
        "arrivals_inside": passed(flights["entry_s"]) - passed(landings_s) - 1,
        "departures_inside": passed(seen_s) - np.searchsorted(seen_s, times_s),
    }


_ENTRY_COLUMNS = (
    "entry_time_s",
    "entry_hour",
    "since_entry_s",
    "entry_fix",
    *ENTRY_STATE,
)


class Approach(Task):
    name, baseline, headline = "approach", "approach.nominal", "mae_s"
    learned_baseline = "approach.median"
    needs = frozenset[str]()
    tolerance = 0.05
    groups = (
        *COMMON,
        Group(_ENTRY_COLUMNS, _entry),
        Group(("arrivals_inside", "departures_inside"), _traffic_counts),
    )

    def ask(self, picture: Picture) -> Table:
        period_s = self.settings.approach.period_s
        inside = take(picture.flights, ~np.isnan(picture.flights["entry_s"]))
        first = np.maximum(np.ceil((picture.start_s - inside["entry_s"]) / period_s), 0)
        number = first[:, None] + np.arange(
            math.ceil((picture.until_s - picture.start_s) / period_s)
        )
        times_s = inside["entry_s"][:, None] + number * period_s
        is_due = (times_s < picture.until_s) & ~(inside["landing_s"][:, None] <= times_s)
        if self.settings.approach.at_entry_only:
            is_due &= number == 0
        asked = {
            "time_s": times_s[is_due],
            "flight": inside["number"][np.nonzero(is_due)[0]],
            "at_entry": number[is_due] == 0,
        }
        # However old its last report is, a flight that has entered is asked about.
        asked["report"] = picture.reports.latest(asked["flight"], asked["time_s"], DAY)
        order = np.argsort(asked["time_s"], kind="stable")
        return take(asked, order[asked["report"][order] >= 0])

    def is_mature(self, asked: Table, picture: Picture) -> Array:
        landing_s, end_s = (
            picture.of_flights(name, asked["flight"]) for name in ("landing_s", "end_s")
        )
        mature: Array = ~np.isnan(np.fmin(landing_s, end_s))
        return mature

    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table:
        remaining_s = picture.of_flights("landing_s", asked["flight"]) - asked["time_s"]
        return {"value": remaining_s, "known": ~np.isnan(remaining_s)}

    def counter(self) -> Counter:
        return _count

    def metrics(self, sums: Table) -> Table:
        n = sums["entries"]
        mse_s2 = sums["squared"] / n
        variance = sums["label_squared"] / n - (sums["label"] / n) ** 2
        freedom = np.where(n > _PAPERS_FEATURES + 1, n - _PAPERS_FEATURES - 1, np.nan)
        so_far = sums["errors"].cumsum(axis=1)

        def quantile_s(share: float) -> Array:
            bins = (so_far < share * n[:, None]).sum(axis=1)
            return np.where(n > 0, np.expm1((bins + 0.5) / _BINS_PER_E), np.nan)

        return {
            "mae_s": sums["absolute"] / n,
            "rmse_s": np.sqrt(mse_s2),
            "mse_min2": mse_s2 / MINUTE**2,
            "adjusted_r2": 1 - mse_s2 / variance * (n - 1) / freedom,
            "median_s": quantile_s(0.5),
            "p95_s": quantile_s(0.95),
            "within_60s": sums["within"] / n,
            "coverage_80": sums["covered"] / sums["intervals"],
            "bias_s": sums["error"] / n,
            "mae_all_s": sums["absolute_all"] / sums["questions"],
        }

    def curves(self, sums: Table) -> dict[str, dict[str, list[float]]]:
        counts = sums["errors"].reshape(-1, _BINS_A_POINT).sum(axis=1)
        (used,) = np.nonzero(counts)
        errors_s = np.expm1((used + 1) * _BINS_A_POINT / _BINS_PER_E)
        shares = counts[used].cumsum() / max(counts.sum(), 1)
        return {
            "cumulative_error": {
                "error_s": errors_s.round(1).tolist(),
                "share": shares.round(6).tolist(),
            }
        }

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        extra = {"at_entry": asked["at_entry"], "low": answers["low"], "high": answers["high"]}
        return super().stored(asked, labels, answers) | extra


def _count(asked: Table, labels: Table, answers: Table) -> Counts:
    label_s = labels["value"]
    error_s = answers["value"] - labels["value"]
    at_entry = asked["at_entry"]
    of_entries = {
        "entries": 1,
        "error": error_s,
        "absolute": abs(error_s),
        "squared": error_s**2,
        "within": abs(error_s) <= MINUTE,
        "label": label_s,
        "label_squared": label_s**2,
        "intervals": ~np.isnan(answers["low"]),
        "covered": (answers["low"] <= label_s) & (label_s <= answers["high"]),
    }
    return {
        **{name: values * at_entry for name, values in of_entries.items()},
        "errors": Histogram(np.log1p(abs(error_s)) * _BINS_PER_E, _ERROR_BINS, at_entry),
        "questions": np.ones(len(error_s)),
        "absolute_all": abs(error_s),
    }
