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

# All that a controller knows of one flight, in SI units and the local frame.
FLIGHT_STATE = record_type(
    # Its latest report. A sensor that gives no velocity leaves that NaN.
    **{name: REPORT[name] for name in REPORT.names or ()},
    # The scenario's mean wind at the reported altitude.
    wind_east_mps=float,
    wind_north_mps=float,
    # Its published plan.
    is_free=bool,  # It has no route.
    is_yours=bool,  # False if an airport's controllers steer it, or it takes no clearances.
    has_fixed_exit=bool,  # False if it turns at will. Its exit then moves after each turn.
    exit_x_m=float,
    exit_y_m=float,
    next_x_m=float,  # Where `resume` sends it: the next point of its route, or its exit.
    next_y_m=float,
    planned_level_m=float,  # NaN if it changes level at will.
    planned_cas_mps=float,
    turn_s=float,  # When it will turn, and onto which track. NaN unless it has declared that.
    turn_track_deg=float,
    # Its type's envelope at the reported altitude. A clearance outside it is rejected.
    lowest_cas_mps=float,
    highest_cas_mps=float,
    ceiling_m=float,
    # The controller's own clearances that are in force, or NaN.
    cleared_heading_deg=float,
    cleared_cas_mps=float,
    cleared_level_m=float,
    cleared_s=float,  # When it gave the last one.
    clearance_count=np.int32,
)


@dataclass(frozen=True)
class Sector:
    """What is published about the airspace and its sensor. It is the same for a whole run."""

    frame: LocalFrame
    """It turns `x_m` and `y_m` into latitude and longitude, and back."""
    zone: Zone
    """The protection zone whose entry conflict predictors are asked about."""
    horizontal_minimum_m: float
    """Separation is lost where two flights are inside both this and the vertical minimum."""
    vertical_minimum_m: float
    levels_m: tuple[float, ...]
    """The cruising levels in use, from the lowest up."""
    reaction_s: float
    """The mean time until a crew acts on a clearance. Each takes 0.5 to 1.5 times this."""
    report_period_s: int
    position_sd_m: float
    """This and the next two are the sensor's stated errors, along the worst axis."""
    velocity_sd_mps: float
    altitude_sd_m: float
    wander_m_per_sqrt_s: tuple[float, float]
    """The random motion of flights, along the track and across it."""
    wind_error_sd_mps: float
    """Each component of the wind that no forecast knows."""


class LatestAnswers(NamedTuple):
    """A predictor's answers to its latest questions. Each array has a row for each answer."""

    time_s: Array
    """When the question was asked."""
    flight: Array
    other_flight: Array
    """The second flight of a conflict question, and otherwise -1."""
    value: Array
    """As the predictor gave it. For a conflict, it is the probability."""


@dataclass(frozen=True)
class Situation:
    """What a controller knows at one time. It holds no truth, and the arrays are its own copies."""

    time_s: int
    """Seconds on the run's clock, which all other times here share."""
    sector: Sector
    flights: Array
    """A FLIGHT_STATE for each flight that is under way and has been reported, by rising number."""
    reports: Array
    """The REPORT rows since the last call, as the sensor sent them."""
    wind_mps: tuple[float, float] = (0.0, 0.0)
    """The surface wind of the last weather report, toward the east and the north."""
    answers: Mapping[str, LatestAnswers] = field(default_factory=dict)
    """For each of the controller's `predictors`."""
    routes: Mapping[int, Array] = field(default_factory=dict)
    """For each flight that has a route, x and y of its published points from the next one on."""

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
