"""Pre-train predictors on one source, and train them further on more and more flights of another.

A learning curve is a predictor's score by the number of flights that it was trained on, with and
without pre-training. Each number of flights is an `Experiment` of its own, on the same test.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.experiment import Experiment, Outcome, copy_of
from atmsim.experiments.few_flights import last_flights, training_flights
from atmsim.experiments.split import Split
from atmsim.experiments.warm_up import WarmUp, as_split

FlightCount = int | Literal["all"]
ALL: Literal["all"] = "all"

_NOT_PRETRAINED = " (not pre-trained)"


class _Point(NamedTuple):
    """One amount of training data."""

    flights: int | None
    """None if it is all of the data, and was not counted."""
    training: Split | WarmUp | None


class LearningCurve:
    """The experiments of one `bench`: one for each number of training flights.

    Call `train_largest`, whose experiment gives the leaderboard. With several numbers, `rows`
    then scores the smaller ones.

    Args:
        experiment: Untrained, and with all of the training data.
        pretraining: The data that predictors are fitted on first, if any.
        counts: The numbers of flights. Without any, all of the data trains.
    """

    def __init__(
        self,
        experiment: Experiment,
        pretraining: Split | WarmUp | None = None,
        counts: Sequence[FlightCount] = (),
    ) -> None:
        self._base = experiment
        self._pretraining = pretraining
        self._learners = [each.label for each in experiment.predictors if each.needs_training]
        self._pretrained: dict[str, PlugIn] = {}
        if (pretraining or counts) and not self._learners:
            option = "--pretrain" if pretraining else "--train-flights"
            raise InputError(
                f"{option} has no effect, because none of these predictors needs training. "
                "`atmsim train MODEL SOURCE` fine-tunes a saved model"
            )
        tasks = {each.task for each in experiment.predictors if each.needs_training}
        only_task = tasks.pop() if len(tasks) == 1 else ""
        self._points = _points(experiment.training, counts, only_task)

    @property
    def has_several_points(self) -> bool:
        return len(self._points) > 1

    def train_largest(self) -> Experiment:
        """Pre-train, and return the trained experiment that has the most flights."""
        if self._pretraining:
            self._pretrain(self._pretraining)
        point = self._points[-1]
        experiment = self._experiment_at(point, self._base.predictors)
        experiment.train()
        if point.flights is not None or self._pretraining:
            experiment.notes.append(self._how_trained(point))
        return experiment

    def rows(self, largest: Outcome, notes: list[str]) -> list[dict[str, Any]]:
        """The `learning_curve` of `scores.json`, given the outcome of `train_largest`.

        A predictor that cannot do with so few flights lacks that point, and `notes` gains why.
        """
        scored = {_own_label(each["predictor"]) for each in largest.records}
        learners = [each for each in self._base.predictors if each.label in self._learners]
        learners = [each for each in learners if each.label in scored]
        rows: list[dict[str, Any]] = []
        for point in self._points[:-1]:
            experiment = replace(
                self._experiment_at(point, learners), may_skip=True, importance=False, skipped={}
            )
            experiment.train()
            for reason in experiment.skipped.values():
                notes.append(f"With {_flights_text(point.flights)}, {reason}")
            if experiment.predictors:
                rows += self._rows_of(point, experiment.score())
        return [*rows, *self._rows_of(self._points[-1], largest)]

    def _pretrain(self, pretraining: Split | WarmUp) -> None:
        base = self._base
        chosen = [each for each in base.predictors if each.needs_training]
        if self._points[-1].training:
            self._leave_out_those_without_hook(chosen)
            chosen = [each for each in chosen if each.can_fine_tune]
        if self.has_several_points:  # The originals are trained without pre-training.
            chosen = [_copy(each) for each in chosen]
        experiment = Experiment(chosen, pretraining, base.test, may_skip=base.may_skip)
        experiment.train()
        assert base.test
        base.notes += [note for note in experiment.notes if note not in base.test.caveats]
        self._pretrained = {each.label: each for each in experiment.predictors}
        base.skipped |= experiment.skipped
        base.predictors = [each for each in base.predictors if each.label not in base.skipped]

    def _leave_out_those_without_hook(self, learners: Sequence[PlugIn]) -> None:
        """One that was named is refused. Of all the installed ones, they are not pre-trained."""
        labels = [each.label for each in learners if not each.can_fine_tune]
        if not labels:
            return
        names = ", ".join(labels)
        if not self._base.may_skip or len(labels) == len(learners):
            raise InputError(
                f"{names}: has no `fine_tune` method, so it cannot be trained further after "
                "--pretrain. Leave that option out, or add --train-flights 0"
            )
        self._base.notes.append(f"Not pre-trained, for lack of a `fine_tune` method: {names}.")

    def _experiment_at(self, point: _Point, predictors: Sequence[PlugIn]) -> Experiment:
        variants = [variant for each in predictors for variant in self._variants(each, point)]
        if self.has_several_points:  # Training changes a predictor, and each point starts afresh.
            variants = [_copy(each) for each in variants]
        return replace(
            self._base, predictors=variants, training=point.training, notes=list(self._base.notes)
        )

    def _variants(self, plug_in: PlugIn, point: _Point) -> Iterator[PlugIn]:
        """The forms in which a predictor takes part: pre-trained, not pre-trained, or both."""
        pretrained = self._pretrained.get(plug_in.label)
        if not pretrained:
            if point.training or not plug_in.needs_training:
                yield plug_in
        elif not point.training:
            yield pretrained
        else:
            yield replace(pretrained, is_to_be_fine_tuned=not pretrained.training_error)
            if self.has_several_points:
                label = plug_in.label + _NOT_PRETRAINED
                yield replace(plug_in, label=label, is_optional=True)

    def _rows_of(self, point: _Point, outcome: Outcome) -> Iterator[dict[str, Any]]:
        standings = {row["predictor"]: row for row in outcome.leaderboard}
        for record in outcome.records:
            label = record["predictor"]
            if _own_label(label) not in self._learners:
                continue
            standing = standings[label]
            row = {
                "task": record["task"],
                "predictor": _own_label(label),
                "pretrained": label in self._pretrained,
                "train_flights": point.flights,
            }
            for key in ("metric", "headline", "value", "low", "high", "baseline", "unanswered"):
                row[key] = standing[key]
            row["error"] = record["error"]
            row["metrics"] = {name: each["value"] for name, each in record["metrics"].items()}
            yield row

    def _how_trained(self, point: _Point) -> str:
        flights = "all of the training data"
        if point.flights is not None:
            flights = f"the last {_flights_text(point.flights)} of the training data"
        if not self._pretraining:
            return f"The leaderboard's predictors were trained on {flights}."
        runs = self._pretraining
        name = (runs.runs.loaded if isinstance(runs, Split) else runs.loaded).name
        further = f", and fine-tuned on {flights}" if point.training else " alone"
        name = name.removesuffix("-replay")
        return f"The leaderboard's predictors were pre-trained on {name}{further}."


def _points(
    training: Split | WarmUp | None, counts: Sequence[FlightCount], task: str
) -> list[_Point]:
    """From the fewest flights to the most. Raises InputError if there are not that many."""
    if not counts or list(counts) == [ALL]:
        return [_Point(None, training)]
    points = {0: _Point(0, None)} if 0 in counts else {}
    if any(counts):
        assert training
        whole = as_split(training, task)
        flights = training_flights(whole)
        for count in counts:
            if count != ALL and count > 0:
                points[count] = _Point(count, last_flights(whole, flights, count))
        if ALL in counts:
            points[len(flights)] = _Point(len(flights), training)
    return [points[count] for count in sorted(points)]


def _copy(plug_in: PlugIn) -> PlugIn:
    return copy_of(plug_in, "a learning curve")


def _own_label(label: str) -> str:
    return label.removesuffix(_NOT_PRETRAINED)


def _flights_text(count: int | None) -> str:
    return "1 flight" if count == 1 else f"{count:,} flights"
