"""Each aircraft type's fuel model, as a record that kernels read.

OpenAP takes over a second to import, so its figures are read once and kept on disk. Its fuel curve
is kept as a table, from one call on a whole array of thrusts.
"""

import warnings
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import yaml

from atmsim.api.airspeeds import speed_of_sound_mps
from atmsim.compiled import Array, Record
from atmsim.fuel.flow import CURVE_THRUST_SHARES, MODEL, air_density, clean_drag_n
from atmsim.scenario.known_types import (
    cached_on_disk,
    figures_of,
    highest_mass_kg,
    service_ceiling_m,
)
from atmsim.units import FT, HOUR, KT, G

_FUEL_ENERGY_J_PER_KG = 43.0e6
_KG_PER_GALLON = 3.04
_CRUISE_MASS_SHARE = 0.85  # Of the highest mass at take-off.
_CRUISE_BELOW_CEILING_M = 6000 * FT
_HIGHEST_CRUISE_M = 41_000 * FT
_LANDING_MASS_SHARE = 0.9  # Of the highest mass at landing, as in the ANP database's approaches.


@cache
def fuel_model(typecode: str) -> Array:
    """The MODEL record of one of `known_types()`, in an array of one. Do not change it."""
    is_turboprop = typecode in _types_file()["turboprops"]
    models = np.zeros(1, MODEL)
    model = models[0]
    model["highest_mass_kg"] = highest_mass_kg(typecode)
    model["approach_mps"] = figures_of(typecode).approach_speed_kt * KT  # type: ignore[operator]
    if is_turboprop:
        _describe_turboprop(model)
    else:
        _describe_jet(model, typecode)

    mass_kg, tas_mps, altitude_m = cruise_condition(typecode)
    drag_n = clean_drag_n(model, mass_kg * G, tas_mps, air_density(altitude_m))
    cruise_kg_s = published_cruise_kg_s(typecode)
    model["cruise_kg_per_m"] = cruise_kg_s / tas_mps
    if is_turboprop:
        model["propeller_kg_per_j"] = cruise_kg_s / (drag_n * tas_mps)
    elif not has_fitted_curve(typecode):
        # The thrust is adjusted and not the flow, so that full thrust still burns what it should.
        share = np.interp(cruise_kg_s, model["curve_kg_s"], CURVE_THRUST_SHARES)
        model["curve_thrust_n"] = drag_n / share
    return models


def has_fitted_curve(typecode: str) -> bool:
    """Whether OpenAP has a fuel curve that was fitted to flights of this very type."""
    jets = _openap_jets()
    return typecode in jets and jets[typecode]["is_fitted"]


def cruise_condition(typecode: str) -> tuple[float, float, float]:
    """The mass in kg, true airspeed in m/s and altitude in m for which a published cruise holds."""
    figures = figures_of(typecode)
    ceiling_m = service_ceiling_m(typecode, figures)
    altitude_m = min(ceiling_m - _CRUISE_BELOW_CEILING_M, _HIGHEST_CRUISE_M)
    tas_mps = float(figures.cruise_mach * speed_of_sound_mps(altitude_m))
    return _CRUISE_MASS_SHARE * highest_mass_kg(typecode), tas_mps, altitude_m


def published_cruise_kg_s(typecode: str) -> float:
    """The fuel flow in `cruise_condition`, from the figures in `types.yaml`."""
    types = _types_file()
    if typecode in types["business_jets"]:
        _, gallons_per_hour = types["business_jets"][typecode]
        return float(gallons_per_hour * _KG_PER_GALLON / HOUR)
    if typecode in types["turboprops"]:
        return _turboprop_kg_s("cruise_kg_h", highest_mass_kg(typecode))
    _, efficiency = types["airliners"][typecode]
    mass_kg, tas_mps, _ = cruise_condition(typecode)
    return float(mass_kg * G * tas_mps / (_FUEL_ENERGY_J_PER_KG * efficiency))


