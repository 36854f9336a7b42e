"""The approach-time and flight-phase predictors."""

import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier

import atmsim
from atmsim.api import SCORED_PHASES, Context, Questions
from atmsim_predictors import storage, trees
from atmsim_predictors.approach import habits
from atmsim_predictors.phase.features import STEP_S, STEPS, latest_only, views, without_levels
from atmsim_predictors.phase.sequence import Sequence, _filtered, _shares

START_S = datetime(2024, 3, 1, tzinfo=UTC).timestamp()


def scores(result, metric):
    return dict(result.scores.filter(metric=metric).select("predictor", "value").rows())


def test_trees_as_arrays_answer_as_scikit_learn_does(tmp_path):
    generator = np.random.default_rng(0)
    inputs = generator.normal(size=(900, 4))
    targets = inputs[:, 0] * inputs[:, 1] + inputs[:, 2]
    inputs[generator.random(inputs.shape) < 0.1] = np.nan
    forest = RandomForestClassifier(7, random_state=0).fit(
        inputs[:500], np.digitize(targets[:500], (-1, 1))
    )
    boosting = HistGradientBoostingRegressor(max_iter=20).fit(inputs[:500], targets[:500])
    assert trees.predict(trees.from_forest(forest), inputs) == pytest.approx(
        forest.predict_proba(inputs)
    )
    arrays = trees.from_boosting(boosting, inputs)
    assert trees.predict(arrays, inputs)[:, 0] == pytest.approx(boosting.predict(inputs))
    arrays["links"][0, 2] = 10**6
    storage.save_arrays(tmp_path / "model.npz", {"inner": arrays})
    with pytest.raises(ValueError, match="not whole"):
        storage.load_arrays(tmp_path / "model.npz")


def test_a_habit_is_not_learned_from_its_own_day():
    keys = np.array([[day, 7, 7, 7, 7] for day in (1, 1, 2)], float)
    tables, features = habits.fit(keys, np.array([70.0, 70, 0]))
    assert features[:, 0] == pytest.approx([0, 0, 140 / 8])
    assert habits.look_up(tables, np.array([[3, 7, 8, 7, 7]]))[0, :2] == pytest.approx([140 / 9, 0])


def queue_log(flights=1800, spacing_s=lambda n: 100):
    """One runway, two sides, and 20 s of noise."""
    generator = np.random.default_rng(2)
    entry_s = START_S + np.cumsum(generator.exponential(135, flights)).round()
    is_north = generator.random(flights) < 0.5
    due_s = entry_s + 700 + 250 * is_north + generator.normal(0, 20, flights)
    landing_s = np.zeros(flights)
    last_s = 0
    for at in np.argsort(due_s):
        landing_s[at] = last_s = max(due_s[at], last_s + spacing_s(at))
    return pl.DataFrame({
        "callsign": [f"A{chr(65 + n // 100)}A{n}" for n in range(flights)], "airport": "LSZH", "runway": "14",
        "entry_time": entry_s, "landing_time": landing_s, "entry_latitude": np.where(is_north, 48.12, 46.8), "entry_longitude": 8.55,
    })  # fmt: skip


@pytest.mark.slow
def test_the_queue_beats_the_paper_where_there_is_a_queue(load):
    result = atmsim.bench(load(queue_log()).folder, task="approach", importance=True, report=False)
    errors_s = scores(result, "mae_s")
    assert not result.failures  # Though the test's airlines are all new.
    assert errors_s["approach.queue"] < 0.7 * min(
        errors_s[f"approach.{each}"] for each in ("ridge", "svr", "forest", "mlp")
    )
    assert errors_s["approach.forest"] < 0.8 * errors_s["approach.median"]
    assert 0.7 < scores(result, "coverage_80")["approach.queue"] < 0.9
    records = {each["predictor"]: each for each in result.records}
    assert records["approach.queue"]["baseline"]["predictor"] == "approach.median"
    forest = records["approach.forest"]["importance"]
    assert sum(forest["gini"]["factors"].values()) == pytest.approx(1)
    growth_s = forest["permutation"]["factors"]
    assert (
        min(growth_s["traffic"], growth_s["entry state"])
        > 30
        > abs(growth_s["airline"])
        >= growth_s["weather"]
        == 0
    )


@pytest.mark.slow
def test_the_queue_learns_on(load):
    folder = load(queue_log(2400, lambda n: 70 if n < 900 else 115)).folder
    errors_s = [
        scores(atmsim.bench(folder, predictors="approach.queue", params={"approach.queue.online": online}, test_from="2024-03-02T08:00", report=False), "mae_s")["approach.queue"]
        for online in (True, False)
    ]  # fmt: skip
    assert errors_s[0] < 0.8 * errors_s[1]


