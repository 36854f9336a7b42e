"""The tables of a dataset: each column's type. `glossary.yaml` has their meanings and units."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from atmsim.compiled import Array

FORMAT_VERSION = 1

MOST_PATHS = 5
"""How many of the paths of a trajectory answer are scored and stored."""
PATH_PARTS = (
    "weight",
    "latitude",
    "longitude",
    "altitude",
    "spread_along_m",
    "spread_across_m",
    "spread_direction_deg",
)

TIME = pl.Datetime("ms", "UTC")
APPROACH_S = (pl.col("landing_time") - pl.col("entry_time")).dt.total_milliseconds() / 1000


def _all(dtype: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), dtype)


_FLIGHT = {"run": pl.Int32, "flight_id": pl.String}
_ROW = {**_FLIGHT, "timestamp": TIME}
_POSITION = _all(pl.Float64, "latitude longitude")
_MOTION = {**_all(pl.Float32, "altitude groundspeed track vertical_rate"), "onground": pl.Boolean}
_REPORT = {**_ROW, **_all(pl.String, "icao24 callsign"), **_POSITION, **_MOTION}
_MECHANICS = {**_all(pl.Float32, "cas pitch acceleration"), "phase": pl.String}
_AIRCRAFT = "x_m y_m z_m vx_mps vy_mps vz_mps turn_time_s turn_deg"

_COLUMNS: dict[str, dict[str, Any]] = {
    "flights": {
        **_FLIGHT,
        **_all(pl.String, "kind callsign icao24 airline typecode wake stream"),
        **_all(pl.String, "planned_route planned_runway route runway takeoff_runway entry_fix"),
        **_all(TIME, "start_time takeoff_time entry_time landing_time end_time"),
        **_all(pl.Float64, "outside_wait_s runway_wait_s delay_s holding_s"),
        "go_arounds": pl.Int32,
        **_all(pl.Float64, "mass_kg fuel_kg wait_fuel_kg co2_kg"),
        "fuel_basis": pl.String,
    },
    "tracks": _REPORT,
    "reports": _REPORT,
    "truth": {
        **_ROW,
        **_POSITION,
        **_MOTION,
        **_MECHANICS,
        "holding": pl.Boolean,
        "pressure_altitude": pl.Float32,
    },
    "cleaned": {**_ROW, **_POSITION, **_all(pl.Float32, "altitude track")},
    "recorder": {**_ROW, **_all(pl.Float32, "altitude groundspeed vertical_rate"), **_MECHANICS},
    "clearances": {
        **_ROW,
        "kind": pl.String,
        **_all(pl.Float64, "level_m speed_kt heading_deg"),
        **_all(pl.String, "fix runway turn"),
        **_all(pl.Float64, "distance_nm latitude longitude"),
    },
    "interventions": {**_ROW, **_all(pl.String, "controller kind")},
    "weather": {
        "run": pl.Int32,
        "timestamp": TIME,
        **_all(pl.Float64, "wind_direction wind_speed qnh visibility"),
        "weather": pl.String,
    },
    "storms": {
        "run": pl.Int32,
        "timestamp": TIME,
        "storm": pl.String,
        **_POSITION,
        **_all(pl.Float64, "radius_m top"),
    },
    "operations": {
        "run": pl.Int32,
        "timestamp": TIME,
        **_all(pl.String, "configuration crew restriction active_areas"),
    },
    "separation": {
        **_FLIGHT,
        "other_flight_id": pl.String,
        **_all(TIME, "start_time end_time"),
        **_all(pl.Float64, "least_horizontal_m least_vertical_m"),
        "controlled": pl.Boolean,
    },
    "intents": {**_ROW, "turn_time": TIME, "track": pl.Float64},
    "encounters": {
        **_all(pl.Int32, "run pair"),
        "timestamp": TIME,
        **{f"{side}_{name}": pl.Float64 for side in ("own", "other") for name in _AIRCRAFT.split()},
        "lookahead_s": pl.Float64,
        "conflict": pl.Boolean,
        **_all(pl.Float64, "probability least_distance first_entry_s"),
    },
    "routes": {
        "run": pl.Int32,
        "route": pl.String,
        "point": pl.Int32,
        **_all(pl.String, "fix runway"),
        **_POSITION,
        "altitude": pl.Float64,
    },
    "answers": {
        **_all(pl.String, "predictor task"),
        **_FLIGHT,
        "other_flight_id": pl.String,
        "timestamp": TIME,
        "status": pl.String,
        "at_entry": pl.Boolean,
        **_all(pl.Float64, "answer label low high"),
        **_all(pl.String, "answer_phase label_phase"),
        "horizon_s": pl.Int32,
        **_all(pl.Float64, "answer_latitude answer_longitude answer_altitude"),
        **_all(pl.Float64, "label_latitude label_longitude label_altitude"),
        **_all(pl.Float32, "region_along_m region_across_m region_direction_deg"),
        **{
            f"path{path}_{name}": pl.Float32
            for path in range(1, MOST_PATHS + 1)
            for name in PATH_PARTS
        },
    },
}
SCHEMAS = {name: pl.Schema(columns) for name, columns in _COLUMNS.items()}


def make_table(name: str, columns: Mapping[str, Any]) -> pl.DataFrame:
    """A table in its stored form, from those of `columns` that it has.

    A single value fills its column, and one left out is null.
    """
    schema = SCHEMAS[name]
    given = {
        column: pl.Series(column, values, schema[column], nan_to_null=True)
        for column, values in columns.items()
        if isinstance(values, np.ndarray | list | pl.Series) and column in schema
    }
    height = len(next(iter(given.values())))
    return pl.DataFrame(
        given[column]
        if column in given
        else _single(name, column, columns.get(column)).new_from_index(0, height)
        for column in schema
    )


@lru_cache(maxsize=1024)
def _single(table: str, column: str, value: object) -> pl.Series:
    return pl.Series(column, [value], SCHEMAS[table][column])


def timestamps(unix_s: ArrayLike) -> pl.Series:
    """NaN becomes null."""
    seconds = np.asarray(unix_s)
    milliseconds = seconds * 1000 if seconds.dtype.kind == "i" else np.rint(seconds * 1000)
    return pl.Series(milliseconds, nan_to_null=True).cast(pl.Int64).cast(TIME)


def unix_seconds(times: pl.Series) -> Array:
    """Null becomes NaN."""
    milliseconds = times.cast(pl.Int64) if times.dtype == TIME else times.dt.epoch("ms")
    seconds: Array = milliseconds.to_numpy() / 1000
    return seconds
