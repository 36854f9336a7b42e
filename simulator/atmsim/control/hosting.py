"""Call one plug-in controller during a run, and keep its failures to itself."""

import logging
import math
import time
from collections.abc import Callable, Mapping

from atmsim.api import Clearance, Controller, LatestAnswers, clearances
from atmsim.compiled import Array
from atmsim.control.situations import SituationBuilder
from atmsim.errors import describe_error
from atmsim.progress import waiting_for
from atmsim.world.world import World

_log = logging.getLogger("atmsim")


class HostedController:
    """A plug-in as a `TacticalController` of one run. After a failure it is not called again."""

    builder: SituationBuilder

    def __init__(self, label: str, controller: Controller) -> None:
        self.label = label
        self.controller = controller
        self.period_s = controller.period_s
        self.latest_answers: Callable[[], Mapping[str, LatestAnswers]] = dict
        """Gives the answers of the predictors that it names."""
        self.error: str | None = None
        self.seconds = 0.0
        """The time that it has spent deciding."""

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
                started_s = time.perf_counter()
                returned = self.controller.clearances(situation)
                self.seconds += time.perf_counter() - started_s
            return self.builder.accept(returned)
        except (Exception, SystemExit) as error:
            return self._stop(describe_error(error))

    def _stop(self, problem: str) -> Array:
        """Note the failure, and send each flight that it had cleared back to its own plan."""
        self.error = problem
        _log.error("controller %s failed: %s", self.label, problem)
        releases: list[Clearance] = []
        for state in self.builder.known[self._world.states.active]:
            flight = int(state["flight"])
            if state["clearance_count"] and state["is_yours"]:
                releases += [clearances.resume(flight), clearances.speed(flight)]
                if math.isfinite(state["cleared_level_m"] + state["planned_level_m"]):
                    releases.append(clearances.level(flight, state["planned_level_m"]))
        return clearances.as_rows(releases)
