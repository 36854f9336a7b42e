"""Score predictors on the cases of one group of the suite."""

from collections.abc import Sequence

from atmsim.api import Trainable
from atmsim.evaluation.own_metrics import OwnMetric
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.experiment import Experiment, Outcome, copy_of
from atmsim.experiments.sources import Purpose
from atmsim.experiments.split import all_of
from atmsim.progress import within_stage
from atmsim.suite.definition import Case, Group
from atmsim.suite.results import Results
from atmsim.suite.statistics import StatisticsTaker

_NEEDS_COPIES = "the suite"


class PredictionGroup:
    """A group's experiment. Making it refuses a predictor that any of its cases would refuse.

    The training gets copies of the predictors, and each case gets copies of the trained ones. So
    nothing that a predictor learns reaches another case.
    """

    def __init__(
        self,
        group: Group,
        plug_ins: Sequence[PlugIn],
        own_metrics: Sequence[OwnMetric],
        purpose: Purpose,
        may_skip: bool,
    ) -> None:
        self._group = group
        self._given = [each for each in plug_ins if each.task in group.tasks]
        self._tests = [all_of(group.test_runs(case, purpose)) for case in group.cases]
        self.experiment = Experiment(
            [copy_of(each, _NEEDS_COPIES) for each in self._given],
            group.training(),
            self._tests[0],
            may_skip=may_skip,
            own_metrics=[each for each in own_metrics if each.task in group.tasks],
        )
        for test in self._tests:
            self.experiment.check_against(test)

    def score(self, results: Results) -> None:
        """Train once, and add the scores of each case to the results."""
        with within_stage(self._group.name):
            self.experiment.train()
        results.skipped |= self.experiment.skipped
        results.notes += self.experiment.notes
        tasks = {each.task for each in self.experiment.predictors}
        if not tasks:
            return
        for case, test in zip(self._group.cases, self._tests, strict=True):
            taker = StatisticsTaker(tasks)
            experiment = self.experiment.with_other_test(test, _NEEDS_COPIES)
            with within_stage(case.name):
                outcome = experiment.score(taker.tables, taker.store_file)
            results.add_case(self._group, case, test.runs, taker.finish())
            _add_scores(results, case, outcome)
        for plug_in in self._given:
            entrant = results.entrant(plug_in.task, plug_in.label)
            entrant.params = plug_in.params
            is_trainable = isinstance(plug_in.predictor, Trainable)
            entrant.is_trained_elsewhere = is_trainable and not plug_in.needs_training


def _add_scores(results: Results, case: Case, outcome: Outcome) -> None:
    results.records += [{"case": case.name} | record for record in outcome.records]
    for row in outcome.leaderboard:
        entrant = results.entrant(row["task"], row["predictor"])
        entrant.rows.append({"case": case.name} | row)
        entrant.resampled_skills.append(outcome.resampled_skills[row["predictor"]])
