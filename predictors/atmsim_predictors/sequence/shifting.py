"""Constrained position shifting: the best order in which no flight moves more than a few places.

The method is dynamic programming over the places in the order, as in Balakrishnan and Chandran,
"Algorithms for scheduling runway operations under constrained position shifting" (2010).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Candidate(NamedTuple):
    """A flight that is to be given a place."""

    earliest_s: float
    places: range
    """The places in the order that it may take, counted from 0."""


class _Start(NamedTuple):
    """The beginning of an order."""

    last_landing_s: float
    total_s: float
    """The sum of its landing times."""
    order: tuple[int, ...]


def best_order(
    candidates: Sequence[Candidate],
    intervals_s: Sequence[Sequence[float]],
    followers: float = 0.0,
) -> list[int]:
    """The indices of the candidates in the order with the least sum of landing times.

    Each lands at its earliest time, or `intervals_s[leader][follower]` behind the one before it.
    The last landing counts `followers` times more, for the flights that will queue behind it.
    Raises ValueError if the candidates' places allow no order.

    >>> heavy = Candidate(earliest_s=0, places=range(2))
    >>> light = Candidate(earliest_s=10, places=range(2))
    >>> best_order([heavy, light], [[110, 180], [90, 90]])
    [1, 0]
    """
    # What can follow a beginning depends only on which flights it has, and on its last one.
    starts = {(frozenset[int](), -1): [_Start(-math.inf, 0.0, ())]}
    for place in range(len(candidates)):
        allowed = [index for index, each in enumerate(candidates) if place in each.places]
        at_last_chance = {index for index in allowed if candidates[index].places[-1] == place}
        longer: dict[tuple[frozenset[int], int], list[_Start]] = {}
        for (placed, leader), own_starts in starts.items():
            for index in at_last_chance - placed or set(allowed) - placed:
                interval_s = intervals_s[leader][index] if placed else 0.0
                found = longer.setdefault((placed | {index}, index), [])
                for start in own_starts:
                    landing_s = max(candidates[index].earliest_s, start.last_landing_s + interval_s)
                    total_s = start.total_s + landing_s
                    found.append(_Start(landing_s, total_s, (*start.order, index)))
        starts = {state: _unbeaten(found) for state, found in longer.items()}
    complete = [start for own_starts in starts.values() for start in own_starts]
    if not complete:
        raise ValueError("the candidates' places allow no order")
    best = min(complete, key=lambda each: (each.total_s + followers * each.last_landing_s, each))
    return list(best.order)


def _unbeaten(starts: list[_Start]) -> list[_Start]:
    """Leave out each beginning that another matches or beats, both in its end and in its sum."""
    kept: list[_Start] = []
    for start in sorted(starts):
        if not kept or start.total_s < kept[-1].total_s:
            kept.append(start)
    return kept
