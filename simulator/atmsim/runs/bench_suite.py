"""`atmsim bench suite`: the fixed, versioned benchmark."""

from collections.abc import Mapping, Sequence
from typing import Any

from atmsim.datasets.folder import DatasetFolder, Destination
from atmsim.datasets.splits import VALIDATION
from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice, params_of
from atmsim.evaluation.controllers import ControllerPlugIn, load_controller
from atmsim.evaluation.own_metrics import MetricChoice, load_metrics
from atmsim.evaluation.registry import CONTROLLER, PlugIn, registered
from atmsim.experiments.detector_worth import NO_CONTROL
from atmsim.experiments.leakage import check_unseen
from atmsim.experiments.sources import Purpose
from atmsim.experiments.split import all_of
from atmsim.experiments.writing import manifest_header
from atmsim.runs.bench_predictors import check_any_are_left, chosen_predictors, installed_predictors
from atmsim.runs.command import elapsed_s
from atmsim.runs.controlling import Control, Controllers
from atmsim.runs.options import as_list
from atmsim.runs.reporting import add_report
from atmsim.runs.result import Result
from atmsim.suite.definition import NAME, RESOLUTION, Group, Suite, load_suite
from atmsim.suite.fingerprint import Fingerprint
from atmsim.suite.prediction import PredictionGroup
from atmsim.suite.resolution import score_controllers
from atmsim.suite.results import Results

_FIXED_TEST = (
    "it would change the test cases, which are fixed so that any two results can be compared. "
    "For cases of your own, bench a scenario, such as eastflow"
)
_FIXED_TRAINING = (
    "it would change the training data, which is fixed so that any two results can be compared. "
    "To score a model that has learned from other data, save it with `atmsim train`, and give its "
    "folder as --predictor"
)
_WHY_REFUSED = {
    "--pretrain": _FIXED_TRAINING,
    "--train-flights": _FIXED_TRAINING,
    "--importance": "the suite reports only scores. Measure it on a scenario, such as eastflow",
}


def refuse_changes(options: Sequence[str]) -> None:
    """Raise InputError if there are any of the options of `bench` that the suite does not take."""
    for option in options:
        reason = _WHY_REFUSED.get(option, _FIXED_TEST)
        raise InputError(f"{option} does not go with the suite: {reason}")


def bench_suite(
    task: str | None,
    predictors: Choice | Sequence[Choice] | None,
    controllers: Controllers,
    params: Mapping[str, Any],
    metrics: Sequence[MetricChoice],
    split: str,
    destination: Destination,
    report: bool,
) -> Result:
    """If no plug-in is named, all installed ones of the task take part. See `atmsim.bench`."""
    suite = load_suite()
    if task is not None and task not in suite.tasks:
        raise InputError(f"--task: {unknown('task', task, suite.tasks)}")
    purpose = Purpose.VALIDATION if split == VALIDATION else Purpose.SUITE
    takes_all = predictors is None and controllers is None
    results = Results()
    resolves = controllers is not None or (takes_all and task in (None, RESOLUTION))
    chosen = _controllers(controllers, task, params, results.skipped) if resolves else []
    control = Control(chosen, params, is_as_listed=False)
    if predictors is not None:
        plug_ins = chosen_predictors(as_list(predictors), task, params, control.owners)
    elif takes_all and task != RESOLUTION:
        plug_ins = installed_predictors(task, params, control.owners, results.skipped)
    else:
        plug_ins = []
        control.check_owns_all_params()
    if not plug_ins and not resolves:
        raise InputError("the suite has nothing to score; name a predictor or a controller")
    tasks = {each.task for each in plug_ins}
    own_metrics = load_metrics(metrics, tasks)

    # Every plug-in is checked against every case before the first is run.
    predictions = [
        PredictionGroup(group, plug_ins, own_metrics, purpose, may_skip=takes_all)
        for group in suite.groups
        if tasks.intersection(group.tasks)
    ]
    resolutions = [
        (group, _ready_for(group, control, plug_ins, purpose))
        for group in suite.groups
        if resolves and RESOLUTION in group.tasks
    ]
    while predictions:
        prediction = predictions.pop(0)  # So that a group's models are freed once it is done.
        prediction.score(results)
        check_any_are_left(prediction.experiment, "the suite", params)
    for group, ready in resolutions:
        score_controllers(group, ready, purpose, results)

    scores = _scores(suite, split, results)
    with DatasetFolder(destination, manifest_header(NAME)) as folder:
        entries = {"suite": suite.version, "tables": {}, "timing": {"wall_s": elapsed_s()}}
        manifest = folder.finish(entries, scores)
    result = Result(folder.path, manifest, scores)
    if report:
        add_report(result)
    return result


def _controllers(
    choices: Controllers, task: str | None, params: Mapping[str, Any], skipped: dict[str, str]
) -> list[ControllerPlugIn]:
    """The chosen ones, or else the installed ones that resolve conflicts."""
    if choices is None:
        return _installed_controllers(params, skipped)
    if task not in (None, RESOLUTION):
        raise InputError(f"--controller has no effect: --task {task} leaves out {RESOLUTION}")
    named = [each for each in as_list(choices) if not (isinstance(each, str) and each == "none")]
    plug_ins = [load_controller(each, params_of(each, params)) for each in named]
    labels = [NO_CONTROL]
    for plug_in in plug_ins:
        if plug_in.is_sequence:
            raise InputError(
                f"{plug_in.label} orders landings, and the suite ranks only controllers that "
                "resolve conflicts. Use `atmsim compare`"
            )
        if plug_in.label in labels:
            raise InputError(f"two controllers are called {plug_in.label!r}; give one a `name`")
        labels.append(plug_in.label)
    return plug_ins


def _installed_controllers(
    params: Mapping[str, Any], skipped: dict[str, str]
) -> list[ControllerPlugIn]:
    plug_ins = []
    for name in sorted(registered(CONTROLLER)):
        try:
            plug_ins.append(load_controller(name, params_of(name, params)))
        except InputError as error:
            if params_of(name, params):
                raise
            skipped[name] = str(error)
    return [each for each in plug_ins if not each.is_sequence]


def _ready_for(
    group: Group, control: Control, scored: Sequence[PlugIn], purpose: Purpose
) -> Sequence[ControllerPlugIn]:
    """The controllers, once the predictors that they consult are trained for the group."""
    all_runs = [group.test_runs(case, purpose) for case in group.cases]
    ready = control.over(all_runs[0], group.training(), scored).controllers or ()
    consulted = [predictor for each in ready for predictor in each.predictors.values()]
    for runs in all_runs:
        check_unseen(consulted, all_of(runs))
    return ready


def _scores(suite: Suite, split: str, results: Results) -> dict[str, Any]:
    """The content of `scores.json`."""
    fingerprint = None if split == VALIDATION else Fingerprint(suite).verdict(results.statistics)
    return {
        "suite": {"version": suite.version, "fingerprint": fingerprint, "cases": results.cases},
        "split": split,
        "leaderboard": [row for task in suite.tasks for row in results.summary(task)],
        "cases": results.case_rows(),
        "scores": [each for each in results.records if each["predictor"] not in results.skipped],
        "notes": list(dict.fromkeys(results.notes)),
        "skipped": results.skipped,
    }
