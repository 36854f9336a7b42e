"""A plan view of an episode as an array of pixels, for `render`. It shows reports, and no truth."""

import numpy as np

from atmsim.compiled import Array
from atmsim.env.problem import AGENT
from atmsim.units import NM
from atmsim.world.kernels.records import NONE

_SIDE_PIXELS = 480
_SIDE_M = 120 * NM
_VECTOR_S = 60
_BACKGROUND = (16, 24, 32)
_TRAFFIC = (170, 180, 190)
_OWN = (255, 200, 60)
_GOAL = (90, 220, 120)
# Places are complex numbers here: east + i north.
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 200))
_LINE = np.linspace(0, 1, 100)


def draw_picture(flights: Array, minimum_m: float) -> Array:
    """RGB pixels, centred on the agent, with north up. Two circles that overlap are a loss.

    `flights` are one world's FLIGHT_STATE records, and `minimum_m` is the horizontal minimum.
    """
    pixels = np.full((_SIDE_PIXELS, _SIDE_PIXELS, 3), _BACKGROUND, np.uint8)
    own = flights[AGENT]
    centre = complex(own["x_m"], own["y_m"])
    _plot(pixels, complex(own["next_x_m"], own["next_y_m"]) - centre + NM * _CIRCLE, _GOAL)
    for flight in flights[flights["time_s"] != NONE][::-1]:
        colour = _OWN if flight["flight"] == own["flight"] else _TRAFFIC
        place = complex(flight["x_m"], flight["y_m"]) - centre
        ahead = _VECTOR_S * complex(flight["east_mps"], flight["north_mps"])
        _plot(pixels, place + minimum_m / 2 * _CIRCLE, colour)
        _plot(pixels, place + ahead * _LINE, colour)
    return pixels


def _plot(pixels: Array, places_m: Array, colour: tuple[int, int, int]) -> None:
    shares = places_m / _SIDE_M
    shares = shares[np.maximum(abs(shares.real), abs(shares.imag)) < 0.5]
    rows = ((0.5 - shares.imag) * _SIDE_PIXELS).astype(int)
    columns = ((0.5 + shares.real) * _SIDE_PIXELS).astype(int)
    pixels[rows, columns] = colour
