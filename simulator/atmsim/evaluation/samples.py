"""`samples/TASK`: each question's columns, its label and its split."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.recorded import Recording
from atmsim.datasets.tables import timestamps
from atmsim.evaluation.splits import SPLITS, splits_by_flight, started_s
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat, take, take_or_missing
from atmsim.tasks.picture import Picture

_IDS = {"flight_id": "flight", "other_flight_id": "other"}
_ROWS_AT_ONCE = 30_000


def samples_table(task: str) -> str:
    return f"samples/{task}"


def identity(asked: Table, picture: Picture) -> dict[str, Any]:
    """The columns that say which question a row is."""
    names = pl.Series(picture.flights["flight_id"].tolist(), dtype=pl.String)
    ids = {
        name: names.gather(picture.places(asked[side]))
        for name, side in _IDS.items()
        if side in asked
    }
    return {
        "run": picture.of_flights("run", asked["flight"]),
        **ids,
        "timestamp": timestamps(asked["time_s"]),
    }


class SampleKeeper:
    def __init__(
        self, task: Task, columns: list[str], split: str | None, recording: Recording | None
    ) -> None:
        self._task, self._split, self.columns = task, split, columns
        self._recording = recording
        self._held: Table = {}
        self._ready: list[Table] = []

    def hold(self, columns: Table) -> None:
        self._held = concat([self._held, {name: columns[name] for name in self.columns}])

    def release(
        self, is_mature: Array, asked: Table, labels: Table, picture: Picture, is_last: bool
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        """Censored questions have no label, and are left out."""
        rows, self._held = take(self._held, is_mature), take(self._held, ~is_mature)
        if self._recording:
            cuts_s = (
                self._recording.validation_from.timestamp(),
                self._recording.test_from.timestamp(),
            )
            splits = np.searchsorted(cuts_s, started_s(asked, picture), side="right")
        elif self._split:
            splits = np.full(len(labels["known"]), SPLITS.index(self._split))
        else:
            splits = splits_by_flight(asked, picture)
        rows |= {
            "run": picture.of_flights("run", asked["flight"]),
            "split": np.array(SPLITS, object)[splits],
        }
        known = labels["known"]
        self._ready.append(take(rows, known) | self._task.to_sample(take(labels, known)))
        if is_last or sum(len(each["run"]) for each in self._ready) >= _ROWS_AT_ONCE:
            ready, self._ready = concat(self._ready), []
            yield samples_table(self._task.name), _as_frame(ready)


def _as_frame(rows: Table) -> pl.DataFrame:
    columns = {"timestamp": timestamps(rows.pop("time_s"))}
    for name, values in rows.items():
        if values.dtype == object:
            columns[name] = pl.Series(values.tolist(), dtype=pl.String).replace("", None)
        else:
            columns[name] = pl.Series(values, nan_to_null=True)
    first = [name for name in ("run", *_IDS, "timestamp", "split") if name in columns]
    return pl.DataFrame(columns).select(*first, pl.exclude(first))


def stored_labels(samples: pl.DataFrame, asked: Table, picture: Picture) -> Table:
    """The label columns of these questions' samples, which are missing where one was censored."""
    keys = pl.DataFrame(identity(asked, picture)).drop("run")
    found = keys.join(
        samples.select(keys.columns).with_row_index(), keys.columns, "left", maintain_order="left"
    )
    labels = {
        column.name: column.to_numpy() for column in samples if column.name.startswith("label")
    }
    return take_or_missing(labels, found["index"].cast(pl.Int64).fill_null(-1).to_numpy())
