"""The arrival log: a table with a row for each arrival in a dataset, and its state at entry."""

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.replay import Dataset
from atmsim.datasets.tables import APPROACH_S
from atmsim.errors import InputError
from atmsim.geometry import LocalFrame
from atmsim.units import DAY, FT, HOUR, KT

_STATE_COLUMNS = ("latitude", "longitude", "altitude", "groundspeed", "track")
APPROACH_TIMES = {
    "entry_s": pl.col("entry_time").dt.epoch("ms") / 1000,
    "flight_s": APPROACH_S,
}
LANDING_S = pl.col("entry_s") + pl.col("flight_s")


def read_flights(dataset: Dataset) -> pl.LazyFrame:
    """The dataset's flights, from one run for each date."""
    # Runs that share a date, as those of a sweep do, would look like one far busier day.
    one_run_a_date = {run["start"]: run["run"] for run in reversed(dataset.runs)}
    return dataset.scan("flights").filter(pl.col("run").is_in(list(one_run_a_date.values())))


def read_arrival_log(dataset: Dataset) -> pl.DataFrame:
    """The dataset's arrivals in order of entry. `flight_s` is the time from entry to landing."""
    flights = read_flights(dataset).drop_nulls(["entry_time", "landing_time"]).collect()
    if flights.is_empty():
        message = f"{dataset.folder}: has no arrivals from entry to landing"
        if dataset.recording and dataset.recording.skipped.get("approach"):
            message += f": {dataset.recording.skipped['approach']}"
        raise InputError(message)
    state_at_entry = (
        dataset.scan("tracks")
        .join(flights.lazy().select("flight_id", "entry_time"), on="flight_id")
        .filter(pl.col("timestamp") <= pl.col("entry_time"))
        .group_by("flight_id")
        .agg(pl.col(_STATE_COLUMNS).sort_by("timestamp").last().cast(pl.Float64))
        .collect()
    )
    log = flights.join(state_at_entry, on="flight_id", how="left")
    log = log.sort("entry_time", "flight_id")
    return log.select(
        "flight_id",
        "callsign",
        "airline",
        "typecode",
        "entry_fix",
        "runway",
        "latitude",
        "longitude",
        **APPROACH_TIMES,
        altitude_m=pl.col("altitude") * FT,
        speed_mps=pl.col("groundspeed") * KT,
        track_deg="track",
    )


def approach_spans(log: pl.DataFrame) -> pl.DataFrame:
    """For each of the log's flights, the span of time from its entry to its landing."""
    return log.select("flight_id", start_s="entry_s", end_s=LANDING_S)


def reports_between(tracks: pl.LazyFrame, spans: pl.DataFrame, frame: LocalFrame) -> pl.DataFrame:
    """Each flight's reports from its `start_s` to its `end_s` in `spans`, in order of time."""
    time_s = pl.col("timestamp").dt.epoch("ms") / 1000
    reports = (
        tracks.join(spans.lazy().select("flight_id", "start_s", "end_s"), on="flight_id")
        .filter(time_s.is_between("start_s", "end_s"))
        .sort("timestamp", "flight_id")
        .collect()
    )
    x_m, y_m = frame.to_local(reports["latitude"].to_numpy(), reports["longitude"].to_numpy())
    return reports.with_columns(x_m=x_m, y_m=y_m)


def positions_m(rows: pl.DataFrame) -> Array:
    """Each row's position as a complex number, north + i east."""
    return np.asarray(rows["y_m"].to_numpy() + 1j * rows["x_m"].to_numpy())


def hour_of_day(local_s: Array) -> Array:
    """The hour, from 0 to 23, of each of these local times."""
    return np.asarray(local_s % DAY // HOUR).astype(int)


def number_inside(entry_s: Array, flight_s: Array) -> Array:
    """For each arrival, how many others are between entry and landing when it enters."""
    entered = np.searchsorted(np.sort(entry_s), entry_s, "right")
    landed = np.searchsorted(np.sort(entry_s + flight_s), entry_s, "right")
    return np.asarray(entered - landed - 1)
