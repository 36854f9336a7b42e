"""The conflict paper's Stacking detector, and each of its base learners alone.

The training data is split three ways, in order of time, so that one encounter stays in one part:
the base learners train on the first, after SMOTE; the SVM on top on the second; and the Platt
sigmoid on the third. Only the first is resampled, or the probabilities would not be calibrated.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors.conflict.features import FEATURES
from atmsim_predictors.conflict.intent import COLUMNS, logistic, require_both_outcomes
from atmsim_predictors.conflict.learners import (
    LEARNER_SETTINGS,
    LEARNERS,
    Floats,
    as_arrays,
    fit_learner,
    score_function,
)
from atmsim_predictors.settings import SEED, OneOf, Settings, Whole, read_settings
from atmsim_predictors.storage import StoredArrays

_FEWEST_OF_AN_OUTCOME = 10
_SHARED_SETTINGS: Settings = {
    "features": OneOf(tuple(FEATURES)),
    "base_rows": Whole(4000, may_be_null=True),
    "meta_rows": Whole(5000, may_be_null=True),
    "calibration_rows": Whole(20_000, may_be_null=True),
    "seed": SEED,
}


class Stacking(StoredArrays):
    """The conflict paper's Stacking: four base learners, and a support vector machine on top.

    Args:
        features: The inputs: `geometric` for the closest approach, or `raw` for the paper's.
        base_rows: The most questions for the base learners, before the rarer class is oversampled.
            Null means a third of all. The paper has 2,000.
        meta_rows: The most questions for the learner on top, which only `conflict.stacking` has.
            The paper has 300.
        calibration_rows: The most questions for the sigmoid that turns scores into probabilities.
        seed: The seed of its random numbers.
        n_neighbors: The number of neighbours that vote.
        var_smoothing: The share of the largest variance that naive Bayes adds to each variance.
        width: The number of units in the network's hidden layer.
        alpha: The strength of the network's L2 penalty.
        max_iter: The most passes of the network over the data.
        C: The cost of an error to the support vector machine.
        gamma: The coefficient of its Gaussian kernel. Null means one over the number of inputs
            times their variance.
    """

    task = "conflict"
    stateless = True
    columns = COLUMNS
    learners: ClassVar[tuple[str, ...]] = LEARNERS

    def __init__(self, **given: Any) -> None:
        self.parameters = dict(_SHARED_SETTINGS)
        for name in self.learners:
            self.parameters |= LEARNER_SETTINGS[name]
        self.settings = read_settings(self.parameters, given)
        self.features = self.settings["features"]
        self.seed = self.settings["seed"]
        self._score_functions: list[Callable[[Floats], Floats]] = []

    def predict(self, questions: Questions) -> Floats:
        slope, bias = self.model["platt"]
        inputs = self._scale(FEATURES[self.features](questions))
        return logistic(slope * self._combined_score(inputs) + bias)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from imblearn.over_sampling import SMOTE
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        base, meta, calibration = self._split_rows(labels)
        inputs = FEATURES[self.features](questions)
        model = {"low": inputs[base].min(axis=0), "high": inputs[base].max(axis=0)}
        self.model = model
        inputs = self._scale(inputs)

        smote = SMOTE(random_state=self.seed)
        balanced_inputs, balanced_labels = smote.fit_resample(inputs[base], labels[base])
        for name in self.learners:
            learner = fit_learner(name, balanced_inputs, balanced_labels, self.settings)
            model[name] = as_arrays(name, learner)
        self._make_score_functions()

        model["on_top"] = np.ones(1)  # The weight of each base learner's score.
        if len(self.learners) > 1:
            scores = self._base_scores(inputs[meta])
            largest = abs(scores).max(axis=0)
            machine = LinearSVC(random_state=self.seed).fit(scores / largest, labels[meta])
            model["on_top"] = machine.coef_[0] / largest

        combined = self._combined_score(inputs[calibration])
        platt = LogisticRegression(C=1000).fit(combined[:, None], labels[calibration])
        model["platt"] = np.array([platt.coef_[0, 0], platt.intercept_[0]])

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._make_score_functions()

    def _split_rows(self, labels: NDArray[Any]) -> list[NDArray[np.intp]]:
        """A random sample of each third of the rows."""
        generator = np.random.default_rng(self.seed)
        thirds = np.array_split(np.arange(len(labels)), 3)
        samples = []
        for third, name in zip(thirds, ("base_rows", "meta_rows", "calibration_rows"), strict=True):
            rows = generator.permutation(third)[: self.settings[name]]
            require_both_outcomes(labels[rows], _FEWEST_OF_AN_OUTCOME, f"the part for its `{name}`")
            samples.append(rows)
        return samples

    def _make_score_functions(self) -> None:
        self._score_functions = [
            score_function(name, self.model[name], self.settings) for name in self.learners
        ]

    def _scale(self, inputs: Floats) -> Floats:
        """Map each input's range in training to [-1, 1]."""
        low = self.model["low"]
        high = self.model["high"]
        scaled = (2 * inputs - low - high) / np.maximum(high - low, 1e-9)
        return np.asarray(np.clip(scaled, -1, 1))

    def _base_scores(self, inputs: Floats) -> Floats:
        return np.column_stack([score(inputs) for score in self._score_functions])

    def _combined_score(self, inputs: Floats) -> Floats:
        return np.asarray((self._base_scores(inputs) * self.model["on_top"]).sum(axis=1))


class Neighbours(Stacking):
    """The conflict paper's k nearest neighbours."""

    learners = ("knn",)


class NaiveBayes(Stacking):
    """The conflict paper's naive Bayes."""

    learners = ("naive-bayes",)


class Network(Stacking):
    """The conflict paper's back-propagation network."""

    learners = ("mlp",)


class SupportVectors(Stacking):
    """The conflict paper's support vector machine."""

    learners = ("svm",)
