"""Flights that have the sky to themselves."""

import numpy as np

from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.world.chart import ChartedRoute
from atmsim.world.filing import file_route, lead_in_s
from atmsim.world.flights import Flight
from atmsim.world.kernels.planner import NEW, PLANNED, Request
from atmsim.world.kernels.records import STEP_S
from atmsim.world.traffic import Traffic


def planned_alone(traffic: Traffic, flight: Flight, route: ChartedRoute) -> Array | None:
    """Plan a flight at its own time in an empty sky. Its waypoints, or None if it has no plan."""
    sky = traffic.sky
    sky.reserve(flight)
    points = file_route(traffic.scenario, traffic.chart, flight, sky.record(flight), route)
    request = Request(flight.slot, int(flight.time_s // STEP_S), NEW)
    is_planned = sky.set_route(flight, points) and sky.plan(flight, request) == PLANNED
    sky.release(flight)
    return points if is_planned else None


def undelayed_times_s(scenario: Scenario, routes: list[str]) -> Array:
    """From entry to landing, for each of `demand.flights` on the route named for it, or NaN."""
    traffic, times_s = Traffic(scenario), np.full(len(routes), np.nan)
    sky, rows = traffic.sky, {id(row): at for at, row in enumerate(scenario.demand.flights)}
    for flight in traffic.flights:
        if (at := rows.get(id(flight.supplied))) is not None:
            points = planned_alone(traffic, flight, traffic.chart.routes[routes[at]])
            if points is not None:
                way_in_s = lead_in_s(sky.setting, sky.record(flight), points, flight.time_s)
                times_s[at] = flight.planned_end_s - flight.time_s // STEP_S * STEP_S - way_in_s
    traffic.close()
    return times_s
