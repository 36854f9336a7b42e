"""The baseline of conflict detection: the closest point of approach (CPA) in straight flight."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors.conflict.intent import logistic
from atmsim_predictors.motion import PAIR_COLUMNS, present_state


class ClosestApproach:
    """Both flights keep their reported velocities, and it alerts if they would then enter the zone.

    The probability falls smoothly with the distance at the closest point of approach (CPA). It is
    one half at the zone's edge.

    Args:
        softness: The width of that fall, as a share of the zone. With 0 it answers only 0 or 1.
    """

    task = "conflict"
    stateless = True
    columns = PAIR_COLUMNS

    def __init__(self, softness: float = 0.25) -> None:
        if not softness >= 0:
            raise ValueError("softness must be 0 or more")
        self.softness = softness

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        own_m, own_mps = present_state(questions)
        other_m, other_mps = present_state(questions, "other_")
        least = questions.context.zone.least_distance(
            other_m - own_m, other_mps - own_mps, questions["lookahead_s"]
        )
        if self.softness == 0:
            return (least < 1).astype(float)
        return logistic((1 - least) / self.softness)
