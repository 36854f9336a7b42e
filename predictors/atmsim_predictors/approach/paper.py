"""The approach-time paper's four models, on those of its 17 features that the source has.

They learn the time from entry to landing, and abstain from later questions, about which they know
nothing. One that is trained on simulated traffic is fitted a second time, on the features that
recorded traffic has.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim.errors import InputError
from atmsim_predictors import perceptron, radial, trees
from atmsim_predictors.approach.median import questions_at_entry
from atmsim_predictors.encoding import encode, fit_encoding, source_columns
from atmsim_predictors.settings import SEED, Number, OneOf, Settings, Whole, read_settings
from atmsim_predictors.storage import StoredArrays

Floats = NDArray[np.float64]
_AT_ENTRY = ("entry_hour", "entry_fix", "entry_groundspeed_mps", "entry_altitude_m")
FEATURES = (
    *_AT_ENTRY,
    "arrivals_inside",
    "departures_inside",
    "qnh_hpa",
    "wind_speed_mps",
    "wind_direction_deg",
    "visibility_m",
    "weather",
    "airline",
    "typecode",
    "restriction",
    "planned_route",
    "planned_runway",
    "crew",
)
_LOGGED = (*_AT_ENTRY, "arrivals_inside", "airline", "planned_runway")  # What an arrival log has.
_FOLDS = 10


def _is_logged(questions: Questions) -> NDArray[np.bool_]:
    """Which questions come from recorded traffic, which has neither plans nor weather."""
    return np.asarray((questions["planned_route"] == "") & np.isnan(questions["qnh_hpa"]))


class _PapersModel(StoredArrays):
    """What the approach-time paper's four models share.

    Args:
        search: Whether to choose the settings that have a grid by 10-fold cross-validation. A
            setting that you give is held fixed.
        most_rows: The most arrivals to train on. They are drawn at random.
        seed: The seed of its random numbers.
    """

    task = "approach"
    stateless = True
    columns = ("since_entry_s",)
    optional_columns = FEATURES
    grid: ClassVar[dict[str, list[Any]]]
    parameters: ClassVar[Settings] = {
        "search": OneOf((False, True)),
        "most_rows": Whole(40_000, least=2 * _FOLDS),
        "seed": SEED,
    }

    def __init__(self, **given: Any) -> None:
        self.settings = read_settings(self.parameters, given)
        self.search = self.settings["search"]
        self.seed = self.settings["seed"]
        self._searched = {name: values for name, values in self.grid.items() if name not in given}
        if self.search and not self._searched:
            raise InputError(
                f"search only chooses {' and '.join(self.grid)}, so it can have no effect; "
                "set search=false"
            )

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        questions, labels = questions_at_entry(questions, labels, 2 * _FOLDS)
        centre_s = labels.mean()
        spread_s = labels.std() + 1e-9
        shuffled = np.random.default_rng(self.seed).permutation(len(labels))
        rows = np.sort(shuffled[: self.settings["most_rows"]])
        questions = questions.take(rows)
        targets = (labels[rows] - centre_s) / spread_s

        model: dict[str, Any] = {"scale_s": np.array([centre_s, spread_s])}
        with perceptron.fixed_epochs():
            settings = self._best_settings(questions, targets) if self.search else self.settings
            estimator = self._estimator(settings)
            model["all"] = self._fitted(estimator, questions, FEATURES, targets)
            if not _is_logged(questions).all():
                model["logged"] = self._fitted(estimator, questions, _LOGGED, targets)
        self.model = model

    def predict(self, questions: Questions) -> Answers:
        at_entry = questions["since_entry_s"] == 0
        is_logged = _is_logged(questions) & ("logged" in self.model)
        outputs = np.zeros(len(questions))
        for name, is_served in {"all": ~is_logged, "logged": is_logged}.items():
            rows = np.flatnonzero(at_entry & is_served)
            if len(rows):
                encoding = self.model[name].get("encoding", {})
                inputs = encode(encoding, questions.take(rows).columns)
                outputs[rows] = self._output(self.model[name]["fitted"], inputs)
        centre_s, spread_s = self.model["scale_s"]
        return Answers(np.maximum(centre_s + spread_s * outputs, 0), abstain=~at_entry)

    def _best_settings(self, questions: Questions, targets: Floats) -> dict[str, Any]:
        from sklearn.model_selection import ParameterGrid, cross_val_score

        inputs = encode(fit_encoding(questions.columns, FEATURES), questions.columns)

        def score(settings: dict[str, Any]) -> float:
            estimator = self._estimator(settings)
            scoring = "neg_mean_squared_error"
            return float(
                cross_val_score(estimator, inputs, targets, scoring=scoring, cv=_FOLDS).mean()
            )

        candidates: list[dict[str, Any]] = [
            self.settings | each for each in ParameterGrid(self._searched)
        ]
        return max(candidates, key=score)

    def _fitted(
        self, estimator: Any, questions: Questions, features: tuple[str, ...], targets: Floats
    ) -> dict[str, Any]:
        encoding = fit_encoding(questions.columns, features)
        estimator.fit(encode(encoding, questions.columns), targets)
        return {"encoding": encoding, "fitted": self._as_arrays(estimator)}

    def _estimator(self, settings: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        raise NotImplementedError

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        raise NotImplementedError


class Ridge(_PapersModel):
    """The approach-time paper's ridge regression.

    Args:
        alpha: The strength of the L2 penalty.
    """

    grid: ClassVar = {"alpha": [0.01, 0.1, 1, 10, 100]}
    parameters: ClassVar = {**_PapersModel.parameters, "alpha": Number(10)}

    def _estimator(self, settings: dict[str, Any]) -> Any:
        from sklearn import linear_model

        return linear_model.Ridge(alpha=settings["alpha"])

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return {"weights": estimator.coef_, "bias": np.array(estimator.intercept_)}

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return (np.ascontiguousarray(inputs) * fitted["weights"]).sum(axis=1) + fitted["bias"]


class SupportVectors(_PapersModel):
    """The approach-time paper's support vector regression, with a Gaussian kernel.

    Args:
        C: The cost of an error.
        gamma: The coefficient of the Gaussian kernel.
        epsilon: The error that costs nothing, in standard deviations of the label.
    """

    grid: ClassVar = {"C": [0.3, 1, 3], "gamma": [0.01, 0.04]}
    parameters: ClassVar = {
        **_PapersModel.parameters,
        "most_rows": Whole(15_000, least=2 * _FOLDS),  # Its time grows with their square.
        "C": Number(1),
        "gamma": Number(0.04),
        "epsilon": Number(0.1, may_be_zero=True),
    }

    def _estimator(self, settings: dict[str, Any]) -> Any:
        from sklearn.svm import SVR

        return SVR(
            C=settings["C"], gamma=settings["gamma"], epsilon=settings["epsilon"], cache_size=500
        )

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return radial.from_sklearn(estimator)

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return radial.predict(fitted, inputs)


class Forest(_PapersModel):
    """The approach-time paper's random forest.

    Args:
        n_estimators: The number of trees.
        max_depth: The depth of a tree, or null for no limit.
        max_features: The share of the inputs that a split tries. The paper's is 20 of 29.
        min_samples_leaf: The fewest arrivals in a leaf.
    """

    grid: ClassVar = {"max_features": [1 / 3, 20 / 29], "min_samples_leaf": [1, 5]}
    parameters: ClassVar = {
        **_PapersModel.parameters,
        "n_estimators": Whole(100, most=10_000),
        "max_depth": Whole(None, may_be_null=True),
        "max_features": Number(20 / 29, most=1),
        "min_samples_leaf": Whole(1),
    }

    def importances(self) -> dict[str, float]:
        """Gini importance, summed over each feature's inputs."""
        names = np.array(source_columns(self.model["all"].get("encoding", {})))
        shares = self.model["all"]["fitted"]["importances"]
        return {name: float(shares[names == name].sum()) for name in FEATURES}

    def _estimator(self, settings: dict[str, Any]) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(
            settings["n_estimators"],
            max_depth=settings["max_depth"],
            max_features=float(settings["max_features"]),  # A whole 1 would mean one input.
            min_samples_leaf=settings["min_samples_leaf"],
            n_jobs=-1,
            random_state=self.seed,
        )

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return trees.from_forest(estimator) | {"importances": estimator.feature_importances_}

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return trees.predict(fitted, inputs)[:, 0]


class Network(_PapersModel):
    """The approach-time paper's network, with one hidden layer of sigmoids.

    Args:
        width: The number of units in the hidden layer.
        alpha: The strength of the L2 penalty.
        max_iter: The most steps of the L-BFGS optimiser.
    """

    grid: ClassVar = {"width": [8, 32], "alpha": [1, 10]}
    parameters: ClassVar = {
        **_PapersModel.parameters,
        "width": Whole(32, most=4096),
        "alpha": Number(3, may_be_zero=True),
        "max_iter": Whole(200),
    }

    def _estimator(self, settings: dict[str, Any]) -> Any:
        from sklearn.neural_network import MLPRegressor

        return MLPRegressor(
            hidden_layer_sizes=(settings["width"],),
            activation="logistic",
            solver="lbfgs",
            alpha=settings["alpha"],
            max_iter=settings["max_iter"],
            random_state=self.seed,
        )

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return perceptron.from_sklearn(estimator)

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return perceptron.predict(fitted, inputs, lambda z: (1 + np.tanh(z / 2)) / 2)
