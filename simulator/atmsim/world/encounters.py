"""Independent pairs as a feed: drawn, flown and labelled, spread evenly over the run's duration."""

import math
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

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


class _Sample(NamedTuple):
    """Drawn pairs: the key of each, its PAIR record, and the two aircraft's turns."""

    keys: Array
    pairs: Array
    turns_deg: Array


class Encounters:
    """One run of a scenario with an `encounters` section, as a `datasets.feed.Source`."""

    recording = None

    def __init__(self, loaded: LoadedScenario, run: int) -> None:
        self.run = run
        self.scenario = loaded.scenario
        assert self.scenario.encounters is not None
        self._spec = self.scenario.encounters
        self._zone = self.scenario.tasks.conflict.zone()
        self._key = noise.key_of(self.scenario.seed, "encounters")
        self._start_s = int(self.scenario.start.timestamp())
        self._until_s = self._start_s
        self._interval_s = self.scenario.duration_h * HOUR / max(self._spec.pairs, 1)
        self._done = 0
        self._conflicts = 0
        self._borderline = 0
        self._aircraft_seconds = 0
        if self._sample(np.arange(min(self._spec.pairs, 100))) is None:
            problem = (
                "nearly every pair would start inside the zone; make it smaller, or use `wide`"
            )
            raise loaded.document.error(("encounters", "sampler"), problem)

    def tables(self) -> list[str]:
        """The one table that it has."""
        return ["encounters"]

    def slices(
        self, tables: Collection[str], with_flights: bool, is_live: bool, from_s: float = 0
    ) -> Iterator[Slice]:
        """Draw and label the pairs. Unless it is live, short slices are joined."""
        short_s = slice_length_s(self.scenario, self._start_s)
        end_s = self._start_s + short_s * math.ceil(self.scenario.duration_h * HOUR / short_s)
        length_s = short_s
        if not is_live:
            pairs = _EFFICIENT_PAIRS // max(self._spec.paths // 50, 1)
            length_s *= math.ceil(pairs * self._interval_s / short_s)
        while self._until_s < end_s:
            start_s = self._until_s
            self._until_s = min(start_s + length_s, end_s)
            most = math.ceil((self._until_s - self._start_s) / self._interval_s) + 1
            numbers = np.arange(self._done, min(most, self._spec.pairs))
            times_s = self._start_s + (numbers * self._interval_s).astype(np.int64)
            is_due = times_s < self._until_s
            self._done += int(is_due.sum())
            rows = self._rows(numbers[is_due], times_s[is_due])
            yield Slice(start_s, self._until_s, {"encounters": rows}, None)

    def read_table(self, table: str) -> pl.DataFrame:
        """It has no flights or routes, so these tables are empty."""
        return SCHEMAS[table].to_frame()

    def share_done(self) -> float:
        """The share of the pairs that has been drawn."""
        return self._done / max(self._spec.pairs, 1)

    def facts(self) -> dict[str, Any]:
        """For the manifest, after the last slice."""
        count = self._done
        summary = {
            "pairs": count,
            "conflict_share": self._conflicts / count if count else None,
            "borderline_share": self._borderline / count if count and self._spec.paths else None,
        }
        facts = {"aircraft_seconds": self._aircraft_seconds, "traffic": summary}
        return span(self._start_s, self._until_s) | facts

    def _sample(self, numbers: Array) -> _Sample | None:
        """The pairs with these numbers, or None if they cannot start outside the zone."""
        keys = noise.draws(self._key, noise.CHILD, numbers)
        pairs = np.empty(len(numbers), PAIR)
        turns_deg = np.empty((len(numbers), 2))
        is_done = sample_pairs(
            pairs,
            turns_deg,
            keys,
            SAMPLERS.index(self._spec.sampler),
            self._spec.turning,
            self._spec.lookahead_min,
            self._zone.semi_axes_m,
            self._zone.is_cylinder,
        )
        return _Sample(keys, pairs, turns_deg) if is_done else None

    def _rows(self, numbers: Array, times_s: Array) -> pl.DataFrame:
        sample = self._sample(numbers)
        if sample is None:
            raise SimulationError("nearly every pair starts inside the zone; make it smaller")
        keys, pairs, turns_deg = sample
        spec = self._spec
        sigma = spec.sigma.m_per_sqrt_s()
        outcomes = fly_pairs(self._zone, pairs, sigma, keys)
        columns: dict[str, Any] = {
            "run": self.run,
            "pair": numbers,
            "timestamp": timestamps(times_s),
            "own_x_m": 0.0,
            "own_y_m": 0.0,
            "own_z_m": _OWN_LEVEL_M,
            "other_x_m": pairs["x_m"],
            "other_y_m": pairs["y_m"],
            "other_z_m": pairs["z_m"] + _OWN_LEVEL_M,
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
            chance = entry_probability(self._zone, pairs, sigma, keys, spec.paths)
            self._borderline += int(((chance > _BORDERLINE[0]) & (chance < _BORDERLINE[1])).sum())
            columns["probability"] = chance
        self._conflicts += int(columns["conflict"].sum())
        self._aircraft_seconds += 2 * int(pairs["lookahead_s"].sum())
        return make_table("encounters", columns)
