"""What a predictor must provide, and what it may. It needs no base class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from atmsim.api.questions import Questions

_LIKELIEST_PATH: Any = object()  # Stands for a `value` that was left out.


@dataclass(frozen=True)
class Answers:
    """Answers with more than a value. Each part has a row for each question.

    Here are two approach times with their intervals, and a third question that is declined:

    >>> answers = Answers(
    ...     value=[600, 900, 0],
    ...     low=[550, 780, 0],
    ...     high=[700, 1100, 0],
    ...     abstain=[False, False, True],
    ... )
    >>> answers.region is None
    True

    A trajectory may have several possible futures. Here one flight, at one horizon, goes either
    east or north. `value` then becomes the likeliest path:

    >>> east = [[9000, 0, 3000]]
    >>> north = [[0, 9000, 3000]]
    >>> Answers(paths=[[east, north]], weights=[[0.3, 0.7]]).value.tolist()
    [[[0.0, 9000.0, 3000.0]]]
    """

    value: ArrayLike = _LIKELIEST_PATH
    """The answer itself. It is left out with `paths`."""
    low: ArrayLike | None = None
    """The 10 % quantile of an approach time."""
    high: ArrayLike | None = None
    """The 90 % quantile of an approach time."""
    abstain: ArrayLike | None = None
    """True where the plug-in declines to answer. Its value there is not read."""
    region: ArrayLike | None = None
    """An ellipse around each horizontal position of a trajectory, which should hold 90 % of them.

    Of shape (n, horizons, 3): a semi-axis in metres, the one across it, and the first one's
    direction in degrees clockwise from the y axis.
    """
    paths: ArrayLike | None = None
    """K possible trajectories, of shape (n, K, horizons, 3). The five likeliest are scored."""
    weights: ArrayLike | None = None
    """With `paths`: the chance of each, of shape (n, K). A row sums to 1."""
    spreads: ArrayLike | None = None
    """Optionally, a normal distribution around each horizontal position of each of the `paths`.

    Of shape (n, K, horizons, 3): its standard deviations along two axes, in metres, and the first
    one's direction, as in `region`.
    """

    def __post_init__(self) -> None:
        if self.paths is not None:
            likeliest = _likeliest_path(self.paths, self.weights)
            if self.value is _LIKELIEST_PATH:
                object.__setattr__(self, "value", likeliest)
        elif self.weights is not None or self.spreads is not None:
            raise ValueError("`weights` and `spreads` describe `paths`, which are missing")
        elif self.value is _LIKELIEST_PATH:
            raise TypeError("Answers needs a `value`, or `paths` and `weights`")


def _likeliest_path(paths: ArrayLike, weights: ArrayLike | None) -> NDArray[np.float64]:
    """Of paths with equal weights, it is the first."""
    if weights is None:
        raise ValueError("`paths` need `weights`, the chance of each")
    paths = np.asarray(paths, float)
    weights = np.asarray(weights, float)
    if paths.ndim != 4 or not paths.shape[1]:
        raise ValueError(
            f"`paths` have the shape {paths.shape}, not (n, K, horizons, 3) with K > 0"
        )
    if weights.shape != paths.shape[:2]:
        raise ValueError(f"`weights` have the shape {weights.shape}, not {paths.shape[:2]}")
    return np.asarray(paths[np.arange(len(paths)), weights.argmax(axis=1)])


class Predictor(Protocol):
    """Any class with a `task` and a `predict` method.

    >>> import atmsim, tempfile
    >>> class SteadySpeed:
    ...     task = "approach"
    ...     stateless = True
    ...     columns = ("route_to_go_m", "groundspeed_mps")
    ...
    ...     def predict(self, questions):
    ...         return questions["route_to_go_m"] / (0.8 * questions["groundspeed_mps"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = atmsim.run(
    ...         "eastflow", predictors=[SteadySpeed], duration="1h", tables="none", out=folder
    ...     )
    >>> sorted(result.leaderboard["predictor"])
    ['approach.SteadySpeed', 'approach.nominal']

    It may also declare the attributes below. Each length or count is 0 by default, and is at most
    2,000.

    Attributes:
        name: Its name in the scores. By default it is `TASK.Class`.
        stateless: If true, one call may hold up to 15 minutes of questions. By default it is
            called once for each instant, in order of time.
        columns: The columns that it needs, which it gets with `time_s` and `flight_id`. A source
            that lacks one is refused before the run. By default it gets all that the source has.
        optional_columns: More columns, which are NaN or empty where the source lacks them.
        history_length: The number of the flight's last reports in `Questions.history`.
        history_step_s: If set, the history has the latest report at each such step back in time,
            whatever the sensor's period.
        history_columns: The columns of the history. By default it has all but a recorder's.
        traffic_count: The number of the nearest other flights in `Questions.traffic`.
        traffic_columns: The columns of those flights. By default it has all.
        traffic_history_length: The number of each such flight's last reports in
            `Questions.traffic_history`. This times `traffic_count` is at most 10,000.
        route_length: The number of the planned route's next points in `Questions.route`.
        arrival_count: The number of the last flights to enter in `Questions.arrivals`.
        trained: If true, its `fit` is not called.
        online: If false, its `learn` is not called.
    """

    @property
    def task(self) -> str:
        """One of approach, trajectory, phase and conflict."""

    def predict(self, questions: Questions) -> Answers | ArrayLike:
        """Answer n questions, in the form that the task takes.

        Tasks:
            approach: The seconds from the question's time until landing, in the shape (n,).
            trajectory: x, y and altitude in metres, in the shape (n, horizons, 3). Or `Answers`
                with `paths`.
            phase: `takeoff`, `climb`, `cruise`, `descent` or `landing`, in the shape (n,).
            conflict: The probability of a zone entry within the look-ahead, in the shape (n,).
        """


@runtime_checkable
class Learner(Protocol):
    """A predictor that goes on learning while it is scored, unless its `online` is False.

    >>> class RunningMean:
    ...     task = "approach"
    ...     total_s = 0.0
    ...     count = 0
    ...
    ...     def predict(self, questions):
    ...         return [self.total_s / max(self.count, 1)] * len(questions)
    ...
    ...     def learn(self, questions, labels):
    ...         self.total_s += labels.sum()
    ...         self.count += len(labels)
    >>> isinstance(RunningMean(), Learner), isinstance(RunningMean(), Trainable)
    (True, False)
    """

    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Called at least each 15 simulated minutes, with the labels that have become known."""


@runtime_checkable
class Trainable(Protocol):
    """A predictor that is trained before it is scored."""

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Called once, before the run, on separate traffic; not if `trained` is already true."""


@runtime_checkable
class FineTunable(Protocol):
    """A predictor that can be trained further, usually on a little real traffic after simulation.

    >>> class Mean:
    ...     task = "approach"
    ...
    ...     def predict(self, questions):
    ...         return [self.mean_s] * len(questions)
    ...
    ...     def fit(self, questions, labels):
    ...         self.mean_s = labels.mean()
    ...
    ...     def fine_tune(self, questions, labels):
    ...         # What it knew counts as much as 50 new labels.
    ...         self.mean_s = (50 * self.mean_s + labels.sum()) / (50 + len(labels))
    >>> isinstance(Mean(), FineTunable)
    True
    """

    def fine_tune(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Called in place of `fit` on a predictor that is already trained, or has been loaded."""


@runtime_checkable
class Storable(Protocol):
    """A predictor that can be kept as a model folder, and whose training is cached."""

    def save(self, folder: Path) -> None:
        """Write what it has learned into this empty folder."""

    def load(self, folder: Path) -> None:
        """Read what `save` wrote. The folder may be a stranger's, so this must run no code."""
