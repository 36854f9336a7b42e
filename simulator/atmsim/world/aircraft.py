"""The aircraft types of a run, and their speeds and rates as the kernels need them."""

from atmsim.scenario import Scenario
from atmsim.scenario.known_types import completed_type, type_mentions
from atmsim.scenario.traffic import AircraftType
from atmsim.units import FPM, KT


def aircraft_types(scenario: Scenario) -> dict[str, AircraftType]:
    """Every type that the scenario names, with every value but perhaps a ceiling."""
    types: dict[str, AircraftType] = {}
    for key, name in type_mentions(scenario):
        if name not in types:
            types[name] = completed_type(key, name, scenario.fleet.types)
    return types


def performance(kind: AircraftType) -> dict[str, float]:
    """A complete type as fields of a FLIGHT record."""
    given = kind.model_dump()
    fields = {
        f"{speed}_mps": given[f"{speed}_speed_kt"] * KT
        for speed in ("lift_off", "initial_climb", "climb", "descent", "approach", "highest")
    }
    return fields | {
        "mach": given["cruise_mach"],
        "takeoff_mps2": given["takeoff_acceleration_mps2"],
        "low_climb_rate_mps": given["low_climb_fpm"] * FPM,
        "high_climb_rate_mps": given["high_climb_fpm"] * FPM,
    }
