"""A dataset's arrivals, one a row, with their state at entry."""

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.datasets.tables import APPROACH_S
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.units import FT, KT

_STATE = ("latitude", "longitude", "altitude", "groundspeed", "track")
APPROACH_TIMES = {
    "entry_s": pl.col("entry_time").dt.epoch("ms") / 1000,
    "flight_s": APPROACH_S,
}


def arrival_log(dataset: Dataset, frame: LocalFrame) -> pl.DataFrame:
    """In order of entry. `flight_s` is the time from entry to landing."""
    flights = dataset.scan("flights").drop_nulls(["entry_time", "landing_time"]).collect()
    if flights.is_empty():
        reason = dataset.recording.skipped.get("approach") if dataset.recording else None
        raise InputError(
            f"{dataset.folder}: has no arrivals from entry to landing"
            + f": {reason}" * bool(reason)
        )
    at_entry = (
        dataset.scan("tracks")
        .join(flights.lazy().select("flight_id", "entry_time"), on="flight_id")
        .filter(pl.col("timestamp") <= pl.col("entry_time"))
        .group_by("flight_id")
        .agg(pl.col(_STATE).sort_by("timestamp").last().cast(pl.Float64))
    )
    log = flights.join(at_entry.collect(), on="flight_id", how="left").sort(
        "entry_time", "flight_id"
    )
    x_m, y_m = frame.to_local(log["latitude"].to_numpy(), log["longitude"].to_numpy())
    return log.select(
        *(
            "flight_id",
            "callsign",
            "airline",
            "typecode",
            "entry_fix",
            "runway",
            "latitude",
            "longitude",
        ),
        **APPROACH_TIMES,
        x_m=pl.Series(x_m, nan_to_null=True),
        y_m=pl.Series(y_m, nan_to_null=True),
        altitude_m=pl.col("altitude") * FT,
        speed_mps=pl.col("groundspeed") * KT,
        track_deg="track",
    )


def approach_reports(tracks: pl.LazyFrame, log: pl.DataFrame, frame: LocalFrame) -> pl.DataFrame:
    """These flights' reports from entry to landing, in order of time."""
    since_s = pl.col("timestamp").dt.epoch("ms") / 1000 - pl.col("entry_s")
    reports = (
        tracks.join(log.lazy().select("flight_id", "entry_s", "flight_s"), on="flight_id")
        .filter(since_s.is_between(0, pl.col("flight_s")))
        .sort("timestamp", "flight_id")
        .collect()
    )
    x_m, y_m = frame.to_local(reports["latitude"].to_numpy(), reports["longitude"].to_numpy())
    return reports.with_columns(x_m=x_m, y_m=y_m)


def located(log: pl.DataFrame, dataset: Dataset) -> pl.DataFrame:
    """Without the few that have no position."""
    if 2 * log["latitude"].count() < len(log):
        raise InputError(f"{dataset.folder}: most arrivals lack entry_latitude and entry_longitude")
    return log.drop_nulls("latitude")


def places_m(log: pl.DataFrame) -> Array:
    """As north + i east."""
    return np.asarray(log["y_m"].to_numpy() + 1j * log["x_m"].to_numpy())


def number_inside(entry_s: Array, flight_s: Array) -> Array:
    """How many others are between entry and landing when each enters."""
    entered, landed = (
        np.searchsorted(np.sort(each), entry_s, "right") for each in (entry_s, entry_s + flight_s)
    )
    return np.asarray(entered - landed - 1)
