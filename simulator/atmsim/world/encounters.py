"""Independent pairs as a feed: drawn, flown and labelled, spread evenly over the run's duration."""

import math
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import polars as pl

from atmsim import noise
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice, slice_length_s, span
from atmsim.datasets.tables import SCHEMAS, make_table, timestamps
from atmsim.errors import SimulationError
from atmsim.geometry.encounters import PAIR, entry_probability, fly_pairs
from atmsim.scenario import LoadedScenario
from atmsim.units import FT, HOUR
from atmsim.world.kernels.pair_sampling import SAMPLERS, sample_pairs

_OWN_LEVEL_M = 33_000 * FT
_EFFICIENT_PAIRS = 25_000
_BORDERLINE = (0.1, 0.9)


class Encounters:
    recording = None

    def __init__(self, loaded: LoadedScenario, run: int) -> None:
        self.run, self.scenario = run, loaded.scenario
        assert self.scenario.encounters is not None
        self._spec, self._zone = self.scenario.encounters, self.scenario.tasks.conflict.zone()
        self._key = noise.key_of(self.scenario.seed, "encounters")
        self._start_s = self._until_s = int(self.scenario.start.timestamp())
        self._interval_s = self.scenario.duration_h * HOUR / max(self._spec.pairs, 1)
        self._done = self._conflicts = self._borderline = self._aircraft_seconds = 0
        if self._sample(np.arange(min(self._spec.pairs, 100))) is None:
            problem = (
                "nearly every pair would start inside the zone; make it smaller, or use `wide`"
            )
            raise loaded.document.error(("encounters", "sampler"), problem)

    def tables(self) -> list[str]:
        return ["encounters"]

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = 0
    ) -> Iterator[Slice]:
        length_s = slice_length_s(self.scenario, self._start_s)
        if not is_live:
            pairs = _EFFICIENT_PAIRS // max(self._spec.paths // 50, 1)
            length_s *= math.ceil(pairs * self._interval_s / length_s)
        while self._done < self._spec.pairs or self._until_s == self._start_s:
            start_s, self._until_s = self._until_s, self._until_s + length_s
            most = min(
                math.ceil((self._until_s - self._start_s) / self._interval_s) + 1, self._spec.pairs
            )
            numbers = np.arange(self._done, most)
            times_s = self._start_s + (numbers * self._interval_s).astype(np.int64)
            is_due = times_s < self._until_s
            self._done += int(is_due.sum())
            yield Slice(
                start_s,
                self._until_s,
                {"encounters": self._rows(numbers[is_due], times_s[is_due])},
                None,
            )

    def whole(self, table: str) -> pl.DataFrame:
        return SCHEMAS[table].to_frame()

    def share_done(self) -> float:
        return self._done / max(self._spec.pairs, 1)

    def facts(self) -> dict[str, Any]:
        count = self._done
        summary = {
            "pairs": count,
            "conflict_share": self._conflicts / count if count else None,
            "borderline_share": self._borderline / count if count and self._spec.paths else None,
        }
        return span(self._start_s, self._until_s) | {
            "aircraft_seconds": self._aircraft_seconds,
            "traffic": summary,
        }

    def _sample(self, numbers: Array) -> tuple[Array, Array, Array] | None:
        spec, zone, keys = self._spec, self._zone, noise.draws(self._key, noise.CHILD, numbers)
        pairs, turns_deg = np.empty(len(numbers), PAIR), np.empty((len(numbers), 2))
        sampler = SAMPLERS.index(spec.sampler)
        is_done = sample_pairs(
            pairs,
            turns_deg,
            keys,
            sampler,
            spec.turning,
            spec.lookahead_min,
            zone.semi_axes_m,
            zone.is_cylinder,
        )
        return (keys, pairs, turns_deg) if is_done else None

    def _rows(self, numbers: Array, times_s: Array) -> pl.DataFrame:
        if (sampled := self._sample(numbers)) is None:
            raise SimulationError("nearly every pair starts inside the zone; make it smaller")
        (keys, pairs, turns_deg), spec = sampled, self._spec
        outcomes = fly_pairs(self._zone, pairs, spec.sigma.m_per_sqrt_s(), keys)
        columns: dict[str, Any] = {
            "run": self.run,
            "pair": numbers,
            "timestamp": timestamps(times_s),
            **{"own_x_m": 0.0, "own_y_m": 0.0, "own_z_m": _OWN_LEVEL_M},
            **{
                "other_x_m": pairs["x_m"],
                "other_y_m": pairs["y_m"],
                "other_z_m": pairs["z_m"] + _OWN_LEVEL_M,
            },
            "lookahead_s": pairs["lookahead_s"],
            "conflict": ~np.isnan(outcomes["entry_s"]),
            "least_distance": outcomes["distance"],
            "first_entry_s": outcomes["entry_s"],
        }
        for index, side in enumerate(("own", "other")):
            for axis, name in (("vx", "east"), ("vy", "north"), ("vz", "up")):
                columns[f"{side}_{axis}_mps"] = pairs[f"{side}_{name}_mps"]
            if spec.turning:
                columns[f"{side}_turn_time_s"] = pairs[f"{side}_turn_s"]
                columns[f"{side}_turn_deg"] = turns_deg[:, index]
        if spec.paths:
            chance = entry_probability(
                self._zone, pairs, spec.sigma.m_per_sqrt_s(), keys, spec.paths
            )
            self._borderline += int(((chance > _BORDERLINE[0]) & (chance < _BORDERLINE[1])).sum())
            columns["probability"] = chance
        self._conflicts += int(columns["conflict"].sum())
        self._aircraft_seconds += 2 * int(pairs["lookahead_s"].sum())
        return make_table("encounters", columns)
