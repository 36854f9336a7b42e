"""Scores of a probability of zone entry."""

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import Histogram
from atmsim.tasks.columns import Table
from atmsim.units import HOUR

ALERT_AT = 0.5
_LEAST_PROBABILITY = 1e-6  # Log loss is capped at that of being this sure, and wrong.
_SCORE_BINS, _BINS_PER_LOGIT = 2048, 70
_ROC_POINTS, _RELIABILITY_BINS = 128, 10


def count(labels: Table, answers: Table) -> dict[str, Array | Histogram]:
    enters, probability = labels["value"] == 1, answers["value"]
    alerts = probability >= ALERT_AT
    bounded = np.clip(probability, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    bins = np.floor(np.log(bounded / (1 - bounded)) * _BINS_PER_LOGIT) + _SCORE_BINS // 2
    tenths = probability * _RELIABILITY_BINS
    counts: dict[str, Array | Histogram] = {
        "false_alarms": alerts & ~enters,
        "misses": enters & ~alerts,
        "squared": (probability - enters) ** 2,
        "log_loss": -np.log(np.where(enters, bounded, 1 - bounded)),
        "by_score": Histogram(2 * bins + enters, 2 * _SCORE_BINS),
        "by_tenth": Histogram(
            2 * np.minimum(np.floor(tenths), _RELIABILITY_BINS - 1) + enters, 2 * _RELIABILITY_BINS
        ),
        "said_by_tenth": Histogram(tenths, _RELIABILITY_BINS, probability),
    }
    if (true := labels.get("probability")) is not None:
        counts |= {
            "least_squared": (true - enters) ** 2,
            "least_errors": (true >= ALERT_AT) != enters,
        }
    return counts


def metrics(sums: Table) -> Table:
    """The best possible scores need the true probability, and the last five need traffic."""
    others_by_score, entries_by_score = sums["by_score"][:, 0::2], sums["by_score"][:, 1::2]
    entries, others = entries_by_score.sum(axis=1), others_by_score.sum(axis=1)
    total, ranked_below = entries + others, others_by_score.cumsum(axis=1) - others_by_score / 2

    def of(name: str) -> Array:
        return sums.get(name, np.full(len(total), np.nan))

    unasked = of("events") - of("events_asked")
    return {
        "accuracy": 1 - (sums["false_alarms"] + sums["misses"]) / total,
        "false_alarm_rate": sums["false_alarms"] / others,
        "miss_rate": (sums["misses"] + np.nan_to_num(unasked)) / (entries + np.nan_to_num(unasked)),
        "brier": sums["squared"] / total,
        "log_loss": sums["log_loss"] / total,
        "roc_auc": (entries_by_score * ranked_below).sum(axis=1) / (entries * others),
        "brier_floor": of("least_squared") / total,
        "accuracy_ceiling": 1 - of("least_errors") / total,
        "zone_entry_rate": entries / total,
        "entries_per_flight_hour": of("events") / of("seconds_aloft") * HOUR,
        "unasked_entry_rate": unasked / of("events"),
        "unwarned_entry_rate": 1 - of("events_warned") / of("events"),
        "false_alerts_per_flight_hour": of("false_alerts") / of("seconds_aloft") * HOUR,
        "warning_time_s": of("warning_s") / of("events_warned"),
    }


def curves(sums: Table) -> dict[str, dict[str, list[float]]]:
    """The ROC curve, from the highest threshold down, and the reliability curve."""
    found = {}
    by_score = sums["by_score"].reshape(_ROC_POINTS, -1, 2).sum(axis=1)[::-1]
    if by_score.sum(axis=0).all():
        rates = np.vstack(
            [[0, 0], by_score[by_score.any(axis=1)].cumsum(axis=0) / by_score.sum(axis=0)]
        )
        found["roc"] = {"false_alarm_rate": rates[:, 0], "hit_rate": rates[:, 1]}
    by_tenth = sums["by_tenth"].reshape(-1, 2)
    used, counts = by_tenth.any(axis=1), by_tenth.sum(axis=1)
    found["reliability"] = {
        "predicted": sums["said_by_tenth"][used] / counts[used],
        "observed": by_tenth[used, 1] / counts[used],
        "questions": counts[used],
    }
    return {
        name: {axis: values.round(6).tolist() for axis, values in curve.items()}
        for name, curve in found.items()
    }
