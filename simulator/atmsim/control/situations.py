"""Show a plug-in controller the reports and what is published, and take its clearances."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from atmsim.api import FLIGHT_STATE, Clearance, LatestAnswers, Sector, Situation
from atmsim.api.clearances import as_rows
from atmsim.compiled import Array
from atmsim.control.kernels.situation import (
    LISTING,
    REJECTIONS,
    accept_clearances,
    update_flights,
)
from atmsim.control.overflights import handed_over_streams
from atmsim.scenario import Scenario
from atmsim.scenario.known_types import service_ceiling_m
from atmsim.scenario.traffic import AircraftType
from atmsim.units import FT, KM, KT, NM
from atmsim.world import waypoints
from atmsim.world.aircraft import aircraft_types, performance
from atmsim.world.levels import sector_levels_m
from atmsim.world.world import World

_USUAL_SPEED_MPS = 440 * KT  # At which an error of track is stated as one of velocity.
_USUAL_RADAR_RANGE_M = 60 * NM


class SituationBuilder:
    """All that one controller knows of a world's flights.

    >>> from atmsim.api import clearances
    >>> from atmsim.scenario import load_scenario
    >>> world = World(load_scenario("six-aircraft").scenario)
    >>> builder = SituationBuilder(world)
    >>> builder.situation(world.step(world.clock.start_s + 1)).flights["flight"].tolist()
    [0, 1, 2, 3, 4, 5]
    >>> accepted = builder.accept([clearances.heading(0, 120), clearances.speed(1, 400)])
    >>> len(accepted), builder.rejected["outside the envelope"]
    (1, 1)
    """

    def __init__(self, world: World) -> None:
        self.sector = published_sector(world)
        self.known = _unreported_flights(world)
        """The latest FLIGHT_STATE of every flight of the run, by its number."""
        self._world = world
        self._listings = _listings(world)
        self._mean_wind = world.weather.mean_wind()
        self._rejected = np.zeros(len(REJECTIONS), np.int64)

    @property
    def rejected(self) -> dict[str, int]:
        """How many clearances were rejected, for each reason."""
        return dict(zip(REJECTIONS, self._rejected.tolist(), strict=True))

    def situation(
        self, reports: Array, answers: Mapping[str, LatestAnswers] | None = None
    ) -> Situation:
        """The present situation. `reports` are the REPORT rows since the last call."""
        world = self._world
        active = world.states.active
        shown = np.empty(len(active), FLIGHT_STATE)
        count = update_flights(
            reports,
            self.known,
            self._listings,
            active,
            world.states.arrays.aircraft,
            world.airspace.route_spans,
            world.airspace.waypoints,
            self._mean_wind,
            world.airspace.ground_m,
            shown,
        )
        flights = shown[:count]
        time_s = world.time_s
        return Situation(
            time_s,
            self.sector,
            flights,
            reports,
            world.weather.reported_wind_mps(time_s),
            answers or {},
            self._routes_ahead(flights) if world.airspace.routes else {},
            world.storms.last_scan(time_s) if world.storms else (),
        )

    def accept(self, clearances: Sequence[Clearance] | Array) -> Array:
        """The CLEARANCE rows of those that may be given. The others are counted as rejected."""
        world = self._world
        rows = as_rows(clearances)
        if not len(rows):
            return rows
        count = accept_clearances(
            rows,
            world.time_s,
            self.known,
            self._listings,
            world.states.arrays.aircraft,
            world.airspace.route_spans,
            world.airspace.ground_m,
            self._rejected,
        )
        return rows[:count]

    def withdraw(self, flight: int) -> None:
        """From now on, the controller may not steer this flight."""
        self._listings["obeys"][flight] = False
        self.known["is_yours"][flight] = False

    def _routes_ahead(self, flights: Array) -> Mapping[int, Array]:
        numbers = flights["flight"][~flights["is_free"]]
        airspace = self._world.airspace
        routes = self._world.states.arrays.aircraft["route"][numbers]
        firsts = self._listings["next_point"][numbers].tolist()
        ends = (airspace.route_spans["last"][routes] + 1).tolist()
        spans = dict(zip(numbers.tolist(), map(slice, firsts, ends), strict=True))
        return _RoutesAhead(waypoints.positions(airspace.waypoints), spans)


class _RoutesAhead(Mapping[int, Array]):
    """The points ahead of each flight, which are cut out only if they are asked for."""

    def __init__(self, positions_m: Array, spans: dict[int, slice]) -> None:
        self._positions_m = positions_m
        self._spans = spans

    def __getitem__(self, flight: int) -> Array:
        return self._positions_m[self._spans[flight]].copy()

    def __iter__(self) -> Iterator[int]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


def published_sector(world: World) -> Sector:
    """What the scenario states about the airspace, the sensor and the flights' random motion."""
    scenario = world.scenario
    sensors = scenario.sensors
    motion = scenario.motion
    wander = (motion.along_m_per_sqrt_s, motion.across_m_per_sqrt_s)
    radar_range_m = _USUAL_RADAR_RANGE_M
    if scenario.free_flight:
        wander = scenario.free_flight.sigma.m_per_sqrt_s()[:2]
        radar_range_m = scenario.free_flight.side_nm * NM / 2
    along_m = math.hypot(sensors.along_sd_m, sensors.timing_sd_s * _USUAL_SPEED_MPS)
    radar_m = max(sensors.range_sd_m, math.radians(sensors.azimuth_sd_deg) * radar_range_m)
    along_mps = math.hypot(sensors.groundspeed_sd_kt, sensors.groundspeed_bias_sd_kt) * KT
    across_mps = math.radians(sensors.track_sd_deg) * _USUAL_SPEED_MPS
    return Sector(
        frame=copy.copy(world.airspace.frame),
        zone=scenario.tasks.conflict.zone(),
        horizontal_minimum_m=scenario.separation.radar_km * KM,
        vertical_minimum_m=scenario.separation.vertical_m,
        levels_m=_cruising_levels_m(world),
        reaction_s=scenario.fleet.reaction_s,
        report_period_s=sensors.period_s,
        position_sd_m=math.hypot(max(along_m, sensors.across_sd_m), radar_m),
        velocity_sd_mps=max(along_mps, across_mps),
        altitude_sd_m=sensors.altitude_sd_ft * FT,
        wander_m_per_sqrt_s=wander,
        wind_error_sd_mps=motion.wind_error_sd_mps,
    )


