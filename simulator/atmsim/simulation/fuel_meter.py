"""The fuel of each flight of a simulated run, added up from the truth as it is flown."""

import math

import numpy as np

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.fuel.flow import CO2_PER_FUEL, MODEL, STATE, approach_speed_mps, fuel_flow_kg_s
from atmsim.fuel.masses import usual_mass_kg
from atmsim.fuel.models import fuel_model
from atmsim.records import joined_records, record_type
from atmsim.scenario import Scenario
from atmsim.scenario.known_types import known_types
from atmsim.units import KT
from atmsim.world.aircraft import aircraft_types
from atmsim.world.flights import mass_normals
from atmsim.world.kernels.air import speed_ratio
from atmsim.world.kernels.records import NONE
from atmsim.world.waypoints import to_go_m
from atmsim.world.world import World

STEP_S = 5
"""The flow is worked out for stretches this long. `benchmarks/fuel.py` compares that with 1 s."""

_MASS_SD = 0.05  # Relative.
_HOLDING_SPEED = 1.55  # As a multiple of the approach speed: the slowest with a clean wing.
_HOLDING_SIDEWAYS_MPS2 = 3.2  # The root mean square over a racetrack, of which half is at 25° bank.
# For a type that a scenario defines without `like`.
_MODEL_OF_WAKE_CLASS = {"L": "BE20", "M": "A320", "H": "A333", "J": "A388"}

# One flight's fuel so far, and its state at the end of the last stretch.
_ACCOUNT = record_type(
    next_s=np.int32,  # When the present stretch ends.
    last_s=np.int32,
    model=np.int32,
    has_started=bool,
    onground=bool,
    phase=np.int8,
    mass_kg=float,  # At its start.
    fuel_kg=float,
    flow_kg_s=float,  # On the last stretch.
    waiting_kg_s=float,  # What it burnt while it waited to start.
    altitude_m=float,
    cas_mps=float,
    tas_mps=float,
    climb_mps=float,
    east_mps=float,
    north_mps=float,
)


class FuelMeter:
    """Gives each flight of a world a mass, and adds up its fuel. It changes nothing that flies."""

    def __init__(self, world: World, step_s: int = STEP_S) -> None:
        self._world = world
        self._step_s = step_s
        types = aircraft_types(world.scenario)
        models = [fuel_model(_model_name(world.scenario, name)) for name in types]
        self._models = joined_records(models, MODEL)
        self._models["approach_mps"] = [kind.approach_speed_kt for kind in types.values()]
        self._models["approach_mps"] *= KT
        numbers = {name: number for number, name in enumerate(types)}
        self._accounts = np.zeros(len(world.flights), _ACCOUNT)
        self._accounts["model"] = [numbers[name] for name in world.demand.typecodes]
        self._accounts["mass_kg"] = self._drawn_masses_kg()
        self._state = np.zeros(1, STATE)

    def update(self, truth: Array) -> None:
        """Take in the next TRUTH rows. The result does not depend on how they are divided."""
        ground_m = self._world.airspace.ground_m
        _add_rows(truth, self._accounts, self._models, self._state, ground_m, self._step_s)

    def columns(self, waits_s: Array) -> dict[str, Array | str]:
        """The columns of `flights`, after the last rows. `waits_s` is each wait before a start."""
        accounts = self._accounts
        rest_s = self._world.states.arrays.aircraft["end_s"] - accounts["last_s"]
        waiting_kg = waits_s * accounts["waiting_kg_s"]
        fuel_kg = accounts["fuel_kg"] + rest_s * accounts["flow_kg_s"] + waiting_kg
        return {
            "mass_kg": accounts["mass_kg"],
            "fuel_kg": fuel_kg.round(2),
            "wait_fuel_kg": waiting_kg.round(2),
            "co2_kg": (CO2_PER_FUEL * fuel_kg).round(2),
            "fuel_basis": "simulation",
        }

    def _drawn_masses_kg(self) -> Array:
        """A mass goes by the stream and not the route, so that runway use does not change it."""
        world = self._world
        streams = {
            route.spec.stream: (
                route.departs != NONE,
                route.lands != NONE,
                to_go_m(route.variants[0])[0],
            )
            for route in world.airspace.routes.values()
        }
        free_flight = (False, False, 0.0)
        stretches = np.array([streams.get(name, free_flight) for name in world.demand.streams])
        departs, lands, length_m = stretches.reshape(-1, 3).T
        # Without the curves, which would be copied for every flight.
        fields = ["highest_mass_kg", "landing_mass_kg", "cruise_kg_per_m"]
        models = {field: self._models[field][self._accounts["model"]] for field in fields}
        mass_kg = usual_mass_kg(models, departs, lands, length_m)
        mass_kg *= 1 + _MASS_SD * np.clip(mass_normals(world.demand), -2, 2)
        limited_kg: Array = np.minimum(mass_kg, models["highest_mass_kg"])
        return limited_kg.round()


