"""The conflict paper's four base learners: trained by scikit-learn, and kept as plain arrays.

Arrays load in a millisecond, where scikit-learn and skops take four seconds to import, and they
read the same in any later version. Scores are on a log-odds scale, because a bare probability is
0 or 1 nearly everywhere.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from atmsim.api import TrainingError
from atmsim_predictors import perceptron, radial
from atmsim_predictors.settings import Number, Settings, Whole

Floats = NDArray[np.float64]
Arrays = dict[str, NDArray[Any]]

LEARNER_SETTINGS: dict[str, Settings] = {
    "knn": {"n_neighbors": Whole(15, most=1000)},
    "naive-bayes": {"var_smoothing": Number(1e-9)},
    "mlp": {
        "width": Whole(32, most=4096),
        "alpha": Number(0.01, may_be_zero=True),
        "max_iter": Whole(200),
    },
    "svm": {"C": Number(1), "gamma": Number(None)},
}
LEARNERS = tuple(LEARNER_SETTINGS)


def fit_learner(
    name: str, inputs: Floats, labels: NDArray[np.bool_], settings: Mapping[str, Any]
) -> Any:
    """The fitted scikit-learn estimator. For `knn` it is just the inputs and the labels."""
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC

    if name == "knn":
        if settings["n_neighbors"] > len(labels):
            raise TrainingError(f"n_neighbors is more than its {len(labels):,} training rows")
        return inputs, labels
    if name == "naive-bayes":
        return GaussianNB(var_smoothing=settings["var_smoothing"]).fit(inputs, labels)
    if name == "mlp":
        network = MLPClassifier(
            (settings["width"],),
            activation="tanh",
            alpha=settings["alpha"],
            max_iter=settings["max_iter"],
            random_state=settings["seed"],
        )
        with perceptron.fixed_epochs():
            return network.fit(inputs, labels)
    gamma = settings["gamma"] or 1 / (inputs.shape[1] * inputs.var())
    return SVC(C=settings["C"], gamma=gamma).fit(inputs, labels)


def as_arrays(name: str, learner: Any) -> Arrays:
    """The plain arrays of what `fit_learner` returned."""
    if name == "knn":
        points, labels = learner
        return {"points": points, "labels": labels}
    if name == "naive-bayes":
        return {"means": learner.theta_, "variances": learner.var_, "priors": learner.class_prior_}
    if name == "mlp":
        return perceptron.from_sklearn(learner)
    return radial.from_sklearn(learner)


def score_function(
    name: str, model: Arrays, settings: Mapping[str, Any]
) -> Callable[[Floats], Floats]:
    """A function from inputs to the learner's scores, which are higher for a likelier conflict."""
    if name == "knn":
        return partial(
            _neighbour_scores, KDTree(model["points"]), model["labels"], settings["n_neighbors"]
        )
    if name == "naive-bayes":
        return partial(_naive_bayes_scores, model)
    if name == "mlp":
        return partial(perceptron.predict, model, activation=np.tanh)
    return partial(radial.predict, model)


def _neighbour_scores(
    tree: KDTree, labels: NDArray[np.bool_], count: int, inputs: Floats
) -> Floats:
    _, neighbours = tree.query(inputs, count)
    conflicts = labels[neighbours].reshape(len(inputs), count).sum(axis=1)
    return np.asarray(np.log((conflicts + 0.5) / (count - conflicts + 0.5)))


def _naive_bayes_scores(model: Arrays, inputs: Floats) -> Floats:
    variances = model["variances"]
    deviances = (inputs[:, None] - model["means"]) ** 2 / variances + np.log(variances)
    log_clear, log_conflict = (np.log(model["priors"]) - deviances.sum(axis=2) / 2).T
    # Naive Bayes is sure far too soon, so its log-odds are squashed.
    return np.asarray(np.arcsinh(log_conflict - log_clear))
