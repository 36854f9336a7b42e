"""The flights of a run: who they are, how their crews fly, and what has happened to them."""

import math
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import AircraftType, Airline, SuppliedFlight, Wake
from atmsim.world import demand
from atmsim.world.aircraft import performance
from atmsim.world.chart import ChartedRoute
from atmsim.world.kernels.records import FLIGHT, NONE

_SHORTEST_OCCUPANCY_S = 30.0
_DOGLEG_SHARE = 0.35  # Of controllers' first choices; the others extend the downwind leg.


@dataclass(slots=True, eq=False)
class Flight:
    """What the SimPy side keeps about a flight. The kernels' side is its FLIGHT record."""

    number: int
    time_s: float
    stream: str
    wake: Wake
    supplied: SuppliedFlight | None
    route_draw: float
    level_draw: float
    shortcut_draw: float
    offer_draw: float
    disturbance_draw: float
    speed_normal: float
    spacing_normal: float

    slot: int = NONE
    planned_route: ChartedRoute | None = None
    route: ChartedRoute | None = None
    lands: int = NONE
    start_s: float = math.nan
    wait_s: float = 0.0
    undelayed_s: float = math.nan
    go_arounds: int = 0

    rank_s: float = math.nan
    """Its claim to a place in the landing sequence."""
    spacing_s: float = math.nan
    """The interval that its controller wants behind its leader."""
    planned_end_s: float = math.nan


def make_flights(table: demand.DemandTable, types: dict[str, AircraftType]) -> list[Flight]:
    choices = (
        demand.ROUTE,
        demand.LEVEL,
        demand.SHORTCUT,
        demand.SHORTCUT_OFFER,
        demand.DISTURBANCE,
    )
    columns = zip(
        table.times_s.tolist(),
        table.streams,
        [types[typecode].wake for typecode in table.typecodes],
        table.supplied,
        *noise.uniforms(table.keys, noise.CHOICE, np.array(choices)[:, None]).tolist(),
        *(normal.tolist() for normal in noise.normals(table.keys, noise.TRAIT, 0)[:2]),
        strict=True,
    )
    return [Flight(number, *values) for number, values in enumerate(columns)]


def make_records(
    scenario: Scenario, table: demand.DemandTable, types: dict[str, AircraftType]
) -> Array:
    """Each flight's type, with its airline's habits and its own crew's technique."""
    fleet, control, keys = scenario.fleet, scenario.control, table.keys
    by_type = np.zeros(len(types), FLIGHT)
    for row, kind in zip(by_type, types.values(), strict=True):
        for field, value in performance(kind).items():
            row[field] = value
        row["occupancy_s"] = control.runway_occupancy_s[kind.wake or "M"]
    type_numbers = {name: number for number, name in enumerate(types)}
    records = by_type[[type_numbers[name] for name in table.typecodes]]
    records["key"], records["departs"], records["lands"] = keys, NONE, NONE
    for field in ("takeoff_s", "entry_s", "landing_s", "end_s"):
        records[field] = math.nan

    def varied(normal: Array, times: float = 1) -> Array:
        factor: Array = 1 + times * fleet.technique_sd * np.clip(normal, -2.5, 2.5)
        return factor

    habits = {name: _habits(scenario, name) for name in dict.fromkeys(table.airlines)}
    speed_habit, descent_habit = (
        np.array([habits[name] for name in table.airlines]).reshape(-1, 2).T
    )
    speed, mass, descent, braking, bank = noise.normals(keys, noise.TRAIT, 1)
    mach, climb, error, occupancy, _ = noise.normals(keys, noise.TRAIT, 2)
    records["speed_factor"] = speed_habit * varied(speed)
    records["mach"] *= varied(mach, 0.5)
    for field in ("lift_off_mps", "initial_climb_mps", "approach_mps"):
        records[field] *= varied(mass)
    for field in ("low_climb_rate_mps", "high_climb_rate_mps", "takeoff_mps2"):
        records[field] *= varied(0.7 * (climb - mass), 4)
    slope = math.tan(math.radians(control.descent_deg))
    records["descent_slope"] = slope * descent_habit * varied(descent, 4)
    records["braking_mps2"] = 0.38 * varied(braking, 4)
    records["bank_tangent"] = np.tan(np.radians(np.clip(24 * varied(bank, 3), 18, 27)))
    records["approach_error_mps"] = records["approach_mps"] * (varied(error, 0.6) - 1)
    records["occupancy_s"] += control.runway_occupancy_sd_s * occupancy
    records["occupancy_s"] = np.maximum(records["occupancy_s"], _SHORTEST_OCCUPANCY_S)
    records["reaction_s"] = fleet.reaction_s * (
        0.5 + noise.uniforms(keys, noise.CHOICE, demand.REACTION)
    )
    records["doglegs_first"] = noise.uniforms(keys, noise.CHOICE, demand.DOGLEG) < _DOGLEG_SHARE
    records["left_first"] = noise.uniforms(keys, noise.CHOICE, demand.SIDE) < 0.5
    return records


def _habits(scenario: Scenario, airline: str) -> tuple[float, float]:
    # The seed stays out of it: what a model learns about an airline must hold on other days.
    normals = noise.normals(noise.key_of(0, "airline", airline), noise.TRAIT, 0)
    speed, descent = (
        scenario.fleet.airline_habit_sd * min(max(float(n), -2), 2) for n in normals[:2]
    )
    own = scenario.fleet.airlines.get(airline, Airline())
    return own.speed_factor or 1 + speed, own.descent_factor or 1 + 2 * descent
