"""The plug-in contract, as checks that can be run."""

import copy
import logging
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from atmsim.api import Questions, Storable, Trainable
from atmsim.api.questions import PARTS
from atmsim.evaluation.answers import are_alike
from atmsim.evaluation.host import Host
from atmsim.evaluation.registry import PlugIn, describe_error
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, take

_MOST_QUESTIONS = 600


class Finding(NamedTuple):
    check: str
    problem: str | None


class _BreachError(Exception):
    pass


def check_contract(
    plug_in: PlugIn, task: Task, questions: Questions, fresh: Callable[[], Any]
) -> list[Finding]:
    """Each check starts from a copy of the plug-in as it is now. `fresh` makes an untrained one."""
    questions = questions.take(np.argsort(questions["time_s"], kind="stable")[:_MOST_QUESTIONS])
    checks = _Checks(plug_in, task, questions, fresh)
    chosen = {
        "shapes and finite values": checks.reference,
        "determinism": checks.determinism,
        "order invariance": checks.order,
        "subset invariance": checks.subset if plug_in.stateless else None,
        "untouched inputs": checks.untouched_inputs,
        "an empty batch": checks.empty_batch,
        "a one-report track": checks.one_report,
        "save and load": checks.save_and_load
        if isinstance(plug_in.predictor, Trainable | Storable)
        else None,
    }
    findings, log = [], logging.getLogger("atmsim")
    log.disabled = True  # The findings say it all.
    try:
        for name, check in chosen.items():
            if check:
                findings.append(Finding(name, _problem(check)))
    finally:
        log.disabled = False
    return findings


def _problem(check: Callable[[], object]) -> str | None:
    try:
        check()
    except _BreachError as breach:
        return str(breach)
    except Exception as error:
        return describe_error(error)
    return None


class _Checks:
    def __init__(
        self, plug_in: PlugIn, task: Task, questions: Questions, fresh: Callable[[], Any]
    ) -> None:
        self._plug_in, self._task, self._questions, self._fresh = plug_in, task, questions, fresh
        self._generator = np.random.default_rng(0)

    def reference(self) -> Table:
        return self._answers(self._questions)

    def determinism(self) -> None:
        self._require_same(
            self.reference(), self.reference(), "answered differently the second time"
        )

    def order(self) -> None:
        """One that keeps state still gets its instants in order."""
        shuffled = self._generator.permutation(len(self._questions))
        if not self._plug_in.stateless:
            shuffled = shuffled[np.argsort(self._questions["time_s"][shuffled], kind="stable")]
        answers = self._answers(self._questions.take(shuffled))
        self._require_same(
            answers, take(self.reference(), shuffled), "its answers depend on the order of the rows"
        )

    def subset(self) -> None:
        whole, size = self.reference(), len(self._questions)
        for rows in (
            np.arange(size // 3),
            np.arange(0, size, 7),
            np.array([0]),
            np.array([size - 1]),
        ):
            problem = "it is declared stateless, but an answer depends on the other rows"
            self._require_same(
                self._answers(self._questions.take(rows)), take(whole, rows), problem
            )

    def untouched_inputs(self) -> None:
        rows = np.flatnonzero(self._questions["time_s"] == self._questions["time_s"][-1])
        given, kept = self._questions.take(rows), self._questions.take(rows)
        copy.deepcopy(self._plug_in.predictor).predict(given)
        for part in PARTS:
            for name, values in getattr(kept, part).items():
                if not np.array_equal(
                    values, getattr(given, part).get(name), equal_nan=values.dtype.kind == "f"
                ):
                    raise _BreachError(f"it changed {part}[{name!r}]")

    def empty_batch(self) -> None:
        self._answers(self._questions.take(np.arange(0)))

    def one_report(self) -> None:
        """A flight that has only just appeared, and is alone."""
        questions = self._questions.take(np.arange(20))
        for values in questions.history.values():
            values[:, :-1] = np.nan
        for values in (*questions.traffic.values(), *questions.arrivals.values()):
            values[:] = "" if values.dtype == object else np.nan
        self._answers(questions)

    def save_and_load(self) -> None:
        trained, loaded = self._plug_in.predictor, self._fresh()
        if not isinstance(trained, Storable):
            raise _BreachError(
                "it has `fit` but no `save` and `load`, so it is trained again for every run"
            )
        with tempfile.TemporaryDirectory() as folder:
            trained.save(Path(folder))
            loaded.load(Path(folder))
        self._require_same(
            self._answers(self._questions, loaded),
            self.reference(),
            "answered differently once loaded",
        )

    def _answers(self, questions: Questions, predictor: Any = None) -> Table:
        plug_in = replace(
            self._plug_in, predictor=predictor or copy.deepcopy(self._plug_in.predictor)
        )
        host = Host(plug_in, self._task, batch=True)
        answers = (
            host.call(questions) if plug_in.stateless or not len(questions) else host.ask(questions)
        )
        if host.error or answers is None:
            raise _BreachError(host.error)
        return answers

    def _require_same(self, one: Table, other: Table, problem: str) -> None:
        if not are_alike(one, other, self._task):
            raise _BreachError(problem)
