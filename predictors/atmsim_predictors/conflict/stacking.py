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
from atmsim_predictors.conflict.intent import COLUMNS, require_both_outcomes
from atmsim_predictors.conflict.learners import (
    LEARNERS,
    Floats,
    as_arrays,
    fitted,
    output_of,
)
from atmsim_predictors.storage import StoredArrays

_FEWEST_OF_A_CLASS = 10


class Stacking(StoredArrays):
    """The conflict paper's Stacking of four learners.

    `features` is `geometric`, or `raw` for the paper's. The paper has 2,000 and 300 rows.
    """

    task = "conflict"
    stateless = True
    columns = COLUMNS
    learners: ClassVar[tuple[str, ...]] = LEARNERS

    def __init__(
        self,
        features: str = "geometric",
        base_rows: int = 4000,
        meta_rows: int = 5000,
        calibration_rows: int = 20_000,
        seed: int = 0,
    ) -> None:
        if features not in FEATURES:
            raise ValueError(f"features should be one of {', '.join(FEATURES)}")
        self.features = features
        self.rows = (base_rows, meta_rows, calibration_rows)
        self.seed = seed
        self._base: list[Callable[[Floats], Floats]] = []

    def predict(self, questions: Questions) -> Floats:
        slope, bias = self.model["platt"]
        score = self._score(self._scaled(FEATURES[self.features](questions)))
        return np.asarray((1 + np.tanh((slope * score + bias) / 2)) / 2)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from imblearn.over_sampling import SMOTE
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        inputs, generator = FEATURES[self.features](questions), np.random.default_rng(self.seed)
        thirds = np.array_split(np.arange(len(labels)), 3)
        base, meta, calibration = (
            generator.permutation(third)[:most]
            for third, most in zip(thirds, self.rows, strict=True)
        )
        for name, rows in (
            ("base_rows", base),
            ("meta_rows", meta),
            ("calibration_rows", calibration),
        ):
            require_both_outcomes(labels[rows], _FEWEST_OF_A_CLASS, f"the part for its `{name}`")

        model = self.model = {"low": inputs[base].min(axis=0), "high": inputs[base].max(axis=0)}
        inputs = self._scaled(inputs)
        balanced = SMOTE(random_state=self.seed).fit_resample(inputs[base], labels[base])
        for name in self.learners:
            model[name] = as_arrays(name, fitted(name, balanced[0], balanced[1], self.seed))
        self._prepare()
        model["on_top"] = np.ones(1)
        if len(self.learners) > 1:
            outputs = self._outputs(inputs[meta])
            reach = abs(outputs).max(axis=0)
            model["on_top"] = (
                LinearSVC(random_state=self.seed).fit(outputs / reach, labels[meta]).coef_[0]
                / reach
            )
        platt = LogisticRegression(C=1000).fit(
            self._score(inputs[calibration])[:, None], labels[calibration]
        )
        model["platt"] = np.array([platt.coef_[0, 0], platt.intercept_[0]])

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._prepare()

    def _prepare(self) -> None:
        self._base = [output_of(name, self.model[name]) for name in self.learners]

    def _scaled(self, inputs: Floats) -> Floats:
        """To [-1, 1]."""
        low, high = self.model["low"], self.model["high"]
        return np.asarray(np.clip((2 * inputs - low - high) / np.maximum(high - low, 1e-9), -1, 1))

    def _outputs(self, inputs: Floats) -> Floats:
        return np.column_stack([output(inputs) for output in self._base])

    def _score(self, inputs: Floats) -> Floats:
        return np.asarray((self._outputs(inputs) * self.model["on_top"]).sum(axis=1))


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
