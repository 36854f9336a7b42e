"""Score controllers on the suite's cases of resolution. Each flies them on its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from atmsim.evaluation.accumulator import MetricAccumulator
from atmsim.evaluation.control_scores import (
    RunSums,
    control_accumulator,
    control_estimates,
    sum_by_group,
)
from atmsim.evaluation.controllers import ControllerPlugIn
from atmsim.experiments.detector_worth import NO_CONTROL, Flown, fly_under_control
from atmsim.experiments.sources import Purpose
from atmsim.progress import step_of, within_stage
from atmsim.suite.definition import RESOLUTION, Case, Group
from atmsim.suite.results import Entrant, Results
from atmsim.suite.statistics import take_statistics

HEADLINE = "separation_losses"
COSTS = ("extra_time_share", "extra_distance_share", "clearances_per_flight")
"""What a controller spends on its skill."""


def score_controllers(
    group: Group, controllers: Sequence[ControllerPlugIn], purpose: Purpose, results: Results
) -> None:
    """Add each case's scores to the results. The baseline is the same traffic with no control."""
    choices: dict[str, list[ControllerPlugIn]] = {NO_CONTROL: []}
    choices |= {each.label: [each] for each in controllers}
    all_sums: dict[str, list[RunSums]] = {label: [] for label in choices}
    for case in group.cases:
        runs = group.test_runs(case, purpose)
        with within_stage(case.name):
            results.add_case(group, case, runs, take_statistics(runs, group.tasks))
        totals = {}
        for position, (label, chosen) in enumerate(choices.items()):
            with step_of(f"{case.name}: Flying with {label}", position, len(choices)):
                flown = fly_under_control(replace(runs, controllers=chosen))
            sums = [sum_by_group(counts) for counts in flown.counts]
            all_sums[label] += sums
            totals[label] = control_accumulator(sums, runs.days)
            entrant = results.entrant(RESOLUTION, label)
            _add_scores(entrant, case, flown, totals[label], totals[NO_CONTROL])
    for label, of_runs in all_sums.items():
        estimates = control_estimates(of_runs, range(len(of_runs)))
        entrant = results.entrant(RESOLUTION, label)
        entrant.more_metrics = {name: estimates[name]["value"] for name in COSTS}
    for each in controllers:
        results.entrant(RESOLUTION, each.label).params = each.params


def _add_scores(
    entrant: Entrant,
    case: Case,
    flown: Flown,
    totals: MetricAccumulator,
    uncontrolled: MetricAccumulator,
) -> None:
    """A controller's skill is the share of the losses that it removes."""
    estimates = totals.estimates()
    losses = estimates[HEADLINE]["value"]
    losses_to_beat = uncontrolled.values()[HEADLINE]
    skill = None
    if losses is not None and losses_to_beat and not flown.errors:
        skill = 1 - losses / losses_to_beat
    limits = [f"{flown.rejected:,} clearances of {entrant.label} were rejected."]
    entrant.rows.append(
        {
            "case": case.name,
            "task": RESOLUTION,
            "predictor": entrant.label,
            "metric": HEADLINE,
            **estimates[HEADLINE],
            "skill": skill,
            "headline": "pairs that lost separation",
            "better": "lower",
            "is_baseline": totals is uncontrolled,
            "learns_online": False,
            "unanswered": 0,
            "limits": limits if flown.rejected else [],
            "metrics": estimates,
            "errors": flown.errors,
        }
    )
    resampled = totals.resampled(like=uncontrolled)[HEADLINE]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = resampled / uncontrolled.resampled(like=uncontrolled)[HEADLINE]
    entrant.resampled_skills.append(1 - ratios)
