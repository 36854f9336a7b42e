"""The memory of `trajectory.residual`, and how its models move between airports."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import atmsim
from atmsim.api import Questions, TrainingError
from atmsim.experiments.warm_up import WarmUp
from atmsim.geometry import LocalFrame
from atmsim.scenario import load_scenario

pytest.importorskip("torch")

from atmsim_predictors.trajectory.own_frame import OwnFrame
from atmsim_predictors.trajectory.paper import Bp
from atmsim_predictors.trajectory.residual import Residual
from atmsim_predictors.trajectory.residual.examples import make_examples
from atmsim_predictors.trajectory.residual.index import Index
from atmsim_predictors.trajectory.residual.memory import Memory
from atmsim_predictors.trajectory.residual.tracks import START_S, STEP_S, Tracks, name_codes

NOON = {"start": "2019-03-01T11:00+08:00", "free_flight": None}


def examples(source, like=Residual, **options):
    batches = list(atmsim.samples(source, "trajectory", like=like, **options))
    questions = Questions.join([each for each, _ in batches])
    return questions, np.concatenate([labels for _, labels in batches])


@pytest.fixture(scope="module")
def east():
    return examples("eastflow", split="train", runs=1, duration="3h", overrides=NOON)


@pytest.fixture(scope="module")
def pretrained():
    model = Residual(steps=250, width=32)
    model.fit(*examples("airports", split="train", runs=3, duration="2h"))
    return model


def error_m(model, questions, labels):
    answers = model.predict(questions)
    positions_m = getattr(answers, "value", answers)
    return np.nanmean(np.linalg.norm((positions_m - labels)[:, 2, :2], axis=-1))


def test_a_track_is_rebuilt_from_a_third_of_its_questions(east):
    questions, labels = east
    errors_m = []
    for flight_id in np.unique(questions["flight_id"]):
        own = np.flatnonzero(questions["flight_id"] == flight_id)
        if len(own) < 12:
            continue
        facts, points = Tracks.of(questions.take(own[::3]), labels[own[::3]])
        times_s = facts[0, START_S] + STEP_S * np.arange(len(points))
        left_out = own[1:-3:3]
        for axis in range(3):
            rebuilt_m = np.interp(questions["time_s"][left_out] + 30, times_s, points[:, axis])
            errors_m.extend(abs(rebuilt_m - labels[left_out, 0, axis]))
    assert len(errors_m) > 1000
    assert np.median(errors_m) < 10
    assert np.quantile(errors_m, 0.99) < 100


def test_it_looks_up_other_flights_and_none_from_a_run_that_is_repeated(east):
    questions, labels = east
    is_early = questions["time_s"] < np.median(questions["time_s"])
    memory = Memory(Tracks.none(), np.full(2, np.nan))
    memory.learn(questions.take(is_early), labels[is_early])
    index, access = memory.look_up(questions)
    matches = index.search(OwnFrame.of(questions), name_codes(questions["planned_route"]), access)
    assert (matches.flights[is_early] == -1).all()
    assert (matches.flights[~is_early, 0] >= 0).mean() > 0.7
    found = np.where(matches.flights >= 0, index.facts[matches.flights, 0], np.nan)
    assert (found != name_codes(questions["flight_id"])[:, None]).all()


def test_a_model_of_several_airports_knows_no_place(pretrained, east):
    assert not len(pretrained.model["tracks"]["points"])
    questions = east[0].take(np.arange(0, 2000, 10))

    def turned(table):
        """A quarter turn to the right, and 70 km to the east."""
        new = dict(table)
        for x, y, shift_m in (("x_m", "y_m", 70e3), ("first_x_m", "first_y_m", 70e3), ("east_mps", "north_mps", 0)):  # fmt: skip
            if x in table:
                new |= {x: table[y] + shift_m, y: -table[x]}
        return new

    parts = {name: turned(getattr(questions, name)) for name in ("columns", "history", "traffic", "route")}  # fmt: skip
    context = replace(questions.context, frame=LocalFrame(-33, 151))
    here_m = pretrained.predict(questions).paths
    there_m = pretrained.predict(replace(questions, context=context, **parts)).paths
    assert there_m[..., 0] == pytest.approx(here_m[..., 1] + 70e3, abs=1)
    assert there_m[..., 1] == pytest.approx(-here_m[..., 0], abs=1)


def test_fine_tuning_and_remembering_each_help_at_a_new_airport(pretrained, east):
    questions, labels = east
    starts_s = questions["time_s"] - questions["since_first_s"]
    is_early = questions["time_s"] < np.median(starts_s)
    is_late = starts_s > np.median(starts_s) + 300
    early = (questions.take(is_early), labels[is_early])
    late = (questions.take(is_late), labels[is_late])
    taught = copy.deepcopy(pretrained)
    taught.learn(*early)
    tuned = copy.deepcopy(pretrained)
    tuned.fine_tune(*early)
    assert error_m(taught, *late) < 0.9 * error_m(pretrained, *late)
    assert error_m(tuned, *late) < 0.9 * error_m(pretrained, *late)

    # What it remembers of this airport is not used on another continent.
    far = replace(late[0], context=replace(questions.context, frame=LocalFrame(-33, 151)))
    assert np.array_equal(taught.predict(far).value, pretrained.predict(far).value)
    assert not len(tuned._memory.stored(far).points)


@pytest.mark.parametrize("target", ["offset", "position"])
def test_the_papers_networks_fine_tune_from_their_weights(target):
    short = {"split": "train", "runs": 1, "duration": "2h", "overrides": NOON, "like": Bp}
    model = Bp(steps=300, width=16, target=target)
    model.fit(*examples("westflow", **short))
    east = examples("eastflow", **short)
    before_m = error_m(model, *east)
    unmoved = copy.deepcopy(model)
    unmoved.settings["learning_rate"] = 1e-9
    unmoved.fine_tune(*east)
    assert error_m(unmoved, *east) == pytest.approx(before_m, rel=1e-3)
    model.fine_tune(*east)
    assert error_m(model, *east) < 0.97 * before_m


def test_a_model_of_the_first_version_is_not_fine_tuned(east, tmp_path):
    import tarfile

    from conftest import ROOT

    with tarfile.open(ROOT / "tests/formats/version-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    model = Residual()
    model.load(tmp_path / "models/trajectory.residual")
    with pytest.raises(TrainingError, match="earlier atmsim"):
        model.fine_tune(*east)


def test_a_task_can_have_a_warm_up_of_its_own():
    warm_up = WarmUp(load_scenario("airports", {"training.runs": 2, "training.duration_h": 1}))
    usual, own = (warm_up.for_task(task).runs() for task in ("conflict", "trajectory"))
    assert (len(usual), len(own)) == (2, 3)
    usual, own = (each.scenario_of(0).scenario for each in (usual, own))
    assert (usual.duration_h, own.duration_h) == (1, 3)
    assert (usual.weather.persistence_h, own.weather.persistence_h) == (12, 2)
    assert not own.training.by_task


def test_training_looks_through_no_more_tracks_than_a_model_remembers(east, monkeypatch):
    all_tracks = Tracks.of(*east)
    most_points = len(all_tracks.points) // 4
    monkeypatch.setattr("atmsim_predictors.trajectory.residual.tracks.MOST_POINTS", most_points)
    searches = []
    search = Index.search

    def noted_search(index, frame, routes, access):
        searches.append((len(index.points), len(routes)))
        return search(index, frame, routes, access)

    monkeypatch.setattr(Index, "search", noted_search)
    make_examples(*east, Tracks.none(), seed=0)
    sizes, question_counts = zip(*searches, strict=True)
    assert max(sizes) < 1.5 * most_points
    assert sum(question_counts) == len(east[0])
