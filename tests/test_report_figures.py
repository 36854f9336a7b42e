"""What the report's figures and tables hold, against known answers."""

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim.api import Answers
from atmsim.metric_glossary import describe_metric, metric_groups
from atmsim.reporting.arrival_figures import approach_times, landing_gaps
from atmsim.reporting.colours import predictor_colours
from atmsim.reporting.ranking import read_rankings
from atmsim.reporting.sections.findings import ranking_finding
from atmsim.reporting.sections.twin import twin_sections

MORNING = {"start": "2019-03-01T09:00+08:00"}


def row(predictor, rank, value, **others):
    usual = {"task": "phase", "metric": "accuracy", "low": value - 0.002, "high": value + 0.002}
    usual |= {"baseline": 0.996, "best_constant": 0.5, "p_against_leader": None, "skill": 0.0}
    return usual | {"predictor": predictor, "rank": rank, "value": value} | others


def finding(*rows):
    (ranking,) = read_rankings(rows, [])
    found = ranking_finding(ranking, lambda name: "")
    return found.badge, " ".join(found.sentences).replace("\N{NO-BREAK SPACE}", " ")


def test_a_finding_follows_the_paired_test_and_not_the_intervals():
    leader = row("new", 1, 0.99844, skill=0.61)
    badge, text = finding(leader, row("rules", 2, 0.996, is_baseline=True, p_against_leader=0.04))
    assert badge == "Clear lead"
    assert "99.84 %. That is 61 % less error than the baseline, rules." in text
    assert "(p = 0.04) is real, although their intervals overlap" in text
    assert finding(leader, row("rules", 2, 0.996, p_against_leader=0.06))[0] == "Too close to call"
    assert finding(leader, row("rules", 2, 0.996))[0] == "Not tested"
    assert finding(row("new", 1, 0.4))[0] == "No better than a constant"
    assert finding(row("new", 1, 1.0, best_constant=1.0))[0] == "Nothing to predict"


def test_a_finding_names_the_detector_that_misses_fewer_conflicts():
    shared = {"task": "conflict", "metric": "brier", "baseline": 0.05, "best_constant": 0.1}
    calm = row("calm", 1, 0.03, unwarned_entry_rate=0.25, **shared)
    eager = row("eager", 2, 0.05, unwarned_entry_rate=0.1, p_against_leader=0.01, **shared)
    assert "Missed conflicts: eager does better, with 10 % against 25 %" in finding(calm, eager)[1]


def test_no_two_predictors_share_a_colour():
    scores = [{"task": f"task {number % 4}", "predictor": str(number)} for number in range(60)]
    assert len(set(predictor_colours({"scores": scores}).values())) == 60


def test_the_glossary_has_every_metric_and_agrees_with_the_ranking(fly):
    predictors = ["approach.nominal", "trajectory.route", "phase.rules", "conflict.cpa"]
    changes = MORNING | {"tasks.trajectory.by_attribute": True}
    result = fly("eastflow", changes, predictors=predictors, duration="20min", tables="none")
    for task in ("approach", "trajectory", "phase", "conflict"):
        names = result.scores.filter(task=task)["metric"].str.split("@").list.first()
        assert set(names) == set(metric_groups()[task])
    for task, metric, better in result.leaderboard.select("task", "metric", "better").rows():
        assert describe_metric(task, metric).better == better


def log_of(landings_s, flight_s=900.0):
    entry_s = np.array(landings_s, float) - flight_s
    return pl.DataFrame({"runway": "07", "entry_s": entry_s, "flight_s": flight_s})


def test_a_baseline_that_is_not_listed_has_its_curves(fly):
    result = fly("freeflight", duration="20min", predictors="conflict.analytic")
    listed = fly("freeflight", duration="20min", predictors="conflict.cpa")
    assert result.records[0]["baseline"]["curves"] == listed.records[0]["curves"]
    drawn = {trace.name for trace in atmsim.figures(result.folder)["Conflict: ROC"].data}
    assert {"conflict.analytic", "conflict.cpa"} <= drawn


def test_a_histogram_accounts_for_every_value():
    gaps_s = [95] * 22 + [500, 4000, 30_000]
    figure = landing_gaps({"": log_of(np.cumsum([0, *gaps_s]))})
    steps, overflow = figure.data
    assert sum(steps["y"]) == pytest.approx(88)
    assert overflow["y"] == [12]
    assert "over 400 s: 12.0 %" in figure.note

    figure = approach_times({"": log_of(np.arange(400), np.array([900.0] * 399 + [9000]))})
    assert sum(sum(trace["y"]) for trace in figure.data) == pytest.approx(100)


def test_demand_by_hour_of_a_run_of_25_hours(fly):
    times = ["01T00:10", "01T05:10", "01T05:40", "02T00:10"]
    flights = [{"time": f"2019-03-{time}+08:00", "stream": "west"} for time in times]
    changes = {"demand.flights": flights, "demand.flows": None, "free_flight": None}
    result = fly("eastflow", changes, duration="25h", tables="flights")
    figures = atmsim.figures(result.folder)
    (arrivals,) = figures["Traffic: Demand"].data
    assert dict(zip(arrivals.x, arrivals.y, strict=True)) == {0: 1, 5: 2}
    assert figures["Traffic: Demand"].layout.xaxis.title.text == "Hour of the day (UTC+8)"
    steps = figures["Fuel and CO₂: Fuel of each flight"].data
    assert sum(sum(trace.y) for trace in steps) == pytest.approx(100)


