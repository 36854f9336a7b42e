"""What the simulation asks of each kind of controller.

A controller steers only by clearances: it returns them, gives them with `World.issue`, or has
`Plans` give them as they fall due.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from atmsim.compiled import Array
from atmsim.control.kernels.records import Request
from atmsim.control.strips import Strip
from atmsim.world.airspace import PublishedRoute
from atmsim.world.clearances import Clearance


class TacticalController(Protocol):
    """Looks at the surveillance reports at a fixed period, and sees nothing else.

    `hosting.HostedController` makes one of a plug-in.
    """

    period_s: int

    def clearances(self, time_s: int, reports: Array) -> Sequence[Clearance] | Array:
        """The clearances to give now. `reports` are the REPORT rows since its last look."""


class RadarControl(Protocol):
    """Takes flights into its airspace, and keeps each with a plan."""

    def accept(self, strip: Strip, route: PublishedRoute) -> int:
        """Start the flight now if it can be given a plan. Return the planner's outcome."""

    def replan(self, strip: Strip) -> None:
        """Give a new plan to a flight that has strayed from its old one."""


class ApproachControl(RadarControl, Protocol):
    """Radar control of the flights that land."""

    def go_around(self, strip: Strip) -> None:
        """Have a flight break off its approach, and bring it back."""

    def change_configuration(self) -> None:
        """Move arrivals to the runways that have just come into use."""


class Sequencer(Protocol):
    """Keeps the order of landings, and has each arrival planned for its place."""

    def queue(self, runway: int) -> Sequence[Strip]:
        """The flights bound for a runway, or for one that is worked with it, in landing order."""

    def arrivals(self) -> Sequence[Strip]:
        """The flights of all queues."""

    def queues(self) -> Sequence[Sequence[Strip]]:
        """The queues that have a flight."""

    def interval_s(self, leader: Strip, follower: Strip) -> float:
        """About how long after its leader a follower would be planned to land."""

    def plan_behind(self, strip: Strip, request: Request, ahead: Sequence[Strip]) -> int:
        """Plan a flight to land behind those `ahead`, and return the planner's outcome."""

    def set_order(self, order: Sequence[Strip]) -> None:
        """Put the flights of one queue in the order for which they have just been planned."""

    def join(self, strip: Strip, request: Request) -> int:
        """Plan a flight into its runway's queue, and return the planner's outcome."""

    def rejoin(self, strip: Strip, request: Request, rank_s: float) -> int:
        """Plan a flight for the place of another claim. If it cannot be, it keeps the old one."""

    def keep_place(self, strip: Strip, request: Request) -> int:
        """Plan a flight again for the place that it has, and return the planner's outcome."""

    def move(self, strips: Sequence[Strip], old_runways: Sequence[int]) -> bool:
        """Send flights along the routes just set to other queues. If not, nothing changes here."""

    def leave(self, strip: Strip, landed: bool) -> None:
        """Take a flight out of its queue."""


class TowerControl(Protocol):
    """Decides who may use each runway."""

    def takeoff_s(self, strip: Strip, runway: int) -> float:
        """Now, if this departure can be cleared, or else the time at which to ask again."""

    def clear_for_takeoff(self, strip: Strip, runway: int) -> None:
        """Clear a departure that has just been started."""

    def clear_to_land(self, strip: Strip) -> bool:
        """Clear an arrival on short final, or return False if it has to go around."""

    def too_close_behind(self, leader: Strip) -> Strip | None:
        """The next arrival, if it will be inside its minimum when `leader` lands."""

    def vacated_s(self, runway: int) -> float:
        """When all flights that have been cleared will be out of the way of a landing."""


@dataclass(frozen=True)
class Controllers:
    """The controllers of one run."""

    sequencer: Sequencer
    tower: TowerControl
    approach: ApproachControl
    enroute: RadarControl
    """Of the flights that do not land: departures and overflights."""
    tactical: Sequence[TacticalController] = ()
