"""Steps that the rows of every kind of table go through."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from atmsim.importing.findings import Findings
from atmsim.importing.times import EARLIEST_S, LATEST_S
from atmsim.units import EARTH_RADIUS_M, MINUTE

SILENCE_S = 10 * MINUTE
"""A longer silence ends a flight that has no id."""
TIME_S = pl.col("timestamp").dt.epoch("ms") / 1000
POSSIBLE = {
    "altitude": (-2000, 70_000),
    "groundspeed": (0, 1000),
    "track": (0, 360),
    "vertical_rate": (-20_000, 20_000),
}
"""The least and the greatest value of each field, in its stored unit."""


def with_missing_columns(rows: pl.DataFrame, dtype: Any, names: Sequence[str]) -> pl.DataFrame:
    """The rows with a null column for each of these names that they lack."""
    return rows.with_columns(pl.lit(None, dtype).alias(name) for name in names if name not in rows)


def drop_untimed(rows: pl.DataFrame, findings: Findings, names: Sequence[str]) -> pl.DataFrame:
    """Drop rows in which one of these times is missing or impossible."""
    rows = findings.drop(rows, "no time", pl.any_horizontal(pl.col(names).is_null()))
    is_possible = pl.col(names).dt.epoch("s").is_between(EARLIEST_S, LATEST_S)
    return findings.drop(rows, "impossible time", ~pl.all_horizontal(is_possible))


def blank_impossible(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Set impossible altitudes, speeds, tracks and vertical rates to null."""
    if "track" in rows and not (rows["track"].abs() > 180).any():  # From -180 to 180, then.
        rows = rows.with_columns(pl.col("track") % 360)
    for name, (least, most) in POSSIBLE.items():
        if name in rows:
            is_impossible = ~pl.col(name).is_between(least, most)
            rows = findings.blank(rows, name, f"impossible {name}", is_impossible)
    return rows


def usual_period_s(rows: pl.DataFrame) -> float:
    """The usual time between a flight's rows, which are sorted by `flight` and time."""
    steps_s = pl.col("timestamp").dt.epoch("ms").diff() / 1000
    within_flights_s = steps_s.filter(pl.col("flight").diff() == 0)
    return float(rows.select(within_flights_s.quantile(0.8)).item() or 1)


def step_m() -> pl.Expr:
    """The distance from the row before, along a great circle."""
    north = pl.col("latitude").radians()
    east = pl.col("longitude").radians()
    across = north.cos() * north.shift().cos() * (east.diff() / 2).sin() ** 2
    haversine = (north.diff() / 2).sin() ** 2 + across
    return 2 * EARTH_RADIUS_M * haversine.clip(0, 1).sqrt().arcsin()
