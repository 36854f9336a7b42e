"""The fleet and the demand that suit an airport's runways."""

from collections.abc import Iterable, Mapping

from atmsim.airports.airspace import Layout
from atmsim.airports.places import Data

# Shares of the peak hour, by local hour: a quiet night, a morning wave out, and an evening one in.
_ARRIVALS_BY_HOUR = (
    *(0.2, 0.1, 0.05, 0.05, 0.1, 0.3, 0.6, 0.85, 0.95, 0.85, 0.8, 0.85),
    *(0.9, 0.85, 0.8, 0.85, 0.95, 1.0, 1.0, 0.9, 0.85, 0.8, 0.7, 0.4),
)
_DEPARTURES_BY_HOUR = (
    *(0.1, 0.05, 0.05, 0.05, 0.15, 0.5, 1.0, 1.0, 0.95, 0.9, 0.9, 0.85),
    *(0.85, 0.9, 0.85, 0.8, 0.85, 0.9, 0.9, 0.85, 0.8, 0.7, 0.45, 0.2),
)

# From each length of runway at sea level: its share of a full airport's traffic, and the types
# that it adds, with their weights.
_CLASSES: tuple[tuple[float, float, dict[str, float]], ...] = (
    (0, 0.1, {"DHC6": 0.3, "PC12": 0.3, "BE20": 0.3}),
    (1100, 0.15, {"AT76": 4, "DH8D": 2, "C56X": 1}),
    (1400, 0.25, {"E190": 5, "E75L": 3, "CRJ9": 3}),
    (1750, 0.5, {"A319": 7, "A320": 20, "A20N": 10, "B738": 20, "B38M": 5}),
    (2300, 0.8, {"A321": 6, "A21N": 4}),
    (2800, 1.0, {"A333": 3, "B789": 3, "A359": 2, "B77W": 3}),
)
_LONGER_PER_M = 0.07 / 300  # In thinner air a runway needs 7 % more for each 300 m.


def _classes(layout: Layout) -> list[tuple[float, float, dict[str, float]]]:
    """Those that the airport's longest runway takes."""
    runways = [runway for each in layout.configurations.values() for runway in each.runways]
    longest = max(runways, key=lambda runway: runway.length_m)
    at_sea_level_m = longest.length_m / (1 + _LONGER_PER_M * max(longest.elevation_m, 0))
    return [each for each in _CLASSES if each[0] <= at_sea_level_m]


def type_weights(layout: Layout) -> dict[str, float]:
    """The aircraft types that can use the runways, and how common each is."""
    return {name: weight for *_, types in _classes(layout) for name, weight in types.items()}


def usual_size(layout: Layout) -> float:
    """The share of its capacity that an airport with runways of this length usually fills."""
    _, size, _ = _classes(layout)[-1]
    return size


def flows_data(
    peak_per_hour: float, arrivals: Mapping[str, float], departures: Mapping[str, float]
) -> Data:
    """Flows of arrivals and departures that follow the day, from the shares of their streams."""
    return {
        "arrivals": _flow(peak_per_hour, _ARRIVALS_BY_HOUR, arrivals),
        "departures": _flow(peak_per_hour, _DEPARTURES_BY_HOUR, departures),
    }


def _flow(peak_per_hour: float, by_hour: Iterable[float], shares: Mapping[str, float]) -> Data:
    per_hour = [round(peak_per_hour * share, 1) for share in by_hour]
    return {"per_hour": per_hour, "stream_shares": dict(shares)}
