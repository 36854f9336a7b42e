"""The approach-time paper's four models, on those of its 17 features that the source has.

They learn the time from entry to landing, and abstain from later questions, about which they know
nothing. One that is trained on simulated traffic is fitted a second time, on the features that
recorded traffic has.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions
from atmsim_predictors import perceptron, radial, trees
from atmsim_predictors.approach.median import questions_at_entry
from atmsim_predictors.encoding import encode, fit_encoding, source_columns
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
    """What the four share. With `search`, settings come from `grid` by 10-fold cross-validation."""

    task = "approach"
    stateless = True
    columns = ("since_entry_s",)
    optional_columns = FEATURES
    grid: ClassVar[dict[str, list[Any]]]
    most_rows: ClassVar[int] = 40_000

    def __init__(self, search: bool = False, seed: int = 0) -> None:
        self.search = search
        self.seed = seed

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        questions, labels = questions_at_entry(questions, labels, 2 * _FOLDS)
        centre_s = labels.mean()
        spread_s = labels.std() + 1e-9
        rows = np.sort(np.random.default_rng(self.seed).permutation(len(labels))[: self.most_rows])
        questions = questions.take(rows)
        targets = (labels[rows] - centre_s) / spread_s

        estimator = self._estimator()
        model: dict[str, Any] = {"scale_s": np.array([centre_s, spread_s])}
        with perceptron.fixed_epochs():
            if self.search:
                estimator.set_params(**self._best_settings(questions, targets))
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
        from sklearn.model_selection import GridSearchCV

        inputs = encode(fit_encoding(questions.columns, FEATURES), questions.columns)
        search = GridSearchCV(
            self._estimator(), self.grid, scoring="neg_mean_squared_error", cv=_FOLDS, refit=False
        )
        return dict(search.fit(inputs, targets).best_params_)

    def _fitted(
        self, estimator: Any, questions: Questions, features: tuple[str, ...], targets: Floats
    ) -> dict[str, Any]:
        encoding = fit_encoding(questions.columns, features)
        estimator.fit(encode(encoding, questions.columns), targets)
        return {"encoding": encoding, "fitted": self._as_arrays(estimator)}

    def _estimator(self) -> Any:
        raise NotImplementedError

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        raise NotImplementedError

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        raise NotImplementedError


class Ridge(_PapersModel):
    """The approach-time paper's ridge regression."""

    grid: ClassVar = {"alpha": [0.01, 0.1, 1, 10, 100]}

    def _estimator(self) -> Any:
        from sklearn import linear_model

        return linear_model.Ridge(alpha=10)

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return {"weights": estimator.coef_, "bias": np.array(estimator.intercept_)}

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return (np.ascontiguousarray(inputs) * fitted["weights"]).sum(axis=1) + fitted["bias"]


class SupportVectors(_PapersModel):
    """The approach-time paper's support vector regression, with a Gaussian kernel."""

    grid: ClassVar = {"C": [0.3, 1, 3], "gamma": [0.01, 0.04]}
    most_rows = 15_000  # Its time grows with their square.

    def _estimator(self) -> Any:
        from sklearn.svm import SVR

        return SVR(C=1, gamma=0.04, epsilon=0.1, cache_size=500)

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return radial.from_sklearn(estimator)

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return radial.predict(fitted, inputs)


class Forest(_PapersModel):
    """The approach-time paper's random forest: 100 trees, trying 20 in 29 features at a split."""

    grid: ClassVar = {"max_features": [1 / 3, 20 / 29], "min_samples_leaf": [1, 5]}

    def importances(self) -> dict[str, float]:
        """Gini importance, summed over each feature's inputs."""
        names = np.array(source_columns(self.model["all"].get("encoding", {})))
        shares = self.model["all"]["fitted"]["importances"]
        return {name: float(shares[names == name].sum()) for name in FEATURES}

    def _estimator(self) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(100, max_features=20 / 29, n_jobs=-1, random_state=self.seed)

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return trees.from_forest(estimator) | {"importances": estimator.feature_importances_}

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return trees.predict(fitted, inputs)[:, 0]


class Network(_PapersModel):
    """The approach-time paper's network, with one hidden layer of sigmoids."""

    grid: ClassVar = {"hidden_layer_sizes": [(8,), (32,)], "alpha": [1, 10]}

    def _estimator(self) -> Any:
        from sklearn.neural_network import MLPRegressor

        return MLPRegressor(
            hidden_layer_sizes=(32,),
            activation="logistic",
            solver="lbfgs",
            alpha=3,
            random_state=self.seed,
        )

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return perceptron.from_sklearn(estimator)

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return perceptron.predict(fitted, inputs, lambda z: (1 + np.tanh(z / 2)) / 2)
