"""The minima between one landing or take-off and the next."""

import math

from atmsim.scenario import Scenario
from atmsim.scenario.fields import BadValueError
from atmsim.scenario.traffic import AircraftType
from atmsim.units import KM, KT
from atmsim.world.airspace import Airspace
from atmsim.world.kernels.air import wind_at
from atmsim.world.weather import Weather

_REFERENCE_MPS = 160 * KT  # The airspeed on final at which time-based spacing keeps the time.


def wake_categories(scenario: Scenario, types: dict[str, AircraftType]) -> dict[str, str]:
    """Each type's category in the scheme in use: by its code, by its `like`, or by its class."""
    scheme = scenario.separation.scheme()
    categories = {}
    for name, kind in types.items():
        own = scenario.fleet.types.get(name, AircraftType())
        # A type that is given a class of its own is like the other only in how it flies.
        like = None if own.wake else own.like
        category = scheme.category_of(name, like, kind.wake)
        if category is None:
            key = ("separation", "wake_schemes", scenario.separation.wake_scheme, "categories")
            raise BadValueError(key, f"none lists type {name}, or its class {kind.wake}")
        categories[name] = category
    return categories


class RunwayMinima:
    """The rules that both the controllers and the checks of their work go by.

    Leaders and followers are given by their wake categories.
    """

    def __init__(self, scenario: Scenario, airspace: Airspace, weather: Weather) -> None:
        self._separation = scenario.separation
        self._airspace = airspace
        self._weather = weather

    def on_final_m(self, leader: str, follower: str, runway: int, time_s: float) -> float:
        """How far out the follower must be when its leader crosses the threshold at a time."""
        separation = self._separation
        wake_km = separation.wake_km.get(leader, {}).get(follower, 0.0)
        distance_m = max(separation.radar_km, wake_km) * KM
        if not separation.time_based:
            return distance_m
        headwind_mps = self.headwind_mps(runway, distance_m, time_s)
        in_same_time_m = distance_m * (1 - headwind_mps / _REFERENCE_MPS)
        return min(distance_m, max(in_same_time_m, separation.time_based_least_km * KM))

    def between_lift_offs_s(self, leader: str, follower: str) -> float:
        """How long after its leader a departure may lift off."""
        return self._separation.departure_wake_s.get(leader, {}).get(follower, 0.0)

    def headwind_mps(self, runway: int, distance_m: float, time_s: float) -> float:
        """The forecast headwind halfway down so long a stretch of a runway's glide path."""
        record = self._airspace.runways[runway]
        height_m = record["elevation_m"] - self._airspace.ground_m
        height_m += record["glide_slope"] * distance_m / 2
        east_mps, north_mps = wind_at(self._weather.wind, math.floor(time_s), height_m)
        return -float(east_mps * record["east"] + north_mps * record["north"])
