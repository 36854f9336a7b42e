"""Draw a twin's routes: along a recorded track if there is one, and else constructed.

Positions are complex numbers, north + i east. An arrival route's `stretch` chooses its length, from
0 for the shortest to 1 for the longest that is usual.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from atmsim.calibration.levels import LevelSystem
from atmsim.calibration.tracks import Track, central_track, runway_axis
from atmsim.calibration.vectors import Approach, vectoring_keys
from atmsim.compiled import Array
from atmsim.geometry import LocalFrame
from atmsim.scenario.airspace import Runway
from atmsim.scenario.vectoring import Vectoring
from atmsim.units import NM

_ENTRY_TO_STACK_M = 12 * NM
_SHORTEST_FINAL_M = 7 * NM  # After a right-angled turn, a shorter one leaves no time to settle.
_SHORTEST_LEG_M = 3.5 * NM  # Room for the turns at both of its ends.
_MOST_ADDED_M = 14 * NM
_LONGEST_TRACK_QUANTILE = 0.6  # Longer tracks are mostly those of flights that were delayed.
_FINAL_FACTORS = (0.8, 1.3)  # On the recorded length of the final, at the two ends of the stretch.
_CONSTRUCTED_FINAL_LOG_SD = 0.1


@dataclass(frozen=True)
class Stream:
    """The arrivals that enter near one place, and their calibrated airspeed there."""

    name: str
    entry_m: complex
    speed_kt: float
    speed_sd_kt: float
    spread_nm: float
    descending_share: float


class Family(NamedTuple):
    """Recorded tracks that go much the same way, and what they show of vectoring."""

    tracks: Sequence[Track]
    """As seen from their runway, shortest first."""
    approaches: Sequence[Approach]


@dataclass(frozen=True)
class ArrivalRoute:
    """What the data shows of the flights from one stream to one runway."""

    stream: Stream
    runway: str
    share: float
    """Of the stream's flights, while this runway is in use."""
    levels_m: list[float]
    """The levels at entry, which are higher for a runway that is further to go."""
    families: Sequence[Family]
    """Each becomes a route of the scenario. With none, one route is constructed."""

    def shares_by_name(self) -> dict[str, float]:
        """The scenario's routes that stand for this one, with their shares of its flights."""
        name = f"{self.stream.name} to {self.runway}"
        if not self.families:
            return {f"{name} (constructed)": 1.0}
        total = sum(len(family.tracks) for family in self.families)
        return {
            f"{name} ({number + 1})" if number else name: len(family.tracks) / total
            for number, family in enumerate(self.families)
        }

    def choose_name(self, draw: float) -> str:
        """One of those routes, by a uniform random number."""
        shares = self.shares_by_name()
        return list(shares)[int(np.searchsorted(np.cumsum(list(shares.values()))[:-1], draw))]


@dataclass(frozen=True)
class DepartureRoute:
    """The way from one runway to one exit."""

    stream: str
    runway: str
    share: float
    """Its weight among the stream's routes that are in use."""
    points_m: list[complex]
    top_levels_m: Array
    """The highest altitudes at which the stream's flights were seen."""


class _Way(NamedTuple):
    """A route from its stack to its final approach, as seen from its runway."""

    points_m: list[complex]
    vectoring: dict[str, Any]


class RouteDrawing:
    """Gathers the `routes`, `holds` and `fixes` of a scenario's `airspace` section."""

    def __init__(
        self, frame: LocalFrame, runways: Mapping[str, Runway], levels: LevelSystem
    ) -> None:
        self._frame = frame
        self._runways = runways
        self._levels = levels
        self._routes: dict[str, Any] = {}
        self._holds: dict[str, Any] = {}
        self._fixes_m: dict[str, complex] = {}

    def sections(self) -> dict[str, Any]:
        fixes = _geographic_fixes(self._frame, self._fixes_m)
        return {"routes": self._routes, "holds": self._holds, "fixes": fixes}

    def add_arrival(self, route: ArrivalRoute, stretch: float, usual: dict[str, Any]) -> None:
        """`usual` is the whole airport's `vectoring`, for what the route's tracks leave open."""
        stream = route.stream
        shares = route.shares_by_name()
        if route.families:
            for (name, share), family in zip(shares.items(), route.families, strict=True):
                way = _recorded_way(family, stream, stretch, usual)
                self._add_way(route, name, share, way, stack=f"{name} stack")
            return
        threshold_m, direction = runway_axis(self._runways[route.runway], self._frame)
        stack_m = stream.entry_m * max(1 - _ENTRY_TO_STACK_M / abs(stream.entry_m), 0.65)
        way = _constructed_way((stack_m - threshold_m) / direction, stretch)
        # The constructed routes of a stream share their stack.
        self._add_way(route, next(iter(shares)), 1.0, way, stack=f"{stream.name} stack")

    def _add_way(self, route: ArrivalRoute, name: str, share: float, way: _Way, stack: str) -> None:
        stream = route.stream
        runway = self._runways[route.runway]
        threshold_m, direction = runway_axis(runway, self._frame)
        points_m = [threshold_m + point_m * direction for point_m in way.points_m]
        prefix = name.removesuffix(" (constructed)")
        turns = [f"{prefix}-{number}" for number in range(1, len(points_m))]
        names = [stream.name, stack, *turns]
        self._fixes_m.update(zip(names, [stream.entry_m, *points_m], strict=True))

        heights_m = runway.elevation_m + np.array([1500, 10_500])
        lowest_m, highest_m = self._levels.listed_m(heights_m, runway.elevation_m)
        self._holds[stack] = {"speed_kt": 220, "lowest_m": lowest_m, "highest_m": highest_m}
        section: dict[str, Any] = {"stream": stream.name, "lands": route.runway}
        if route.share * share < 1:
            section["share"] = max(round(route.share * share, 3), 0.001)
        self._routes[name] = section | {
            "levels_m": route.levels_m,
            "descending_share": stream.descending_share,
            "level_sd_m": round(self._levels.step_m / 2),
            "entry_spread_nm": stream.spread_nm,
            "speed_kt": stream.speed_kt,
            "speed_sd_kt": stream.speed_sd_kt,
            "fixes": names,
            "holds": [stack],
            "vectoring": way.vectoring,
        }

    def add_departure(self, route: DepartureRoute) -> None:
        name = f"{route.runway} to {route.stream}"
        names = [f"{name}-{number + 1}" for number in range(len(route.points_m))]
        self._fixes_m.update(zip(names, route.points_m, strict=True))
        elevation_m = self._runways[route.runway].elevation_m
        seen_m = route.top_levels_m if len(route.top_levels_m) else [elevation_m + 6000]
        quintiles_m = np.quantile(seen_m, np.linspace(0.1, 0.9, 5))
        self._routes[name] = {
            "stream": route.stream,
            "departs": route.runway,
            "share": route.share,
            "levels_m": self._levels.listed_m(quintiles_m, elevation_m),
            "fixes": names,
        }


