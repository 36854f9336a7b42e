"""Score plug-ins on the feeds of one or more runs."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from atmsim.compiled import Array
from atmsim.datasets.feed import Source
from atmsim.evaluation.accumulator import MetricAccumulator, blocks_of_day
from atmsim.evaluation.answers import ANSWERED, CENSORED, STATUSES
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.host import Host
from atmsim.evaluation.importance import PermutationImportance, own_importance
from atmsim.evaluation.open_questions import Recipient, samples_table
from atmsim.evaluation.own_metrics import MetricQuestions, OwnMetric
from atmsim.evaluation.pending_answers import PendingAnswers, PredictorTotals
from atmsim.evaluation.registry import PlugIn, load
from atmsim.evaluation.run_evaluator import RunEvaluator
from atmsim.evaluation.samples import SampleKeeper
from atmsim.evaluation.selection import EVERYTHING, Selection
from atmsim.evaluation.stored_answers import AnswerKeeper
from atmsim.formatting import percent, share_text
from atmsim.progress import RunningScores
from atmsim.tasks.base import Task
from atmsim.tasks.inputs import Inputs
from atmsim.units import HOUR

_NOTABLE_CENSORED_SHARE = 0.05


class Scorer:
    """Keeps the totals of some plug-ins, and of each task's baseline, over all runs.

    Args:
        capabilities: Those of the first run.
        plug_ins: The predictors to score, already trained.
        batch: False calls stateless predictors one instant at a time, like the others.
        days: How many independent runs are to come. The runs of a sweep share their days.
        baselines: Trained plug-ins that take the place of their tasks' usual baselines.
        importance: Also measure which features each predictor depends on, if its task can.
        own_metrics: The user's metrics, which join those of their tasks.
    """

    def __init__(
        self,
        capabilities: SourceCapabilities,
        plug_ins: Sequence[PlugIn],
        batch: bool = True,
        days: int = 1,
        baselines: Sequence[PlugIn] = (),
        importance: bool = False,
        own_metrics: Sequence[OwnMetric] = (),
    ) -> None:
        self._own_metrics = own_metrics
        self._capabilities = capabilities
        self._batch = batch
        self._days = days
        self.listed = [self._new_totals(plug_in) for plug_in in plug_ins]
        """The predictors that the caller named. Only they have records and stored answers."""
        for each in self.listed:
            if importance and each.host.task.importance_factors:
                each.importance = PermutationImportance(each.host)

        given = {each.task: each for each in baselines}
        self.baselines: dict[str, PredictorTotals] = {}
        """For each task, its baseline's totals, which may be among the listed ones."""
        for name in dict.fromkeys(each.task for each in plug_ins):
            baseline = given.get(name) or self._usual_baseline(name)
            if baseline:
                self.baselines[name] = self._totals_of_baseline(baseline)

    def start_run(
        self,
        feed: Source,
        stored: Collection[str] = (),
        selection: Selection = EVERYTHING,
        day: int = 0,
        background: Executor | None = None,
    ) -> RunEvaluator:
        """The evaluator whose `work` scores the next run.

        `stored` may name `answers` and samples. `day` counts the days that are scored, from 0.
        The built-in trained models answer in the `background` thread, if one is given.
        """
        block_of = self._blocks_of_run(feed, selection, day)
        capabilities = SourceCapabilities(feed)
        marks_changes = "interventions" in capabilities.own_tables
        recipients: dict[Task, list[Recipient]] = {}
        for name in capabilities.task_names:
            task = capabilities.task(name)
            recipients[task] = []
            if samples_table(name) in stored:
                inputs = capabilities.listed_inputs(task, Inputs())
                recipients[task].append(SampleKeeper(task, inputs))
            own_metrics = [
                MetricQuestions(each, task, capabilities.listed_inputs(task, each.inputs))
                for each in self._own_metrics
                if each.task == name
            ]
            recipients[task] += own_metrics
            for totals in self.of_task(name):
                keeper = None
                if "answers" in stored and totals in self.listed:
                    keeper = AnswerKeeper(task, totals.plug_in.label, feed.run, marks_changes)
                pending = PendingAnswers(
                    totals, task, selection, block_of, keeper, own_metrics, background
                )
                recipients[task].append(pending)
        return RunEvaluator(feed, capabilities, recipients, selection, is_live=bool(self.listed))

    def of_task(self, task: str) -> list[PredictorTotals]:
        """The totals of a task's listed predictors, and then of its baseline if it is not one."""
        found = [each for each in self.listed if each.plug_in.task == task]
        baseline = self.baselines.get(task)
        if baseline and baseline not in found:
            found.append(baseline)
        return found

    def running(self) -> RunningScores:
        """Each plug-in's headline metric, and its value so far."""
        scores = {}
        for each in self.listed:
            metric = each.host.task.headline.metric
            scores[each.plug_in.label] = (metric, each.metrics.values()[metric])
        return scores

    def records(self) -> list[dict[str, Any]]:
        """The entries of `scores.json`, one for each listed predictor."""
        baselines = {
            task: {
                "predictor": each.plug_in.label,
                "metrics": each.estimates(),
                "curves": each.curves(),
            }
            for task, each in self.baselines.items()
        }
        records = []
        for each in self.listed:
            record: dict[str, Any] = {
                "predictor": each.plug_in.label,
                "task": each.plug_in.task,
                "asked": each.asked,
            }
            record |= zip(STATUSES, each.status_counts.tolist(), strict=True)
            if each.changed is not None:
                record["changed"] = each.changed
            record["error"] = each.host.error
            record["metrics"] = each.estimates()
            record["curves"] = each.curves()
            record["importance"] = _importance(each)
            record["baseline"] = baselines.get(each.plug_in.task)
            record["limits"] = self.limits(each.plug_in.task)
            records.append(record)
        return records

    def seconds_per_question(self) -> dict[str, float | None]:
        """How long each listed predictor took over a question, on average."""
        return {each.plug_in.label: each.seconds_per_question for each in self.listed}

    def limits(self, task: str) -> list[str]:
        """Sentences that say what limits a task's scores, such as traffic that was left out."""
        reference = self.baselines.get(task) or self.of_task(task)[0]
        found = reference.host.task.limits(reference.metrics.values())
        found += self._capabilities.limits(reference.host.task)
        censored = reference.status_counts[CENSORED]
        answered = max(censored + reference.status_counts[ANSWERED], 1)
        if reference.changed:
            found.append(
                f"{share_text(reference.changed / answered)} of the labels may have been changed "
                "by a clearance, and are not scored; nor are the entries that follow one."
            )
        share = (censored - (reference.changed or 0)) / answered
        if share >= _NOTABLE_CENSORED_SHARE:
            found.append(f"{percent(share)} of the questions have no label, and are not scored.")
        return found

    def _new_totals(self, plug_in: PlugIn) -> PredictorTotals:
        inputs = self._capabilities.inputs_for(plug_in)
        task = self._capabilities.task(plug_in.task)
        own_metrics = [each for each in self._own_metrics if each.task == plug_in.task]
        metrics = MetricAccumulator(task, own_metrics)
        return PredictorTotals(Host(plug_in, task, self._batch), inputs, metrics)

    def _usual_baseline(self, task: str) -> PlugIn | None:
        for name in self._capabilities.task(task).baselines:
            baseline = load(name, {})
            if self._capabilities.serves(baseline):
                return baseline
        return None

    def _totals_of_baseline(self, baseline: PlugIn) -> PredictorTotals:
        """A listed predictor that is the baseline itself is not run a second time."""
        for each in self.listed:
            is_same_predictor = each.plug_in.source == baseline.source and not each.plug_in.params
            if is_same_predictor and each.plug_in.trained_on == baseline.trained_on:
                return each
        if any(each.plug_in.label == baseline.label for each in self.listed):
            baseline = replace(baseline, label=f"{baseline.label} (built in)")
        return self._new_totals(baseline)

    def _blocks_of_run(
        self, feed: Source, selection: Selection, day: int
    ) -> Callable[[Array], Array]:
        """From the times at which flights start to the blocks in which they are resampled."""
        run_start_s = feed.scenario.start.timestamp()
        start_s = max(run_start_s, selection.from_s)
        end_s = min(run_start_s + feed.scenario.duration_h * HOUR, selection.last_start_s)
        duration_s = max(end_s - start_s, 1)

        def block_of(flight_start_s: Array) -> Array:
            share_of_run = np.clip((flight_start_s - start_s) / duration_s, 0, 1 - 1e-9)
            return blocks_of_day(share_of_run, day, self._days)

        return block_of


def _importance(totals: PredictorTotals) -> dict[str, Any]:
    task = totals.host.task
    if totals.host.error or not task.importance_factors:
        return {}
    found = own_importance(totals.plug_in.predictor, task)
    if totals.importance:
        found |= totals.importance.measured()
    return found
