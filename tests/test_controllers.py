"""Plug-in controllers: what they see, what they may do, and how a run scores them."""

import json

import numpy as np
import polars as pl
import pytest

import atmsim
from airspaces import save
from atmsim.api import clearances
from atmsim.errors import InputError
from atmsim.units import FT, KT, NM
from scripted_control import (
    CROSSING_AIRWAYS,
    EXAMPLE,
    TWO_PAIRS,
    Scripted,
    dogleg_of_flight_0,
    listed,
    score,
    straight,
)


def test_a_run_scores_the_losses_left_and_the_detour_as_the_truth_has_them(fly):
    result = fly("sector", TWO_PAIRS, controllers=dogleg_of_flight_0())
    assert score(result, "separation_losses") == 1
    assert score(result, "clearances_per_flight") == 0.5
    seconds = result.truth.group_by("flight_id").len().sort("flight_id")["len"]
    extra_s = seconds[0] - seconds[1]
    assert extra_s > 30
    assert score(result, "extra_time_s") == pytest.approx(extra_s / 4, abs=0.5)
    assert score(result, "extra_time_share") == pytest.approx(extra_s / 3200, rel=0.05)
    assert score(result, "extra_distance_m") == pytest.approx(extra_s * 450 * KT / 4, rel=0.05)
    assert result.table("clearances")["kind"].to_list() == ["heading", "resume"]
    assert result.table("interventions")["controller"].to_list() == ["Scripted"] * 2
    stored = json.loads((result.folder / "scores.json").read_text())
    assert stored["control"]["metrics"]["separation_losses"]["value"] == 1


def test_a_controller_sees_the_reports_and_nothing_later_or_truer(fly):
    spy = Scripted({0: [clearances.speed(0, 250 * KT)]})
    result = fly("sector-noisy", TWO_PAIRS, controllers=spy, tables="reports,truth")
    for situation in spy.seen:
        assert (situation.flights["time_s"] < situation.time_s).all()
    seen = np.concatenate([situation.reports for situation in spy.seen])
    own = seen[seen["flight"] == 1]
    assert own["y_m"].std() == pytest.approx(100, rel=0.2)  # Its true y is 0.
    stored = result.table("reports").filter(flight_id="R0F000001")
    x_m, _ = spy.seen[0].sector.frame.to_local(stored["latitude"], stored["longitude"])
    assert own["x_m"] == pytest.approx(x_m[: len(own)], abs=0.1)

    first, second = spy.seen[:2]
    assert first.flights["exit_x_m"].tolist() == [50 * NM, -50 * NM] * 2
    assert first.flights["planned_level_m"] == pytest.approx(33_000 * FT)
    assert (first.sector.position_sd_m, round(first.sector.velocity_sd_mps, 1)) == (100, 2.0)
    assert np.isnan(first.flights["cleared_cas_mps"]).all()
    assert second.flights["cleared_cas_mps"][0] == 250 * KT


def test_a_flight_that_is_still_to_come_changes_nothing_that_is_seen_before_it(fly):
    early = straight("A", (-50, 0), (50, 0))
    spies = [Scripted(), Scripted()]
    fly("sector-noisy", listed(early), controllers=spies[0])
    later = straight("B", (50, 0), (-50, 0), start_s=300)
    fly("sector-noisy", listed(early, later), controllers=spies[1])
    for alone, joined in zip(spies[0].seen[:30], spies[1].seen, strict=False):
        assert repr(alone.flights.tolist()) == repr(joined.flights.tolist())
    assert len(spies[1].seen[31].flights) == 2


