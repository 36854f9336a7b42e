"""Checks of the `airspace` section: its names refer to something, and its places and levels fit."""

from collections.abc import Iterator

import shapely

from atmsim.scenario.airspace import Airspace, Position, Route
from atmsim.scenario.fields import Key
from atmsim.scenario.findings import Findings
from atmsim.units import KM

_FARTHEST_M = 1_000_000.0  # The frame stretches lengths by 1.2 % this far east or west.


def check_airspace(airspace: Airspace, found: Findings) -> None:
    """Note everything in the airspace that does not fit the rest of it."""
    for check in (_check_positions, _check_holds, _check_areas, _check_configurations):
        with found.check():
            check(airspace, found)
    route_checks = (
        _check_fixes,
        _check_runways,
        _check_entry,
        _check_route_holds,
        _check_shortcuts,
        _check_no_arrival_keys,
        _check_levels,
        _check_fix_levels,
    )
    for name, route in airspace.routes.items():
        for route_check in route_checks:
            with found.check():
                route_check(("airspace", "routes", name), route, airspace, found)


def check_distances(positions: dict[Key, Position], airspace: Airspace, found: Findings) -> None:
    """Note the positions that are too far from the reference point."""
    frame = airspace.frame()
    distances_m = {}
    for key, position in positions.items():
        with found.check():
            distances_m[key] = frame.distance_m(position.latitude_deg, position.longitude_deg)
    far_m = {key: length_m for key, length_m in distances_m.items() if length_m > _FARTHEST_M}
    advice = (
        f"the limit is {_FARTHEST_M / KM:,.0f} km. Check the signs and the order of its coordinates"
    )
    if len(far_m) == len(distances_m) > 2 and all(key[0] == "airspace" for key in far_m):
        problem = f"lies {min(far_m.values()) / KM:,.0f} km or more from every place; {advice}"
        found.add(("airspace", "reference"), problem)
        return
    for key, distance_m in far_m.items():
        found.add(key, f"lies {distance_m / KM:,.0f} km from airspace.reference; {advice}")


def _positions(airspace: Airspace) -> Iterator[tuple[Key, Position]]:
    for name, fix in airspace.fixes.items():
        yield ("airspace", "fixes", name), fix
    for name, runway in airspace.runways.items():
        yield ("airspace", "runways", name), runway
    for name, area in airspace.areas.items():
        for index, corner in enumerate(area.outline):
            yield ("airspace", "areas", name, "outline", index), corner


def _check_positions(airspace: Airspace, found: Findings) -> None:
    check_distances(dict(_positions(airspace)), airspace, found)


def _check_holds(airspace: Airspace, found: Findings) -> None:
    for name, hold in airspace.holds.items():
        key = ("airspace", "holds", name)
        with found.check():
            found.require(key, "fix", name, airspace.fixes)
            if hold.highest_m < hold.lowest_m:
                found.add((*key, "highest_m"), "is below lowest_m")


def _check_areas(airspace: Airspace, found: Findings) -> None:
    for name, area in airspace.areas.items():
        key = ("airspace", "areas", name)
        with found.check():
            if area.top_m <= area.bottom_m:
                found.add((*key, "top_m"), "is not above bottom_m")
        with found.check():
            frame = airspace.frame()
            corners_m = [corner.in_frame(frame) for corner in area.outline]
            is_misplaced = found.is_below((*key, "outline"))
            is_misplaced |= found.is_below(("airspace", "reference"))
            if not is_misplaced and not shapely.Polygon(corners_m).is_valid:
                found.add((*key, "outline"), "crosses itself or is flat")


def _check_configurations(airspace: Airspace, found: Findings) -> None:
    for name, configuration in airspace.configurations.items():
        for use in ("land", "depart"):
            with found.check():
                for index, runway in enumerate(getattr(configuration, use)):
                    key = ("airspace", "configurations", name, use, index)
                    found.require(key, "runway", runway, airspace.runways)


def _check_fixes(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    previous = None
    for index, listed in enumerate(route.fixes):
        place = None
        with found.check():
            if found.require((*key, "fixes", index), "fix", listed.fix, airspace.fixes):
                fix = airspace.fixes[listed.fix]
                place = (fix.latitude_deg, fix.longitude_deg)
        if place and place == previous:
            found.add((*key, "fixes", index), "is at the same place as the fix before it")
        previous = place
    if not (route.lands or route.departs) and len(route.fixes) < 2:
        found.add((*key, "fixes"), "a route with no runway needs two fixes or more")


def _check_runways(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    found.require((*key, "lands"), "runway", route.lands, airspace.runways)
    found.require((*key, "departs"), "runway", route.departs, airspace.runways)


def _is_on_route(
    at: Key, name: str | None, route: Route, airspace: Airspace, found: Findings
) -> bool:
    """Whether a fix is on the route. If not, that is noted, unless the route may misspell it."""
    names = [listed.fix for listed in route.fixes]
    has_misspelt_fix = not airspace.fixes.keys() >= set(names)
    if has_misspelt_fix and name in airspace.fixes:
        return name in names
    return found.require(at, "fix of this route", name, names)


def _check_entry(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    if route.entry and route.entry_abeam:
        found.add((*key, "entry_abeam"), "give entry or entry_abeam, not both")
    found.require((*key, "entry_abeam"), "fix", route.entry_abeam, airspace.fixes)
    _is_on_route((*key, "entry"), route.entry, route, airspace, found)


def _check_route_holds(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    for index, name in enumerate(route.holds):
        at = (*key, "holds", index)
        is_on_route = _is_on_route(at, name, route, airspace, found)
        has_misspelt_hold = not airspace.fixes.keys() >= airspace.holds.keys()
        if is_on_route and not has_misspelt_hold:
            found.require(at, "hold", name, airspace.holds)


def _check_shortcuts(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    names = [listed.fix for listed in route.fixes]
    for index, shortcut in enumerate(route.shortcuts):
        at = (*key, "shortcuts", index)
        can_leave = _is_on_route((*at, "leave"), shortcut.leave, route, airspace, found)
        can_rejoin = _is_on_route((*at, "rejoin"), shortcut.rejoin, route, airspace, found)
        if not (can_leave and can_rejoin):
            continue
        if names.index(shortcut.rejoin) < names.index(shortcut.leave) + 2:
            found.add((*at, "rejoin"), "should come two fixes or more after `leave`")


def _check_no_arrival_keys(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    """A route that does not land may not have keys that would do nothing on it."""
    if route.lands:
        return
    # All of these have one likely cause, which is that `lands` was left out.
    names = [
        name for name in ("entry", "entry_abeam", "holds", "shortcuts") if getattr(route, name)
    ]
    if names:
        found.add((*key, names[0]), "applies only to a route that lands")
    elif any(fix.level_m is not None or fix.speed_kt for fix in route.fixes):
        found.add((*key, "fixes"), "levels and speeds apply only to a route that lands")
    if route.departs and route.speed_kt:
        found.add((*key, "speed_kt"), "a departure climbs at its type's own speed")


def _check_levels(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    for name in (route.lands, route.departs):
        runway = airspace.runways.get(name or "")
        if runway and min(route.levels_m) < runway.elevation_m + 300:
            found.add((*key, "levels_m"), f"should be 300 m or more above runway {name}")


def _check_fix_levels(key: Key, route: Route, airspace: Airspace, found: Findings) -> None:
    runway = airspace.runways.get(route.lands or "")
    for index, fix in enumerate(route.fixes):
        with found.check():
            if runway and fix.level_m is not None and fix.level_m <= runway.elevation_m:
                found.add((*key, "fixes", index, "level_m"), "is not above the runway")
