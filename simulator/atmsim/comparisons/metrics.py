"""The metrics of a comparison. Each is one of a run's totals divided by another.

`metric_glossary.yaml` has their titles, units and meanings.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from atmsim.comparisons.intervals import Sample

RunTotals = Mapping[str, float]

HEADLINES = ("delay_s", "movements_per_hour", "separation_losses", "fuel_kg")
"""Every comparison has these, which stand for delay, throughput, safety and fuel."""

_ONE_LAP_S = 240


class Metric(NamedTuple):
    """How a metric is worked out from the totals that `measure_run` gives."""

    total: str
    per: str
    needs: str = "runs"
    """Where this total is always 0, the metric can be nothing but 0."""
    event_size: float | None = None
    """For a total that is made of events which may be rare: about what one event adds to it."""


METRICS = {
    "delay_s": Metric("delay_s", "flights"),
    "arrival_delay_s": Metric("arrival_delay_s", "arrivals", "arrivals"),
    "departure_delay_s": Metric("runway_wait_s", "departures", "departures"),
    "enroute_delay_s": Metric("enroute_delay_s", "enroute_flights", "enroute_delay_s"),
    "long_delays": Metric("long_delays", "runs", "peak_movements", event_size=1),
    "flights": Metric("flights", "runs"),
    "movements_per_hour": Metric("movements", "hours", "peak_movements", event_size=1),
    "peak_movements_per_hour": Metric("peak_movements", "runs", "peak_movements", event_size=1),
    "holding_s": Metric("holding_s", "arrivals", "arrivals", event_size=_ONE_LAP_S),
    "held_arrivals": Metric("held_arrivals", "runs", "arrivals", event_size=1),
    "go_arounds": Metric("go_arounds", "runs", "arrivals", event_size=1),
    "separation_losses": Metric("separation_losses", "runs", event_size=1),
    "controlled_separation_losses": Metric(
        "controlled_separation_losses", "runs", "free_flights_left_out", event_size=1
    ),
    "plug_in_clearances": Metric("plug_in_clearances", "runs", "plug_in_clearances"),
    "fuel_kg": Metric("fuel_kg", "flights"),
    "co2_kg": Metric("co2_kg", "flights"),
    "total_fuel_kg": Metric("fuel_kg", "runs"),
    "total_co2_kg": Metric("co2_kg", "runs"),
}


def metrics_that_apply(runs: Sequence[RunTotals]) -> list[str]:
    """The names of the metrics that say something about these runs."""
    names = [name for name in METRICS if name in HEADLINES or _can_happen(name, runs)]
    is_all_enroute = all(run["enroute_flights"] == run["flights"] for run in runs)
    if is_all_enroute and "enroute_delay_s" in names:
        names.remove("enroute_delay_s")  # It would repeat the delay of all flights.
    return names


def sample_of(name: str, runs: Sequence[RunTotals]) -> Sample:
    """What one option's runs say about a metric."""
    metric = METRICS[name]
    totals = np.array([run[metric.total] for run in runs], float)
    counts = np.array([run[metric.per] for run in runs], float)
    return Sample(totals, counts, metric.event_size if _can_happen(name, runs) else None)


def _can_happen(name: str, runs: Sequence[RunTotals]) -> bool:
    return any(run[METRICS[name].needs] for run in runs)
