"""Overflights that are left to plug-in controllers: they start on time, and have no plan."""

import numpy as np
import shapely

from atmsim.control.kernels.records import PLANNED, START_BLOCKED
from atmsim.control.protocols import RadarControl
from atmsim.control.strips import Strip
from atmsim.geometry import Zone
from atmsim.scenario import Scenario
from atmsim.scenario.airspace import Airspace, Route
from atmsim.units import KM, NM
from atmsim.world.airspace import PublishedRoute
from atmsim.world.separation import separation_minima
from atmsim.world.world import World

_CLEAR_FOR_S = 120.0  # A controller needs this long to see a new flight, and to move it.
_WIDEST_DETOUR_M = 15 * NM
_ROUNDING_M = 1.0


def handed_over_streams(scenario: Scenario) -> set[str]:
    """The streams of overflights that plug-ins separate.

    The others need what only the built-in plans know: the intentions of an airport's flights that
    reach their levels, a restricted area near their route, or storms that may come to it.
    """
    airspace = scenario.airspace
    routes = airspace.routes.values()
    overflights = [route for route in routes if not (route.lands or route.departs)]
    tops_m = [max(route.levels_m) for route in routes if route.lands or route.departs]
    lowest_m = max(tops_m, default=-np.inf) + scenario.separation.vertical_m - _ROUNDING_M
    storm_tops_m = [storm.top_m for storm in scenario.weather.storms.values()]
    lowest_m = max([lowest_m, *storm_tops_m])
    needing_plans = {
        route.stream
        for route in overflights
        if min(route.levels_m) < lowest_m or _passes_an_area(route, airspace)
    }
    return {route.stream for route in overflights} - needing_plans


def _passes_an_area(route: Route, airspace: Airspace) -> bool:
    """Whether a restricted area at the route's levels lies within the reach of a detour."""
    frame = airspace.frame()
    path = shapely.LineString([airspace.fixes[each.fix].in_frame(frame) for each in route.fixes])
    for area in airspace.areas.values():
        outline = shapely.Polygon([corner.in_frame(frame) for corner in area.outline])
        is_in_reach = area.bottom_m <= max(route.levels_m) and min(route.levels_m) <= area.top_m
        if is_in_reach and path.distance(outline) < _WIDEST_DETOUR_M:
            return True
    return False


class Handover:
    """Starts such an overflight once it is clear of the others, as the sector before would.

    Any other flight goes to the built-in en-route control.
    """

    def __init__(self, world: World, built_in: RadarControl) -> None:
        scenario = world.scenario
        self._world = world
        self._built_in = built_in
        self._streams = handed_over_streams(scenario)
        horizontal_m, vertical_m, _ = separation_minima(scenario)
        buffer_m = scenario.control.radar_buffer_km * KM
        self._zone = Zone(horizontal_m + buffer_m, vertical_m, is_cylinder=True)

    def accept(self, strip: Strip, route: PublishedRoute) -> int:
        """Start the flight now if it may be. Return the outcome, as the planner would."""
        if route.spec.stream not in self._streams:
            return self._built_in.accept(strip, route)
        world = self._world
        world.place(strip.flight, route, world.time_s)
        if not self._is_clear(strip.number):
            return START_BLOCKED
        strip.assign(route)
        world.launch(strip.flight, route)
        return PLANNED

    def replan(self, strip: Strip) -> None:
        """Only a flight with a plan can stray from it."""
        self._built_in.replan(strip)

    def _is_clear(self, flight: int) -> bool:
        """Whether it keeps clear of all flights with routes for a while, if they fly straight."""
        states = self._world.states
        others = states.active[~states.arrays.flights["is_free"][states.active]]
        rows = states.arrays.aircraft[np.append(others, flight)]
        position_m = np.column_stack([rows["x_m"], rows["y_m"], rows["z_m"]])
        velocity_mps = np.column_stack(
            [
                rows["east"] * rows["ground_mps"],
                rows["north"] * rows["ground_mps"],
                rows["climb_mps"],
            ]
        )
        distances = self._zone.least_distance(
            position_m[:-1] - position_m[-1], velocity_mps[:-1] - velocity_mps[-1], _CLEAR_FOR_S
        )
        return bool((distances >= 1).all())
