"""What every task provides, so that the evaluation needs to know none of them by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.feed import Slice
from atmsim.datasets.recorded import Recording
from atmsim.datasets.recorded_replay import ReportGaps
from atmsim.scenario import Scenario
from atmsim.tasks.columns import Table
from atmsim.tasks.features import COMMON, ColumnGroup
from atmsim.tasks.figures import TaskFigures
from atmsim.tasks.flight_view import Planes
from atmsim.tasks.ground import Ground
from atmsim.tasks.replay import TaskReplay
from atmsim.tasks.track_store import TrackStore
from atmsim.tasks.truth import Truth

LARGEST_ANSWER = 1e15  # Squares and sums of anything larger could overflow.


class Histogram:
    """A count for which each question adds its weight, or else 1, to one of `size` bins."""

    def __init__(self, bins: Array, size: int, weights: Array | None = None) -> None:
        self.bins = np.clip(bins, 0, size - 1).astype(np.int64)
        self.size = size
        self.weights = weights


_Score = TypeVar("_Score", float, Array)

Counts = Mapping[str, Array | Histogram]
"""Numbers with a row for each question, whose sums over the questions give the metrics."""

Counter = Callable[[Table, Table, Table], Counts]
"""A function of the questions that were asked, their labels and one plug-in's answers."""

Curves = dict[str, dict[str, list[float]]]
"""For each curve, the values along each of its axes."""


@dataclass(frozen=True)
class Headline:
    """The metric by which a task's predictors are ranked."""

    metric: str
    words: str
    """What it is, with its unit, for a reader who does not know the metric's name."""
    higher_is_better: bool = False
    """True only for a share, whose best value is 1."""
    constant_metric: str | None = None
    """The metric that has the score of the best constant answer, chosen with hindsight."""
    floor_metric: str | None = None
    """The metric that has the best possible score, where that is known."""

    def loss(self, value: _Score) -> _Score:
        """How far a value is from a perfect score."""
        return 1 - value if self.higher_is_better else value


@dataclass(frozen=True)
class LeadingFigure:
    """A metric that the leaderboard shows before the headline, as a column with this title."""

    metric: str
    title: str
    text: Callable[[float], str]


