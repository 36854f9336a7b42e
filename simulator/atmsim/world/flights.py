"""The flights of a run: who they are, and how their crews fly."""

import math
from dataclasses import dataclass

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import AircraftType, Airline, SuppliedFlight, Wake
from atmsim.world.aircraft import performance
from atmsim.world.airspace import PublishedRoute
from atmsim.world.demand import NO_STREAM, Choice, DemandTable
from atmsim.world.kernels.records import FLIGHT, NONE

_SHORTEST_OCCUPANCY_S = 30.0
_USUAL_BRAKING_MPS2 = 0.3
_DESCENT_LOG_SD = 0.42
_DESCENT_BAND_M = 330.0
_GUST_LOG_SD = 0.3
_ENTRY_TRAITS = 10
_USUAL_BANK_DEG = 23.5


@dataclass(slots=True, eq=False)
class Flight:
    """One row of the demand. Its number also indexes its FLIGHT and AIRCRAFT records."""

    number: int
    time_s: float
    """When it is due to appear or, if it is supplied, to enter."""
    stream: str
    wake: Wake
    wake_category: str
    """Its category in the wake scheme in use, which need not go by its class."""
    ceiling_m: float
    supplied: SuppliedFlight | None
    route_draw: float
    """This and the next two are uniform random numbers, which choose from the scenario's lists."""
    level_draw: float
    shortcut_draw: float
    speed_normal: float
    """A standard normal, by which its speed at entry differs from the route's."""
    descending_draw: float
    """A uniform random number, which decides whether it enters in descent."""
    entry_normals: tuple[float, float]
    """Standard normals, by which its place and its altitude at entry differ from the route's."""
    start_s: float = math.nan
    planned_route: PublishedRoute | None = None

    @property
    def is_free(self) -> bool:
        """Whether it has no route, and flies its own manoeuvres."""
        return self.stream == NO_STREAM


def make_flights(
    demand: DemandTable, types: dict[str, AircraftType], wake_categories: dict[str, str]
) -> list[Flight]:
    """A Flight for each row of the demand. The last two arguments go by type code."""
    times_s = demand.times_s.tolist()
    route_draws = demand.draws(Choice.ROUTE).tolist()
    level_draws = demand.draws(Choice.LEVEL).tolist()
    shortcut_draws = demand.draws(Choice.SHORTCUT).tolist()
    speed_normals = noise.normals(demand.keys, noise.TRAIT, 0)[0].tolist()
    descending_draws = demand.draws(Choice.DESCENDING).tolist()
    aside, above, *_ = np.clip(noise.normals(demand.keys, noise.TRAIT, _ENTRY_TRAITS), -2.5, 2.5)
    entry_normals = list(zip(aside.tolist(), above.tolist(), strict=True))
    return [
        Flight(
            number,
            times_s[number],
            stream,
            types[demand.typecodes[number]].wake or "M",
            wake_categories[demand.typecodes[number]],
            types[demand.typecodes[number]].ceiling_m or math.inf,
            demand.supplied[number],
            route_draws[number],
            level_draws[number],
            shortcut_draws[number],
            speed_normals[number],
            descending_draws[number],
            entry_normals[number],
            start_s=times_s[number] if stream == NO_STREAM else math.nan,
        )
        for number, stream in enumerate(demand.streams)
    ]


