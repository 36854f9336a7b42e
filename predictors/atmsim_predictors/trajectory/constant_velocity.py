"""The simplest predictor of a trajectory: straight, steady flight."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors.motion import STATE_COLUMNS, present_state


class ConstantVelocity:
    """The flight keeps its reported velocity."""

    task = "trajectory"
    stateless = True
    columns = STATE_COLUMNS

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        position_m, velocity_mps = present_state(questions)
        horizons_s = np.array(questions.context.horizons_s, float)
        return np.asarray(position_m[:, None] + velocity_mps[:, None] * horizons_s[:, None])
