"""The flight-phase paper's tree and forest, which look at one frame of four channels."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import trees
from atmsim_predictors.phase.features import RECORDED
from atmsim_predictors.settings import SEED, Number, OneOf, Settings, Whole, read_settings
from atmsim_predictors.storage import StoredArrays

_CHANNELS = {
    "reported": ("altitude_m", "vertical_rate_mps", "groundspeed_mps"),
    "recorded": ("altitude_m", "pitch_deg", "cas_mps", "acceleration_g"),
}
_OF_A_TREE: Settings = {
    "max_depth": Whole(4, may_be_null=True),
    "min_samples_leaf": Whole(1),
    "criterion": OneOf(("gini", "entropy")),
}


class Forest(StoredArrays):
    """The flight-phase paper's random forest, on one frame of a flight recorder.

    Where there is no recorder, it has the reported altitude, vertical rate and ground speed.

    Args:
        max_depth: The depth of a tree, or null for no limit.
        min_samples_leaf: The fewest frames in a leaf.
        criterion: The impurity that a split lowers: `gini` or `entropy`.
        n_estimators: The number of trees.
        max_features: The number of channels that a split tries, up to 4.
        max_samples: The share of the frames that each tree draws.
        seed: The seed of its random numbers.
    """

    task = "phase"
    stateless = True
    columns = _CHANNELS["reported"]
    optional_columns = _CHANNELS["recorded"]
    parameters: ClassVar[Settings] = {
        **_OF_A_TREE,
        "max_depth": Whole(None, may_be_null=True),
        "n_estimators": Whole(25, most=10_000),
        "max_features": Whole(2, most=len(_CHANNELS["recorded"])),
        "max_samples": Number(2 / 3, most=1),
        "seed": SEED,
    }

    def __init__(self, **given: Any) -> None:
        self.settings = read_settings(self.parameters, given)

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
            self.settings["n_estimators"],
            max_features=self.settings["max_features"],
            max_samples=float(self.settings["max_samples"]),  # A whole 1 would mean one frame.
            n_jobs=-1,
            **self._settings_of_a_tree(),
        )

    def _settings_of_a_tree(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in _OF_A_TREE} | {
            "random_state": self.settings["seed"]
        }


class Tree(Forest):
    """The flight-phase paper's single decision tree."""

    parameters: ClassVar = {**_OF_A_TREE, "seed": SEED}

    def _estimator(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(**self._settings_of_a_tree())


def _has_recorder(questions: Questions) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(questions.stack(*RECORDED)).all(axis=1))
