"""`atmsim/Approach-v0`: vector an arrival into a gap in the stream on final, and land it."""

import math

import numpy as np
from pydantic import Field

from atmsim import noise
from atmsim.api import clearances
from atmsim.compiled import Array
from atmsim.env.actions import TURN
from atmsim.env.problem import AGENT, Problem, ProblemSettings
from atmsim.env.settings import Rewards
from atmsim.scenario import LoadedScenario
from atmsim.scenario.traffic import SuppliedFlight
from atmsim.units import NM
from atmsim.world.kernels.records import ENDED, NONE, ROLLING_OUT
from atmsim.world.world import World

_GATE = "GATE"
_HANDOVER_M = 3 * NM  # This near the gate, the agent's aircraft is cleared for the approach.
_PLATFORM_M = 900.0
_ENTRY_LEVEL_M = 1500.0
_ENTRY_KT = 210.0
_ENTRY_NM = (14, 22)  # From the gate,
_ENTRY_BEARING_DEG = (50, 110)  # and to either side of the extended centreline.
_STREAM_KT = 180.0
_FIRST_NM = (6, 12)  # Before the gate.
_INTERVAL_NM = (4.5, 5.5)  # Too short for the agent to fit in.
_GAP_NM = (12, 14)
_GAP_AFTER = (2, 4)  # A gap follows each so many flights of the stream.


class ApproachRewards(Rewards):
    """A detour is the way to lose time here, so only time itself costs."""

    detour: float = 0
    time: float = -0.005
    speed: float = 0
    goal: float = 5


class ApproachSettings(ProblemSettings):
    """An arrival may turn further, and change its speed more, than a flight in cruise."""

    aircraft: int = Field(10, ge=1, le=30)
    neighbours: int = Field(9, ge=0, le=64)
    widest_turn_deg: float = Field(90, ge=5, le=180)
    speed_range_kt: float = Field(40, ge=5, le=100)
    time_limit_s: int = Field(1500, ge=600, le=3600)
    rewards: ApproachRewards = ApproachRewards()


class ApproachProblem(Problem):
    """The runway points east from the origin, and the stream flies its extended centreline."""

    name = "approach"
    settings_type = ApproachSettings

    def scenario(self, seed: int) -> LoadedScenario:
        """The scenario of one episode. Its first flight is the agent's."""
        scenario = self.base.scenario
        frame = scenario.airspace.frame()
        gate_x_m, _ = scenario.airspace.fixes[_GATE].in_frame(frame)
        generator = np.random.default_rng(int(noise.key_of(seed, "approach")))

        def flight(name: str, x_m: float, y_m: float, level_m: float, kt: float) -> SuppliedFlight:
            latitude_deg, longitude_deg = frame.to_geographic(x_m, y_m)
            return SuppliedFlight(
                time=scenario.start,
                stream="arrivals",
                callsign=name,
                latitude_deg=float(latitude_deg),
                longitude_deg=float(longitude_deg),
                level_m=level_m,
                speed_kt=kt,
            )

        away_m = generator.uniform(*_ENTRY_NM) * NM
        bearing_rad = math.radians(generator.uniform(*_ENTRY_BEARING_DEG))
        x_m = gate_x_m - away_m * math.cos(bearing_rad)
        y_m = away_m * math.sin(bearing_rad) * generator.choice((-1, 1))
        flights = [flight("AGENT", x_m, y_m, _ENTRY_LEVEL_M, _ENTRY_KT)]
        x_m = gate_x_m - generator.uniform(*_FIRST_NM) * NM
        until_gap = 0
        for number in range(1, self.settings.aircraft):
            flights.append(flight(f"STREAM{number}", x_m, 0.0, _PLATFORM_M, _STREAM_KT))
            until_gap = (until_gap or generator.integers(*_GAP_AFTER, endpoint=True).item()) - 1
            x_m -= generator.uniform(*(_INTERVAL_NM if until_gap else _GAP_NM)) * NM
        return self.base.unchecked(seed=seed, demand={"flights": flights})

    def start_flights(self, world: World) -> None:
        """The stream is cleared for the approach, and the agent's aircraft down to its level."""
        for flight in world.flights:
            world.start(flight)
        stream = [clearances.approach(flight.number) for flight in world.flights[AGENT + 1 :]]
        world.issue([clearances.level(AGENT, _PLATFORM_M), *stream])

    def outcomes(self, aircraft: Array) -> tuple[Array, Array]:
        """It misses if it goes around, or crosses the threshold while the runway is occupied."""
        own = aircraft[:, AGENT]
        landing_s = own["landing_s"][:, None]
        others = aircraft[:, AGENT + 1 :]
        is_occupied = (others["landing_s"] <= landing_s) & (others["end_by_s"] > landing_s)
        has_landed = own["stage"] >= ROLLING_OUT
        has_missed = (own["go_arounds"] > 0) | is_occupied.any(axis=1)
        return has_landed & ~has_missed, has_missed

    def amend_actions(self, actions: Array, own: Array) -> None:
        """Once it is cleared for the approach, only its speed is left to the agent."""
        actions[_is_cleared(own), TURN] = 0

    def follow_up(self, flights: Array, aircraft: Array) -> Array | None:
        """The goal is the gate. One that is reported near it is cleared for the approach."""
        flights["time_s"][aircraft["stage"] == ENDED] = NONE
        gate = self.model.airspace.place(_GATE)
        own = flights[:, AGENT]
        is_on_vectors = ~_is_cleared(own)
        own["next_x_m"][is_on_vectors] = gate.x_m
        own["next_y_m"][is_on_vectors] = gate.y_m
        is_near = np.hypot(own["x_m"] - gate.x_m, own["y_m"] - gate.y_m) < _HANDOVER_M
        is_due = is_on_vectors & is_near & (own["time_s"] != NONE)
        if not is_due.any():
            return None
        own["is_yours"][is_due] = False
        own["cleared_heading_deg"][is_due] = np.nan
        given = []
        for flight in own["flight"][is_due].tolist():
            given += [clearances.direct(flight, gate), clearances.approach(flight)]
        return clearances.as_rows(given)


def _is_cleared(own: Array) -> Array:
    """Whether each agent's aircraft has been cleared for the approach."""
    is_cleared: Array = ~own["is_yours"]
    return is_cleared