def _cruising_levels_m(world: World) -> tuple[float, ...]:
    scenario = world.scenario
    levels_m = {
        float(world.airspace.published_level_m(level_m))
        for route in world.airspace.routes.values()
        if route.kind == "enroute"
        for level_m in route.spec.levels_m
    }
    if scenario.free_flight:
        table_m = sector_levels_m(scenario.airspace, scenario.free_flight)
        levels_m.update(table_m[np.isfinite(table_m)].tolist())
    return tuple(sorted(levels_m))


def _unreported_flights(world: World) -> Array:
    """A FLIGHT_STATE for each flight, with what is known before it starts."""
    known = np.zeros(len(world.flights), FLIGHT_STATE)
    for name in FLIGHT_STATE.names or ():
        if FLIGHT_STATE[name].kind == "f":
            known[name] = np.nan
    known["flight"] = np.arange(len(known))
    known["is_free"] = world.states.arrays.flights["is_free"]
    known["is_yours"] = is_left_to_plug_ins(world)
    starts = world.demand.free_starts
    keeps_level = starts["has_exit"] | (not _free_flights_change_level(world.scenario))
    known["planned_level_m"][starts["flight"]] = np.where(keeps_level, starts["level_m"], np.nan)
    return known


def _free_flights_change_level(scenario: Scenario) -> bool:
    manoeuvres = scenario.free_flight and scenario.free_flight.manoeuvres
    if not manoeuvres:
        return False
    return manoeuvres.level_change_share > 0 or scenario.airspace.semicircular_rule


def is_left_to_plug_ins(world: World) -> Array:
    """Whether each flight takes clearances, and gets none from a built-in controller."""
    streams = handed_over_streams(world.scenario)
    is_left = [flight.is_free or flight.stream in streams for flight in world.flights]
    is_steerable: Array = np.array(is_left, bool) & takes_clearances(world)
    return is_steerable


def takes_clearances(world: World) -> Array:
    """Whether each flight takes clearances."""
    sector = world.scenario.free_flight
    deaf = {each.callsign for each in (sector.aircraft if sector else ()) if not each.controlled}
    is_deaf = np.array([callsign in deaf for callsign in world.demand.callsigns], bool)
    obeys: Array = ~(is_deaf & world.states.arrays.flights["is_free"])
    return obeys


def _listings(world: World) -> Array:
    listings = type_listings(aircraft_types(world.scenario), world.demand.typecodes)
    listings["obeys"] = takes_clearances(world)
    return listings


def type_listings(types: Mapping[str, AircraftType], typecodes: Sequence[str]) -> Array:
    """A LISTING for each type code. It has the type's figures, and none of a crew's technique."""
    by_type = np.zeros(len(types), LISTING)
    for listing, (typecode, aircraft_type) in zip(by_type, types.items(), strict=True):
        figures = performance(aircraft_type)
        for name in ("approach_mps", "highest_mps", "mach"):
            listing[name] = figures[name]
        listing["ceiling_m"] = service_ceiling_m(typecode, aircraft_type)
    numbers = {name: number for number, name in enumerate(types)}
    return by_type[[numbers[name] for name in typecodes]]
