"""The two sets of inputs that the conflict paper's learners can take."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry.encounters import closest_approach
from atmsim_predictors.conflict.intent import TURN_COLUMNS, declared_pairs


def raw_features(questions: Questions) -> NDArray[np.float64]:
    """The paper's own: relative position and velocity, the look-ahead, and the declared turns."""
    pairs = declared_pairs(questions)
    return np.column_stack(
        [
            pairs["x_m"],
            pairs["y_m"],
            pairs["z_m"],
            pairs["other_east_mps"] - pairs["own_east_mps"],
            pairs["other_north_mps"] - pairs["own_north_mps"],
            pairs["other_up_mps"] - pairs["own_up_mps"],
            pairs["lookahead_s"],
            np.nan_to_num(questions.stack(*TURN_COLUMNS)),
        ]
    )


def geometric_features(questions: Questions) -> NDArray[np.float64]:
    """Closest approach along the declared paths, and the present geometry in own aircraft's frame.

    Distances are squashed, so that scaling to [-1, 1] leaves room where the outcome is in doubt.
    """
    zone = questions.context.zone
    pairs = declared_pairs(questions)
    approach = closest_approach(zone, pairs)
    # The margin is in units that grow as the noise does, for any Σ in proportion to the zone.
    margin = (approach["distance"] - 1) / np.sqrt(approach["time_s"] + 10)
    _, _, vertical_miss = zone.scaled(approach["offset_m"]).T
    offset_m = np.column_stack([pairs["x_m"], pairs["y_m"], pairs["z_m"]])
    east, north, up = zone.scaled(offset_m).T

    own_velocity_mps = pairs["own_north_mps"] + 1j * pairs["own_east_mps"]
    other_velocity_mps = pairs["other_north_mps"] + 1j * pairs["other_east_mps"]
    bearing_rad = np.angle((north + 1j * east) * np.conj(own_velocity_mps))
    crossing_rad = np.angle(other_velocity_mps * np.conj(own_velocity_mps))
    lower_altitude_m = np.minimum(questions["altitude_m"], questions["other_altitude_m"])
    return np.column_stack(
        [
            np.tanh(margin / 0.01),
            np.tanh(margin / 0.025),
            np.tanh(margin / 0.08),
            np.tanh(approach["distance"] - 1),
            np.tanh(abs(vertical_miss)),
            np.sqrt(approach["time_s"]),
            np.tanh(np.hypot(east, north) / 4),
            np.tanh(abs(up) / 2),
            np.cos(bearing_rad),
            np.cos(crossing_rad),
            np.tanh(lower_altitude_m / 4000),
        ]
    )


FEATURES = {"geometric": geometric_features, "raw": raw_features}
