"""`atmsim.samples`: the live questions and their labels, as batches for a model of one's own."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from os import PathLike
from types import SimpleNamespace
from typing import Any

import numpy as np

from atmsim.datasets.splits import TEST, TRAIN, VALIDATION
from atmsim.errors import InputError, unknown
from atmsim.evaluation.choices import Choice, resolve_predictor
from atmsim.evaluation.examples import Batch
from atmsim.experiments.batch_process import is_forked, read_in_new_process
from atmsim.experiments.batches import BatchStream
from atmsim.experiments.sources import is_dataset, open_source
from atmsim.experiments.split import Split, all_of, check_has_training_data
from atmsim.experiments.warm_up import as_split
from atmsim.runs.bench_data import within_one_source
from atmsim.runs.command import command
from atmsim.runs.effects import check_changes_can_act, check_warm_up_changes, is_within
from atmsim.runs.options import check_runs, parse_test_from, scenario_changes
from atmsim.tasks import TASKS
from atmsim.tasks.inputs import Inputs

_ALL = "all"
_SPLITS = (TRAIN, VALIDATION, TEST, _ALL)
_TORCH_DATA = "torch.utils.data"


class Samples:
    """Batches of `(questions, labels)`. Each loop over it reads or flies the traffic afresh.

    It is a torch `IterableDataset`. Under `DataLoader(samples, batch_size=None, num_workers=N)`,
    each worker reads other runs, so every batch comes once.
    """

    def __init__(self, stream: BatchStream) -> None:
        self._stream = stream
        self._epoch = 0

    def __repr__(self) -> str:
        stream = self._stream
        name = stream.runs.loaded.name.removesuffix("-replay")
        return (
            f"<Samples of {stream.task} from {len(stream.selections):,} run(s) of "
            f"{name}, in batches of {stream.batch_size:,}>"
        )

    def set_epoch(self, epoch: int) -> None:
        """With a `shuffle_buffer`, each number gives another order, and always the same one."""
        _check_count("epoch", epoch, least=0)
        self._epoch = epoch

    def __iter__(self) -> Iterator[Batch]:
        stream = self._stream
        selections = list(stream.selections)
        if stream.shuffle_buffer:
            order = np.random.default_rng(self._epoch).permutation(len(selections))
            selections = [selections[index] for index in order]
        torch_data = sys.modules.get(_TORCH_DATA)
        worker = torch_data.get_worker_info() if torch_data else None
        if worker:
            selections = selections[worker.id :: worker.num_workers]
        stream = replace(stream, selections=selections, shuffle_seed=self._epoch)
        return read_in_new_process(stream) if selections and is_forked() else iter(stream)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # A DataLoader asks `isinstance`, which reads this. So the class joins torch's abstract one
        # just in time, whenever the user imported torch, and atmsim never has to import it.
        iterable_dataset = getattr(sys.modules.get(_TORCH_DATA), "IterableDataset", None)
        if iterable_dataset:
            iterable_dataset.register(Samples)
        return type(self)


@command
def samples(
    source: str | PathLike[str],
    task: str,
    *,
    split: str = TRAIN,
    test_from: str | datetime | None = None,
    without_validation: bool = False,
    batch_size: int = 1024,
    shuffle_buffer: int = 0,
    like: Choice | None = None,
    columns: Sequence[str] | None = None,
    optional_columns: Sequence[str] = (),
    history_length: int = 0,
    history_step_s: int = 0,
    history_columns: Sequence[str] | None = None,
    traffic_count: int = 0,
    traffic_columns: Sequence[str] | None = None,
    traffic_history_length: int = 0,
    route_length: int = 0,
    arrival_count: int = 0,
    runs: int | None = None,
    seed: int | None = None,
    duration: str | timedelta | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Samples:
    """The questions that a live plug-in would be asked, with their labels, in batches.

    They are streamed, so memory does not grow with their number. A question that has no label is
    left out. `columns` to `arrival_count` are the attributes of `atmsim.api.Predictor`.

    Args:
        source: A scenario file, the name of a bundled scenario, or a dataset folder.
        task: `approach`, `trajectory`, `phase` or `conflict`.
        split: `train`, `validation` or `test`, as `bench` divides the source; or `all` of a
            dataset. A scenario's `train` is its warm-up runs.
        test_from: Divide a dataset at this time, as `bench` does.
        without_validation: With `test_from`, `train` is all that comes before it. This leaves the
            `validation` split out of that, as `bench --split validation` does.
        batch_size: The number of questions in a batch. The last of each run may have fewer.
        shuffle_buffer: Shuffle the runs, and so many questions at a time within each.
        like: A predictor, whose attributes take the place of `columns` to `arrival_count`.
        runs: The number of runs of a scenario.
        seed: Replaces the scenario's seed. Warm-up runs have their own.
        duration: The duration of each run of a scenario, as `"6h"`.
        overrides: Scenario values, as `{"demand.scale": 1.5}`.

    >>> sizes = {"history_length": 8, "traffic_count": 3}
    >>> batches = samples("eastflow", "trajectory", duration="2h", **sizes)
    >>> questions, labels = next(iter(batches))
    >>> questions.history["x_m"].shape, questions.traffic["typecode"].shape, labels.shape
    ((1024, 8), (1024, 3), (1024, 5, 3))
    """
    if task not in TASKS:
        raise InputError(unknown("task", task, TASKS))
    _check_count("batch_size", batch_size, least=1)
    _check_count("shuffle_buffer", shuffle_buffer, least=0)
    declared = SimpleNamespace(
        columns=columns,
        optional_columns=optional_columns,
        history_length=history_length,
        history_step_s=history_step_s,
        history_columns=history_columns,
        traffic_count=traffic_count,
        traffic_columns=traffic_columns,
        traffic_history_length=traffic_history_length,
        route_length=route_length,
        arrival_count=arrival_count,
    )
    wanted = _wanted_inputs(declared, like, task)
    changes = scenario_changes(overrides, seed, duration)
    _check_task_of_changes(changes, task)
    part = _open_split(
        source, task, split, parse_test_from(test_from), without_validation, changes, runs
    )
    try:
        inputs = part.capabilities.inputs_of_task(task, wanted)
    except InputError as error:
        raise InputError(f"{source}: {task} samples: {error}") from None
    selections = list(part.selections.items())
    return Samples(BatchStream(part.runs, selections, task, inputs, batch_size, shuffle_buffer))


def _check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} should be a whole number from {least}, not {value!r}")


def _check_task_of_changes(changes: Mapping[str, Any], task: str) -> None:
    for key in changes:
        if any(is_within(key, f"tasks.{other}") for other in TASKS.keys() - {task}):
            raise InputError(f"{key} has no effect on samples of {task}")


def _wanted_inputs(declared: SimpleNamespace, like: Choice | None, task: str) -> Inputs:
    wanted = Inputs.declared_by(declared)
    if like is not None:
        if wanted != Inputs():
            raise InputError("`like` says what the questions hold, so leave out the other options")
        plug_in = resolve_predictor(like, {})
        if plug_in.task != task:
            raise InputError(f"like: {plug_in.label} is a predictor of {plug_in.task}, not {task}")
        return plug_in.inputs
    has_history = wanted.history_length or wanted.traffic_history_length
    if not has_history and (wanted.history_step_s or declared.history_columns):
        raise InputError("history_step_s and history_columns have no effect without history_length")
    if declared.traffic_columns and not wanted.traffic_count:
        raise InputError("traffic_columns has no effect without traffic_count")
    return wanted


def _open_split(
    source: str | PathLike[str],
    task: str,
    split: str,
    test_from_s: float | None,
    without_validation: bool,
    changes: Mapping[str, Any],
    run_count: int | None,
) -> Split:
    """The very split that `bench` trains or tests on."""
    if split not in _SPLITS:
        raise InputError(unknown("split", str(split), _SPLITS))
    if without_validation and (split != TRAIN or test_from_s is None):
        raise InputError("without_validation has no effect but on the train split, with test_from")
    if split == _ALL and (test_from_s is not None or not is_dataset(source)):
        raise InputError("split all is the whole of a dataset, with no scenario and no test_from")
    check_runs(run_count)
    keys = list(changes)
    if split == TRAIN and not is_dataset(source):
        changes = _for_warm_up(changes, run_count)
        run_count = None
    elif any(is_within(key, "training") for key in keys):
        raise InputError("`training` has no effect but on the train split of a scenario")
    opened = open_source(source, changes, run_count)
    check_changes_can_act(opened, keys)
    if split == _ALL:
        return all_of(opened)
    if split != TRAIN:
        return within_one_source(opened, split, test_from_s)[1]
    tested = VALIDATION if without_validation else TEST
    # A size that was asked for is meant as it stands, so `training.by_task` must not scale it.
    is_sized = "training.runs" in changes or "training.duration_h" in changes
    training = as_split(within_one_source(opened, tested, test_from_s)[0], "" if is_sized else task)
    check_has_training_data(training)
    return training


def _for_warm_up(changes: Mapping[str, Any], run_count: int | None) -> dict[str, Any]:
    """Warm-up runs take their number and their size from the scenario's `training` section."""
    own_keys = {"duration_h": "training.duration_h", "encounters.pairs": "training.pairs"}
    given = [(own_keys.get(key, key), value) for key, value in changes.items()]
    if run_count is not None:
        given.append(("training.runs", run_count))
    moved: dict[str, Any] = {}
    for key, value in given:
        if moved.setdefault(key, value) != value:
            raise InputError(f"{key} is given twice, as {moved[key]} and as {value}")
    check_warm_up_changes(moved)
    return moved
