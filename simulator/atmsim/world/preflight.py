"""Before anything is written: can each route and supplied flight be flown in an empty sky?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from atmsim.scenario.fields import BadValueError, Key
from atmsim.world.chart import ChartedRoute
from atmsim.world.flights import Flight
from atmsim.world.traffic import Traffic
from atmsim.world.undelayed import planned_alone


def check_flyable(traffic: Traffic) -> None:
    """Refuse what cannot be flown, or put it on its route if the scenario asks for that."""
    sky, setting = traffic.sky, traffic.sky.setting
    open_sky = setting._replace(restrictions=setting.restrictions[:0])
    still_air = open_sky._replace(wind=np.zeros_like(setting.wind))
    for key, flight, route in _cases(traffic):
        sky.setting = open_sky
        if planned_alone(traffic, flight, route) is not None:
            continue
        if flight.supplied and traffic.scenario.demand.route_if_unflyable:
            traffic.flights[flight.number].supplied = flight.supplied.on_route()
            continue
        sky.setting = still_air  # One run's gale only makes flights wait, or use another runway.
        if planned_alone(traffic, flight, route) is None:
            raise BadValueError(
                key,
                f"type {traffic.demand.typecodes[flight.number]} at "
                f"{sky.record(flight)['level_m']:.0f} m cannot fly route {route.name} and be lined "
                "up on the glide path in time. Lower the level, lengthen the final approach, or "
                "give the route a hold",
            )
    sky.setting = setting


def _cases(traffic: Traffic) -> Iterator[tuple[Key, Flight, ChartedRoute]]:
    """Copies of flights: each route's fastest, and those with a state of their own."""
    scenario, approach_mps = traffic.scenario, traffic.sky.setting.flights["approach_mps"]
    fastest = {
        flight.stream: flight
        for flight in sorted(traffic.flights, key=lambda f: approach_mps[f.number])
    }
    for route in traffic.chart.routes_in_use():
        if flight := fastest.get(route.spec.stream):
            levels_m = route.spec.levels_m
            highest = (levels_m.index(max(levels_m)) + 0.5) / len(levels_m)
            yield (
                ("airspace", "routes", route.name),
                replace(flight, supplied=None, level_draw=highest),
                route,
            )
    rows = {id(row): index for index, row in enumerate(scenario.demand.flights)}
    for flight in traffic.flights:
        given = flight.supplied
        if given and (given.level_m is not None or given.latitude_deg is not None):
            for configuration in traffic.duty.possible_at(flight.time_s):
                route = traffic.chart.choose_route(configuration, flight.stream, flight.route_draw)
                yield ("demand", "flights", rows[id(given)]), replace(flight), route