def _geographic_fixes(frame: LocalFrame, fixes_m: dict[str, complex]) -> dict[str, Any]:
    positions_m = np.array(list(fixes_m.values()))
    degrees = np.round(frame.to_geographic(positions_m.imag, positions_m.real), 4)
    return {
        name: {"latitude_deg": latitude, "longitude_deg": longitude}
        for name, (latitude, longitude) in zip(fixes_m, degrees.T.tolist(), strict=True)
    }


def _recorded_way(family: Family, stream: Stream, stretch: float, usual: dict[str, Any]) -> _Way:
    """Where most flights are vectored, the stretch moves the base turn. Else it picks a track."""
    vectoring = usual | vectoring_keys(family.approaches)
    final_nm = vectoring.get("final_nm", Vectoring().final_nm)
    final_nm *= np.interp(stretch, (0, 1), _FINAL_FACTORS)
    vectoring["final_nm"] = round(float(np.clip(final_nm, 5, 25)), 1)
    if vectoring["share"] > 0.5:
        track = central_track(family.tracks)
    else:
        track = family.tracks[round(stretch * (len(family.tracks) - 1) * _LONGEST_TRACK_QUANTILE)]

    to_stack_m = min(_ENTRY_TO_STACK_M + stream.spread_nm * NM, 0.4 * track.length_m)
    corners_m = track.corners_m(to_stack_m, track.length_m - _SHORTEST_FINAL_M)
    points_m = [complex(-_SHORTEST_FINAL_M)]
    for corner_m in reversed(corners_m[:-1]):
        if _leaves_room_for_final(corner_m) and abs(corner_m - points_m[0]) > _SHORTEST_LEG_M:
            points_m.insert(0, corner_m)
    return _Way(points_m, vectoring)


def _leaves_room_for_final(corner_m: complex) -> bool:
    is_before_final = corner_m.real < -_SHORTEST_FINAL_M - NM
    return is_before_final or corner_m.real > 0 or abs(corner_m.imag) > 3 * NM


def _constructed_way(stack_m: complex, stretch: float) -> _Way:
    """A circuit from the stack to the final approach, and vectors that are about as long."""
    side = np.copysign(1, stack_m.imag)
    off_centreline_m = abs(stack_m.imag)
    added_m = stretch * _MOST_ADDED_M
    if stack_m.real < -10 * NM and off_centreline_m < -1.5 * stack_m.real:
        # It is nearly straight in, so only a wider approach to the base leg makes it longer.
        final_m = _SHORTEST_FINAL_M + 3 * NM * stretch
        aside_m = min(off_centreline_m / 6, 3 * NM) + 1.5 * added_m
        base_m = complex(-final_m - 3 * NM * (1 - stretch), side * aside_m)
        points_m = [stack_m, base_m, complex(-final_m)]
        is_wide = aside_m > off_centreline_m + 3 * NM
        if is_wide and stack_m.real < base_m.real - 10 * NM:  # One turn would be too sharp.
            points_m.insert(1, complex(base_m.real - 6 * NM, base_m.imag))
        return _Way(points_m, _made_up_vectoring([0.7, 0.9], final_m, 5 * NM))

    final_m = _SHORTEST_FINAL_M + added_m
    aside_m = 4 * NM + added_m / 4
    points_m = [stack_m]
    if off_centreline_m < stack_m.real / 2:  # From beyond the runway, it joins a downwind leg.
        points_m.append(complex(min(stack_m.real / 3, 3 * NM), side * aside_m))
    points_m.append(complex(-final_m - NM, side * aside_m))
    points_m.append(complex(-final_m))
    return _Way(points_m, _made_up_vectoring([0.2, 0.7], final_m - 1.5 * NM, aside_m))


def _made_up_vectoring(leave_share: list[float], final_m: float, aside_m: float) -> dict[str, Any]:
    return {
        "share": 1,
        "leave_share": leave_share,
        "final_nm": round(min(float(final_m) / NM, 25), 1),
        "final_log_sd": _CONSTRUCTED_FINAL_LOG_SD,
        "downwind_nm": [round(float(aside_m) / NM + more_nm, 1) for more_nm in (-0.5, 1.5)],
    }
