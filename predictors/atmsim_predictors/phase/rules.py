import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import FPM, FT

_LEVEL_WITHIN_MPS = 300 * FPM
_NEAR_THE_GROUND_M = 250 * FT
_CRUISE_ABOVE_M = 20_000 * FT


class Rules:
    """Thresholds on height and vertical rate. Low level flight goes by the kind of flight."""

    task = "phase"
    stateless = True
    history_length = 3
    columns = ("altitude_m", "vertical_rate_mps", "onground", "field_elevation_m", "kind")

    def predict(self, questions: Questions) -> NDArray[np.str_]:
        climbs = questions["vertical_rate_mps"] > _LEVEL_WITHIN_MPS
        descends = questions["vertical_rate_mps"] < -_LEVEL_WITHIN_MPS
        is_low = questions["altitude_m"] - questions["field_elevation_m"] < _NEAR_THE_GROUND_M
        speeds_mps = questions.history["groundspeed_mps"]
        slows = speeds_mps[:, -1] < speeds_mps[:, 0]
        rules = {
            "landing": questions["onground"] & slows,
            "takeoff": questions["onground"] | (is_low & climbs),
            "descent": descends,
            "climb": climbs | (questions["kind"] == "departure"),
            "cruise": (questions["altitude_m"] > _CRUISE_ABOVE_M)
            | (questions["kind"] == "enroute"),
        }
        return np.select(list(rules.values()), list(rules), "descent")
