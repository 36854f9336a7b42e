"""Training sets: labelled questions, from the same builder as the questions that are scored."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from atmsim.api import FineTunable, Questions, Trainable, TrainingError
from atmsim.api.questions import PARTS
from atmsim.compiled import Array
from atmsim.datasets.feed import Source
from atmsim.errors import InputError, describe_error
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.examples import PendingExamples
from atmsim.evaluation.growing_batch import GrowingBatch
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.run_evaluator import RunEvaluator
from atmsim.evaluation.selection import EVERYTHING, Selection
from atmsim.tasks.base import Task

_MOST_QUESTIONS = 400_000
_MOST_VALUES = 150_000_000
_THINNING = 0.75  # The share that a full set keeps, both of what it has and of what is to come.


class TrainingSet:
    """An even random sample of labelled questions for one plug-in, of bounded size."""

    def __init__(self, plug_in: PlugIn) -> None:
        self.plug_in = plug_in
        self._kept = GrowingBatch()
        self._flights: set[str] = set()
        self._share_kept = 1.0
        self._generator = np.random.default_rng(0)

    def add(self, questions: Questions, labels: Array) -> None:
        self._flights.update(questions["flight_id"])
        rows = self._random_rows(len(labels), self._share_kept)
        self._kept.append(questions.take(rows), labels[rows])
        if len(self._kept) > min(_MOST_QUESTIONS, _MOST_VALUES / _values_per_question(questions)):
            self._share_kept *= _THINNING
            self._kept.keep_only(self._random_rows(len(self._kept), _THINNING))

    def take_flights(self) -> list[str]:
        """The ids of the flights that were added since the last call."""
        flights = sorted(self._flights)
        self._flights = set()
        return flights

    def take_all(self) -> tuple[Questions, Array]:
        """All the questions and their labels. This empties the set, to free its memory."""
        kept = self._kept
        self._kept = GrowingBatch()
        if not len(kept):
            raise TrainingError(f"the training data holds no {self.plug_in.task} questions")
        return kept.as_batch()

    def fit(self) -> PlugIn:
        """Fit or fine-tune the plug-in. If it breaks, the one returned has a `training_error`.

        Raises InputError if the data will not do.
        """
        plug_in = self.plug_in
        if plug_in.is_to_be_fine_tuned:
            assert isinstance(plug_in.predictor, FineTunable)
            train = plug_in.predictor.fine_tune
            plug_in = replace(plug_in, is_to_be_fine_tuned=False)
        else:
            assert isinstance(plug_in.predictor, Trainable)
            train = plug_in.predictor.fit
        try:
            train(*self.take_all())
        except TrainingError as error:
            raise InputError(f"{plug_in.label} cannot be trained: {error}") from None
        except (Exception, SystemExit) as error:
            return replace(plug_in, training_error=f"in training: {describe_error(error)}")
        return plug_in

    def _random_rows(self, count: int, share: float) -> Array:
        return np.flatnonzero(self._generator.random(count) < share)


def fill_training_sets(
    training_sets: Sequence[TrainingSet],
    feed: Source,
    selection: Selection = EVERYTHING,
) -> Iterator[float]:
    """Add one run's questions to the sets, and yield the share of the run that is done."""
    capabilities = SourceCapabilities(feed)
    tasks = {name: capabilities.task(name) for name in capabilities.task_names}
    recipients: dict[Task, list[PendingExamples]] = {task: [] for task in tasks.values()}
    for each in training_sets:
        inputs = capabilities.inputs_for(each.plug_in)
        task = tasks[each.plug_in.task]
        recipients[task].append(PendingExamples(each.add, task, inputs))
    evaluator = RunEvaluator(feed, capabilities, recipients, selection, is_live=True)
    for _ in evaluator.work():
        yield feed.share_done()


def _values_per_question(questions: Questions) -> int:
    arrays = [values for part in PARTS for values in getattr(questions, part).values()]
    return sum(math.prod(values.shape[1:]) for values in arrays)
