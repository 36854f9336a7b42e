"""Describe each flight in one row of the `flights` table."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from atmsim.datasets.recorded import AIRPORT_COLUMNS, runways_in_use
from atmsim.datasets.tables import make_table
from atmsim.importing.fields import DESCRIPTION
from atmsim.importing.rows import with_missing_columns


def describe_flights(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each `flight`, in order, with its names and its first and last time."""
    flights = rows.group_by("flight").agg(
        pl.col(DESCRIPTION).exclude("callsign").drop_nulls().first(),
        start_time=pl.col("timestamp").first(),
        end_time=pl.col("timestamp").last(),
    )
    return flights.join(_callsigns(rows), on="flight", how="left").sort("flight")


def _callsigns(rows: pl.DataFrame) -> pl.DataFrame:
    """Each flight's commonest callsign in the air, and of two equally common ones the later.

    A transponder may garble one, or give that of the flight before until after take-off.
    """
    is_aloft = ~pl.col("onground") if "onground" in rows else pl.col("callsign").is_not_null()
    counts = rows.group_by("flight", "callsign").agg(
        aloft=is_aloft.sum(), reports=pl.len(), last_time=pl.col("timestamp").last()
    )
    ranked = counts.drop_nulls("callsign").sort("aloft", "reports", "last_time")
    return ranked.unique("flight", keep="last").select("flight", "callsign")


def flights_table(
    flights: pl.DataFrame, more: Mapping[str, Any], airport_count: int = 1
) -> pl.DataFrame:
    """The stored table, in the same order, with a unique `flight_id` and `more` columns.

    With several airports it also keeps the columns that say which ones each flight used.
    """
    flights = with_missing_columns(flights, pl.String, [*DESCRIPTION, *AIRPORT_COLUMNS])
    flights = flights.with_columns(pl.col(DESCRIPTION).cast(pl.String))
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
    columns = {"run": 0, **flights.to_dict(), **more}
    flights = make_table("flights", columns)
    if airport_count <= 1:
        return flights.with_columns(planned_runway=runways_in_use(flights))

    flights = flights.with_columns(pl.Series(name, columns[name]) for name in AIRPORT_COLUMNS)
    own_airport = pl.coalesce("landing_airport", "takeoff_airport")
    for airport in flights["landing_airport"].drop_nulls().unique():
        at_this_one = pl.when(own_airport == airport).then(runways_in_use(flights, airport))
        flights = flights.with_columns(planned_runway=at_this_one.otherwise("planned_runway"))
    return flights
