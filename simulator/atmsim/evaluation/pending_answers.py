"""One predictor's answers: held while their labels are unknown, and then added to its totals."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

import numpy as np

from atmsim.api import Questions
from atmsim.compiled import Array
from atmsim.evaluation.accumulator import Estimate, MetricAccumulator
from atmsim.evaluation.answers import ABSTAINED, ANSWERED, CENSORED, STATUSES, failed_answers
from atmsim.evaluation.host import Host
from atmsim.evaluation.importance import PermutationImportance
from atmsim.evaluation.open_questions import HeldQuestions, Matured, Rows
from atmsim.evaluation.own_metrics import MetricQuestions
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.selection import Selection
from atmsim.evaluation.stored_answers import AnswerKeeper
from atmsim.tasks.base import Curves, Task
from atmsim.tasks.columns import Table, concat, take
from atmsim.tasks.inputs import Inputs


@dataclass(eq=False)
class PredictorTotals:
    """One predictor's counts of questions and its metrics, over all runs."""

    host: Host
    inputs: Inputs
    metrics: MetricAccumulator
    status_counts: Array = field(default_factory=lambda: np.zeros(len(STATUSES), np.int64))
    headline_abstentions: int = 0
    """How often it abstained from a question that counts towards the headline metric."""
    importance: PermutationImportance | None = None
    changed: int | None = None
    """How many of the censored labels a clearance changed. None if no controller could."""

    @property
    def plug_in(self) -> PlugIn:
        return self.host.plug_in

    @property
    def asked(self) -> int:
        return int(self.status_counts.sum())

    @property
    def seconds_per_question(self) -> float | None:
        return self.host.seconds / self.asked if self.asked else None

    def estimates(self) -> dict[str, Estimate]:
        """Each metric with its interval. All are None if it is disqualified or never answered."""
        never_answered = self.asked and not self.status_counts[ANSWERED]
        if self.host.disqualified or never_answered:
            withheld = Estimate(value=None, low=None, high=None)
            return dict.fromkeys(self.metrics.values(), withheld)
        return self.metrics.estimates()

    def curves(self) -> Curves:
        """What its figures are drawn from. There is nothing if it is disqualified."""
        return {} if self.host.disqualified else self.metrics.curves()


class PendingAnswers:
    """Puts one run's questions to a predictor, and scores and teaches it as the labels mature.

    `block_of` gives the block in which flights are resampled, from the times at which they start.
    With a `keeper`, the answers are also stored. With a `background` thread, a predictor that
    suits it answers there, from `receive` until `release`.
    """

    def __init__(
        self,
        totals: PredictorTotals,
        task: Task,
        selection: Selection,
        block_of: Callable[[Array], Array],
        keeper: AnswerKeeper | None,
        own_metrics: Sequence[MetricQuestions] = (),
        background: Executor | None = None,
    ) -> None:
        self._background = background if totals.host.suits_background else None
        self._answering: Future[None] | None = None
        self._own_metrics = own_metrics
        self.inputs = totals.inputs
        self._totals = totals
        self._task = task
        self._selection = selection
        self._block_of = block_of
        self._keeper = keeper
        self._count = task.counter()
        self._answers = failed_answers(task, 0)
        needs_questions_later = totals.host.learns or totals.importance
        self._questions = HeldQuestions() if needs_questions_later else None

    def receive(self, questions: Questions) -> None:
        if len(questions) and self._background:
            self._answering = self._background.submit(self._ask, questions)
        elif len(questions):
            self._ask(questions)
        if self._questions:
            self._questions.add(questions)

    def release(self, matured: Matured) -> Iterator[Rows]:
        if self._answering:
            self._answering.result()
        answers = take(self._answers, matured.is_mature)
        self._answers = take(self._answers, ~matured.is_mature)
        is_censored = (answers["status"] == ANSWERED) & ~matured.labels["known"]
        answers["status"][is_censored] = CENSORED
        if "changed" in matured.labels:
            changed = int((is_censored & matured.labels["changed"]).sum())
            self._totals.changed = (self._totals.changed or 0) + changed
        self._score(matured, answers)
        if self._questions:
            self._teach(matured, self._questions.take_labelled(matured))
        if self._keeper:
            yield from self._keeper.keep(matured, answers)

    def _ask(self, questions: Questions) -> None:
        self._answers = concat([self._answers, self._totals.host.ask(questions)])

    def _score(self, matured: Matured, answers: Table) -> None:
        totals = self._totals
        store = matured.store
        totals.status_counts += np.bincount(answers["status"], minlength=len(STATUSES))
        headline_statuses = answers["status"][self._task.in_headline(matured.asked)]
        totals.headline_abstentions += int((headline_statuses == ABSTAINED).sum())

        flight_blocks = self._block_of(store.flights["start_s"])
        is_tested = self._selection.includes(store)
        totals.metrics.add(flight_blocks[is_tested], take(matured.exposure, is_tested))

        is_scored = answers["status"] == ANSWERED
        asked = take(matured.asked, is_scored)
        counts = self._count(asked, take(matured.labels, is_scored), take(answers, is_scored))
        blocks = flight_blocks[store.flight_rows(asked["flight"])]
        totals.metrics.add(blocks, counts)
        if is_scored.any():
            for own in self._own_metrics:
                totals.metrics.add_own(blocks, own.metric, own.count(matured, answers, is_scored))

    def _teach(self, matured: Matured, labelled: Questions) -> None:
        if not len(labelled):
            return
        known = matured.labels["known"]
        labels = matured.labels["value"][known]
        if self._totals.importance:
            rows = np.flatnonzero(self._task.in_headline(matured.asked)[known])
            self._totals.importance.keep(labelled.take(rows), labels[rows])
        self._totals.host.teach(labelled, self._task.decode(labels))