def _describe_jet(model: Record, typecode: str) -> None:
    """Fill in OpenAP's figures of the type's model, scaled to the type's mass."""
    types = _types_file()
    name, _ = (types["airliners"] | types["business_jets"])[typecode]
    jet = _openap_jets()[name]
    scale = model["highest_mass_kg"] / jet["highest_mass_kg"]
    model["zero_lift_drag"] = jet["zero_lift_drag"]
    model["induced_drag"] = jet["induced_drag"]
    model["landing_mass_kg"] = scale * _LANDING_MASS_SHARE * jet["highest_landing_mass_kg"]
    for field in ("empty_mass_kg", "wing_area_m2", "full_thrust_n", "certified_kg_s", "curve_kg_s"):
        model[field] = scale * jet[field]
    model["curve_thrust_n"] = model["full_thrust_n"]


def _describe_turboprop(model: Record) -> None:
    """Fill in the figures of the generic turboprop, scaled to the type's mass."""
    generic = _types_file()["generic_turboprop"]
    mass_kg = model["highest_mass_kg"]
    model["zero_lift_drag"] = generic["zero_lift_drag"]
    model["induced_drag"] = generic["induced_drag"]
    model["wing_area_m2"] = generic["wing_area_m2"] * mass_kg / generic["highest_mass_kg"]
    # A turboprop may land almost as heavy as it takes off.
    model["landing_mass_kg"] = _LANDING_MASS_SHARE * mass_kg
    model["empty_mass_kg"] = 0.57 * mass_kg
    model["certified_kg_s"][0] = _turboprop_kg_s("idle_kg_h", mass_kg)
    model["certified_kg_s"][-1] = _turboprop_kg_s("takeoff_kg_h", mass_kg)


def _turboprop_kg_s(figure: str, highest_mass_kg: float) -> float:
    generic = _types_file()["generic_turboprop"]
    scale = (highest_mass_kg / generic["highest_mass_kg"]) ** generic["mass_exponent"]
    return float(scale * generic[figure] / HOUR)


@cache
def _types_file() -> Any:
    return yaml.load((files("atmsim.fuel") / "types.yaml").read_bytes(), yaml.CSafeLoader)


@cache
def _openap_jets() -> dict[str, dict[str, Any]]:
    return _read_openap(tuple(CURVE_THRUST_SHARES.tolist()))


@cached_on_disk
def _read_openap(thrust_shares: tuple[float, ...]) -> dict[str, dict[str, Any]]:
    """The figures of every airframe that OpenAP has, for all its engines together."""
    import csv

    from openap import FuelFlow, prop

    table = (files("openap") / "data" / "fuel" / "fuel_models.csv").read_text()
    fitted = {row["typecode"]: row["engine_type"] for row in csv.DictReader(table.splitlines())}
    jets = {}
    for name in map(str.upper, prop.available_aircraft()):
        with warnings.catch_warnings(action="ignore"):  # It warns of each synonym that it uses.
            # With the engine that a curve was fitted for, the curve needs no scaling.
            flow = FuelFlow(name, fitted.get(name), use_synonym=True)
        engines = flow.aircraft["engine"]["number"]
        full_thrust_n = engines * flow.engine["max_thrust"]
        certified = [flow.engine[mode] for mode in ("ff_idl", "ff_app", "ff_co", "ff_to")]
        jets[name] = {
            "is_fitted": name in fitted,
            "highest_mass_kg": flow.aircraft["mtow"],
            "highest_landing_mass_kg": flow.aircraft["mlw"],
            "empty_mass_kg": flow.aircraft["oew"],
            "wing_area_m2": flow.aircraft["wing"]["area"],
            "zero_lift_drag": flow.drag.polar["clean"]["cd0"],
            "induced_drag": flow.drag.polar["clean"]["k"],
            "full_thrust_n": full_thrust_n,
            "certified_kg_s": engines * np.array(certified),
            "curve_kg_s": flow.at_thrust(full_thrust_n * np.array(thrust_shares)),
        }
    return jets
