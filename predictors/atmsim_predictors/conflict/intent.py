"""What the conflict predictors share: a question as two straight flights with declared turns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions, TrainingError
from atmsim.geometry.encounters import make_pairs
from atmsim_predictors.motion import PAIR_COLUMNS, present_state

TURN_COLUMNS = ("turn_time_s", "turn_deg", "other_turn_time_s", "other_turn_deg")
COLUMNS = PAIR_COLUMNS + TURN_COLUMNS


def declared_pairs(questions: Questions) -> NDArray[Any]:
    """The questions as the `PAIR` records of `atmsim.geometry.encounters`."""
    own_m, own_mps = present_state(questions)
    other_m, other_mps = present_state(questions, "other_")
    return make_pairs(
        offset_m=other_m - own_m,
        lookahead_s=questions["lookahead_s"],
        own=(own_mps, questions["turn_time_s"], questions["turn_deg"]),
        other=(other_mps, questions["other_turn_time_s"], questions["other_turn_deg"]),
    )


def logistic(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """From log-odds to a probability, in a form that cannot overflow and needs no SciPy."""
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)


def require_both_outcomes(
    labels: NDArray[Any], least: int, part: str = "the training data"
) -> None:
    """Raise a `TrainingError` unless at least `least` labels are conflicts, and as many are not."""
    conflicts = int(np.sum(labels))
    if min(conflicts, len(labels) - conflicts) < least:
        raise TrainingError(
            f"{part} has {conflicts:,} conflicts in {len(labels):,} questions, and it needs "
            f"{least} of each outcome. Raise training.runs or training.pairs, use the `aimed` "
            "sampler or denser traffic, or name another scenario in training.scenario"
        )
