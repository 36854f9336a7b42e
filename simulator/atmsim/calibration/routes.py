"""Arrival routes from each stream to each runway: a recorded track if there is one, else built.

Places are complex numbers, north + i east. A route's `stretch` runs from 0, the shortest, to 1.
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

_STACK_INSIDE_M, _LEVEL_STEP_M = 12 * NM, 300
_SHORTEST_FINAL_M, _MOST_ADDED_M = 5 * NM, 14 * NM
_TRACK_TOLERANCE_M = 1200.0


@dataclass(frozen=True)
class Stream:
    name: str
    entry_m: complex
    speed_kt: float
    speed_sd_kt: float


@dataclass(frozen=True)
class Way:
    """From one stream to one runway."""

    stream: Stream
    runway: str
    share: float
    levels_m: list[float]
    """At entry, which is higher for a runway that is further to go."""
    tracks_m: Sequence[Array] = ()
    """Shortest first."""

    @property
    def name(self) -> str:
        return f"{self.stream.name} to {self.runway}" + " (constructed)" * (not self.tracks_m)


def airspace(
    frame: LocalFrame, runways: Mapping[str, Runway], ways: Sequence[Way], stretches: Array
) -> dict[str, Any]:
    """The fixes, holds and routes of an `airspace` section."""
    fixes, holds, routes = dict[str, complex](), {}, {}
    for way, stretch in zip(ways, stretches, strict=True):
        stream, runway = way.stream, runways[way.runway]
        x_m, y_m = runway.in_frame(frame)
        threshold_m, direction = complex(y_m, x_m), np.exp(1j * np.radians(runway.heading_deg))
        if way.tracks_m:
            track_m = way.tracks_m[round(stretch * (len(way.tracks_m) - 1) * 0.6)]
            points_m = _followed((track_m - threshold_m) / direction)
            stack = f"{way.name} stack"
        else:
            points_m = _constructed(
                (stream.entry_m * _stack_share(stream) - threshold_m) / direction, stretch
            )
            stack = f"{stream.name} stack"
        names = [
            stack,
            *(f"{stream.name} {way.runway}-{number}" for number in range(1, len(points_m))),
        ]
        fixes[stream.name] = stream.entry_m
        fixes |= {
            name: threshold_m + place * direction
            for name, place in zip(names, points_m, strict=True)
        }
        lowest_m = _LEVEL_STEP_M * round((runway.elevation_m + 1500) / _LEVEL_STEP_M)
        holds[stack] = {
            "speed_kt": 220,
            "lowest_m": lowest_m,
            "highest_m": min(lowest_m + 9000, 15_000),
        }
        routes[way.name] = {
            "stream": stream.name,
            "lands": way.runway,
            **({"share": way.share} if way.share < 1 else {}),
            "levels_m": way.levels_m,
            "speed_kt": stream.speed_kt,
            "speed_sd_kt": stream.speed_sd_kt,
            "fixes": [stream.name, *names],
            "holds": [stack],
        }
    places = np.array(list(fixes.values()))
    positions = np.round(frame.to_geographic(places.imag, places.real), 4).T.tolist()
    return {
        "routes": routes,
        "holds": holds,
        "fixes": {
            name: {"latitude_deg": a, "longitude_deg": b}
            for name, (a, b) in zip(fixes, positions, strict=True)
        },
    }


def _stack_share(stream: Stream) -> float:
    return max(1 - _STACK_INSIDE_M / abs(stream.entry_m), 0.65)


def _constructed(stack_m: complex, stretch: float) -> list[complex]:
    """Seen from the threshold, with the runway along the real axis: the stack, and what follows."""
    side, added_m = np.copysign(1, stack_m.imag), stretch * _MOST_ADDED_M
    if stack_m.real < -2 * _SHORTEST_FINAL_M and abs(stack_m.imag) < -1.5 * stack_m.real:
        # Nearly straight in, so only a wider approach to the base leg makes it longer.
        final_m = _SHORTEST_FINAL_M + 3 * NM * stretch
        aside_m = min(abs(stack_m.imag) / 6, 3 * NM) + 1.6 * added_m
        return [
            stack_m,
            complex(-final_m - 3 * NM * (1 - stretch), side * aside_m),
            complex(-final_m),
        ]
    final_m, aside_m = _SHORTEST_FINAL_M + added_m, 4 * NM + added_m / 4
    downwind = [complex(min(stack_m.real / 3, 3 * NM), side * aside_m)] * int(
        abs(stack_m.imag) < stack_m.real / 2
    )
    return [stack_m, *downwind, complex(-final_m - NM, side * aside_m), complex(-final_m)]


def _followed(track_m: Array) -> list[complex]:
    """A track's corners from its stack to its final approach, seen as in `_constructed`."""
    line = shapely.LineString(np.c_[track_m.real, track_m.imag])
    inner_m = np.linspace(
        min(_STACK_INSIDE_M, 0.3 * line.length), line.length - _SHORTEST_FINAL_M, 200
    )
    inner = shapely.LineString(shapely.line_interpolate_point(line, inner_m))
    corners_m = list(
        shapely.get_coordinates(inner.simplify(_TRACK_TOLERANCE_M)) @ np.array([1, 1j])
    )
    return [
        *(each for each in corners_m[:-1] if abs(each + _SHORTEST_FINAL_M) > NM),
        complex(-_SHORTEST_FINAL_M),
    ]
