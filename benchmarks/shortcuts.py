"""Check that no task can be won without learning, on every bundled scenario.

Two shortcuts are tried on each task. The first is the best constant answer, chosen with hindsight;
it must have no skill. The second is a lookup table on one column, learned from the same training
set as the built-in predictors; for every column, it must do clearly worse than the best of them.
The exit status is 1 if either shortcut works.
"""

import argparse
import sys
import tempfile

import numpy as np
import polars as pl

import atmsim
from atmsim.api import Questions
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.experiments.sources import open_source
from atmsim.scenario import bundled_scenarios

SEED = 2027  # No setting was chosen on this seed.
LONGEST_H = 48
QUIET_TRAINING_DAYS = 21
TIE = 1.1  # A lookup ties a predictor if its error is within this factor of the predictor's.
LEARNED = {
    "approach": ["approach.queue", "approach.forest", "approach.ridge"],
    "trajectory": ["trajectory.cluster"],
    "phase": ["phase.sequence", "phase.forest", "phase.tree"],
    "conflict": ["conflict.boosted", "conflict.stacking"],
}
BIN_COUNTS = (4, 16, 64)


class Witness:
    """Keeps all the columns and labels of a task's training set and of its test."""

    stateless = True

    def __init__(self, task):
        self.task = task
        self.name = f"{task}.witness"
        self.training = None
        self._batches = []

    def fit(self, questions, labels):
        self.training = (questions, labels)

    def learn(self, questions, labels):
        self._batches.append((questions, labels))

    def predict(self, questions):
        return np.repeat([ANY_ANSWER[self.task](questions)], len(questions), axis=0)

    def test(self):
        questions, labels = zip(*self._batches, strict=True)
        return Questions.join(questions), np.concatenate(labels)


ANY_ANSWER = {
    "approach": lambda questions: 0,
    "trajectory": lambda questions: np.zeros((len(questions.context.horizons_s), 3)),
    "phase": lambda questions: "cruise",
    "conflict": lambda questions: 0,
}


class Constant:
    """Gives the same answer to every question."""

    stateless = True

    def __init__(self, task, answer, name=None):
        self.task = task
        self.name = name or f"{task}.constant"
        self.answer = answer

    def predict(self, questions):
        return np.repeat([self.answer], len(questions), axis=0)


def commonest(labels):
    names, counts = np.unique(labels, return_counts=True)
    return names[counts.argmax()]


def median(labels):
    return np.nanmedian(labels, axis=0)


BEST_ANSWER = {"approach": median, "trajectory": median, "phase": commonest, "conflict": np.mean}
ERRORS = {
    "approach": lambda answers, labels: abs(answers - labels),
    "trajectory": lambda answers, labels: np.linalg.norm(answers - labels, axis=1),
    "phase": lambda answers, labels: answers != labels,
    "conflict": lambda answers, labels: (answers - labels) ** 2,
}