def _model_name(scenario: Scenario, typecode: str) -> str:
    """The known type that burns fuel as a type of the scenario does."""
    defined = scenario.fleet.types.get(typecode)
    if defined and defined.like in known_types():
        return defined.like
    if defined and typecode not in known_types():
        return _MODEL_OF_WAKE_CLASS[defined.wake or "M"]
    return typecode


@kernel
def _add_rows(
    truth: Array, accounts: Array, models: Array, states: Array, ground_m: float, step_s: int
) -> None:
    """End a flight's stretch when it is due, and where it changes phase or lifts off or lands."""
    state = states[0]
    for index in range(len(truth)):
        row = truth[index]
        account = accounts[row.flight]
        is_unchanged = row.phase == account.phase and row.onground == account.onground
        if account.has_started and row.time_s < account.next_s and is_unchanged:
            continue
        model = models[account.model]
        tas_mps = row.cas_mps * speed_ratio(row.z_m, row.cas_mps)
        if account.has_started:
            _describe_stretch(state, account, row, tas_mps, ground_m)
            state.mass_kg = max(account.mass_kg - account.fuel_kg, model.empty_mass_kg)
        else:
            _describe_wait(state, model, account.mass_kg, row)
        account.flow_kg_s = fuel_flow_kg_s(model, state)
        if account.has_started:
            account.fuel_kg += account.flow_kg_s * (row.time_s - account.last_s)
        else:
            account.waiting_kg_s = account.flow_kg_s
        account.has_started = True
        account.last_s = row.time_s
        account.next_s = row.time_s + step_s
        account.onground = row.onground
        account.phase = row.phase
        account.altitude_m = row.z_m
        account.cas_mps = row.cas_mps
        account.tas_mps = tas_mps
        account.climb_mps = row.climb_mps
        account.east_mps = row.east_mps
        account.north_mps = row.north_mps


@subroutine
def _describe_stretch(
    state: Record, before: Record, row: Record, tas_mps: float, ground_m: float
) -> None:
    """Fill in the mean state between a flight's last sample and a TRUTH row."""
    seconds = row.time_s - before.last_s
    state.onground = before.onground
    state.altitude_m = (before.altitude_m + row.z_m) / 2
    state.height_m = state.altitude_m - ground_m
    state.cas_mps = (before.cas_mps + row.cas_mps) / 2
    state.tas_mps = (before.tas_mps + tas_mps) / 2
    # Altitudes have random noise, which costs no fuel. Rates of climb do not.
    state.climb_mps = (before.climb_mps + row.climb_mps) / 2
    state.forward_mps2 = (tas_mps - before.tas_mps) / seconds
    cross = before.east_mps * row.north_mps - before.north_mps * row.east_mps
    groundspeed_mps = math.sqrt(row.east_mps * row.east_mps + row.north_mps * row.north_mps)
    state.sideways_mps2 = cross / (max(groundspeed_mps, 1.0) * seconds)


@subroutine
def _describe_wait(state: Record, model: Record, mass_kg: float, row: Record) -> None:
    """Fill in the state of a flight that waits to start: at idle on the ground, or in a hold."""
    state.onground = row.onground
    state.mass_kg = mass_kg
    state.altitude_m = row.z_m
    state.height_m = math.inf
    state.cas_mps = _HOLDING_SPEED * approach_speed_mps(model, mass_kg)
    state.tas_mps = state.cas_mps * speed_ratio(row.z_m, state.cas_mps)
    state.climb_mps = 0.0
    state.forward_mps2 = 0.0
    state.sideways_mps2 = _HOLDING_SIDEWAYS_MPS2
