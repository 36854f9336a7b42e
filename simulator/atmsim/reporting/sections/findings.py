"""The answer to "which predictor is best, and is that real?", in a few sentences."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from atmsim.evaluation.leaderboard_tables import Row
from atmsim.reporting.metric_text import listed, p_text
from atmsim.reporting.parts import Finding, Tone
from atmsim.reporting.ranking import SIGNIFICANT_BELOW, Ranking, skill_text


class _Verdict(NamedTuple):
    """What the paired tests say about the leader."""

    badge: str
    tone: Tone
    sentence: str


def ranking_finding(ranking: Ranking, colour: Callable[[str], str]) -> Finding:
    """Who leads, by how much, whether that could be chance, and who is better in other ways."""
    leader = ranking.leader
    if leader["rank"] is None:
        why = "No predictor answered all the questions, or there were none to score."
        return Finding(ranking.subject, "No ranking", [why])
    verdict = _verdict(ranking)
    sentences = [_score_sentence(ranking), verdict.sentence, *_better_in_other_ways(ranking)]
    name = leader["predictor"]
    return Finding(ranking.subject, name, sentences, colour(name), verdict.badge, verdict.tone)


def _score_sentence(ranking: Ranking) -> str:
    leader = ranking.leader
    score = f"{ranking.form.metric.title}: {ranking.form.value(leader['value'])}."
    if leader["predictor"] == ranking.baseline and not ranking.constant_beats_baseline():
        return f"{score} It is the baseline."
    if leader["skill"] is None:
        return score
    word = "than" if leader["skill"] else "as"
    return f"{score} That is {skill_text(leader['skill'])} error {word} {ranking.reference()}."


def _verdict(ranking: Ranking) -> _Verdict:
    """A lead means little if a constant answer does as well."""
    verdict = _verdict_of_tests(ranking)
    constant = ranking.leader.get("best_constant")
    if constant is None:
        return verdict
    if ranking.loss(constant) == 0:
        why = "Every scored question had the same true answer, so the ranking says little."
        return _Verdict("Nothing to predict", "warning", why)
    if ranking.loss(constant) <= ranking.loss(ranking.leader["value"]):
        return _Verdict("No better than a constant", "bad", verdict.sentence)
    return verdict


def _verdict_of_tests(ranking: Ranking) -> _Verdict:
    rivals = [row for row in ranking.rows[1:] if row["rank"]]
    if not rivals:
        return _Verdict("No rival", "", "No other predictor is ranked.")
    if any(row["p_against_leader"] is None for row in rivals):
        return _Verdict("Not tested", "warning", "There is too little traffic for a paired test.")

    tied = [row for row in rivals if row["p_against_leader"] >= SIGNIFICANT_BELOW]
    if tied:
        names = listed(_with_p(row) for row in tied)
        return _Verdict("Too close to call", "warning", f"Its lead over {names} could be chance.")

    closest = max(rivals, key=lambda row: row["p_against_leader"])
    sentence = f"Its lead over {_with_p(closest)} is real"
    if _intervals_overlap(ranking.leader, closest):
        sentence += ", although their intervals overlap"
    sentence += "." if len(rivals) == 1 else ". So is its lead over the rest."
    return _Verdict("Clear lead", "good", sentence)


def _with_p(row: Row) -> str:
    return f"{row['predictor']} ({p_text(row['p_against_leader'])})"


def _intervals_overlap(one: Row, other: Row) -> bool:
    if one["low"] is None or other["low"] is None:
        return False
    return bool(one["low"] <= other["high"] and other["low"] <= one["high"])


def _better_in_other_ways(ranking: Ranking) -> Iterator[str]:
    """A detector with a worse score may still miss fewer conflicts."""
    for name, form in ranking.side_forms.items():
        best = form.best()
        own = ranking.leader.get(name)
        if best is None or own is None or own == best:
            continue
        winner = next(row for row in ranking.rows if row.get(name) == best)
        if winner["rank"]:
            yield (
                f"{form.metric.title}: {winner['predictor']} does better, with "
                f"{form.value(best)} against {form.value(own)}."
            )
