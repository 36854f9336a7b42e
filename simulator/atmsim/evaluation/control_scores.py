"""The scores of runs under plug-in controllers, with their intervals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.compiled import Array
from atmsim.evaluation.accumulator import BLOCKS, Estimate, MetricAccumulator, blocks_of_day
from atmsim.tasks.base import Curves
from atmsim.tasks.columns import Table

RunSums = Mapping[str, Sequence[float]]
"""One run's counts, each summed over equal groups of its flights in the order of their start."""

_COMPARISONS = ("needless_clearances", "losses_over_leader")  # Only `bench` counts these.


class _ControlMetrics:
    """Turns sums of `simulation.control_counts` into scores."""

    def metrics(self, sums: Table) -> Table:
        # A run with no plug-in has no distances, but its share is 0. One with no flights has none.
        direct_m = np.where(sums["flights"] > 0, np.maximum(sums["direct_m"], 1), np.nan)
        found = {
            "separation_losses": sums["losses"],
            "extra_time_s": sums["extra_s"] / sums["flights"],
            "extra_time_share": sums["extra_s"] / sums["direct_s"],
            "extra_distance_m": sums["extra_m"] / sums["flights"],
            "extra_distance_share": sums["extra_m"] / direct_m,
            "clearances_per_flight": sums["clearances"] / sums["flights"],
        }
        return found | {name: sums[name] for name in _COMPARISONS if name in sums}

    def curves(self, sums: Table) -> Curves:
        return {}


def sum_by_group(counts: Mapping[str, Array]) -> dict[str, list[float]]:
    """The RunSums of columns that have a row for each flight."""
    flight_count = len(counts["flights"])
    group_count = min(flight_count, BLOCKS)
    groups = np.arange(flight_count) * group_count // max(flight_count, 1)
    return {name: np.bincount(groups, column).tolist() for name, column in counts.items()}


def control_estimates(runs: Sequence[RunSums], days: Sequence[int]) -> dict[str, Estimate]:
    """Each score over all runs. `days` has each run's; those of one day share their traffic."""
    return control_accumulator(runs, days).estimates()


def control_accumulator(runs: Sequence[RunSums], days: Sequence[int]) -> MetricAccumulator:
    """The sums of all runs, in the blocks that are resampled."""
    accumulator = MetricAccumulator(_ControlMetrics())
    distinct_days = sorted(set(days))
    for sums, day in zip(runs, days, strict=True):
        group_count = len(sums["flights"])
        shares = (np.arange(group_count) + 0.5) / max(group_count, 1)
        blocks = blocks_of_day(shares, distinct_days.index(day), len(distinct_days))
        accumulator.add(blocks, {name: np.array(values, float) for name, values in sums.items()})
    return accumulator


def take_control_scores(runs: Sequence[dict[str, Any]], days: Sequence[int]) -> dict[str, Any]:
    """The entry `control` of a manifest, or nothing if no run had a plug-in controller.

    `runs` are the runs' entries in the manifest, out of which their own `control` is taken.
    """
    controlled = [(run.pop("control"), days[run["run"]]) for run in runs if "control" in run]
    if not controlled:
        return {}
    records: dict[str, dict[str, Any]] = {}
    for facts, _ in controlled:
        for own in facts["controllers"]:
            count = "clearances" if "clearances" in own else "new_orders"
            record = records.setdefault(own["controller"], own | {count: 0, "rejected": {}})
            record[count] += own[count]
            rejected = Counter(record["rejected"])
            rejected.update(own["rejected"])
            record["rejected"] = dict(rejected)
            record["errors"] = own["errors"] | record["errors"]
    control: dict[str, Any] = {"controllers": list(records.values())}
    scored = [(facts["sums"], day) for facts, day in controlled if "sums" in facts]
    if scored:  # A controller of the sequence has no scores but the traffic's own.
        sums = [each for each, _ in scored]
        control["flights"] = round(sum(sum(each["flights"]) for each in sums))
        control["metrics"] = control_estimates(sums, [day for _, day in scored])
    return {"control": control}
