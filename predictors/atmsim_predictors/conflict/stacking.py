"""The conflict paper's four base learners, and its Stacking of them.

The training data is split three ways, in order of time, so that one encounter stays in one part:
the base learners train on the first, after SMOTE; the SVM on top on the second; and the Platt
sigmoid on the third. Only the first is resampled, or the probabilities would not be calibrated.
"""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, LinearSVC

from atmsim.api import Questions
from atmsim_predictors.conflict.features import FEATURES
from atmsim_predictors.conflict.intent import COLUMNS, require_both_outcomes
from atmsim_predictors.storage import StoredModel

_FEWEST_OF_A_CLASS = 10
_NEIGHBOURS = 15


def _base_learner(name: str, seed: int) -> Any:
    return {
        "knn": KNeighborsClassifier(_NEIGHBOURS, algorithm="kd_tree"),
        "naive-bayes": GaussianNB(),
        "mlp": MLPClassifier((32,), activation="tanh", alpha=0.01, max_iter=200, random_state=seed),
        "svm": SVC(C=1.0),
    }[name]


class Stacking(StoredModel):
    """`features` is `geometric`, or `raw` for the paper's. The paper has 2,000 and 300 rows."""

    task = "conflict"
    stateless = True
    columns = COLUMNS
    learners: ClassVar[tuple[str, ...]] = ("knn", "naive-bayes", "mlp", "svm")

    def __init__(
        self,
        features: str = "geometric",
        base_rows: int = 5000,
        meta_rows: int = 5000,
        calibration_rows: int = 20_000,
        seed: int = 0,
    ) -> None:
        if features not in FEATURES:
            raise ValueError(f"features should be one of {', '.join(FEATURES)}")
        self.features, self.rows, self.seed = (
            features,
            (base_rows, meta_rows, calibration_rows),
            seed,
        )

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        inputs = self.model["scaler"].transform(FEATURES[self.features](questions))
        return np.asarray(self.model["platt"].predict_proba(_score(self.model, inputs))[:, 1])

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from imblearn.over_sampling import SMOTE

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

        scaler = MinMaxScaler((-1, 1), clip=True).fit(inputs[base])
        inputs = scaler.transform(inputs)
        balanced = SMOTE(random_state=self.seed).fit_resample(inputs[base], labels[base])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            learners = [_base_learner(name, self.seed).fit(*balanced) for name in self.learners]
        model = {"scaler": scaler, "learners": learners}
        if len(learners) > 1:
            on_top = make_pipeline(MinMaxScaler((-1, 1)), LinearSVC(C=1.0, random_state=self.seed))
            model["on_top"] = on_top.fit(_outputs(learners, inputs[meta]), labels[meta])
        model["platt"] = LogisticRegression(C=1000).fit(
            _score(model, inputs[calibration]), labels[calibration]
        )
        self.model = model


def _outputs(learners: list[Any], inputs: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each learner's output, on a log-odds scale: a bare probability is 0 or 1 nearly everywhere."""
    outputs = []
    for learner in learners:
        if isinstance(learner, SVC):
            outputs.append(learner.decision_function(inputs))
        elif isinstance(learner, GaussianNB):
            against, toward = learner.predict_joint_log_proba(inputs).T
            outputs.append(np.arcsinh(toward - against))  # It is sure far too soon.
        else:
            slack = 0.5 / _NEIGHBOURS if isinstance(learner, KNeighborsClassifier) else 1e-5
            against, toward = learner.predict_proba(inputs).T
            outputs.append(np.log((toward + slack) / (against + slack)))
    return np.column_stack(outputs)


def _score(model: dict[str, Any], inputs: NDArray[np.float64]) -> NDArray[np.float64]:
    outputs = _outputs(model["learners"], inputs)
    return np.asarray(
        model["on_top"].decision_function(outputs)[:, None] if "on_top" in model else outputs
    )


class Neighbours(Stacking):
    learners = ("knn",)


class NaiveBayes(Stacking):
    learners = ("naive-bayes",)


class Network(Stacking):
    learners = ("mlp",)


class SupportVectors(Stacking):
    learners = ("svm",)
