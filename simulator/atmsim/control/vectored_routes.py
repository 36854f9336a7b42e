"""The paths along which controllers lead flights off their routes.

An arrival's path is laid out in its runway's frame, backward from the threshold: the final, the
intercept leg, and then as much of a base leg and a downwind leg as its direction calls for. It is
the path without delay. The planner lengthens it, which is how the base turn is timed for spacing.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from atmsim.compiled import Array, Record
from atmsim.scenario.vectoring import Vectoring
from atmsim.units import NM
from atmsim.world import waypoints
from atmsim.world.kernels.records import ALONG_ROUTE, BY_DIRECT, BY_ROUTE, BY_VECTORS

_SHORTEST_FINAL_M = 4.5 * NM
_LONGEST_FINAL_M = 30 * NM
_INTERCEPT_LEG_M = (2.0 * NM, 3.8 * NM)
_LEAST_INTERCEPT_ASIDE_M = 1.35 * NM  # Nearer, the turn from base would run into the capture.
_SHORTEST_BASE_LEG_M = 2.6 * NM  # Room for the turns at its two ends.
_ABEAM_M = (-3 * NM, 5 * NM)  # Where a downwind leg is joined, before the threshold.
_SHORTEST_LEG_M = 2.5 * NM
_LEAST_ROOM_M = 5 * NM  # From leaving the route until the first point of the pattern.
_GLIDE_PATH_FROM_M = 9.5 * NM
_STRAIGHT_IN_RAD = math.radians(40)
_DOWNWIND_FROM_RAD = math.radians(105)
_BASE_TURN_FROM_RAD = math.radians(75)
_STEEPEST_SLOPE = math.tan(math.radians(3.3))
_SLOWING_M = 4 * NM  # Flown level, or nearly so, to slow down.
_DEPARTURE_TURNS_AFTER_M = (3 * NM, 16 * NM)  # From the end of the climb-out.


class VectoringDraws(NamedTuple):
    """One flight's random numbers. All but the last are uniform, from 0 to 1."""

    chosen: float
    leave: float
    intercept: float
    intercept_leg: float
    downwind: float
    abeam: float
    final_normal: float


@dataclass(frozen=True)
class _Corner:
    """A point of the pattern: how far before the threshold, and how far to its right."""

    out_m: float
    right_m: float
    moves_with_base: bool = False
    """Whether it moves outward when the base turn is delayed."""
    is_on_base: bool = False
    """Whether the leg to it is the base leg or comes later."""


def vector_arrival(
    points: Array,
    runway: Record,
    settings: Vectoring,
    draws: VectoringDraws,
    height_m: float,
    *,
    is_quiet: bool,
    keeps_until: int = 0,
) -> Array | None:
    """The route with vectors in place of its end. None if it has no room for them.

    Args:
        height_m: Of the entry, above the runway. A flight that is high gets a longer final.
        is_quiet: The flight is then sent direct to its base or final point.
        keeps_until: The index of the last point that it must fly by, such as a hold's.
    """
    final_m = settings.final_nm * NM * math.exp(settings.final_log_sd * draws.final_normal)
    final_m = min(max(final_m, _SHORTEST_FINAL_M), _LONGEST_FINAL_M)
    kept, flown_m = _until_leaving(points, _between(settings.leave_share, draws.leave), keeps_until)
    ahead_m, right_m = waypoints.from_threshold_m(runway, kept[-1])
    leave = _Corner(float(-ahead_m), float(right_m))
    corners = _pattern(leave, final_m, settings, draws, is_quiet)
    needed_m = height_m / _STEEPEST_SLOPE + _SLOWING_M
    short_m = needed_m - flown_m - _length_m([leave, *corners])
    if short_m > 0 and leave.out_m < final_m:
        final_m = min(final_m + short_m / 2, _LONGEST_FINAL_M)
        corners = _pattern(leave, final_m, settings, draws, is_quiet)
    if _distance_m(leave, corners[0]) < _LEAST_ROOM_M:
        return None

    pattern = waypoints.at(waypoints.from_runway(runway, -c.out_m, c.right_m) for c in corners)
    pattern["inside"] = True
    pattern["reached_by"] = BY_VECTORS
    pattern["is_base_corner"] = [corner.moves_with_base for corner in corners]
    pattern["is_base_or_final"] = [corner.is_on_base for corner in corners]
    is_straight_in = corners[0].right_m == 0
    if is_quiet or is_straight_in:
        pattern["reached_by"][0] = BY_DIRECT
    return waypoints.joined(kept, pattern, _final(points, runway, corners[-1].out_m))


def direct_departure(points: Array, draws: VectoringDraws) -> Array | None:
    """The route with a direct to its last fix. None if that would cut no corner."""
    climb_out = 1
    if len(points) < climb_out + 3:
        return None
    after_m = _between(_DEPARTURE_TURNS_AFTER_M, draws.leave)
    kept, _ = _follow_route(points, climb_out, len(points) - 2, after_m)
    last = waypoints.joined(points[-1:])
    last["reached_by"] = BY_DIRECT
    return waypoints.joined(kept, last)


def _between(ends: tuple[float, float], draw: float) -> float:
    return ends[0] + draw * (ends[1] - ends[0])


