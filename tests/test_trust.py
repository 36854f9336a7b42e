"""The rules that make a score trustworthy."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from atmsim.api import Answers
from atmsim.tasks import TASKS

NOON = {"start": "2019-03-01T11:00+08:00"}
PARTS = ("columns", "history", "traffic", "route")


class Spy:
    """Keeps all that it is given, and abstains."""

    history_length, traffic_count, route_length = 6, 3, 4

    def __init__(self, task, stateless=True):
        self.task, self.stateless, self.name, self.calls = task, stateless, task, []

    def predict(self, questions):
        self.calls.append(questions)
        shape = (len(questions), 5, 3) if self.task == "trajectory" else len(questions)
        return Answers(np.zeros(shape), abstain=np.ones(len(questions), bool))

    def seen(self, until_s=np.inf):
        calls = [call.take(np.flatnonzero(call["time_s"] <= until_s)) for call in self.calls]
        return {
            f"{part}.{name}": np.concatenate([getattr(call, part)[name] for call in calls])
            for part in PARTS
            for name in getattr(calls[0], part)
        }


def spy_on(fly, overrides=None, **options):
    spies = [Spy(task, stateless=False) for task in TASKS]
    fly("eastflow", NOON | (overrides or {}), predictors=spies, tables="none", **options)
    return spies


@pytest.mark.slow
def test_predictors_and_tables_do_not_change_the_truth_in_separate_processes(tmp_path):
    options = {"with": [], "without": ["--predictor", "none", "--tables", "truth,flights"]}
    for number, (name, extra) in enumerate(options.items()):
        command = [sys.executable, "-m", "atmsim", "run", "eastflow", "--seed", "7", "--out", name]
        environment = os.environ | {"PYTHONHASHSEED": str(number)}
        subprocess.run(
            [*command, "--duration", "12h", *extra],
            check=True,
            env=environment,
            capture_output=True,
        )
    for table in ("truth", "flights"):
        first, second = (pl.read_parquet(tmp_path / name / table) for name in options)
        assert len(first) > 200
        assert_frame_equal(first, second, check_exact=True)


def test_another_seed_gives_other_traffic(fly):
    first, second = (fly("eastflow", seed=seed, duration="1h").flights for seed in (1, 2))
    assert first["entry_time"][0] != second["entry_time"][0]


@pytest.mark.parametrize(
    "change",
    [
        {"duration_h": 68 / 60},
        {"demand.flights": "[{time: '2019-03-01T12:11+08:00', stream: west, typecode: A388}]"},
        {"runway_use.timetable": "[{start: '10:00', preference: east}, {start: '12:08', preference: west}]"},
    ],
    ids=["demand stops", "one more flight", "the runway changes"],
)  # fmt: skip
def test_changing_later_events_changes_no_earlier_question(fly, change):
    cut_s = np.datetime64("2019-03-01T04:07:59").astype(int)  # In the middle of a slice.
    plain, changed = spy_on(fly, {"duration_h": 1.5}), spy_on(fly, {"duration_h": 1.5} | change)
    for one, other in zip(plain, changed, strict=True):
        assert len(one.seen(cut_s)["columns.time_s"]) > 200
        np.testing.assert_equal(one.seen(cut_s), other.seen(cut_s))
        with pytest.raises(AssertionError):
            np.testing.assert_equal(one.seen(cut_s + 420), other.seen(cut_s + 420))


def test_questions_hold_copies_of_the_past_one_instant_at_a_time(fly):
    for spy in spy_on(fly, duration="1h"):
        times_s = [call["time_s"][0] for call in spy.calls]
        assert times_s == sorted(set(times_s))
        for call in spy.calls:
            assert len(set(call["time_s"])) == 1
            assert all(a.base is None for part in PARTS for a in getattr(call, part).values())
        seen = spy.seen()
        for name in ("history.time_s", "traffic.time_s"):
            assert not (seen[name] > seen["columns.time_s"][:, None]).any()
        np.testing.assert_equal(seen["history.x_m"][:, -1], seen["columns.x_m"])
        assert not (np.diff(seen["history.time_s"]) <= 0).any()
        away_m = np.hypot(
            *(seen[f"traffic.{a}"] - seen[f"columns.{a}"][:, None] for a in ("x_m", "y_m"))
        )
        assert not (np.diff(away_m, prepend=0) <= 0).any()


@pytest.mark.slow
def test_batched_and_instant_by_instant_calls_give_the_same_scores(fly):
    options = {"predictors": None, "duration": "3h"}
    batched = fly("eastflow", NOON, **options)
    single = fly("eastflow", NOON, batch=False, **options)
    assert len(batched.records) == 7
    assert batched.records == single.records
    assert_frame_equal(batched.answers, single.answers, check_exact=True)


def test_a_replay_scores_as_the_live_run_did(fly, day):
    assert fly(day.folder, predictors=None).records == day.records


def test_every_question_is_accounted_for(day):
    for record in day.records:
        counts = {name: record[name] for name in ("answered", "abstained", "failed", "censored")}
        assert sum(counts.values()) == record["asked"] > 1000
        rows = day.answers.filter(
            pl.col("horizon_s").fill_null(30) == 30, predictor=record["predictor"]
        )
        assert dict(rows["status"].value_counts().rows()) == {k: n for k, n in counts.items() if n}


@pytest.mark.parametrize(
    ("task", "delay_s"), [("approach", None), ("trajectory", 300), ("conflict", 300)]
)
def test_a_learner_gets_a_label_only_once_it_has_matured(fly, task, delay_s):
    class Learner(Spy):
        known_s, taught = 0, 0

        def predict(self, questions):
            assert questions["time_s"].min() > self.known_s
            return super().predict(questions)

        def learn(self, questions, labels):
            assert len(labels) == len(questions)
            self.known_s = max(self.known_s, (questions["time_s"] + (delay_s or labels)).max())
            self.taught += len(labels)

    learner = Learner(task)
    result = fly("eastflow", NOON, predictors=[learner], duration="2h")
    assert result.failures == {}
    assert learner.taught > 0.9 * result.records[0]["asked"]


def test_approach_questions_carry_the_papers_seventeen_features(fly):
    spy = Spy("approach", stateless=False)
    always_covered = NOON | {"sensors.preset": None}  # A count has only the flights that are seen.
    result = fly("eastflow", always_covered, predictors=[spy], duration="6h")
    seen = pl.DataFrame(
        {k[8:]: v.tolist() for k, v in spy.seen().items() if k.startswith("columns.")}
    )
    features = """entry_hour entry_fix entry_groundspeed_mps entry_altitude_m arrivals_inside
        departures_inside qnh_hpa wind_speed_mps wind_direction_deg visibility_m weather airline
        typecode restriction planned_route planned_runway crew""".split()  # noqa: SIM905
    assert seen.select(features).shape[1] == 17
    assert set(seen["since_entry_s"] % 60) == {0}
    at_entry = seen.filter(since_entry_s=0)
    assert len(at_entry) == result.manifest["traffic"]["arrivals"]
    assert at_entry["entry_altitude_m"].equals(at_entry["altitude_m"])
    assert seen.group_by("flight_id").n_unique()["entry_groundspeed_mps"].max() == 1
    flights = result.flights.select(pl.col(pl.Datetime).dt.epoch("ms") / 1000)
    weather = result.table("weather").with_columns(pl.col("timestamp").dt.epoch("s"))
    for row in seen.gather_every(7).iter_rows(named=True):
        now = row["time_s"]
        inside = ((flights["entry_time"] <= now) & (flights["landing_time"] > now)).sum()
        assert row["arrivals_inside"] == inside - 1
        left = flights["takeoff_time"] <= now
        assert (left & (flights["end_time"] >= now)).sum() <= row["departures_inside"]
        assert row["departures_inside"] <= (left & (flights["end_time"] >= now - 12)).sum()
        assert row["visibility_m"] == weather.filter(pl.col("timestamp") <= now)["visibility"][-1]
