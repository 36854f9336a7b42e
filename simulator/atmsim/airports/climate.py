"""The usual winds at a latitude: trade winds, westerlies, or polar easterlies."""

import numpy as np

from atmsim.airports.places import Data

_TRADES_BELOW_DEG = 27
_POLAR_ABOVE_DEG = 70
_LOW_LAYER_M = 1000
_MIDDLE_LAYER_M = 3000
_JET_M = 10_000
_JET_LATITUDES_DEG = (0, 15, 30, 50, 65, 90)
_JET_SPEEDS_MPS = (6, 10, 30, 28, 14, 8)


def prevailing_wind_deg(latitude_deg: float) -> float:
    """Where the surface wind mostly comes from.

    >>> prevailing_wind_deg(51), prevailing_wind_deg(-15)
    (245, 110)
    """
    is_westerly = _TRADES_BELOW_DEG < abs(latitude_deg) < _POLAR_ABOVE_DEG
    northern_deg = 245 if is_westerly else 70
    return northern_deg if latitude_deg >= 0 else (180 - northern_deg) % 360


def wind_data(latitude_deg: float, from_deg: float, surface_mps: float) -> Data:
    """Winds that freshen and turn with height, until they are the jet stream's."""
    jet_mps = float(np.interp(abs(latitude_deg), _JET_LATITUDES_DEG, _JET_SPEEDS_MPS))
    veer_deg = 20 if latitude_deg >= 0 else -20

    def wind(wind_deg: float, speed_mps: float, sd_mps: float) -> Data:
        return {
            "from_deg": round(wind_deg) % 360,
            "speed_mps": round(speed_mps, 1),
            "sd_mps": sd_mps,
        }

    return {
        "surface_wind": wind(from_deg, surface_mps, 3),
        "winds_aloft": [
            {"height_m": _LOW_LAYER_M} | wind(from_deg + veer_deg, 1.8 * surface_mps, 4),
            {"height_m": _MIDDLE_LAYER_M} | wind(from_deg + veer_deg, 2.2 * surface_mps, 5),
            {"height_m": _JET_M} | wind(270, jet_mps, 10),
        ],
    }
