"""`atmsim.samples` gives exactly the live questions, by the splits of `bench` and `train`."""

import re
import runpy
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import atmsim
from atmsim.api import Questions
from atmsim.api.questions import PARTS
from atmsim.datasets.tables import SCHEMAS
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.experiments.sources import open_source
from atmsim.tasks import TASKS
from atmsim.tasks.features import HISTORY_COLUMNS, SEVERAL_AIRPORTS
from atmsim.tasks.track_store import RECORDER_CHANNELS
from conftest import ROOT
from made_up_flights import arrival_log

CONTEXT = {
    "history_length": 4,
    "traffic_count": 3,
    "traffic_history_length": 2,
    "route_length": 3,
    "arrival_count": 2,
}
SHORT = {"duration_h": 1, "training.duration_h": 1}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return atmsim.generate("eastflow", runs=6, duration="1h", jobs=1, out=tmp_path_factory.mktemp("six"))  # fmt: skip


class Spy:
    """A plug-in that keeps what it is trained on, asked and taught."""

    stateless = False

    def __init__(self, task, **inputs):
        self.task = task
        self.asked = []
        self.taught = []
        vars(self).update(inputs)

    def fit(self, questions, labels):
        self.fitted = (questions, labels)

    def predict(self, questions):
        self.asked.append(questions)
        shape = (len(questions), 5, 3) if self.task == "trajectory" else len(questions)
        return np.full(shape, "climb" if self.task == "phase" else 0.5)

    def learn(self, questions, labels):
        self.taught.append((questions, labels))


def joined(batches):
    questions, labels = zip(*batches, strict=True)
    return Questions.join(questions), np.concatenate(labels)


def keys(questions):
    others = questions.columns.get("other_flight_id", questions["flight_id"])
    return list(zip(questions["flight_id"], others, questions["time_s"], strict=True))


def assert_same(one, other):
    for part in PARTS:
        assert list(getattr(one, part)) == list(getattr(other, part))
        for name, values in getattr(one, part).items():
            np.testing.assert_array_equal(values, getattr(other, part)[name], name, strict=True)


def assert_are_those_of_bench(source, task, split="test", **options):
    spy = Spy(task, **CONTEXT)
    atmsim.bench(source, predictors=spy, split=split, report=False, **options)
    questions, labels = joined(atmsim.samples(source, task, split=split, **CONTEXT, **options))
    live = Questions.join(spy.asked)
    row_of = {key: row for row, key in enumerate(keys(live))}
    assert_same(questions, live.take([row_of[key] for key in keys(questions)]))
    taught, taught_labels = joined(spy.taught)
    assert keys(questions) == keys(taught)
    np.testing.assert_array_equal(labels, taught_labels, strict=True)

    if split == "validation" and "test_from" in options:
        options["without_validation"] = True
    training, training_labels = joined(atmsim.samples(source, task, **CONTEXT, **options))
    assert_same(training, spy.fitted[0])
    np.testing.assert_array_equal(training_labels, spy.fitted[1], strict=True)
    return set(training["flight_id"]), set(questions["flight_id"])


@pytest.mark.parametrize("task", TASKS)
def test_samples_of_a_dataset_are_what_a_live_plug_in_is_given(dataset, task):
    trained, tested = assert_are_those_of_bench(dataset.folder, task)
    assert not trained & tested


@pytest.mark.parametrize("split", ["validation", "test"])
def test_samples_of_a_scenario_are_what_a_live_plug_in_is_given(split):
    spy = Spy("approach", **CONTEXT)
    atmsim.bench("eastflow", predictors=spy, split=split, overrides=SHORT, report=False)
    tested, _ = joined(atmsim.samples("eastflow", "approach", split=split, like=spy, duration="1h"))
    training, _ = joined(atmsim.samples("eastflow", "approach", like=spy, duration="1h"))
    assert_same(tested, joined(spy.taught)[0])
    assert_same(training, spy.fitted[0])
    assert not set(training["entry_x_m"]) & set(tested["entry_x_m"])


@pytest.mark.parametrize("split", ["validation", "test"])
@pytest.mark.parametrize("options", [{}, {"test_from": "2024-06-01T20:00"}])
def test_samples_of_recorded_traffic_are_what_a_live_plug_in_is_given(load, split, options):
    folder = load(arrival_log(300)).folder
    trained, tested = assert_are_those_of_bench(folder, "approach", split, **options)
    assert not trained & tested


@pytest.mark.parametrize("task", TASKS)
def test_the_samples_table_has_the_same_values_and_the_same_empty_text(dataset, task):
    stored = pd.read_parquet(dataset.folder / "samples" / task)
    stored = stored[stored["split"] == "test"]
    questions, _ = joined(atmsim.samples(dataset.folder, task, split="test"))
    live = questions.to_pandas().drop(columns="time_s")
    order = [name for name in ("timestamp", "flight_id", "other_flight_id") if name in live]
    stored = stored[live.columns].sort_values(order, ignore_index=True)
    pd.testing.assert_frame_equal(live.sort_values(order, ignore_index=True), stored)
    assert task != "phase" or (stored["planned_route"] == "").all()


