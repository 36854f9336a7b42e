"""Speeds and rates by aircraft type, from OpenAP, from our own figures and from the scenario."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any, TypeVar, cast

import yaml
from joblib import Memory

from atmsim.caches import cache_folder
from atmsim.errors import unknown
from atmsim.scenario.fields import BadValueError, Key
from atmsim.scenario.schema import Scenario
from atmsim.scenario.traffic import AircraftType
from atmsim.units import FPM, FT, KT

Function = TypeVar("Function", bound=Callable[..., Any])

# The least mass at take-off of each wake class, after ICAO Doc 4444. Only the A380 is a J.
_LIGHTEST_KG = {"L": 0, "M": 7_001, "H": 136_000, "J": 500_000}
_USUAL_CEILING_M = 41_000 * FT
_OPTIONAL_FIELDS = ("like", "ceiling_m")


def service_ceiling_m(name: str, kind: AircraftType) -> float:
    """The highest level to which a type may be cleared. One that nobody lists has a jet's usual."""
    return kind.ceiling_m or _openap_ceilings_m().get(name) or _USUAL_CEILING_M


def type_mentions(scenario: Scenario) -> Iterator[tuple[Key, str]]:
    """Each type name in the scenario, with the key at which it stands."""
    for section in ("types", "type_shares"):
        for name in getattr(scenario.fleet, section):
            yield ("fleet", section, name), name
    for index, flight in enumerate(scenario.demand.flights):
        if flight.typecode:
            yield ("demand", "flights", index, "typecode"), flight.typecode


def completed_type(key: Key, name: str, defined: dict[str, AircraftType]) -> AircraftType:
    """The type that is named at a key, with every value. BadValueError if there is no such type."""
    own = defined.get(name, AircraftType())
    values = own.model_dump(exclude_none=True, exclude={"like"})
    given = (*values, *_OPTIONAL_FIELDS)
    missing = [field for field in AircraftType.model_fields if field not in given]
    if missing:
        model = own.like or name
        if own.like and own.like not in known_types():
            raise BadValueError((*key, "like"), unknown("aircraft type", model, known_types()))
        if model not in known_types() and name in defined:
            problem = f"no such type is known: add `like: A320`, say, or give {', '.join(missing)}"
            raise BadValueError(key, problem)
        if model not in known_types():
            problem = unknown("aircraft type", name, [*known_types(), *defined])
            raise BadValueError(key, f"{problem} (fleet.types can define one)")
        values = _figures_of(model) | values
    slow = max(values[f"{speed}_speed_kt"] for speed in ("approach", "lift_off", "initial_climb"))
    if min(values[f"{speed}_speed_kt"] for speed in ("climb", "descent", "highest")) < slow:
        problem = "its climb, descent and highest speeds must not be below its low speeds"
        raise BadValueError(key, problem)
    return AircraftType.model_construct(**values)


@cache
def known_types() -> list[str]:
    """The type codes that a scenario may name without defining them."""
    return sorted({*_openap_types(), *_own_figures(), *_figures_file()["mass_kg"]})


@cache
def figures_of(name: str) -> AircraftType:
    """A known type, with every value but perhaps a ceiling."""
    return AircraftType.model_construct(**_figures_of(name))


def highest_mass_kg(name: str) -> float:
    """A known type's highest mass at take-off: its own, and never a synonym's."""
    return float(_figures_file()["mass_kg"].get(name) or _listed_figures(name)["mass_kg"])


def _listed_figures(name: str) -> dict[str, Any]:
    if name in _own_figures():
        figures = dict(_own_figures()[name])
        figures["ceiling_m"] = figures.pop("ceiling_ft") * FT
        return figures
    return dict(_from_openap(name, _figures_file()["flies_like"].get(name, name)))


def _figures_of(name: str) -> dict[str, Any]:
    """The values of a known type. Its wake class goes by its mass."""
    figures = _listed_figures(name)
    del figures["mass_kg"]
    mass_kg = highest_mass_kg(name)
    classes = [wake for wake, lightest_kg in _LIGHTEST_KG.items() if mass_kg >= lightest_kg]
    return figures | {"wake": classes[-1]}


@cache
def _figures_file() -> Any:
    text = (files("atmsim.scenario") / "known_types.yaml").read_bytes()
    return yaml.load(text, yaml.CSafeLoader)


@cache
def _own_figures() -> dict[str, dict[str, float]]:
    """The figures of turboprops and business jets, by type code."""
    columns = _figures_file()["columns"]
    return {
        name: dict(zip(columns, map(float, row), strict=True))
        for names, row in _figures_file()["own_figures"].items()
        for name in names.split()
    }


def cached_on_disk(function: Function) -> Function:
    """Keep the results on disk, because importing OpenAP takes well over a second."""
    memory = Memory(cache_folder(f"openap-{version('openap')}"), verbose=0)
    return cast(Function, cache(memory.cache(function)))


@cached_on_disk
def _openap_types() -> list[str]:
    """The type codes that OpenAP has an airframe for."""
    from openap import prop

    return [name.upper() for name in prop.available_aircraft()]


@cached_on_disk
def _openap_ceilings_m() -> dict[str, float]:
    """The ceiling of each type that OpenAP has an airframe for."""
    from openap import prop

    return {name.upper(): prop.aircraft(name)["ceiling"] for name in prop.available_aircraft()}


@cached_on_disk
def _from_openap(name: str, flies_like: str) -> dict[str, Any]:
    """Its numbers stand inside it, because the disk cache notices only a change to its text."""
    from openap import WRAP, prop

    with warnings.catch_warnings(action="ignore"):  # It warns of each synonym that it uses.
        kinematics = WRAP(flies_like)
        airframe = prop.aircraft(name, use_synonym=True)

    def typical(variable: str) -> float:
        return float(getattr(kinematics, variable)()["default"])

    initial_climb_kt = typical("initclimb_vcas") / KT
    return {
        "mass_kg": airframe["mtow"],
        "lift_off_speed_kt": min(typical("takeoff_speed") / KT, 0.96 * initial_climb_kt),
        "initial_climb_speed_kt": initial_climb_kt,
        "climb_speed_kt": typical("climb_const_vcas") / KT,
        "descent_speed_kt": typical("descent_const_vcas") / KT,
        "approach_speed_kt": typical("finalapp_vcas") / KT,
        "highest_speed_kt": min(airframe["vmo"] or 340, 365),  # The 787's is a true airspeed.
        "cruise_mach": min(typical("cruise_mach"), airframe["mmo"] - 0.02),
        "takeoff_acceleration_mps2": typical("takeoff_acceleration"),
        "low_climb_fpm": typical("initclimb_vs") / FPM,
        "high_climb_fpm": typical("climb_vs_conmach") / FPM,
    }
