"""What a controller must provide, and what it is shown. It needs no base class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from atmsim.api.clearances import Clearance
from atmsim.compiled import Array
from atmsim.geometry import LocalFrame, Zone
from atmsim.records import record_type

# What surveillance knows of one aircraft at one time, in SI units and the scenario's local frame.
REPORT = record_type(
    flight=np.int32,
    time_s=np.int32,
    x_m=float,
    y_m=float,
    z_m=float,
    east_mps=float,
    north_mps=float,
    climb_mps=float,
    onground=bool,
)

FLIGHT_STATE = record_type(
    **{name: REPORT[name] for name in REPORT.names or ()},
    wind_east_mps=float,
    wind_north_mps=float,
    is_free=bool,
    is_yours=bool,
    has_fixed_exit=bool,
    exit_x_m=float,
    exit_y_m=float,
    next_x_m=float,
    next_y_m=float,
    planned_level_m=float,
    planned_cas_mps=float,
    turn_s=float,
    turn_track_deg=float,
    lowest_cas_mps=float,
    highest_cas_mps=float,
    ceiling_m=float,
    cleared_heading_deg=float,
    cleared_cas_mps=float,
    cleared_level_m=float,
    cleared_s=float,
    clearance_count=np.int32,
)
"""All that a controller knows of one flight, in SI units and the local frame.

Fields:
    flight: The flight's number. Flight 12 of run 0 is `R0F000012` in the tables.
    time_s: The time of its latest report.
    x_m, y_m, z_m: The reported position: east, north and altitude.
    east_mps, north_mps, climb_mps: The reported velocity, or NaN if the sensor gives none.
    onground: Whether the report is from the ground.
    wind_east_mps, wind_north_mps: The scenario's mean wind at the reported altitude. The true wind
        varies about it.
    is_free: Whether it has no route.
    is_yours: Whether it takes clearances, and no built-in controller steers it.
    has_fixed_exit: False if it turns at will. Its exit is then where its present leg leaves the
        sector, and moves after each turn.
    exit_x_m, exit_y_m: The point for which it is bound.
    next_x_m, next_y_m: Where `resume` sends it: the next point of its route, or its exit.
    planned_level_m: Its own level, or NaN if it changes level at will.
    planned_cas_mps: Its own calibrated airspeed.
    turn_s, turn_track_deg: When it will next turn, and onto which track. They are NaN unless it has
        declared the turn.
    lowest_cas_mps, highest_cas_mps, ceiling_m: The limits of its type at the reported altitude. A
        clearance outside them is rejected. The lowest speed is the approach speed, or 1.4 times
        that above 10,000 ft.
    cleared_heading_deg, cleared_cas_mps, cleared_level_m: This controller's clearances that are in
        force, or NaN.
    cleared_s: When this controller gave it the last clearance.
    clearance_count: How many clearances this controller has given it.
"""


@dataclass(frozen=True)
class Sector:
    """What is published about the airspace and its sensor. It is the same for a whole run."""

    frame: LocalFrame
    """The local frame, which turns `x_m` and `y_m` into latitude and longitude, and back."""
    zone: Zone
    """The protection zone whose entry conflict predictors are asked about."""
    horizontal_minimum_m: float
    """Separation is lost where two flights are inside both this and the vertical minimum."""
    vertical_minimum_m: float
    """The vertical separation minimum."""
    levels_m: tuple[float, ...]
    """The cruising levels in use, from the lowest up."""
    reaction_s: float
    """The mean time until a crew acts on a clearance. Each takes 0.5 to 1.5 times this."""
    report_period_s: int
    """The mean time between two reports of one flight."""
    position_sd_m: float
    """The sensor's stated error in position, along its worst axis."""
    velocity_sd_mps: float
    """The sensor's stated error in velocity, along its worst axis."""
    altitude_sd_m: float
    """The sensor's stated error in altitude."""
    wander_m_per_sqrt_s: tuple[float, float]
    """The random motion of flights, along the track and across it."""
    wind_error_sd_mps: float
    """The standard deviation of each part of the wind that no forecast knows."""


class LatestAnswers(NamedTuple):
    """A predictor's answers to its latest questions. Each array has a row for each answer."""

    time_s: Array
    """When the question was asked."""
    flight: Array
    """The flight that the question was about. It may just have left."""
    other_flight: Array
    """The second flight of a conflict question, and otherwise -1."""
    value: Array
    """The predictor's answer. For a conflict, it is the probability."""


class StormCell(NamedTuple):
    """A storm cell as one scan of the weather radar shows it: a circle, from the ground up."""

    name: str
    """The cell's name in the scenario."""
    time_s: int
    """The time of the scan."""
    x_m: float
    """How far east of the reference point its centre lies."""
    y_m: float
    """How far north of the reference point its centre lies."""
    radius_m: float
    """The radius of the circle."""
    top_m: float
    """The altitude of its top."""


@dataclass(frozen=True)
class Situation:
    """What a controller knows at one time. It holds no truth, and the arrays are its own copies."""

    time_s: int
    """The present, in seconds on the run's clock, on which the scenario starts at 3,600."""
    sector: Sector
    """What is fixed for the whole run."""
    flights: Array
    """A FLIGHT_STATE for each flight that is under way and has been reported, by rising number."""
    reports: Array
    """The reports since the last call, as the sensor sent them, with their outliers."""
    wind_mps: tuple[float, float] = (0.0, 0.0)
    """The surface wind of the last weather report, toward the east and the north."""
    answers: Mapping[str, LatestAnswers] = field(default_factory=dict)
    """The latest answers of each of the controller's `predictors`, by name."""
    routes: Mapping[int, Array] = field(default_factory=dict)
    """For each flight that has a route, x and y of its published points from the next one on."""
    storms: tuple[StormCell, ...] = ()
    """The cells in the weather radar's last scan. It scans once a minute."""

    def route(self, flight: int) -> Array:
        """The points that lie ahead of a flight, of shape (n, 2). A free flight has its exit."""
        if flight in self.routes:
            return self.routes[flight]
        (state,) = self.flights[self.flights["flight"] == flight]
        return np.array([[state["exit_x_m"], state["exit_y_m"]]])


class Controller(Protocol):
    """Any class with a `period_s` and a `clearances` method. Each run gets a fresh one.

    It may also declare `predictors`, the names of those whose answers it wants.
    """

    @property
    def period_s(self) -> int:
        """The whole seconds between two calls."""

    def clearances(self, situation: Situation) -> Sequence[Clearance] | Array:
        """The clearances to give now. The functions of `atmsim.api.clearances` make them."""
