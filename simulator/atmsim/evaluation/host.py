"""Call one plug-in, check what comes back, and keep its failures to itself."""

import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from atmsim.api import Answers, Learner, Questions
from atmsim.compiled import Array
from atmsim.evaluation.registry import PlugIn, describe_error
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, concat, take

ANSWERED, ABSTAINED, FAILED, CENSORED = range(4)
STATUSES = ("answered", "abstained", "failed", "censored")

_ASKED_AGAIN = 2
_LARGEST_ANSWER = 1e15  # Squares and sums of anything larger could overflow.
_log = logging.getLogger("atmsim")


class _ContractError(Exception):
    """An answer of the wrong form."""


class Host:
    def __init__(self, plug_in: PlugIn, task: Task, batch: bool) -> None:
        self.plug_in, self._task, self._batch = plug_in, task, batch and plug_in.stateless
        self.learns = isinstance(plug_in.predictor, Learner)
        self.error: str | None = None
        """The first one."""
        self.disqualified = False
        self.seconds = 0.0
        self._sampler = np.random.default_rng(0)
        if plug_in.training_error:
            self.disqualified = True
            self._report(plug_in.training_error)

    def ask(self, questions: Questions) -> Table:
        """`value`, `low`, `high` and `status` for questions that are in order of time."""
        if self.disqualified:
            return self.failed(len(questions))
        rows = np.arange(len(questions))
        if self._batch and (answers := self._call(questions, rows)) is not None:
            if self._agrees_when_alone(questions, answers):
                return answers
            self.disqualified = True
            self.error = None
            self._report(
                "declares itself stateless, but answers a question differently when it is asked "
                "alone. A batch holds later reports, so its scores are withheld"
            )
            return self.failed(len(questions))
        # This also confines a batch's failure to the instants that cause it.
        instants = np.split(rows, np.flatnonzero(np.diff(questions["time_s"])) + 1)
        return concat([self._call(questions, each) or self.failed(len(each)) for each in instants])

    def call(self, questions: Questions) -> Table | None:
        """One call, with no second thoughts. None if it failed as a whole."""
        return self._call(questions, np.arange(len(questions)))

    def teach(self, questions: Questions, labels: Array) -> None:
        predictor = self.plug_in.predictor
        if isinstance(predictor, Learner) and not self.disqualified:
            self._guarded(lambda: predictor.learn(questions, labels))

    def _call(self, questions: Questions, rows: Array, timed: bool = True) -> Table | None:
        own_copy = questions.take(rows)

        def predict() -> Table:
            started = time.perf_counter()
            returned = self.plug_in.predictor.predict(own_copy)
            self.seconds += (time.perf_counter() - started) * timed
            return self._checked(returned, len(rows))

        answers: Table | None = self._guarded(predict)
        return answers

    def _guarded(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except _ContractError as error:
            self._report(str(error))
        except (Exception, SystemExit) as error:
            self._report(describe_error(error))
        return None

    def _report(self, problem: str) -> None:
        if self.error is None:
            self.error = problem
            _log.error("predictor %s failed: %s", self.plug_in.label, problem)

    def _checked(self, returned: Any, size: int) -> Table:
        given = returned if isinstance(returned, Answers) else Answers(returned)
        if (given.low is None) != (given.high is None):
            raise _ContractError("gave only one of `low` and `high`")
        parts = {
            "value": self._task.encode(given.value),
            "low": np.full(size, np.nan) if given.low is None else np.array(given.low, float),
            "high": np.full(size, np.nan) if given.high is None else np.array(given.high, float),
            "abstain": np.zeros(size, bool)
            if given.abstain is None
            else np.array(given.abstain, bool),
        }
        if self._task.answer_shape:
            no_region = np.full((size, *self._task.answer_shape), np.nan)
            parts["region"] = no_region if given.region is None else np.array(given.region, float)
        elif given.region is not None:
            raise _ContractError("gave a `region`, which only a trajectory has")
        for name, values in parts.items():
            shape = (size, *self._task.answer_shape) if name in ("value", "region") else (size,)
            if values.shape != shape:
                raise _ContractError(f"answered with {name} of shape {values.shape}, not {shape}")
        abstains = parts.pop("abstain")
        is_bad = (
            ~(abs(parts["value"]) < _LARGEST_ANSWER).all(axis=tuple(range(1, parts["value"].ndim)))
            & ~abstains
        )
        if is_bad.any():
            shown = " ".join(str(np.asarray(given.value)[is_bad.argmax()]).split())[:80]
            self._report(f"answered {shown}; an answer must be {self._task.expected}")
        if given.low is not None:
            is_interval = (
                (parts["low"] <= parts["high"])
                & np.isfinite(parts["low"])
                & np.isfinite(parts["high"])
            )
            if (~is_interval & ~abstains & ~is_bad).any():
                self._report("answered with `low` above `high`, or with one that is not finite")
            is_bad |= ~is_interval & ~abstains
        if given.region is not None:
            sizes = parts["region"]
            is_ellipse = (abs(sizes) < _LARGEST_ANSWER).all(axis=(1, 2)) & (sizes[..., :2] > 0).all(
                axis=(1, 2)
            )
            if (~is_ellipse & ~abstains & ~is_bad).any():
                self._report(
                    "answered with a `region` that is not finite, or has an axis of 0 or less"
                )
            is_bad |= ~is_ellipse & ~abstains
        for values in parts.values():
            values[is_bad | abstains] = np.nan
        return parts | {"status": np.where(is_bad, FAILED, np.where(abstains, ABSTAINED, ANSWERED))}

    def failed(self, size: int) -> Table:
        nothing = np.full(size, np.nan)
        value = np.full((size, *self._task.answer_shape), np.nan)
        parts = {"value": value, "low": nothing, "high": nothing, "status": np.full(size, FAILED)}
        return parts | ({"region": value} if self._task.answer_shape else {})

    def _agrees_when_alone(self, questions: Questions, answers: Table) -> bool:
        """Ask a few again: the first, which has most future in the batch, and random ones."""
        for row in {0, *self._sampler.integers(len(questions), size=_ASKED_AGAIN - 1).tolist()}:
            rows = np.array([row])
            alone = self._call(questions, rows, timed=False) or self.failed(1)
            batched = take(answers, rows)
            if not are_alike(alone, batched, self._task):
                return False
        return True


def are_alike(one: Table, other: Table, task: Task) -> bool:
    return all(
        np.allclose(one[part], other[part], 0, task.tolerance, equal_nan=True) for part in one
    )
