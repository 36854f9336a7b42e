"""Trajectory answers with several possible paths."""

import math

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim.api import Answers, Context
from atmsim.evaluation.answers import read_answers
from atmsim.geometry import LocalFrame, Zone
from atmsim.scenario import load_scenario
from atmsim.tasks.trajectory.task import Trajectory
from atmsim_predictors.trajectory.constant_velocity import ConstantVelocity
from conftest import ROOT

NOON = {"start": "2019-03-01T11:00+08:00", "free_flight": None}
HORIZONS_S = (60, 120, 300)


def east_by(*misses_m):
    """A path that is so far east of the truth, which is at the origin, at each horizon."""
    return [[miss_m, 0, 0] for miss_m in misses_m]


def scores_of(answers, horizons_s=HORIZONS_S, true_m=None):
    context = Context(LocalFrame(0, 0), horizons_s, Zone(1, 1))
    task = Trajectory(load_scenario("eastflow").scenario, context, None)
    table, problem = read_answers(task, answers, len(answers.value))
    assert problem is None
    true_m = np.zeros_like(table["value"]) if true_m is None else np.array(true_m, float)
    counts = task.counter()({}, {"value": true_m, "track_rad": 0 * true_m[..., 0]}, table)
    sums = {name: each.sum(axis=0, keepdims=True) for name, each in counts.items()}
    with np.errstate(invalid="ignore"):
        return {name: each[0] for name, each in task.metrics(sums).items()}


def test_the_metrics_are_those_worked_out_by_hand():
    paths = [east_by(0, 300, 0), east_by(400, 800, 9000), east_by(500, 100, 0)]
    spreads = [[[100, 50, 90]] * 3, [[400, 100, 90]] * 3, [[200, 100, 0]] * 3]
    scores = scores_of(Answers(paths=[paths], weights=[[0.2, 0.5, 0.3]], spreads=[spreads]))
    assert scores["horizontal_m@120s"] == 800
    assert scores["horizontal_m@300s"] == 9000
    assert scores["ade_m"] == 600
    assert scores["min_ade_m"] == 150
    assert scores["min_fde_m"] == 100
    density = (
        0.2 * math.exp(-(3**2) / 2) / (100 * 50)
        + 0.5 * math.exp(-(2**2) / 2) / (400 * 100)
        + 0.3 * math.exp(-(1**2) / 2) / (200 * 100)
    ) / (2 * math.pi)
    assert scores["nll"] == pytest.approx(-math.log(density))


def test_one_path_is_its_own_best_and_has_no_likelihood():
    scores = scores_of(Answers([east_by(100, 300, 900), east_by(300, 500, 900)]))
    assert (scores["ade_m"], scores["min_ade_m"], scores["min_fde_m"]) == (300, 300, 400)
    assert np.isnan(scores["nll"])


@pytest.mark.parametrize("weights", [[0.05] + [0.19] * 5, [0, 1, 0, 0, 0, 0]])
def test_a_sixth_path_or_one_without_a_chance_does_not_help(weights):
    paths = [east_by(0, 0, 0)] + [east_by(700, 700, 700)] * 5
    spreads = np.broadcast_to([100, 100, 0], (1, 6, 3, 3))
    scores = scores_of(Answers(paths=[paths], weights=[weights], spreads=spreads))
    assert scores["min_ade_m"] == scores["min_fde_m"] == 700
    assert scores["nll"] == pytest.approx(7**2 / 2 + math.log(2 * math.pi * 100**2))


@pytest.mark.parametrize("padding", [0, np.nan])
def test_a_path_without_a_chance_may_be_padding(padding):
    unused = np.full((3, 3), padding)
    paths, spreads = [unused, east_by(700, 700, 700)], [unused, [[100, 100, 0]] * 3]
    scores = scores_of(Answers(paths=[paths], weights=[[0, 1]], spreads=[spreads]))
    assert scores["min_ade_m"] == scores["min_fde_m"] == 700
    assert scores["nll"] == pytest.approx(7**2 / 2 + math.log(2 * math.pi * 100**2))


def test_other_horizons_and_flights_that_end():
    answers = Answers(paths=[[east_by(10, 20, 90)], [east_by(1, 1, 1)]], weights=[[1], [1]])
    true_m = [east_by(0, 0, 0), east_by(0, np.nan, np.nan)]
    scores = scores_of(answers, (50, 100, 200), true_m)
    assert (scores["ade_m"], scores["min_ade_m"], scores["min_fde_m"]) == (15, 15, 20)