def test_batches_have_one_size_and_come_again(dataset):
    batches = atmsim.samples(dataset.folder, "trajectory", split="test", batch_size=100)
    sizes = [len(labels) for _, labels in batches]
    assert set(sizes[:-1]) == {100}
    assert 0 < sizes[-1] <= 100
    assert_same(joined(batches)[0], joined(batches)[0])


def test_a_shuffle_keeps_each_question_once_with_its_label(dataset):
    def labels_by_key(batches):
        questions, labels = joined(batches)
        assert len(set(keys(questions))) == len(labels)
        return dict(zip(keys(questions), labels, strict=True))

    plain = labels_by_key(atmsim.samples(dataset.folder, "approach"))
    shuffled = atmsim.samples(dataset.folder, "approach", batch_size=7, shuffle_buffer=50)
    first = labels_by_key(shuffled)
    assert list(labels_by_key(shuffled)) == list(first) != list(plain)
    shuffled.set_epoch(1)
    second = labels_by_key(shuffled)
    assert first == second == plain
    assert list(first) != list(second)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_length_of_a_run():
    def peak_and_total(duration):
        batches = atmsim.samples("eastflow", "trajectory", duration=duration, history_length=100)
        tracemalloc.start()
        total = sum(sum(each.nbytes for each in batch.history.values()) for batch, _ in batches)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak, total

    peak_and_total("10min")  # Kernels are loaded.
    short_peak, short_total = peak_and_total("3h")
    long_peak, long_total = peak_and_total("12h")
    assert long_total > 3 * short_total
    assert long_peak < min(1.6 * short_peak, long_total / 3)


WITH_WORKERS = """
import sys, atmsim
if __name__ == "__main__":
    samples = atmsim.samples(sys.argv[1], "approach", batch_size=50)
    alone = sorted(labels.tolist() for _, labels in samples)
    assert "torch" not in sys.modules
    from torch.utils.data import DataLoader
    loader = DataLoader(
        samples, batch_size=None, num_workers=2, multiprocessing_context=sys.argv[2], timeout=300
    )
    assert sorted(labels.tolist() for _, labels in loader) == alone
    print(len(alone))
"""


@pytest.mark.parametrize("start", ["spawn"] if sys.platform == "win32" else ["fork", "spawn"])
@pytest.mark.slow
def test_the_workers_of_a_data_loader_give_each_batch_once(dataset, start):
    pytest.importorskip("torch")
    Path("load.py").write_text(WITH_WORKERS)
    done = subprocess.run([sys.executable, "load.py", dataset.folder, start], capture_output=True, text=True)  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 6


@pytest.mark.parametrize("step_s", [0, 12])
def test_a_neighbour_is_shown_as_it_sees_itself_and_never_later(dataset, step_s):
    sizes = {"history_length": 5, "traffic_history_length": 5, "traffic_count": 30}
    batches = atmsim.samples(dataset.folder, "trajectory", split="test", history_step_s=step_s, **sizes)  # fmt: skip
    questions, _ = joined(batches)
    traffic = questions.traffic
    assert not (questions.traffic_history["time_s"] > questions["time_s"][:, None, None]).any()
    is_padding = np.isnan(traffic["x_m"])
    assert is_padding.any()
    assert ((traffic["flight_id"] == "") == is_padding).all()
    assert np.isnan(questions.traffic_history["x_m"][is_padding]).all()

    row_of = {(flight, time_s): row for row, (flight, _, time_s) in enumerate(keys(questions))}
    second = zip(traffic["flight_id"][:, 1], questions["time_s"], strict=True)
    own_rows = np.array([row_of.get(key, -1) for key in second])
    is_asked = own_rows >= 0
    assert is_asked.mean() > 0.5
    themselves = questions.take(own_rows[is_asked])
    for name in ("typecode", "wake", "x_m"):
        np.testing.assert_array_equal(traffic[name][is_asked, 1], themselves[name])
    for name, values in questions.traffic_history.items():
        np.testing.assert_array_equal(values[is_asked, 1], themselves.history[name])


def test_neighbours_have_only_what_is_asked_for(dataset):
    batches = atmsim.samples(dataset.folder, "phase", traffic_count=2, traffic_columns=["wake"])
    questions, _ = next(iter(batches))
    assert (list(questions.traffic), questions.traffic_history) == (["wake"], {})


