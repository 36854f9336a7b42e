"""`atmsim check`, `atmsim new` and the adapters."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVR
from sklearn.tree import DecisionTreeClassifier

import atmsim
from atmsim.evaluation.registry import registered
from atmsim_predictors.adapters import Estimator
from conftest import ROOT

BUILT_IN = [
    name for name, point in registered().items() if point.module.startswith("atmsim_predictors")
]


def problems(predictor, **options):
    return {name for name, problem in atmsim.check(predictor, **options) if problem}


@pytest.mark.parametrize(
    "predictor",
    [
        *BUILT_IN,
        "with_sklearn.py:Boosting",
        "with_torch.py:SmallNet",
        "with_torch.py:FivePaths",
        "my_predictors.py:QueueAware",
        "my_predictors.py:RecentVelocity",
    ],
)
@pytest.mark.slow
def test_built_ins_and_examples_keep_the_contract(predictor):
    is_network = predictor.endswith(("lstm", ".artp", ".bp", ".residual"))
    if is_network or "torch" in predictor:
        pytest.importorskip("torch")
    briefly = {f"{predictor}.steps": 20, f"{predictor}.width": 8} if is_network else {}
    choice = f"{ROOT}/examples/{predictor}" if ":" in predictor else predictor
    assert problems(choice, params=briefly) == set()


def scale(questions):
    questions["x_m"][:] /= 1000
    return questions["x_m"]


@pytest.mark.parametrize(
    ("predict", "expected"),
    [
        (lambda q: [random.random() for _ in range(len(q))], "determinism"),
        (lambda q: np.sort(q["x_m"]), "order invariance"),
        (lambda q: q["x_m"] - q["x_m"].sum(), "subset invariance"),
        (scale, "untouched inputs"),
        (lambda q: q["x_m"] + 0 * q["x_m"][0], "an empty batch"),
        (
            lambda q: np.nan_to_num(q.history["x_m"][:, -1]) + 0 * q.history["x_m"][:, 0],
            "a one-report track",
        ),
        (lambda q: q.history["x_m"], "shapes and finite values"),
    ],
)
def test_each_check_catches_its_fault(predict, expected):
    faulty = type(
        "Faulty",
        (),
        {
            "task": "approach",
            "stateless": True,
            "history_length": 2,
            "predict": staticmethod(predict),
        },
    )
    found = problems(faulty)
    assert expected in found
    assert ("shapes and finite values" in found) == (expected == "shapes and finite values")


def test_a_model_that_loads_wrongly_is_caught(command):
    Path("mine.py").write_text(
        "class Forgets:\n    task, mean = 'approach', 0.0\n"
        "    def fit(self, questions, labels): self.mean = labels.mean()\n"
        "    def predict(self, questions): return [self.mean] * len(questions)\n"
        "    def save(self, folder): pass\n    def load(self, folder): pass\n"
    )
    done = command("check", "mine.py:Forgets")
    assert (done.exit_code, done.stdout.count("FAILED")) == (1, 1)
    assert "FAILED  save and load" in done.stdout


@pytest.mark.parametrize(
    ("task", "estimator", "metric", "bound"),
    [
        ("approach", Ridge(), "mae_s", 150),
        (
            "trajectory",
            LinearSVR(max_iter=50, loss="squared_epsilon_insensitive", dual=False),
            "horizontal_m@30s",
            600,
        ),
        ("phase", DecisionTreeClassifier(max_depth=5, random_state=0), "flips_per_flight", 3),
        ("conflict", LogisticRegression(), "brier", 0.08),
    ],
)
def test_an_estimator_serves_any_task_and_a_new_category_is_no_error(
    fly, task, estimator, metric, bound
):
    features = (
        "route_to_go_m",
        "altitude_m",
        "east_mps",
        "north_mps",
        "vertical_rate_mps",
        "kind",
        "airline",
    )
    mine = type(
        "Mine", (Estimator,), {"task": task, "features": features, "build": lambda _: estimator}
    )
    stranger = "[{time: '2019-03-01T00:20+08:00', stream: west, airline: NEW}]"
    result = fly(
        "eastflow",
        {"training.duration_h": 10, "demand.flights": stranger},
        predictors=mine,
        duration="2h",
        seed=3,
    )
    assert result.failures == {}
    assert result.records[0]["metrics"][metric]["value"] < bound


@pytest.mark.slow
def test_the_torch_example_beats_constant_velocity_far_ahead(fly):
    pytest.importorskip("torch")
    predictors = [f"{ROOT}/examples/with_torch.py:SmallNet", "trajectory.constant-velocity"]
    result = fly("eastflow", predictors=predictors, duration="2h")
    value, steady = result.scores.filter(metric="horizontal_m@300s")["value"]
    assert value < 0.5 * steady


@pytest.mark.parametrize("task", ["approach", "trajectory", "phase", "conflict"])
def test_a_new_plug_in_keeps_the_contract(task):
    folder = atmsim.new(task, "my-model")
    assert problems(f"{folder}/atmsim_{task}_my_model.py:MyModel{task.title()}") == set()


@pytest.mark.slow
def test_a_new_plug_in_installs_passes_its_test_and_appears_in_list_and_bench(command, tmp_path):
    assert command("new", "approach", "mine").exit_code == 0
    assert command("new", "approach", "mine").exit_code == 2

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(
            [sys.executable, "-m", *arguments],
            env=environment,
            check=True,
            capture_output=True,
            text=True,
        ).stdout

    python(
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        "site",
        "./mine",
    )
    assert "2 passed" in python("pytest", "-q", "mine")
    assert "approach.mine" in python("atmsim", "list")
    assert "approach.mine" in python(
        "atmsim", "bench", "eastflow", "--task", "approach", "--duration", "1h"
    )


def test_a_missing_extra_is_explained(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "pip install torch" in command("list").stdout
    assert "pip install torch" in command("check", f"{ROOT}/examples/with_torch.py:SmallNet").stderr
