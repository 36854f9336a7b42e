"""The figures that describe a run's traffic."""

from typing import Any

import polars as pl

from atmsim.datasets.tables import APPROACH_S


def summarise(flights: pl.DataFrame) -> dict[str, Any]:
    """Counts and times from a `flights` table. Each name says how runs add up (see `manifest`)."""
    is_arrival = pl.col("kind") == "arrival"
    outside_s = pl.col("outside_wait_s").filter(is_arrival)
    figures = flights.select(
        arrivals=is_arrival.sum(),
        departures=(pl.col("kind") == "departure").sum(),
        enroute=(pl.col("kind") == "enroute").sum(),
        approach_mean_s=APPROACH_S.mean(),
        approach_sd_s=APPROACH_S.std(),
        delay_mean_s=pl.col("delay_s").mean(),
        delay_max_s=pl.col("delay_s").max(),
        held=(pl.col("holding_s") > 0).sum(),
        outside_wait_mean_s=outside_s.mean(),
        outside_wait_max_s=outside_s.max(),
        runway_wait_mean_s=pl.col("runway_wait_s")
        .filter(pl.col("takeoff_time").is_not_null())
        .mean(),
        go_arounds=pl.col("go_arounds").sum(),
        fuel_kg=pl.col("fuel_kg").sum(),
        co2_kg=pl.col("co2_kg").sum(),
    )
    return figures.select(pl.all().round(1)).row(0, named=True)


def summarise_separation(losses: pl.DataFrame) -> dict[str, Any]:
    """The pairs in a `separation` table, and how many of them were both controlled."""
    pairs = losses.select("flight_id", "other_flight_id", "controlled").unique()
    pairs = pairs.sort("flight_id", "other_flight_id")
    return {
        "separation_losses": [list(pair) for pair in pairs.drop("controlled").rows()],
        "controlled_separation_losses": pairs["controlled"].sum(),
    }
