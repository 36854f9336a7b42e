"""The content of `comparison.json`, from the totals of each option's runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from atmsim.comparisons.capacity import DelayCurve, capacity_difference, capacity_scale
from atmsim.comparisons.intervals import estimate, paired_difference
from atmsim.comparisons.metrics import METRICS, RunTotals, metrics_that_apply, sample_of
from atmsim.metric_glossary import describe_metric

SCALE = "demand.scale"

_PLACES_OF_DELAY = ("outside_wait_s", "air_delay_s", "runway_wait_s")


@dataclass(frozen=True)
class FlownOption:
    """An option with the results of its runs, in the order of their days."""

    label: str
    values: Mapping[str, Any]
    runs: Sequence[Mapping[str, Any]]
    """What `measure_run` returned for each."""
    scale: float | None = None
    """Its `demand.scale`, if that is varied."""
    curve: str = ""
    """If so, the label that it shares with the options that differ from it only in their scale."""

    @property
    def totals(self) -> list[RunTotals]:
        """The totals of each run."""
        return [run["totals"] for run in self.runs]

    def sum_of(self, total: str) -> float:
        """One of the totals, over all runs."""
        return sum(run[total] for run in self.totals)

    def flew_like(self, other: "FlownOption") -> bool:
        """Whether every flight of every run had the same times and fuel, and the same losses."""
        pairs = zip(self.runs, other.runs, strict=True)
        return all(
            own["flights_hash"] == others["flights_hash"] and own["totals"] == others["totals"]
            for own, others in pairs
        )


def summarise(options: Sequence[FlownOption], delay_limit_s: float) -> dict[str, Any]:
    """Each option's metrics and differences from the first, and the capacity if demand varies."""
    names = metrics_that_apply([run for option in options for run in option.totals])
    first = options[0]
    summary = {
        "runs": len(first.runs),
        "seeds": [run["seed"] for run in first.runs],
        "free_flights_left_out": any(each.sum_of("free_flights_left_out") for each in options),
        "metrics": {name: _describe(name) for name in names},
        "options": [_summarise_option(option, first, names) for option in options],
    }
    if len({option.scale for option in options}) > 1:
        summary["capacity"] = {
            "delay_limit_s": delay_limit_s,
            "curves": _capacity_curves(options, delay_limit_s),
        }
    return summary


def _describe(name: str) -> dict[str, Any]:
    described = describe_metric("compare", name)
    return {"title": described.title, "unit": described.unit, "per": METRICS[name].per}


def _summarise_option(
    option: FlownOption, first: FlownOption, names: Sequence[str]
) -> dict[str, Any]:
    samples = {name: sample_of(name, option.totals) for name in names}
    flew_alike = option.flew_like(first)
    differences = {
        name: paired_difference(sample, sample_of(name, first.totals), flew_alike)
        for name, sample in samples.items()
    }
    flight_count = max(option.sum_of("flights"), 1)
    errors: dict[str, str] = {}
    for run in option.runs:
        errors = run["errors"] | errors
    return {
        "label": option.label,
        "values": dict(option.values),
        "metrics": {name: estimate(sample) for name, sample in samples.items()},
        "differences": differences,
        "flew_like_first": flew_alike,
        "errors": errors,
        "delay_by_place_s": {name: option.sum_of(name) / flight_count for name in _PLACES_OF_DELAY},
        "delay_by_hour_s": _delay_by_hour_s(option),
        "by_run": {name: _means(sample.totals, sample.counts) for name, sample in samples.items()},
    }


def _delay_by_hour_s(option: FlownOption) -> list[float | None]:
    delays_s = np.sum([run["by_hour"]["delay_s"] for run in option.runs], axis=0)
    flights = np.sum([run["by_hour"]["flights"] for run in option.runs], axis=0)
    return _means(delays_s, flights)


def _means(totals: Any, counts: Any) -> list[float | None]:
    pairs = zip(totals.tolist(), counts.tolist(), strict=True)
    return [round(total / count, 3) if count else None for total, count in pairs]


def _capacity_curves(options: Sequence[FlownOption], limit_s: float) -> list[dict[str, Any]]:
    """An entry for each set of options that differ only in their scale."""
    numbers_by_curve: dict[str, dict[float, int]] = {}
    for number, option in enumerate(options):
        numbers_by_curve.setdefault(option.curve, {})[option.scale or 0.0] = number
    entries = []
    first = None
    for label, number_by_scale in numbers_by_curve.items():
        scales = np.array(sorted(number_by_scale))
        numbers = [number_by_scale[scale] for scale in scales]
        own = [options[number] for number in numbers]
        delays = [sample_of("delay_s", option.totals) for option in own]
        curve = DelayCurve(scales, delays)
        first = first or curve
        demands = [option.sum_of("flights") / option.sum_of("hours") for option in own]
        scale: Mapping[str, Any] = capacity_scale(curve, limit_s)
        entries.append(
            {
                "label": label,
                "values": {key: value for key, value in own[0].values.items() if key != SCALE},
                "options": numbers,
                "scales": scales.tolist(),
                "demands_per_hour": demands,
                "scale": scale,
                "flights_per_hour": {
                    end: None if value is None else float(np.interp(value, scales, demands))
                    for end, value in scale.items()
                },
                "scale_difference": capacity_difference(curve, first, limit_s),
            }
        )
    return entries
