"""Find the fixes that aircraft cannot make, because a route's legs are too short for its turns."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from atmsim.compiled import Array
from atmsim.control.kernels.records import NEW, PLANNED, STEP_S, Request
from atmsim.control.operations import Operations
from atmsim.control.plans import Plans
from atmsim.control.strips import Strip
from atmsim.control.undelayed import hardest_cases
from atmsim.geometry.polylines import legs
from atmsim.scenario.fields import Key
from atmsim.units import NM, G
from atmsim.world import waypoints
from atmsim.world.airspace import PublishedRoute
from atmsim.world.kernels.navigation import FLY_BY_RADII
from atmsim.world.kernels.records import NONE
from atmsim.world.world import World

_TOLERANCE_M = 1.5 * NM  # Published routes are drawn for 1 NM, and this tries the worst case.
_TURN_MARGIN = 1.3  # A turn that begins at a higher speed is wider than its middle shows.


def missed_fixes(
    world: World, plans: Plans, operations: Operations, strips: dict[int, Strip]
) -> dict[Key, str]:
    """A sentence for each route on which the most demanding flight misses a fix.

    It must be called before the run, while `plans` is empty and avoids no area.
    """
    found = {}
    for key, flight, route in hardest_cases(world, operations):
        if flight.supplied:
            continue
        strip = replace(strips[flight.number], flight=flight)
        points, samples = _fly_route(world, plans, strip, route)
        bank_tangent = float(world.states.arrays.flights[flight.number]["bank_tangent"])
        misses = [
            f"fix {world.airspace.fix_names[fix]} by {miss_m / NM:.1f} NM"
            for fix, miss_m in _misses_m(points, samples, bank_tangent)
        ]
        if misses:
            found[key] = (
                f"type {world.demand.typecodes[flight.number]} misses {' and '.join(misses)}, "
                "because the legs there are too short for its turns. Move the fixes further apart"
            )
    return found


def _fly_route(
    world: World, plans: Plans, strip: Strip, route: PublishedRoute
) -> tuple[Array, Array]:
    """The route's waypoints, and the samples of a flight along it. There are none if it fails."""
    start_s = int(strip.flight.time_s // STEP_S) * STEP_S
    points = world.place(strip.flight, route, start_s).points
    strip.assign(route)
    plans.reserve(strip)
    size = 0
    # With no slack, a flight that is too high for its route is not given a longer way.
    request = Request(strip.slot, NEW, slack_s=-1)
    if plans.set_route(strip, points) and plans.plan(request, start_s) == PLANNED:
        size = plans.record(strip)["size"]
    samples = plans.arrays.samples[strip.slot, :size].copy()
    plans.release(strip)
    return points, samples


def _misses_m(points: Array, samples: Array, bank_tangent: float) -> Iterator[tuple[int, float]]:
    """Each fix that is passed further off than its own corner explains, and that distance."""
    if len(samples) < 2:
        return
    flown = waypoints.positions(samples)
    track = shapely.LineString(flown)
    places = waypoints.positions(points)
    directions = legs(places)[0]
    for index in range(1, len(points)):
        if points["fix"][index] == NONE:
            continue
        miss_m = track.distance(shapely.Point(places[index]))
        if miss_m <= _TOLERANCE_M:
            continue
        nearest = np.linalg.norm(flown - places[index], axis=1).argmin()
        speed_mps = float(samples["ground_mps"][nearest])
        radius_m = FLY_BY_RADII * speed_mps**2 / (G * bank_tangent)
        onward = directions[min(index, len(points) - 2)]
        if miss_m > _TURN_MARGIN * _corner_cut_m(radius_m, float(directions[index - 1] @ onward)):
            yield int(points["fix"][index]), miss_m


def _corner_cut_m(radius_m: float, cosine: float) -> float:
    """How far inside its fix a fly-by turn passes. None cuts more than a right angle does.

    >>> round(_corner_cut_m(1000, cosine=0))
    414
    """
    half_cosine = math.sqrt((1 + max(cosine, 0)) / 2)
    return radius_m * (1 / half_cosine - 1)
