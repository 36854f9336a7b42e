"""Schema of the `airspace` section: runways, fixes, routes, holds and restricted areas."""

from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from atmsim.geometry.frame import Floats, LocalFrame
from atmsim.scenario.fields import (
    Bearing,
    ClockTime,
    Fraction,
    Latitude,
    LevelM,
    Longitude,
    Name,
    OneOrMore,
    Section,
    SpeedKt,
    Weight,
)
from atmsim.scenario.vectoring import Vectoring


class Position(Section):
    """A point on the Earth, in WGS 84 degrees."""

    latitude_deg: Latitude
    """The latitude, positive to the north."""
    longitude_deg: Longitude
    """The longitude, positive to the east."""

    def in_frame(self, frame: LocalFrame) -> Floats:
        """Its x and y in a local frame, in metres."""
        return np.array(frame.to_local(self.latitude_deg, self.longitude_deg))


class Runway(Position):
    """One direction of a runway, placed at its threshold."""

    heading_deg: Bearing
    """The runway's true heading, not the magnetic one."""
    length_m: float = Field(ge=800, le=6000)
    """The runway's length."""
    elevation_m: float = Field(ge=-400, le=4500)
    """The threshold's height above sea level."""
    glide_path_deg: float = Field(3.0, ge=2.5, le=4.5)
    """The angle at which arrivals descend on the final approach."""


class RouteFix(Section):
    """A fix on a route, with the level and speed at which arrivals cross it."""

    fix: Name
    """The name of one of `airspace.fixes`."""
    level_m: LevelM | None = None
    """An arriving flight aims to cross the fix at this altitude."""
    speed_kt: SpeedKt | None = None
    """The highest calibrated airspeed of an arriving flight from this fix on."""


def _expand_fix_name(value: object) -> object:
    """A fix with no limits may be written as its name alone."""
    return {"fix": value} if isinstance(value, str) else value


ListedFix = Annotated[
    RouteFix, BeforeValidator(_expand_fix_name, json_schema_input_type=RouteFix | Name)
]


class Hold(Section):
    """A holding stack at a fix."""

    inbound_deg: Bearing | None = None
    """The true course of the leg that leads to the fix. By default, that of each route."""
    turn: Literal["right", "left"] = "right"
    """The direction in which holding flights turn."""
    speed_kt: SpeedKt = 230
    """The calibrated airspeed of holding flights."""
    lowest_m: LevelM
    """The lowest level of the stack."""
    highest_m: LevelM
    """The highest level of the stack."""


class Shortcut(Section):
    """A direct-to that controllers may offer when it is quiet."""

    leave: Name
    """The fix at which a flight leaves its route."""
    rejoin: Name
    """The later fix of the route to which it flies direct."""


class Route(Section):
    """A line of fixes that flights follow.

    An arrival has `lands`, a departure `departs`, a whole flight both, and an overflight neither.
    """

    stream: Name
    """The stream of demand that it serves. A flight takes one of its stream's routes in use."""
    share: Weight = 1
    """The weight of this route among those of its stream."""
    departs: Name | None = None
    """The runway from which its flights take off."""
    lands: Name | None = None
    """The runway on which its flights land."""
    fixes: list[ListedFix] = Field(min_length=1, max_length=100)
    """The fixes in the order in which they are flown. One with no limits may be just a name."""
    entry: Name | None = None
    """The fix at which approach time starts.

    By default it is the first fix, or on a whole flight the first within 60 NM of the runway.
    """
    entry_abeam: Name | None = None
    """In place of `entry`: flights enter at the route's point that is nearest to this fix."""
    levels_m: OneOrMore[LevelM]
    """The levels from which each flight draws its level at entry, or the one it climbs to."""
    cruising: bool = False
    """Whether `levels_m` are cruising levels, as on every whole flight and overflight."""
    speed_kt: SpeedKt | None = None
    """The mean calibrated airspeed at entry, or in descent.

    By default it is the descent speed of the aircraft type.
    """
    speed_sd_kt: float = Field(8, ge=0, le=40)
    """The standard deviation of that speed from flight to flight."""
    entry_spread_nm: float = Field(0, ge=0, le=15)
    """The standard deviation of the place at which arrivals enter, across the route."""
    descending_share: Fraction = 0
    """The share of arrivals that enter in descent, and not on a level."""
    level_sd_m: float = Field(0, ge=0, le=1500)
    """The standard deviation of those arrivals' altitude at entry, around their level."""
    vectoring: Vectoring | None = None
    """Settings that take the place of `control.vectoring` on this route."""
    holds: list[Name] = []
    """The fixes of this route at which its flights may hold. Each must be in `airspace.holds`."""
    shortcuts: list[Shortcut] = Field([], max_length=8)
    """The short cuts of this route. Each flight draws one, which it may then be offered."""


