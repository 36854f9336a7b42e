"""The tables of a dataset: each column's type and unit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from atmsim.compiled import Array

FORMAT_VERSION = 1

Column = tuple[Any, str | None]  # A Polars type and a unit.
TIME = pl.Datetime("ms", "UTC")

_TEXT: Column = pl.String, None
_FLAG: Column = pl.Boolean, None
_COUNT: Column = pl.Int32, None
_MOMENT: Column = TIME, "UTC"
_SECONDS: Column = pl.Float64, "s"
_DEGREES: Column = pl.Float64, "deg"

_FLIGHT = {"run": _COUNT, "flight_id": _TEXT}
_POSITION = {"latitude": _DEGREES, "longitude": _DEGREES}
_MOTION = {
    "altitude": (pl.Float32, "ft"),
    "groundspeed": (pl.Float32, "kt"),
    "track": (pl.Float32, "deg"),
    "vertical_rate": (pl.Float32, "ft/min"),
    "onground": _FLAG,
}
_MECHANICS = {
    "cas": (pl.Float32, "kt"),
    "pitch": (pl.Float32, "deg"),
    "acceleration": (pl.Float32, "g"),
    "phase": _TEXT,
}


def _all(column: Column, names: str) -> dict[str, Column]:
    return dict.fromkeys(names.split(), column)


TABLES: dict[str, dict[str, Column]] = {
    "flights": {
        **_FLIGHT,
        **_all(_TEXT, "kind callsign icao24 airline typecode wake stream"),
        **_all(_TEXT, "planned_route planned_runway route runway takeoff_runway entry_fix"),
        **_all(_MOMENT, "start_time takeoff_time entry_time landing_time end_time"),
        **_all(_SECONDS, "outside_wait_s runway_wait_s delay_s holding_s"),
        "go_arounds": _COUNT,
    },
    "tracks": {
        **_FLIGHT,
        "timestamp": _MOMENT,
        **_all(_TEXT, "icao24 callsign"),
        **_POSITION,
        **_MOTION,
    },
    "truth": {
        **_FLIGHT,
        "timestamp": _MOMENT,
        **_POSITION,
        **_MOTION,
        **_MECHANICS,
        "holding": _FLAG,
    },
    "recorder": {
        **_FLIGHT,
        "timestamp": _MOMENT,
        **{name: _MOTION[name] for name in ("altitude", "groundspeed", "vertical_rate")},
        **_MECHANICS,
    },
    "clearances": {
        **_FLIGHT,
        "timestamp": _MOMENT,
        "kind": _TEXT,
        "level_m": (pl.Float64, "m"),
        "speed_kt": (pl.Float64, "kt"),
        "heading_deg": _DEGREES,
        **_all(_TEXT, "fix runway"),
    },
    "weather": {
        "run": _COUNT,
        "timestamp": _MOMENT,
        "wind_direction": _DEGREES,
        "wind_speed": (pl.Float64, "kt"),
        "qnh": (pl.Float64, "hPa"),
        "visibility": (pl.Float64, "m"),
        "weather": _TEXT,
    },
    "operations": {
        "run": _COUNT,
        "timestamp": _MOMENT,
        **_all(_TEXT, "configuration crew restriction active_areas"),
    },
    "intents": {**_FLIGHT, "timestamp": _MOMENT, "turn_time": _MOMENT, "track": _DEGREES},
    "encounters": {
        "run": _COUNT,
        "pair": _COUNT,
        "timestamp": _MOMENT,
        **{
            f"{side}_{name}": column
            for side in ("own", "other")
            for name, column in {
                **_all((pl.Float64, "m"), "x_m y_m z_m"),
                **_all((pl.Float64, "m/s"), "vx_mps vy_mps vz_mps"),
                "turn_time_s": _SECONDS,
                "turn_deg": _DEGREES,
            }.items()
        },
        "lookahead_s": _SECONDS,
        "conflict": _FLAG,
        "probability": (pl.Float64, None),
        "least_distance": (pl.Float64, "zones"),
        "first_entry_s": _SECONDS,
    },
    "routes": {
        "route": _TEXT,
        "point": _COUNT,
        **_all(_TEXT, "fix runway"),
        **_POSITION,
        "altitude": (pl.Float64, "ft"),
    },
    "answers": {
        **_all(_TEXT, "predictor task"),
        **_FLIGHT,
        "other_flight_id": _TEXT,
        "timestamp": _MOMENT,
        "status": _TEXT,
        "at_entry": _FLAG,
        **_all((pl.Float64, "approach: s; conflict: probability"), "answer label"),
        **_all(_SECONDS, "low high"),
        **_all(_TEXT, "answer_phase label_phase"),
        "horizon_s": (pl.Int32, "s"),
        **_all(_DEGREES, "answer_latitude answer_longitude label_latitude label_longitude"),
        **_all((pl.Float64, "ft"), "answer_altitude label_altitude"),
    },
}
SCHEMAS = {
    name: pl.Schema({column: dtype for column, (dtype, _) in columns.items()})
    for name, columns in TABLES.items()
}


def make_table(name: str, columns: Mapping[str, Any]) -> pl.DataFrame:
    """A table in its stored form. A single value fills its column, and one left out is null."""
    schema = SCHEMAS[name]
    given = {
        column: pl.Series(column, values, schema[column], nan_to_null=True)
        for column, values in columns.items()
        if isinstance(values, np.ndarray | list | pl.Series)
    }
    height = len(next(iter(given.values())))
    return pl.DataFrame(
        given[column]
        if column in given
        else pl.Series(column, [columns.get(column)], dtype).new_from_index(0, height)
        for column, dtype in schema.items()
    )


def timestamps(unix_s: ArrayLike) -> pl.Series:
    """NaN becomes null."""
    seconds = np.asarray(unix_s)
    milliseconds = seconds * 1000 if seconds.dtype.kind == "i" else np.rint(seconds * 1000)
    return pl.Series(milliseconds, nan_to_null=True).cast(pl.Int64).cast(TIME)


def unix_seconds(times: pl.Series) -> Array:
    """Null becomes NaN."""
    seconds: Array = times.dt.epoch("ms").to_numpy() / 1000
    return seconds
