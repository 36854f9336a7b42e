"""The ways in which a flight that goes around can be brought back, best first."""

from collections.abc import Iterator
from itertools import product

from atmsim.compiled import Array
from atmsim.control.detours import circuit
from atmsim.control.enroute import IGNORED_STEPS
from atmsim.control.kernels.records import REROUTE, Request
from atmsim.control.kernels.trajectory_synthesis import GUARDED_ABOVE_M
from atmsim.control.strips import Strip
from atmsim.world import waypoints
from atmsim.world.kernels.records import LEFT, RIGHT
from atmsim.world.world import World

_LOW_HEIGHT_M = GUARDED_ABOVE_M - 20
_LOW_STEPS = (30, 45)
_BESIDE_M = 500.0


def ways_back(world: World, strip: Strip, missed: int) -> Iterator[tuple[Array, Request]]:
    """Circuits from the `missed` runway to the flight's own, and what to ask the planner for."""
    runways = world.airspace.runways
    runway = runways[strip.lands]
    level_step_m = world.scenario.level_step_m()
    level_m = runway["elevation_m"] + world.scenario.control.go_around_height_m
    level_m = level_step_m * round(level_m / level_step_m)
    here = waypoints.positions(world.states[strip.number])
    # The first choice is to turn away from the other runways.
    others_right_m = sum(waypoints.from_threshold_m(runway, other)[1] for other in runways)
    sides = (LEFT, RIGHT) if others_right_m > _BESIDE_M else (RIGHT, LEFT)
    request = Request(strip.slot, REROUTE)

    def points(side: int, turns_early: bool) -> Array:
        return circuit(runways[missed], runway, here, side, level_m, turns_early)

    for side, turns_early in product(sides, (False, True)):
        yield points(side, turns_early), request
    # Behind a departure, it turns away and stops its climb until the other is above it.
    low_level_m = runways[missed]["elevation_m"] + _LOW_HEIGHT_M
    for steps in _LOW_STEPS:
        yield points(sides[0], True), request._replace(low_steps=steps, low_level_m=low_level_m)
    # Where it cannot keep clear, it at least turns away at once.
    for steps, side, turns_early in product(IGNORED_STEPS[1:], sides, (True, False)):
        yield points(side, turns_early), request._replace(ignored_steps=steps)
