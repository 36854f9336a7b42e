"""The inputs of the conflict paper's learners."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.geometry.encounters import closest_approach
from atmsim_predictors.conflict.intent import TURN_COLUMNS, declared_pairs


def raw(questions: Questions) -> NDArray[np.float64]:
    """The paper's 7: relative position and velocity, and the look-ahead; then its 4 for turns."""
    pairs = declared_pairs(questions)
    closing = [
        pairs[f"other_{axis}_mps"] - pairs[f"own_{axis}_mps"] for axis in ("east", "north", "up")
    ]
    turns = np.nan_to_num(questions.stack(*TURN_COLUMNS))
    return np.column_stack(
        [pairs["x_m"], pairs["y_m"], pairs["z_m"], *closing, pairs["lookahead_s"], turns]
    )


def geometric(questions: Questions) -> NDArray[np.float64]:
    """Closest approach along the declared paths, and the present geometry in own aircraft's frame.

    Distances are squashed, so that scaling to [-1, 1] leaves room where the outcome is in doubt.
    """
    zone, pairs = questions.context.zone, declared_pairs(questions)
    approach = closest_approach(zone, pairs)
    # The margin in units that grow as the noise does, for any Σ in proportion to the zone.
    margin = (approach["distance"] - 1) / np.sqrt(approach["time_s"] + 10)
    miss, now = (zone.scaled(offset) for offset in (approach["offset_m"], _offset_m(pairs)))
    nose = pairs["own_north_mps"] + 1j * pairs["own_east_mps"]
    bearing_rad = np.angle((now[:, 1] + 1j * now[:, 0]) * np.conj(nose))
    crossing_rad = np.angle(
        (pairs["other_north_mps"] + 1j * pairs["other_east_mps"]) * np.conj(nose)
    )
    return np.column_stack(
        [
            *(np.tanh(margin / width) for width in (0.01, 0.025, 0.08)),
            np.tanh(approach["distance"] - 1),
            np.tanh(abs(miss[:, 2])),
            np.sqrt(approach["time_s"]),
            np.tanh(np.hypot(now[:, 0], now[:, 1]) / 4),
            np.tanh(abs(now[:, 2]) / 2),
            np.cos(bearing_rad),
            np.cos(crossing_rad),
            np.tanh(np.minimum(questions["altitude_m"], questions["other_altitude_m"]) / 4000),
        ]
    )


def _offset_m(pairs: NDArray[Any]) -> NDArray[np.float64]:
    return np.stack([pairs["x_m"], pairs["y_m"], pairs["z_m"]], axis=1)


FEATURES = {"geometric": geometric, "raw": raw}
