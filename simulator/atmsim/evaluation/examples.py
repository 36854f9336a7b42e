"""Labelled questions from one run, for a training set or for `atmsim.samples`."""

from collections.abc import Callable

from atmsim.api import Questions
from atmsim.compiled import Array
from atmsim.evaluation.open_questions import HeldQuestions, Matured, Rows
from atmsim.tasks.base import Task
from atmsim.tasks.inputs import Inputs

Batch = tuple[Questions, Array]
"""Questions, and their labels in the form in which a plug-in answers."""


class PendingExamples:
    """Holds one run's questions, and hands them to `keep` with their labels when those mature."""

    def __init__(
        self, keep: Callable[[Questions, Array], None], task: Task, inputs: Inputs
    ) -> None:
        self.inputs = inputs
        self._keep = keep
        self._task = task
        self._questions = HeldQuestions()

    def receive(self, questions: Questions) -> None:
        self._questions.add(questions)

    def release(self, matured: Matured) -> list[Rows]:
        questions = self._questions.take_labelled(matured)
        if len(questions):
            labels = matured.labels["value"][matured.labels["known"]]
            self._keep(questions, self._task.decode(labels))
        return []
