"""Turn what a plug-in returns into a table of answers, by the rules of its task.

The table has each of the task's `answer_shapes`, and a `status`.
"""

from typing import Any

import numpy as np

from atmsim.api import Answers
from atmsim.tasks.base import LARGEST_ANSWER, Task
from atmsim.tasks.columns import Table, take

STATUSES = ("answered", "abstained", "failed", "censored")
ANSWERED, ABSTAINED, FAILED, CENSORED = range(len(STATUSES))

_LONGEST_QUOTE = 80


class MalformedAnswersError(Exception):
    """Answers whose form is wrong as a whole, so that none of them can be used."""


def failed_answers(task: Task, size: int) -> Table:
    """The table for questions that got no answer."""
    answers = {name: np.full((size, *shape), np.nan) for name, shape in task.answer_shapes.items()}
    return answers | {"status": np.full(size, FAILED)}


def read_answers(task: Task, returned: Any, size: int) -> tuple[Table, str | None]:
    """The table of answers to `size` questions, and what is wrong with the first bad one."""
    if not isinstance(returned, Answers):
        returned = Answers(returned)
    given = _given_parts(task, returned, size)
    abstains = given.pop("abstain", np.zeros(size)).astype(bool)

    other_axes = tuple(range(1, given["value"].ndim))
    is_usable = (abs(given["value"]) < LARGEST_ANSWER).all(axis=other_axes)
    is_bad = ~is_usable & ~abstains
    problem = None
    if is_bad.any():
        first_bad = np.asarray(returned.value)[is_bad.argmax()]
        quote = " ".join(str(first_bad).split())[:_LONGEST_QUOTE]
        problem = f"answered {quote}; an answer must be {task.expected}"
    for has_fault, fault in task.faults(given):
        if problem is None and (has_fault & ~abstains).any():
            problem = fault
        is_bad |= has_fault & ~abstains

    answers = failed_answers(task, size)
    is_answered = ~is_bad & ~abstains
    for name, values in task.shortlist(take(given, is_answered)).items():
        answers[name][is_answered] = values
    answers["status"][is_answered] = ANSWERED
    answers["status"][abstains] = ABSTAINED
    return answers, problem


def are_alike(one: Table, other: Table, task: Task) -> bool:
    """Whether two tables of answers are the same, but for rounding."""
    for part, values in one.items():
        # Nearly always they are the very same, which is far quicker to see.
        if values.tobytes() == other[part].tobytes():
            continue
        tolerance = task.tolerance_of(part)
        if not np.allclose(values, other[part], rtol=0, atol=tolerance, equal_nan=True):
            return False
    return True


def _given_parts(task: Task, returned: Answers, size: int) -> Table:
    """The parts that are not None, as floats of the right shapes."""
    shapes = {**task.answer_shapes, "abstain": ()}
    given = {"value": task.encode(returned.value)}
    for name, part in vars(returned).items():
        if name == "value" or part is None:
            continue
        if name not in shapes:
            raise MalformedAnswersError(f"gave `{name}`, which the {task.name} task does not take")
        given[name] = np.array(part, float)
    alternatives = [values for name, values in given.items() if name in task.alternative_parts]
    for name, values in given.items():
        shape = (size, *shapes[name])
        if name in task.alternative_parts:  # All have as many as the first.
            shape = (size, alternatives[0].shape[1], *shape[2:])
        if values.shape != shape:
            problem = f"answered with {name} of shape {values.shape}, not {shape}"
            raise MalformedAnswersError(problem)
    return given
