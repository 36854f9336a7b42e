"""The one builder of observations, for every environment and for a policy that is a controller.

It reads FLIGHT_STATE rows, which hold reports and published plans, and no truth. Places and
velocities are complex numbers here, east + i north, so that a product turns them.
"""

import math

import numpy as np
from gymnasium import spaces

from atmsim.compiled import Array, Record, kernel, subroutine
from atmsim.env.settings import AgentSettings
from atmsim.records import one_record, record_type
from atmsim.units import KT
from atmsim.world.kernels.air import clamp, length, unit
from atmsim.world.kernels.records import NONE

DISTANCE_UNIT_M = 50_000.0
SPEED_UNIT_MPS = 250.0
TIME_UNIT_S = 300.0  # Also how far ahead closest approaches are sought.
LIMIT = 5.0

PROBED_TURNS_DEG = (-60, -40, -25, -12, 0, 12, 25, 40, 60)  # To the right of the direct course.
OWN_FEATURES = (
    "goal_distance", "drift_sine", "drift_cosine", "ground_speed", "cleared_turn", "cleared_speed",
    *(f"blocked_{turn_deg}" for turn_deg in PROBED_TURNS_DEG),
)  # fmt: skip
"""What an agent observes of its own aircraft.

Fields:
    goal_distance: The distance to its goal.
    drift_sine, drift_cosine: Those of the angle from ahead to its track, counted to the right.
    ground_speed: Its speed over the ground.
    cleared_turn, cleared_speed: The action that is in force.
    blocked_DEGREES: How far traffic blocks each of nine courses, from -60 to 60 degrees to the
        right of ahead. It is 0 if all traffic on its level would pass 1.5 minima away, 1 at one
        minimum, and 3 for a collision.
"""
NEIGHBOUR_FEATURES = (
    "present", "ahead", "right", "above", "ahead_speed", "right_speed",
    "closest_time", "closest_distance", "closest_side", "direct_distance", "direct_side",
    "goal_gap",
)  # fmt: skip
"""What an agent observes of each neighbour.

Fields:
    present: 1 for a neighbour. Where there are too few, this and all other features are 0.
    ahead, right, above: Its place, seen from the agent. `above` is in vertical minima.
    ahead_speed, right_speed: Its velocity over the ground.
    closest_time, closest_distance: The closest approach on the present tracks.
    closest_side: Positive if it passes clockwise round the agent. It fades with the distance.
    direct_distance, direct_side: The closest approach if the agent flew direct to its goal.
    goal_gap: How much later than the agent it passes the agent's goal.
"""

_OWN_COUNT = len(OWN_FEATURES)
_NEIGHBOUR_COUNT = len(NEIGHBOUR_FEATURES)
_FIRST_PROBE = _OWN_COUNT - len(PROBED_TURNS_DEG)
_PROBES = np.exp(-1j * np.radians(PROBED_TURNS_DEG))
_CLEAR_MINIMA = 1.5  # A course is not blocked at all by one that passes so many minima away.
_SAME_LEVEL_SHARE = 0.8  # Of the vertical minimum.
_FAR_MINIMA = 3.0  # A closest approach beyond so many minima is as good as any.
_MINIMA_A_TIME_UNIT = 2.0  # In ranking neighbours, a later threat counts as a more distant one.

_SCALES = record_type(
    horizontal_m=float, vertical_m=float, widest_turn_deg=float, speed_range_mps=float
)


def observation_space(settings: AgentSettings) -> spaces.Box:
    """The own features, and then those of each neighbour, the most pressing first."""
    size = _OWN_COUNT + settings.neighbours * _NEIGHBOUR_COUNT
    return spaces.Box(-LIMIT, LIMIT, (size,), np.float32)


def name_features(observation: Array) -> tuple[dict[str, float], list[dict[str, float]]]:
    """One observation by name: the aircraft's own features, and those of each neighbour in it."""
    own = dict(zip(OWN_FEATURES, observation[:_OWN_COUNT].tolist(), strict=True))
    rows = observation[_OWN_COUNT:].reshape(-1, _NEIGHBOUR_COUNT).tolist()
    neighbours = [dict(zip(NEIGHBOUR_FEATURES, row, strict=True)) for row in rows]
    return own, [each for each in neighbours if each["present"]]