def test_recent_arrivals_hold_nothing_that_is_still_to_come(fly):
    class Spy:
        task, stateless, arrival_count, seen = "approach", True, 6, []

        def predict(self, questions):
            self.seen.append(questions)
            return np.zeros(len(questions))

    options = {"overrides": {"start": "2019-03-01T11:00+08:00"}, "duration": "3h"}
    result = fly("eastflow", predictors=Spy, **options)
    live = type(Spy.seen[0]).join(Spy.seen)
    flights = result.flights.drop_nulls("entry_time").sort("entry_time", descending=True)
    entry_s, landing_s = (
        flights[each].dt.epoch("ms").to_numpy() / 1000 for each in ("entry_time", "landing_time")
    )
    for row in range(0, len(live), 7):
        now_s = live["time_s"][row]
        others = {name: each[row] for name, each in live.arrivals.items()}
        expected = np.flatnonzero(
            (entry_s <= now_s) & (flights["flight_id"] != live["flight_id"][row]).to_numpy()
        )[:6]
        has_landed = landing_s[expected] <= now_s
        assert others["entry_time_s"][: len(expected)].tolist() == entry_s[expected].tolist()
        assert np.array_equal(
            others["landing_time_s"][: len(expected)],
            np.where(has_landed, landing_s[expected], np.nan),
            equal_nan=True,
        )
        assert (others["runway"][: len(expected)] == "07").tolist() == has_landed.tolist()
        assert (others["report_age_s"][: len(expected)] >= 0).tolist() == (~has_landed).tolist()


def test_the_days_learners(day):
    at_entry, later = scores(day, "mae_s"), scores(day, "mae_all_s")
    assert (
        later["approach.queue"]
        < 0.6 * at_entry["approach.queue"]
        < 0.6 * 0.9 * at_entry["approach.forest"]
    )
    flips, accuracy = scores(day, "flips_per_flight"), scores(day, "accuracy")
    assert accuracy["phase.sequence"] > max(accuracy["phase.forest"], 0.995)
    assert flips["phase.sequence"] < flips["phase.forest"] / 2


def test_a_phase_cannot_come_out_of_order():
    climb, takeoff, cruise = np.eye(5)[[1, 0, 2]]
    unsure = [0.9 * each + 0.1 * climb for each in (takeoff, cruise)]
    shares = np.array([[climb] * 3 + [each] * 3 for each in unsure])
    assert _filtered(shares, np.full(5, 0.2), 0.01, 0).tolist() == [1, 2]


def test_a_study_splits_rows_and_searches(tmp_path):
    case = {"name": "rows", "source": "eastflow", "split": "rows", "test_share": 0.5, "set": {"free_flight": None, "duration_h": 14, "tasks.approach.at_entry_only": True}}  # fmt: skip
    case["predictors"] = [
        {"name": "approach.ridge", "params": {"search": True}},
        "approach.nominal",
    ]
    gain = {
        "predictor": "approach.ridge",
        "over": "approach.nominal",
        "metric": "mae_s",
        "published": 0.9,
    }
    study = {
        "title": "t",
        "paper": "p",
        "metrics": ["*mse_*", "training_s"],
        "gains": [gain],
        "cases": [case],
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    result = atmsim.study("study.yaml")
    assert result.records[0]["asked"] == pytest.approx(
        result.manifest["cases"][0]["traffic"]["arrivals"] / 2, rel=0.2
    )
    assert result.comparison["metric"].to_list()[:4] == [
        "rmse_s",
        "mse_min2",
        "training_s",
        "mae_s",
    ]
    assert "gain of 90 % does not appear" in (result.folder / "report.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.slow
def test_simulation_alone_finds_the_phases_of_real_flights(real, load):
    frames = load(real("recorder")).folder
    result = atmsim.bench("airports", predictors="phase.sequence", test=frames, report=False)
    assert scores(result, "accuracy")["phase.sequence"] >= 0.95


def level_flights(altitudes_m, speed_mps):
    """Questions about flights that have climbed from sea level, and are now steady."""
    count = len(altitudes_m)
    history = {name: np.zeros((count, STEPS)) for name in Sequence.history_columns}
    history["time_s"] += STEP_S * np.arange(STEPS)
    history["altitude_m"] += np.array(altitudes_m)[:, None]
    history["groundspeed_mps"] += speed_mps
    history["cas_mps"] += 0.7 * speed_mps
    columns = {name: np.zeros(count) for name in ("time_s", *Sequence.columns)}
    columns["altitude_m"] = columns["highest_altitude_m"] = np.array(altitudes_m, float)
    columns["flight_id"] = np.array([f"F{number}" for number in range(count)], object)
    return Questions(Context(None, (), None), columns, history)


def test_the_phase_features_do_not_show_the_cruising_level_or_speed():
    low, high = (
        without_levels(views(questions), latest_only(questions))
        for questions in (level_flights([3500], 200), level_flights([11_000], 250))
    )
    assert np.array_equal(low, high, equal_nan=True)


def test_the_more_flights_fine_tune_the_more_they_count():
    answers = []
    for count in (1, 9):
        predictor = Sequence()
        predictor.fit(level_flights([8000] * 6, 200), np.array(["cruise"] * 6))
        predictor.fine_tune(level_flights([8000] * count, 200), np.array(["climb"] * count))
        shares = _shares(predictor.model, predictor._views(level_flights([8000], 200)))
        answers.append(shares[0, -1, SCORED_PHASES.index("climb")])
    assert answers == pytest.approx([0.5, 0.9])


@pytest.mark.slow
def test_real_recorder_flights(real, load):
    result = atmsim.bench(
        load(real("recorder")).folder, task="phase", leave_one_flight_out=True, report=False
    )
    ours = dict(result.scores.filter(predictor="phase.sequence").select("metric", "value").rows())
    assert ours["accuracy"] >= 0.98 > 0.93 > scores(result, "accuracy")["phase.forest"]
    assert min(value for name, value in ours.items() if name.startswith("recall")) >= 0.9
    assert ours["flips_per_flight"] <= scores(result, "flips_per_flight")["phase.forest"] / 10
