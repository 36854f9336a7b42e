"""How long supplied flights would take from entry to landing, each with the sky to itself."""

import numpy as np

from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.world.filing import file_route, lead_in_s
from atmsim.world.kernels.planner import NEW, PLANNED, Request
from atmsim.world.kernels.records import STEP_S
from atmsim.world.traffic import Traffic


def undelayed_times_s(scenario: Scenario, routes: list[str]) -> Array:
    """For each of `demand.flights`, on the route named for it. NaN if it cannot be flown."""
    traffic, times_s = Traffic(scenario), np.full(len(routes), np.nan)
    sky, rows = traffic.sky, {id(row): at for at, row in enumerate(scenario.demand.flights)}
    for flight in traffic.flights:
        if (at := rows.get(id(flight.supplied))) is not None:
            sky.reserve(flight)
            record, step = sky.record(flight), int(flight.time_s // STEP_S)
            points = file_route(
                scenario, traffic.chart, flight, record, traffic.chart.routes[routes[at]]
            )
            if (
                sky.set_route(flight, points)
                and sky.plan(flight, Request(flight.slot, step, NEW)) == PLANNED
            ):
                entry_s = step * STEP_S + lead_in_s(sky.setting, record, points, flight.time_s)
                times_s[at] = flight.planned_end_s - entry_s
            sky.release(flight)
    traffic.close()
    return times_s