def flight_records(
    scenario: Scenario, demand: DemandTable, types: dict[str, AircraftType]
) -> Array:
    """Each flight's FLIGHT record: its type, with its airline's habits and its crew's technique."""
    by_type = np.zeros(len(types), FLIGHT)
    for row, aircraft_type in zip(by_type, types.values(), strict=True):
        for field, value in performance(aircraft_type).items():
            row[field] = value
        row["occupancy_s"] = scenario.control.runway_occupancy_s[aircraft_type.wake or "M"]
    type_numbers = {name: number for number, name in enumerate(types)}
    flights = by_type[[type_numbers[name] for name in demand.typecodes]]
    flights["key"] = demand.keys
    flights["departs"] = NONE
    _add_technique(flights, scenario, demand)

    flights["along_noise"] = scenario.motion.along_m_per_sqrt_s
    flights["across_noise"] = scenario.motion.across_m_per_sqrt_s
    flights["vertical_noise"] = scenario.motion.vertical_m_per_sqrt_s
    # Some flights meet smooth air, and some rough.
    roughness = np.clip(noise.normals(demand.keys, noise.TRAIT, _ENTRY_TRAITS)[2], -2, 1.5)
    flights["gust_sd_mps"] = scenario.motion.wind_error_sd_mps * np.exp(_GUST_LOG_SD * roughness)
    flights["eddy_sd_mps"] = scenario.motion.eddy_sd_mps * np.exp(_GUST_LOG_SD * roughness)
    if scenario.free_flight:
        free = demand.free_starts["flight"]
        along, across, vertical = scenario.free_flight.sigma.m_per_sqrt_s()
        flights["is_free"][free] = True
        flights["gust_sd_mps"][free] = scenario.motion.wind_error_sd_mps
        flights["along_noise"][free] = along
        flights["across_noise"][free] = across
        flights["vertical_noise"][free] = vertical
    return flights


def mass_normals(demand: DemandTable) -> Array:
    """A standard normal for each flight's mass. A heavier one lands faster and climbs slower."""
    return noise.normals(demand.keys, noise.TRAIT, 1)[1]


def _add_technique(flights: Array, scenario: Scenario, demand: DemandTable) -> None:
    fleet = scenario.fleet
    control = scenario.control

    def varied(normal: Array, times: float = 1) -> Array:
        factor: Array = 1 + times * fleet.technique_sd * np.clip(normal, -2.5, 2.5)
        return factor

    habits = {name: _airline_habits(scenario, name) for name in dict.fromkeys(demand.airlines)}
    speed_habit = np.array([habits[name][0] for name in demand.airlines])
    descent_habit = np.array([habits[name][1] for name in demand.airlines])
    speed, _, descent, braking, bank = noise.normals(demand.keys, noise.TRAIT, 1)
    mass = mass_normals(demand)
    mach, climb, error, occupancy, band = noise.normals(demand.keys, noise.TRAIT, 2)

    flights["speed_factor"] = speed_habit * varied(speed)
    flights["mach"] *= varied(mach, 0.5)
    for field in ("lift_off_mps", "initial_climb_mps", "approach_mps"):
        flights[field] *= varied(mass)
    for field in ("low_climb_rate_mps", "high_climb_rate_mps", "takeoff_mps2"):
        flights[field] *= varied(0.7 * (climb - mass), 4)
    slope = math.tan(math.radians(control.descent_deg))
    flights["descent_slope"] = slope * descent_habit * varied(descent, 5)
    flights["descent_variation"] = _DESCENT_LOG_SD * control.descent_variation
    flights["descent_band_m"] = _DESCENT_BAND_M * np.exp(0.3 * band)
    flights["braking_mps2"] = _USUAL_BRAKING_MPS2 * varied(braking, 7)
    bank_deg = np.clip(_USUAL_BANK_DEG * varied(bank, 3), 18, 27)
    flights["bank_tangent"] = np.tan(np.radians(bank_deg))
    flights["approach_error_mps"] = flights["approach_mps"] * (varied(error, 0.6) - 1)
    occupancy_s = flights["occupancy_s"] + control.runway_occupancy_sd_s * occupancy
    flights["occupancy_s"] = np.maximum(occupancy_s, _SHORTEST_OCCUPANCY_S)
    flights["reaction_s"] = np.rint(fleet.reaction_s * (0.5 + demand.draws(Choice.REACTION)))


def _airline_habits(scenario: Scenario, airline: str) -> tuple[float, float]:
    """The factors on an airline's speeds and on its descent gradient."""
    # The seed stays out of it: what a model learns about an airline must hold on other days.
    normals = noise.normals(noise.key_of(0, "airline", airline), noise.TRAIT, 0)
    speed, descent = scenario.fleet.airline_habit_sd * np.clip(normals[:2], -2, 2)
    given = scenario.fleet.airlines.get(airline, Airline())
    return given.speed_factor or 1 + speed, given.descent_factor or 1 + 2 * descent
