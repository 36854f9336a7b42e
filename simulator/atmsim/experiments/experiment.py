"""The one path from predictors and data to scores, which every command takes."""

import copy
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from atmsim.background import background_thread
from atmsim.compiled import Array
from atmsim.datasets.parts import PartWriter, StoreFile
from atmsim.datasets.splits import TEST_ONLY, SampleSplitter
from atmsim.errors import InputError, describe_error
from atmsim.evaluation.control_scores import take_control_scores
from atmsim.evaluation.leaderboard import leaderboard, resampled_skills
from atmsim.evaluation.own_metrics import OwnMetric
from atmsim.evaluation.registry import PlugIn, load
from atmsim.evaluation.scorer import Scorer
from atmsim.evaluation.training import TrainingSet, fill_training_sets
from atmsim.experiments.folds import wrap_in_folds
from atmsim.experiments.label_definitions import (
    check_same_label,
    definitions_in,
    relabelled,
    with_labels,
)
from atmsim.experiments.leakage import check_unseen, record_training
from atmsim.experiments.model_cache import load_cached, store_in_cache
from atmsim.experiments.sources import Runs
from atmsim.experiments.split import Split, all_of, check_has_training_data
from atmsim.experiments.warm_up import WarmUp
from atmsim.experiments.writing import describe_run, keep_drawn_scenario, write_run
from atmsim.progress import report_progress, step_of
from atmsim.tasks import TASKS


@dataclass(frozen=True)
class Outcome:
    """What the test of an experiment gave."""

    records: list[dict[str, Any]]
    """Each predictor's entry in `scores.json`."""
    leaderboard: list[dict[str, Any]]
    resampled_skills: dict[str, Array]
    """From these, a mean of several tests' skills gets its interval."""
    seconds_per_question: dict[str, float | None]
    runs: list[dict[str, Any]]
    """Each tested run's entry in the manifest."""
    flights: pl.DataFrame
    control: dict[str, Any]
    """The entry `control` under that key, if a plug-in controller took part."""


