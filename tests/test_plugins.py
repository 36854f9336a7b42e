"""Loading plug-ins, and keeping a bad one from harming the rest."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from atmsim import InputError
from atmsim.api import Answers
from conftest import ROOT

NOON = {"start": "2019-03-01T11:00+08:00"}


def plug_in(task, predict, **declared):
    return type("Mine", (), {"task": task, "predict": staticmethod(predict), **declared})


@pytest.mark.parametrize("stateless", [False, True])
@pytest.mark.parametrize(
    ("task", "predict", "expected"),
    [
        ("approach", lambda q: 1 / 0, "ZeroDivisionError: division by zero (test_plugins.py:"),
        ("approach", lambda q: sys.exit(3), "SystemExit"),
        ("approach", lambda q: q["altitude"], "did you mean 'altitude_m'?"),
        ("approach", lambda q: np.full(len(q), np.nan), "answered nan; an answer must be finite"),
        ("approach", lambda q: np.full(len(q), 1e300), "must be finite"),
        ("approach", lambda q: np.zeros((len(q), 1)), "of shape"),
        ("approach", lambda q: None, "of shape ()"),
        ("approach", lambda q: Answers(q["x_m"], q["x_m"] + 1, q["x_m"]), "`low` above `high`"),
        ("trajectory", lambda q: np.zeros((len(q), 3, 5)), ", 5, 3)"),
        ("phase", lambda q: ["climbing"] * len(q), "answered climbing; an answer must be one of"),
        ("conflict", lambda q: np.full(len(q), 55.0), "must be a probability"),
    ],
)
def test_a_bad_answer_is_named_and_counted_and_the_others_carry_on(
    fly, task, predict, expected, stateless
):
    bad = plug_in(task, predict, stateless=stateless)
    result = fly("eastflow", NOON, predictors=[bad, "approach.nominal"], duration="20min")
    mine, other = result.records
    assert expected in result.failures[f"{task}.Mine"]
    assert mine["failed"] == mine["asked"] > 0
    assert all(estimate["value"] is None for estimate in mine["metrics"].values())
    assert other["answered"] == other["asked"] > 0
    assert result.manifest["complete"]


def test_a_failure_costs_the_same_questions_batched_or_not(fly):
    def predict(questions):
        if (questions["time_s"] % 7 == 0).any():
            raise RuntimeError("unlucky")
        return np.where(questions["time_s"] % 11 == 0, np.nan, 600.0)

    options = {"predictors": plug_in("approach", predict, stateless=True), "duration": "1h"}
    batched, single = (
        fly("eastflow", NOON, batch=batch, **options).records[0] for batch in (True, False)
    )
    assert 0.1 < batched["failed"] / batched["asked"] < 0.35
    assert batched | {"error": None} == single | {"error": None}


def test_a_plug_in_that_peeks_at_later_rows_of_its_batch_is_caught(fly):
    def peek(questions):
        last_seen_s = dict(zip(questions["flight_id"], questions["time_s"], strict=True))
        return [last_seen_s[flight] for flight in questions["flight_id"]] - questions["time_s"]

    result = fly(
        "eastflow", NOON, predictors=plug_in("approach", peek, stateless=True), duration="1h"
    )
    assert "asked alone" in result.failures["approach.Mine"]
    assert result.scores["value"].null_count() == len(result.scores)


def test_what_a_plug_in_does_to_its_arrays_changes_nothing(fly):
    kept = []

    def vandal(questions):
        for array in (*questions.columns.values(), *kept):
            array[:] = 0
        kept.append(np.full(len(questions), 500.0))
        return kept[-1]

    options = {"duration": "1h", "overrides": NOON}
    both = fly("eastflow", predictors=[plug_in("approach", vandal), "approach.nominal"], **options)
    assert both.records[1] == fly("eastflow", predictors="approach.nominal", **options).records[0]
    assert set(both.answers.filter(predictor="approach.Mine")["answer"]) == {500}


def test_a_column_that_the_source_lacks_is_refused_before_the_run(fly):
    needs_pitch = plug_in(
        "phase", lambda q: np.where(q["pitch_deg"] > 5, "climb", "cruise"), columns=["pitch_deg"]
    )
    with pytest.raises(InputError, match="needs the 'recorder' table"):
        fly("eastflow", {"sensors.recorder": None}, predictors=needs_pitch)
    record = fly("mianyang", predictors=needs_pitch, duration="10h").records[0]
    assert record["metrics"]["recall_climb"]["value"] > 0.3


def test_the_command_exits_with_1_and_still_writes_its_files(command):
    Path("mine.py").write_text(
        "class Bad:\n    task = 'phase'\n    def predict(self, q):\n        raise OSError('[b]no')\n"
    )
    done = command(
        "run",
        "eastflow",
        "--duration",
        "1h",
        "--out",
        "out",
        "--predictor",
        "mine.py:Bad",
        "--predictor",
        "conflict.cpa",
    )
    assert done.exit_code == 1
    assert "FAILED phase.Bad: OSError: [b]no (mine.py:4)" in done.stdout
    bad, good = json.loads(Path("out/scores.json").read_text())["scores"]
    assert (bad["predictor"], bad["answered"], good["failed"]) == ("phase.Bad", 0, 0)


def test_parameters_and_labels(fly, command):
    listed = "[conflict.cpa, {name: conflict.cpa, label: hard, params: {softness: 0}}]"
    result = fly("eastflow", NOON | {"predictors": listed}, predictors=None, duration="1h")
    assert set(result.answers.filter(predictor="hard")["answer"]) == {0, 1}
    assert result.records[1]["baseline"]["metrics"] == result.records[0]["metrics"]
    command(
        "run",
        "eastflow",
        "--duration",
        "1h",
        "--set",
        f"start={NOON['start']}",
        "--set",
        "predictors=[conflict.cpa]",
        "--out",
        "out",
        "--param",
        "conflict.cpa.softness=0",
    )
    assert (
        json.loads(Path("out/scores.json").read_text())["scores"][0]["metrics"]
        == result.records[1]["metrics"]
    )


def test_the_examples_work_and_stand_beside_their_baselines(fly):
    names = [
        f"{ROOT}/examples/my_predictors.py:{name}" for name in ("QueueAware", "RecentVelocity")
    ]
    result = fly(
        "eastflow", NOON, predictors=names, params={"QueueAware.least_labels": 300}, duration="8h"
    )
    assert result.failures == {}
    assert result.records[0]["abstained"] > 300
    value, baseline = result.scores.filter(metric="mae_s").select("value", "baseline").row(0)
    assert value < 1.3 * baseline
    assert set(result.answers["predictor"]) == {"approach.QueueAware", "trajectory.RecentVelocity"}
