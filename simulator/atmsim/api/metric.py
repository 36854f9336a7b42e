"""What a metric of one's own must provide. It needs no base class."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import ArrayLike, NDArray

from atmsim.api.questions import Questions


class Metric(Protocol):
    """Any class with a `task`, a `name` and a `measure` method. Its score is the mean of that.

    >>> import atmsim
    >>> class TooEarly:
    ...     task = "approach"
    ...     name = "too_early"
    ...
    ...     def measure(self, questions, answers, labels):
    ...         return answers["value"] < labels - 60
    >>> options = {"predictors": "approach.nominal", "duration": "2h"}
    >>> result = atmsim.run("eastflow", metrics=TooEarly, **options)
    >>> value, low, high = result.scores.filter(metric="too_early")["value", "low", "high"].row(0)
    >>> 0 <= low < value < high <= 1
    True

    It says what its questions hold with the attributes of a `Predictor`. For a score that is not a
    mean, it may have a method `finish`, which takes the mean of each column of `measure`.
    """

    @property
    def task(self) -> str:
        """One of approach, trajectory, phase and conflict."""

    @property
    def name(self) -> str:
        """Its name in the scores."""

    def measure(
        self, questions: Questions, answers: Mapping[str, NDArray[Any]], labels: NDArray[Any]
    ) -> ArrayLike:
        """A number for each answered question, or with `finish` a row of them. NaN leaves it out.

        `answers` has `value` and each other part that the task takes, as NaN if it was not given.
        """
