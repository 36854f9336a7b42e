"""The conflict detectors, and their training on warm-up runs."""

import numpy as np
import pytest

from atmsim import InputError
from atmsim.api import TrainingError
from atmsim.experiments.sources import WARM_UP_SEED
from atmsim_predictors.conflict import learners
from atmsim_predictors.conflict.gaussian import Analytic
from atmsim_predictors.conflict.stacking import Stacking

QUICK = {"encounters.paths": 200, "encounters.pairs": 8000}


def metrics(result):
    return {
        r["predictor"].removeprefix("conflict."): {k: v["value"] for k, v in r["metrics"].items()}
        for r in result.records
    }


@pytest.mark.parametrize("name", ["encounters-straight", "encounters-turning"])
@pytest.mark.slow
def test_detectors_come_near_the_best_possible(fly, name):
    names = ["analytic", "monte-carlo", "knn", "naive-bayes", "mlp", "svm", "stacking"]
    found = metrics(fly(name, QUICK, predictors=[f"conflict.{each}" for each in names], seed=5))
    for predictor, scores in found.items():
        assert scores["accuracy"] > scores["accuracy_ceiling"] - 0.01
        assert scores["brier"] < scores["brier_floor"] * (
            1.15 if predictor in ("analytic", "monte-carlo", "stacking") else 1.4
        )


def test_the_papers_raw_features_do_far_worse(fly):
    params = {
        "conflict.stacking.features": "raw",
        "conflict.stacking.base_rows": 2000,
        "conflict.stacking.meta_rows": 300,
    }
    found = metrics(fly("encounters-turning", QUICK, predictors="conflict.stacking", params=params))
    assert found["stacking"]["accuracy"] < 0.7


def test_the_fitted_sigma_is_near_the_worlds(fly):
    analytic = Analytic()
    fly(
        "encounters-straight",
        {"encounters.pairs": 0, "encounters.sampler": "hard"},
        predictors=analytic,
    )
    assert np.hypot(*analytic.sigma[:2]) == pytest.approx(np.hypot(59.8, 47.8), rel=0.12)


@pytest.mark.slow
def test_with_hidden_intent_boosting_beats_the_closed_form(fly):
    result = fly(
        "freeflight",
        {"training": "{runs: 1, duration_h: 8}"},
        predictors=["conflict.analytic", "conflict.boosted"],
        duration="2h",
    )
    found = metrics(result)
    assert found["boosted"]["brier"] < 0.85 * found["analytic"]["brier"]
    roc, reliability = result.records[1]["curves"].values()
    assert np.trapezoid(roc["hit_rate"], roc["false_alarm_rate"]) == pytest.approx(
        found["boosted"]["roc_auc"], abs=0.003
    )
    assert sum(reliability["questions"]) == result.records[1]["answered"]
    gaps = abs(np.subtract(reliability["predicted"], reliability["observed"]))
    assert np.average(gaps, weights=reliability["questions"]) < 0.02
    cached = fly(
        "freeflight",
        {"training": "{runs: 1, duration_h: 8}"},
        predictors="conflict.boosted",
        duration="2h",
    )
    assert cached.records[0] == result.records[1]


@pytest.mark.parametrize("name", ["naive-bayes", "mlp", "svm"])
def test_stored_arrays_answer_as_scikit_learn_does(name):
    inputs = np.random.default_rng(0).uniform(-1, 1, (300, 4))
    settings = Stacking().settings
    learner = learners.fit_learner(
        name, inputs, inputs[:, 0] * inputs[:, 1] + inputs[:, 2] > 0.1, settings
    )
    output = learners.score_function(name, learners.as_arrays(name, learner), settings)(inputs)
    if name == "svm":
        assert output == pytest.approx(learner.decision_function(inputs))
    else:
        log_odds = np.sinh(output) if name == "naive-bayes" else output
        assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(learner.predict_proba(inputs)[:, 1])


def test_six_aircraft_prints_the_matrix_with_the_papers_four_alerts(command):
    printed = command("run", "six-aircraft").stdout.partition("Probability of entry")[2]
    rows = {line.split()[0]: line for line in printed.splitlines()[2:8]}
    assert {name: line.count("!") for name, line in rows.items()} == {
        "A": 1,
        "B": 0,
        "C": 2,
        "D": 0,
        "E": 1,
        "F": 0,
    }


def test_too_few_conflicts_says_what_to_change_and_writes_nothing(fly, tmp_path):
    with pytest.raises(
        InputError, match=r"conflict.stacking cannot be trained: .* Raise training.runs"
    ):
        fly(
            "encounters-straight",
            {"encounters.sampler": "wide", "training.pairs": 900},
            predictors="conflict.stacking",
            out="out",
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_training_is_cached_on_what_affects_it(fly, monkeypatch, tmp_path):
    monkeypatch.setenv("ATMSIM_CACHE", str(tmp_path / "cache"))
    fits, fit = [], Analytic.fit
    monkeypatch.setattr(Analytic, "fit", lambda *given: (fits.append(1), fit(*given)))

    def trainings(changes=None, **options):
        small = {"encounters.pairs": 10, "training.pairs": 2000} | (changes or {})
        assert (
            fly("encounters-straight", small, predictors="conflict.analytic", **options).failures
            == {}
        )
        return len(fits)

    assert trainings() == trainings(seed=9) == trainings({"encounters.pairs": 20}) == 1
    assert trainings({"encounters.sigma.along_nm_per_sqrt_min": 0.5}) == 2
    assert trainings({"tasks.conflict.zone_radius_nm": 3}) == 3
    for file in (tmp_path / "cache/models").rglob("*.json"):
        file.write_text("[1")
    assert (trainings(), trainings()) == (4, 4)


def test_warm_up_traffic_is_not_the_runs_own(fly):
    class Remembers:
        task, stateless, seen = "approach", True, None

        def fit(self, questions, labels):
            self.seen = set(questions["x_m"])

        def predict(self, questions):
            assert not self.seen & set(questions["x_m"])
            return np.zeros(len(questions))

    predictor = Remembers()
    changes = {"training.duration_h": 2, "sensors.position_step_m": 0}  # On a grid, places recur.
    assert fly("eastflow", changes, predictors=predictor, duration="2h").failures == {}
    assert len(predictor.seen) > 300
    with pytest.raises(InputError, match="seed: should be less than"):
        fly("eastflow", seed=WARM_UP_SEED)


def test_a_plug_in_that_breaks_in_training_fails_alone(fly):
    class Breaks:
        task, predict = "conflict", len

        def __init__(self, error):
            self.error = error

        def fit(self, questions, labels):
            raise self.error

    small = {"encounters.pairs": 50, "training.pairs": 50}
    result = fly("encounters-straight", small, predictors=[Breaks(KeyError("x")), "conflict.cpa"])
    assert result.failures["conflict.Breaks"].startswith("in training: KeyError")
    assert [record["failed"] for record in result.records] == [50, 0]
    with pytest.raises(InputError, match="more please"):
        fly("encounters-straight", small, predictors=Breaks(TrainingError("more please")))
