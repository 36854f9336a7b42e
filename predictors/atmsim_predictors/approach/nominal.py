"""The baseline of approach time on simulated traffic: the planned route at usual speeds."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import KT, NM
from atmsim_predictors.motion import thin_air_factor

# Ground speed by distance to go: the middle of the range of medians at eight real airports, which
# docs/explanation/validation.md lists. The last pair is a usual cruise, at top of descent.
TO_GO_M = np.array([2, 5, 10, 20, 30, 40, 120]) * NM
USUAL_MPS = np.array([135, 150, 187, 228, 259, 288, 450]) * KT
_SAMPLE_POINTS = (np.arange(32) + 0.5) / 32  # As shares of the distance to go.


class Nominal:
    """The rest of the planned route, undelayed, slowing down as real arrivals do.

    At a high airport the same indicated speeds are faster over the ground.
    A recorded flight has no plan, so it flies straight to the airport, or 40 NM with no position.
    """

    task = "approach"
    stateless = True
    columns = (
        "route_to_go_m",
        "x_m",
        "y_m",
        "groundspeed_mps",
        "report_age_s",
        "field_elevation_m",
    )

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        direct_m = np.nan_to_num(np.hypot(questions["x_m"], questions["y_m"]), nan=40 * NM)
        planned_m = questions["route_to_go_m"]
        to_go_m = np.where(np.isnan(planned_m), direct_m, planned_m)
        usual_mps = np.interp(to_go_m[:, None] * _SAMPLE_POINTS, TO_GO_M, USUAL_MPS)
        airport_m = questions.context.airport_elevation_m
        factor = thin_air_factor(np.nan_to_num(questions["field_elevation_m"], nan=airport_m))
        usual_mps = np.minimum(usual_mps * factor[:, None], USUAL_MPS[-1])
        # A flight that is already slower than usual does not speed up.
        present_mps = np.maximum(questions["groundspeed_mps"], USUAL_MPS[0] * factor)[:, None]
        pace_s_per_m = (1 / np.fmin(usual_mps, present_mps)).mean(axis=1)
        remaining_s: NDArray[np.float64] = to_go_m * pace_s_per_m - questions["report_age_s"]
        return np.maximum(remaining_s, 0.0)
