"""What each conflict predictor is worth to a controller: the same runs, flown once on each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from atmsim.compiled import Array
from atmsim.evaluation.control_scores import control_estimates, sum_by_group
from atmsim.evaluation.controllers import ControllerPlugIn
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.controlled_runs import ControlledRun
from atmsim.experiments.sources import Runs
from atmsim.progress import report_progress, step_of

NO_CONTROL = "no control"
DEFAULT = "its default"


@dataclass(frozen=True)
class _Flown:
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
            flown[name] = _fly(replace(runs, controllers=controllers))
    rows = {name: _row(name, each, flown[NO_CONTROL], runs.days) for name, each in flown.items()}
    ranked = sorted((rows[each.label] for each in detectors), key=_order)
    for row in ranked:
        if not row["errors"]:
            row["rank"] = 1 + sum(_order(other) < _order(row) for other in ranked)
    return [*ranked, rows[DEFAULT], rows[NO_CONTROL]]


def _fly(runs: Runs) -> _Flown:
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
            rejected += sum(record["rejected"].values())
    return _Flown(counts, errors, rejected)


def _row(name: str, flown: _Flown, uncontrolled: _Flown, days: Sequence[int]) -> dict[str, Any]:
    """A clearance is needless if its flight loses separation with nobody when left alone."""
    sums = []
    for counts, left_alone in zip(flown.counts, uncontrolled.counts, strict=True):
        needless = counts["clearances"] * (1 - left_alone["has_loss"])
        sums.append(sum_by_group(counts | {"needless_clearances": needless}))
    return {
        "detector": name,
        "rank": None,
        "metrics": control_estimates(sums, days),
        "rejected_clearances": flown.rejected,
        "errors": flown.errors,
    }


def _order(row: dict[str, Any]) -> tuple[bool, float, float]:
    """One that failed comes last."""
    losses = row["metrics"]["separation_losses"]["value"]
    return bool(row["errors"]), losses, row["metrics"]["needless_clearances"]["value"]
