"""Choose which of an airport's runways are used together, and say how much traffic they take."""

from collections.abc import Sequence
from dataclasses import dataclass

from atmsim.airports.places import PlacedRunway, angle_deg, compass_point
from atmsim.scenario.operation import Separation

_LONG_ENOUGH_M = 2400
_LEAST_SHARE_OF_LONGEST = 0.6
_PARALLEL_DEG = 12
_MOST_CONFIGURATIONS = 6
_LEAST_APART_M = 210  # Closer parallels are not used at once.
_TWO_FINALS_APART_M = 3000
_DEPENDENT_M = Separation().dependent_runways_m

# Landings an hour that the simulated controllers keep up with short queues, in most weather.
_SHARED_RUNWAY_PER_HOUR = 22
_OWN_RUNWAY_PER_HOUR = 30
_SECOND_FINAL_GAIN = 1.25  # The finals are not independent, so it is far from 2.


@dataclass(frozen=True)
class Configuration:
    """Parallel runways that are in use together."""

    land: tuple[PlacedRunway, ...]
    depart: tuple[PlacedRunway, ...]

    @property
    def direction(self) -> complex:
        """The way that its runways point."""
        return self.land[0].direction

    @property
    def runways(self) -> list[PlacedRunway]:
        """Each of its runways, once."""
        return list(dict.fromkeys(self.land + self.depart))

    def landings_per_hour(self) -> float:
        """How many landings it takes, with as many take-offs."""
        gain = _SECOND_FINAL_GAIN if len(self.land) > 1 else 1
        if any(_are_dependent(one, other) for one in self.land for other in self.depart):
            return gain * _SHARED_RUNWAY_PER_HOUR
        return gain * _OWN_RUNWAY_PER_HOUR


def choose_configurations(
    runways: Sequence[PlacedRunway], wind_from: complex
) -> dict[str, Configuration]:
    """The configurations by name, best first. `wind_from` points into the prevailing wind.

    The best has the most capacity and the longest runway, and faces the wind. Its reverse comes
    next, and then the runways for a crosswind.
    """
    candidates = [_share_out(parallels) for parallels in _parallel_sets(runways)]

    def merit(each: Configuration) -> tuple[float, float]:
        return each.landings_per_hour(), max(runway.length_m for runway in each.runways)

    best = max(candidates, key=merit)
    main = [each for each in candidates if not _is_across(each, best)]
    crosswind = [each for each in candidates if _is_across(each, best)]
    main.sort(key=lambda each: angle_deg(each.direction, wind_from))
    crosswind.sort(key=merit, reverse=True)
    chosen = main
    for candidate in crosswind:
        if len(chosen) < _MOST_CONFIGURATIONS and not _ties_together(best, [*chosen, candidate]):
            chosen.append(candidate)
    named = {}
    for each in chosen:
        name = f"{compass_point(each.direction)}-flow"
        named[f"{name}-{each.land[0].name}" if name in named else name] = each
    return named


def _is_across(one: Configuration, other: Configuration) -> bool:
    return _PARALLEL_DEG < angle_deg(one.direction, other.direction) < 180 - _PARALLEL_DEG


def _are_dependent(one: PlacedRunway, other: PlacedRunway) -> bool:
    return one.distance_m(other) <= _DEPENDENT_M


def _parallel_sets(runways: Sequence[PlacedRunway]) -> list[list[PlacedRunway]]:
    """The runways that are long enough for the airport's traffic, by the way that they point."""
    longest_first = sorted(runways, key=lambda runway: -runway.length_m)
    shortest_m = min(_LONG_ENOUGH_M, _LEAST_SHARE_OF_LONGEST * longest_first[0].length_m)
    sets: list[list[PlacedRunway]] = []
    for runway in longest_first:
        if runway.length_m < shortest_m:
            break
        for parallels in sets:
            if angle_deg(runway.direction, parallels[0].direction) <= _PARALLEL_DEG:
                parallels.append(runway)
                break
        else:
            sets.append([runway])
    return sets


def _share_out(parallels: Sequence[PlacedRunway]) -> Configuration:
    """Landings go to the outer runways, and take-offs to the longest of the others."""
    longest = parallels[0]

    def right_m(runway: PlacedRunway) -> float:
        return longest.offset_m(runway.threshold_m).imag

    left = min(parallels, key=right_m)
    right = max(parallels, key=right_m)
    width_m = right_m(right) - right_m(left)
    if width_m < _LEAST_APART_M:
        return Configuration((longest,), (longest,))
    inner = [runway for runway in parallels if runway not in (left, right)]
    if width_m >= _TWO_FINALS_APART_M and inner:
        free = [
            runway
            for runway in inner
            if not _are_dependent(runway, left) and not _are_dependent(runway, right)
        ]
        if free:
            return Configuration((left, right), (free[0],))
    farthest = max(left, right, key=lambda runway: abs(right_m(runway)))
    return Configuration((farthest,), (longest,))


def _ties_together(main: Configuration, configurations: Sequence[Configuration]) -> bool:
    """Whether crossing runways link the two landing runways of the main configuration.

    Landings on linked runways form one sequence, whichever of them are in use.
    """
    linked = [main.land[0]]
    others = {runway for each in configurations for runway in each.land} - {main.land[0]}
    for runway in linked:  # It grows as they are found.
        touching = {other for other in others if _are_dependent(runway, other)}
        linked += touching
        others -= touching
    return any(runway in linked for runway in main.land[1:])
