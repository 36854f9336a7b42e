"""The contract. A plug-in needs no base class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from numpy.typing import ArrayLike, NDArray

from atmsim.api.questions import Questions


@dataclass(frozen=True)
class Answers:
    """Answers with more than a value. Each part has a row for each question."""

    value: ArrayLike
    low: ArrayLike | None = None
    """With `high`: the 10 % and 90 % quantiles of an approach time."""
    high: ArrayLike | None = None
    abstain: ArrayLike | None = None
    """True where the plug-in declines to answer. Its value there is not read."""
    region: ArrayLike | None = None
    """An ellipse around each horizontal position of a trajectory, which should hold 90 % of them.

    Of shape (n, horizons, 3): a semi-axis in metres, the one across it, and the first one's
    direction in degrees clockwise from the y axis.
    """


class Predictor(Protocol):
    """A plug-in may also declare these attributes, shown with their defaults.

    stateless = False    if True, one call may hold questions from many instants
    columns = None       the columns that it needs; None gives all that the source has
    optional_columns = ()   more columns, which are NaN or empty if the source lacks them
    history_length = 0   how many reports it wants in `Questions.history`
    history_step_s = 0   if not 0, they are the latest at each step back, and not consecutive
    history_columns = None   which of their columns; None gives all
    traffic_count = 0    how many other flights in `Questions.traffic`
    route_length = 0     how many points in `Questions.route`
    arrival_count = 0    how many flights in `Questions.arrivals`
    """

    @property
    def task(self) -> str:
        """One of approach, trajectory, phase and conflict."""

    def predict(self, questions: Questions) -> Answers | ArrayLike:
        """Answer by task:

        approach     (n,) seconds from the question's time until landing
        trajectory   (n, horizons, 3) x, y and altitude in metres
        phase        (n,) names from SCORED_PHASES
        conflict     (n,) probabilities of zone entry within the look-ahead
        """


@runtime_checkable
class Learner(Protocol):
    def learn(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Called at least each 15 simulated minutes, with the labels that have become known."""


@runtime_checkable
class Trainable(Protocol):
    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        """Called once, before the run, on separate traffic; not if `trained` is already true."""


@runtime_checkable
class Storable(Protocol):
    """With these, training is cached. What `load` reads must not be able to run code."""

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> None: ...


class TrainingError(Exception):
    """Raised by `fit` when the data will not do. Its message should say what to change."""