@dataclass
class Experiment:
    """Predictors, the data that trains them, and the data that tests them.

    Call `train`, and then `score`. Together they make sure that no predictor is scored on traffic
    that it has seen, or on another label than it learned.
    """

    predictors: Sequence[PlugIn]
    training: Split | WarmUp | None
    test: Split | None = None
    may_skip: bool = False
    """Leave out a predictor that the data will not do for, rather than raise InputError."""
    leaves_one_flight_out: bool = False
    """Test each flight with a model that was trained on all the others."""
    is_leaky: bool = False
    """The training and the test share flights on purpose, as in some papers."""
    batch: bool = True
    importance: bool = False
    own_metrics: Sequence[OwnMetric] = ()

    skipped: dict[str, str] = field(default_factory=dict)
    """Why each predictor that was left out was so, by its label."""
    notes: list[str] = field(default_factory=list)
    """Whole sentences that a reader of the scores should know."""
    baselines: Sequence[PlugIn] = ()
    """Trained predictors that take the place of their tasks' usual baselines."""

    def train(self) -> None:
        """Train the predictors that need it. Bad input is refused before any of that work."""
        if self.test:
            self.check_against(self.test)
        if not any(plug_in.needs_training for plug_in in self.predictors):
            # A saved model must meet the same baseline as one that is trained here.
            if isinstance(self.training, Split) and self._learned_baselines(self.training):
                with suppress(InputError):  # With nothing to learn from, the usual one serves.
                    self._train_on_split(self.training)
            return
        if isinstance(self.training, WarmUp):
            self._train_on_warm_up(self.training)
        elif self.training:
            self._train_on_split(self.training)
        else:
            label = next(each.label for each in self.predictors if each.needs_training)
            raise InputError(
                f"{label}: needs training, and recorded traffic has no warm-up runs. Use "
                "`atmsim bench`, which divides it, or a model from `atmsim train`"
            )

    def score(self, tables: Collection[str] = (), store_file: StoreFile | None = None) -> Outcome:
        """Put the test's questions to the predictors, and hand `tables` to `store_file`."""
        assert self.test
        runs = self.test.runs
        days = sorted({runs.days[run] for run in self.test.selections})
        scorer = Scorer(
            self.test.capabilities,
            self.predictors,
            batch=self.batch,
            days=len(days),
            baselines=self.baselines,
            importance=self.importance,
            own_metrics=self.own_metrics,
        )
        stage = "Replaying" if runs.dataset else "Flying"
        entries = []
        flights = []
        for position, (run, selection) in enumerate(self.test.selections.items()):
            feed = self.test.open_feed(run)
            day = days.index(runs.days[run])
            parts = PartWriter(run, tables, store_file or _discard)
            with (
                step_of(stage, position, len(self.test.selections)),
                background_thread() as background,
            ):
                evaluator = scorer.start_run(feed, tables, selection, day, background)
                written = write_run(
                    feed, evaluator, parts, SampleSplitter(TEST_ONLY), scorer.running
                )
            keep_drawn_scenario(runs, feed, store_file or _discard)
            entries.append(describe_run(runs, feed, written))
            flights.append(feed.read_table("flights"))
        return Outcome(
            records=scorer.records(),
            leaderboard=leaderboard(scorer),
            resampled_skills=resampled_skills(scorer),
            seconds_per_question=scorer.seconds_per_question(),
            runs=entries,
            flights=pl.concat(flights),
            control=take_control_scores(entries, runs.days),
        )

    def with_other_test(self, test: Split, needed_by: str = "--shift") -> "Experiment":
        """The same experiment on another test, with copies of the predictors as they are now.

        What an online learner picks up in one test then does not help it in the other.
        """
        predictors = [copy_of(plug_in, needed_by) for plug_in in self.predictors]
        return replace(self, predictors=predictors, test=test, importance=False)

    def check_against(self, test: Split) -> None:
        """Refuse, or leave out, the predictors that cannot be scored on a test or have seen it."""
        self.notes += test.caveats
        check_unseen(self.predictors, test)
        served = []
        for plug_in in self.predictors:
            with self._skipping(plug_in):
                test.capabilities.inputs_for(plug_in)
                self._check_stored_label(plug_in, test)
                served.append(plug_in)
        self.predictors = served
        for metric in self.own_metrics:
            try:
                test.capabilities.inputs_of_task(metric.task, metric.inputs)
            except InputError as error:
                raise InputError(f"metric {metric.name}: {error}") from None

    def _check_stored_label(self, plug_in: PlugIn, test: Split) -> None:
        if plug_in.label_definition is not None:
            remedy = "Train it again with the test's values, or test it with its own"
            check_same_label(plug_in, plug_in.label_definition, test.capabilities, remedy)
        elif plug_in.trained_on and test.capabilities.task(plug_in.task).label_definition():
            self.notes.append(
                f"{plug_in.label} does not record which `tasks.{plug_in.task}` it was trained "
                "for, so that was not checked."
            )

    def _train_on_warm_up(self, warm_up: WarmUp) -> None:
        if self.test:
            definitions = definitions_in(self.test.capabilities)
            warm_up = replace(warm_up, loaded=with_labels(warm_up.loaded, definitions))
        # Tasks that have the same warm-up share one pass over its runs.
        own_tasks = warm_up.loaded.scenario.training.by_task
        groups: dict[str, list[PlugIn]] = {}
        for plug_in in self.predictors:
            groups.setdefault(plug_in.task if plug_in.task in own_tasks else "", []).append(plug_in)
        trained: dict[str, PlugIn] = {}
        cached: list[str] = []
        for task, plug_ins in groups.items():
            fitted = self._fit_or_load(plug_ins, warm_up.for_task(task).runs(), cached)
            trained |= {each.label: each for each in fitted}
        if cached:
            self.notes.append(_cache_note(cached, len(self.predictors)))
        self.predictors = [trained[each.label] for each in self.predictors if each.label in trained]

    def _fit_or_load(self, plug_ins: list[PlugIn], runs: Runs, cached: list[str]) -> list[PlugIn]:
        """The plug-ins once trained on warm-up runs. Those from the cache are added to `cached`."""
        ready = []
        untrained = set()
        for plug_in in plug_ins:
            # The cache's key does not cover what a predictor learned before these runs.
            is_new = plug_in.needs_training and not plug_in.is_to_be_fine_tuned
            found = load_cached(plug_in, runs) if is_new else None
            if found:
                cached.append(plug_in.label)
            elif is_new:
                untrained.add(plug_in.label)
            ready.append(found or plug_in)
        if any(each.needs_training for each in ready):
            ready = [each for each in self._fit(ready, all_of(runs)) if each]
            store_in_cache([each for each in ready if each.label in untrained], runs)
        return ready

    def _train_on_split(self, training: Split) -> None:
        check_has_training_data(training)
        if self.test:
            training = relabelled(training, definitions_in(self.test.capabilities))
        baselines = self._learned_baselines(training)
        fitted = self._fit([*self.predictors, *baselines], training)
        count = len(self.predictors)
        self.predictors = [each for each in fitted[:count] if each]
        self.baselines = [each for each in fitted[count:] if each]

    def _learned_baselines(self, training: Split) -> list[PlugIn]:
        """Recorded traffic has no routes to follow, so some baselines have to learn from it."""
        if not (training.runs.recording and self.test and self.test.runs.recording):
            return []
        tasks = {each.task for each in self.predictors}
        names = [TASKS[task].learned_baseline for task in sorted(tasks)]
        return [load(name, {}) for name in names if name]

    def _fit(self, plug_ins: Sequence[PlugIn], training: Split) -> list[PlugIn | None]:
        """Each plug-in as it is once trained, or None if it was skipped."""
        fitted: list[PlugIn | None] = []
        training_sets = {}
        for place, plug_in in enumerate(plug_ins):
            fitted.append(None if plug_in.needs_training else plug_in)
            if plug_in.needs_training:
                with self._skipping(plug_in):
                    training_sets[place] = TrainingSet(self._ready_to_fit(plug_in, training))
        _gather(list(training_sets.values()), training)
        if self.test and not self.is_leaky and not self.leaves_one_flight_out:
            check_unseen([each.plug_in for each in training_sets.values()], self.test)
        for number, (place, training_set) in enumerate(training_sets.items()):
            stage = f"Training {training_set.plug_in.label}"
            with self._skipping(training_set.plug_in), step_of(stage, number, len(training_sets)):
                started_s = time.perf_counter()
                trained = training_set.fit()
                training_s = (trained.training_s or 0) + time.perf_counter() - started_s
                fitted[place] = replace(trained, training_s=training_s)
        return fitted

    def _ready_to_fit(self, plug_in: PlugIn, training: Split) -> PlugIn:
        """Raises InputError if the training data cannot serve it, or has another label."""
        training.capabilities.inputs_for(plug_in)
        definition = training.capabilities.task(plug_in.task).label_definition()
        if plug_in.label_definition:
            remedy = "Fine-tune it on data with the values that it was trained for"
            learned = plug_in.label_definition
            check_same_label(plug_in, learned, training.capabilities, remedy, "the new data")
        if self.test:
            remedy = "Generate the training data with the test's values"
            check_same_label(plug_in, definition, self.test.capabilities, remedy)
        if self.leaves_one_flight_out:
            plug_in = wrap_in_folds(plug_in, training.capabilities.task(plug_in.task))
        return replace(plug_in, label_definition=definition)

    @contextmanager
    def _skipping(self, plug_in: PlugIn) -> Iterator[None]:
        """If that is allowed, an InputError inside this only leaves the plug-in out."""
        try:
            yield
        except InputError as error:
            if not (self.may_skip or plug_in.is_optional):
                raise
            self.skipped[plug_in.label] = str(error)