def test_a_controller_that_gives_nothing_and_scribbles_changes_no_table(fly):
    class Scribbler:
        period_s = 7
        predictors = ("conflict.cpa",)

        def clearances(self, situation):
            situation.flights["x_m"] = 0
            situation.flights["exit_x_m"] = 0
            situation.reports["x_m"] = 0
            situation.answers["conflict.cpa"].value[:] = 0
            return []

    options = {"duration": "10min", "predictors": "conflict.cpa"}
    alone = fly("freeflight", **options)
    watched = fly("freeflight", controllers=Scribbler, **options)
    assert not {"clearances", "interventions"} & set(alone.manifest["tables"])
    assert "control" not in alone.scores_json
    for name in alone.manifest["tables"]:
        table = alone.table(name)
        assert watched.table(name).select(table.columns).equals(table), name
    assert score(watched, "extra_time_s") == 0


def test_bad_clearances_are_rejected_and_counted_and_the_good_one_is_given(fly):
    bad = [
        clearances.heading(99, 90),
        clearances.heading(-1, 90),
        clearances.heading(2, 90),  # It has not appeared yet.
        clearances.heading(1, 90),
        clearances.speed(0, 400 * KT),
        clearances.speed(0, 100 * KT),
        clearances.level(0, 50_000 * FT),
        clearances.heading(0, float("nan")),
        clearances.go_around(0),
    ]
    traffic = listed(
        straight("A", (-50, 0), (50, 0)),
        straight("B", (50, 20), (-50, 20), controlled=False),
        straight("C", (-50, 40), (50, 40), start_s=200),
    )
    controller = Scripted({0: [*bad, clearances.level(0, 35_000 * FT)]})
    result = fly("sector", traffic, controllers=controller)
    (record,) = result.controllers
    assert record["rejected"] == {
        "unknown flight": 3,
        "not to be steered": 1,
        "outside the envelope": 3,
        "malformed": 2,
    }
    assert result.table("clearances")["kind"].to_list() == ["level"]
    assert not result.failures


