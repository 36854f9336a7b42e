"""The baseline for the phase of flight."""

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim.units import FPM, FT, KT
from atmsim_predictors.motion import thin_air_factor

_LEVEL_WITHIN_MPS = 300 * FPM
_NEAR_THE_GROUND_M = 250 * FT
_FASTEST_TAKEOFF_MPS = 200 * KT
_CRUISE_ABOVE_M = 20_000 * FT
_CRUISE_ABOVE_AIRPORT_M = 13_000 * FT
_REAL_CHANGE_M = 500 * FT


class Rules:
    """Thresholds on height and vertical rate. Low level flight goes by what came before it."""

    task = "phase"
    stateless = True
    history_length = 3
    history_columns = ("groundspeed_mps",)
    columns = (
        "altitude_m",
        "vertical_rate_mps",
        "groundspeed_mps",
        "onground",
        "first_altitude_m",
        "highest_altitude_m",
    )

    def predict(self, questions: Questions) -> NDArray[np.str_]:
        altitude_m = questions["altitude_m"]
        on_ground = questions["onground"]
        climbs = questions["vertical_rate_mps"] > _LEVEL_WITHIN_MPS
        descends = questions["vertical_rate_mps"] < -_LEVEL_WITHIN_MPS
        speeds_mps = questions.history["groundspeed_mps"]
        slows = speeds_mps[:, -1] < speeds_mps[:, 0]

        gained_m = altitude_m - questions["first_altitude_m"]
        has_descended = questions["highest_altitude_m"] - altitude_m > _REAL_CHANGE_M
        has_only_climbed = (gained_m > _REAL_CHANGE_M) & ~has_descended
        airport_m = questions.context.airport_elevation_m
        is_slow = questions["groundspeed_mps"] < _FASTEST_TAKEOFF_MPS * thin_air_factor(airport_m)
        is_high = altitude_m > max(_CRUISE_ABOVE_M, airport_m + _CRUISE_ABOVE_AIRPORT_M)
        lifts_off = climbs & is_slow & (gained_m < _NEAR_THE_GROUND_M) & ~has_descended

        # The first rule that holds decides.
        rules = [
            (on_ground & (slows | has_descended), "landing"),
            (on_ground | lifts_off, "takeoff"),
            (descends, "descent"),
            (climbs, "climb"),
            (is_high, "cruise"),
            (has_only_climbed, "climb"),
        ]
        conditions, phases = zip(*rules, strict=True)
        return np.asarray(np.select(conditions, phases, "descent"))
