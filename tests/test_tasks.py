"""A task is one class, and training sets come from the same builder as its questions."""

import numpy as np
import pytest

import atmsim
from atmsim.api import Answers, Questions
from atmsim.evaluation import training
from atmsim.evaluation.registry import load
from atmsim.tasks import TASKS
from atmsim.tasks.base import Headline, Task
from atmsim.tasks.columns import take

NOON = {"start": "2019-03-01T11:00+08:00"}


class Altitude(Task):
    """A task that atmsim does not have: how high will the flight be in a minute?"""

    name = "altitude"
    title = "Altitude"
    headline = Headline("mae_m", "mean error, in metres")
    baselines = ()
    needs_true_states = True
    delay_s = 60

    def ask(self, store):
        seen = store.snapshots(store.instants(60))
        return take(seen, ~store.reports.rows["onground"][seen["report"]])

    def label(self, asked, store, truth):
        altitude_m = truth.at(asked["flight"], asked["time_s"] + 60, "altitude_m")["altitude_m"]
        return {"value": altitude_m, "known": ~np.isnan(altitude_m)}

    def counter(self):
        return lambda asked, labels, answers: {
            "error": abs(answers["value"] - labels["value"]),
            "questions": np.ones(len(labels["value"])),
        }

    def metrics(self, sums):
        return {"mae_m": sums["error"] / sums["questions"]}


def test_a_new_task_is_trained_scored_stored_and_drawn(monkeypatch):
    class Climb:
        task = "altitude"
        stateless = True

        def fit(self, questions, labels):
            gains_m = labels - questions["altitude_m"]
            self.seconds = np.polyfit(questions["vertical_rate_mps"], gains_m, 1)[0]

        def predict(self, questions):
            return questions["altitude_m"] + self.seconds * questions["vertical_rate_mps"]

    monkeypatch.setitem(TASKS, "altitude", Altitude)
    changes = NOON | {"training": {"runs": 1, "duration_h": 1}}
    result = atmsim.run(
        "eastflow", predictors=Climb, overrides=changes, duration="1h", tables="flights,tracks,answers"
    )  # fmt: skip
    answers = result.answers.filter(status="answered")
    (row,) = result.scores_json["leaderboard"]
    assert 200 > row["value"] == pytest.approx((answers["answer"] - answers["label"]).abs().mean())
    page = (result.folder / "report.html").read_text("utf-8")
    assert "<h3>Altitude</h3>" in page
    assert "Mean error, in metres <small>lower is better</small>" in page


def test_a_part_of_an_answer_that_its_task_does_not_take_is_refused(fly):
    class Hedging:
        task = "conflict"

        def predict(self, questions):
            half = np.full(len(questions), 0.5)
            return Answers(half, low=half, high=half)

    result = fly("eastflow", NOON, predictors=Hedging, duration="10min")
    assert (
        result.failures["conflict.Hedging"] == "gave `low`, which the conflict task does not take"
    )


def test_a_full_training_set_keeps_an_even_sample_and_copies_each_row_only_a_few_times(monkeypatch):
    copied = []
    real_take = Questions.take

    def counting_take(self, rows):
        copied.append(len(rows))
        return real_take(self, rows)

    monkeypatch.setattr(Questions, "take", counting_take)
    monkeypatch.setattr(training, "_MOST_QUESTIONS", 2000)
    training_set = training.TrainingSet(load("approach.median", {}))
    for batch in np.arange(40_000.0).reshape(400, 100):
        columns = {"time_s": batch, "flight_id": np.full(100, f"F{batch[0]}", object)}
        training_set.add(Questions(None, columns), batch)
    questions, labels = training_set.take_all()
    assert 1400 < len(labels) <= 2000
    assert (questions["time_s"] == labels).all()
    assert np.histogram(labels, 4, (0, 40_000))[0] / len(labels) == pytest.approx(0.25, abs=0.04)
    assert sum(copied) < 40_000
    assert len(training_set.take_flights()) == 400
