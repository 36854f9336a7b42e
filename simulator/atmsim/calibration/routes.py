"""Draw a twin's arrival routes: along a recorded track if there is one, and else constructed.

Positions are complex numbers, north + i east. A route's `stretch` chooses its length, from 0 for
the shortest to 1 for the longest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from atmsim.compiled import Array
from atmsim.geometry import LocalFrame
from atmsim.scenario.airspace import Runway
from atmsim.units import NM

_ENTRY_TO_STACK_M = 12 * NM
_LEVEL_STEP_M = 300
_SHORTEST_FINAL_M = 5 * NM
_MOST_ADDED_M = 14 * NM
_TRACK_TOLERANCE_M = 1200.0
_LONGEST_TRACK_QUANTILE = 0.6  # Longer tracks are mostly those of flights that were delayed.


@dataclass(frozen=True)
class Stream:
    """The arrivals that enter near one place, and their calibrated airspeed there."""

    name: str
    entry_m: complex
    speed_kt: float
    speed_sd_kt: float


@dataclass(frozen=True)
class ArrivalRoute:
    """What the data shows of the flights from one stream to one runway."""

    stream: Stream
    runway: str
    share: float
    """Of the stream's flights, while this runway is in use."""
    levels_m: list[float]
    """The levels at entry, which are higher for a runway that is further to go."""
    tracks_m: Sequence[Array] = ()
    """Recorded tracks, shortest first. With none, the route is constructed."""

    @property
    def name(self) -> str:
        name = f"{self.stream.name} to {self.runway}"
        return name if self.tracks_m else f"{name} (constructed)"


def draw_routes(
    frame: LocalFrame,
    runways: Mapping[str, Runway],
    arrival_routes: Sequence[ArrivalRoute],
    stretches: Array,
) -> dict[str, Any]:
    """The `routes`, `holds` and `fixes` of a scenario's `airspace` section."""
    routes = {}
    holds = {}
    fixes_m: dict[str, complex] = {}
    for route, stretch in zip(arrival_routes, stretches, strict=True):
        stream = route.stream
        runway = runways[route.runway]
        points_m = _route_points_m(route, runway, frame, stretch)
        # The constructed routes of a stream share their stack.
        stack = f"{route.name if route.tracks_m else stream.name} stack"
        turns = [f"{stream.name} {route.runway}-{number}" for number in range(1, len(points_m))]
        names = [stream.name, stack, *turns]
        fixes_m.update(zip(names, [stream.entry_m, *points_m], strict=True))

        lowest_m = _LEVEL_STEP_M * round((runway.elevation_m + 1500) / _LEVEL_STEP_M)
        holds[stack] = {
            "speed_kt": 220,
            "lowest_m": lowest_m,
            "highest_m": min(lowest_m + 9000, 15_000),
        }
        section: dict[str, Any] = {"stream": stream.name, "lands": route.runway}
        if route.share < 1:
            section["share"] = route.share
        routes[route.name] = section | {
            "levels_m": route.levels_m,
            "speed_kt": stream.speed_kt,
            "speed_sd_kt": stream.speed_sd_kt,
            "fixes": names,
            "holds": [stack],
        }
    return {"routes": routes, "holds": holds, "fixes": _geographic_fixes(frame, fixes_m)}


def _geographic_fixes(frame: LocalFrame, fixes_m: dict[str, complex]) -> dict[str, Any]:
    positions_m = np.array(list(fixes_m.values()))
    degrees = np.round(frame.to_geographic(positions_m.imag, positions_m.real), 4)
    return {
        name: {"latitude_deg": latitude, "longitude_deg": longitude}
        for name, (latitude, longitude) in zip(fixes_m, degrees.T.tolist(), strict=True)
    }


def _route_points_m(
    route: ArrivalRoute, runway: Runway, frame: LocalFrame, stretch: float
) -> list[complex]:
    """The route's stack, and the points after it as far as the start of the final approach."""
    x_m, y_m = runway.in_frame(frame)
    threshold_m = complex(y_m, x_m)
    direction = np.exp(1j * np.radians(runway.heading_deg))
    # The points are worked out from the threshold, with the runway along the real axis.
    if route.tracks_m:
        chosen = round(stretch * (len(route.tracks_m) - 1) * _LONGEST_TRACK_QUANTILE)
        points_m = _corners_of_track_m((route.tracks_m[chosen] - threshold_m) / direction)
    else:
        entry_m = route.stream.entry_m
        stack_m = entry_m * max(1 - _ENTRY_TO_STACK_M / abs(entry_m), 0.65)
        points_m = _constructed_points_m((stack_m - threshold_m) / direction, stretch)
    return [threshold_m + point_m * direction for point_m in points_m]


def _constructed_points_m(stack_m: complex, stretch: float) -> list[complex]:
    """A circuit from the stack to the final approach, with the runway along the real axis."""
    side = np.copysign(1, stack_m.imag)
    off_centreline_m = abs(stack_m.imag)
    added_m = stretch * _MOST_ADDED_M
    if stack_m.real < -2 * _SHORTEST_FINAL_M and off_centreline_m < -1.5 * stack_m.real:
        # It is nearly straight in, so only a wider approach to the base leg makes it longer.
        final_m = _SHORTEST_FINAL_M + 3 * NM * stretch
        aside_m = min(off_centreline_m / 6, 3 * NM) + 1.6 * added_m
        base_m = complex(-final_m - 3 * NM * (1 - stretch), side * aside_m)
        return [stack_m, base_m, complex(-final_m)]

    final_m = _SHORTEST_FINAL_M + added_m
    aside_m = 4 * NM + added_m / 4
    points_m = [stack_m]
    if off_centreline_m < stack_m.real / 2:  # From beyond the runway, it joins a downwind leg.
        points_m.append(complex(min(stack_m.real / 3, 3 * NM), side * aside_m))
    points_m.append(complex(-final_m - NM, side * aside_m))
    points_m.append(complex(-final_m))
    return points_m


def _corners_of_track_m(track_m: Array) -> list[complex]:
    """A track's corners from its stack to its final approach. The runway is along the real axis."""
    line = shapely.LineString(np.column_stack([track_m.real, track_m.imag]))
    to_stack_m = min(_ENTRY_TO_STACK_M, 0.3 * line.length)
    along_m = np.linspace(to_stack_m, line.length - _SHORTEST_FINAL_M, 200)
    middle_part = shapely.LineString(shapely.line_interpolate_point(line, along_m))
    coordinates_m = shapely.get_coordinates(middle_part.simplify(_TRACK_TOLERANCE_M))
    corners_m = coordinates_m[:, 0] + 1j * coordinates_m[:, 1]
    final_fix_m = complex(-_SHORTEST_FINAL_M)
    points_m = [corner_m for corner_m in corners_m[:-1] if abs(corner_m - final_fix_m) > NM]
    points_m.append(final_fix_m)
    return points_m
