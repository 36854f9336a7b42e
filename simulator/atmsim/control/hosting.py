"""Call one plug-in controller during a run, and keep its failures to itself."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from atmsim.api import Clearance, Controller, LatestAnswers, clearances
from atmsim.compiled import Array
from atmsim.control.situations import SituationBuilder
from atmsim.errors import describe_error
from atmsim.progress import waiting_for
from atmsim.records import as_bytes
from atmsim.world.world import World

_log = logging.getLogger("atmsim")


class HostedController:
    """A plug-in as a `TacticalController` of one run. After a failure it is not called again."""

    builder: SituationBuilder

    def __init__(self, label: str, controller: Controller) -> None:
        self.label = label
        self.controller = controller
        self.period_s = int(controller.period_s)
        self.latest_answers: Callable[[], Mapping[str, LatestAnswers]] = dict
        """Gives the answers of the predictors that it names."""
        self.error: str | None = None
        self._given: list[Array] = []

    def start(self, world: World) -> None:
        """Join a world that has not flown yet."""
        self.builder = SituationBuilder(world)
        self._world = world

    def clearances(self, time_s: int, reports: Array) -> Array:
        """Those of the plug-in's clearances that may be given."""
        if self.error:
            return clearances.blank(0)
        situation = self.builder.situation(reports, self.latest_answers())
        if not len(situation.flights):
            return clearances.blank(0)
        try:
            with waiting_for(self.label):
                returned = self.controller.clearances(situation)
            return self._record(self.builder.accept(returned))
        except (Exception, SystemExit) as error:
            self.error = describe_error(error)
            _log.error("controller %s failed: %s", self.label, self.error)
            return self.release(self._world.states.active.tolist())

    def release(self, flights: Sequence[int]) -> Array:
        """Take flights from the plug-in. Return the clearances that undo its own to them."""
        releases: list[Clearance] = []
        for flight in flights:
            state = self.builder.known[flight]
            if state["clearance_count"] and state["is_yours"]:
                releases += [clearances.resume(flight), clearances.speed(flight)]
                if math.isfinite(state["cleared_level_m"] + state["planned_level_m"]):
                    releases.append(clearances.level(flight, state["planned_level_m"]))
            self.builder.withdraw(flight)
        return self._record(clearances.as_rows(releases))

    def counts(self) -> dict[str, Any]:
        """How many of its clearances were given, and how many rejected for each reason."""
        given = int(self.builder.known["clearance_count"].sum())
        return {"clearances": given, "rejected": self.builder.rejected}

    def take_given(self) -> Array:
        """The CLEARANCE rows that were given for it since the last call."""
        parts = [as_bytes(rows) for rows in (clearances.blank(0), *self._given)]
        self._given.clear()
        return np.concatenate(parts).view(clearances.CLEARANCE)

    def _record(self, rows: Array) -> Array:
        if len(rows):
            rows["time_s"] = self._world.time_s
            self._given.append(rows)
        return rows
