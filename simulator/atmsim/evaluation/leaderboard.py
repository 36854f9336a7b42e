"""Rank the predictors of each task, and its baseline, by the task's headline metric."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.compiled import Array
from atmsim.evaluation.accumulator import Estimate
from atmsim.evaluation.answers import FAILED
from atmsim.evaluation.pending_answers import PredictorTotals
from atmsim.evaluation.scorer import Scorer
from atmsim.tasks.base import Task

Row = dict[str, Any]

_SKILL_DIGITS = 9  # Beyond them, rounding could give the best constant a trace of skill.
NOT_TESTED = dict.fromkeys(("p_against_leader", "difference_low", "difference_high"))


def leaderboard(scorer: Scorer) -> list[Row]:
    """The rows of `leaderboard` in `scores.json`: task by task, the best first."""
    rows = []
    for name in dict.fromkeys(each.plug_in.task for each in scorer.listed):
        field = scorer.of_task(name)
        task = field[0].host.task
        baseline = scorer.baselines.get(name)
        overall = _ranking(field, baseline, task, suffix="")
        subsets = {
            subset: _ranking(field, baseline, task, suffix=f"@{subset}") for subset in task.subsets
        }
        subsets = {subset: ranking for subset, ranking in subsets.items() if _has_scores(ranking)}
        for totals, standing in overall.items():
            row: Row = {"task": name, "rank": standing["rank"], "predictor": totals.plug_in.label}
            row |= standing
            row |= {
                "headline": task.headline.words,
                "better": "higher" if task.headline.higher_is_better else "lower",
                "is_baseline": totals is baseline,
                "learns_online": totals.host.learns,
                "unanswered": _unanswered(totals),
                "training_s": totals.plug_in.training_s,
                "seconds_per_question": totals.seconds_per_question,
                "limits": scorer.limits(name),
                "subsets": {subset: ranking[totals] for subset, ranking in subsets.items()},
            }
            if totals.metrics.own_metrics:
                estimates = totals.estimates()
                names = [each.name for each in totals.metrics.own_metrics]
                row["own_metrics"] = {each: estimates[each] for each in names}
            rows.append(row)
    return rows


def resampled_skills(scorer: Scorer) -> dict[str, Array]:
    """Each predictor's skill in each resample of its baseline's blocks, by its label."""
    skills = {}
    for name, baseline in scorer.baselines.items():
        headline = baseline.host.task.headline
        of_baseline = baseline.metrics.resampled(like=baseline.metrics)
        if not of_baseline:
            continue
        marks = [headline.metric, headline.constant_metric or headline.metric]
        loss_to_beat = np.minimum(*(headline.loss(of_baseline[mark]) for mark in marks))
        for totals in scorer.of_task(name):
            values = totals.metrics.resampled(like=baseline.metrics)[headline.metric]
            with np.errstate(divide="ignore", invalid="ignore"):
                skills[totals.plug_in.label] = 1 - headline.loss(values) / loss_to_beat
    return skills


def _ranking(
    field: Sequence[PredictorTotals], baseline: PredictorTotals | None, task: Task, suffix: str
) -> dict[PredictorTotals, Row]:
    """Each predictor's standing, the best first, by the metrics whose names end in `suffix`.

    One that failed, or abstained from a question of the headline, was scored on other questions
    than the rest. So it comes last, and has no rank.
    """
    headline = task.headline
    metric = headline.metric + suffix
    estimates = {each: each.estimates() for each in field}

    def value_of(totals: PredictorTotals | None, name: str | None) -> float | None:
        if totals is None or name is None or name + suffix not in estimates[totals]:
            return None
        return estimates[totals][name + suffix]["value"]

    def loss_of(value: float | None) -> float:
        return math.inf if value is None else headline.loss(value)

    losses = {
        each: math.inf if _unanswered(each) else loss_of(value_of(each, headline.metric))
        for each in field
    }
    order = sorted(field, key=losses.__getitem__)
    leader = order[0]
    baseline_value = value_of(baseline, headline.metric)
    best_constant = value_of(leader, headline.constant_metric)
    loss_to_beat = min(loss_of(baseline_value), loss_of(best_constant))

    ranking = {}
    for place, totals in enumerate(order, 1):
        is_ranked = losses[totals] < math.inf
        estimate: Estimate = estimates[totals][metric]
        standing: Row = {"rank": place if is_ranked else None, "metric": metric, **estimate}
        standing["baseline"] = baseline_value
        standing["best_constant"] = best_constant
        standing["best_possible"] = value_of(leader, headline.floor_metric)
        standing["skill"] = _skill(losses[totals], loss_to_beat)
        is_tested = is_ranked and totals is not leader
        standing |= _paired_test(totals, leader, metric) if is_tested else NOT_TESTED
        for figure in task.leading_figures:
            standing[figure.metric] = value_of(totals, figure.metric)
        ranking[totals] = standing
    return ranking


def _has_scores(ranking: Mapping[PredictorTotals, Row]) -> bool:
    return any(standing["value"] is not None for standing in ranking.values())


def _unanswered(totals: PredictorTotals) -> int:
    return totals.headline_abstentions + int(totals.status_counts[FAILED])


def _skill(loss: float, loss_to_beat: float) -> float | None:
    """The share of the loss to beat that is gone."""
    if loss == math.inf or not 0 < loss_to_beat < math.inf:
        return None
    return round(1 - loss / loss_to_beat, _SKILL_DIGITS)


def _paired_test(totals: PredictorTotals, leader: PredictorTotals, metric: str) -> Row:
    """The two-sided p, and the 95 % interval of the score less the leader's.

    Both come from the difference between the two on the same resampled blocks of flights.
    """
    own = totals.metrics.resampled(like=leader.metrics)
    if not own:
        return NOT_TESTED
    return judge_difference(own[metric] - leader.metrics.resampled(like=leader.metrics)[metric])


def judge_difference(difference: Array) -> Row:
    """The paired test, from the difference between two scores in each resample."""
    difference = difference[np.isfinite(difference)]
    if not len(difference):
        return NOT_TESTED
    rarer_side = min((difference <= 0).sum(), (difference >= 0).sum())
    low, high = np.quantile(difference, [0.025, 0.975])
    return {
        "p_against_leader": float(min(2 * (rarer_side + 1) / (len(difference) + 1), 1)),
        "difference_low": float(low),
        "difference_high": float(high),
    }