def headline_targets(task, questions, labels):
    """The questions that count towards the headline, and what a lookup must give for them.

    A trajectory's lookup is allowed the flight's position too, and gives the way from there.
    """
    rows = np.ones(len(questions), bool)
    if task == "approach":
        rows = questions["since_entry_s"] == 0
    if task == "trajectory":
        labels = labels[:, labels.shape[1] // 2, :2] - questions.stack("x_m", "y_m")
        rows = ~np.isnan(labels[:, 0])
    return questions.take(rows), labels[rows]


def lookup_keys(training_values, test_values):
    """Each way to use a column as a key: text as it is, and numbers in bins of equal count."""
    if training_values.dtype == object:
        yield training_values.astype(str), test_values.astype(str)
        return
    training_values = np.nan_to_num(training_values.astype(float), nan=-1e30)
    test_values = np.nan_to_num(test_values.astype(float), nan=-1e30)
    for count in BIN_COUNTS:
        edges = np.unique(np.quantile(training_values, np.arange(1, count) / count))
        yield np.searchsorted(edges, training_values), np.searchsorted(edges, test_values)


def lookup_error(task, training_keys, training_targets, test_keys, test_targets):
    """The mean error of giving each key the best answer for it in training."""
    best_answer = BEST_ANSWER[task]
    order = np.argsort(training_keys, kind="stable")
    keys, starts = np.unique(training_keys[order], return_index=True)
    groups = np.split(training_targets[order], starts[1:])
    table = np.array([best_answer(group) for group in (*groups, training_targets)])
    rows = np.where(np.isin(test_keys, keys), np.searchsorted(keys, test_keys), len(keys))
    return ERRORS[task](table[rows], test_targets).mean()


def best_lookup(witness):
    """The column whose lookup errs least on the test, and that error."""
    task = witness.task
    training, training_targets = headline_targets(task, *witness.training)
    test, test_targets = headline_targets(task, *witness.test())
    errors = {}
    for column in test.columns.keys() & training.columns.keys():
        errors[column] = min(
            lookup_error(task, training_keys, training_targets, test_keys, test_targets)
            for training_keys, test_keys in lookup_keys(training[column], test[column])
        )
    column = min(sorted(errors), key=errors.get)
    return column, errors[column]


def best_constant(witness):
    questions, labels = witness.test()
    if witness.task == "approach":
        _, labels = headline_targets("approach", questions, labels)
    return Constant(witness.task, BEST_ANSWER[witness.task](labels))


def shortcuts(scenario, learned, **options):
    """A row for each task of `learned`, which maps it to the predictors that must not be tied."""

    def leaderboard(predictors):
        with tempfile.TemporaryDirectory() as folder:
            result = atmsim.run(
                scenario, predictors=predictors, tables="none", out=folder, **options
            )
        assert not result.failures
        return {row["predictor"]: row for row in result.scores_json["leaderboard"]}

    witnesses = [Witness(task) for task in learned]
    names = [name for own in learned.values() for name in own]
    board = leaderboard(witnesses + names)
    constants = leaderboard([best_constant(witness) for witness in witnesses])

    rows = []
    for witness in witnesses:
        column, error = best_lookup(witness)
        errors = {name: error_of(board[name]) for name in learned[witness.task]}
        constant = constants[f"{witness.task}.constant"]
        skills = [each["skill"] for each in (constant, *constant["subsets"].values())]
        rows.append(
            {
                "task": witness.task,
                "constant_skill": max(skill or 0 for skill in skills),
                "column": column,
                "lookup_error": error,
                "best_learned_error": min(errors.values()),
                "tied": [name for name, own in errors.items() if error <= TIE * own],
            }
        )
    return rows


def error_of(row):
    return 1 - row["value"] if row["better"] == "higher" else row["value"]


def check_scenario(name):
    runs = open_source(name, {})
    scenario = runs.loaded.scenario
    tasks = SourceCapabilities(runs.feed(0)).task_names
    if scenario.training.scenario:  # It trains on pairs, which have only this task.
        tasks = ["conflict"]
    options = {"seed": SEED}
    if scenario.duration_h > LONGEST_H:
        options["duration"] = f"{LONGEST_H}h"
    rows = []
    for task in tasks:
        changes = {}
        if task == "approach" and scenario.training.runs == 1:
            # One day at a quiet airport has some 40 arrivals, from which nothing learns much.
            changes["training.runs"] = QUIET_TRAINING_DAYS
        try:
            rows += shortcuts(name, {task: LEARNED[task]}, overrides=changes, **options)
        except atmsim.InputError as error:  # Quiet airports have too few conflicts to learn from.
            print(f"{name}: {error}")
    return [{"scenario": name} | row for row in rows]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(bundled_scenarios()))
    found = pl.DataFrame(
        [row for name in parser.parse_args().scenarios for row in check_scenario(name)],
        schema_overrides={"tied": pl.List(pl.String)},
    )
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, fmt_str_lengths=60):
        print(found.with_columns(pl.col("tied").list.join(" ")))
    has_skill = found["constant_skill"] > 0
    ties_the_best = found["lookup_error"] <= TIE * found["best_learned_error"]
    sys.exit(int((has_skill | ties_the_best).any()))
