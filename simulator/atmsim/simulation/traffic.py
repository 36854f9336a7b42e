"""The loop of a run: SimPy carries the decisions, and one compiled call flies between them."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import simpy

from atmsim.compiled import Array
from atmsim.control.defaults import default_controllers
from atmsim.control.detours import Detours
from atmsim.control.entry_queues import EntryQueues, Process, next_look_s, until
from atmsim.control.hosting import HostedController
from atmsim.control.kernels.records import GONE, LANDED, OFF_PLAN, SHORT_FINAL, STEP_S
from atmsim.control.missed_fixes import missed_fixes
from atmsim.control.operations import Operations
from atmsim.control.overflights import Handover
from atmsim.control.plans import Plans
from atmsim.control.protocols import Controllers, TacticalController
from atmsim.control.sequence_hosting import HostedSequence
from atmsim.control.storm_avoidance import StormAvoidance
from atmsim.control.strips import Strip, make_strips
from atmsim.control.undelayed import check_flyable, lead_in_s
from atmsim.records import joined_records
from atmsim.scenario import Scenario
from atmsim.surveillance.reports import REPORT
from atmsim.units import HOUR
from atmsim.world.kernels.air import WIND_PERIOD_S
from atmsim.world.kernels.records import ENDED, NONE
from atmsim.world.storms import SCAN_PERIOD_S
from atmsim.world.waypoints import to_go_m
from atmsim.world.world import World

MakeControllers = Callable[[World, Plans, Operations, EntryQueues], Controllers]

_SLOWEST_LEAD_IN_MPS = 30.0
_SLOWEST_FLIGHT_MPS = 100.0
_OVERDUE_AFTER_S = HOUR
_END_CHECK_PERIOD_S = 60


class OperationRow(NamedTuple):
    """What is in force from a time on."""

    time_s: float
    configuration: str | None
    crew: str
    restriction: str
    active_areas: str


class Traffic:
    """A world under control. Whenever a SimPy process runs, the world is at that same time."""

    def __init__(
        self,
        scenario: Scenario,
        make_controllers: MakeControllers = default_controllers,
        plug_ins: Sequence[HostedController] | None = None,
    ) -> None:
        """Raises BadValueError for a route or a supplied flight that cannot be flown.

        With `plug_ins`, even an empty list, overflights are left to those. Otherwise they are
        given plans, and wait outside until those are clear.
        """
        self.world = world = World(scenario, keeps_history=True)
        self.strips = make_strips(world)
        self.operation_rows: list[OperationRow] = []
        """New ones are added here, for the caller to take."""
        self.started: list[int] = []
        """Likewise the numbers of the controlled flights as they start."""
        self._env = simpy.Environment()
        self._operations = Operations(scenario, world.clock, world.airspace, world.weather)
        self._plans = Plans(world, self._operations.restrictions)
        check_flyable(world, self._plans, self._operations, self.strips)
        self.warnings = missed_fixes(world, self._plans, self._operations, self.strips)
        """What can be flown, but not as it is written, by the scenario's key."""
        self._queues = EntryQueues(self._env, world, self._operations)
        self._controllers = make_controllers(world, self._plans, self._operations, self._queues)
        detours = Detours(world, self._plans, self._operations.restrictions)
        self._storms = StormAvoidance(
            world, self._plans, detours, self._controllers.sequencer, self.strips
        )
        self._next_alerts: dict[int, simpy.Event] = {}
        self.is_resequenced = False
        """Whether a plug-in decides the order of landings."""
        self.plug_ins = plug_ins or ()
        if plug_ins is not None:
            handover = Handover(world, self._controllers.enroute)
            self._controllers = replace(self._controllers, enroute=handover)
        for plug_in in self.plug_ins:
            plug_in.start(world)
        tactical = [*self._controllers.tactical, *self.plug_ins]
        self._unread_reports: list[list[Array]] = [[] for _ in tactical]
        self._unfinished_strips = len(self.strips)
        self._endless = [self._follow_operations()]
        if world.storms and self.strips:
            self._endless.append(self._watch_storms())
        for controller, unread in zip(tactical, self._unread_reports, strict=True):
            self._endless.append(self._consult(controller, unread))
        for process in (*self._endless, self._dispatch()):
            self._env.process(process)

    @property
    def unfinished(self) -> int:
        """How many flights have not ended."""
        states = self.world.states
        free_waiting = len(states.arrays.free_starts) - states.counts["free_starts"]
        free_flying = states.arrays.flights["is_free"][states.active].sum()
        return int(self._unfinished_strips + free_waiting + free_flying)

    def hand_sequence_to(self, plug_in: HostedSequence) -> None:
        """Before the run, let a plug-in decide the order of landings."""
        self.is_resequenced = True
        plug_in.start(self.world, self._plans, self._controllers.sequencer)
        self._endless.append(self._review_sequence(plug_in))
        self._env.process(self._endless[-1])

    def run_until(self, end_s: int) -> None:
        """Decide and fly until a time. The decisions of that second are left for the next call."""
        env = self._env
        world = self.world
        time_s = world.time_s
        while time_s < end_s:
            while env.peek() <= time_s:
                env.step()
            next_s = int(min(env.peek(), end_s))
            alerts = self._fly_until(next_s)
            time_s = world.time_s
            if alerts:
                env.run(until=time_s)
            for flight, alert in alerts:
                self._next_alerts.pop(flight).succeed(alert)

    def close(self) -> None:
        """End the endless processes, which would keep the run in memory until a collection."""
        for process in self._endless:
            process.close()

    def _fly_until(self, end_s: int) -> list[tuple[int, int]]:
        if self.strips:
            alerts = self._plans.fly_until(end_s)
        else:  # With free flights alone, there is no need to compile the controllers.
            alerts = []
            self.world.fly_until(end_s)
        if self._unread_reports:
            reports = self.world.observe()
            for unread in self._unread_reports:
                unread.append(reports)
        return alerts

    def _consult(self, controller: TacticalController, unread: list[Array]) -> Process:
        """Show a tactical controller the reports, and give its clearances."""
        yield until(self._env, self.world.clock.start_s)
        while True:
            reports = joined_records(unread, REPORT)
            unread.clear()
            self.world.issue(controller.clearances(self.world.time_s, reports))
            yield self._env.timeout(controller.period_s)

    def _review_sequence(self, plug_in: HostedSequence) -> Process:
        """Show a plug-in the landing queues, at the first look of each of its periods."""
        while True:
            yield until(self._env, next_look_s(self._env.now + plug_in.period_s))
            if self._controllers.sequencer.queues():
                # The flights that land or go around in this second are dealt with first.
                yield self._env.timeout(0)
                plug_in.review()

    def _watch_storms(self) -> Process:
        """Act on each scan of the weather radar."""
        while True:
            yield self._env.timeout(0)  # As for the sequence, the flights' alerts come first.
            self._storms.scan()
            yield self._env.timeout(SCAN_PERIOD_S)

    def _follow_operations(self) -> Process:
        """Follow the weather, the shifts, the runway configuration and the restricted areas."""
        operations = self._operations
        restrictions = operations.restrictions
        in_force = None
        while True:
            now_s = self._env.now
            old_configuration = operations.configuration
            periods = restrictions.periods_around(now_s)
            self._plans.avoid(periods)
            operations.review(now_s)
            has_changed = operations.configuration != old_configuration
            if has_changed and self.world.scenario.runway_use.reroutes:
                self._env.process(self._change_configuration())
            areas = restrictions.active(periods, now_s, now_s)
            names = ", ".join(restrictions.names[area] for area in areas)
            state = (
                operations.configuration,
                operations.crew_name,
                restrictions.kinds(areas),
                names,
            )
            if state != in_force:
                in_force = state
                self.operation_rows.append(OperationRow(now_s, *state))
            changes_s = periods["start_s"].tolist() + periods["end_s"].tolist()
            changes_s.append(operations.next_review_s(now_s))
            changes_s.append((now_s // WIND_PERIOD_S + 1) * WIND_PERIOD_S)
            yield until(self._env, min(time_s for time_s in changes_s if time_s > now_s))

    def _change_configuration(self) -> Process:
        yield until(self._env, next_look_s(self._env.now))
        self._controllers.approach.change_configuration()

    def _dispatch(self) -> Process:
        """Give each controlled flight its process, shortly before it is needed."""
        notice_s = self.world.airspace.lead_in_m / _SLOWEST_LEAD_IN_MPS

        def wake_s(strip: Strip) -> int:
            # A generated time says when a flight appears, and a supplied one when it enters.
            flight = strip.flight
            return next_look_s(flight.time_s - notice_s if flight.supplied else flight.time_s)

        for strip in sorted(self.strips.values(), key=wake_s):
            yield until(self._env, wake_s(strip))
            self._env.process(self._control(strip))

    def _control(self, strip: Strip) -> Process:
        """One flight's life: it queues, starts, and has each of its alerts answered."""
        controllers = self._controllers
        flight = strip.flight
        if flight.supplied:
            route = self._operations.route_for(flight)
            ready_s = flight.time_s
            if route.departs == NONE:
                ready_s -= lead_in_s(self.world, flight, route) + STEP_S / 2
            yield until(self._env, next_look_s(ready_s))
        yield from self._queues.admit(strip, controllers)
        self.started.append(flight.number)
        if self.plug_ins:
            self._env.process(self._take_back_when_overdue(strip))
        if strip.slot == NONE:  # It has been left to plug-ins.
            while self.world.states[flight.number]["stage"] != ENDED:
                yield self._env.timeout(_END_CHECK_PERIOD_S)
        else:
            yield from self._answer_alerts(strip)
        self._unfinished_strips -= 1

    def _take_back_when_overdue(self, strip: Strip) -> Process:
        """A flight that a plug-in keeps from its route would otherwise never end, nor the run."""
        assert strip.route is not None
        route_m = to_go_m(strip.route.variants[0])[0]
        yield until(self._env, self._env.now + route_m / _SLOWEST_FLIGHT_MPS + _OVERDUE_AFTER_S)
        if self.world.states[strip.number]["stage"] != ENDED:
            for plug_in in self.plug_ins:
                self.world.issue(plug_in.release([strip.number]))

    def _answer_alerts(self, strip: Strip) -> Process:
        """Until a flight with a plan has gone."""
        controllers = self._controllers
        flight = strip.flight
        alert = None
        while alert != GONE:
            self._next_alerts[flight.number] = self._env.event()
            alert = yield self._next_alerts[flight.number]
            if alert == SHORT_FINAL:
                self._decide_on_landing(strip)
            elif alert == LANDED:
                controllers.sequencer.leave(strip, landed=True)
            elif alert == OFF_PLAN:
                radar = controllers.enroute if strip.lands == NONE else controllers.approach
                is_lost = self._plans.record(strip)["is_lost"]
                with self._storms.put_off_for(strip) if is_lost else nullcontext():
                    radar.replan(strip)
        self._plans.release(strip)

    def _decide_on_landing(self, strip: Strip) -> None:
        controllers = self._controllers
        if not controllers.tower.clear_to_land(strip):
            self._send_around(strip)
            return
        follower = controllers.tower.too_close_behind(strip)
        if follower:
            self._send_around(follower)

    def _send_around(self, strip: Strip) -> None:
        with self._storms.put_off_for(strip):
            self._controllers.approach.go_around(strip)
