"""A question as a pair of straight flights with their declared turns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, TrainingError
from atmsim.geometry.encounters import make_pairs
from atmsim_predictors.motion import PAIR_COLUMNS, present_state

SIDES = ("", "other_")
TURN_COLUMNS = tuple(side + name for side in SIDES for name in ("turn_time_s", "turn_deg"))
COLUMNS = (*PAIR_COLUMNS, *TURN_COLUMNS)


def declared_pairs(questions: Questions) -> NDArray[Any]:
    (own, own_mps), (other, other_mps) = (present_state(questions, side) for side in SIDES)
    own_turn_s, own_turn_deg, other_turn_s, other_turn_deg = (
        questions[name] for name in TURN_COLUMNS
    )
    return make_pairs(
        other - own,
        questions["lookahead_s"],
        (own_mps, own_turn_s, own_turn_deg),
        (other_mps, other_turn_s, other_turn_deg),
    )


def require_both_outcomes(
    labels: NDArray[Any], least: int, part: str = "the training data"
) -> None:
    conflicts = int(np.sum(labels))
    if min(conflicts, len(labels) - conflicts) < least:
        raise TrainingError(
            f"{part} has {conflicts:,} conflicts in {len(labels):,} questions, and it needs "
            f"{least} of each outcome. Raise training.runs or training.pairs, use the `aimed` "
            "sampler or denser traffic, or name another scenario in training.scenario"
        )
