"""What controllers did in the replayed stretch, and what went wrong: clearances and losses."""

import polars as pl

from atmsim.reporting.report_data import ReportData
from atmsim.tasks.replay import Moment, Stretch, holds_and_go_arounds, minutes_and_seconds
from atmsim.units import FT, NM

_MOST_LISTED = 50
_LEAD_S = 60  # A link opens this long before a loss, to show how it came about.
_FIRST_REPORT_S = 10  # By then a new flight is on the scope. The `other` of a pair is the newer.


def clearances(data: ReportData, stretch: Stretch) -> pl.DataFrame:
    """Each flight's clearances, in order of time."""
    rows = stretch.rows_of(data.table("clearances")).collect()
    rows = rows.sort("flight", "time_s", "kind")
    words = pl.col("^(kind|fix|runway|turn)$")  # The first datasets have no `turn`.
    return rows.select("flight", "time_s", "level_m", "speed_kt", "heading_deg", words)


def losses(data: ReportData, stretch: Stretch) -> pl.DataFrame:
    """The losses of separation, in order of time. The lower number of a pair is its `flight`."""
    rows = stretch.numbered(data.table("separation"), "flight_id", "flight")
    rows = stretch.numbered(rows, "other_flight_id", "other").select(
        flight=pl.min_horizontal("flight", "other"),
        other=pl.max_horizontal("flight", "other"),
        time_s=stretch.seconds("start_time"),
        end_s=stretch.seconds("end_time"),
        closest_m=pl.col("least_horizontal_m").round(),
        closest_ft=pl.col("least_vertical_m") / FT,
    )
    is_within = (pl.col("end_s") >= 0) & (pl.col("time_s") <= stretch.last_s - stretch.first_s)
    return rows.filter(is_within).sort("time_s", "flight", "other").collect()


def closest_losses(rows: pl.DataFrame, stretch: Stretch) -> list[Moment]:
    """The rows of `losses` as links, the closest first."""
    starts_s = stretch.flights.select(stretch.seconds("start_time")).to_series()
    moments = []
    for row in rows.sort("closest_m", "time_s").head(_MOST_LISTED).to_dicts():
        length = minutes_and_seconds(row["end_s"] - row["time_s"] + 1)
        text = (
            f"For {length}, down to {row['closest_m'] / NM:.2f} NM and {row['closest_ft']:,.0f} ft."
        )
        both_seen_s = min(starts_s[row["other"]] + _FIRST_REPORT_S, row["end_s"])
        time_s = max(row["time_s"] - _LEAD_S, both_seen_s, 0)
        moments.append(Moment(row["flight"], time_s, text, row["other"]))
    return moments


def interrupted_arrivals(stretch: Stretch) -> pl.DataFrame:
    """The flights that went around, and then those that held, the longest first."""
    flights = stretch.flights.filter((pl.col("go_arounds") > 0) | (pl.col("holding_s") > 0))
    return flights.sort("go_arounds", "holding_s", "flight", descending=True, nulls_last=True)


def interruptions(flights: pl.DataFrame, cleared: pl.DataFrame) -> list[Moment]:
    """These `interrupted_arrivals` as links to their first hold or go-around in `cleared`."""
    orders = cleared.filter(pl.col("kind").is_in(["hold", "go_around"]))
    first_s = dict(orders.group_by("flight").agg(pl.col("time_s").min()).rows())
    moments = []
    for flight in flights.head(_MOST_LISTED).to_dicts():
        text = " and ".join(holds_and_go_arounds(flight)).capitalize() + "."
        moments.append(Moment(flight["flight"], first_s.get(flight["flight"], 0), text))
    return moments
