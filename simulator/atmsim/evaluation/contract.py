"""The rules that a plug-in must keep, as checks that can be run."""

import copy
import logging
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from atmsim.api import FineTunable, Questions, Storable, Trainable
from atmsim.api.questions import PARTS
from atmsim.compiled import Array
from atmsim.errors import describe_error
from atmsim.evaluation.answers import are_alike
from atmsim.evaluation.host import RANDOMNESS_ADVICE, Host
from atmsim.evaluation.registry import PlugIn
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, take

_MOST_QUESTIONS = 600
_ONE_REPORT_QUESTIONS = 20


class Finding(NamedTuple):
    """The outcome of one check. `problem` is None if it passed."""

    check: str
    problem: str | None


class BreachError(Exception):
    """A plug-in broke a rule. The message says how."""


def check_contract(
    plug_in: PlugIn, task: Task, questions: Questions, labels: Array, fresh: Callable[[], Any]
) -> list[Finding]:
    """Each check starts from a copy of the plug-in as it is now. `fresh` makes an untrained one."""
    earliest = np.argsort(questions["time_s"], kind="stable")[:_MOST_QUESTIONS]
    checks = _Checks(plug_in, task, questions.take(earliest), fresh)
    chosen: dict[str, Callable[[], object]] = {
        "shapes and finite values": checks.reference,
        "determinism": checks.determinism,
        "order invariance": checks.order,
        "subset invariance": checks.subset,
        "untouched inputs": checks.untouched_inputs,
        "an empty batch": checks.empty_batch,
        "a one-report track": checks.one_report,
        "save and load": checks.save_and_load,
        "fine-tuning": lambda: checks.fine_tuning(questions, labels),
    }
    if not plug_in.stateless:
        del chosen["subset invariance"]
    if not isinstance(plug_in.predictor, Trainable | Storable):
        del chosen["save and load"]
    if not plug_in.can_fine_tune:
        del chosen["fine-tuning"]
    return run_checks(chosen)


def run_checks(checks: Mapping[str, Callable[[], object]]) -> list[Finding]:
    """Call each check, which raises BreachError if the plug-in fails it."""
    log = logging.getLogger("atmsim")
    log.disabled = True  # The findings say it all.
    try:
        return [Finding(name, _problem(check)) for name, check in checks.items()]
    finally:
        log.disabled = False


def _problem(check: Callable[[], object]) -> str | None:
    try:
        check()
    except BreachError as breach:
        return str(breach)
    except Exception as error:
        return describe_error(error)
    return None


class _Checks:
    """One method for each rule, which raises BreachError if the plug-in breaks it."""

    def __init__(
        self, plug_in: PlugIn, task: Task, questions: Questions, fresh: Callable[[], Any]
    ) -> None:
        self._plug_in = plug_in
        self._task = task
        self._questions = questions
        self._fresh = fresh
        self._generator = np.random.default_rng(0)

    def reference(self) -> Table:
        return self._answers(self._questions)

    def determinism(self) -> None:
        problem = f"answered differently the second time. {RANDOMNESS_ADVICE}"
        self._require_same(self.reference(), self.reference(), problem)

    def order(self) -> None:
        """One that keeps state still gets its instants in order."""
        shuffled = self._generator.permutation(len(self._questions))
        if not self._plug_in.stateless:
            shuffled = shuffled[np.argsort(self._questions["time_s"][shuffled], kind="stable")]
        answers = self._answers(self._questions.take(shuffled))
        problem = f"its answers depend on the order of the rows. {RANDOMNESS_ADVICE}"
        self._require_same(answers, take(self.reference(), shuffled), problem)

    def subset(self) -> None:
        whole = self.reference()
        size = len(self._questions)
        subsets = [np.arange(size // 3), np.arange(0, size, 7), np.array([0]), np.array([size - 1])]
        problem = "it is declared stateless, but an answer depends on the other rows"
        for rows in subsets:
            answers = self._answers(self._questions.take(rows))
            self._require_same(answers, take(whole, rows), problem)

    def untouched_inputs(self) -> None:
        times_s = self._questions["time_s"]
        given = self._questions.take(times_s == times_s[-1])
        kept = self._questions.take(times_s == times_s[-1])
        copy.deepcopy(self._plug_in.predictor).predict(given)
        for part in PARTS:
            for name, before in getattr(kept, part).items():
                after = getattr(given, part).get(name)
                if not np.array_equal(before, after, equal_nan=before.dtype.kind == "f"):
                    raise BreachError(f"it changed {part}[{name!r}]")

    def empty_batch(self) -> None:
        self._answers(self._questions.take(np.arange(0)))

    def one_report(self) -> None:
        """A flight that has only just appeared, and is alone."""
        questions = self._questions.take(np.arange(_ONE_REPORT_QUESTIONS))
        for values in questions.history.values():
            values[:, :-1] = np.nan
        for others in (questions.traffic, questions.traffic_history, questions.arrivals):
            for values in others.values():
                values[:] = "" if values.dtype == object else np.nan
        self._answers(questions)

    def save_and_load(self) -> None:
        trained = self._plug_in.predictor
        if not isinstance(trained, Storable):
            raise BreachError(
                "it has `fit` but no `save` and `load`, so it is trained again for every run"
            )
        answers = self._answers(self._questions, self._reloaded(trained))
        self._require_same(answers, self.reference(), "answered differently once loaded")

    def fine_tuning(self, questions: Questions, labels: Array) -> None:
        """It starts from a loaded model, as `atmsim train MODEL` does, and is saved again."""
        trained = self._plug_in.predictor
        tuned = self._reloaded(trained) if isinstance(trained, Storable) else copy.deepcopy(trained)
        assert isinstance(tuned, FineTunable)
        tuned.fine_tune(questions.take(np.arange(len(questions))), labels.copy())
        answers = self._answers(self._questions, copy.deepcopy(tuned))
        if isinstance(tuned, Storable):
            loaded = self._answers(self._questions, self._reloaded(tuned))
            self._require_same(loaded, answers, "what it gained is lost in saving and loading")

    def _reloaded(self, predictor: Storable) -> Any:
        loaded = self._fresh()
        with tempfile.TemporaryDirectory() as folder:
            predictor.save(Path(folder))
            loaded.load(Path(folder))
        return loaded

    def _answers(self, questions: Questions, predictor: Any = None) -> Table:
        if predictor is None:
            predictor = copy.deepcopy(self._plug_in.predictor)
        host = Host(replace(self._plug_in, predictor=predictor), self._task, batch=True)
        in_one_call = self._plug_in.stateless or not len(questions)
        answers = host.call(questions) if in_one_call else host.ask(questions)
        if host.error or answers is None:
            raise BreachError(host.error)
        return answers

    def _require_same(self, one: Table, other: Table, problem: str) -> None:
        if not are_alike(one, other, self._task):
            raise BreachError(problem)
