"""Real arrivals beside simulated ones."""

from typing import Any

import numpy as np
import polars as pl

from atmsim.calibration.log import APPROACH_TIMES, number_inside
from atmsim.compiled import Array


def landings(flights: pl.DataFrame) -> pl.DataFrame:
    """From a flights table, the columns of an arrival log that are compared."""
    return flights.drop_nulls(["entry_time", "landing_time"]).select(
        "flight_id", "runway", **APPROACH_TIMES
    )


def gaps_s(log: pl.DataFrame) -> Array:
    """Between landings on one runway."""
    landing_s = pl.col("entry_s") + pl.col("flight_s")
    return (
        log.sort(landing_s)
        .select(landing_s.diff().over("runway").drop_nulls())
        .to_series()
        .to_numpy()
    )


def inside(log: pl.DataFrame) -> Array:
    return number_inside(log["entry_s"].to_numpy(), log["flight_s"].to_numpy())


def figures(log: pl.DataFrame, real: pl.DataFrame) -> dict[str, Any]:
    from scipy.stats import wasserstein_distance

    times_s, others = log["flight_s"].to_numpy(), inside(log)
    return {
        "flight_time_mean_s": float(times_s.mean()),
        "flight_time_sd_s": float(times_s.std()),
        "wasserstein_s": float(wasserstein_distance(times_s, real["flight_s"].to_numpy())),
        "correlation_with_inside": float(np.corrcoef(others, times_s)[0, 1])
        if others.std()
        else None,
        "median_gap_s": float(np.median(gaps_s(log))),
    }
