"""The world of one run, which takes clearances and returns surveillance reports."""

import math
from collections.abc import Sequence

import numpy as np

from atmsim.api.clearances import as_rows
from atmsim.compiled import Array
from atmsim.errors import InputError
from atmsim.records import one_record
from atmsim.scenario import Scenario
from atmsim.scenario.free_flight import FreeFlight, Manoeuvres
from atmsim.surveillance.pressure import PressureAltitude
from atmsim.surveillance.sensors import Surveillance
from atmsim.units import FPM, FT, KT, MINUTE, NM
from atmsim.world import waypoints
from atmsim.world.aircraft import aircraft_types
from atmsim.world.airspace import Airspace, PublishedRoute
from atmsim.world.clock import Clock
from atmsim.world.demand import demand_table
from atmsim.world.flight_plans import FlightPlan, file_flight_plan
from atmsim.world.flights import Flight, flight_records, make_flights
from atmsim.world.kernels import records
from atmsim.world.kernels.air import WIND_PERIOD_S
from atmsim.world.kernels.checks import PROBLEMS, first_problem
from atmsim.world.kernels.flight import fly
from atmsim.world.kernels.placement import place_on_route
from atmsim.world.kernels.records import NONE, Clearance, Environment
from atmsim.world.levels import sector_levels_m
from atmsim.world.minima import RunwayMinima, wake_categories
from atmsim.world.states import AircraftStates
from atmsim.world.storms import Storms
from atmsim.world.weather import Weather

_TAKEOFF_REACTION_S = 12


class World:
    """The aircraft of a scenario, in its airspace and weather. Only clearances steer them.

    Time is in whole seconds from `clock.epoch_unix_s`, and the scenario starts at `clock.start_s`.
    Free flights start by themselves. A flight with a route waits until it is started.

    >>> from atmsim.scenario import load_scenario
    >>> from atmsim.world import clearances
    >>> world = World(load_scenario("six-aircraft").scenario)
    >>> _ = world.step(world.clock.start_s + 1)
    >>> reports = world.step(300, [clearances.level(0, 9000)])
    >>> round(float(reports[reports["flight"] == 0]["z_m"][-1]), -2)
    9000.0
    """

    def __init__(self, scenario: Scenario, keeps_history: bool = False) -> None:
        """With `keeps_history`, truth and clearances pile up until `take_history` is called."""
        self.scenario = scenario
        self.clock = Clock(scenario)
        self.airspace = Airspace(scenario)
        self.weather = Weather(scenario, self.clock)
        self.minima = RunwayMinima(scenario, self.airspace, self.weather)
        self.storms = Storms(scenario, self.clock, self.airspace)
        self.demand = demand_table(scenario, self.clock)
        types = aircraft_types(scenario)
        self.flights = make_flights(self.demand, types, wake_categories(scenario, types))
        self.states = AircraftStates(
            flight_records(scenario, self.demand, types), self.demand.free_starts
        )
        self.environment = Environment(
            rules=_rules(scenario),
            runways=self.airspace.runways,
            waypoints=self.airspace.waypoints,
            routes=self.airspace.route_spans,
            wind=self.weather.wind,
            wind_field=self.weather.wind_field,
            rain_delay_s=self.weather.rain_delay_s,
        )
        self.pressure_altitude = PressureAltitude(
            self.weather,
            WIND_PERIOD_S,
            self.airspace.ground_m,
            scenario.sensors.transition_altitude_m,
        )
        self.surveillance = self.new_surveillance()
        self._keeps_history = keeps_history
        self._observed_rows = 0

    @property
    def time_s(self) -> int:
        """The present time."""
        return int(self.states.counts["time_s"])

    def new_surveillance(self) -> Surveillance:
        """The scenario's sensors. They remember each flight, so each reader needs its own."""
        return Surveillance(
            self.scenario.sensors, self.demand.keys, self.airspace.runways, self.pressure_altitude
        )

    def step(self, seconds: int, clearances: Sequence[Clearance] | Array = ()) -> Array:
        """Give the clearances, fly for so many seconds, and return the REPORT rows of that time.

        A clearance with a later `time_s` is given then. One for a flight that has ended is dropped.
        """
        if seconds < 0 or seconds != int(seconds):
            raise InputError(f"a step is a whole number of seconds, not {seconds}")
        self.issue(clearances)
        self.fly_until(self.time_s + int(seconds))
        reports = self.observe()
        if not self._keeps_history:
            self.take_history()
        return reports

    def start(self, flight: Flight, route: PublishedRoute | None = None) -> None:
        """Start a flight now, by default on its route in the scenario's first configuration."""
        if flight.is_free or not math.isnan(flight.start_s):
            raise InputError(f"flight {flight.number} has started, or is free and starts by itself")
        if route is None:
            configuration = self.scenario.configurations_in_use()[0]
            route = self.airspace.choose_route(configuration, flight.stream, flight.route_draw)
        self.place(flight, route, self.time_s)
        self.launch(flight, route)

    def takeoff_reaction_s(self, runway: int) -> int:
        """From a take-off clearance until the brakes are released. Between landings it is short."""
        if runway in self.airspace.mixed_mode_runways:
            return self.scenario.control.mixed_mode.reaction_s
        return _TAKEOFF_REACTION_S

    def place(
        self, flight: Flight, route: PublishedRoute, time_s: int, aside_m: float = 0.0
    ) -> FlightPlan:
        """Give a flight its state at the start of a route. It does not move until its `launch`.

        With `aside_m`, one that starts in the air enters that far to the right of its entry.
        """
        record = self.states.arrays.flights[flight.number]
        record["departs"] = route.departs
        if route.departs != NONE:
            record["takeoff_reaction_s"] = self.takeoff_reaction_s(route.departs)
        plan = file_flight_plan(self.scenario, self.airspace, flight, record, route)
        if aside_m:
            plan = plan._replace(points=waypoints.with_entry_aside(plan.points, aside_m))
        place_on_route(
            self.environment,
            self.states.arrays,
            flight.number,
            route.number,
            plan.points,
            plan.level_m,
            plan.speed_mps,
            plan.cruises,
            plan.descends,
            time_s,
        )
        return plan

    def launch(self, flight: Flight, route: PublishedRoute) -> None:
        """Start a flight that has just been placed on this route."""
        flight.planned_route = route
        flight.start_s = self.time_s
        self.states.activate(flight.number)

    def issue(self, clearances: Sequence[Clearance] | Array) -> None:
        """Give clearances without flying. If one is refused, none is given."""
        if not len(clearances):
            return
        rows = as_rows(clearances)
        np.maximum(rows["time_s"], self.time_s, out=rows["time_s"])
        self._check(rows)
        self.states.queue(rows)

    def fly_until(self, end_s: int) -> None:
        """Fly without looking at the reports."""
        self.prepare_to_fly(end_s)
        fly(self.environment, self.states.arrays, end_s)

    def prepare_to_fly(self, end_s: int, clearances: int = 0) -> None:
        """What must precede the flight kernel, during which so many clearances may be given."""
        if self.weather.extend(end_s):
            self.environment = self.environment._replace(
                wind=self.weather.wind, rain_delay_s=self.weather.rain_delay_s
            )
        self.states.make_room(end_s, clearances)

    def observe(self) -> Array:
        """The REPORT rows since the last call."""
        first = self._observed_rows
        self._observed_rows = self.states.counts["truth"]
        return self.surveillance.reports(self.states.arrays.truth[first : self._observed_rows])

    def take_history(self) -> tuple[Array, Array, Array]:
        """The TRUTH, CLEARANCE and INTENT rows since the last call. The next step reuses them."""
        self._observed_rows = 0
        return self.states.take("truth"), self.states.take("issued"), self.states.take("intents")

    def _check(self, rows: Array) -> None:
        """Raise InputError for the first CLEARANCE row that cannot be given."""
        airspace = self.airspace
        aircraft = self.states.arrays.aircraft
        row, problem = first_problem(rows, aircraft, airspace.route_spans, airspace.ground_m)
        if row != NONE:
            raise _refusal(
                rows["flight"][row], PROBLEMS[problem].format(ground_m=airspace.ground_m)
            )
        for flight, time_s in zip(rows["flight"].tolist(), rows["time_s"].tolist(), strict=True):
            if not self.flights[flight].start_s <= time_s:
                raise _refusal(flight, "it has not started")


