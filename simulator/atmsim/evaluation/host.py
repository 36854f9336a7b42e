"""Call one plug-in, check what comes back, and keep its failures to itself."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from atmsim.api import Learner, Questions
from atmsim.compiled import Array
from atmsim.errors import describe_error
from atmsim.evaluation.answers import (
    MalformedAnswersError,
    are_alike,
    failed_answers,
    read_answers,
)
from atmsim.evaluation.registry import PlugIn
from atmsim.progress import waiting_for
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat, take

RANDOMNESS_ADVICE = (
    "If it draws random numbers, that randomness may be the cause: "
    "seed each draw from the question's own columns"
)
_DIFFERS_WHEN_ALONE = (
    "declares itself stateless, but answers a question differently when it is asked alone. "
    "A batch holds later reports, so its scores are withheld. "
    f"{RANDOMNESS_ADVICE}, or set `stateless = False`"
)
_Result = TypeVar("_Result")
_log = logging.getLogger("atmsim")


class Host:
    """Runs one plug-in. With `batch`, a stateless one gets a whole slice's questions a call."""

    def __init__(self, plug_in: PlugIn, task: Task, batch: bool) -> None:
        self.plug_in = plug_in
        self.task = task
        is_online = bool(getattr(plug_in.predictor, "online", True))
        self.learns = is_online and isinstance(plug_in.predictor, Learner)
        self.error: str | None = None
        """The first thing that went wrong."""
        self.disqualified = False
        """True once it is no longer asked, and its scores are withheld."""
        self.seconds = 0.0
        """The time that it has spent answering."""
        self._batch = batch and plug_in.stateless
        self.suits_background = (
            self._batch and not self.learns and bool(plug_in.trained_on) and plug_in.is_built_in
        )
        """Whether another thread should ask it: a trained model spends its time in compiled code.

        A user's plug-in is always called from the thread that started the run.
        """
        self._generator = np.random.default_rng(0)
        if plug_in.training_error:
            self._disqualify(plug_in.training_error)

    def ask(self, questions: Questions) -> Table:
        """The table of answers to questions that are in order of time."""
        if self.disqualified:
            return failed_answers(self.task, len(questions))
        answers = self.call(questions) if self._batch else None
        if answers is None:
            # This also confines a batch's failure to the instants that cause it.
            return self._ask_each_instant(questions)
        problem = self._batch_problem(questions, answers)
        if problem:
            self._disqualify(problem)
            return failed_answers(self.task, len(questions))
        return answers

    def call(self, questions: Questions) -> Table | None:
        """Call `predict` once, with all of the questions. None if it failed as a whole."""
        return self._call(questions, np.arange(len(questions)))

    def teach(self, questions: Questions, labels: Array) -> None:
        """Give an online learner some labels that have matured."""
        predictor = self.plug_in.predictor
        if self.learns and not self.disqualified:
            assert isinstance(predictor, Learner)
            self._guarded(lambda: predictor.learn(questions, labels))

    def _ask_each_instant(self, questions: Questions) -> Table:
        starts = np.flatnonzero(np.diff(questions["time_s"])) + 1
        instants = np.split(np.arange(len(questions)), starts)
        return concat([self._answers(questions, rows) for rows in instants])

    def _answers(self, questions: Questions, rows: Array, is_timed: bool = True) -> Table:
        return self._call(questions, rows, is_timed) or failed_answers(self.task, len(rows))

    def _call(self, questions: Questions, rows: Array, is_timed: bool = True) -> Table | None:
        own_copy = questions.take(rows)

        def predict() -> Table:
            started_s = time.perf_counter()
            returned = self.plug_in.predictor.predict(own_copy)
            if is_timed:
                self.seconds += time.perf_counter() - started_s
            answers, problem = read_answers(self.task, returned, len(rows))
            if problem:
                self._report(problem)
            return answers

        return self._guarded(predict)

    def _batch_problem(self, questions: Questions, answers: Table) -> str | None:
        """Ask two questions again, alone: the first, which has most future, and a random one."""
        random_row = int(self._generator.integers(len(questions), size=1)[0])
        for row in {0, random_row}:
            rows = np.array([row])
            alone = self._answers(questions, rows, is_timed=False)
            if are_alike(alone, take(answers, rows), self.task):
                continue
            return _DIFFERS_WHEN_ALONE
        return None

    def _guarded(self, action: Callable[[], _Result]) -> _Result | None:
        """Whatever goes wrong in `action` is noted as the plug-in's error, and goes no further."""
        try:
            with waiting_for(self.plug_in.label):
                return action()
        except MalformedAnswersError as error:
            self._report(str(error))
        except (Exception, SystemExit) as error:
            self._report(describe_error(error))
        return None

    def _disqualify(self, problem: str) -> None:
        self.disqualified = True
        self.error = None
        self._report(problem)

    def _report(self, problem: str) -> None:
        if self.error is None:
            self.error = problem
            _log.error("predictor %s failed: %s", self.plug_in.label, problem)
