"""Rank the predictors of each task by its headline metric."""

from typing import Any

import numpy as np

from atmsim.evaluation.host import ABSTAINED, FAILED
from atmsim.evaluation.ledger import Account
from atmsim.evaluation.scorer import Scorer


def leaderboard(scorer: Scorer) -> list[dict[str, Any]]:
    """A predictor that abstained or failed was scored on other questions, so it is not ranked."""
    rows, records = [], dict(zip(map(id, scorer.listed), scorer.records(), strict=True))
    for task in dict.fromkeys(each.host.plug_in.task for each in scorer.listed):
        accounts = [each for each in scorer.listed if each.host.plug_in.task == task]
        metric = accounts[0].tally.headline
        estimates = {id(each): records[id(each)]["metrics"][metric] for each in accounts}
        losses = {id(each): _loss(metric, estimates[id(each)]["value"]) for each in accounts}
        ranked = [
            each
            for each in accounts
            if losses[id(each)] < np.inf and not each.counts[[ABSTAINED, FAILED]].any()
        ]
        ranked.sort(key=lambda each: losses[id(each)])
        baseline = records[id(accounts[0])]["baseline"]
        baseline_loss = _loss(metric, baseline and baseline["metrics"][metric]["value"])
        for account in ranked + [
            each for each in accounts if not any(each is other for other in ranked)
        ]:
            rank = next((place for place, each in enumerate(ranked, 1) if each is account), None)
            loss, record, plug_in = losses[id(account)], records[id(account)], account.host.plug_in
            rows.append(
                {
                    "task": task,
                    "rank": rank,
                    "predictor": plug_in.label,
                    "metric": metric,
                    **estimates[id(account)],
                    "baseline": baseline and baseline["metrics"][metric]["value"],
                    "skill": 1 - loss / baseline_loss
                    if rank and 0 < baseline_loss < np.inf
                    else None,
                    "p_against_leader": _p_value(account, ranked[0]) if rank and rank > 1 else None,
                    "best_possible": record["metrics"].get(f"{metric}_floor", {}).get("value"),
                    "unanswered": record["abstained"] + record["failed"],
                    "training_s": plug_in.training_s,
                    "seconds_per_question": scorer.seconds_per_question()[plug_in.label],
                }
            )
    return rows


def _loss(metric: str, value: float | None) -> float:
    return np.inf if value is None else 1 - value if metric == "accuracy" else value


def _p_value(account: Account, leader: Account) -> float | None:
    """Two-sided, from the difference between the two on the same resampled blocks of flights."""
    own, best = (each.tally.resampled(like=leader.tally) for each in (account, leader))
    if not own:
        return None
    metric = account.tally.headline
    difference = (own[metric] - best[metric])[np.isfinite(own[metric] - best[metric])]
    rarer = min((difference <= 0).sum(), (difference >= 0).sum())
    return float(min(2 * (rarer + 1) / (len(difference) + 1), 1))