class Fan(ConstantVelocity):
    """Steady flight is the second of three paths. `change` alters the parts of the answer."""

    name = "fan"

    def __init__(self, change=lambda parts: {}):
        self.change = change

    def predict(self, questions):
        steady_m = super().predict(questions)
        paths = steady_m[:, None] + np.array([[[2000, 0, 0]], [[0, 0, 0]], [[0, 2000, 0]]])
        parts = {
            "paths": paths,
            "weights": np.tile([0.2, 0.5, 0.3], (len(questions), 1)),
            "spreads": np.broadcast_to([3000, 1000, 45.0], paths.shape),
        }
        return Answers(**parts | self.change(parts))


def test_paths_are_scored_stored_and_reported(fly):
    steady = "trajectory.constant-velocity"
    result = fly("eastflow", NOON, predictors=[Fan(), steady], duration="30min", report=True)
    scores = {name: dict(rows.select("metric", "value").rows()) for (name,), rows in result.scores.group_by("predictor")}  # fmt: skip
    assert scores["fan"]["horizontal_m@120s"] == pytest.approx(scores[steady]["min_fde_m"], 1e-12)
    assert scores["fan"]["min_fde_m"] < 0.95 * scores[steady]["min_fde_m"]
    assert (result.folder / "report.html").is_file()

    rows = result.answers.filter(predictor="fan", horizon_s=120).drop_nulls("label_latitude")
    assert rows.select("^path._weight$").unique().row(0) == pytest.approx(
        (0.5, 0.3, 0.2, None, None)
    )
    assert (rows["path1_latitude"] - rows["answer_latitude"]).abs().max() < 1e-5
    assert rows["path3_spread_across_m"].unique().to_list() == [1000]
    frame = LocalFrame(31.743333, 118.863333)
    true_m, *paths_m = (
        np.array(frame.to_local(rows[f"{side}_latitude"], rows[f"{side}_longitude"]))
        for side in ("label", "path1", "path2", "path3")
    )
    best_m = np.linalg.norm(paths_m - true_m, axis=1).min(axis=0)
    assert scores["fan"]["min_fde_m"] == pytest.approx(best_m.mean(), abs=0.5)
    of_one_path = result.answers.filter(predictor=steady).select("^path.*$")
    assert of_one_path.select(pl.all_horizontal(pl.all().is_null()).all()).item()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda p: {"weights": None}, "`paths` need `weights`"),
        (lambda p: {"paths": None}, "describe `paths`, which are missing"),
        (lambda p: {"paths": p["paths"][:, 0]}, "not (n, K, horizons, 3)"),
        (lambda p: {"weights": p["weights"][:, :2]}, "`weights` have the shape"),
        (lambda p: {"weights": 2 * p["weights"]}, "do not sum to 1"),
        (lambda p: {"weights": p["weights"] + np.array([-0.3, 0.3, 0])}, "are negative"),
        (lambda p: {"weights": p["weights"] * np.nan}, "do not sum to 1"),
        (lambda p: {"paths": p["paths"] * [[[np.nan]], [[1]], [[1]]]}, "`paths` that are not finite"),
        (lambda p: {"spreads": p["spreads"][:, :2]}, "spreads of shape"),
        (lambda p: {"spreads": 0 * p["spreads"]}, "an axis of 0 or less"),
        (lambda p: {"value": p["paths"][:, 0]}, "not the likeliest"),
    ],
)  # fmt: skip
def test_unsound_paths_are_named(fly, change, expected):
    result = fly("eastflow", NOON, predictors=Fan(change), duration="5min")
    assert expected in result.failures["fan"]
    assert not result.records[0]["answered"]


@pytest.mark.parametrize(
    "change",
    [
        lambda p: {"weights": p["weights"] + np.array([0.04, 0, -0.04]) * (len(p["paths"]) > 1)},
        lambda p: {"paths": p["paths"] + np.array([[[1]], [[0]], [[0]]]) * len(p["paths"])},
        lambda p: {"spreads": p["spreads"] + len(p["paths"])},
    ],
)
def test_no_part_may_depend_on_the_rest_of_the_batch(fly, change):
    result = fly("eastflow", NOON, predictors=Fan(change), duration="10min")
    assert "differently when it is asked alone" in result.failures["fan"]


def test_the_torch_adapter_learns_several_paths(fly):
    pytest.importorskip("torch")
    training = {"training": {"runs": 1, "duration_h": 3}}
    name = f"{ROOT}/examples/with_torch.py:FivePaths"
    model = atmsim.train(name, "eastflow", overrides=NOON | training, out="model")
    result = fly("eastflow", NOON, predictors=str(model), duration="1h")
    scores = dict(result.scores.select("metric", "value").rows())
    assert scores["min_fde_m"] < 0.8 * scores["horizontal_m@120s"]
    # A normal distribution with the likeliest path's error would have about this much.
    assert scores["nll"] < 1 + math.log(math.pi * scores["rmse_m@120s"] ** 2)