def _until_leaving(points: Array, share: float, keeps_until: int) -> tuple[Array, float]:
    """The route up to where it is left, and the distance to there from the entry."""
    entry = waypoints.entry_index(points)
    last = max(int(points["is_base_or_final"].argmax()) - 1, entry)
    lengths_m = _leg_lengths_m(points)
    leave_m = share * sum(lengths_m[entry:last])
    if keeps_until >= entry:
        # A hold is left along the route, so the vectors begin a little later.
        leave_m = max(leave_m, sum(lengths_m[entry:keeps_until]) + _SHORTEST_LEG_M)
    kept, flown_m = _follow_route(points, entry, max(last, keeps_until), leave_m)
    # From its entry on it is descended by the miles that it has to fly, not by published levels.
    kept["level_m"][entry:] = math.nan
    kept["is_base_corner"] = False
    return kept, flown_m


def _leg_lengths_m(points: Array) -> list[float]:
    places = zip(points["x_m"].tolist(), points["y_m"].tolist(), strict=True)
    return [math.dist(start, end) for start, end in pairwise(places)]


def _follow_route(points: Array, first: int, last: int, distance_m: float) -> tuple[Array, float]:
    """The route for about this distance from one point, but not past another; and that distance."""
    lengths_m = _leg_lengths_m(points)
    index = first
    flown_m = 0.0
    while index < last and distance_m - flown_m > lengths_m[index] - _SHORTEST_LEG_M:
        flown_m += lengths_m[index]
        index += 1
    rest_m = distance_m - flown_m
    if index == last or rest_m < _SHORTEST_LEG_M - 1:
        return waypoints.joined(points[: index + 1]), flown_m
    start, end = waypoints.positions(points[index : index + 2])
    leave = waypoints.at([start + (end - start) * rest_m / lengths_m[index]])
    leave["inside"] = points["inside"][index + 1]
    leave["reached_by"] = points["reached_by"][index + 1]
    if leave["reached_by"][0] == BY_ROUTE:
        leave["reached_by"] = ALONG_ROUTE
    return waypoints.joined(points[: index + 1], leave), distance_m


def _pattern(
    leave: _Corner, final_m: float, settings: Vectoring, draws: VectoringDraws, is_quiet: bool
) -> list[_Corner]:
    """The corners from leaving the route until the centreline, which is the last."""
    side = math.copysign(1, leave.right_m)
    bearing_rad = math.atan2(abs(leave.right_m), leave.out_m - final_m)  # 0 is straight in.
    intercept_rad = math.radians(_between(settings.intercept_deg, draws.intercept))
    if bearing_rad < min(intercept_rad + math.radians(8), _STRAIGHT_IN_RAD):
        # The shallower its angle, the further out it can be put on the centreline.
        further = draws.abeam * 0.5 * max(1 - bearing_rad / math.radians(15), 0.0)
        return [_Corner(final_m + further * (leave.out_m - final_m), 0.0)]

    leg_m = _between(_INTERCEPT_LEG_M, draws.intercept_leg)
    leg_m = max(leg_m, _LEAST_INTERCEPT_ASIDE_M / math.sin(intercept_rad))
    base_out_m = final_m + leg_m * math.cos(intercept_rad)
    intercept_aside_m = leg_m * math.sin(intercept_rad)
    width_m = _between(settings.downwind_nm, draws.downwind) * NM
    width_m = max(width_m, intercept_aside_m + _SHORTEST_BASE_LEG_M)
    to_base_rad = math.atan2(abs(leave.right_m) - intercept_aside_m, leave.out_m - base_out_m)
    to_base_rad %= math.tau
    has_base_leg = to_base_rad > _DOWNWIND_FROM_RAD
    has_base_turn = to_base_rad > _BASE_TURN_FROM_RAD
    corners = [
        _Corner(base_out_m, side * intercept_aside_m, has_base_turn, is_on_base=has_base_leg),
        _Corner(final_m, 0.0, has_base_turn, is_on_base=True),
    ]
    if not has_base_leg:
        return corners

    # The base leg is flown at a slant, and so begins nearer to the runway.
    # The turn that ends it stays within a right angle, or the aircraft would overshoot.
    slant = (0.5 + 0.5 * draws.abeam) * math.tan(intercept_rad)
    base = _Corner(base_out_m - slant * (width_m - intercept_aside_m), side * width_m, True)
    corners.insert(0, base)
    abeam = _Corner(_between(_ABEAM_M, draws.abeam), base.right_m)
    would_cross_runway = abs(leave.right_m) < width_m and leave.out_m < 0
    has_room = leave.out_m + _LEAST_ROOM_M < abeam.out_m < base.out_m - 2 * _SHORTEST_LEG_M
    if has_room and (would_cross_runway or not is_quiet):
        corners.insert(0, abeam)
    return corners


def _final(points: Array, runway: Record, final_m: float) -> Array:
    """The threshold, after the point from which a long final follows the glide path."""
    final = waypoints.joined(points[-1:])
    if final_m > _GLIDE_PATH_FROM_M + 2 * _SHORTEST_LEG_M:
        glide = waypoints.at([waypoints.from_runway(runway, -_GLIDE_PATH_FROM_M, 0)])
        glide["inside"] = glide["is_final"] = glide["is_base_or_final"] = True
        final = waypoints.joined(glide, final)
    return final


def _distance_m(one: _Corner, other: _Corner) -> float:
    return math.hypot(one.out_m - other.out_m, one.right_m - other.right_m)


def _length_m(corners: list[_Corner]) -> float:
    """Along the corners, and on to the threshold."""
    return sum(_distance_m(*leg) for leg in pairwise(corners)) + corners[-1].out_m
