"""The flight-phase paper's tree and forest, which look at one frame of four channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import trees
from atmsim_predictors.phase.features import RECORDED
from atmsim_predictors.storage import StoredArrays

_CHANNELS = {
    "reported": ("altitude_m", "vertical_rate_mps", "groundspeed_mps"),
    "recorded": ("altitude_m", "pitch_deg", "cas_mps", "acceleration_g"),
}


class Forest(StoredArrays):
    """The flight-phase paper's forest: 25 trees, two features a split, samples of two thirds.

    Where there is no recorder, it has the reported altitude, vertical rate and ground speed.
    """

    task = "phase"
    stateless = True
    columns = _CHANNELS["reported"]
    optional_columns = _CHANNELS["recorded"]

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        sources = ["reported", "recorded"] if _has_recorder(questions).any() else ["reported"]
        model: dict[str, Any] = {}
        for source in sources:
            fitted = self._estimator().fit(questions.stack(*_CHANNELS[source]), labels.astype(str))
            model[source] = trees.from_forest(fitted)
            model["phases"] = fitted.classes_
        self.model = model

    def predict(self, questions: Questions) -> NDArray[np.str_]:
        is_recorded = _has_recorder(questions) & ("recorded" in self.model)
        shares = np.zeros((len(questions), len(self.model["phases"])))
        for source, rows in {"reported": ~is_recorded, "recorded": is_recorded}.items():
            if rows.any():
                inputs = questions.stack(*_CHANNELS[source])[rows]
                shares[rows] = trees.predict(self.model[source], inputs)
        return np.asarray(self.model["phases"][shares.argmax(axis=1)])

    def _estimator(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(
            25, max_features=2, max_samples=2 / 3, n_jobs=-1, random_state=self.seed
        )


class Tree(Forest):
    """The flight-phase paper's CART tree: Gini, and a depth of 4."""

    def _estimator(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(max_depth=4, random_state=self.seed)


def _has_recorder(questions: Questions) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(questions.stack(*RECORDED)).all(axis=1))
