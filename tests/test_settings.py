"""The papers' models take their usual settings, and studies take other predictors."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import atmsim
from atmsim.api import Questions
from atmsim.evaluation.registry import load

# For each setting, a value that is not its default.
CHANGED = {
    "search": True, "most_rows": 25, "alpha": 0.5, "C": 20, "gamma": 0.5, "epsilon": 0.8,
    "n_estimators": 3, "max_depth": 1, "max_features": 1, "min_samples_leaf": 12, "width": 3,
    "max_iter": 2, "criterion": "entropy", "max_samples": 0.05, "features": "raw", "base_rows": 150,
    "meta_rows": 150, "calibration_rows": 150, "n_neighbors": 1, "var_smoothing": 0.5,
    "target": "position", "history_length": 6, "history_step_s": 4, "steps": 30, "epochs": 1,
    "batch_size": 16, "learning_rate": 1e-4, "weight_decay": 5, "patience": 1,
}  # fmt: skip


def made(name, **params):
    if name.startswith("trajectory"):
        pytest.importorskip("torch")
    return load(name, params).predictor


@cache
def examples(task, history_length=0, history_step_s=0):
    source = "encounters-straight" if task == "conflict" else "eastflow"
    size = {"encounters.pairs": 900} if task == "conflict" else {"duration_h": 4}
    batches = atmsim.samples(
        source,
        task,
        split="test",
        overrides=size,
        history_length=history_length,
        history_step_s=history_step_s,
        optional_columns=["cas_mps"] if task == "phase" else [],
    )
    questions, labels = zip(*batches, strict=True)
    labels = np.concatenate(labels)
    rows = np.arange(0, len(labels), 1 if task in ("approach", "conflict") else 8)
    return Questions.join(questions).take(rows), labels[rows]


def answers_of(name, **params):
    predictor = made(name, **params)
    history = [getattr(predictor, size, 0) for size in ("history_length", "history_step_s")]
    questions, labels = examples(predictor.task, *history)
    predictor.fit(questions, labels)
    answers = predictor.predict(questions)
    return getattr(answers, "value", answers)


@pytest.mark.parametrize(
    ("name", "quick"),
    [
        ("approach.ridge", {}),
        ("approach.svr", {}),
        ("approach.forest", {"n_estimators": 5}),
        ("approach.mlp", {"max_iter": 10}),
        ("phase.tree", {"max_depth": 3}),
        ("phase.forest", {"n_estimators": 5}),
        ("conflict.stacking", {"max_iter": 5}),
        ("trajectory.bp", {"steps": 48, "learning_rate": 0.2}),
    ],
)
def test_each_setting_changes_the_answers(name, quick):
    usual = answers_of(name, **quick)
    for setting in sorted(set(made(name).parameters) - {"seed", "search"}):
        changed = answers_of(name, **(quick | {setting: CHANGED[setting]}))
        assert not np.array_equal(changed, usual), setting


def test_a_search_holds_a_given_setting_fixed():
    searched = answers_of("approach.svr", search=True, C=0.001)
    either = [answers_of("approach.svr", C=0.001, gamma=gamma) for gamma in (0.01, 0.04)]
    assert any(np.array_equal(searched, each) for each in either)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("approach.forest", {"n_estimator": 5}, "did you mean 'n_estimators'"),
        ("approach.forest", {"n_estimators": 2.5}, "n_estimators should be a whole number from 1"),
        ("approach.forest", {"max_features": 20}, "above 0, and at most 1, not 20"),
        ("approach.svr", {"C": float("nan")}, "C should be a number above 0"),
        ("approach.ridge", {"search": True, "alpha": 1}, "can have no effect"),
        ("phase.tree", {"max_depth": True}, "max_depth should be"),
        ("phase.tree", {"n_estimators": 3}, "unknown parameter"),
        ("conflict.knn", {"gamma": 1}, "unknown parameter 'gamma'"),
        ("conflict.svm", {"features": "all"}, "geometric or raw"),
    ],
)
def test_a_bad_setting_is_refused(name, params, message):
    with pytest.raises(atmsim.InputError, match=message):
        made(name, **params)


@pytest.fixture
def study():
    size = {"encounters.pairs": 200, "training.pairs": 900}
    listed = [{"name": "conflict.knn", "params": {"features": "raw"}}, "conflict.cpa"]
    published = {"conflict.knn": {"accuracy": 0.97}}
    case = {"source": "encounters-straight", "set": size, "predictors": listed}
    cases = [case | {"name": "first", "published": published}, case | {"name": "second"}]
    content = {"title": "t", "paper": "p", "metrics": ["accuracy", "brier"], "cases": cases}
    Path("study.yaml").write_text(json.dumps(content))

    def run(**options):
        return atmsim.study("study.yaml", report=False, **options).comparison

    return run


class Frequency:
    task = "conflict"
    trained = False

    def fit(self, questions, labels):
        self.trained = True
        self.share = labels.mean()

    def predict(self, questions):
        return np.full(len(questions), self.share)


def test_a_study_takes_other_predictors_and_keeps_the_published_figures(study):
    instance = Frequency()
    rows = study(predictors=instance)
    assert not instance.trained  # Each case trained a copy.
    assert rows.filter(predictor="conflict.Frequency", metric="brier")["value"].count() == 2
    assert rows.filter(predictor="conflict.knn").select("value", "published").rows() == [
        (None, 0.97)
    ]
    assert "conflict.cpa" not in rows["predictor"]


@pytest.mark.slow
def test_a_listed_predictor_keeps_its_parameters_unless_they_are_replaced(study):
    def brier(**options):
        return study(**options).filter(predictor="conflict.knn", metric="brier")["value"][0]

    assert brier(predictors="conflict.knn") == brier()
    assert brier(params={"conflict.knn.features": "geometric"}) < brier()


def test_the_command_and_its_refusals(study, command):
    printed = command("bench", "study.yaml", "--predictor", "conflict.analytic").stdout
    assert "conflict.analytic" in printed
    assert "in the paper" in printed
    for options, message in [
        ("--predictor phase.tree", "this study is of conflict"),
        ("--predictor conflict.cpa --param conflict.knn.n_neighbors=3", "predictor of this study"),
        ("--predictor none", "name a predictor"),
    ]:
        done = command("bench", "study.yaml", *options.split())
        assert (done.exit_code, message in done.stderr) == (2, True)
