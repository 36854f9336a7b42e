"""The usual mass of a flight whose real one is not known."""

import numpy as np
from numpy.typing import ArrayLike

from atmsim.compiled import Array

# For a flight that lands elsewhere: the fuel that it has yet to burn, as a share of the room from
# the usual mass at landing to the highest at take-off. Both are our estimates.
_SHARE_AT_TAKEOFF = 0.35
_SHARE_EN_ROUTE = 0.2


def usual_mass_kg(
    models: Array | dict[str, Array], departs: ArrayLike, lands: ArrayLike, length_m: ArrayLike
) -> Array:
    """The mass at which flights start: the usual one at landing, plus the fuel to get there.

    `models` has MODEL fields for each flight, or one for all. `departs` and `lands` say whether
    the stretch that is flown here has the take-off and the landing, and `length_m` is its length.
    """
    room_kg = models["highest_mass_kg"] - models["landing_mass_kg"]
    stretch_kg = models["cruise_kg_per_m"] * length_m
    onward_kg = room_kg * np.where(departs, _SHARE_AT_TAKEOFF, _SHARE_EN_ROUTE)
    fuel_kg = np.where(lands, stretch_kg, np.maximum(stretch_kg, onward_kg))
    mass_kg: Array = models["landing_mass_kg"] + np.minimum(fuel_kg, room_kg)
    return mass_kg
