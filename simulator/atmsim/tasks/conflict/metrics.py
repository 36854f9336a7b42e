"""Scores of a probability of zone entry, over all traffic and over each kind of it.

Every count is kept for free flight and for controlled traffic apart. A pair is controlled if
both of its flights are.
"""

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import Curves, Histogram
from atmsim.tasks.columns import Table
from atmsim.units import HOUR

ALERT_AT = 0.5
TRAFFIC_KINDS = {"free": "free flight", "controlled": "controlled traffic"}
"""The suffix and the name of each kind. As an index, False is the first and True the second."""

_METRICS_OF_EACH_KIND = (
    "brier",
    "constant_brier",
    "average_precision",
    "zone_entry_rate",
    "zone_entries",
    "unasked_entry_rate",
    "unwarned_entry_rate",
    "false_alerts_per_flight_hour",
    "warning_time_s",
)
_LEAST_PROBABILITY = 1e-6  # Log loss is capped at that of being this sure, and wrong.
_SCORE_BINS = 2048
_BINS_PER_LOGIT = 70
_ROC_POINTS = 128
_RELIABILITY_BINS = 10


def by_kind(is_controlled: Array, weights: Array) -> Histogram:
    """A count that is summed for each kind of traffic apart."""
    return Histogram(is_controlled, len(TRAFFIC_KINDS), weights)


def count(asked: Table, labels: Table, answers: Table) -> dict[str, Histogram]:
    """What each question adds to the sums that need no knowledge of whole entries."""
    is_controlled = asked["is_controlled"]
    enters = labels["value"] == 1
    probability = answers["value"]
    alerts = probability >= ALERT_AT
    bounded = np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    weights = {
        "false_alarms": alerts & ~enters,
        "misses": enters & ~alerts,
        "squared": (probability - enters) ** 2,
        "log_loss": -np.log(np.where(enters, bounded, 1 - bounded)),
    }
    if "probability" in labels:
        weights["least_squared"] = (labels["probability"] - enters) ** 2
        weights["least_errors"] = (labels["probability"] >= ALERT_AT) != enters
    counts = {name: by_kind(is_controlled, values) for name, values in weights.items()}

    def in_bins(bins: Array, size: int, weights: Array | None = None) -> Histogram:
        """Its sums have the shape (kinds, size, 2), where the last axis is the label."""
        cells = (np.where(is_controlled, size, 0) + bins) * 2 + enters
        return Histogram(cells, len(TRAFFIC_KINDS) * size * 2, weights)

    logits = np.log(bounded / (1 - bounded))
    score_bins = np.floor(logits * _BINS_PER_LOGIT) + _SCORE_BINS // 2
    tenths = np.minimum(np.floor(probability * _RELIABILITY_BINS), _RELIABILITY_BINS - 1)
    counts["by_score"] = in_bins(score_bins, _SCORE_BINS)
    counts["by_tenth"] = in_bins(tenths, _RELIABILITY_BINS)
    counts["said_by_tenth"] = in_bins(tenths, _RELIABILITY_BINS, probability)
    return counts


def metrics(sums: Table) -> Table:
    """The metrics over all traffic, and then the main ones for each kind, as `brier@free`."""
    resamples = len(sums["squared"])
    by_kind = {name: each.reshape(resamples, len(TRAFFIC_KINDS), -1) for name, each in sums.items()}
    found = _metrics({name: each.sum(axis=1) for name, each in by_kind.items()})
    for index, kind in enumerate(TRAFFIC_KINDS):
        own = _metrics({name: each[:, index] for name, each in by_kind.items()})
        found |= {f"{name}@{kind}": own[name] for name in _METRICS_OF_EACH_KIND}
    return found


def _metrics(sums: Table) -> Table:
    """The best possible scores need the true probability, and those of entries need traffic."""
    resamples = len(sums["squared"])
    by_score = sums["by_score"].reshape(resamples, _SCORE_BINS, 2)
    by_score = by_score[:, by_score.sum(axis=0).any(axis=1)]
    negatives_by_score = by_score[..., 0]
    positives_by_score = by_score[..., 1]
    negatives = negatives_by_score.sum(axis=1)
    positives = positives_by_score.sum(axis=1)
    questions = positives + negatives
    base_rate = positives / questions
    ranked_below = negatives_by_score.cumsum(axis=1) - negatives_by_score / 2

    def total(name: str) -> Array:
        return sums[name][:, 0] if name in sums else np.full(resamples, np.nan)

    entries = total("entries")
    unasked = entries - total("entries_asked")
    extra_misses = np.nan_to_num(unasked)
    flight_hours = total("seconds_aloft") / HOUR
    return {
        "accuracy": 1 - (total("false_alarms") + total("misses")) / questions,
        "false_alarm_rate": total("false_alarms") / negatives,
        "miss_rate": (total("misses") + extra_misses) / (positives + extra_misses),
        "brier": total("squared") / questions,
        "log_loss": total("log_loss") / questions,
        "roc_auc": (positives_by_score * ranked_below).sum(axis=1) / (positives * negatives),
        "average_precision": _average_precision(positives_by_score, negatives_by_score),
        "constant_brier": base_rate * (1 - base_rate),
        "brier_floor": total("least_squared") / questions,
        "accuracy_ceiling": 1 - total("least_errors") / questions,
        "zone_entry_rate": base_rate,
        "zone_entries": entries,
        "entries_per_flight_hour": entries / flight_hours,
        "unasked_entry_rate": unasked / entries,
        "unwarned_entry_rate": 1 - total("entries_warned") / entries,
        "false_alerts_per_flight_hour": total("false_alerts") / flight_hours,
        "warning_time_s": total("warning_s") / total("entries_warned"),
    }


def _average_precision(positives_by_score: Array, negatives_by_score: Array) -> Array:
    """The mean, over the positive questions, of the precision at each one's own score."""
    positives = positives_by_score[:, ::-1]
    hits = positives.cumsum(axis=1)
    alerts = hits + negatives_by_score[:, ::-1].cumsum(axis=1)
    precision = hits / np.maximum(alerts, 1)
    average: Array = (positives * precision).sum(axis=1) / positives.sum(axis=1)
    return average


def curves(sums: Table) -> Curves:
    """The ROC curve, from the highest threshold down, and the reliability curve."""

    def over_all_traffic(name: str, bins: int) -> Array:
        merged: Array = sums[name].reshape(len(TRAFFIC_KINDS), bins, -1, 2).sum(axis=(0, 2))
        return merged

    found = {}
    by_score = over_all_traffic("by_score", _ROC_POINTS)[::-1]
    totals = by_score.sum(axis=0)
    if totals.all():
        rates = by_score[by_score.any(axis=1)].cumsum(axis=0) / totals
        rates = np.vstack([[0, 0], rates])
        found["roc"] = {"false_alarm_rate": rates[:, 0], "hit_rate": rates[:, 1]}

    by_tenth = over_all_traffic("by_tenth", _RELIABILITY_BINS)
    said = over_all_traffic("said_by_tenth", _RELIABILITY_BINS).sum(axis=1)
    used = by_tenth.any(axis=1)
    questions = by_tenth[used].sum(axis=1)
    found["reliability"] = {
        "predicted": said[used] / questions,
        "observed": by_tenth[used, 1] / questions,
        "questions": questions,
    }
    return {
        name: {axis: values.round(6).tolist() for axis, values in curve.items()}
        for name, curve in found.items()
    }
