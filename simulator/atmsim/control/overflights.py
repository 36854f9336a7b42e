"""Overflights that are left to plug-in controllers: they start on time, and have no plan."""

import numpy as np

from atmsim.control.kernels.records import PLANNED, START_BLOCKED
from atmsim.control.protocols import RadarControl
from atmsim.control.strips import Strip
from atmsim.geometry import Zone
from atmsim.scenario import Scenario
from atmsim.units import KM
from atmsim.world.airspace import PublishedRoute
from atmsim.world.separation import separation_minima
from atmsim.world.world import World

_CLEAR_FOR_S = 120.0  # A controller needs this long to see a new flight, and to move it.


def handed_over_streams(scenario: Scenario) -> set[str]:
    """The streams of overflights that plug-ins separate.

    The others need what only the built-in plans know: the intentions of an airport's flights that
    reach their levels, or the restricted areas that do.
    """
    airspace = scenario.airspace
    tops_m = [area.top_m for area in airspace.areas.values()]
    overflights = []
    for route in airspace.routes.values():
        if route.lands or route.departs:
            tops_m.append(max(route.levels_m))
        else:
            overflights.append(route)
    lowest_m = max(tops_m, default=-np.inf) + scenario.separation.vertical_m - 1
    too_low = {route.stream for route in overflights if min(route.levels_m) < lowest_m}
    return {route.stream for route in overflights} - too_low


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