def _refusal(flight: int, problem: str) -> InputError:
    return InputError(f"a clearance for flight {flight} is refused: {problem}")


def _rules(scenario: Scenario) -> Array:
    """The scenario's RULES record."""
    airspace = scenario.airspace
    control = scenario.control
    sector = scenario.free_flight or FreeFlight()
    manoeuvres = sector.manoeuvres or Manoeuvres()
    shortest_leg_min, longest_leg_min = manoeuvres.leg_min
    return one_record(
        records.RULES,
        ground_m=airspace.ground_m(),
        gust_time_s=scenario.motion.wind_error_time_s,
        has_wind_field=scenario.weather.wind_area_sd_mps > 0,
        speed_limit_mps=control.speed_limit_kt * KT,
        speed_limit_below_m=control.speed_limit_below_m,
        go_around_height_m=control.go_around_height_m,
        level_step_m=scenario.level_step_m(),
        sector_edge_m=math.inf if sector.flight_min else sector.side_nm * NM / 2 + NM,
        lowest_level_m=sector.levels_ft[0] * FT,
        highest_level_m=sector.levels_ft[1] * FT,
        shortest_leg_s=shortest_leg_min * MINUTE if sector.manoeuvres else 0,
        leg_spread_s=(longest_leg_min - shortest_leg_min) * MINUTE,
        widest_turn_rad=math.radians(manoeuvres.widest_turn_deg) if sector.manoeuvres else 0,
        declared_share=manoeuvres.declared_share,
        level_change_share=manoeuvres.level_change_share,
        level_change_m=manoeuvres.level_change_ft * FT,
        free_climb_mps=manoeuvres.vertical_rate_fpm * FPM,
        keeps_to_levels=airspace.semicircular_rule or airspace.level_system == "metric",
        levels_m=sector_levels_m(airspace, sector),
    )
