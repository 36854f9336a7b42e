"""A user's own metric is scored as the built-in ones are, and a result shows in a notebook."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import atmsim

MINE = """
import numpy as np

class EntryError:
    task = "approach"
    name = "own_rmse_s"
    columns = ("since_entry_s",)

    def measure(self, questions, answers, labels):
        return np.where(questions["since_entry_s"] == 0, (answers["value"] - labels) ** 2, np.nan)

    def finish(self, mean_square):
        return np.sqrt(mean_square)
"""
QUICK = {"duration": "2h", "tables": "none"}


def metric(measure, task="approach", name="mine", **more):
    members = {"task": task, "name": name, "measure": lambda self, *given: measure(*given)}
    return type("Mine", (), members | more)


def estimate(result, name):
    return result.scores.filter(metric=name).select("value", "low", "high", "baseline").row(0)


class Hesitant:
    """It abstains from some questions, so that the scored rows are not all the labelled ones."""

    task = "approach"

    def predict(self, questions):
        return atmsim.api.Answers(questions["route_to_go_m"] / 110, abstain=questions["x_m"] > 0)


def test_a_copy_of_a_built_in_metric_has_its_value_its_interval_and_its_baseline():
    Path("mine.py").write_text(MINE)
    result = atmsim.run("eastflow", predictors=Hesitant, metrics="mine.py:EntryError", **QUICK)
    assert estimate(result, "own_rmse_s") == pytest.approx(estimate(result, "rmse_s"))
    assert None not in estimate(result, "own_rmse_s")


def test_each_task_gives_answers_in_the_form_of_its_labels():
    def off_m(questions, answers, labels):
        return np.hypot(*(answers["value"] - labels)[:, 2, :2].T)

    def climbs(questions, answers, labels):
        return np.stack([(answers["value"] == "climb") & (labels == "climb"), labels == "climb"], 1)

    copies = {
        "horizontal_m@120s": metric(off_m, "trajectory", "off_m"),
        "recall_climb": metric(climbs, "phase", "found", finish=lambda self, hit, all: hit / all),
        "brier": metric(lambda _, answers, labels: (answers["value"] - labels) ** 2, "conflict"),
    }
    predictors = ["trajectory.constant-velocity", "phase.rules", "conflict.cpa"]
    result = atmsim.run("eastflow", predictors=predictors, metrics=[*copies.values()], **QUICK)
    for name, own in copies.items():
        assert estimate(result, own.name) == pytest.approx(estimate(result, name))


def test_a_metric_cannot_change_the_other_scores():
    def vandal(questions, answers, labels):
        labels[:] = 0
        answers["value"][:] = 0
        return labels

    plain = atmsim.run("eastflow", predictors="approach.nominal", **QUICK)
    other = atmsim.run("eastflow", predictors="approach.nominal", metrics=metric(vandal), **QUICK)
    assert other.scores.head(-1).equals(plain.scores)
    assert other.leaderboard.columns == plain.leaderboard.columns


def test_the_commands_print_it(command):
    Path("mine.py").write_text(MINE)
    case = {"name": "one", "source": "eastflow", "set": {"duration_h": 1}, "predictors": ["approach.nominal"]}  # fmt: skip
    study = {"title": "t", "paper": "p", "metrics": ["mae_s"], "cases": [case]}
    Path("study.yaml").write_text(json.dumps(study))
    scenario = "eastflow --duration 1h --predictor approach.nominal"
    for arguments in (f"run {scenario}", f"bench {scenario}", "bench study.yaml"):
        options = ["--metric", "mine.py:EntryError", "--out", "out", "--overwrite"]
        assert "own_rmse_s" in command(*arguments.split(), *options).stdout
        assert "own_rmse_s" in Path("out/report.html").read_text(encoding="utf-8")


def zeros(questions, answers, labels):
    return np.zeros(len(labels))


@pytest.mark.parametrize(
    ("metrics", "error", "message"),
    [
        ("mae_s", atmsim.InputError, "name a class"),
        (zeros, atmsim.InputError, "a metric is a class with"),
        (metric(zeros, "phase"), atmsim.InputError, "no effect without a predictor of phase"),
        (metric(zeros, name="<b>"), atmsim.InputError, "`name` should be"),
        (metric(zeros, name="mae_s"), atmsim.SimulationError, "a built-in metric has that name"),
        ([metric(zeros), metric(zeros)], atmsim.InputError, "two metrics are called"),
        (metric(zeros, columns=["crw"]), atmsim.InputError, "mine: .* did you mean 'crew'"),
        (metric(lambda *given: 1.0), atmsim.SimulationError, "a number for each"),
        (metric(lambda *given: 1 / 0), atmsim.SimulationError, "mine failed: ZeroDivisionError"),
        (metric(zeros, finish=lambda self, mean: 1), atmsim.SimulationError, "`finish` takes"),
    ],
)
def test_a_bad_metric_is_named(metrics, error, message):
    with pytest.raises(error, match=message):
        atmsim.run("eastflow", predictors="approach.nominal", metrics=metrics, duration="1h", out="out")  # fmt: skip
    assert error is atmsim.SimulationError or not Path("out").exists()


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_notebook_shows_the_leaderboard_and_keeps_users_text_as_text():
    class Marked:
        task = "approach"
        name = "<script>alert(1)</script>"

        def predict(self, questions):
            raise ValueError("<img src=x>")

    result = atmsim.run("eastflow", predictors=Marked, duration="1h", tables="none", out="a&lt;b")
    page = Page(result)
    assert page.tags == {"div", "h4", "p", "b", "table", "tr", "th", "td"}
    for text in (Marked.name, "<img src=x>", "a&lt;b", "approach.nominal (baseline)"):
        assert text in page.text


def test_a_notebook_shows_a_dataset_and_a_study():
    dataset = atmsim.generate("eastflow", duration="20min", jobs=1, tables="flights", out="data")
    assert f"flights{len(dataset.flights)}" in Page(dataset).text
    case = {"name": "<i>", "source": "eastflow", "set": {"duration_h": 1}, "predictors": ["approach.nominal"]}  # fmt: skip
    Path("s.yaml").write_text(json.dumps({"title": "t", "paper": "p", "metrics": ["mae_s"], "cases": [case]}))  # fmt: skip
    assert "<i>" in Page(atmsim.study("s.yaml", report=False)).text
