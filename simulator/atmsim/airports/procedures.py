"""Lay out the fixes of one airport's arrival and departure routes.

Each stream of arrivals has an entry fix and a holding fix. From there it flies as much of the
pattern of downwind, base and intercept legs as its side needs. Departures leave in the gaps.
"""

import math
from dataclasses import dataclass

from atmsim.airports.places import PlacedRunway, angle_deg, compass_point, toward
from atmsim.units import NM

Fixes = dict[str, complex]
"""Places by name, in the order in which they are flown."""

# The names of the fixes at which these legs begin start so.
DOWNWIND = "DOWNWIND"
BASE = "BASE"
INTERCEPT = "INTERCEPT"

_INTERCEPT_DEG = 30
_INTERCEPT_LEG_M = 3 * NM
_SHORTEST_BASE_LEG_M = 3.5 * NM
_HOLD_BEYOND_FINAL_M = 13 * NM
_ENTRY_BEYOND_HOLD_M = 15 * NM
_OUTSIDE_DOWNWIND_M = 6 * NM  # How far outside the arrivals' pattern departures turn back.

# How far off the extended centreline an arrival may come from, to fly straight to each fix.
_TO_FINAL_DEG = 35
_TO_INTERCEPT_DEG = 90
_TO_BASE_DEG = 140

# How far from the runway's heading an exit may lie, for a departure to need no more fixes.
_STRAIGHT_OUT_DEG = 70
_ONE_TURN_DEG = 130


@dataclass(frozen=True)
class Stream:
    """A direction from which arrivals come."""

    bearing_deg: float
    bend_deg: float = 0
    """How far round the airport its holding fix lies from that bearing."""

    @property
    def name(self) -> str:
        """Its point of the compass."""
        return compass_point(toward(self.bearing_deg))


@dataclass(frozen=True)
class Shape:
    """The sizes of a terminal area. The defaults are those of a typical one."""

    entry_nm: float = 50
    hold_nm: float = 27
    final_nm: float = 10
    """Where routes meet the centreline."""
    downwind_nm: float = 5.5
    """How far the downwind leg is from the centreline."""
    climb_out_nm: float = 6
    """How far from the threshold departures make their first turn."""


@dataclass(frozen=True)
class Terminal:
    """The terminal area of one airport."""

    centre_m: complex
    elevation_m: float
    shape: Shape
    prefix: str = ""
    """Of its fixes' names."""

    @property
    def turn_scale(self) -> float:
        """How much wider turns are here than at sea level, since the air is thinner."""
        return float((1 - 2.2558e-5 * max(self.elevation_m, 0)) ** -4.256)

    @property
    def hold_m(self) -> float:
        """The distance of the holding fixes."""
        final_m = self.shape.final_nm * NM + self.turn_scale * _HOLD_BEYOND_FINAL_M
        return max(self.shape.hold_nm * NM, final_m)

    @property
    def entry_m(self) -> float:
        """The distance of the entry and exit fixes."""
        return max(self.shape.entry_nm * NM, self.hold_m + _ENTRY_BEYOND_HOLD_M)

    def arrival(self, stream: Stream, runway: PlacedRunway) -> Fixes:
        """From the entry, by the holding fix, to the centreline."""
        hold_m = self.centre_m + self.hold_m * toward(stream.bearing_deg + stream.bend_deg)
        entry_m = self.centre_m + self.entry_m * toward(stream.bearing_deg)
        fixes = {
            f"{self.prefix}{stream.name}-ENTRY": entry_m,
            f"{self.prefix}{stream.name}-HOLD": hold_m,
        }
        return fixes | self._pattern(stream, hold_m, runway)

    def departure(self, exit_deg: float, runway: PlacedRunway) -> Fixes:
        """Straight ahead, then outside the arrivals' pattern, and out between two holds."""
        outward = toward(exit_deg)
        side, side_name = _side(runway, self.centre_m + self.entry_m * outward)
        ahead_m = self.turn_scale * self.shape.climb_out_nm * NM
        aside_m = side * (self.downwind_m + _OUTSIDE_DOWNWIND_M)
        turn_deg = angle_deg(outward, runway.direction)
        fixes = {f"CLIMB-{runway.name}": runway.place_m(ahead_m, 0)}
        if turn_deg > _STRAIGHT_OUT_DEG:
            fixes[f"TURN-{runway.name}-{side_name}"] = runway.place_m(ahead_m + NM, aside_m)
        if turn_deg > _ONE_TURN_DEG:
            fixes[f"BACK-{runway.name}-{side_name}"] = runway.place_m(-ahead_m, aside_m)
        name = f"{self.prefix}{compass_point(outward)}"
        fixes[f"{name}-GATE"] = self.centre_m + self.hold_m * outward
        fixes[f"{name}-EXIT"] = self.centre_m + self.entry_m * outward
        return fixes

    @property
    def downwind_m(self) -> float:
        """The distance of the downwind leg from the centreline."""
        least_m = _INTERCEPT_LEG_M * math.sin(math.radians(_INTERCEPT_DEG)) + _SHORTEST_BASE_LEG_M
        return self.turn_scale * max(self.shape.downwind_nm * NM, least_m)

    def _pattern(self, stream: Stream, start_m: complex, runway: PlacedRunway) -> Fixes:
        """The fixes of the pattern that an arrival from this place needs."""
        side, side_name = _side(runway, start_m)
        final_m = runway.place_m(-self.shape.final_nm * NM, 0)
        leg_m = self.turn_scale * _INTERCEPT_LEG_M * toward(-side * _INTERCEPT_DEG)
        intercept_m = final_m - leg_m * runway.direction
        base_m = runway.place_m(runway.offset_m(intercept_m).real, side * self.downwind_m)
        downwind_m = runway.place_m(0, side * self.downwind_m)

        def off_centreline_deg(fix_m: complex) -> float:
            return angle_deg(fix_m - start_m, runway.direction)

        fixes = {}
        if off_centreline_deg(final_m) <= _TO_FINAL_DEG:
            outward = (start_m - final_m) / abs(start_m - final_m)
            fixes[f"{INTERCEPT}-{runway.name}-{stream.name}"] = final_m + abs(leg_m) * outward
        else:
            if off_centreline_deg(base_m) > _TO_BASE_DEG:
                fixes[f"{DOWNWIND}-{runway.name}-{side_name}"] = downwind_m
            if off_centreline_deg(intercept_m) > _TO_INTERCEPT_DEG:
                fixes[f"{BASE}-{runway.name}-{side_name}"] = base_m
            fixes[f"{INTERCEPT}-{runway.name}-{side_name}"] = intercept_m
        fixes[f"FINAL-{runway.name}"] = final_m
        return fixes


def _side(runway: PlacedRunway, place_m: complex) -> tuple[int, str]:
    """The side of the centreline that a place is on: 1 for the right or -1, and its name."""
    if runway.offset_m(place_m).imag >= 0:
        return 1, "RIGHT"
    return -1, "LEFT"


def exit_bearings_deg(streams: list[Stream]) -> list[float]:
    """The bearings halfway between each stream and the next.

    >>> exit_bearings_deg([Stream(0), Stream(100), Stream(200)])
    [50.0, 150.0, 280.0]
    """
    bearings_deg = sorted(stream.bearing_deg % 360 for stream in streams)
    following_deg = [*bearings_deg[1:], bearings_deg[0] + 360]
    pairs = zip(bearings_deg, following_deg, strict=True)
    return [(one + other) / 2 % 360 for one, other in pairs]
