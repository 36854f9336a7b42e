"""What an arrival waits for, other than its turn: traffic that is not simulated, and curfews."""

import math
from collections.abc import Iterable
from typing import TypeVar

from atmsim.compiled import Array
from atmsim.units import DAY

Times = TypeVar("Times", float, Array)


def disturbance_s(exponentials: Times, mean_s: float, share: float) -> Times:
    """From standard exponential draws. Only `share` of them give a wait, which is exponential."""
    beyond = exponentials + math.log(share)
    return mean_s / share * beyond * (beyond > 0)


def after_curfews(due_s: Times, curfews: Iterable[tuple[int, int]], midnight_s: float) -> Times:
    """Each curfew is a start and an end, in seconds from a local midnight."""
    for start_s, end_s in sorted(curfews):
        left_s = (midnight_s + end_s - due_s) % DAY
        due_s = due_s + left_s * (left_s <= (end_s - start_s) % DAY)
    return due_s
