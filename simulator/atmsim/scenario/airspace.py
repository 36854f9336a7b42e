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
    longitude_deg: Longitude

    def in_frame(self, frame: LocalFrame) -> Floats:
        """Its x and y in a local frame, in metres."""
        return np.array(frame.to_local(self.latitude_deg, self.longitude_deg))


class Runway(Position):
    """One direction of a runway, placed at its threshold."""

    heading_deg: Bearing
    """The true heading, not the magnetic one."""
    length_m: float = Field(ge=800, le=6000)
    elevation_m: float = Field(ge=-400, le=4500)
    glide_path_deg: float = Field(3.0, ge=2.5, le=4.5)


class RouteFix(Section):
    """A fix on a route, with the level and speed at which arrivals cross it."""

    fix: Name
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
    speed_kt: SpeedKt = 230
    lowest_m: LevelM
    highest_m: LevelM


class Shortcut(Section):
    """A direct-to that controllers may offer when it is quiet."""

    leave: Name
    rejoin: Name


class Route(Section):
    """A line of fixes that flights follow.

    An arrival has `lands`, a departure `departs`, a whole flight both, and an overflight neither.
    """

    stream: Name
    """Demand is given by stream. A flight takes one of its stream's routes that are in use."""
    share: Weight = 1
    """The weight of this route among those of its stream."""
    departs: Name | None = None
    lands: Name | None = None
    fixes: list[ListedFix] = Field(min_length=1, max_length=100)
    entry: Name | None = None
    """Where approach time starts: by default the first fix (of a whole flight, within 60 NM)."""
    entry_abeam: Name | None = None
    """Instead of `entry`: enter at the point of the route that is nearest to this fix."""
    levels_m: OneOrMore[LevelM]
    """Each flight draws one: its level at entry, or the level that it climbs to."""
    cruising: bool = False
    """Whether `levels_m` are cruising levels, as on every whole flight and overflight."""
    speed_kt: SpeedKt | None = None
    """Mean calibrated airspeed at entry, or in descent. By default, the type's descent speed."""
    speed_sd_kt: float = Field(8, ge=0, le=40)
    entry_spread_nm: float = Field(0, ge=0, le=15)
    """The standard deviation of the place at which arrivals enter, across the route."""
    descending_share: Fraction = 0
    """The share of arrivals that enter in descent, and not on a level."""
    level_sd_m: float = Field(0, ge=0, le=1500)
    """The standard deviation of their altitude at entry, around the level that they draw."""
    vectoring: Vectoring | None = None
    """It takes the place of `control.vectoring` on this route."""
    holds: list[Name] = []
    shortcuts: list[Shortcut] = Field([], max_length=8)
    """Each flight draws one, which it may then be offered."""


class Configuration(Section):
    """The runways that are in use together."""

    land: list[Name] = []
    depart: list[Name] = []
    spacing_offset_s: float = Field(0, ge=-300, le=300)
    """Added to the working spacing."""


class ActiveHours(Section):
    """A part of the local day in which an area is closed to traffic."""

    start: ClockTime
    end: ClockTime
    """Local time. An end at or before the start falls on the next day."""
    share_of_days: Fraction = 1


class Area(Section):
    """A restricted area, which no flight enters while it is active."""

    kind: Name = "restricted"
    outline: list[Position] = Field(min_length=3, max_length=100)
    bottom_m: LevelM = -400
    top_m: LevelM = 15_000
    active: list[ActiveHours] = Field([ActiveHours(start="00:00", end="24:00")], max_length=24)


class Airspace(Section):
    """The runways, fixes, routes, holds and restricted areas of a scenario."""

    reference: Position
    """The centre of the local frame."""
    utc_offset_h: float | None = Field(None, ge=-12, le=14)
    """Of local time, in which demand, timetables and areas are given. By default, the start's."""
    level_system: Literal["metric", "feet"] | None = None
    """Controllers give multiples of `separation.vertical_m`, or whole thousands of feet.

    If it is left out, controllers go by metres and free flights by feet.
    """
    semicircular_rule: bool = False
    """Eastbound and westbound flights cruise on alternate levels, on routes and in free flight."""
    runways: dict[Name, Runway] = {}
    fixes: dict[Name, Position] = {}
    holds: dict[Name, Hold] = {}
    """By the name of their fix."""
    routes: dict[Name, Route] = {}
    configurations: dict[Name, Configuration] = {}
    """With none, all routes are always in use."""
    areas: dict[Name, Area] = Field({}, max_length=50)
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
