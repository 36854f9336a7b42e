"""Scores of a predicted time to landing. All but `mae_all_s` are of the questions at entry."""

import numpy as np

from atmsim.compiled import Array
from atmsim.tasks.base import Counts, Curves, Histogram
from atmsim.tasks.columns import Table
from atmsim.units import MINUTE

_PAPERS_FEATURES = 17  # The same for every plug-in, so that adjusted R² ranks as R² does.
_QUANTILE_OF_PART = {"low": 0.1, "value": 0.5, "high": 0.9}

# Times fall into bins of log(1 + seconds), each 0.4 % wide.
_BINS = 3000
_BINS_PER_LOG_UNIT = 250
_BINS_PER_CURVE_POINT = 25


def count(asked: Table, labels: Table, answers: Table) -> Counts:
    """What each question adds to the sums from which the metrics come."""
    label_s = labels["value"]
    error_s = answers["value"] - label_s
    at_entry = asked["at_entry"]
    has_interval = ~np.isnan(answers["low"])
    entry_counts = {
        "entries": 1,
        "error": error_s,
        "absolute": abs(error_s),
        "squared": error_s**2,
        "within": abs(error_s) <= MINUTE,
        "label": label_s,
        "label_squared": label_s**2,
        "intervals": has_interval,
        "covered": (answers["low"] <= label_s) & (label_s <= answers["high"]),
        "pinball": np.where(has_interval, _pinball_loss_s(label_s, answers), 0),
    }
    counts: dict[str, Array | Histogram] = {
        name: np.where(at_entry, values, 0) for name, values in entry_counts.items()
    }
    counts["errors"] = Histogram(_bin_of(abs(error_s)), _BINS, at_entry)
    label_bins = _bin_of(np.maximum(label_s, 0))
    counts["labels"] = Histogram(label_bins, _BINS, at_entry)
    counts["label_sums"] = Histogram(label_bins, _BINS, np.where(at_entry, label_s, 0))
    counts["questions"] = np.ones(len(error_s))
    counts["absolute_all"] = abs(error_s)
    return counts


def _pinball_loss_s(label_s: Array, answers: Table) -> Array:
    """The mean loss of an answer's three quantiles.

    The quantile q costs q for each second that it is too early, and 1 - q for each that it is too
    late, so the true quantile has the least expected loss.
    """
    losses_s = []
    for part, quantile in _QUANTILE_OF_PART.items():
        early_s = label_s - answers[part]
        losses_s.append(np.maximum(quantile * early_s, (quantile - 1) * early_s))
    mean_s: Array = np.mean(losses_s, axis=0)
    return mean_s


def metrics(sums: Table) -> Table:
    """The metrics of each resample."""
    entries = sums["entries"]
    mse_s2 = sums["squared"] / entries
    variance_s2 = sums["label_squared"] / entries - (sums["label"] / entries) ** 2
    freedom = np.where(entries > _PAPERS_FEATURES + 1, entries - _PAPERS_FEATURES - 1, np.nan)
    cumulative = sums["errors"].cumsum(axis=1)

    def error_quantile_s(share: float) -> Array:
        bins = (cumulative < share * entries[:, None]).sum(axis=1)
        return np.where(entries > 0, _seconds_of(bins + 0.5), np.nan)

    return {
        "mae_s": sums["absolute"] / entries,
        "rmse_s": np.sqrt(mse_s2),
        "mse_min2": mse_s2 / MINUTE**2,
        "adjusted_r2": 1 - mse_s2 / variance_s2 * (entries - 1) / freedom,
        "median_s": error_quantile_s(0.5),
        "p95_s": error_quantile_s(0.95),
        "within_60s": sums["within"] / entries,
        "coverage_80": sums["covered"] / sums["intervals"],
        "pinball_s": sums["pinball"] / sums["intervals"],
        "bias_s": sums["error"] / entries,
        "mae_all_s": sums["absolute_all"] / sums["questions"],
        "constant_mae_s": _error_of_median_s(sums["labels"], sums["label_sums"]) / entries,
    }


def _error_of_median_s(counts: Array, sums_s: Array) -> Array:
    """The total error of the best constant answer, which is the median label.

    Each label is taken at the mean of its bin. That can only understate the error, and only in
    the median's own bin, so no constant does better than this.
    """
    median_bins = (counts.cumsum(axis=1) < counts.sum(axis=1, keepdims=True) / 2).sum(axis=1)
    resamples = np.arange(len(counts))
    median_s = sums_s[resamples, median_bins] / counts[resamples, median_bins]
    error_s: Array = abs(sums_s - counts * median_s[:, None]).sum(axis=1)
    return error_s


def curves(sums: Table) -> Curves:
    """The share of arrivals whose error at entry is within each number of seconds."""
    counts = sums["errors"].reshape(-1, _BINS_PER_CURVE_POINT).sum(axis=1)
    used = np.flatnonzero(counts)
    errors_s = _seconds_of((used + 1) * _BINS_PER_CURVE_POINT)
    shares = counts[used].cumsum() / max(counts.sum(), 1)
    curve = {"error_s": errors_s.round(1).tolist(), "share": shares.round(6).tolist()}
    return {"cumulative_error": curve}


def _bin_of(seconds: Array) -> Array:
    bins: Array = np.log1p(seconds) * _BINS_PER_LOG_UNIT
    return bins


def _seconds_of(bins: Array) -> Array:
    seconds: Array = np.expm1(bins / _BINS_PER_LOG_UNIT)
    return seconds
