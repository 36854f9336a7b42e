"""Rank the predictors of each task by its headline metric."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.evaluation.pending_answers import PredictorTotals
from atmsim.evaluation.scorer import Scorer


def leaderboard(scorer: Scorer, records: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A predictor that abstained or failed was scored on other questions, so it is not ranked."""
    rows, seconds = [], scorer.seconds_per_question()
    for task in dict.fromkeys(each["task"] for each in records):
        field = [
            pair for pair in zip(scorer.listed, records, strict=True) if pair[1]["task"] == task
        ]
        metric, baseline = field[0][0].host.task.headline.metric, field[0][1]["baseline"]
        baseline_value = baseline and baseline["metrics"][metric]["value"]
        baseline_loss = _loss(metric, baseline_value)
        losses = [
            np.inf
            if record["abstained"] or record["failed"]
            else _loss(metric, record["metrics"][metric]["value"])
            for _, record in field
        ]
        order = np.argsort(losses, kind="stable")
        for place, at in enumerate(order, 1):
            (account, record), rank = field[at], place if losses[at] < np.inf else None
            rows.append(
                {
                    "task": task,
                    "rank": rank,
                    "predictor": record["predictor"],
                    "metric": metric,
                    **record["metrics"][metric],
                    "baseline": baseline_value,
                    "skill": 1 - losses[at] / baseline_loss
                    if rank and 0 < baseline_loss < np.inf
                    else None,
                    "p_against_leader": _p_value(account, field[order[0]][0])
                    if rank and rank > 1
                    else None,
                    "best_possible": record["metrics"].get(f"{metric}_floor", {}).get("value"),
                    "unanswered": record["abstained"] + record["failed"],
                    "training_s": account.host.plug_in.training_s,
                    "seconds_per_question": seconds[record["predictor"]],
                }
            )
    return rows


def _loss(metric: str, value: float | None) -> float:
    return np.inf if value is None else 1 - value if metric == "accuracy" else value


def _p_value(account: PredictorTotals, leader: PredictorTotals) -> float | None:
    """Two-sided, from the difference between the two on the same resampled blocks of flights."""
    own, best = (each.metrics.resampled(like=leader.metrics) for each in (account, leader))
    if not own:
        return None
    metric = account.host.task.headline.metric
    difference = (own[metric] - best[metric])[np.isfinite(own[metric] - best[metric])]
    rarer = min((difference <= 0).sum(), (difference >= 0).sum())
    return float(min(2 * (rarer + 1) / (len(difference) + 1), 1))
