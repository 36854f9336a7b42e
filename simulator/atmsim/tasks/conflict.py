"""Conflict: will one flight enter the other's protection zone within the look-ahead?"""

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.scenario.scoring import Tasks
from atmsim.tasks.base import Counter, Counts, Histogram, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.features import COMMON, PLAN, REPORT, instant_points
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth
from atmsim.units import FT, NM

_ALERT_AT = 0.5
_LEAST_PROBABILITY = 1e-6  # Log loss is capped at that of being this sure, and wrong.
_SCORE_BINS, _BINS_PER_LOGIT = 2048, 70


class Conflict(Task):
    name, baseline, headline = "conflict", "conflict.cpa", "brier"
    groups = (*COMMON, REPORT.of_other(), PLAN.of_other())
    expected = "a probability from 0 to 1"

    def __init__(self, settings: Tasks, context: Context) -> None:
        super().__init__(settings, context)
        self.delay_s = context.lookahead_s  # For entries too, or a learner would see them first.

    def ask(self, picture: Picture) -> Table:
        from scipy.spatial import KDTree

        settings, reports = self.settings.conflict, picture.reports.rows
        instants_s = picture.instants(settings.period_s)
        seen = picture.snapshots(instants_s)
        is_high = (reports["altitude_m"] > settings.above_ft * FT) & ~reports["onground"]
        seen = take(seen, is_high[seen["report"]])
        tree = KDTree(instant_points(picture, seen, instants_s))
        pairs = tree.query_pairs(settings.nearby_nm * NM, output_type="ndarray")
        own, other = pairs[np.lexsort(pairs.T[::-1])].T

        latest = take(reports, seen["report"])
        age_s = seen["time_s"] - latest["time_s"]
        axes = ("x_m", "east_mps"), ("y_m", "north_mps"), ("altitude_m", "vertical_rate_mps")
        now_m = np.stack([latest[place] + latest[rate] * age_s for place, rate in axes], axis=1)
        asked = take(seen, own) | {
            "other": seen["flight"][other],
            "other_report": seen["report"][other],
        }
        return take(asked, self.context.zone.distance(now_m[other] - now_m[own]) >= 1)

    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table:
        """The pair is followed, between the seconds too, for as long as both flights last."""
        states, times_s = truth.states, asked["time_s"]
        own, other = (
            states.latest(asked[side], times_s, within_s=0) for side in ("flight", "other")
        )
        known = (own >= 0) & (other >= 0)
        own, other, left = own[known], other[known], states.rows_after()
        steps = np.minimum(np.minimum(left[own], left[other]), self.context.lookahead_s)
        enters = np.full(len(known), np.nan)
        enters[known] = (
            self.context.zone.least_path_distance(truth.positions_m(), own, other, steps) < 1
        )
        return {"value": enters, "known": known}

    def encode(self, value: ArrayLike) -> Array:
        probability = super().encode(value)
        return np.where((probability >= 0) & (probability <= 1), probability, np.nan)

    def decode(self, value: Array) -> Array:
        return value.astype(bool)

    def counter(self) -> Counter:
        return _count

    def metrics(self, sums: Table) -> Table:
        entries, others = sums["entries"].sum(axis=1), sums["others"].sum(axis=1)
        total = entries + others
        ranked_below = sums["others"].cumsum(axis=1) - sums["others"] / 2
        unknowable = np.full(
            len(total), np.nan
        )  # Controllers' intent is hidden in terminal traffic.
        return {
            "accuracy": 1 - (sums["false_alarms"] + sums["misses"]) / total,
            "false_alarm_rate": sums["false_alarms"] / others,
            "miss_rate": sums["misses"] / entries,
            "brier": sums["squared"] / total,
            "log_loss": sums["log_loss"] / total,
            "roc_auc": (sums["entries"] * ranked_below).sum(axis=1) / (entries * others),
            "brier_floor": unknowable,
            "accuracy_ceiling": unknowable,
            "zone_entry_rate": entries / total,
        }


def _count(asked: Table, labels: Table, answers: Table) -> Counts:
    enters, probability = labels["value"] == 1, answers["value"]
    alerts, bounded = (
        probability >= _ALERT_AT,
        np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY),
    )
    bins = np.floor(np.log(bounded / (1 - bounded)) * _BINS_PER_LOGIT) + _SCORE_BINS // 2
    return {
        "false_alarms": alerts & ~enters,
        "misses": enters & ~alerts,
        "squared": (probability - enters) ** 2,
        "log_loss": -np.log(np.where(enters, bounded, 1 - bounded)),
        "entries": Histogram(bins, _SCORE_BINS, enters),
        "others": Histogram(bins, _SCORE_BINS, ~enters),
    }
