"""The conflict task on independent pairs, which plug-ins see as flights with one report each."""

from dataclasses import replace

import numpy as np
import polars as pl

from atmsim.api import Context
from atmsim.datasets.feed import Slice
from atmsim.datasets.recorded import Recording
from atmsim.datasets.tables import make_table, timestamps, unix_seconds
from atmsim.scenario import Scenario
from atmsim.tasks import conflict_metrics
from atmsim.tasks.base import Counter
from atmsim.tasks.columns import Table
from atmsim.tasks.conflict import Conflict
from atmsim.tasks.picture import Picture, floats
from atmsim.tasks.truth import Truth
from atmsim.units import FPM, FT, KT, MINUTE


class PairConflict(Conflict):
    needs = frozenset[str]()

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        assert scenario.encounters is not None
        self.delay_s = scenario.encounters.lookahead_min[1] * MINUTE
        self._has_probability = scenario.encounters.paths > 0
        self._pairs, self._reports = pl.DataFrame(), pl.DataFrame()

    def observed(self, latest: Slice) -> Slice:
        pairs = self._pairs = latest.tables["encounters"]
        frame = self.context.frame

        def both(name: str) -> pl.Series:
            return pl.concat([pairs[f"own_{name}"], pairs[f"other_{name}"]])

        ids = pairs.select(
            pl.format("R{}P{}", "run", pl.col("pair").cast(pl.String).str.zfill(8))
        ).to_series()
        times = pl.concat([pairs["timestamp"]] * 2)
        names = {
            "run": pl.concat([pairs["run"]] * 2),
            "flight_id": pl.concat([ids + "A", ids + "B"]),
        }
        rows = names | {"timestamp": times}
        latitude, longitude = frame.to_geographic(floats(both("x_m")), floats(both("y_m")))
        speed_mps, track_deg = frame.to_true_velocity(
            latitude, longitude, floats(both("vx_mps")), floats(both("vy_mps"))
        )
        motion = {
            "altitude": both("z_m") / FT,
            "groundspeed": speed_mps / KT,
            "track": track_deg,
            "vertical_rate": both("vz_mps") / FPM,
        }
        self._reports = make_table(
            "tracks",
            rows | motion | {"latitude": latitude, "longitude": longitude, "onground": False},
        )
        turn_times = timestamps(unix_seconds(times) + floats(both("turn_time_s")))
        intents = make_table(
            "intents",
            rows | {"turn_time": turn_times, "track": track_deg + floats(both("turn_deg"))},
        )
        flights = make_table(
            "flights", names | {"kind": "enroute", "start_time": times, "end_time": times}
        )
        return replace(
            latest, tables={"tracks": self._reports, "intents": intents}, flights=flights
        )

    def ask(self, picture: Picture) -> Table:
        keyed = picture.keyed(self._reports)
        own, other = keyed["flight"].reshape(2, -1)
        own_report, other_report = picture.reports.latest(
            keyed["flight"], keyed["time_s"], 0
        ).reshape(2, -1)
        return {
            "time_s": unix_seconds(self._pairs["timestamp"]),
            **{"flight": own, "report": own_report, "other": other, "other_report": other_report},
            **{
                name: floats(self._pairs[name])
                for name in ("lookahead_s", "conflict", "probability")
            },
        }

    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table:
        labels = {"value": asked["conflict"], "known": np.ones(len(asked["conflict"]), bool)}
        return labels | ({"probability": asked["probability"]} if self._has_probability else {})

    def to_sample(self, labels: Table) -> Table:
        true = {"label_probability": labels["probability"]} if self._has_probability else {}
        return super().to_sample(labels) | true

    def exposure(self, picture: Picture, truth: Truth) -> Table:
        return {}

    def counter(self) -> Counter:
        return lambda _, labels, answers: conflict_metrics.count(labels, answers)
