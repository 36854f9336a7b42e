"""Places, directions and runways in an airport's frame, and how a scenario writes them."""

import cmath
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely

from atmsim.geometry import LocalFrame
from atmsim.scenario.airspace import Runway

Data = dict[str, Any]
"""A part of a scenario, as it would be read from a file."""

_COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW".split()  # noqa: SIM905


def toward(bearing_deg: float) -> complex:
    """The place that is one metre away on a bearing."""
    return cmath.rect(1, math.radians(bearing_deg))


def bearing_deg(place_m: complex) -> float:
    """The bearing of a place, or of a direction, from 0 to 360."""
    return math.degrees(cmath.phase(place_m)) % 360


def angle_deg(one: complex, other: complex) -> float:
    """The angle between two directions, from 0 to 180.

    >>> round(angle_deg(toward(350), toward(20)))
    30
    """
    return abs(math.degrees(cmath.phase(one * other.conjugate())))


def compass_point(direction: complex) -> str:
    """The nearest of the 16 points of the compass.

    >>> compass_point(toward(130))
    'SE'
    """
    return _COMPASS[round(bearing_deg(direction) / 22.5) % 16]


def position_data(frame: LocalFrame, place_m: complex) -> Data:
    """A place as a scenario's latitude and longitude."""
    latitude, longitude = frame.to_geographic(place_m.imag, place_m.real)
    return {"latitude_deg": round(float(latitude), 6), "longitude_deg": round(float(longitude), 6)}


def true_bearing_deg(frame: LocalFrame, place_m: complex, direction: complex) -> float:
    """A direction at a place, counted from true north, which is not quite the frame's."""
    latitude, longitude = frame.to_geographic(place_m.imag, place_m.real)
    east = np.array(direction.imag)
    north = np.array(direction.real)
    _, true_deg = frame.to_true_velocity(latitude, longitude, east, north)
    return round(float(true_deg), 2)


@dataclass(frozen=True)
class PlacedRunway:
    """One direction of a runway, in the airport's frame."""

    name: str
    threshold_m: complex
    direction: complex
    """Of length 1."""
    length_m: float
    elevation_m: float

    @classmethod
    def in_frame(cls, frame: LocalFrame, name: str, runway: Runway) -> Self:
        """From a runway as a scenario states it."""
        x_m, y_m = runway.in_frame(frame)
        east, north = frame.to_local_velocity(
            runway.latitude_deg, runway.longitude_deg, 1.0, runway.heading_deg
        )
        velocity = complex(float(north), float(east))
        direction = velocity / abs(velocity)
        return cls(name, complex(y_m, x_m), direction, runway.length_m, runway.elevation_m)

    def data(self, frame: LocalFrame) -> Data:
        """The runway as a scenario states it."""
        return position_data(frame, self.threshold_m) | {
            "heading_deg": true_bearing_deg(frame, self.threshold_m, self.direction),
            "length_m": round(self.length_m),
            "elevation_m": round(self.elevation_m),
        }

    def place_m(self, ahead_m: float, right_m: float) -> complex:
        """The place that is so far past the threshold, and to the right of the centreline."""
        return self.threshold_m + complex(ahead_m, right_m) * self.direction

    def offset_m(self, place_m: complex) -> complex:
        """The reverse of `place_m`: metres ahead + i metres to the right."""
        return (place_m - self.threshold_m) / self.direction

    def distance_m(self, other: "PlacedRunway") -> float:
        """How near the two runways come to each other."""
        return float(self._line().distance(other._line()))

    def _line(self) -> shapely.LineString:
        ends_m = (self.threshold_m, self.place_m(self.length_m, 0))
        return shapely.LineString([(end_m.imag, end_m.real) for end_m in ends_m])


def both_directions(
    names: tuple[str, str], middle_m: complex, direction: complex, length_m: float, height_m: float
) -> list[PlacedRunway]:
    """The two directions of the runway that has this middle. The first name is of `direction`."""
    half_m = direction * length_m / 2
    return [
        PlacedRunway(names[0], middle_m - half_m, direction, length_m, height_m),
        PlacedRunway(names[1], middle_m + half_m, -direction, length_m, height_m),
    ]
