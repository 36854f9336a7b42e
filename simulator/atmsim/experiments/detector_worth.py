"""What each conflict predictor is worth to a controller: the same runs, flown once on each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from atmsim.compiled import Array
from atmsim.evaluation.accumulator import Estimate
from atmsim.evaluation.control_scores import control_estimates, sum_by_group
from atmsim.evaluation.controllers import ControllerPlugIn
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.experiments.sources import Runs
from atmsim.progress import report_progress, step_of

NO_CONTROL = "no control"
DEFAULT = "its default"


@dataclass(frozen=True)
class Flown:
    """All runs under one choice of controllers."""

    counts: list[dict[str, Array]]
    errors: dict[str, str]
    rejected: int


def rank_detectors(runs: Runs, detectors: Sequence[PlugIn]) -> list[dict[str, Any]]:
    """The `detectors` of `scores.json`: fewest losses first, and then fewest needless clearances.

    `runs` are under controllers of which some take a detector. Two rows have no rank, and are for
    comparison: the controllers as they are by default, and no control.
    """
    assert runs.controllers
    choices: dict[str, Sequence[ControllerPlugIn]] = {NO_CONTROL: (), DEFAULT: runs.controllers}
    for detector in detectors:
        choices[detector.label] = [
            each.with_detector(detector) if each.takes_detector else each
            for each in runs.controllers
        ]
    flown = {}
    for position, (name, controllers) in enumerate(choices.items()):
        with step_of(f"Flying with {name}", position, len(choices)):
            flown[name] = fly_under_control(replace(runs, controllers=controllers))
    uncontrolled = flown[NO_CONTROL]
    orders = {each.label: _order(flown[each.label], uncontrolled) for each in detectors}
    ranked = sorted(orders, key=orders.__getitem__)
    rows = []
    for name in (*ranked, DEFAULT, NO_CONTROL):
        is_ranked = name in orders and not flown[name].errors
        rank = sorted(orders.values()).index(orders[name]) + 1 if is_ranked else None
        rows.append(
            {
                "detector": name,
                "rank": rank,
                "metrics": _estimates(flown[name], uncontrolled, flown[ranked[0]], runs.days),
                "rejected_clearances": flown[name].rejected,
                "errors": flown[name].errors,
            }
        )
    return rows


def fly_under_control(runs: Runs) -> Flown:
    """Fly the runs with no questions, and count what their controllers did."""
    counts = []
    errors: dict[str, str] = {}
    rejected = 0
    for run in range(len(runs)):
        feed = runs.feed(run)
        assert isinstance(feed, ControlledRun)
        for _ in feed.slices([], with_flights=False, is_live=True):
            report_progress((run + feed.share_done()) / len(runs))
        counts.append(feed.control_counts())
        for record in feed.records():
            errors = record["errors"] | errors
            if "clearances" in record:
                rejected += sum(record["rejected"].values())
    return Flown(counts, errors, rejected)


def _needless(flown: Flown, uncontrolled: Flown) -> list[Array]:
    """A clearance is needless if its flight loses separation with nobody when left alone."""
    return [
        counts["clearances"] * (1 - left_alone["has_loss"])
        for counts, left_alone in zip(flown.counts, uncontrolled.counts, strict=True)
    ]


def _order(flown: Flown, uncontrolled: Flown) -> tuple[bool, float, float]:
    """One that failed comes last."""
    losses = sum(counts["losses"].sum() for counts in flown.counts)
    return bool(flown.errors), losses, sum(each.sum() for each in _needless(flown, uncontrolled))


def _estimates(
    flown: Flown, uncontrolled: Flown, leader: Flown, days: Sequence[int]
) -> dict[str, Estimate]:
    """The difference from the leader is paired, so its interval is narrower than the others."""
    sums = []
    for run, needless in enumerate(_needless(flown, uncontrolled)):
        counts = flown.counts[run]
        more_losses = counts["losses"] - leader.counts[run]["losses"]
        compared = {"needless_clearances": needless, "losses_over_leader": more_losses}
        sums.append(sum_by_group(counts | compared))
    return control_estimates(sums, days)
