"""How the planner expects a flight to turn, to change speed and to follow its route.

The model is that of any airliner, and knows nothing of the single aircraft or crew.
"""

import math
from typing import NamedTuple

from atmsim.api import kernel
from atmsim.units import G
from atmsim_predictors.enroute.records import Record

TURN_MPS2 = G * math.tan(math.radians(23))
ACCELERATION_MPS2 = 0.55
CAPTURE_S = 10.0  # The last degrees of a turn die away with this time constant.

_SPARE_S = 0.3
_LEAST_PACE_CHANGE_MPS = 0.2


class Motion(NamedTuple):
    """A position, the direction of the track as a unit vector, and the true airspeed."""

    x_m: float
    y_m: float
    east: float
    north: float
    speed_mps: float


@kernel
def length(east: float, north: float) -> float:
    """Like `math.hypot`, which is several times slower."""
    return math.sqrt(east * east + north * north)


@kernel
def clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def filtered_motion(track: Record) -> Motion:
    ground_mps = max(length(track.east_mps, track.north_mps), 1e-9)
    air_mps = length(track.east_mps - track.wind_east_mps, track.north_mps - track.wind_north_mps)
    east = track.east_mps / ground_mps
    north = track.north_mps / ground_mps
    return Motion(track.x_m, track.y_m, east, north, max(air_mps, 1.0))


@kernel
def ground_speed_mps(track: Record, east: float, north: float, speed_mps: float) -> float:
    tailwind_mps: float = track.wind_east_mps * east + track.wind_north_mps * north
    crosswind_mps = track.wind_east_mps * north - track.wind_north_mps * east
    if crosswind_mps == 0:
        return speed_mps + tailwind_mps
    return math.sqrt(max(speed_mps**2 - crosswind_mps**2, 0.0)) + tailwind_mps


@kernel
def moved(motion: Motion, distance_m: float) -> Motion:
    """The motion after flying straight on."""
    x_m = motion.x_m + distance_m * motion.east
    y_m = motion.y_m + distance_m * motion.north
    return Motion(x_m, y_m, motion.east, motion.north, motion.speed_mps)


@kernel
def flown(
    track: Record, motion: Motion, east: float, north: float, speed_mps: float, step_s: float
) -> Motion:
    """The motion after a step, in which it turns toward a direction and nears a speed."""
    sine = east * motion.north - north * motion.east
    if east * motion.east + north * motion.north < 0:
        sine = math.copysign(1.0, sine)
    captured = min(step_s / (CAPTURE_S + 0.5 * step_s), 1.0)
    turn_rad = clamp(sine * captured, TURN_MPS2 / motion.speed_mps * step_s)
    turn_sine = turn_rad - turn_rad**3 / 6
    turn_cosine = 1 - turn_rad**2 / 2 + turn_rad**4 / 24
    new_east = motion.east * turn_cosine + motion.north * turn_sine
    new_north = motion.north * turn_cosine - motion.east * turn_sine
    new_mps = motion.speed_mps + clamp(speed_mps - motion.speed_mps, ACCELERATION_MPS2 * step_s)
    mean_east = 0.5 * (motion.east + new_east)
    mean_north = 0.5 * (motion.north + new_north)
    mean_mps = ground_speed_mps(track, mean_east, mean_north, 0.5 * (motion.speed_mps + new_mps))
    x_m = motion.x_m + mean_east * mean_mps * step_s
    y_m = motion.y_m + mean_north * mean_mps * step_s
    return Motion(x_m, y_m, new_east, new_north, new_mps)


@kernel
def direction_to(track: Record, motion: Motion, point: int) -> tuple[float, float]:
    """The unit vector toward a point of the route."""
    east_m = track.route_m[point, 0] - motion.x_m
    north_m = track.route_m[point, 1] - motion.y_m
    scale = 1 / max(length(east_m, north_m), 1e-9)
    return east_m * scale, north_m * scale


@kernel
def leg_direction(track: Record, point: int) -> tuple[float, float]:
    """The unit vector of the leg that ends at a point of the route."""
    start = Motion(track.route_m[point - 1, 0], track.route_m[point - 1, 1], 0.0, 0.0, 0.0)
    return direction_to(track, start, point)


@kernel
def turn_lead_m(track: Record, point: int) -> float:
    """How far before a point of the route the turn onto the next leg starts."""
    if point == track.route_length - 1:
        return 0.0
    east, north = leg_direction(track, point)
    next_east, next_north = leg_direction(track, point + 1)
    cosine = min(max(east * next_east + north * next_north, -0.5), 1.0)
    radius_m: float = track.own_mps**2 / TURN_MPS2
    return radius_m * math.sqrt((1 - cosine) / (1 + cosine))


@kernel
def distance_to_go_m(track: Record, motion: Motion, point: int) -> float:
    x_m = motion.x_m
    y_m = motion.y_m
    distance_m = 0.0
    for later in range(point, track.route_length):
        distance_m += length(track.route_m[later, 0] - x_m, track.route_m[later, 1] - y_m)
        x_m = track.route_m[later, 0]
        y_m = track.route_m[later, 1]
    return distance_m


@kernel
def cruising_mps(track: Record) -> float:
    """The true airspeed of a flight whose manoeuvre, if any, has no speed."""
    speed_mps: float = track.own_mps if math.isnan(track.pace_mps) else track.pace_mps
    return speed_mps


@kernel
def on_time_mps(track: Record, motion: Motion, time_s: float) -> float:
    """The true airspeed with which a flight that turns back now reaches its exit on time.

    It is never less than the cruising speed, nor outside the envelope.
    """
    present_mps = cruising_mps(track)
    if not time_s < track.exit_s - CAPTURE_S:
        return present_mps
    east, north = direction_to(track, motion, 1)
    cosine = min(max(east * motion.east + north * motion.north, -1.0), 1.0)
    turn_s = CAPTURE_S + math.acos(cosine) * motion.speed_mps / TURN_MPS2
    left_s = track.exit_s - time_s - (1 - cosine) * turn_s / 3 - _SPARE_S
    wind_mps = ground_speed_mps(track, east, north, present_mps) - present_mps
    speed_mps = distance_to_go_m(track, motion, 1) / max(left_s, 1.0) - wind_mps
    speed_mps += (speed_mps - motion.speed_mps) ** 2 / (2 * ACCELERATION_MPS2 * max(left_s, 1.0))
    speed_mps = min(speed_mps, track.fastest_mps)
    return speed_mps if speed_mps > present_mps + _LEAST_PACE_CHANGE_MPS else present_mps


@kernel
def flown_as_cleared(track: Record, end_s: float) -> Motion:
    """Carry the filtered state forward by a few seconds, to when a report was made."""
    motion = filtered_motion(track)
    steered_s = min(end_s, track.settles_s) - max(track.time_s, track.reacts_s)
    straight_s = end_s - track.time_s - max(steered_s, 0.0)
    motion = flown(track, motion, motion.east, motion.north, motion.speed_mps, straight_s)
    if steered_s <= 0:
        return motion
    east, north = direction_to(track, motion, 1)
    if not math.isnan(track.cleared_track_rad):
        east = math.sin(track.cleared_track_rad)
        north = math.cos(track.cleared_track_rad)
    speed_mps = cruising_mps(track) if math.isnan(track.cleared_mps) else track.cleared_mps
    return flown(track, motion, east, north, speed_mps, steered_s)
