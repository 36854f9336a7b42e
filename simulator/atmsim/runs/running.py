"""`atmsim run`: fly a scenario or replay a dataset, with predictors scored on the way."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import Any

from atmsim.errors import InputError
from atmsim.evaluation.choices import Choice, resolve_listed, resolve_predictors
from atmsim.evaluation.own_metrics import MetricChoice, load_metrics
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.sources import open_source
from atmsim.experiments.split import all_of
from atmsim.experiments.warm_up import WarmUp
from atmsim.experiments.writing import writable_tables
from atmsim.progress import Listener
from atmsim.runs.command import command
from atmsim.runs.controlling import Controllers, choose_control
from atmsim.runs.effects import check_changes_can_act, check_importance_can_act
from atmsim.runs.options import as_list, chosen_tables, scenario_changes, with_real_entries
from atmsim.runs.outputs import dataset_destination
from atmsim.runs.reporting import add_report
from atmsim.runs.result import Result
from atmsim.runs.scoring import score_into_folder


@command
def run(
    source: str | PathLike[str],
    *,
    predictors: Choice | Sequence[Choice] | None = None,
    controllers: Controllers = None,
    params: Mapping[str, Any] | None = None,
    metrics: MetricChoice | Sequence[MetricChoice] = (),
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
    tables: str | Sequence[str] | None = None,
    batch: bool = True,
    importance: bool = False,
    demand: str | PathLike[str] | None = None,
    report: bool = True,
    progress: Listener | None = None,
) -> Result:
    """Simulate a scenario, or replay a dataset, and write a dataset folder.

    Args:
        source: A scenario file, the name of a bundled scenario, or a dataset folder.
        predictors: Names, model folders, `file.py:Class`, classes or instances. They replace the
            scenario's list.
        controllers: Named as predictors are, or `"none"`. They replace the scenario's of the same
            kind: those that give clearances, or the one that orders the landings.
        params: Plug-ins' parameters, as `{"conflict.cpa.softness": 0.2}`.
        metrics: Metrics of your own, as `file.py:Class`, classes or instances of `api.Metric`.
        out: The folder to write. By default a new one under `runs/`.
        overwrite: Replace a dataset that is already in `out`.
        seed: Replaces the scenario's seed.
        duration: Replaces the scenario's duration, as `"6h"`.
        overrides: Scenario values, as `{"demand.scale": 1.5}`.
        tables: The tables to write, or `"none"`. By default all.
        batch: False calls stateless predictors one instant at a time, like the others.
        importance: Also measure which features each approach predictor depends on.
        demand: A dataset whose real entries, runway direction and wind replace the generated ones.
        report: Write `report.html`, unless no table is written.
        progress: Called with the stage, the share done and each predictor's headline score.

    Raises:
        InputError: For bad input, before anything is written. A plug-in that fails during the
            run raises nothing; see `Result.failures`.

    >>> result = run("eastflow", duration="20min", predictors="approach.nominal", report=False)
    >>> result.leaderboard["predictor"].to_list()
    ['approach.nominal']
    """
    changes = scenario_changes(overrides, seed, duration)
    opened = open_source(source, changes)
    runs = with_real_entries(opened, demand, changes)
    check_changes_can_act(runs, changes)
    destination = dataset_destination(out, overwrite, [runs.folder, demand])
    warm_up = None if runs.recording else WarmUp(opened.loaded)
    control = choose_control(runs, controllers, params or {}, changes)
    if predictors is None:
        listed = runs.loaded.scenario.predictors
        plug_ins = resolve_listed(listed, params or {}, runs.loaded.document.error, control.owners)
    else:
        plug_ins = resolve_predictors(as_list(predictors), params or {}, control.owners)
    if runs.dataset and not plug_ins:
        raise InputError(f"{source}: is a dataset; name a predictor to score on it")
    if importance:
        check_importance_can_act(plug_ins)
    own_metrics = load_metrics(as_list(metrics), {each.task for each in plug_ins})

    test = all_of(control.over(runs, warm_up, plug_ins, is_flown_once=True))
    traffic_tables = [] if runs.dataset else writable_tables(test.capabilities)
    all_tables = [*traffic_tables, "answers"]
    usual_tables = all_tables if plug_ins else traffic_tables
    default = [table for table in usual_tables if table != "reports"]
    written = chosen_tables(tables, all_tables, default)
    experiment = Experiment(
        plug_ins, warm_up, test, batch=batch, importance=importance, own_metrics=own_metrics
    )
    experiment.train()
    result = score_into_folder(experiment, destination, written)
    if report and written:
        add_report(result)
    return result
