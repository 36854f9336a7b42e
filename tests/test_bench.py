"""`atmsim train` and `atmsim bench`."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim import InputError
from atmsim.api import Answers
from atmsim_predictors.approach.nominal import Nominal
from conftest import ROOT

NOON = {"start": "2019-03-01T11:00+08:00"}
BOOSTING = f"{ROOT}/examples/with_sklearn.py:Boosting"


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """Six runs, with no truth: labels have to come from the samples."""
    return atmsim.generate(
        "eastflow",
        out=tmp_path_factory.mktemp("days"),
        runs=6,
        jobs=1,
        duration="4h",
        overrides=NOON,
    ).folder


class Notes:
    """Notes the flights and times that it trains on and is asked about."""

    task, stateless = "approach", True

    def fit(self, questions, labels):
        self.trained_flights, self.asked_flights = set(questions["flight_id"]), set()
        self.last_label_s = (questions["time_s"] + labels).max()

    def predict(self, questions):
        self.asked_flights |= set(questions["flight_id"])
        return np.full(len(questions), 500.0)


@pytest.mark.slow
def test_a_dataset_without_truth_scores_as_the_live_run_did(day, fly):
    tables = [path.relative_to(day.folder).as_posix() for path in day.folder.glob("samples/*")]
    tables += [
        "flights",
        "tracks",
        "weather",
        "clearances",
        "intents",
        "operations",
        "routes",
        "recorder",
    ]
    replayed = fly(fly("eastflow", tables=tables).folder, predictors=None)
    for live, again in zip(day.records, replayed.records, strict=True):
        ignored = dict.fromkeys(["metrics", "baseline", "limits"])
        assert live | ignored == again | ignored
        assert ("Entries are not counted" in str(again["limits"])) == (live["task"] == "conflict")
        known = {name for name, each in again["metrics"].items() if each["value"] is not None} - {
            "miss_rate"
        }
        assert len(known) >= 6
        assert {name: live["metrics"][name]["value"] for name in known} == {
            name: again["metrics"][name]["value"] for name in known
        }


def test_bench_trains_and_tests_on_the_samples_own_split(days):
    two = atmsim.generate("eastflow", out="two", runs=2, jobs=1, duration="4h", overrides=NOON)
    for folder, split in product((days, two.folder), ("validation", "test")):
        notes = Notes()
        atmsim.bench(folder, predictors=notes, split=split, report=False)
        splits = pl.read_parquet(folder / "samples/approach").partition_by("split", as_dict=True)
        assert notes.trained_flights == set(splits["train",]["flight_id"])
        assert notes.asked_flights == set(splits[split,]["flight_id"])


def test_test_from_drops_training_labels_that_mature_after_the_cut(days):
    notes, cut = Notes(), np.datetime64("2019-03-04T05:00").astype("M8[s]").astype(int)
    atmsim.bench(days, predictors=notes, test_from="2019-03-04T13:00+08:00")
    assert cut - 900 < notes.last_label_s <= cut
    flights = pl.read_parquet(days / "flights").filter(kind="arrival")
    assert notes.asked_flights == set(
        flights.filter(pl.col("start_time").dt.epoch("s") >= cut)["flight_id"]
    )
    with pytest.raises(InputError, match="nothing to test on"):
        atmsim.bench(days, test_from="2020-01-01")


def test_the_leaderboard(days):
    class Twin:
        task, stateless, name = "approach", True, "twin"

        def predict(self, questions):
            return Nominal().predict(questions)

    class Shy(Twin):
        name = "shy"

        def predict(self, questions):
            return Answers(super().predict(questions), abstain=questions["arrivals_inside"] > 4)

    result = atmsim.bench(
        days, predictors=["approach.nominal", Twin, Shy, Notes], test_from="2019-03-04"
    )
    board = result.leaderboard.rows_by_key("predictor", named=True, unique=True)
    assert len({record["asked"] for record in result.records}) == 1
    assert [board[name]["rank"] for name in ("approach.Notes", "shy")] == [3, None]
    assert board["approach.Notes"]["p_against_leader"] < 0.01
    assert board["twin"]["p_against_leader"] == 1
    assert board["approach.Notes"]["skill"] == pytest.approx(
        1 - board["approach.Notes"]["value"] / board["approach.nominal"]["value"]
    )
    assert board["approach.Notes"]["training_s"] > 0


def test_by_default_it_takes_all_that_the_source_can_serve_and_says_why_not(command):
    small = [
        "--set",
        "encounters.pairs=500",
        "--set",
        "training.pairs=450",
        "--set",
        "encounters.sampler=near",
    ]
    done = command("bench", "encounters-straight", *small, "--out", "out")
    scores = json.loads(Path("out/scores.json").read_bytes())
    assert done.exit_code == 0
    assert {"conflict.analytic", "conflict.cpa"} <= {
        row["predictor"] for row in scores["leaderboard"]
    }
    assert "Skipped phase.rules: encounters give only conflict questions" in done.stdout
    assert "cannot be trained" in scores["skipped"]["conflict.boosted"]
    assert "best possible" in done.stdout


@pytest.mark.slow
def test_shifts_and_another_flow_are_scored_without_retraining():
    options = {
        "predictors": [BOOSTING],
        "duration": "5h",
        "overrides": NOON | {"training.duration_h": 12},
    }
    board = atmsim.bench("eastflow", shifts=[{"demand.scale": 1.7}], **options).leaderboard
    assert board.filter("is_baseline")["shift"].to_list() == [None, "demand.scale=1.7"]
    board = board.filter(is_baseline=False)
    assert board["shift"].to_list() == [None, "demand.scale=1.7"]
    assert board["value"][1] > 1.5 * board["value"][0]
    assert board["training_s"][0] == board["training_s"][1]
    assert set(
        atmsim.bench("eastflow", test="westflow", **options).flights["runway"].drop_nulls()
    ) == {"24", "25"}


def test_an_online_learner_learns_during_the_test():
    learner = f"{ROOT}/examples/my_predictors.py:QueueAware"
    (record,) = atmsim.bench(
        "eastflow", predictors=learner, duration="2h", runs=2, overrides=NOON
    ).records
    assert 200 <= record["abstained"] < record["answered"]


@pytest.fixture(scope="module")
def model(days, tmp_path_factory):
    return atmsim.train(BOOSTING, days, out=tmp_path_factory.mktemp("models") / "mine")


def test_a_saved_model_scores_as_it_did_when_trained(days, model):
    description = json.loads((model / "model.json").read_bytes())
    assert [run["run"] for run in description["trained_on"]] == [0, 1, 2, 3]
    assert all(len(run["flights"]) > 50 for run in description["trained_on"])
    assert description["versions"].keys() >= {"atmsim", "scikit-learn"}
    saved, fresh = atmsim.bench(days, predictors=[str(model), BOOSTING]).records
    assert (saved["predictor"], saved["metrics"]) == ("mine", fresh["metrics"])


def test_a_model_is_never_scored_on_flights_that_it_saw(days, model, fly):
    first_seed = json.loads((days / "manifest.json").read_bytes())["seeds"][0]
    for attempt in (
        lambda: fly(days, predictors=str(model)),
        lambda: fly("westflow", predictors=str(model), seed=first_seed),
        lambda: atmsim.bench(days, predictors=str(model), test_from="2019-03-02"),
        lambda: atmsim.bench(days, predictors=BOOSTING, test=days),
    ):
        with pytest.raises(InputError, match="was trained on the flights of run"):
            attempt()
    assert fly("eastflow", predictors=str(model), duration="1h").failures == {}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"format_version": 2}, "newer format"),
        ({"predictor": "os:system", "params": {"command": "echo"}}, "no predictor class"),
        ({"predictor": "copy/code.py:X"}, "missing, changed, or inside the model"),
        ({"source_sha256": "0"}, "missing, changed"),
        ({"params": None}, "could not be loaded"),
    ],
)
def test_a_model_folder_cannot_bring_or_choose_code(model, fly, change, expected):
    shutil.copytree(model, "copy")
    Path("copy/code.py").write_text("raise SystemError")
    description = json.loads((model / "model.json").read_bytes())
    del description["own_hash"]  # It finds accidents. Whoever edits the file can remove it.
    Path("copy/model.json").write_text(json.dumps(description | change))
    with pytest.raises(InputError, match=expected):
        fly("eastflow", predictors="copy", seed=2)


def test_train_refuses_before_the_work(command, model):
    for arguments, expected in {
        ("phase.rules", "eastflow", "--out", "new"): "nothing to learn",
        ("none", "eastflow", "--out", "new"): "name a predictor",
        ("conflict.analytic", "eastflow", "--out", model): "already holds files",
    }.items():
        done = command("train", *arguments)
        assert (done.exit_code, expected in done.stderr) == (2, True)


def test_a_study_prints_our_figures_beside_the_papers(command):
    Path("study.yaml").write_text(
        "title: T\npaper: P\nmetrics: [mae_s]\ncases:\n"
        "  - {name: unseen, source: eastflow, set: {duration_h: 1}, predictors: [approach.nominal]}\n"
        "  - name: as published\n    source: eastflow\n    set: {duration_h: 3}\n    split: rows\n"
        "    predictors: [approach.nominal]\n    published: {approach.nominal: {rmse_s: 15.9}}\n"
    )
    done = command("bench", "study.yaml", "--out", "out")
    assert done.exit_code == 0
    assert all(text in done.stdout for text in ("as published (leaky", "15.9", "in the paper"))
    Path("study.yaml").write_text(Path("study.yaml").read_text().replace("split:", "spilt:"))
    assert "study.yaml:9: cases.1.spilt: unknown key" in command("bench", "study.yaml").stderr
