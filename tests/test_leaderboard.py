"""Nothing that needs no learning looks like a win."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import atmsim
from atmsim.api import SCORED_PHASES, Answers, Context, Questions
from atmsim.scenario import bundled_scenarios
from atmsim_predictors.trajectory.route import Route
from shortcuts import Constant, shortcuts

NOON = {"start": "2019-03-01T11:00+08:00"}
SHORT = {
    "encounters-straight": {"encounters.pairs": 500, "encounters.paths": 0},
    "encounters-turning": {"encounters.pairs": 500, "encounters.paths": 0},
    "freeflight-1000": {"free_flight.present": 150, "free_flight.side_nm": 200},
    "freeflight": {"duration_h": 0.3},
    "six-aircraft": {},
    "hongkong-taipei": {"duration_h": 12},
    "mianyang": {"duration_h": 12},
}


def rows_of(result, task):
    board = result.scores_json["leaderboard"]
    return {row["predictor"]: row for row in board if row["task"] == task}


def best_constants(samples):
    """From the labels of the very questions that are scored, and a few other constants."""
    answers = {}
    if "approach" in samples:
        labels = samples["approach"].filter(since_entry_s=0)["label"]
        answers["approach"] = [labels.median(), labels.mean(), labels.quantile(0.5, "lower")]
    if "phase" in samples:
        answers["phase"] = SCORED_PHASES
    if "trajectory" in samples:
        place = samples["trajectory"].select("label_x_m@120s", "label_y_m@120s", "altitude_m")
        answers["trajectory"] = [[place.median().row(0)] * 5]
    answers["conflict"] = [samples["conflict"]["label"].mean() or 0, 0, 0.05, 0.5]
    return [
        Constant(task, answer, f"{task}.constant{number}")
        for task, own in answers.items()
        for number, answer in enumerate(own)
    ]


@pytest.mark.parametrize("scenario", bundled_scenarios())
def test_no_constant_has_skill(fly, scenario):
    changes = SHORT.get(scenario, NOON | {"duration_h": 2})
    first = fly(scenario, changes)
    tables = [name for name in first.manifest["tables"] if name.startswith("samples/")]
    samples = {name.removeprefix("samples/"): first.table(name) for name in tables}
    result = fly(scenario, changes, predictors=best_constants(samples), tables="none")
    assert not result.failures
    rows = [row for row in result.scores_json["leaderboard"] if not row["is_baseline"]]
    assert {row["task"] for row in rows} == set(samples)
    standings = [each for row in rows for each in (row, *row["subsets"].values())]
    skills = [each["skill"] for each in standings if each["skill"] is not None]
    assert skills
    assert max(skills) <= 0
    # The best constant that the board names is the one that was found here by hand.
    for task in set(samples) - {"trajectory"}:
        best = next(row for row in rows if row["task"] == task)
        assert best["best_constant"] == pytest.approx(best["value"], rel=0.01)


@pytest.mark.slow
def test_no_lookup_on_one_column_ties_a_learned_predictor():
    # The paper's approach models are left out: they hardly beat the untrained baseline either.
    learned = {
        "approach": ["approach.queue"],
        "trajectory": ["trajectory.cluster"],
        "phase": ["phase.forest", "phase.sequence"],
        "conflict": ["conflict.stacking"],
    }
    for row in shortcuts("eastflow", learned):
        assert row["tied"] == [], row
        assert row["constant_skill"] <= 0


def test_the_baseline_is_ranked_and_tested_though_it_is_not_named(fly):
    result = fly("eastflow", NOON, predictors=Constant("approach", 100), duration="3h")
    first, second = result.scores_json["leaderboard"]
    assert (first["predictor"], first["is_baseline"], first["skill"]) == ("approach.nominal", True, 0)  # fmt: skip
    assert (second["rank"], second["baseline"]) == (2, first["value"])
    assert second["p_against_leader"] < 0.01
    assert second["skill"] == pytest.approx(1 - second["value"] / first["value"])
    assert [record["predictor"] for record in result.records] == ["approach.constant"]
    assert result.leaderboard.write_csv().count("\n") == 3


def test_skill_counts_from_the_base_rate_where_that_beats_the_baseline(day):
    row = rows_of(day, "conflict")["conflict.cpa"]["subsets"]["controlled"]
    kinds = dict(day.flights.select("flight_id", "kind").rows())
    answers = day.answers.filter(predictor="conflict.cpa", status="answered")
    is_free = pl.any_horizontal(pl.col("flight_id", "other_flight_id").replace(kinds) == "enroute")
    scores = dict(day.scores.filter(predictor="conflict.cpa").select("metric", "value").rows())
    parts = {"@free": answers.filter(is_free), "@controlled": answers.filter(~is_free), "": answers}
    for suffix, own in parts.items():
        brier = ((own["answer"] - own["label"]) ** 2).mean()
        assert scores[f"brier{suffix}"] == pytest.approx(brier)
        assert scores[f"constant_brier{suffix}"] == pytest.approx(own["label"].var(ddof=0))
        exact = average_precision_score(own["label"], own["answer"])
        assert scores[f"average_precision{suffix}"] == pytest.approx(exact, abs=0.005)
    to_beat = min(scores["brier@controlled"], scores["constant_brier@controlled"])
    assert row["skill"] == pytest.approx(1 - scores["brier@controlled"] / to_beat)
    entries = [scores[f"zone_entries{suffix}"] for suffix in parts]
    assert entries[0] + entries[1] == entries[2] > entries[0] > 0


def test_alerts_count_for_their_own_kind_of_traffic(fly):
    class OnlyFree:
        task = "conflict"
        stateless = True

        def predict(self, questions):
            return (questions["kind"] == "enroute").astype(float)

    changes = NOON | {"free_flight.encounters_per_hour": 20, "demand.scale": 1.5}
    row = rows_of(fly("eastflow", changes, predictors=OnlyFree, duration="3h"), "conflict")
    free, controlled = row["conflict.OnlyFree"]["subsets"].values()
    assert (free["unwarned_entry_rate"], controlled["unwarned_entry_rate"]) == (0, 1)
    assert free["false_alerts_per_flight_hour"] > controlled["false_alerts_per_flight_hour"] == 0
    assert (free["warning_time_s"] > 100, controlled["warning_time_s"]) == (True, None)


def test_a_phase_question_holds_nothing_from_the_plan(fly):
    seen = []

    class Curious:
        task = "phase"
        stateless = True
        columns = ("kind", "planned_route", "route_to_go_m", "field_elevation_m", "turn_deg")
        route_length = 2

        def predict(self, questions):
            seen.append(questions)
            return np.where(questions["kind"] == "departure", "climb", "descent")

    result = fly("eastflow", NOON, predictors=Curious, duration="1h")
    questions = Questions.join(seen)
    assert not result.failures
    assert {*questions["kind"], *questions["planned_route"]} == {""}
    assert np.isnan(questions.stack("route_to_go_m", "field_elevation_m", "turn_deg")).all()
    assert np.isnan(questions.route["x_m"]).all()
    samples = result.table("samples/phase")
    assert set(samples.select(Curious.columns).unique().row(0)) == {"", None}
    assert samples.select(Curious.columns).n_unique() == 1
    assert result.table("samples/trajectory")["kind"].n_unique() == 3


def test_a_phase_score_on_free_flights_alone_is_said_to_measure_little(fly):
    result = fly("freeflight", predictors="phase.rules", duration="5min")
    assert "gives the phase away" in result.scores_json["leaderboard"][0]["limits"][0]


def test_following_the_route_is_the_baseline_where_there_are_routes(fly):
    steady = "trajectory.constant-velocity"
    board = rows_of(fly("eastflow", NOON, predictors=steady, duration="2h"), "trajectory")
    assert board["trajectory.route"]["is_baseline"]
    assert board["trajectory.route"]["value"] < 0.9 * board[steady]["value"]
    board = rows_of(
        fly("freeflight", predictors="trajectory.route", duration="10min"), "trajectory"
    )
    assert board[steady]["is_baseline"]
    assert board["trajectory.route"]["value"] == board[steady]["value"]


def test_the_route_is_followed_round_its_corners_and_past_its_end():

    state = {"x_m": 0, "y_m": 0, "altitude_m": 500, "east_mps": 60, "north_mps": 80}
    state |= {"vertical_rate_mps": -10, "report_age_s": 2, "field_elevation_m": 20, "time_s": 0}
    route = {"x_m": np.array([[1000, 1000, np.nan]]), "y_m": np.array([[0, 2000, np.nan]])}
    columns = {name: np.array([value], float) for name, value in state.items()}
    questions = Questions(Context(None, (3, 18, 58), None), columns, route=route)
    expected = [[500, 0, 450], [1000, 1000, 300], [1000, 5000, 20]]
    assert Route().predict(questions)[0] == pytest.approx(np.array(expected))


def test_a_model_of_the_entry_is_ranked_there_and_has_no_score_afterwards(day):
    (record,) = [each for each in day.records if each["predictor"] == "approach.forest"]
    assert record["answered"] + record["censored"] == day.flights["entry_time"].count()
    assert record["metrics"]["mae_all_s"]["value"] is None
    assert rows_of(day, "approach")["approach.forest"]["rank"]


def test_one_that_abstains_at_entry_is_not_ranked(fly):
    class Choosy:
        task = "approach"

        def predict(self, questions):
            return Answers(np.full(len(questions), 900), abstain=questions["x_m"] > 0)

    row = rows_of(fly("eastflow", NOON, predictors=Choosy, duration="2h"), "approach")
    assert (row["approach.Choosy"]["rank"], row["approach.Choosy"]["skill"]) == (None, None)


@pytest.mark.parametrize("online", [True, False])
def test_an_online_learner_is_marked(fly, online):
    taught = []

    class Pupil(Constant):
        def learn(self, questions, labels):
            taught.append(labels)

    pupil = Pupil("conflict", 0.1)
    pupil.online = online
    board = rows_of(fly("eastflow", NOON, predictors=pupil, duration="30min"), "conflict")
    assert board["conflict.constant"]["learns_online"] == bool(taught) == online
    assert not board["conflict.cpa"]["learns_online"]


def test_one_that_answers_at_random_is_told_so(fly):
    class Dice:
        task = "conflict"
        stateless = True

        def predict(self, questions):
            return np.random.default_rng().random(len(questions))

    result = fly("eastflow", NOON, predictors=Dice, duration="20min")
    assert "randomness may be the cause" in result.failures["conflict.Dice"]
    assert "randomness may be the cause" in dict(atmsim.check(Dice))["determinism"]
