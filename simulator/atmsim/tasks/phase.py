"""Flight phase: what is the flight doing now?"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from atmsim.api import PHASES, SCORED_PHASES
from atmsim.compiled import Array
from atmsim.tasks.base import Counter, Counts, Histogram, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.features import COMMON, RECORDER
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import Truth
from atmsim.units import HOUR, KT

_TAXI_BELOW_MPS = 30 * KT
_CODES = {name: float(PHASES.index(name)) for name in PHASES}
_FORGET_AFTER_S = HOUR


class Phase(Task):
    name, baseline, headline = "phase", "phase.rules", "accuracy"
    groups = (*COMMON, RECORDER)
    expected = "one of " + ", ".join(SCORED_PHASES)

    def ask(self, picture: Picture) -> Table:
        seen = picture.snapshots(picture.instants(self.settings.phase.period_s))
        reports = take(picture.reports.rows, seen["report"])
        return take(seen, ~reports["onground"] | (reports["groundspeed_mps"] >= _TAXI_BELOW_MPS))

    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table:
        """`ground` is not scored, so it counts as censored."""
        phases = truth.at(asked["flight"], asked["time_s"], "phase")["phase"]
        return {"value": phases, "known": phases > _CODES["ground"]}

    def encode(self, value: ArrayLike) -> Array:
        names = np.asarray(value)
        return np.reshape([_CODES.get(str(name), np.nan) for name in names.flat], names.shape)

    def decode(self, value: Array) -> Array:
        return np.array(PHASES, object)[value.astype(np.int64)]

    def counter(self) -> Counter:
        return _Follower()

    def metrics(self, sums: Table) -> Table:
        confusion = sums["confusion"].reshape(-1, len(PHASES), len(PHASES))  # Label, then answer.
        right = confusion.diagonal(axis1=1, axis2=2)
        true = confusion.sum(axis=2)
        said = confusion.sum(axis=1)
        f1 = 2 * right / np.maximum(true + said, 1)
        return {
            "accuracy": right.sum(axis=1) / true.sum(axis=1),
            "macro_f1": f1.sum(axis=1) / (true > 0).sum(axis=1),
            **{
                f"recall_{name}": right[:, code] / true[:, code]
                for code, name in enumerate(PHASES)
                if code
            },
            "transition_delay_s": sums["lag_s"] / sums["transitions"],
            "flips_per_flight": sums["flips"] / sums["flights"],
        }

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        names = pl.Series([*PHASES, None])
        return {
            f"{side}_phase": names.gather(np.nan_to_num(table["value"], nan=-1).astype(np.int64))
            for side, table in (("answer", answers), ("label", labels))
        }


class _Follower:
    """Counts that follow each flight from one question to the next.

    A transition's delay runs from the first question in the new phase until the first right answer,
    or until the phase is over. A flip is a change of answer to a phase that is wrong.
    """

    def __init__(self) -> None:
        self._last: dict[int, tuple[float, float, float, bool]] = {}

    def __call__(self, asked: Table, labels: Table, answers: Table) -> Counts:
        rows, now_s = [], 0.0
        columns = asked["flight"], asked["time_s"], labels["value"], answers["value"]
        for flight, now_s, label, answer in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            is_new = flight not in self._last
            then_s, was, said, was_lagging = self._last.get(flight, (now_s, label, answer, False))
            rows.append(
                (is_new, label != was, (now_s - then_s) * was_lagging, said != answer != label)
            )
            self._last[flight] = (
                now_s,
                label,
                answer,
                (was_lagging or label != was) and answer != label,
            )
        self._last = {
            key: last for key, last in self._last.items() if last[0] > now_s - _FORGET_AFTER_S
        }
        counts = zip(
            ("flights", "transitions", "lag_s", "flips"),
            np.array(rows, float).reshape(-1, 4).T,
            strict=True,
        )
        cells = labels["value"] * len(PHASES) + answers["value"]
        return {**dict(counts), "confusion": Histogram(cells, len(PHASES) ** 2)}
