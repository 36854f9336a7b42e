"""The fuel that the flights burned, and their carbon dioxide."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from atmsim.plots import TRAFFIC_COLOURS, Figure, figure
from atmsim.reporting.distributions import distribution, median_and_band, quantiles
from atmsim.reporting.parts import Section, Table
from atmsim.reporting.report_data import ReportData
from atmsim.reporting.track_figures import KIND_NAMES
from atmsim.units import MINUTE

_KG_PER_TONNE = 1000
_BINS = 40


def fuel_section(data: ReportData) -> Section:
    """It is empty for a dataset that was stored without fuel."""
    if "fuel_kg" not in data.flights or not data.flights["fuel_kg"].count():
        return Section("Fuel and CO₂", [])
    flights = data.flights.drop_nulls("fuel_kg")
    note = (
        "These are estimates for the part of each flight that is in the data. Before it starts, a "
        "simulated flight burns fuel while it waits outside, or for take-off."
    )
    if len(flights) < len(data.flights):
        note += f" {len(data.flights) - len(flights):,} flights have none, and are left out."
    by_kind = {name: flights.filter(kind=kind) for kind, name in KIND_NAMES.items()}
    by_kind = {name: own for name, own in by_kind.items() if len(own)}
    totals = by_kind | {"all": flights} if len(by_kind) > 1 else by_kind
    rows = [[name.capitalize(), *_totals(own).values()] for name, own in totals.items()]
    head = ["Flights", *_totals(flights)]
    table = Table("Totals", head, rows, note=note)
    return Section("Fuel and CO₂", [table, _fuel_of_each(flights), *_fuel_by_delay(flights)])


def _totals(flights: pl.DataFrame) -> dict[str, str]:
    """The cells of a row, by their titles. Recorded flights have no waits before their start."""

    def tonnes(column: str) -> str:
        return f"{float(flights[column].sum()) / _KG_PER_TONNE:,.1f} t"

    cells = {"Number": f"{len(flights):,}", "Fuel": tonnes("fuel_kg")}
    if flights["wait_fuel_kg"].count():
        cells["Of that, before starting"] = tonnes("wait_fuel_kg")
    mean_kg = float(flights["fuel_kg"].sum()) / len(flights)
    return cells | {"CO₂": tonnes("co2_kg"), "Fuel a flight": f"{mean_kg:,.0f} kg"}


def _fuel_of_each(flights: pl.DataFrame) -> Figure:
    kinds = [kind for kind in KIND_NAMES if kind in flights["kind"]]
    fuel_kg = {KIND_NAMES[kind]: flights.filter(kind=kind)["fuel_kg"].to_numpy() for kind in kinds}
    most_kg = max(float(np.quantile(flights["fuel_kg"], 0.97, method="higher")), 1)
    edges_kg = np.linspace(0, most_kg, _BINS + 1)
    colours = [TRAFFIC_COLOURS[kind] for kind in kinds]
    return distribution("Fuel of each flight", fuel_kg, colours, edges_kg, "Fuel", "kg", "flights")


def _fuel_by_delay(flights: pl.DataFrame) -> Iterator[Figure]:
    by_minute = (
        flights.drop_nulls("delay_s")
        .group_by(minutes=(pl.col("delay_s") / MINUTE).round())
        .agg(quantiles(pl.col("fuel_kg")))
        .sort("minutes")
    )
    if len(by_minute) > 1:
        yield figure(
            "Fuel of arrivals against their delay",
            median_and_band(by_minute, "minutes", "", TRAFFIC_COLOURS["arrival"]),
            "Delay inside (min)",
            "Fuel (kg)",
            note="The line is the median, and the band the middle 80 %. Long delays are few.",
            yaxis={"rangemode": "tozero"},
        )
