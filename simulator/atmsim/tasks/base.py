"""What the evaluation needs from a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.datasets.recorded import Recording
from atmsim.scenario import Scenario
from atmsim.tasks.columns import Table
from atmsim.tasks.features import COMMON, Group
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import STATES, Truth

Counter = Callable[[Table, Table, Table], "Counts"]
Counts = Mapping[str, "Array | Histogram"]


class Histogram:
    """A count that falls in one of `size` bins for each question."""

    def __init__(self, bins: Array, size: int, weights: Array | None = None) -> None:
        self.bins = np.clip(bins, 0, size - 1).astype(np.int64)
        self.size = size
        self.weights = weights


class Task(ABC):
    """Three tables with a row for each question pass through a task.

    asked     `time_s`, `flight`, `report`, and what else it needs to find the label
    labels    `value`, `known` (False if censored), and what else its metrics need
    answers   `value`, `low` and `high`, and for a trajectory `region`, as floats
    """

    name: ClassVar[str]
    baseline: ClassVar[str]
    learned_baseline: ClassVar[str | None] = None
    """It takes the baseline's place where recorded traffic trains, which has no plans."""
    headline: str
    """The metric that the progress bar shows."""
    groups: ClassVar[tuple[Group, ...]] = COMMON
    needs: frozenset[str] = frozenset({STATES})
    """What the truth must keep for its labels."""
    answer_shape: tuple[int, ...] = ()
    delay_s: float = 0
    """How long after a question its label matures, where that is fixed."""
    tolerance: ClassVar[float] = 1e-3
    """Answers this near are the same: single precision rounds differently in each size of batch."""
    expected: ClassVar[str] = "finite"

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        self.settings, self.context = scenario.tasks, context
        self.has_altitude = recording is None or recording.has_altitude
        self.lag_s = recording.longest_gap_s if recording else 0
        """An interpolated label needs the next report, so it is held until that must have come."""

    def column_names(self, tables: Collection[str]) -> list[str]:
        """The columns of its questions, for a source with these tables."""
        groups = (group for group in self.groups if group.table in (None, *tables))
        return ["time_s", *(name for group in groups for name in group.names)]

    def observed(self, latest: Slice) -> Slice:
        """The slice as flights and reports."""
        return latest

    @abstractmethod
    def ask(self, picture: Picture) -> Table:
        """The questions of the present slice, in order of time."""

    def is_mature(self, asked: Table, picture: Picture) -> Array:
        mature: Array = asked["time_s"] + self.delay_s < picture.until_s
        return mature

    @abstractmethod
    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table: ...

    def exposure(self, picture: Picture, truth: Truth) -> Table:
        """The slice's counts that no answer affects, for each of the picture's flights."""
        return {}

    def encode(self, value: ArrayLike) -> Array:
        """A plug-in's answers as floats, with NaN for those that are not `expected`."""
        return np.array(value, np.float64)

    def decode(self, value: Array) -> Array:
        """Labels in the form in which a plug-in answers."""
        return value

    def to_sample(self, labels: Table) -> Table:
        """Known labels as the columns of a sample, whose names start with `label`."""
        return {"label": self.decode(labels["value"])}

    def from_sample(self, columns: Table) -> Table:
        """The reverse. The columns of a question that has no sample are missing."""
        value = self.encode(columns["label"])
        return {"value": value, "known": ~np.isnan(value)}

    @abstractmethod
    def counter(self) -> Counter:
        """For one plug-in, a function of asked, labels and answers that gives additive counts."""

    @abstractmethod
    def metrics(self, sums: Table) -> Table:
        """Metrics from summed counts, whose first axis runs over resamples. NaN if undefined."""

    def curves(self, sums: Table) -> dict[str, dict[str, list[float]]]:
        """Curves from the counts of the whole run."""
        return {}

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        """The task's columns of the `answers` table, with as many rows for each question."""
        return {"answer": answers["value"], "label": labels["value"]}