@pytest.mark.parametrize(
    ("last_act", "message"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (broken.py:"),
        ("sys.exit(3)", "SystemExit"),
        ("None", "TypeError: expected a list of clearances"),
        ("[(0, 3)]", "TypeError: expected a clearance from"),
    ],
)
def test_a_controller_that_fails_is_named_and_its_flights_go_on(
    command, tmp_path, last_act, message
):
    (tmp_path / "broken.py").write_text(
        "import sys\nfrom atmsim.api import clearances\n"
        "class Broken:\n    period_s = 60\n"
        "    def clearances(self, situation):\n"
        "        if not situation.flights['clearance_count'].any():\n"
        "            return [clearances.heading(0, 0)]\n"
        f"        return {last_act}\n"
    )
    (tmp_path / "pairs.yaml").write_text(
        json.dumps({"extends": "sector", "free_flight": {"per_hour": 0}})
    )
    aircraft = json.dumps(TWO_PAIRS["free_flight.aircraft"])
    options = ["--set", f"free_flight.aircraft={aircraft}", "--out", "out", "--no-report"]
    done = command("run", "pairs.yaml", "--controller", "broken.py:Broken", *options)
    assert done.exit_code == 1
    assert f"FAILED Broken: {message}" in done.stdout
    assert json.loads((tmp_path / "out/manifest.json").read_text())["complete"]
    truth = pl.read_parquet(tmp_path / "out/truth/*.parquet").filter(flight_id="R0F000000")
    assert truth["latitude"].max() > 0.05
    assert abs(truth["latitude"][-1]) < 0.005  # It came back to its exit.


def test_a_controller_gets_the_very_answers_that_are_scored(fly):
    spy = Scripted(predictors=["conflict.cpa", "trajectory.constant-velocity"])
    result = fly("freeflight", controllers=spy, predictors="conflict.cpa", duration="20min")
    start_s = result.flights["start_time"].min().timestamp()
    scored = {
        (row["timestamp"].timestamp() - start_s, row["flight_id"], row["other_flight_id"]): row[
            "answer"
        ]
        for row in result.answers.iter_rows(named=True)
    }
    seen = {}
    for situation in spy.seen:
        answers = situation.answers["conflict.cpa"]
        assert set(situation.time_s - answers.time_s) <= {10, 20}
        for time_s, own, other, value in zip(*answers, strict=True):
            seen[time_s - 3600, f"R0F{own:06d}", f"R0F{other:06d}"] = value
    assert len(seen) > 500
    assert seen == pytest.approx(scored)
    assert spy.seen[10].answers["trajectory.constant-velocity"].value.shape[1:] == (5, 3)


def test_labels_that_a_clearance_changed_are_marked_and_not_scored(fly):
    result = fly("sector", TWO_PAIRS, controllers=dogleg_of_flight_0(), predictors="conflict.cpa")
    answers = result.answers
    resolved = answers.filter(pl.col("flight_id") == "R0F000000", pl.col("answer") > 0.5)
    assert len(resolved) > 3
    assert resolved["label_changed"].all()
    assert set(resolved["status"]) == {"censored"}
    left_alone = answers.filter(pl.col("flight_id") == "R0F000002")
    assert left_alone["label"].max() == 1
    assert not left_alone["label_changed"].any()

    (record,) = result.records
    assert record["changed"] == record["censored"] == answers["label_changed"].sum()
    assert record["answered"] + record["censored"] == record["asked"] == len(answers)
    assert record["metrics"]["zone_entries"]["value"] == 1
    assert record["metrics"]["false_alerts_per_flight_hour"]["value"] == 0
    assert result.table("samples/conflict")["label_changed"].sum() == record["changed"]


@pytest.mark.parametrize("tables", ["flights,tracks,truth", "flights,tracks,samples/conflict"])
def test_a_replay_leaves_the_same_labels_out(fly, tables):
    options = {"predictors": "conflict.cpa", "tables": tables}
    flown = fly("sector", TWO_PAIRS, controllers=dogleg_of_flight_0(), **options)
    (live,) = flown.records
    (replayed,) = fly(flown.folder, predictors="conflict.cpa").records
    assert replayed["changed"] == live["changed"] > 0
    assert replayed["metrics"]["brier"] == live["metrics"]["brier"]


def test_overflights_start_on_time_and_their_detours_are_counted(fly):
    uncontrolled = fly(CROSSING_AIRWAYS, controllers="none")
    assert len(uncontrolled.table("separation")) > 3
    assert uncontrolled.flights["outside_wait_s"].mean() < 15
    spy = Scripted({100: [clearances.speed(0, 220 * KT)]})
    result = fly(CROSSING_AIRWAYS, controllers=spy)
    late_s = (result.flights["end_time"] - uncontrolled.flights["end_time"]).dt.total_seconds()
    assert late_s[0] > 60
    assert score(result, "extra_time_s") == pytest.approx(late_s.mean())
    (state,) = spy.seen[0].flights
    assert state["is_yours"]
    assert not state["is_free"]
    assert spy.seen[0].route(0)[-1].tolist() == [state["exit_x_m"], state["exit_y_m"]]


def test_a_controller_with_no_flights_has_no_detour(fly):
    result = fly("eastflow", controllers="enroute.mvp", predictors="none", duration="20min")
    scores = dict(result.control.select("metric", "value").rows())
    assert scores["extra_time_share"] is scores["extra_distance_share"] is None


def test_by_default_the_planner_keeps_overflights_apart(fly):
    result = fly(CROSSING_AIRWAYS)
    assert [record["controller"] for record in result.controllers] == ["enroute.planner"]
    assert len(result.table("clearances")) > 5
    assert result.table("separation").is_empty()
    assert result.flights["outside_wait_s"].mean() < 15


def test_bench_of_overflights_ranks_no_detectors_unless_a_controller_is_named(tmp_path):
    scenario = save(tmp_path, CROSSING_AIRWAYS | {"duration_h": 0.2})
    result = atmsim.bench(scenario, predictors="conflict.cpa", report=False)
    assert result.detectors.is_empty()
    assert result.controllers[0]["controller"] == "enroute.planner"


def test_overflights_that_pass_a_restricted_area_keep_their_plans_and_avoid_it(fly):
    corners = [(44.9, 8.9), (45.1, 8.9), (45.1, 9.1), (44.9, 9.1)]
    outline = [{"latitude_deg": north, "longitude_deg": east} for north, east in corners]
    spy = Scripted()
    changes = {"airspace.areas.RANGE": {"outline": outline}, "duration_h": 0.3}
    result = fly(CROSSING_AIRWAYS, changes, controllers=spy)
    is_inside = pl.col("latitude").is_between(44.9, 45.1) & pl.col("longitude").is_between(8.9, 9.1)
    assert result.truth.filter(is_inside).is_empty()
    streams = result.flights["stream"].to_numpy()
    seen = np.concatenate([situation.flights for situation in spy.seen])
    assert set(streams[seen["flight"][seen["is_yours"]]]) == {"north"}
    assert set(streams[seen["flight"][~seen["is_yours"]]]) == {"east"}


def test_a_scenario_lists_controllers_and_the_option_replaces_them(fly, command):
    listed = {"controllers": [{"name": "enroute.mvp", "label": "mine"}]}
    scenario = {"extends": "sector"} | listed
    result = fly(scenario, TWO_PAIRS)
    assert result.controllers[0]["controller"] == "mine"
    assert score(result, "separation_losses") == 0
    assert len(fly(scenario, TWO_PAIRS, controllers="none").table("separation")) == 2
    with pytest.raises(InputError, match="--controller replaces that list"):
        fly("sector", listed, controllers="none")
    assert "enroute.mvp" in command("list").stdout


def test_a_scenario_cannot_have_a_controller_load_a_file(fly, tmp_path):
    (tmp_path / "code.py").write_text("open('ran', 'w')")
    listed_controllers = [{"name": "enroute.planner", "params": {"detector": "code.py:Class"}}]
    with pytest.raises(InputError, match="unknown predictor"):
        fly("sector", {"controllers": listed_controllers})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("scenario", "flights", "seconds", "losses", "mean_latitude"),
    [("freeflight", 200, 238624, 40, 31.74838902), ("six-aircraft", 6, 2520, 3, 0.04665901)],
)
def test_the_free_flight_scenarios_stay_unresolved(
    fly, scenario, flights, seconds, losses, mean_latitude
):
    """The figures are from before free flights had exit points."""
    result = fly(scenario, {"duration_h": 1} if scenario == "freeflight" else {})
    assert "clearances" not in result.manifest["tables"]
    assert (len(result.flights), len(result.truth)) == (flights, seconds)
    assert len(result.table("separation")) == losses
    assert result.truth["latitude"].mean() == pytest.approx(mean_latitude, abs=1e-7)


