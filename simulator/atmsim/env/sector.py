"""`atmsim/Sector-v0`: cross a sector to an exit point, among traffic that does not give way."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from atmsim import noise
from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.env.problem import AGENT, Problem, ProblemSettings, Start
from atmsim.env.rewards import is_at_exit
from atmsim.errors import InputError
from atmsim.records import one_record, record_type
from atmsim.scenario import LoadedScenario
from atmsim.scenario.free_flight import FreeFlight, PlacedAircraft
from atmsim.units import FT, KM, KT, MINUTE, NM
from atmsim.world.aircraft import aircraft_types
from atmsim.world.demand import NO_STREAM, Choice, DemandTable, pick_names
from atmsim.world.flights import flight_records
from atmsim.world.kernels.air import clamp
from atmsim.world.kernels.records import ENDED, FREE_START
from atmsim.world.states import AircraftStates
from atmsim.world.weather import Weather

_CLEAR_MINIMA = 1.2  # As for `free_flight.crossings`.
_WIDEST_SIDE_NM = 200
_FLIGHTS_OUTLAST_S = 180  # So that the number of aircraft stays the same for a whole episode.
_DRAWS_A_TRY = 8
_MOST_TRIES = 1000

_LAYOUT = record_type(
    radius_m=float,
    slowest_mps=float,
    fastest_mps=float,
    entry_gap_m=float,
    clear_m=float,
    clear_for_s=float,
)


class SectorProblem(Problem):
    """The agent flies a diameter of a circle. Each other aircraft passes a random place in it."""

    name = "sector"
    settings_type = ProblemSettings
    changeable = (
        *Problem.changeable,
        *(f"free_flight.{key}" for key in ("side_nm", "sigma", "true_speed_kt")),
    )

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        self._types = aircraft_types(self.base.scenario)
        self._has_wind = bool(self.model.weather.wind.any() or self.model.weather.wind_field.any())

    def scenario(self, seed: int) -> LoadedScenario:
        """The scenario of one episode. Only its first aircraft, AGENT, takes clearances."""
        (starts,) = self._draw(self._keys([seed]))
        aircraft = []
        for callsign, start in zip(self._callsigns, starts, strict=True):
            values: dict[str, Any] = {
                "callsign": callsign,
                "east_nm": float(start["x_m"]) / NM,
                "north_nm": float(start["y_m"]) / NM,
                "level_ft": self._sector.levels_ft[0],
                "track_deg": math.degrees(start["track_rad"]) % 360,
                "true_speed_kt": float(start["tas_mps"]) / KT,
                "controlled": bool(start["has_exit"]),
            }
            if start["has_exit"]:
                values["exit_east_nm"] = float(start["exit_x_m"]) / NM
                values["exit_north_nm"] = float(start["exit_y_m"]) / NM
            aircraft.append(PlacedAircraft.model_construct(**values))
        flight_min = (self.settings.time_limit_s + _FLIGHTS_OUTLAST_S) / MINUTE
        changes = {"aircraft": aircraft, "flight_min": flight_min}
        return self.base.unchecked(seed=seed, free_flight=changes)

    def starts(self, seeds: Sequence[int]) -> list[Start]:
        """What `world` would give, for a small part of the cost of building each world."""
        scenario = self.base.scenario
        size = self.settings.aircraft
        keys = self._keys(seeds)
        starts = self._draw(keys)
        for field in ("flight", "start_s", "end_by_s"):
            starts[field] = self.model.demand.free_starts[field]
        starts["level_m"] = self._sector.levels_ft[0] * FT
        numbered_through = starts.flatten()
        numbered_through["flight"] = np.arange(keys.size)
        demand = DemandTable(
            keys=keys.ravel(),
            times_s=numbered_through["start_s"],
            streams=[NO_STREAM] * keys.size,
            airlines=pick_names(scenario.fleet.airline_shares, keys.ravel(), Choice.AIRLINE),
            typecodes=pick_names(scenario.fleet.type_shares, keys.ravel(), Choice.TYPE),
            callsigns=[None] * keys.size,
            supplied=[None] * keys.size,
            free_starts=numbered_through,
        )
        flights = flight_records(scenario, demand, self._types).reshape(keys.shape)
        found = []
        for index, seed in enumerate(seeds):
            states = AircraftStates(flights[index], starts[index])
            states.counts["time_s"] = self.model.clock.start_s
            weather = None
            if self._has_wind:
                weather = Weather(scenario.with_values(seed=seed), self.model.clock)
            found.append(Start(states, weather, demand.typecodes[index * size + AGENT]))
        return found

    def outcomes(self, aircraft: Array) -> tuple[Array, Array]:
        """A flight ends abeam its exit, and has reached it if it is near it then."""
        own = aircraft[:, AGENT]
        has_ended = own["stage"] == ENDED
        has_reached = has_ended & is_at_exit(own)
        return has_reached, has_ended & ~has_reached

    @cached_property
    def _sector(self) -> FreeFlight:
        assert self.base.scenario.free_flight
        return self.base.scenario.free_flight

    @cached_property
    def _callsigns(self) -> list[str]:
        return ["AGENT", *(f"TRAFFIC{number}" for number in range(1, self.settings.aircraft))]

    @cached_property
    def _layout(self) -> Array:
        sector = self._sector
        assert sector.crossings
        if sector.side_nm > _WIDEST_SIDE_NM:
            raise InputError(f"option overrides: free_flight.side_nm is at most {_WIDEST_SIDE_NM}")
        slowest_kt, fastest_kt = sector.true_speed_kt
        crossing_s = sector.side_nm * NM / (slowest_kt * KT)
        if crossing_s > self.settings.time_limit_s:
            raise InputError(
                f"option time_limit_s: a straight crossing alone can take {crossing_s:.0f} s"
            )
        return one_record(
            _LAYOUT,
            radius_m=sector.side_nm * NM / 2,
            slowest_mps=slowest_kt * KT,
            fastest_mps=fastest_kt * KT,
            entry_gap_m=sector.crossings.entry_gap_nm * NM,
            clear_m=_CLEAR_MINIMA * self.base.scenario.separation.radar_km * KM,
            clear_for_s=sector.crossings.clear_for_s,
        )

    def _keys(self, seeds: Sequence[int]) -> Array:
        """A row for each seed, with the keys that a world gives to flights of these callsigns."""
        keys = [noise.key_of(seed, "placed", name) for seed in seeds for name in self._callsigns]
        return np.array(keys, np.uint64).reshape(len(seeds), -1)

    def _draw(self, keys: Array) -> Array:
        starts = np.zeros(keys.shape, FREE_START)
        if not _draw_starts(keys, self._layout, starts):
            raise InputError(
                "option overrides: the sector is too small to keep traffic clear of the agent's "
                "entry; raise free_flight.side_nm, or lower separation.radar_km"
            )
        return starts


@kernel
def _draw_starts(keys: Array, layouts: Array, starts: Array) -> bool:
    """Fill in the FREE_START records. Return False if a flight cannot be kept clear."""
    layout = layouts[0]
    for world in range(len(keys)):
        own = starts[world, AGENT]
        velocity = _velocity(keys[world, AGENT], 0, layout)
        crossing_s = 2 * layout.radius_m / abs(velocity)
        own_place = -velocity * crossing_s / 2
        _set_start(own, own_place, velocity)
        own.has_exit = True
        own.exit_x_m = -own_place.real
        own.exit_y_m = -own_place.imag
        for flight in range(1, keys.shape[1]):
            key = keys[world, flight]
            for attempt in range(_MOST_TRIES + 1):
                if attempt == _MOST_TRIES:
                    return False
                other_velocity = _velocity(key, attempt, layout)
                passed_m = layout.radius_m * math.sqrt(_uniform(key, attempt, 2))
                passed = passed_m * _direction(_uniform(key, attempt, 3))
                place = passed - other_velocity * crossing_s * _uniform(key, attempt, 4)
                if _is_clear(place - own_place, other_velocity - velocity, layout):
                    break
            _set_start(starts[world, flight], place, other_velocity)
    return True


@subroutine
def _uniform(key: np.uint64, attempt: int, which: int) -> float:
    return noise.uniform(noise.draw(key, noise.PLACE, _DRAWS_A_TRY * attempt + which))


@subroutine
def _direction(share_of_circle: float) -> complex:
    """Places and velocities are complex numbers here: east + i north."""
    angle_rad = 2 * math.pi * share_of_circle
    return complex(math.cos(angle_rad), math.sin(angle_rad))


@subroutine
def _velocity(key: np.uint64, attempt: int, layout: Record) -> complex:
    spread_mps = layout.fastest_mps - layout.slowest_mps
    speed_mps: float = layout.slowest_mps + spread_mps * _uniform(key, attempt, 0)
    return speed_mps * _direction(_uniform(key, attempt, 1))


@subroutine
def _is_clear(offset: complex, velocity: complex, layout: Record) -> bool:
    """Whether the agent has room and time to avoid a flight at this relative place and velocity."""
    closing = -(offset * velocity.conjugate()).real
    closest_s = clamp(closing / (abs(velocity) ** 2 + 1e-6), 0.0, layout.clear_for_s)
    is_far: bool = abs(offset) >= layout.entry_gap_m
    return is_far and abs(offset + velocity * closest_s) >= layout.clear_m


@subroutine
def _set_start(start: Record, place: complex, velocity: complex) -> None:
    start.x_m = place.real
    start.y_m = place.imag
    start.tas_mps = abs(velocity)
    start.track_rad = math.atan2(velocity.real, velocity.imag)
