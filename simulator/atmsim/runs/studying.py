"""`atmsim bench STUDY`: a paper's experiments, with its figures beside ours."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.folder import DatasetFolder
from atmsim.datasets.manifest import describe_runs
from atmsim.datasets.splits import TEST
from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice
from atmsim.evaluation.own_metrics import MetricChoice, load_metrics
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.experiment import Experiment, Outcome
from atmsim.experiments.sources import Runs, open_source
from atmsim.experiments.split import Split, split_each_flight, split_rows_at_random
from atmsim.experiments.warm_up import WarmUp
from atmsim.experiments.writing import describe_source, manifest_header
from atmsim.progress import Listener
from atmsim.runs.bench_data import within_one_source
from atmsim.runs.command import command, elapsed_s
from atmsim.runs.effects import check_changes_can_act
from atmsim.runs.options import as_list
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.reporting import add_report
from atmsim.runs.result import Result
from atmsim.runs.study_predictors import predictors_of_each_case
from atmsim.scenario.document import Document
from atmsim.scenario.study import Case, Gain, Study, load_study


@command
def study(
    source: str | PathLike[str],
    *,
    predictors: Choice | Sequence[Choice] | None = None,
    params: Mapping[str, Any] | None = None,
    metrics: MetricChoice | Sequence[MetricChoice] = (),
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: Listener | None = None,
) -> Result:
    """Run each case of a study file, or of a bundled study. See `Result.comparison`.

    Args:
        predictors: They take the place of the study's own, in each case of their task. One that a
            case lists keeps that case's parameters. The published figures are still shown.
        params: As for `run`. They replace those that the study gives.
        metrics: As for `run`. They join the study's own.
    """
    path, document, spec = load_study(source)
    # Every case is checked before the first is run.
    sources = [_open_case(case, index, document) for index, case in enumerate(spec.cases)]
    destination = dataset_destination(out, overwrite, [runs.folder for runs in sources])
    data = [_divide(case, runs) for case, runs in zip(spec.cases, sources, strict=True)]
    chosen = None if predictors is None else as_list(predictors)
    plug_ins = predictors_of_each_case(spec, document, chosen, params or {})
    tasks = {each.task for of_case in plug_ins for each in of_case}
    own_metrics = load_metrics(as_list(metrics), tasks)

    records = []
    comparison = []
    notes = []
    described_cases = []
    for case, (training, test) in zip(spec.cases, data, strict=True):
        own = plug_ins.pop(0)  # So that a case's models are freed once it is done.
        if not own:
            notes.append(f"{case.name}: left out, because no chosen predictor has its task.")
            continue
        experiment = Experiment(
            own,
            training,
            test,
            is_leaky=case.is_leaky,
            importance=case.importance,
            own_metrics=[each for each in own_metrics if each.task in {one.task for one in own}],
        )
        experiment.train()
        outcome = experiment.score()
        for plug_in, record in zip(experiment.predictors, outcome.records, strict=True):
            shares = case.published_importance.get(plug_in.label)
            if shares:
                record["importance"]["published"] = {"factors": shares}
            records.append({"case": case.name, "leaky": case.is_leaky} | record)
            figures = record["metrics"] | _costs(plug_in, outcome)
            names = [each.name for each in own_metrics if each.task == plug_in.task]
            shown = spec.model_copy(update={"metrics": [*spec.metrics, *names]})
            comparison += _compare(shown, case, plug_in.label, figures, document)
        comparison += _published_only(case, [plug_in.label for plug_in in own])
        notes += [f"{case.name}: {note}" for note in experiment.notes]
        described = {"name": case.name, "split": case.split} | describe_source(test.runs)
        described_cases.append(described | describe_runs(outcome.runs))

    scores = {
        "scores": records,
        "study": {"title": spec.title, "paper": spec.paper},
        "comparison": comparison,
        "gains": [found for gain in spec.gains for found in _measure_gain(gain, comparison)],
        "notes": notes,
    }
    with DatasetFolder(destination, manifest_header(Path(path).stem)) as folder:
        entries = {"cases": described_cases, "tables": {}, "timing": {"wall_s": elapsed_s()}}
        manifest = folder.finish(entries, scores)
    result = Result(folder.path, manifest, scores)
    if report:
        add_report(result)
    return result


def _open_case(case: Case, index: int, document: Document) -> Runs:
    try:
        runs = open_source(case.source, case.set, case.runs)
        check_changes_can_act(runs, case.set)
    except InputError as error:
        raise document.error(("cases", index, "source"), str(error)) from None
    return runs


def _divide(case: Case, runs: Runs) -> tuple[Split | WarmUp, Split]:
    if case.split == "rows":
        return split_rows_at_random(runs, case.test_share)
    if case.split == "ends":
        return split_each_flight(runs, case.test_share)
    return within_one_source(runs, TEST, None)


def _costs(plug_in: PlugIn, outcome: Outcome) -> dict[str, dict[str, float | None]]:
    """The times that it took, in the form of metrics without intervals."""
    question_s = outcome.seconds_per_question[plug_in.label]
    costs = {
        "training_s": plug_in.training_s,
        "microseconds": None if question_s is None else 1e6 * question_s,
    }
    return {name: {"value": cost, "low": None, "high": None} for name, cost in costs.items()}


def _compare(
    spec: Study, case: Case, label: str, figures: Mapping[str, Any], document: Document
) -> list[dict[str, Any]]:
    """One predictor's rows of the comparison: each wanted figure, beside the published one."""
    published = case.published.get(label, {})
    metrics = []
    for pattern in [*spec.metrics, *published, *(gain.metric for gain in spec.gains)]:
        matches = fnmatch.filter(figures, pattern)
        if not matches:
            raise document.error(("metrics",), unknown("metric", pattern, figures))
        metrics += matches
    shared = {"case": case.name, "leaky": case.is_leaky, "predictor": label}
    return [
        shared | {"metric": metric, **figures[metric], "published": published.get(metric)}
        for metric in dict.fromkeys(metrics)
    ]


def _published_only(case: Case, labels: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The rows of the comparison for the paper's predictors that were not run."""
    for label, figures in case.published.items():
        if label in labels:
            continue
        shared = {"case": case.name, "leaky": case.is_leaky, "predictor": label}
        for metric, published in figures.items():
            unmeasured = dict.fromkeys(("value", "low", "high"))
            yield shared | {"metric": metric, **unmeasured, "published": published}


def _measure_gain(gain: Gain, rows: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """The share by which the one predictor's error is below the other's, in each case."""
    values = {(row["case"], row["metric"], row["predictor"]): row["value"] for row in rows}
    for (case, metric, predictor), value in values.items():
        if predictor != gain.predictor or not fnmatch.fnmatchcase(metric, gain.metric):
            continue
        other = values.get((case, metric, gain.over))
        if value and other:
            measured = {"case": case, "metric": metric, "measured": 1 - value / other}
            yield gain.model_dump() | measured