def test_a_flight_that_is_kept_from_its_route_is_taken_back_and_the_run_ends(fly):
    class AllSouth:
        period_s = 60

        def clearances(self, situation):
            return [clearances.heading(flight, 180) for flight in situation.flights["flight"]]

    result = fly(CROSSING_AIRWAYS | {"duration_h": 0.1}, controllers=AllSouth, tables="flights")
    assert result.flights["end_time"].null_count() == 0
    assert result.controllers[0]["rejected"]["not to be steered"] > 0
    assert score(result, "extra_time_s") > 3600


def test_generate_gives_the_same_dataset_with_any_jobs_and_resumes_only_the_same(tmp_path):
    options = {"controllers": EXAMPLE, "runs": 2, "duration": "15min"}
    one = atmsim.generate("sector", out="one", jobs=1, **options)
    two = atmsim.generate("sector", out="two", jobs=2, **options)
    assert one.manifest["content_hash"] == two.manifest["content_hash"]
    assert one.control.equals(two.control)
    assert one.controllers[0]["clearances"] == len(one.table("clearances")) > 0
    assert atmsim.generate("sector", out="one", jobs=1, **options).was_already_complete
    with pytest.raises(InputError):
        atmsim.generate("sector", out="one", params={"Sidestep.margin": 1.3}, **options)