def _gather(training_sets: Sequence[TrainingSet], training: Split) -> None:
    """Fill the sets in one pass over the runs, and note on each plug-in what it is to see."""
    if not training_sets:
        return
    for position, (run, selection) in enumerate(training.selections.items()):
        feed = training.open_feed(run)
        with step_of("Gathering training data", position, len(training.selections)):
            for share_done in fill_training_sets(training_sets, feed, selection):
                report_progress(share_done)
        records: dict[tuple[str, ...], dict[str, Any]] = {}  # Those of one task are the same.
        for each in training_sets:
            flights = tuple(each.take_flights())
            if flights not in records:
                records[flights] = record_training(training.runs, feed, selection, flights)
            trained_on = [*each.plug_in.trained_on, records[flights]]
            each.plug_in = replace(each.plug_in, trained_on=trained_on)


def _cache_note(cached: Sequence[str], predictors: int) -> str:
    which = ", ".join(cached) if len(cached) <= 3 else f"{len(cached)} of {predictors} predictors"
    return f"Cached models were used for {which}."


def copy_of(plug_in: PlugIn, needed_by: str) -> PlugIn:
    """One that can learn without changing the original. Raises InputError if there is none."""
    try:
        return replace(plug_in, predictor=copy.deepcopy(plug_in.predictor))
    except Exception as error:
        raise InputError(
            f"{plug_in.label}: {needed_by} tests a copy of each predictor, and this one cannot be "
            f"copied ({describe_error(error)}). Give it a `__deepcopy__`"
        ) from None


def _discard(name: str, content: bytes | memoryview) -> None:
    """Takes the place of a folder where no table is to be kept."""
