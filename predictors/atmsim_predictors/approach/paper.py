"""The approach-time paper's four models, on those of its 17 features that the source has.

They learn the time from entry to landing. Later on they answer with what is left of it.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import perceptron, radial, trees
from atmsim_predictors.approach.median import entries
from atmsim_predictors.encoding import encoded, encoding_of, origins
from atmsim_predictors.storage import StoredArrays

Floats = NDArray[np.float64]
FEATURES = (
    *("entry_hour", "entry_fix", "entry_groundspeed_mps", "entry_altitude_m"),
    *("arrivals_inside", "departures_inside"),
    *("qnh_hpa", "wind_speed_mps", "wind_direction_deg", "visibility_m", "weather"),
    *("airline", "typecode", "restriction", "planned_route", "planned_runway", "crew"),
)
_FOLDS = 10


class _PapersModel(StoredArrays):
    task = "approach"
    stateless = True
    columns = ("since_entry_s",)
    optional_columns = FEATURES
    grid: ClassVar[dict[str, list[Any]]]
    most_rows: ClassVar[int] = 40_000

    def __init__(self, search: bool = False, seed: int = 0) -> None:
        """With `search`, settings come from `grid` by 10-fold cross-validation."""
        self.search, self.seed = search, seed

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from sklearn.model_selection import GridSearchCV

        questions, labels = entries(questions, labels, 2 * _FOLDS)
        encoding = encoding_of(questions.columns, FEATURES)
        centre_s, spread_s = scale_s = np.array([labels.mean(), labels.std() + 1e-9])
        rows = np.sort(np.random.default_rng(self.seed).permutation(len(labels))[: self.most_rows])
        inputs, targets = (
            encoded(encoding, questions.columns)[rows],
            (labels[rows] - centre_s) / spread_s,
        )
        estimator = self._estimator()
        with perceptron.fixed_epochs():
            if self.search:
                search = GridSearchCV(
                    estimator, self.grid, scoring="neg_mean_squared_error", cv=_FOLDS
                )
                estimator = search.fit(inputs, targets).best_estimator_
            else:
                estimator.fit(inputs, targets)
        self.model = {
            "encoding": encoding,
            "scale_s": scale_s,
            "fitted": self._as_arrays(estimator),
        }

    def predict(self, questions: Questions) -> Floats:
        centre_s, spread_s = self.model["scale_s"]
        inputs = encoded(self.model.get("encoding", {}), questions.columns)
        whole_s = centre_s + spread_s * self._output(self.model["fitted"], inputs)
        return np.asarray(np.maximum(whole_s - questions["since_entry_s"], 0))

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
        return inputs @ fitted["weights"] + fitted["bias"]


class SupportVectors(_PapersModel):
    """The approach-time paper's support vector regression, with a Gaussian kernel."""

    grid: ClassVar = {"C": [0.3, 1, 3], "gamma": [0.01, 0.04]}
    most_rows = 15_000  # Its time grows with their square.

    def _estimator(self) -> Any:
        from sklearn.svm import SVR

        return SVR(C=1, gamma=0.04, epsilon=0.1, cache_size=500)

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return radial.of_support_vectors(estimator)

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return radial.output(fitted, inputs)


class Forest(_PapersModel):
    """The approach-time paper's random forest: 100 trees, trying 20 in 29 features at a split."""

    grid: ClassVar = {"max_features": [1 / 3, 20 / 29], "min_samples_leaf": [1, 5]}

    def importances(self) -> dict[str, float]:
        """Gini importance, summed over each feature's inputs."""
        names, shares = (
            np.array(origins(self.model.get("encoding", {}))),
            self.model["fitted"]["importances"],
        )
        return {name: float(shares[names == name].sum()) for name in FEATURES}

    def _estimator(self) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(100, max_features=20 / 29, n_jobs=-1, random_state=self.seed)

    def _as_arrays(self, estimator: Any) -> trees.Arrays:
        return trees.of_forest(estimator) | {"importances": estimator.feature_importances_}

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return trees.outputs(fitted, inputs)[:, 0]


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
        return perceptron.of_network(estimator)

    def _output(self, fitted: trees.Arrays, inputs: Floats) -> Any:
        return perceptron.output(fitted, inputs, lambda z: (1 + np.tanh(z / 2)) / 2)
