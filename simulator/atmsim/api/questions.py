"""A batch of questions, by column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atmsim.api.context import Context, ContextOfSeveralAirports
from atmsim.api.frames import long_frame, wide_frame
from atmsim.errors import InputError, unknown

Columns = Mapping[str, NDArray[Any]]
PARTS = ("columns", "history", "traffic", "route", "arrivals", "traffic_history")
_AXES = {
    "history": ("question", "step"),
    "traffic": ("question", "neighbour"),
    "route": ("question", "point"),
    "arrivals": ("question", "arrival"),
    "traffic_history": ("question", "neighbour", "step"),
}


@dataclass(frozen=True)
class Questions:
    """A batch of questions. Row i of every array belongs to question i.

    The arrays are the plug-in's own copies.
    `history`, `traffic`, `route` and `arrivals` have a second axis, and `traffic_history` a third.
    They are padded with NaN or empty text, and are empty unless the plug-in asks for them.

    atmsim builds the questions of a run, but a test of a plug-in can make its own:

    >>> from atmsim.geometry import LocalFrame, Zone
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

    A training set may join several airports. Each question stays in its own airport's frame:

    >>> high = Context(LocalFrame(4.7, -74.1), (60, 120), Zone(9260, 300), airport_elevation_m=2548)
    >>> both = Questions.join([later, Questions(high, columns)])
    >>> both.airport_elevation_m.tolist()
    [0.0, 2548.0, 2548.0]
    >>> [(rows.tolist(), own.context.frame.latitude) for rows, own in both.by_airport()]
    [([0], 47.5), ([1, 2], 4.7)]
    """

    context: Context
    """What is the same for all questions of the run."""
    columns: Columns
    """The columns by name. `questions[name]` is short for `questions.columns[name]`."""
    history: Columns = field(default_factory=dict)
    """The flight's last reports, oldest first."""
    traffic: Columns = field(default_factory=dict)
    """The latest reports of other flights, nearest first."""
    route: Columns = field(default_factory=dict)
    """The points of the planned route that lie ahead, in order."""
    arrivals: Columns = field(default_factory=dict)
    """The last other flights to have entered, newest first, with their landings so far."""
    traffic_history: Columns = field(default_factory=dict)
    """The last reports of each flight in `traffic`, oldest first."""
    own_contexts: NDArray[np.object_] | None = field(default=None, repr=False, kw_only=True)
    """Each question's `Context`, if they are from several airports. See `by_airport`."""
    own_elevations_m: NDArray[np.float64] | None = field(default=None, repr=False, kw_only=True)
    """In a recording of several airports, which share one context. See `airport_elevation_m`."""

    @property
    def has_several_airports(self) -> bool:
        """True only for a training set that joins airports. Its `context` then has no frame."""
        return self.own_contexts is not None

    @property
    def airport_elevation_m(self) -> NDArray[np.float64]:
        """The elevation of each question's airport."""
        if self.own_elevations_m is not None:
            return self.own_elevations_m
        if self.own_contexts is None:
            return np.full(len(self), float(self.context.airport_elevation_m))
        return np.array([each.airport_elevation_m for each in self.own_contexts], float)

    def by_airport(self) -> Iterator[tuple[NDArray[np.intp], Self]]:
        """For each airport, the indices of its questions, and those with its own `context`."""
        if self.own_contexts is None:
            yield np.arange(len(self)), self
            return
        rows_by_place: dict[object, list[int]] = {}
        for row, context in enumerate(self.own_contexts):
            rows_by_place.setdefault(context.place(), []).append(row)
        for rows in rows_by_place.values():
            context = self.own_contexts[rows[0]]
            yield np.array(rows), replace(self.take(rows), context=context, own_contexts=None)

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

    def to_pandas(self, part: str = "columns") -> Any:
        """A pandas data frame of the columns, or of another part, such as `history`.

        The index is the `question`, and for another part also the place along its further axes.
        Padding is left out.

        >>> from atmsim.geometry import LocalFrame, Zone
        >>> context = Context(LocalFrame(47.5, 8.5), horizons_s=(60,), zone=Zone(9260, 300))
        >>> history = {"x_m": np.array([[np.nan, 5.0], [5.0, 9.0]])}
        >>> questions = Questions(context, {"time_s": np.array([0.0, 20.0])}, history)
        >>> questions.to_pandas().columns.tolist()
        ['timestamp', 'time_s']
        >>> questions.to_pandas("history")["x_m"].to_dict()
        {(0, 1): 5.0, (1, 0): 5.0, (1, 1): 9.0}
        """
        if part not in PARTS:
            raise InputError(unknown("part", part, PARTS))
        if part == "columns":
            return wide_frame(self.columns)
        if not getattr(self, part):
            raise InputError(f"these questions have no {part}, because it was not asked for")
        return long_frame(getattr(self, part), _AXES[part])

    @classmethod
    def join(cls, batches: Sequence["Questions"]) -> "Questions":
        """One batch from several that have the same columns."""
        parts: dict[str, Any] = {}
        for part in PARTS:
            tables = [getattr(batch, part) for batch in batches]
            parts[part] = {
                name: np.concatenate([table[name] for table in tables]) for name in tables[0]
            }
        if any(batch.own_elevations_m is not None for batch in batches):
            elevations_m = [batch.airport_elevation_m for batch in batches]
            parts["own_elevations_m"] = np.concatenate(elevations_m)
        context = batches[0].context
        if all(_is_at_one_airport(batch, batches[0]) for batch in batches):
            return cls(context, **parts)
        own_contexts = np.concatenate([_context_of_each(batch) for batch in batches])
        return cls(ContextOfSeveralAirports(context), **parts, own_contexts=own_contexts)

    def take(self, rows: ArrayLike) -> Self:
        """Copies of the questions that these indices, or this mask, pick."""
        index = np.asarray(rows)
        parts: dict[str, Any] = {}
        for part in PARTS:
            parts[part] = {name: values[index] for name, values in getattr(self, part).items()}
        if self.own_contexts is not None:
            parts["own_contexts"] = self.own_contexts[index]
        if self.own_elevations_m is not None:
            parts["own_elevations_m"] = self.own_elevations_m[index]
        return replace(self, **parts)


def _is_at_one_airport(one: Questions, other: Questions) -> bool:
    if one.has_several_airports or other.has_several_airports:
        return False
    return one.context is other.context or one.context.place() == other.context.place()


def _context_of_each(questions: Questions) -> NDArray[np.object_]:
    if questions.own_contexts is not None:
        return questions.own_contexts
    return np.full(len(questions), questions.context, object)
