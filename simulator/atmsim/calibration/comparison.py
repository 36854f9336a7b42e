"""The statistics by which simulated arrivals are compared with real ones."""

from typing import Any

import numpy as np
import polars as pl

from atmsim.calibration.arrival_log import APPROACH_TIMES, LANDING_S, number_inside
from atmsim.compiled import Array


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
    """Figures that sum up `log`, with the distance of its flight times from the `real` ones."""
    from scipy.stats import wasserstein_distance

    flight_s = log["flight_s"].to_numpy()
    inside = inside_at_entry(log)
    correlation = float(np.corrcoef(inside, flight_s)[0, 1]) if inside.std() else None
    return {
        "flight_time_mean_s": float(flight_s.mean()),
        "flight_time_sd_s": float(flight_s.std()),
        "wasserstein_s": float(wasserstein_distance(flight_s, real["flight_s"].to_numpy())),
        "correlation_with_inside": correlation,
        "median_gap_s": float(np.median(landing_gaps_s(log))),
    }
