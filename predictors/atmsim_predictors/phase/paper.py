"""The flight-phase paper's tree and forest, which look at one frame of four channels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import trees
from atmsim_predictors.storage import StoredArrays

_RECORDED = ("altitude_m", "pitch_deg", "cas_mps", "acceleration_g")
_REPORTED = ("altitude_m", "vertical_rate_mps", "groundspeed_mps")


class Forest(StoredArrays):
    """The flight-phase paper's forest: 25 trees, two features a split, samples of two thirds.

    Where there is no recorder, it has the reported altitude, vertical rate and ground speed.
    """

    task = "phase"
    stateless = True
    columns = _REPORTED
    optional_columns = _RECORDED

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        for name, channels in (("reported", _REPORTED), ("recorded", _RECORDED)):
            if name == "reported" or _has_recorder(questions).any():
                fitted = self._estimator().fit(questions.stack(*channels), labels.astype(str))
                self.model = self.model | {
                    name: trees.from_forest(fitted),
                    "phases": fitted.classes_,
                }

    def predict(self, questions: Questions) -> NDArray[np.str_]:
        is_recorded = _has_recorder(questions) & ("recorded" in self.model)
        shares = np.zeros((len(questions), len(self.model["phases"])))
        for name, channels, rows in (
            ("reported", _REPORTED, ~is_recorded),
            ("recorded", _RECORDED, is_recorded),
        ):
            if rows.any():
                shares[rows] = trees.predict(self.model[name], questions.stack(*channels)[rows])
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
    return np.asarray(~np.isnan(questions.stack(*_RECORDED[1:])).all(axis=1))
