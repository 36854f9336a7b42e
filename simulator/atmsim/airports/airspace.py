"""Write an airport's `airspace` section: runways, fixes, holds, routes and their levels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from atmsim.airports.configurations import Configuration
from atmsim.airports.places import (
    Data,
    PlacedRunway,
    bearing_deg,
    compass_point,
    position_data,
    toward,
)
from atmsim.airports.procedures import (
    BASE,
    DOWNWIND,
    INTERCEPT,
    Fixes,
    Shape,
    Stream,
    Terminal,
    exit_bearings_deg,
)
from atmsim.geometry import LocalFrame
from atmsim.units import FT, NM

_LEVEL_STEPS_M = {"metric": 300.0, "feet": 1000 * FT}
_LAST_ROUND_METRIC_M = 8400  # Above it come 8,900 m, 9,200 m and so on.
_LOWEST_HOLD_SLOPE = math.tan(math.radians(2.0))  # From here even a straight-in flight gets down.
_HIGHEST_ENTRY_M = 6400  # Above the field.
_DEPARTURE_HEIGHTS_M = (5800, 6700, 7600)
_HIGHEST_CRUISE_M = 11_900
_HIGHEST_CLIMB_OUT_M = 10_000
_CRUISE_GAIN_M_PER_NM = 34  # A flight of 150 NM cruises near FL220, and one of 300 NM at the top.
_CRUISE_BASE_M = 2200
_SHORTEST_EN_ROUTE_LEG_M = 25 * NM
_GLIDE_SLOPE = math.tan(math.radians(3))
_PLATFORM_MARGIN_M = 100
_DOWNWIND_KT = 220
_BASE_TURN_KT = 200
_SLOWED_KT = 250
_PARTNER_RUNWAY_M = 3200


@dataclass(frozen=True)
class Entries:
    """How arrivals come into the terminal area. The defaults are typical."""

    slope_deg: float = 2.5
    """Of the line from the threshold, along the shortest way in, to the middle level at entry."""
    speed_kt: float = 280
    spread_nm: float = 2
    level_sd_m: float = 300
    descending_share: float = 0.9


@dataclass(frozen=True)
class Partner:
    """Another airport, from or to which whole flights go."""

    name: str
    place_m: complex
    elevation_m: float
    is_origin: bool
    bend: float
    """How far the airway's middle is to the side of the straight line, as a share of its length."""
    ceiling_m: float = math.inf
    """The highest that its flights cruise above the ground, as regional ones are kept low."""
    step_down_m: float = 0
    """How much lower its flights cruise from the middle of the airway on, if there is room."""
    lowest_step_down_m: float = 0
    """The least height above the ground at which they then cruise."""

    @property
    def stream(self) -> str:
        """The name of its flights' stream."""
        return f"from-{self.name}" if self.is_origin else f"to-{self.name}"


@dataclass(frozen=True)
class Layout:
    """All that an airspace is made from."""

    frame: LocalFrame
    configurations: Mapping[str, Configuration]
    streams: Sequence[Stream]
    level_system: str
    shape: Shape = field(default_factory=Shape)
    entries: Entries = field(default_factory=Entries)
    partners: Sequence[Partner] = ()

    @property
    def main(self) -> Configuration:
        """The configuration that is preferred."""
        return next(iter(self.configurations.values()))

    @property
    def terminal(self) -> Terminal:
        """The terminal area, around the middle of the main runways."""
        runways = self.main.runways
        middle_m = sum(runway.place_m(runway.length_m / 2, 0) for runway in runways) / len(runways)
        return Terminal(middle_m, max(runway.elevation_m for runway in runways), self.shape)

    def arrival_streams(self) -> dict[str, Stream]:
        """The streams of arrivals, by their names in the scenario."""
        return {f"from-{stream.name}": stream for stream in self.streams}

    def departure_streams(self) -> dict[str, float]:
        """The bearing of each stream of departures, by its name in the scenario."""
        bearings_deg = exit_bearings_deg(list(self.streams))
        return {f"to-{compass_point(toward(each))}": each for each in bearings_deg}

    def level_m(self, altitude_m: float) -> float:
        """The nearest whole level."""
        step_m = _LEVEL_STEPS_M[self.level_system]
        level_m = step_m * round(altitude_m / step_m)
        if self.level_system == "metric" and level_m > _LAST_ROUND_METRIC_M:
            return max(level_m - 100, _LAST_ROUND_METRIC_M + 500)
        return round(level_m, 1)


def airspace_data(layout: Layout) -> Data:
    """The `airspace` section, without the local time."""
    return _AirspaceWriter(layout).write()


