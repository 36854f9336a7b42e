"""The metrics of a comparison. Each is one of a run's totals divided by another.

`metric_glossary.yaml` has their titles, units and meanings.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from atmsim.comparisons.intervals import COUNT, Sample
from atmsim.units import MINUTE

RunTotals = Mapping[str, float]

HEADLINES = ("delay_s", "movements_per_hour", "separation_losses", "fuel_kg")
"""Every comparison has these, which stand for delay, throughput, safety and fuel."""

_ONE_LAP_S = 240
_FUEL_A_MINUTE_KG = 40  # Of a medium jet.
_CO2_A_MINUTE_KG = 126


class Metric(NamedTuple):
    """How a metric is worked out from the totals that `measure_run` gives."""

    total: str
    per: str
    event_size: float | None
    """About the least that one event adds to the total. It bounds what the runs did not see."""
    needs: str = "runs"
    """Where this total is always 0, the metric can be nothing but 0."""


METRICS = {
    "delay_s": Metric("delay_s", "flights", MINUTE, needs="delay_s"),
    "arrival_delay_s": Metric("arrival_delay_s", "arrivals", MINUTE, needs="arrivals"),
    "departure_delay_s": Metric("runway_wait_s", "departures", MINUTE, needs="departures"),
    "enroute_delay_s": Metric(
        "enroute_delay_s", "enroute_flights", MINUTE, needs="enroute_delay_s"
    ),
    "long_delays": Metric("long_delays", "runs", COUNT, needs="peak_movements"),
    "flights": Metric("flights", "runs", None),
    "movements_per_hour": Metric("movements", "hours", COUNT, needs="peak_movements"),
    "peak_movements_per_hour": Metric("peak_movements", "runs", COUNT, needs="peak_movements"),
    "holding_s": Metric("holding_s", "arrivals", _ONE_LAP_S, needs="arrivals"),
    "held_arrivals": Metric("held_arrivals", "runs", COUNT, needs="arrivals"),
    "go_arounds": Metric("go_arounds", "runs", COUNT, needs="arrivals"),
    "separation_losses": Metric("separation_losses", "runs", COUNT),
    "controlled_separation_losses": Metric(
        "controlled_separation_losses", "runs", COUNT, needs="free_flights_left_out"
    ),
    "plug_in_clearances": Metric("plug_in_clearances", "runs", COUNT, needs="plug_in_clearances"),
    "fuel_kg": Metric("fuel_kg", "flights", _FUEL_A_MINUTE_KG),
    "co2_kg": Metric("co2_kg", "flights", _CO2_A_MINUTE_KG),
    "total_fuel_kg": Metric("fuel_kg", "runs", _FUEL_A_MINUTE_KG),
    "total_co2_kg": Metric("co2_kg", "runs", _CO2_A_MINUTE_KG),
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
