"""Pre-training, fine-tuning, training on a few flights, and learning curves."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from sklearn.tree import DecisionTreeRegressor

import atmsim
from atmsim import InputError
from atmsim.api import Questions, TrainingError
from atmsim_predictors.adapters import Estimator, Network
from made_up_flights import arrival, arrival_log, cruise

PLUG_INS = '''
import json

import numpy as np


class Mean:
    """Answers the mean of all the labels that it has been given."""

    task = "approach"
    stateless = True
    columns = ()

    def fit(self, questions, labels):
        self.labels = labels.tolist()

    def predict(self, questions):
        return np.full(len(questions), np.mean(self.labels))

    def save(self, folder):
        (folder / "labels.json").write_text(json.dumps(self.labels))

    def load(self, folder):
        self.labels = json.loads((folder / "labels.json").read_text())


class Tunable(Mean):
    def fine_tune(self, questions, labels):
        self.labels += labels.tolist()


class Forgetful(Tunable):
    shift_s = 0

    def fine_tune(self, questions, labels):
        self.shift_s = 60

    def predict(self, questions):
        return super().predict(questions) + self.shift_s


class Horizons(Tunable):
    task = "trajectory"

    def fit(self, questions, labels):
        self.labels = list(questions.context.horizons_s)

    def fine_tune(self, questions, labels):
        assert labels.shape[1] == len(self.labels)
'''
DAY_S = 86_400


@pytest.fixture(autouse=True)
def plug_ins():
    Path("mine.py").write_text(PLUG_INS)


@pytest.fixture
def logs(load):
    """One log to pre-train on, and a later one to fine-tune and test on."""
    return load(arrival_log(30)).folder, load(arrival_log(100, first_s=9 * DAY_S)).folder


def durations_s(dataset):
    flights = pl.read_parquet(dataset / "flights").sort("start_time")
    seconds = (flights["landing_time"] - flights["entry_time"]).dt.total_milliseconds() / 1000
    return flights.with_columns(seconds=seconds)


def short_scenario(name="eastflow", **training):
    data = yaml.safe_load((Path(__file__).parents[1] / f"scenarios/{name}.yaml").read_text())
    Path("short.yaml").write_text(yaml.safe_dump(data | {"training": training}))
    return "short.yaml"


def test_each_point_of_a_curve_is_trained_on_its_own_flights(logs):
    first, second = logs
    flights = durations_s(second)
    cut = flights["start_time"][70]
    old_s = durations_s(first)["seconds"].to_numpy()
    new_s = flights.filter(pl.col("end_time") <= cut)["seconds"].to_numpy()
    tested_s = flights["seconds"][70:].to_numpy()
    result = atmsim.bench(
        second, predictors="mine.py:Tunable", pretrain=first, train_flights="20,0,5", test_from=cut
    )
    expected = {
        (True, 0): old_s,
        (True, 5): np.r_[old_s, new_s[-5:]],
        (True, 20): np.r_[old_s, new_s[-20:]],
        (False, 5): new_s[-5:],
        (False, 20): new_s[-20:],
    }
    points = result.learning_curve.select("pretrained", "train_flights", "value").rows()
    assert {row[:2]: row[2] for row in points} == pytest.approx(
        {point: abs(tested_s - labels.mean()).mean() for point, labels in expected.items()}
    )
    stored = json.loads((result.folder / "scores.json").read_text())
    assert len(stored["learning_curve"]) == 5
    assert "Learning curves" in (result.folder / "report.html").read_text()


def test_the_command_prints_the_curve_on_the_validation_split(logs, command):
    first, second = logs
    options = "--predictor mine.py:Tunable --split validation --no-report"
    counts = "--train-flights 0,5 --train-flights all"
    done = command("bench", second, "--pretrain", first, *options.split(), *counts.split())
    assert done.exit_code == 0, done.stderr
    curve = done.stdout.partition("Learning curve")[2]
    assert "approach.Tunable (pre-trained)" in curve


@pytest.mark.parametrize("is_recorded", [True, False])
def test_other_flights_are_not_even_neighbours(load, is_recorded):
    class Spy:
        task = "trajectory"
        traffic_count = 8
        arrival_count = 8

        def fit(self, questions, labels):
            self.flights = set(questions["flight_id"])
            self.neighbours = (~np.isnan(questions.traffic["x_m"])).sum(axis=1).max()
            self.arrivals = set(questions.arrivals["entry_time_s"].ravel().round().tolist())

        def predict(self, questions):
            return np.zeros((len(questions), len(questions.context.horizons_s), 3))

    if is_recorded:
        source = load(pl.concat([arrival(n, late_s=100 * n) for n in range(8)])).folder
        options = {"test": load(cruise(20, late_s=DAY_S)).folder}
    else:
        source = short_scenario(runs=1, duration_h=2)
        options = {"duration": "1h"}
    few = Spy()
    atmsim.bench(source, predictors=few, train_flights=3, report=False, **options)
    more = Spy()
    atmsim.bench(source, predictors=more, train_flights=6, report=False, **options)
    assert (len(few.flights), len(more.flights)) == (3, 6)
    assert few.flights < more.flights
    assert 1 <= few.neighbours <= 2
    assert len({each for each in few.arrivals if not np.isnan(each)}) <= 3


def test_a_saved_model_is_fine_tuned_and_remembers_both_sources(logs):
    first, second = logs
    model = atmsim.train("mine.py:Tunable", first, out="model")
    before = json.loads((model / "labels.json").read_text())
    tuned = atmsim.train(model, second, out="tuned", train_flights=7)
    after = json.loads((tuned / "labels.json").read_text())
    assert (after[: len(before)], len(after)) == (before, len(before) + 7)
    for seen in logs:
        with pytest.raises(InputError, match="tuned was trained on"):
            atmsim.run(seen, predictors="tuned")
    assert not atmsim.bench(second, predictors="tuned", report=False).failures


def test_fine_tuning_keeps_the_models_label(load):
    tracks = load(pl.concat([cruise(n, late_s=3000 * n) for n in range(8)])).folder
    horizons = "tasks.trajectory.horizons_s"
    atmsim.train("mine.py:Horizons", tracks, out="model", overrides={horizons: [10, 40]})
    tuned = atmsim.train("model", tracks, out="tuned")
    description = json.loads((tuned / "model.json").read_text())
    assert description["label_definition"] == {"horizons_s": [10, 40]}
    with pytest.raises(InputError, match=r"\[10, 40\] in its training and \[20\] in the new data"):
        atmsim.train("model", tracks, out="other", overrides={horizons: [20]})


def test_a_predictor_without_the_hook_is_refused_by_name_but_can_be_trained_on_simulation(logs):
    first, second = logs
    options = {"predictors": "mine.py:Mean", "pretrain": first, "report": False}
    with pytest.raises(InputError, match=r"approach\.Mean: has no `fine_tune`"):
        atmsim.bench(second, **options)
    answers = atmsim.bench(second, train_flights=0, **options).answers
    assert answers["answer"][0] == pytest.approx(durations_s(first)["seconds"].mean())
    atmsim.train("mine.py:Mean", first, out="model")
    with pytest.raises(InputError, match="has no `fine_tune`"):
        atmsim.train("model", second, out="tuned")


def test_of_all_installed_predictors_those_without_the_hook_train_on_the_source(logs, monkeypatch):
    monkeypatch.setattr(
        "atmsim.runs.bench_predictors.registered", lambda: ["mine.py:Mean", "mine.py:Tunable"]
    )
    result = atmsim.bench(logs[1], pretrain=logs[0], train_flights=[0, 5], report=False)
    without_hook = result.learning_curve.filter(predictor="approach.Mean")
    assert without_hook.select("pretrained", "train_flights").rows() == [(False, 5)]
    assert "for lack of a `fine_tune` method: approach.Mean." in str(result.scores_json["notes"])


def test_leaving_one_flight_out_fine_tunes_each_fold(load):
    first = load(arrival_log(30)).folder
    second = load(arrival_log(4, first_s=9 * DAY_S)).folder
    result = atmsim.bench(
        second, predictors="mine.py:Tunable", pretrain=first, leave_one_flight_out=True
    )
    answers = result.answers
    total_s = durations_s(first)["seconds"].sum() + answers["label"].sum()
    assert answers["answer"].to_numpy() == pytest.approx((total_s - answers["label"]) / 33)


def test_pretraining_on_the_test_is_refused(logs):
    with pytest.raises(InputError, match="cannot be scored on them"):
        atmsim.bench(logs[1], predictors="mine.py:Tunable", pretrain=logs[1])


def test_pretraining_on_a_scenario_is_cached(logs, monkeypatch, tmp_path):
    monkeypatch.setattr("atmsim.experiments.model_cache.cache_folder", lambda name: tmp_path / name)
    options = {"pretrain": short_scenario(runs=1, duration_h=2), "train_flights": 0}
    notes = [
        atmsim.bench(log, predictors="approach.median", report=False, **options).scores_json[
            "notes"
        ]
        for log in logs
    ]
    assert ["Cached" in " ".join(each) for each in notes] == [False, True]


def test_a_point_with_too_few_flights_is_left_out_and_a_crash_is_a_failure(logs):
    class Choosy:
        task = "approach"

        def fit(self, questions, labels):
            if len(labels) < 3:
                raise TrainingError("it needs three")
            assert len(labels) > 3

        def predict(self, questions):
            return np.zeros(len(questions))

    result = atmsim.bench(logs[1], predictors=Choosy, train_flights=[2, 3, 4], report=False)
    assert result.learning_curve["train_flights"].to_list() == [3, 4]
    assert "With 2 flights, approach.Choosy cannot be trained" in str(result.scores_json["notes"])
    assert "--train-flights 3" in result.failures["approach.Choosy"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_flights": 0}, "without --pretrain"),
        ({"train_flights": -1}, "whole number"),
        ({"train_flights": "5,,6"}, "whole number"),
        ({"train_flights": 1000}, "has only"),
        ({"train_flights": 5, "leave_one_flight_out": True}, "can only be 0 or all"),
        ({"pretrain": "airports", "predictors": "approach.nominal"}, "--pretrain has no effect"),
    ],
)
def test_bad_options_are_refused(logs, options, message):
    with pytest.raises(InputError, match=message):
        atmsim.bench(logs[1], **{"predictors": "mine.py:Tunable"} | options)


def test_check_finds_fine_tuning_that_is_not_saved():
    assert dict(atmsim.check("mine.py:Tunable"))["fine-tuning"] is None
    assert "lost in saving" in dict(atmsim.check("mine.py:Forgetful"))["fine-tuning"]


def test_each_question_of_many_airports_keeps_its_own_frame_and_elevation():
    class Spy:
        task = "phase"

        def fit(self, questions, labels):
            self.questions = questions

        def predict(self, questions):
            return ["cruise"] * len(questions)

    spy = Spy()
    short = {"training.runs": 2, "training.duration_h": 0.5}
    atmsim.bench("airports", predictors=spy, duration="10min", overrides=short, report=False)
    airports = list(spy.questions.by_airport())
    assert len(airports) == len(set(spy.questions.airport_elevation_m)) == 2
    for rows, own in airports:
        x_m, _ = own.context.frame.to_local(own["latitude"], own["longitude"])
        assert x_m == pytest.approx(spy.questions["x_m"][rows], abs=1)
    with pytest.raises(TrainingError, match="several airports"):
        _ = spy.questions.context.frame


def made_up(speed_mps, count, seed):
    """Approach questions whose labels are the distance over a speed."""
    to_go_m = np.random.default_rng(seed).uniform(20_000, 80_000, count)
    names = np.array([f"F{number}" for number in range(count)], object)
    columns = {"time_s": np.zeros(count), "flight_id": names, "route_to_go_m": to_go_m}
    return Questions(None, columns), to_go_m / speed_mps


class Trees(Estimator):
    task = "approach"
    features = ("route_to_go_m",)

    def build(self):
        return DecisionTreeRegressor(min_samples_leaf=4)


class Line(Network):
    task = "approach"
    features = ("route_to_go_m",)

    def build(self, inputs, outputs):
        from torch import nn

        return nn.Linear(inputs, outputs)


@pytest.mark.parametrize("adapter", [Trees, Line])
def test_an_adapter_gains_from_both_steps(adapter, tmp_path):
    options = {}
    if adapter is Line:
        pytest.importorskip("torch")
        options = {"epochs": 60, "learning_rate": 0.05}
    few = made_up(100, 16, seed=1)
    questions, labels = made_up(100, 200, seed=2)

    def error_s(predictor):
        return abs(predictor.predict(questions) - labels).mean()

    alone = adapter(**options)
    alone.fit(*few)
    both = adapter(**options)
    both.fit(*made_up(110, 2000, seed=0))
    before_s = error_s(both)
    both.fine_tune(*few)
    assert error_s(both) < 0.5 * before_s
    if adapter is Trees:  # A line needs no more than those few.
        assert error_s(both) < 0.5 * error_s(alone)
    both.save(tmp_path)
    loaded = adapter(**options)
    loaded.load(tmp_path)
    assert error_s(loaded) == error_s(both)
