"""What a flight files: its waypoints, its level and its speed."""

import math
from typing import NamedTuple

import numpy as np

from atmsim.compiled import Array, Record
from atmsim.scenario import Scenario
from atmsim.scenario.traffic import SuppliedFlight
from atmsim.units import KT, NM
from atmsim.world import waypoints
from atmsim.world.airspace import Airspace, PublishedRoute
from atmsim.world.flights import Flight
from atmsim.world.kernels.free_flight import direction_of
from atmsim.world.kernels.records import NONE
from atmsim.world.levels import usable_levels_m

_SAME_AIRPORT_M = 10_000.0
_LOWEST_DESCENDING_ENTRY_M = 1500.0  # Above the ground.


class FlightPlan(NamedTuple):
    """How a flight would fly if it were given no clearance."""

    points: Array
    level_m: float
    """Its level at the start or, from a runway, the one that it climbs to."""
    speed_mps: float
    """Its calibrated airspeed at the start or, from a runway, in the descent."""
    cruises: bool
    """Whether that level is a cruising level."""
    descends: bool
    """Whether it is descending, and passes that level at its entry."""


def file_flight_plan(
    scenario: Scenario, airspace: Airspace, flight: Flight, record: Record, route: PublishedRoute
) -> FlightPlan:
    """The plan of a flight on `route`. `record` is its FLIGHT record."""
    spec = route.spec
    given = flight.supplied
    enters_in_flight = route.departs == NONE and route.lands != NONE
    points = route.variants[int(flight.shortcut_draw * len(route.variants))]
    if given and given.latitude_deg is not None:
        points = _from_own_entry(airspace, given, points)
    elif enters_in_flight and spec.entry_spread_nm:
        points = _entering_aside(points, spec.entry_spread_nm * NM * flight.entry_normals[0])

    direction = _cruising_direction(route)
    levels_m = usable_levels_m(airspace.spec, spec.levels_m, direction, flight.ceiling_m)
    level_m = airspace.published_level_m(levels_m[int(flight.level_draw * len(levels_m))])
    descends = enters_in_flight and flight.descending_draw < spec.descending_share
    lowest_descending_m = airspace.ground_m + _LOWEST_DESCENDING_ENTRY_M
    if given and given.level_m is not None:
        level_m = given.level_m
    elif descends and level_m >= lowest_descending_m:
        level_m = max(level_m + spec.level_sd_m * flight.entry_normals[1], lowest_descending_m)
    descends = descends and level_m >= lowest_descending_m
    speed_mps = spec.speed_kt * KT if spec.speed_kt else record["descent_mps"]
    speed_mps = speed_mps * record["speed_factor"] + spec.speed_sd_kt * KT * flight.speed_normal
    if level_m <= scenario.control.speed_limit_below_m:
        speed_mps = min(speed_mps, scenario.control.speed_limit_kt * KT)
    if given and given.speed_kt:
        speed_mps = given.speed_kt * KT
    speed_mps = min(max(speed_mps, record["approach_mps"]), record["highest_mps"])

    is_overflight_or_whole = (route.departs == NONE) == (route.lands == NONE)
    cruises = (spec.cruising and not descends) or is_overflight_or_whole
    return FlightPlan(points, float(level_m), float(speed_mps), cruises, descends)


def _cruising_direction(route: PublishedRoute) -> int | None:
    """From its first point to its last. None if it has no cruise, or returns to its airport."""
    if not route.spec.cruising and (route.departs == NONE) != (route.lands == NONE):
        return None
    points = route.variants[0]
    east_m = points["x_m"][-1] - points["x_m"][0]
    north_m = points["y_m"][-1] - points["y_m"][0]
    if math.hypot(east_m, north_m) < _SAME_AIRPORT_M:
        return None
    return direction_of(math.atan2(east_m, north_m))


def _entering_aside(points: Array, right_m: float) -> Array:
    """The route with its lead-in and its entry moved sideways, unless it has a hold there."""
    if points["hold_turn"][1] or points["is_base_or_final"][2]:
        return points
    entry, onward = waypoints.positions(points[1:3]).tolist()
    # A short first leg leaves no room to come back to the route.
    most_m = 0.4 * math.dist(entry, onward)
    return waypoints.with_entry_aside(points, min(max(right_m, -most_m), most_m))


def _from_own_entry(airspace: Airspace, given: SuppliedFlight, points: Array) -> Array:
    """A lead-in, the supplied flight's own entry point, and the part of the route that is left."""
    assert given.latitude_deg is not None and given.longitude_deg is not None
    place = np.array(airspace.frame.to_local(given.latitude_deg, given.longitude_deg))
    inbound = None
    if given.track_deg is not None:
        inbound = airspace.direction(given.track_deg, given.latitude_deg, given.longitude_deg)
    rest = waypoints.rest_from(points, place, inbound)
    if inbound is None:
        toward = waypoints.positions(rest[0]) - place
        inbound = toward / max(math.hypot(*toward), 1.0) if toward.any() else np.array([0.0, 1.0])
    entry = waypoints.at([place])
    entry["fly_over"] = True
    return waypoints.with_lead_in(waypoints.joined(entry, rest), inbound, airspace.lead_in_m)
