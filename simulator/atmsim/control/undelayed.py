"""Flights that have the sky to themselves: how long they take, and whether they can land at all."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from atmsim.compiled import Array
from atmsim.control.kernels.records import NEW, PLANNED, STEP_S, Request
from atmsim.control.operations import Operations
from atmsim.control.plans import Plans
from atmsim.control.strips import Strip, make_strips
from atmsim.scenario import Scenario
from atmsim.scenario.fields import BadValueError, Key
from atmsim.world.airspace import PublishedRoute
from atmsim.world.flights import Flight
from atmsim.world.kernels.air import speed_ratio
from atmsim.world.world import World


def lead_in_s(world: World, flight: Flight, route: PublishedRoute) -> float:
    """How long a flight that starts in the air takes from there to its entry."""
    plan = world.place(flight, route, int(flight.time_s))
    points = plan.points
    length_m = math.hypot(points[1]["x_m"] - points[0]["x_m"], points[1]["y_m"] - points[0]["y_m"])
    aircraft = world.states[flight.number]
    # In a descent the true airspeed falls, so that of halfway counts.
    halfway_m = (aircraft["z_m"] + plan.level_m) / 2
    halfway_mps = aircraft["cas_mps"] * speed_ratio(halfway_m, aircraft["cas_mps"])
    return length_m / float(aircraft["ground_mps"] + halfway_mps - aircraft["tas_mps"])


def undelayed_times_s(scenario: Scenario, routes: list[str]) -> Array:
    """From entry to landing, for each of `demand.flights` on the route named for it, or NaN."""
    world = World(scenario)
    operations = Operations(scenario, world.clock, world.airspace, world.weather)
    plans = Plans(world, operations.restrictions)
    rows = _rows_of_supplied(scenario)
    times_s = np.full(len(routes), np.nan)
    for strip in make_strips(world).values():
        if strip.flight.supplied:
            row = rows[id(strip.flight.supplied)]
            route = world.airspace.routes[routes[row]]
            flown_s = _flight_time_s(world, plans, strip, route, may_vector=True)
            if math.isnan(flown_s):
                flown_s = _flight_time_s(world, plans, strip, route)
            times_s[row] = flown_s - lead_in_s(world, strip.flight, route)
    return times_s


def check_flyable(
    world: World, plans: Plans, operations: Operations, strips: dict[int, Strip]
) -> None:
    """Refuse what cannot be flown, or put it on its route if the scenario asks for that.

    It must be called before the run, while `plans` is empty and avoids no area.
    """
    windy = world.environment
    still = windy._replace(
        wind=np.zeros_like(windy.wind), wind_field=np.zeros_like(windy.wind_field)
    )
    for key, flight, route in hardest_cases(world, operations):
        strip = replace(strips[flight.number], flight=flight)
        if not math.isnan(_flight_time_s(world, plans, strip, route)):
            continue
        if flight.supplied and world.scenario.demand.route_if_unflyable:
            world.flights[flight.number].supplied = flight.supplied.on_route()
            continue
        # One run's gale only makes flights wait, or use another runway.
        world.environment = still
        still_air_s = _flight_time_s(world, plans, strip, route)
        world.environment = windy
        if math.isnan(still_air_s):
            level_m = world.states[flight.number]["top_m"]
            raise BadValueError(
                key,
                f"type {world.demand.typecodes[flight.number]} at {level_m:.0f} m cannot fly route "
                f"{route.name} and be lined up on the glide path in time. Lower the level, "
                "lengthen the final approach, or give the route a hold",
            )


def _flight_time_s(
    world: World, plans: Plans, strip: Strip, route: PublishedRoute, may_vector: bool = False
) -> float:
    """From its start, at its own time in an empty sky, to its end. NaN if it has no plan."""
    start_s = int(strip.flight.time_s // STEP_S) * STEP_S
    filed = world.place(strip.flight, route, start_s)
    strip.assign(route)
    vectored = strip.vectored(world, filed, is_quiet=True) if may_vector else None
    points = filed.points if vectored is None else vectored
    plans.reserve(strip)
    fits = plans.set_route(strip, points)
    is_planned = fits and plans.plan(Request(strip.slot, NEW), start_s) == PLANNED
    plans.release(strip)
    return plans.end_s(strip) - start_s if is_planned else math.nan


def _rows_of_supplied(scenario: Scenario) -> dict[int, int]:
    """From the identity of each of `demand.flights` to its index. Two rows can be equal."""
    return {id(given): row for row, given in enumerate(scenario.demand.flights)}


def hardest_cases(
    world: World, operations: Operations
) -> Iterator[tuple[Key, Flight, PublishedRoute]]:
    """Each route's fastest flight at its highest level, and flights with a state of their own."""
    approach_mps = world.states.arrays.flights["approach_mps"]
    fastest = {}
    for number in np.argsort(approach_mps, kind="stable").tolist():
        fastest[world.flights[number].stream] = world.flights[number]
    for route in world.airspace.routes_in_use():
        if route.spec.stream in fastest:
            flight = replace(
                fastest[route.spec.stream],
                supplied=None,
                level_draw=math.nextafter(1, 0),
                entry_normals=(0.0, 0.0),
            )
            yield ("airspace", "routes", route.name), flight, route
    rows = _rows_of_supplied(world.scenario)
    for flight in world.flights:
        given = flight.supplied
        if given and (given.level_m is not None or given.latitude_deg is not None):
            for configuration in operations.possible_at(flight.time_s):
                route = world.airspace.choose_route(configuration, flight.stream, flight.route_draw)
                yield ("demand", "flights", rows[id(given)]), replace(flight), route
