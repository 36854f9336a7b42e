"""A batch of questions, by column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atmsim.errors import unknown
from atmsim.geometry import LocalFrame, Zone

Columns = Mapping[str, NDArray[Any]]
PARTS = ("columns", "history", "traffic", "route", "arrivals")


@dataclass(frozen=True)
class Context:
    """What is the same for every question of a run."""

    frame: LocalFrame
    """It turns `x_m` and `y_m` into latitude and longitude, and back."""
    horizons_s: tuple[int, ...]
    """When a trajectory is wanted, counted from the question's time."""
    zone: Zone
    """The protection zone, whose entry is a conflict."""
    airport_elevation_m: float = 0.0
    """That of the lowest runway, or of a recording's airport; 0 if there is none."""


@dataclass(frozen=True)
class Questions:
    """Row i of every array belongs to question i. The arrays are the plug-in's own copies.

    `history`, `traffic`, `route` and `arrivals` have a second axis, padded with NaN, and are empty
    unless the plug-in asks for them.

    atmsim builds the questions of a run, but a test of a plug-in can make its own:

    >>> context = Context(LocalFrame(47.5, 8.5), horizons_s=(60, 120), zone=Zone(9260, 300))
    >>> columns = {
    ...     "time_s": np.array([0.0, 20.0]),
    ...     "x_m": np.array([100.0, 300.0]),
    ...     "y_m": np.array([-50.0, 70.0]),
    ... }
    >>> questions = Questions(context, columns)
    >>> len(questions)
    2
    >>> questions["x_m"].tolist()
    [100.0, 300.0]
    >>> questions.stack("x_m", "y_m").tolist()
    [[100.0, -50.0], [300.0, 70.0]]
    >>> later = questions.take(questions["time_s"] > 0)
    >>> Questions.join([later, questions])["time_s"].tolist()
    [20.0, 0.0, 20.0]
    """

    context: Context
    columns: Columns
    history: Columns = field(default_factory=dict)
    """The flight's last reports, oldest first."""
    traffic: Columns = field(default_factory=dict)
    """The latest reports of other flights, nearest first."""
    route: Columns = field(default_factory=dict)
    """The points of the planned route that lie ahead, in order."""
    arrivals: Columns = field(default_factory=dict)
    """The last other flights to have entered, newest first, with their landings so far."""

    def __len__(self) -> int:
        return len(self.columns["time_s"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self.columns:
            problem = unknown("column", name, self.columns)
            raise KeyError(f"{problem} (a plug-in that declares `columns` gets only those)")
        return self.columns[name]

    def stack(self, *names: str) -> NDArray[np.float64]:
        """Numeric columns side by side, in an array of shape (questions, names)."""
        return np.stack([self[name] for name in names], axis=1, dtype=np.float64)

    @classmethod
    def join(cls, batches: Sequence["Questions"]) -> "Questions":
        """One batch from several that have the same columns."""
        parts = {}
        for part in PARTS:
            tables = [getattr(batch, part) for batch in batches]
            parts[part] = {
                name: np.concatenate([table[name] for table in tables]) for name in tables[0]
            }
        return cls(batches[0].context, **parts)

    def take(self, rows: ArrayLike) -> Self:
        """Copies of the questions that these indices, or this mask, pick."""
        index = np.asarray(rows)
        parts: dict[str, Any] = {}
        for part in PARTS:
            parts[part] = {name: values[index] for name, values in getattr(self, part).items()}
        return replace(self, **parts)