def test_a_flight_without_a_position_has_no_neighbours_and_is_none(load):
    log = arrival_log(40).with_columns(entry_time=pl.col("entry_time").min() + pl.int_range(40))
    unplaced = pl.when(pl.int_range(40) % 2 == 0).then(pl.col("entry_latitude", "entry_longitude"))
    for rows in (log.with_columns(unplaced), log.drop("entry_latitude", "entry_longitude")):
        batches = atmsim.samples(load(rows).folder, "approach", split="all", traffic_count=2)
        questions, _ = joined(batches)
        is_placed = ~np.isnan(questions["x_m"])
        neighbours = set(questions.traffic["flight_id"].ravel()) - {""}
        assert neighbours <= set(questions["flight_id"][is_placed])
        assert bool(neighbours) == is_placed.any()
        assert (questions.traffic["flight_id"][~is_placed] == "").all()


def test_parts_as_data_frames(dataset):
    questions, _ = next(iter(atmsim.samples(dataset.folder, "trajectory", **CONTEXT)))
    frame = questions.to_pandas("traffic_history")
    assert frame.index.names == ["question", "neighbour", "step"]
    assert len(frame) == np.isfinite(questions.traffic_history["time_s"]).sum()
    assert frame.loc[(500, 1, 0), "x_m"] == questions.traffic_history["x_m"][500, 1, 0]
    assert questions.to_pandas("traffic").loc[(500, 0), "wake"] == questions.traffic["wake"][500, 0]
    with pytest.raises(atmsim.InputError, match="did you mean 'history'"):
        questions.to_pandas("histroy")


def test_the_manual_describes_every_column_and_no_other(dataset):
    page = (ROOT / "docs/reference/questions.md").read_text(encoding="utf-8")
    described = {}
    for section in page.split("\n## ")[1:]:
        first_cells = re.findall(r"(?m)^\| (`.*?) \|", section)
        described[section.split()[0].lower()] = set(re.findall(r"`(\w+)`", " ".join(first_cells)))

    capabilities = SourceCapabilities(open_source(dataset.folder, {}).feed(0))
    tables = [*SCHEMAS, SEVERAL_AIRPORTS]
    columns = {name for task in TASKS for name in capabilities.task(task).column_names(tables)}
    assert described["columns"] == columns
    history = {"history_columns": (*HISTORY_COLUMNS, *RECORDER_CHANNELS)}
    questions, _ = next(iter(atmsim.samples(dataset.folder, "approach", **CONTEXT, **history)))
    for part in ("history", "traffic", "route", "arrivals"):
        assert described[part] == set(getattr(questions, part))
    assert described["history"] == set(questions.traffic_history)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "aproach"}, "did you mean 'approach'"),
        ({"split": "valid"}, "did you mean 'validation'"),
        ({"split": "all"}, "the whole of a dataset"),
        ({"test_from": "2021-03-01"}, "this is a scenario"),
        ({"without_validation": True}, "has no effect"),
        ({"seed": 3}, "seed has no effect on warm-up runs"),
        ({"split": "test", "overrides": {"training.runs": 2}}, "has no effect"),
        ({"runs": 2, "overrides": {"training.runs": 3}}, "given twice"),
        ({"overrides": {"tasks.phase.period_s": 5}}, "no effect on samples of approach"),
        ({"batch_size": 0}, "batch_size should be"),
        ({"columns": ["altitude"]}, "did you mean 'altitude_m'"),
        ({"history_step_s": 5}, "no effect without history_length"),
        ({"traffic_history_length": 5}, "no effect without `traffic_count`"),
        ({"traffic_count": 500, "traffic_history_length": 500}, "at most 10,000"),
        ({"traffic_count": 2, "traffic_columns": ["type"]}, "did you mean 'typecode'"),
        ({"like": "phase.rules"}, "is a predictor of phase"),
        ({"like": "approach.nominal", "history_length": 3}, "leave out the other options"),
        ({"source": "encounters-straight"}, "only conflict questions"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises(atmsim.InputError, match=message):
        atmsim.samples(**({"source": "eastflow", "task": "approach"} | options))


def test_a_dataset_without_tracks_is_refused():
    atmsim.generate("eastflow", runs=5, duration="10min", jobs=1, tables="flights", out="bare")
    with pytest.raises(atmsim.InputError, match="needs the 'tracks' table"):
        atmsim.samples("bare", "approach")


def test_the_example_goes_from_generate_to_the_leaderboard():
    pytest.importorskip("torch")
    main = runpy.run_path(ROOT / "examples/offline_model.py")["main"]
    result = main(["--runs", "5", "--duration", "2h", "--epochs", "3"])
    errors_m = dict(
        result.leaderboard.filter(pl.col("rank") > 0).select("predictor", "value").rows()
    )
    assert errors_m["trajectory.ContextModel"] < 0.9 * errors_m["trajectory.constant-velocity"]
