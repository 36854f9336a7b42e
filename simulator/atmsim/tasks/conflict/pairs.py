"""The conflict task on independent pairs, which plug-ins see as flights with one report each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl

from atmsim.api import Context
from atmsim.datasets.feed import Slice
from atmsim.datasets.recorded import Recording
from atmsim.datasets.tables import make_table, timestamps, unix_seconds
from atmsim.scenario import Scenario
from atmsim.tasks.base import Counter
from atmsim.tasks.columns import Table, floats
from atmsim.tasks.conflict import metrics
from atmsim.tasks.conflict.task import Conflict
from atmsim.tasks.track_store import TrackStore
from atmsim.tasks.truth import Truth
from atmsim.units import FPM, FT, KT, MINUTE


class PairConflict(Conflict):
    """Asks once about each row of the `encounters` table, which also holds its label."""

    needs_truth = False
    subsets: ClassVar[Mapping[str, str]] = {}

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        assert scenario.encounters is not None
        self.delay_s = scenario.encounters.lookahead_min[1] * MINUTE
        self._has_probability = scenario.encounters.paths > 0
        self._pairs = pl.DataFrame()
        self._reports = pl.DataFrame()

    def as_tracks(self, latest: Slice) -> Slice:
        """The first aircraft of all pairs come first in each table, and then the others."""
        pairs = latest.tables["encounters"]
        frame = self.context.frame

        def both(name: str) -> pl.Series:
            return pl.concat([pairs[f"own_{name}"], pairs[f"other_{name}"]])

        pair_id = pl.format("R{}P{}", "run", pl.col("pair").cast(pl.String).str.zfill(8))
        ids = pairs.select(pair_id).to_series()
        times = pl.concat([pairs["timestamp"], pairs["timestamp"]])
        keys = {
            "run": pl.concat([pairs["run"], pairs["run"]]),
            "flight_id": pl.concat([ids + "A", ids + "B"]),
            "timestamp": times,
        }
        latitude, longitude = frame.to_geographic(floats(both("x_m")), floats(both("y_m")))
        speed_mps, track_deg = frame.to_true_velocity(
            latitude, longitude, floats(both("vx_mps")), floats(both("vy_mps"))
        )
        states = {
            "latitude": latitude,
            "longitude": longitude,
            "altitude": both("z_m") / FT,
            "groundspeed": speed_mps / KT,
            "track": track_deg,
            "vertical_rate": both("vz_mps") / FPM,
            "onground": False,
        }
        turns = {
            "turn_time": timestamps(unix_seconds(times) + floats(both("turn_time_s"))),
            "track": track_deg + floats(both("turn_deg")),
        }
        plans = {"kind": "enroute", "start_time": times, "end_time": times}

        self._pairs = pairs
        self._reports = make_table("tracks", keys | states)
        tables = {"tracks": self._reports, "intents": make_table("intents", keys | turns)}
        return replace(latest, tables=tables, flights=make_table("flights", keys | plans))

    def ask(self, store: TrackStore) -> Table:
        keys = store.keys_of(self._reports)
        reports = store.reports.latest(keys["flight"], keys["time_s"], 0)
        own, other = keys["flight"].reshape(2, -1)
        own_report, other_report = reports.reshape(2, -1)
        return {
            "time_s": unix_seconds(self._pairs["timestamp"]),
            "flight": own,
            "report": own_report,
            "other": other,
            "other_report": other_report,
            "lookahead_s": floats(self._pairs["lookahead_s"]),
            "is_controlled": np.zeros(len(own), bool),
            "conflict": floats(self._pairs["conflict"]),
            "probability": floats(self._pairs["probability"]),
        }

    def label_definition(self) -> dict[str, Any]:
        """Each pair has its own look-ahead, which its question holds."""
        definition = super().label_definition()
        del definition["lookahead_s"]
        return definition

    def label(self, asked: Table, store: TrackStore, truth: Truth) -> Table:
        labels = {"value": asked["conflict"], "known": np.ones(len(asked["conflict"]), bool)}
        if self._has_probability:
            labels["probability"] = asked["probability"]
        return labels

    def to_sample(self, labels: Table) -> Table:
        columns = super().to_sample(labels)
        if self._has_probability:
            columns["label_probability"] = labels["probability"]
        return columns

    def exposure(self, store: TrackStore) -> Table:
        return {}

    def counter(self) -> Counter:
        return metrics.count

    def limits(self, values: Mapping[str, float | None]) -> list[str]:
        return [f"{self._zone_text()}."]