class ObservationBuilder:
    """Describes each agent's aircraft and its neighbours, as seen along the course to its goal."""

    def __init__(self, settings: AgentSettings, horizontal_m: float, vertical_m: float) -> None:
        """The last two are the separation minima."""
        self._neighbours = settings.neighbours
        self._scales = one_record(
            _SCALES,
            horizontal_m=horizontal_m,
            vertical_m=vertical_m,
            widest_turn_deg=settings.widest_turn_deg,
            speed_range_mps=settings.speed_range_kt * KT,
        )

    def build(self, flights: Array, own_rows: Array, times_s: Array, group_size: int) -> Array:
        """An observation for each of `own_rows` of `flights`, at the time given for it.

        Each `group_size` rows are one world. A flight whose `time_s` is NONE is not seen, and its
        own observation is all zeros.
        """
        size = _OWN_COUNT + self._neighbours * _NEIGHBOUR_COUNT
        observations = np.zeros((len(own_rows), size), np.float32)
        _observe(flights, own_rows, times_s, group_size, self._scales, observations)
        return observations


@kernel
def _observe(
    flights: Array,
    own_rows: Array,
    times_s: Array,
    group_size: int,
    scales: Array,
    observations: Array,
) -> None:
    wanted = (observations.shape[1] - _OWN_COUNT) // _NEIGHBOUR_COUNT
    # The last place of each takes what drops out of the ranking.
    ranked_rows = np.empty(wanted + 1, np.int64)
    ranked_margins = np.empty(wanted + 1)
    for index in range(len(own_rows)):
        own = flights[own_rows[index]]
        if own.time_s == NONE:
            continue
        time_s = times_s[index]
        view = _view_of(own, time_s)
        values = observations[index]
        count = 0
        first = own_rows[index] // group_size * group_size
        for row in range(first, first + group_size):
            other = flights[row]
            if row == own_rows[index] or other.time_s == NONE or other.onground:
                continue
            if abs(other.z_m - own.z_m) < _SAME_LEVEL_SHARE * scales[0].vertical_m:
                _probe_courses(view, other, time_s, scales[0], values)
            margin = _margin(own, view, other, time_s, scales[0])
            place = count
            while place and ranked_margins[place - 1] > margin:
                ranked_margins[place] = ranked_margins[place - 1]
                ranked_rows[place] = ranked_rows[place - 1]
                place -= 1
            ranked_margins[place] = margin
            ranked_rows[place] = row
            count = min(count + 1, wanted)

        _describe_own(own, view, scales[0], values)
        for place in range(count):
            start = _OWN_COUNT + place * _NEIGHBOUR_COUNT
            other = flights[ranked_rows[place]]
            _describe_neighbour(own, view, other, time_s, scales[0], values[start:])
        for column in range(len(values)):
            values[column] = clamp(float(values[column]), -LIMIT, LIMIT)


# An aircraft's place, the factor that turns a vector into ahead + i left, its velocity so turned,
# its speed, the distance to its goal, and the time over which others matter to it.
View = tuple[complex, complex, complex, float, float, float]


@subroutine
def place_now(flight: Record, time_s: int) -> complex:
    """The reported place, carried forward to now."""
    age_s = time_s - flight.time_s
    return complex(flight.x_m + age_s * flight.east_mps, flight.y_m + age_s * flight.north_mps)


@subroutine
def _view_of(own: Record, time_s: int) -> View:
    place = place_now(own, time_s)
    east_m = own.next_x_m - place.real
    north_m = own.next_y_m - place.imag
    east, north = unit(east_m, north_m)
    turning = complex(east, -north)
    velocity = complex(own.east_mps, own.north_mps) * turning
    speed_mps = max(length(own.east_mps, own.north_mps), 1.0)
    goal_m = length(east_m, north_m)
    lookahead_s = min(goal_m / speed_mps, TIME_UNIT_S) if own.has_fixed_exit else TIME_UNIT_S
    return place, turning, velocity, speed_mps, goal_m, lookahead_s


@subroutine
def _as_seen(view: View, other: Record, time_s: int) -> tuple[complex, complex]:
    """The other's place from the aircraft, and its velocity over the ground, as ahead + i left."""
    offset = (place_now(other, time_s) - view[0]) * view[1]
    return offset, complex(other.east_mps, other.north_mps) * view[1]


@subroutine
def _closest(offset: complex, velocity: complex, lookahead_s: float) -> tuple[float, float]:
    """The time and the distance of the closest approach, on straight lines."""
    closing = -(offset.real * velocity.real + offset.imag * velocity.imag)
    time_s = clamp(closing / (velocity.real**2 + velocity.imag**2 + 1e-6), 0.0, lookahead_s)
    east_m = offset.real + time_s * velocity.real
    return time_s, length(east_m, offset.imag + time_s * velocity.imag)