class Task(ABC):
    """One kind of question, for one run. Three tables with a row for each question pass through.

    asked     `time_s`, `flight`, `report` (the row of its latest), and what else finds the label
    labels    `value`, `known` (False if censored), and what else the metrics need
    answers   each of `answer_shapes`, as floats, with NaN for a part that was not given
    """

    name: ClassVar[str]
    title: ClassVar[str]
    headline: Headline
    leading_figures: ClassVar[tuple[LeadingFigure, ...]] = ()
    subsets: ClassVar[Mapping[str, str]] = {}
    """Parts of the questions that are also ranked apart, by metrics named `METRIC@SUBSET`."""
    figures: ClassVar[type[TaskFigures]] = TaskFigures
    """Its part of the report page."""
    replay: ClassVar[type[TaskReplay]] = TaskReplay
    """Its part of the report's radar replay."""

    baselines: tuple[str, ...]
    """Registered predictors that need no training. The first that the source can serve is used."""
    learned_baseline: ClassVar[str | None] = None
    """It takes their place where recorded traffic trains, because that has no plans."""

    groups: ClassVar[tuple[ColumnGroup, ...]] = COMMON
    """The columns of its questions."""
    asked_columns: ClassVar[tuple[str, ...]] = ()
    """More columns, which `ask` gives itself."""
    withheld_columns: ClassVar[Collection[str]] = ()
    """Columns that would give the answer away. A plug-in may name them, but they are empty."""
    importance_factors: ClassVar[Mapping[str, Collection[str]]] = {}
    """Named sets of columns, if the importance of features can be measured for this task."""

    is_about_pairs: ClassVar[bool] = False
    """True if a question is about two flights."""
    needs_truth: ClassVar[bool] = True
    """False if its labels come from the flights' events or from the questions themselves."""
    needs_true_states: ClassVar[bool] = False
    """True if it reads its labels with `Truth.at`."""
    delay_s: float = 0
    """How long after a question its label matures, where that is fixed."""

    answer_shapes: Mapping[str, tuple[int, ...]] = {"value": ()}
    """The parts of `atmsim.api.Answers` that it takes, and their shapes for one question."""
    alternative_parts: ClassVar[Collection[str]] = ()
    """The parts whose first axis runs over alternatives, of which a plug-in may give any number.

    `faults` sees them all. Then `shortlist` brings them to the length in `answer_shapes`.
    """
    expected: ClassVar[str] = "finite"
    """What a `value` must be, to end the sentence "an answer must be"."""
    tolerance: ClassVar[float] = 1e-3
    """Answers this near are the same: single precision rounds differently in each size of batch."""

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        self.settings = scenario.tasks
        self.context = context
        self.recording = recording
        self.ground = Ground(context.frame, is_recorded=recording is not None)
        self.lag_s = recording.longest_gap_s if recording else 0
        """An interpolated label needs the next report, so it is held until that must have come."""

    @classmethod
    def for_scenario(cls, scenario: Scenario) -> type["Task"]:
        """The class that asks this task's questions in a scenario."""
        return cls

    @classmethod
    def why_not_asked(cls, scenario: Scenario) -> str | None:
        """Why a simulated scenario has no questions for this task; None if it has some."""
        return "encounters give only conflict questions" if scenario.encounters else None

    # Questions

    def column_names(self, tables: Collection[str]) -> list[str]:
        """The columns of its questions, for a source with these tables."""
        names = ["time_s"]
        for group in self.groups:
            if group.table is None or group.table in tables:
                names += group.names
        return [*names, *self.asked_columns]

    def as_tracks(self, latest: Slice) -> Slice:
        """A slice of the feed as flights and reports, if it does not come in that form."""
        return latest

    @abstractmethod
    def ask(self, store: TrackStore) -> Table:
        """The questions of the present slice, in order of time."""

    def planes(self, asked: Table, store: TrackStore) -> Planes | None:
        """The plane in which each question gives positions, if that is not the frame itself."""
        return None

    # Labels

    def label_definition(self) -> dict[str, Any]:
        """All the settings that decide what a label means, as values that JSON can hold.

        A model that was trained under one definition cannot be scored under another.
        """
        return {}

    def follow_truth(self, truth: Truth, store: TrackStore) -> None:  # noqa: B027
        """Look at each slice of the truth as it passes, for labels that `Truth` does not keep."""

    def matures_s(self, asked: Table, store: TrackStore) -> Array:
        """When each question's label becomes known; NaN while that time is itself unknown."""
        times_s: Array = asked["time_s"] + self.delay_s
        return times_s

    @abstractmethod
    def label(self, asked: Table, store: TrackStore, truth: Truth) -> Table:
        """The labels of questions that have matured, or are left at the end of the run."""

    def decode(self, value: Array) -> Array:
        """Labels in the form in which a plug-in answers."""
        return value

    def to_sample(self, labels: Table) -> Table:
        """Known labels as the columns of a sample, whose names start with `label`."""
        return {"label": self.decode(labels["value"])}

    def from_sample(self, columns: Table) -> Table:
        """The reverse of `to_sample`. The columns of a question with no sample are missing."""
        value = self.encode(columns["label"])
        return {"value": value, "known": ~np.isnan(value)}

    # Answers

    def encode(self, value: ArrayLike) -> Array:
        """A plug-in's `value` as floats, with NaN for any that is not as `expected`."""
        return np.array(value, np.float64)

    def faults(self, given: Table) -> Iterator[tuple[Array, str]]:
        """Check the parts that were given beside `value`: yield a mask of bad rows, and why."""
        yield from ()

    def shortlist(self, given: Table) -> Table:
        """Sound answers, with only the alternatives that are scored."""
        return given

    def tolerance_of(self, part: str) -> float:
        """How near two answers must be in this part, to be the same."""
        return self.tolerance

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        """The task's columns of the `answers` table, with equally many rows for each question."""
        return {"answer": answers["value"], "label": labels["value"]}

    # Metrics

    def in_headline(self, asked: Table) -> Array:
        """Which questions count towards the headline metric."""
        return np.ones(len(asked["time_s"]), bool)

    def exposure(self, store: TrackStore) -> Table:
        """The slice's counts that no answer affects, with a row for each flight in the store."""
        return {}

    @abstractmethod
    def counter(self) -> Counter:
        """A new counter, which is called with one plug-in's scored questions in order of time."""

    @abstractmethod
    def metrics(self, sums: Table) -> Table:
        """Metrics from summed counts, whose first axis runs over resamples. NaN if undefined."""

    def reports_left_out(self, gaps: ReportGaps) -> dict[str, float]:
        """For recorded traffic: why some reports are never asked about, and their share."""
        return {}

    def limits(self, values: Mapping[str, float | None]) -> list[str]:
        """Sentences to print with the scores, on what limits them. `values` are the baseline's."""
        return []

    def curves(self, sums: Table) -> Curves:
        """Curves from the counts of the whole run."""
        return {}
