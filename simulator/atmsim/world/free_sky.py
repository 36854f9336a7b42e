"""The free flights in the air. They share the clock and the weather with controlled traffic."""

import math

import numpy as np

from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.scenario.free_flight import FreeFlight, Manoeuvres
from atmsim.units import FPM, FT, MINUTE, NM
from atmsim.world.buffers import Buffer
from atmsim.world.kernels import records
from atmsim.world.kernels.free_motion import fly_freely
from atmsim.world.kernels.records import FreeSetting, Setting


class FreeSky:
    def __init__(self, scenario: Scenario, shared: Setting, courses: Array) -> None:
        spec, rules = scenario.free_flight or FreeFlight(), shared.rules.copy()
        rules["along_noise"], rules["across_noise"], rules["vertical_noise"] = (
            spec.sigma.m_per_sqrt_s()
        )
        states = np.zeros(len(courses), records.STATE)
        self.setting = FreeSetting(
            _sector(spec), rules, shared.wind, shared.flights, courses, states
        )
        self.time_s, self._active = 0, np.zeros(0, np.int64)
        self.truth, self.intents = Buffer(records.TRUTH), Buffer(records.INTENT)

    def __len__(self) -> int:
        return len(self._active)

    def launch(self, numbers: list[int], time_s: float) -> None:
        self.advance(time_s)
        self._active = np.append(self._active, numbers)

    def advance(self, time_s: float) -> None:
        start_s, self.time_s = self.time_s, int(time_s)
        if self.time_s > start_s and len(self):
            seconds = self.time_s - start_s
            truth = self.truth.room(seconds * len(self))
            intents = self.intents.room((seconds // 30 + 3) * len(self))
            rows, declared = fly_freely(
                self.setting, self._active, start_s, self.time_s, truth, intents
            )
            self.truth.size += rows
            self.intents.size += declared
            self._active = self._active[self.setting.states["stage"][self._active] != records.ENDED]


def _sector(spec: FreeFlight) -> Array:
    turns = spec.manoeuvres or Manoeuvres()
    return records.one(
        records.SECTOR,
        edge_m=math.inf if spec.flight_min else spec.side_nm * NM / 2 + NM,
        lowest_m=spec.levels_ft[0] * FT,
        highest_m=spec.levels_ft[1] * FT,
        shortest_leg_s=turns.leg_min[0] * MINUTE if spec.manoeuvres else 0,
        leg_spread_s=(turns.leg_min[1] - turns.leg_min[0]) * MINUTE,
        widest_turn_rad=math.radians(turns.widest_turn_deg) if spec.manoeuvres else 0,
        declared_share=turns.declared_share,
        level_change_share=turns.level_change_share,
        level_change_m=turns.level_change_ft * FT,
        climb_mps=turns.vertical_rate_fpm * FPM,
    )
