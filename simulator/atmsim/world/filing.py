"""Give a flight its route, its level and its speed at the start."""

import math

import numpy as np

from atmsim.compiled import Array, Record
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import SuppliedFlight
from atmsim.units import KT
from atmsim.world import waypoints
from atmsim.world.chart import Chart, ChartedRoute
from atmsim.world.flights import Flight
from atmsim.world.kernels.air import ground_speed_mps, speed_ratio, wind_at
from atmsim.world.kernels.records import NONE, Setting


def file_route(
    scenario: Scenario, chart: Chart, flight: Flight, record: Record, route: ChartedRoute
) -> Array:
    """Fill in the flight's record for `route`, and return its waypoints."""
    spec, given, control = route.spec, flight.supplied, scenario.control
    points = route.variants[int(flight.shortcut_draw * len(route.variants))]
    if given and given.latitude_deg is not None:
        points = _from_own_entry(chart, given, points)
    record["departs"], record["lands"], flight.lands = route.departs, route.lands, route.lands
    record["cruises"] = spec.cruising or (route.departs == NONE) == (route.lands == NONE)

    level_m = spec.levels_m[int(flight.level_draw * len(spec.levels_m))]
    record["level_m"] = level_m = given.level_m if given and given.level_m is not None else level_m
    speed_mps = spec.speed_kt * KT if spec.speed_kt else record["descent_mps"]
    speed_mps = speed_mps * record["speed_factor"] + spec.speed_sd_kt * KT * flight.speed_normal
    if level_m <= control.speed_limit_below_m:
        speed_mps = min(speed_mps, control.speed_limit_kt * KT)
    if given and given.speed_kt:
        speed_mps = given.speed_kt * KT
    record["start_speed_mps"] = min(max(speed_mps, record["approach_mps"]), record["highest_mps"])

    if route.lands != NONE:
        entry = waypoints.entry_index(points)
        point, before = points[entry], points[entry - 1]
        east_m, north_m = point["x_m"] - before["x_m"], point["y_m"] - before["y_m"]
        length_m = math.hypot(east_m, north_m)
        record["entry_x_m"], record["entry_y_m"] = point["x_m"], point["y_m"]
        record["entry_east"], record["entry_north"] = east_m / length_m, north_m / length_m
    return points


def lead_in_s(setting: Setting, record: Record, points: Array, time_s: float) -> float:
    """How long a filed flight takes from its start to its entry."""
    offset = waypoints.positions(points[1]) - waypoints.positions(points[0])
    length_m, level_m, cas_mps = math.hypot(*offset), record["level_m"], record["start_speed_mps"]
    wind = wind_at(setting.wind, float(time_s), level_m - setting.rules["ground_m"][0])
    tas_mps = cas_mps * speed_ratio(level_m, cas_mps)
    return length_m / ground_speed_mps(tas_mps, offset[0] / length_m, offset[1] / length_m, *wind)


def _from_own_entry(chart: Chart, given: SuppliedFlight, points: Array) -> Array:
    assert given.latitude_deg is not None and given.longitude_deg is not None
    place = np.array(chart.frame.to_local(given.latitude_deg, given.longitude_deg))
    inbound = None
    if given.track_deg is not None:
        inbound = chart.direction(given.track_deg, given.latitude_deg, given.longitude_deg)
    rest = waypoints.rest_from(points, place, inbound)
    if inbound is None:
        toward = waypoints.positions(rest[0]) - place
        inbound = toward / max(math.hypot(*toward), 1.0) if toward.any() else np.array([0.0, 1.0])
    entry = waypoints.at([place])
    entry["fly_over"] = True
    return waypoints.with_lead_in(waypoints.joined(entry, rest), inbound, chart.lead_in_m)
