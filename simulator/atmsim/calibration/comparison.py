"""The statistics by which simulated arrivals are compared with real ones."""

from typing import Any

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import APPROACH_TIMES, LANDING_S, number_inside
from atmsim.compiled import Array

_LONGEST_GAP_S = 400.0


def landings(flights: pl.DataFrame) -> pl.DataFrame:
    """A short arrival log, with only the columns that are compared, from a `flights` table."""
    landed = flights.drop_nulls(["entry_time", "landing_time"])
    return landed.select("flight_id", "runway", **APPROACH_TIMES)


def landing_gaps_s(log: pl.DataFrame) -> Array:
    """The times between successive landings on the same runway."""
    gaps_s = LANDING_S.diff().over("runway").drop_nulls()
    return log.sort(LANDING_S).select(gaps_s).to_series().to_numpy()


def inside_at_entry(log: pl.DataFrame) -> Array:
    """For each arrival, how many others are between entry and landing when it enters."""
    return number_inside(log["entry_s"].to_numpy(), log["flight_s"].to_numpy())


def arrival_statistics(log: pl.DataFrame, real: pl.DataFrame) -> dict[str, Any]:
    """Figures that sum up `log`, with the distances of its times and gaps from the `real` ones."""
    from scipy.stats import wasserstein_distance

    flight_s = log["flight_s"].to_numpy()
    gaps_s = landing_gaps_s(log)
    real_gaps_s = landing_gaps_s(real)
    inside = inside_at_entry(log)
    correlation = float(np.corrcoef(inside, flight_s)[0, 1]) if inside.std() else None
    return {
        "flight_time_mean_s": float(flight_s.mean()),
        "flight_time_sd_s": float(flight_s.std()),
        "wasserstein_s": float(wasserstein_distance(flight_s, real["flight_s"].to_numpy())),
        "correlation_with_inside": correlation,
        "shortest_tenth_of_gaps_s": float(np.quantile(gaps_s, 0.1)),
        "median_gap_s": float(np.median(gaps_s)),
        "share_of_gaps_under_100_s": float((gaps_s < 100).mean()),
        "gap_wasserstein_s": float(wasserstein_distance(_capped(gaps_s), _capped(real_gaps_s))),
    }


def _capped(gaps_s: Array) -> Array:
    """Long gaps count as equal, or the nights would outweigh all the others."""
    return np.minimum(gaps_s, _LONGEST_GAP_S)