def test_the_matrix_is_the_printed_one_and_the_tracks_have_letters(fly):
    result = fly("six-aircraft", predictors="conflict.cpa")
    figures = atmsim.figures(result.folder)
    (matrix,) = figures["Conflict: Chances of entry from conflict.cpa, 00:00:00 UTC"].data
    printed = result.conflict_matrix("conflict.cpa").drop("callsign").cast(pl.Float64).to_numpy()
    above = np.triu_indices(6, 1)
    assert np.array(matrix.z, float)[above] == pytest.approx(printed[above], abs=1e-4)
    assert sorted(figures["Traffic: Tracks"].data[-1].text) == list(matrix.x) == list("ABCDEF")

    answers = result.answers.filter(status="answered")
    alerts = answers.group_by("label").agg((pl.col("answer") >= 0.5).mean()).sort("label")
    threshold = figures["Conflict: ROC"].data[-1]
    assert [*threshold.x, *threshold.y] == pytest.approx(alerts["answer"].to_list(), abs=1e-3)


def test_a_matrix_says_how_many_aircraft_it_leaves_out(fly):
    aircraft = [
        {"callsign": f"N{number}", "east_nm": 6 * number, "north_nm": 0, "level_ft": 33000, "track_deg": 0, "true_speed_kt": 450}
        for number in range(30)
    ]  # fmt: skip
    changes = {"free_flight.aircraft": aircraft, "free_flight.flight_min": 1}
    figures = atmsim.figures(fly("six-aircraft", changes, predictors="conflict.cpa").folder)
    matrix = figures["Conflict: Chances of entry from conflict.cpa, 00:00:00 UTC"]
    assert len(matrix.data[0].x) == 20
    assert "It shows the 20 of 30 aircraft" in matrix.layout.meta["note"]


class AlwaysOnTheGround:
    task = "phase"
    stateless = True
    columns = ("altitude_m",)

    def predict(self, questions):
        return np.full(len(questions), "ground")


class RightWithTheLesserPath:
    """The likelier path stays where the flight is, and the other flies on."""

    task = "trajectory"
    stateless = True
    columns = ("x_m", "y_m", "altitude_m", "east_mps", "north_mps")

    def predict(self, questions):
        here = np.stack([questions[name] for name in self.columns[:3]], axis=1)[:, None]
        velocity = np.stack([questions["east_mps"], questions["north_mps"], 0 * here[:, 0, 0]], 1)
        ahead = here + velocity[:, None] * np.array([30, 60, 120, 180, 300])[:, None]
        paths = np.stack([np.broadcast_to(here, ahead.shape), ahead], axis=1)
        return Answers(paths=paths, weights=np.tile([0.75, 0.25], (len(questions), 1)))


def test_several_paths_and_unusual_answers_are_drawn(fly):
    result = fly("six-aircraft", predictors=[RightWithTheLesserPath(), AlwaysOnTheGround()])
    figures = atmsim.figures(result.folder)
    likeliest, nearest = figures["Trajectory: Likeliest and nearest path"].data
    least_m = result.scores.filter(metric="min_fde_m", predictor=likeliest.name.split(",")[0])
    assert nearest.y[2] == pytest.approx(least_m["value"].item(), rel=0.02)
    assert likeliest.y[2] > 10 * nearest.y[2]
    weights = figures["Trajectory: Reliability of the paths' weights"].data[1]
    assert (weights.x, weights.y) == ((0.25, 0.75), (1, 0))
    example = figures["Trajectory: One answer of trajectory.RightWithTheLesserPath"]
    assert [trace.text[-1] for trace in example.data if trace.text] == ["75 %", "25 %"]

    (confusion,) = figures["Flight phase: Confusion of phase.AlwaysOnTheGround, by row"].data
    assert confusion.z[confusion.y.index("cruise")][confusion.x.index("ground")] == 1


def test_a_twin_is_told_close_or_not_and_shown_beside_the_real_tracks():
    real = dict.fromkeys(metric_groups()["twin"], 0.0) | {"flight_time_mean_s": 1000.0}
    twin = real | {"flight_time_mean_s": 1060.0, "wasserstein_s": 40.0}
    log = log_of([0, 100, 200])
    track = pl.DataFrame({"flight_id": "A", "timestamp": [0, 1], "x_m": [0.0, 9000], "y_m": 0.0})
    track = track.with_columns(altitude=0.0, groundspeed=0.0)
    reports = {"real": track, "twin": track.with_columns(y_m=pl.lit(9000.0))}
    summary, tracks, _ = twin_sections({"real": real, "twin": twin}, {"real": log, "twin": log}, reports)  # fmt: skip
    verdicts = {cells[0].text: cells[-1].text for cells in summary.parts[-1].rows}
    assert verdicts["Mean approach time"] == "no"
    assert verdicts["Distance from the real approach times"] == "yes"
    assert summary.parts[0].answer == "7 of 8 figures are close"
    left, right = tracks.figures()
    assert (left.title, right.title) == ("Real tracks", "Twin tracks")
    assert left.layout["yaxis"]["range"] == right.layout["yaxis"]["range"]


def test_a_controller_s_outcomes_are_drawn(fly):
    result = fly("sector", controllers="enroute.mvp", duration="10min", tables="flights,interventions")  # fmt: skip
    figures = atmsim.figures(result.folder)
    (record,) = result.manifest["control"]["controllers"]
    assert sum(figures["Control: Clearances by kind"].data[0].x) == record["clearances"] > 0
    (flights,) = figures["Control: Clearances to each flight"].data
    assert sum(flights.y) == len(result.flights)
    assert np.dot(flights.x, flights.y) == record["clearances"]
