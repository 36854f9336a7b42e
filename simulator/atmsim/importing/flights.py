"""Tell which rows belong to one flight, and describe each flight."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from atmsim.datasets.tables import make_table
from atmsim.importing.options import Findings
from atmsim.importing.times import EARLIEST_S, LATEST_S
from atmsim.units import HOUR, MINUTE

_GAP_S, _NAMED_GAP_S = 10 * MINUTE, 6 * HOUR
_IDENTITY = ("flight_id", "icao24", "registration", "callsign")
_DESCRIPTION = (*_IDENTITY, "typecode", "airline", "wake")


def with_all(rows: pl.DataFrame, dtype: Any, *names: str) -> pl.DataFrame:
    return rows.with_columns(pl.lit(None, dtype).alias(name) for name in names if name not in rows)


def timed(rows: pl.DataFrame, findings: Findings, *names: str) -> pl.DataFrame:
    rows = findings.drop(rows, "no time", pl.any_horizontal(pl.col(names).is_null()))
    is_possible = pl.col(names).dt.epoch("s").is_between(EARLIEST_S, LATEST_S)
    return findings.drop(rows, "impossible time", ~pl.all_horizontal(is_possible))


def by_aircraft(rows: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Sorted by `aircraft` and time. It goes by the best name that a row has, or else its file."""
    rows = with_all(rows, pl.Categorical, *_DESCRIPTION)
    number = pl.coalesce(
        *(pl.col(name).to_physical().cast(pl.Int64) * 5 + at for at, name in enumerate(_IDENTITY)),
        pl.col("file").cast(pl.Int64) * 5 + 4,
    )
    # A file of one flight may lack the callsign in places.
    only_callsign = pl.when(pl.col("callsign").drop_nulls().n_unique() == 1).then(
        pl.col("callsign").drop_nulls().first()
    )
    is_nameless = pl.all_horizontal(pl.col(_IDENTITY).is_null())
    if rows.select(is_nameless.any()).item():
        filled = pl.when(is_nameless).then(only_callsign.over("file")).otherwise("callsign")
        rows = rows.with_columns(callsign=filled)
        is_stray = is_nameless & ~is_nameless.all().over("file")
        rows = findings.drop(rows, "no aircraft named", is_stray)
    return rows.with_columns(aircraft=number).sort("aircraft", "timestamp", maintain_order=True)


def numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """With a `flight` number, which changes with the aircraft and after a long silence."""
    silence_s = pl.col("timestamp").dt.epoch("s").diff()
    longest_s = pl.when(pl.col("flight_id").is_null()).then(_GAP_S).otherwise(_NAMED_GAP_S)
    begins = (pl.col("aircraft").diff() != 0) | (silence_s > longest_s)
    return rows.with_columns(flight=begins.fill_null(False).cum_sum()).drop("aircraft", "file")


def described(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each `flight`, in order, with its names and its first and last time."""
    # On the ground a transponder may still give the callsign of the flight before.
    aloft = (
        pl.col("callsign").filter(~pl.col("onground")) if "onground" in rows else pl.col("callsign")
    )
    return (
        rows.group_by("flight")
        .agg(
            pl.col(_DESCRIPTION).drop_nulls().first(),
            aloft=aloft.drop_nulls().first(),
            start_time=pl.col("timestamp").first(),
            end_time=pl.col("timestamp").last(),
        )
        .with_columns(callsign=pl.coalesce("aloft", "callsign"))
        .sort("flight")
    )


def flights_table(flights: pl.DataFrame, more: Mapping[str, Any]) -> pl.DataFrame:
    """The stored table, in the same order, with a unique `flight_id`."""
    flights = with_all(flights, pl.String, *_DESCRIPTION).with_columns(
        pl.col(_DESCRIPTION).cast(pl.String)
    )
    flights = flights.with_columns(icao24=_address(pl.col("icao24")))
    started = pl.col("start_time").dt.strftime("%Y%m%dT%H%M%S")
    made_up = pl.concat_str(
        "callsign", pl.coalesce("icao24", "registration"), started, separator="_", ignore_nulls=True
    )
    name = pl.col("flight_id")
    flights = flights.with_columns(
        flight_id=name.fill_null(made_up),
        airline=pl.coalesce("airline", pl.col("callsign").str.extract(r"^([A-Z]{3})\d")),
    )
    while flights["flight_id"].is_duplicated().any():
        repeat = pl.col("start_time").rank("ordinal").over("flight_id")
        flights = flights.with_columns(
            flight_id=pl.when(repeat == 1).then(name).otherwise(pl.format("{}_{}", name, repeat))
        )
    flights = make_table("flights", {"run": 0, **flights.to_dict(), **more})
    return flights.with_columns(planned_runway=_runways_in_use(flights))


def _runways_in_use(flights: pl.DataFrame) -> pl.Series:
    """It stands for the plan: the runway of the last landing before each flight starts."""
    landings = flights.drop_nulls(["landing_time", "runway"]).sort("landing_time")
    before = landings["landing_time"].search_sorted(flights["start_time"], "right")
    return pl.concat([pl.Series([None], dtype=pl.String), landings["runway"]]).gather(before)


def _address(icao24: pl.Expr) -> pl.Expr:
    """With the leading zeros that a spreadsheet takes from one that looks like a number."""
    text = icao24.cast(pl.String).str.to_lowercase()
    return pl.when(text.str.contains(r"^\d+$")).then(text.str.zfill(6)).otherwise(text)