@subroutine
def _margin(own: Record, view: View, other: Record, time_s: int, scales: Record) -> float:
    """How little the other presses, in minima: on the present track or on the direct course."""
    _, _, own_velocity, own_speed_mps, _, lookahead_s = view
    offset, velocity = _as_seen(view, other, time_s)
    closest_s, closest_m = _closest(offset, velocity - own_velocity, lookahead_s)
    direct_s, direct_m = _closest(offset, velocity - own_speed_mps, lookahead_s)
    if direct_m < closest_m:
        closest_s = direct_s
        closest_m = direct_m
    above_m = other.z_m - own.z_m
    then_above_m = above_m + closest_s * (other.climb_mps - own.climb_mps)
    vertical = min(abs(above_m), abs(then_above_m)) / scales.vertical_m
    margin: float = closest_m / scales.horizontal_m + _FAR_MINIMA * vertical**2
    return margin + closest_s * (_MINIMA_A_TIME_UNIT / TIME_UNIT_S)


@subroutine
def _probe_courses(view: View, other: Record, time_s: int, scales: Record, values: Array) -> None:
    """Raise each course's `blocked` to how near the other would pass. Above 1 is a loss."""
    _, _, _, own_speed_mps, _, lookahead_s = view
    offset, velocity = _as_seen(view, other, time_s)
    for probe in range(len(_PROBES)):
        _, closest_m = _closest(offset, velocity - own_speed_mps * _PROBES[probe], lookahead_s)
        blocked = (_CLEAR_MINIMA - closest_m / scales.horizontal_m) / (_CLEAR_MINIMA - 1)
        values[_FIRST_PROBE + probe] = max(values[_FIRST_PROBE + probe], blocked)


@subroutine
def _describe_own(own: Record, view: View, scales: Record, values: Array) -> None:
    _, turning, velocity, speed_mps, goal_m, _ = view
    values[0] = goal_m / DISTANCE_UNIT_M
    values[1] = -velocity.imag / speed_mps
    values[2] = velocity.real / speed_mps
    values[3] = speed_mps / SPEED_UNIT_MPS
    if not math.isnan(own.cleared_heading_deg):
        course_deg = math.degrees(math.atan2(turning.real, -turning.imag))
        turn_deg = (own.cleared_heading_deg - course_deg + 180) % 360 - 180
        values[4] = turn_deg / scales.widest_turn_deg
    if not math.isnan(own.cleared_cas_mps):
        values[5] = (own.cleared_cas_mps - own.planned_cas_mps) / scales.speed_range_mps


@subroutine
def _side(offset: complex, velocity: complex, distance: float) -> float:
    """1 or -1, by the way round which the other passes, fading to 0 with the distance."""
    is_clockwise = offset.real * velocity.imag < offset.imag * velocity.real
    nearness = 1 - distance / _FAR_MINIMA
    return nearness if is_clockwise else -nearness


@subroutine
def _describe_neighbour(
    own: Record, view: View, other: Record, time_s: int, scales: Record, values: Array
) -> None:
    _, _, own_velocity, own_speed_mps, goal_m, lookahead_s = view
    offset, velocity = _as_seen(view, other, time_s)
    closest_s, closest_m = _closest(offset, velocity - own_velocity, lookahead_s)
    _, direct_m = _closest(offset, velocity - own_speed_mps, lookahead_s)
    closest = min(closest_m / scales.horizontal_m, _FAR_MINIMA)
    direct = min(direct_m / scales.horizontal_m, _FAR_MINIMA)
    # It may have passed the goal already, so this time is not limited as `_closest` limits it.
    closing = (goal_m - offset.real) * velocity.real - offset.imag * velocity.imag
    at_goal_s = closing / (velocity.real**2 + velocity.imag**2 + 1e-6)
    values[0] = 1.0
    values[1] = offset.real / DISTANCE_UNIT_M
    values[2] = -offset.imag / DISTANCE_UNIT_M
    values[3] = (other.z_m - own.z_m) / scales.vertical_m
    values[4] = velocity.real / SPEED_UNIT_MPS
    values[5] = -velocity.imag / SPEED_UNIT_MPS
    values[6] = closest_s / TIME_UNIT_S
    values[7] = closest
    values[8] = _side(offset, velocity - own_velocity, closest)
    values[9] = direct
    values[10] = _side(offset, velocity - own_speed_mps, direct)
    values[11] = (at_goal_s - goal_m / own_speed_mps) / TIME_UNIT_S
