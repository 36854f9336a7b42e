"""Storm cells: where each one is, and how large, at any time."""

import math

import numpy as np

from atmsim import noise
from atmsim.api.controller import StormCell
from atmsim.scenario import Scenario
from atmsim.scenario.environment import Storm
from atmsim.scenario.fields import seconds_of_day
from atmsim.units import HOUR, KM, KT, MINUTE
from atmsim.world.airspace import Airspace
from atmsim.world.clock import Clock

SCAN_PERIOD_S = 60
"""The weather radar shows each cell at the whole multiples of this."""


class Storms:
    """The scenario's storms. Each one comes at the same local time, on a share of the days."""

    def __init__(self, scenario: Scenario, clock: Clock, airspace: Airspace) -> None:
        self._storms = scenario.weather.storms
        self._seed = scenario.seed
        self._clock = clock
        self._starts_m: dict[str, complex] = {}
        """Where each forms, as east + i north."""
        self._directions: dict[str, complex] = {}
        for name, storm in self._storms.items():
            direction = airspace.direction(
                storm.toward_deg, storm.latitude_deg, storm.longitude_deg
            )
            self._starts_m[name] = complex(*storm.in_frame(airspace.frame))
            self._directions[name] = complex(*direction)

    def __len__(self) -> int:
        return len(self._storms)

    def last_scan(self, time_s: int) -> tuple[StormCell, ...]:
        """The cells as the weather radar last showed them, at or before a time."""
        scan_s = time_s - time_s % SCAN_PERIOD_S
        cells = []
        for name, storm in self._storms.items():
            day, age_s = self._clock.local_day(scan_s - seconds_of_day(storm.start))
            if age_s <= storm.duration_min * MINUTE and self._comes_on(name, day):
                cells.append(self._cell(name, storm, scan_s, age_s))
        return tuple(cells)

    def _comes_on(self, name: str, day: int) -> bool:
        draw = int(noise.key_of(self._seed, "storm", name, str(day))) / 2**64
        return draw < self._storms[name].share_of_days

    def _cell(self, name: str, storm: Storm, time_s: int, age_s: float) -> StormCell:
        # It moves along an arc, whose chord points halfway through the turn.
        turn_rad = math.radians(storm.turn_deg_per_h) * age_s / HOUR
        chord_m = storm.speed_kt * KT * age_s * float(np.sinc(turn_rad / (2 * math.pi)))
        to_the_right = complex(math.cos(turn_rad / 2), -math.sin(turn_rad / 2))
        centre_m = self._starts_m[name] + chord_m * self._directions[name] * to_the_right
        left_s = storm.duration_min * MINUTE - age_s
        share = min(min(age_s, left_s) / (storm.growth_min * MINUTE), 1.0)
        radius_m = share * storm.radius_km * KM
        return StormCell(name, time_s, centre_m.real, centre_m.imag, radius_m, storm.top_m)
