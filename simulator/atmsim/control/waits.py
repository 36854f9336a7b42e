"""What an arrival waits for, other than its turn: traffic that is not simulated, and curfews."""

import math
from collections.abc import Iterable
from typing import TypeVar, cast

import numpy as np

from atmsim.compiled import Array
from atmsim.units import DAY

Times = TypeVar("Times", float, Array)


def disturbance_s(exponentials: Times, mean_s: float, share: float) -> Times:
    """Waits from standard exponential draws. Only `share` of them are not 0, but exponential."""
    return cast(Times, mean_s / share * np.maximum(exponentials + math.log(share), 0.0))


def after_curfews(due_s: Times, curfews: Iterable[tuple[int, int]], midnight_s: float) -> Times:
    """Move times that fall in a curfew to its end. Each is a start and an end after midnight."""
    for start_s, end_s in sorted(curfews):
        left_s = (midnight_s + end_s - due_s) % DAY
        is_in_curfew = left_s <= (end_s - start_s) % DAY
        due_s = due_s + np.where(is_in_curfew, left_s, 0.0)  # type: ignore[assignment, unused-ignore]
    return due_s