class _AirspaceWriter:
    """Gathers the runways, fixes and holds as the routes that need them are added."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._terminal = layout.terminal
        self._runways: dict[str, PlacedRunway] = {}
        self._fixes: Fixes = {}
        self._holds: Data = {}
        self._routes: Data = {}

    def write(self) -> Data:
        layout = self._layout
        frame = layout.frame
        configurations = {
            name: self._add_configuration(each) for name, each in layout.configurations.items()
        }
        return {
            "reference": position_data(frame, 0j),
            "level_system": layout.level_system,
            "semicircular_rule": True,
            "runways": {name: runway.data(frame) for name, runway in self._runways.items()},
            "configurations": configurations,
            "holds": self._holds,
            "routes": self._routes,
            "fixes": {name: position_data(frame, place) for name, place in self._fixes.items()},
        }

    def _add_configuration(self, configuration: Configuration) -> Data:
        """Add a route for each stream, and return the configuration's own entry."""
        layout = self._layout
        land = list(configuration.land)
        depart = list(configuration.depart)
        for name, stream in layout.arrival_streams().items():
            self._add_arrival(name, stream, configuration)
        for name, exit_deg in layout.departure_streams().items():
            runway = self._nearest(configuration.depart, exit_deg)
            fixes = self._terminal.departure(exit_deg, runway)
            levels_m = [
                layout.level_m(min(runway.elevation_m + height_m, _HIGHEST_CLIMB_OUT_M))
                for height_m in _DEPARTURE_HEIGHTS_M
            ]
            self._add_route(name, runway, fixes, {"departs": runway.name, "levels_m": levels_m})
        for partner in layout.partners:
            runway = _runway_of(partner, configuration)
            if partner.is_origin:
                self._add_flight_from(partner, runway, configuration)
                depart.append(runway)
            else:
                self._add_flight_to(partner, runway, configuration)
                land.append(runway)
        self._runways |= {runway.name: runway for runway in land + depart}
        return {"land": [each.name for each in land], "depart": [each.name for each in depart]}

    def _nearest(self, runways: Sequence[PlacedRunway], stream_deg: float) -> PlacedRunway:
        """Of parallel runways, the one on a stream's own side."""
        place_m = self._terminal.centre_m + self._terminal.hold_m * toward(stream_deg)
        return min(runways, key=lambda runway: abs(runway.offset_m(place_m).imag))

    def _add_route(self, stream: str, runway: PlacedRunway, fixes: Fixes, values: Data) -> Data:
        self._fixes |= fixes
        route = {"stream": stream, **values, "fixes": list(fixes)}
        self._routes[f"{stream}-{runway.name}"] = route
        return route

    def _listed(self, fix: str, lands: PlacedRunway) -> str | Data:
        """A fix as a route lists it. Arrivals turn base slowly, and meet the glide path level."""
        if fix.startswith(DOWNWIND):
            return {"fix": fix, "speed_kt": _DOWNWIND_KT}
        if fix.startswith(BASE):
            return {"fix": fix, "speed_kt": _BASE_TURN_KT}
        if fix.startswith(INTERCEPT):
            glide_path_m = lands.elevation_m + self._layout.shape.final_nm * NM * _GLIDE_SLOPE
            return {"fix": fix, "level_m": self._layout.level_m(glide_path_m - _PLATFORM_MARGIN_M)}
        return fix

    def _add_arrival(self, name: str, stream: Stream, configuration: Configuration) -> None:
        entries = self._layout.entries
        runway = self._nearest(configuration.land, stream.bearing_deg + stream.bend_deg)
        fixes = self._terminal.arrival(stream, runway)
        levels_m = self._entry_levels_m(fixes, runway)
        values = self._landing_values(self._terminal, fixes, runway) | {
            "levels_m": levels_m,
            "speed_kt": entries.speed_kt,
            "entry_spread_nm": entries.spread_nm,
            "level_sd_m": entries.level_sd_m,
            "descending_share": entries.descending_share,
        }
        route = self._add_route(name, runway, fixes, values)
        route["fixes"] = [self._listed(fix, runway) for fix in fixes]

    def _entry_levels_m(self, fixes: Fixes, runway: PlacedRunway) -> list[float]:
        """Three levels, from which even a flight that is sent direct gets down in time."""
        direct_m = _direct_m(next(iter(fixes.values())), fixes, runway)
        height_m = direct_m * math.tan(math.radians(self._layout.entries.slope_deg))
        middle_m = runway.elevation_m + min(height_m, _HIGHEST_ENTRY_M)
        step_m = _LEVEL_STEPS_M[self._layout.level_system]
        return [self._layout.level_m(middle_m + steps * step_m) for steps in (-1, 0, 1)]

    def _landing_values(self, terminal: Terminal, fixes: Fixes, runway: PlacedRunway) -> Data:
        """Add the hold of an arrival's fixes, and return what its route says of the landing."""
        layout = self._layout
        name = list(fixes)[1]
        lowest_m = layout.level_m(terminal.elevation_m + terminal.hold_m * _LOWEST_HOLD_SLOPE)
        highest_m = layout.level_m(terminal.elevation_m + _HIGHEST_ENTRY_M + 600)
        self._holds[name] = {"lowest_m": lowest_m, "highest_m": highest_m}
        return {"lands": runway.name, "holds": [name]}

    def _add_flight_from(
        self, origin: Partner, departs: PlacedRunway, configuration: Configuration
    ) -> None:
        """The flight joins the stream of arrivals that lies nearest to its way."""
        stream = min(
            self._layout.streams,
            key=lambda each: abs(origin.place_m - NM * toward(each.bearing_deg)),
        )
        lands = self._nearest(configuration.land, stream.bearing_deg + stream.bend_deg)
        arrival = self._terminal.arrival(stream, lands)
        entry_m = next(iter(arrival.values()))
        exit_deg = bearing_deg(entry_m - origin.place_m)
        departure = self._terminal_of(origin).departure(exit_deg, departs)
        self._add_whole_flight(origin, departs, departure, lands, arrival)

    def _add_flight_to(
        self, destination: Partner, lands: PlacedRunway, configuration: Configuration
    ) -> None:
        """The flight leaves by the exit that lies nearest to its way."""
        exit_deg = min(
            self._layout.departure_streams().values(),
            key=lambda each: abs(destination.place_m - NM * toward(each)),
        )
        departs = self._nearest(configuration.depart, exit_deg)
        departure = self._terminal.departure(exit_deg, departs)
        exit_m = list(departure.values())[-1]
        stream = Stream(bearing_deg(exit_m - destination.place_m))
        arrival = self._terminal_of(destination).arrival(stream, lands)
        self._add_whole_flight(destination, departs, departure, lands, arrival)

    def _terminal_of(self, partner: Partner) -> Terminal:
        shape = self._layout.shape
        return Terminal(partner.place_m, partner.elevation_m, shape, f"{partner.name}-")

    def _add_whole_flight(
        self,
        partner: Partner,
        departs: PlacedRunway,
        departure: Fixes,
        lands: PlacedRunway,
        arrival: Fixes,
    ) -> None:
        """Join a departure to an arrival by an airway."""
        exit_m = list(departure.values())[-1]
        entry, entry_m = next(iter(arrival.items()))
        fixes = dict(departure)
        airway = f"{partner.name}-AIRWAY"
        if abs(entry_m - exit_m) > 2 * _SHORTEST_EN_ROUTE_LEG_M:
            middle_m = exit_m + (entry_m - exit_m) * complex(0.5, partner.bend)
            fixes[airway] = middle_m
        fixes |= arrival
        length_nm = sum(abs(one - other) for one, other in pairwise(fixes.values())) / NM
        ground_m = max(departs.elevation_m, lands.elevation_m)
        top_m = ground_m + _CRUISE_BASE_M + _CRUISE_GAIN_M_PER_NM * length_nm
        top_m = min(top_m, _HIGHEST_CRUISE_M, ground_m + partner.ceiling_m)
        # Half of these go the flight's way, by the semicircular rule.
        levels_m = {self._layout.level_m(top_m - lower_m) for lower_m in range(0, 2400, 300)}
        terminal = self._terminal if partner.is_origin else self._terminal_of(partner)
        values = {"departs": departs.name, "entry": entry, "levels_m": sorted(levels_m)}
        values |= self._landing_values(terminal, arrival, lands)
        # Most flights are sent direct to their entry, some soon after take-off and some late.
        values["shortcuts"] = [{"leave": fix, "rejoin": entry} for fix in list(departure)[:-1]]
        own = lands if partner.is_origin else departs
        route = self._add_route(partner.stream, own, fixes, values)
        route["fixes"] = [self._listed(fix, lands) for fix in fixes]
        # Without this, a crew that descends steeply from its cruise has no room left to slow down.
        hold = route["holds"][0]
        height_m = _direct_m(arrival[hold], arrival, lands) * _LOWEST_HOLD_SLOPE
        level_m = self._layout.level_m(lands.elevation_m + height_m)
        limits = {"fix": hold, "level_m": level_m, "speed_kt": _SLOWED_KT}
        route["fixes"][route["fixes"].index(hold)] = limits
        lower_m = max(min(levels_m) - partner.step_down_m, ground_m + partner.lowest_step_down_m)
        if partner.step_down_m and airway in fixes and lower_m < min(levels_m):
            step = {"fix": airway, "level_m": self._layout.level_m(lower_m)}
            route["fixes"][route["fixes"].index(airway)] = step


def _direct_m(start_m: complex, arrival: Fixes, runway: PlacedRunway) -> float:
    """The distance to the threshold, straight by the arrival's last fix."""
    final_m = list(arrival.values())[-1]
    return abs(start_m - final_m) + abs(final_m - runway.threshold_m)


def _runway_of(partner: Partner, configuration: Configuration) -> PlacedRunway:
    """A partner has the same wind, so it uses a runway that points the same way."""
    name = f"{partner.name}-{configuration.land[0].name}"
    threshold_m = partner.place_m - configuration.direction * _PARTNER_RUNWAY_M / 2
    return PlacedRunway(
        name, threshold_m, configuration.direction, _PARTNER_RUNWAY_M, partner.elevation_m
    )