def test_bench_ranks_detectors_by_what_the_controller_makes_of_them(command):
    class Deaf:
        task = "conflict"
        stateless = True
        level = 0.0

        def predict(self, questions):
            return np.full(len(questions), self.level)

    class Panicky(Deaf):
        level = 1.0

    side_by_side = [straight("E", (-50, -50), (50, -50)), straight("F", (-50, -60), (50, -60))]
    result = atmsim.bench(
        "sector",
        task="conflict",
        predictors=[Deaf, Panicky, "conflict.cpa"],
        controllers=EXAMPLE,
        overrides=listed(*TWO_PAIRS["free_flight.aircraft"], *side_by_side),
    )
    columns = ("rank", "detector", "separation_losses", pl.col("needless_clearances") > 0)
    assert result.detectors.select(columns).rows() == [
        (1, "conflict.cpa", 0, False),
        (2, "conflict.Panicky", 0, True),
        (3, "conflict.Deaf", 2, False),
        (None, "its default", 0, False),
        (None, "no control", 2, False),
    ]
    assert result.detectors["losses_over_leader"].to_list() == [0, 0, 2, 0, 2]
    assert result.detectors["extra_distance_share"][-1] == 0
    assert all("changed" not in record for record in result.records)
    assert "needless clearances" in (result.folder / "report.html").read_text()


def test_the_command_prints_each_score_with_its_interval(command):
    options = ["--param", "Sidestep.margin=1.3", "--duration", "20min", "--no-report"]
    done = command("run", "sector", "--controller", EXAMPLE, *options)
    assert done.exit_code == 0
    for title in ("Losses of separation", "Clearances a flight", "Extra time"):
        (line,) = [line for line in done.stdout.splitlines() if title in line]
        assert " to " in line
    assert "rejected: none" in done.stdout


def test_a_new_controller_and_the_example_keep_the_contract(command, tmp_path):
    assert command("new", "controller", "my-rule").exit_code == 0
    assert '"atmsim.controllers"' in (tmp_path / "my-rule/pyproject.toml").read_text()
    for name in ("my-rule/atmsim_controller_my_rule.py:MyRuleController", EXAMPLE):
        done = command("check", name)
        assert done.exit_code == 0, done.stdout


def test_check_finds_rejections_and_randomness():
    class Wild:
        period_s = 30

        def clearances(self, situation):
            flight = situation.flights["flight"][0]
            heading_deg = np.random.default_rng().uniform(0, 360)
            return [clearances.heading(flight, heading_deg), clearances.speed(flight, 900)]

    failed = {finding.check for finding in atmsim.check(Wild) if finding.problem}
    assert failed == {"clearances that can be given", "determinism"}


class NoPeriod:
    def clearances(self, situation):
        return []


class TooOften(NoPeriod):
    period_s = 0.5


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("sector", {"controllers": "enroute.nothing"}, "unknown controller"),
        ("sector", {"controllers": NoPeriod}, "needs a `period_s`"),
        ("sector", {"controllers": TooOften}, "whole seconds"),
        ("sector", {"controllers": ["none", Scripted]}, "does not go with"),
        ("sector", {"controllers": [Scripted, Scripted]}, "two controllers are called"),
        ("sector", {"controllers": Scripted, "params": {"Scripted.x": 1}}, "unknown parameter"),
        ("sector", {"controllers": Scripted, "params": {"Other.x": 1}}, "--param: unknown"),
        ("sector", {"controllers": Scripted(predictors=["no.such"])}, "unknown predictor"),
        ("sector", {"controllers": Scripted(predictors="conflict.cpa")}, "a list of names"),
        ("sector", {"overrides": {"controllers": ["evil.py:Class"]}}, "controllers"),
        ("sector", {"controllers": Scripted, "overrides": {"controllers": []}}, "replaces that"),
        ("encounters-straight", {"controllers": Scripted}, "has no effect"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(fly, tmp_path, source, options, message):
    with pytest.raises(InputError, match=message):
        fly(source, **options)
    assert not list(tmp_path.iterdir())
