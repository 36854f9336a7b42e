"""Name the runways that were found from tracks, after the listed ones where that is possible."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from atmsim.importing.airports import Airport, Runway

_PARALLEL_DEG = 10
_MOVED_M = 250  # A listed runway this close beside a found one is that one, misplaced.
_MAGNETIC_DEG = 25  # A runway's number is its magnetic heading, and tracks give the true one.
_SIDES = {1: [""], 2: ["L", "R"], 3: ["L", "C", "R"]}


def name_runways(
    found: Sequence[Runway], airport: Airport, confirmed: Collection[str]
) -> list[Runway]:
    """The found runways with names. One that has a listed runway's name takes its place.

    `confirmed` names the listed runways that arrivals were seen to use.
    """
    named: list[Runway] = []
    unnamed = []
    for runway in found:
        taken = {*confirmed, *(each.name for each in named)}
        free = [each for each in _parallels(runway, airport.runways) if each.name not in taken]
        nearest = min(free, key=lambda each: abs(_right_of_m(each, runway)), default=None)
        if nearest and abs(_right_of_m(nearest, runway)) < _MOVED_M:
            named.append(runway._replace(name=nearest.name, length_m=nearest.length_m))
        else:
            unnamed.append(runway)
    while unnamed:
        first = unnamed[0]
        group = sorted(_parallels(first, unnamed), key=lambda each: _right_of_m(each, first))
        names = _group_names(group, airport, [*airport.runways, *named])
        named += [runway._replace(name=name) for runway, name in zip(group, names, strict=True)]
        unnamed = [runway for runway in unnamed if runway not in group]
    return named


def _parallels(runway: Runway, others: Sequence[Runway]) -> list[Runway]:
    return [
        other
        for other in others
        if abs(np.angle(other.direction / runway.direction, deg=True)) < _PARALLEL_DEG
    ]


def _right_of_m(runway: Runway, other: Runway) -> float:
    return ((runway.threshold_m - other.threshold_m) / other.direction).imag


def _group_names(group: Sequence[Runway], airport: Airport, known: Sequence[Runway]) -> list[str]:
    """Names for parallel runways, from left to right, that no known runway has."""
    heading_deg = float(np.angle(group[0].direction, deg=True)) % 360
    taken = {runway.name for runway in known}
    unlocated = [
        name
        for name in airport.unlocated_runways
        if name not in taken and _degrees_off(name, heading_deg) < _MAGNETIC_DEG
    ]
    if len(unlocated) == len(group):
        return sorted(unlocated, key=lambda name: "LCR".find(name[-1]))
    beside = _parallels(group[0], known)
    models = unlocated + [runway.name for runway in beside if runway.name[:2].isdigit()]
    number = models[0][:2] if models else f"{round(heading_deg / 10) % 36 or 36:02d}"
    in_order = sorted([*group, *beside], key=lambda each: _right_of_m(each, group[0]))
    sides = _SIDES.get(len(in_order), [f"-{place + 1}" for place in range(len(in_order))])
    names = []
    for runway in group:
        name = number + sides[in_order.index(runway)]
        while name in taken:
            name += "+"
        taken.add(name)
        names.append(name)
    return names


def _degrees_off(name: str, heading_deg: float) -> float:
    """How far the heading is from the one that this runway's number stands for."""
    match = re.fullmatch(r"(\d\d)[LCR]?", name)
    return abs((10 * int(match[1]) - heading_deg + 180) % 360 - 180) if match else np.inf