class Configuration(Section):
    """The runways that are in use together."""

    land: list[Name] = []
    """The runways that are used for landing."""
    depart: list[Name] = []
    """The runways that are used for take-off."""
    spacing_offset_s: float = Field(0, ge=-300, le=300)
    """The time that is added to `control.spacing_s` in this configuration."""


class ActiveHours(Section):
    """A part of the local day in which an area is closed to traffic."""

    start: ClockTime
    """The local time at which the area closes to traffic, such as `09:30`."""
    end: ClockTime
    """The local time at which it opens again. One at or before `start` is on the next day."""
    share_of_days: Fraction = 1
    """The share of days, drawn at random, on which these hours apply."""


class Area(Section):
    """A restricted area, which no flight enters while it is active."""

    kind: Name = "restricted"
    """A name for the sort of area, which questions show in their column `restriction`."""
    outline: list[Position] = Field(min_length=3, max_length=100)
    """The corners of the area, in order."""
    bottom_m: LevelM = -400
    """The altitude of the area's floor."""
    top_m: LevelM = 15_000
    """The altitude of the area's ceiling."""
    active: list[ActiveHours] = Field([ActiveHours(start="00:00", end="24:00")], max_length=24)
    """The hours in which the area is closed to traffic. By default it always is."""


class Airspace(Section):
    """The runways, fixes, routes, holds and restricted areas of a scenario."""

    reference: Position
    """The reference point, from which `x_m` counts to the east and `y_m` to the north."""
    utc_offset_h: float | None = Field(None, ge=-12, le=14)
    """The offset of the local time in which demand, timetables and areas are given.

    By default it is that of `start`.
    """
    level_system: Literal["metric", "feet"] | None = None
    """Controllers give multiples of `separation.vertical_m`, or whole thousands of feet.

    If it is left out, controllers go by metres and free flights by feet.
    """
    semicircular_rule: bool = False
    """Whether eastbound and westbound flights cruise on alternate levels."""
    runways: dict[Name, Runway] = {}
    """The runways by name, such as `07`. Each direction of a runway has its own entry."""
    fixes: dict[Name, Position] = {}
    """The named points from which routes are made."""
    holds: dict[Name, Hold] = {}
    """The holding stacks, each under the name of its fix."""
    routes: dict[Name, Route] = {}
    """The routes by name."""
    configurations: dict[Name, Configuration] = {}
    """The sets of runways that are used together. With none, all routes are always in use."""
    areas: dict[Name, Area] = Field({}, max_length=50)
    """The restricted areas by name."""
    lead_in_nm: float = Field(10, ge=1, le=50)
    """Flights start this far before their entry, so that they enter with a history."""

    def ground_m(self) -> float:
        """The elevation of the lowest runway, from which the heights of winds count."""
        return min((each.elevation_m for each in self.runways.values()), default=0.0)

    def frame(self) -> LocalFrame:
        """The local frame of x and y in metres, centred on `reference`."""
        return LocalFrame(self.reference.latitude_deg, self.reference.longitude_deg)

    def routes_in_use(self, configuration: str | None) -> dict[str, Route]:
        """The routes whose runways belong to this configuration; with None, all routes."""
        if configuration is None:
            return self.routes
        runways = self.configurations[configuration]
        in_use = {}
        for name, route in self.routes.items():
            may_land = route.lands is None or route.lands in runways.land
            may_depart = route.departs is None or route.departs in runways.depart
            if may_land and may_depart:
                in_use[name] = route
        return in_use
