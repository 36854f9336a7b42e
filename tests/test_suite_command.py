"""`atmsim bench suite`, on a small suite that takes the place of the bundled one."""

import json
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import atmsim
from atmsim import InputError
from atmsim.experiments.sources import Purpose
from tools import suite_fingerprint

CASES = """
version: 7
groups:
  - name: Nanjing
    tasks: [approach]
    source: eastflow
    set: {start: "2019-03-01T10:00:00+08:00", duration_h: 1, training: {runs: 1, duration_h: 2}}
    cases:
      - {name: calm, description: As trained, seed: 1, runs: 1}
      - {name: busy, description: More traffic, seed: 2, runs: 1, set: {demand.scale: 1.3}}
  - name: sectors
    tasks: [resolution]
    source: sector
    set: {duration_h: 0.25, training.duration_h: 1}
    cases:
      - {name: sector, description: One level, seed: 3, runs: 1}
"""


@pytest.fixture(scope="module", autouse=True)
def cases_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("suite") / "cases.yaml"
    file.write_text(CASES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("atmsim.suite.definition._cases_file", lambda: file)
        suite_fingerprint.main()
        yield file


class Memoriser:
    """Learns online, and tells how much it knew at the first question of each case."""

    task = "approach"
    name = "<i>memoriser"
    known_at_first = []  # noqa: RUF012

    def __init__(self):
        self.labels = []
        self.was_asked = False

    def fit(self, questions, labels):
        self.labels += list(labels)

    def learn(self, questions, labels):
        self.labels += list(labels)

    def predict(self, questions):
        if not self.was_asked:
            self.known_at_first.append(len(self.labels))
        self.was_asked = True
        return np.full(len(questions), np.median(self.labels))


class Untrainable:
    task = "approach"
    name = "untrainable"

    def fit(self, questions, labels):
        raise ValueError("no model")

    def predict(self, questions):
        return np.zeros(len(questions))


class Broken:
    period_s = 60

    def clearances(self, situation):
        raise ValueError("no plan")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return atmsim.bench(
        "suite",
        predictors=["approach.ridge", Memoriser, Untrainable],
        controllers=["enroute.mvp", Broken],
        out=tmp_path_factory.mktemp("result"),
    )


def summary(result, predictor):
    return result.leaderboard.filter(predictor=predictor).row(0, named=True)


def test_the_summary_is_the_mean_skill(result):
    for name in ("approach.ridge", "approach.nominal", "enroute.mvp"):
        row = summary(result, name)
        assert row["value"] == pytest.approx(fmean(result.cases.filter(predictor=name)["skill"]))
        assert row["low"] <= row["value"] <= row["high"]
    losses = dict(result.cases.filter(case="sector").select("predictor", "value").rows())
    removed = 1 - losses["enroute.mvp"] / losses["no control"]
    assert summary(result, "enroute.mvp")["value"] == pytest.approx(removed)
    assert removed > 0.8
    assert result.scores["case"].unique().sort().to_list() == ["busy", "calm"]


def test_the_result_has_its_version_and_fingerprint(result):
    stored = json.loads((result.folder / "scores.json").read_bytes())["suite"]
    assert stored["version"] == 7
    assert stored["fingerprint"]["matches"]
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    for text in (page, result._repr_html_()):
        assert stored["fingerprint"]["name"] in text
        assert "&lt;i&gt;memoriser" in text
    assert "Approach time: The case busy" in atmsim.figures(result.folder)
    with pytest.raises(InputError, match="holds the suite's scores, and no traffic"):
        atmsim.run(result.folder)


def test_a_learner_starts_each_case_as_it_was_trained(result):
    first, second = Memoriser.known_at_first
    assert first == second > 100
    assert summary(result, Memoriser.name)["learns_online"]


def test_a_plug_in_that_fails_has_no_rank(result):
    assert summary(result, "Broken")["rank"] is None
    assert "no plan" in result.failures["Broken"]
    assert summary(result, "untrainable")["value"] is None
    assert "no model" in result.failures["untrainable"]


def test_a_controller_may_consult_a_predictor_that_is_trained_for_it():
    params = {"enroute.planner.detector": "conflict.naive-bayes"}
    found = atmsim.bench("suite", controllers="enroute.planner", params=params, report=False)
    assert summary(found, "enroute.planner")["value"] > 0.5
    assert "detector=conflict.naive-bayes" in found._repr_html_()


def test_a_score_does_not_depend_on_the_others(result):
    alone = atmsim.bench("suite", predictors="approach.ridge", report=False)
    for name in ("approach.ridge", "approach.nominal"):
        assert alone.cases.filter(predictor=name).equals(result.cases.filter(predictor=name))
        for key in ("value", "low", "high"):
            assert summary(alone, name)[key] == summary(result, name)[key]


def test_a_run_says_whether_its_data_matches(command, cases_file):
    arguments = ["bench", "suite", "--controller", "none", "--no-report"]
    assert "matches version 7's fingerprint" in command(*arguments).stdout
    tuning = command(*arguments, "--split", "validation", "--out", "tuning")
    assert "They are not the benchmark" in tuning.stdout
    case = json.loads(Path("tuning/scores.json").read_bytes())["suite"]["cases"][0]
    assert case["seeds"] != [Purpose.SUITE.seed(3, 0)]
    cases_file.write_text(CASES.replace("seed: 3", "seed: 4"))
    try:
        assert "DOES NOT MATCH version 7's fingerprint" in command(*arguments).stdout
    finally:
        cases_file.write_text(CASES)


def test_a_saved_model_is_marked_unless_it_has_seen_a_case(command, fly):
    def train_on_seed(seed, model):
        day = fly("eastflow", {"start": "2019-03-01T10:00:00+08:00"}, seed=seed, duration="3h")
        atmsim.train("approach.median", day.folder, out=model)

    train_on_seed(5, "fair")
    printed = command("bench", "suite", "--predictor", "fair", "--no-report", "--verbose").stdout
    assert "own training data" in printed
    assert "The case busy" in printed
    train_on_seed(Purpose.SUITE.seed(2, 0), "leaky")  # That of the second case.
    with pytest.raises(InputError, match="was trained on the flights of run 0"):
        atmsim.bench("suite", predictors="leaky")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"seed": 0}, "--seed .* change the test cases"),
        ({"runs": 2}, "--runs .* change the test cases"),
        ({"duration": "1h"}, "--duration .* change the test cases"),
        ({"overrides": {"demand.scale": 2}}, "--set .* change the test cases"),
        ({"shifts": [{"demand.scale": 2}]}, "--shift .* change the test cases"),
        ({"test": "westflow"}, "--test .* change the test cases"),
        ({"pretrain": "airports"}, "--pretrain .* change the training data"),
        ({"train_flights": 0}, "--train-flights .* change the training data"),
        ({"importance": True}, "--importance"),
        ({"task": "aproach"}, "approach"),
        ({"task": "approach", "controllers": "enroute.mvp"}, "--controller has no effect"),
        ({"task": "resolution", "predictors": "approach.ridge"}, "leaves out"),
        ({"controllers": "sequence.optimal"}, "orders landings"),
        ({"controllers": ["enroute.mvp"] * 2}, "two controllers"),
        ({"controllers": "enroute.mvp", "params": {"approach.ridge.x": 1}}, "--param"),
        ({"predictors": "none"}, "nothing to score"),
    ],
)
def test_refusals(options, reason):
    with pytest.raises(InputError, match=reason):
        atmsim.bench("suite", **options)
    assert not Path("runs").exists()
