"""The conflict paper's four base learners: trained by scikit-learn, and kept as plain arrays.

Arrays load in a millisecond, where scikit-learn and skops take four seconds to import, and they
read the same in any later version. Outputs are on a log-odds scale, because a bare probability is
0 or 1 nearly everywhere.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from atmsim_predictors import perceptron, radial

Floats = NDArray[np.float64]
Arrays = dict[str, NDArray[Any]]

LEARNERS = ("knn", "naive-bayes", "mlp", "svm")
NEIGHBOURS = 15


def fitted(name: str, inputs: Floats, labels: NDArray[np.bool_], seed: int) -> Any:
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC

    if name == "knn":
        return inputs, labels
    learner = {
        "naive-bayes": GaussianNB(),
        "mlp": MLPClassifier((32,), activation="tanh", alpha=0.01, random_state=seed),
        "svm": SVC(gamma=1 / (inputs.shape[1] * inputs.var())),
    }[name]
    with perceptron.fixed_epochs():
        return learner.fit(inputs, labels)


def as_arrays(name: str, learner: Any) -> Arrays:
    if name == "knn":
        return {"points": learner[0], "labels": learner[1]}
    if name == "naive-bayes":
        return {"means": learner.theta_, "variances": learner.var_, "priors": learner.class_prior_}
    if name == "mlp":
        return perceptron.of_network(learner)
    return radial.of_support_vectors(learner)


def output_of(name: str, model: Arrays) -> Callable[[Floats], Floats]:
    tree = KDTree(model["points"]) if name == "knn" else None

    def neighbour_counts(inputs: Floats) -> Any:
        assert tree is not None
        conflicts = model["labels"][tree.query(inputs, NEIGHBOURS)[1]].sum(axis=1)
        return np.log((conflicts + 0.5) / (NEIGHBOURS - conflicts + 0.5))

    def posterior(inputs: Floats) -> Any:
        misfit = (inputs[:, None] - model["means"]) ** 2 / model["variances"] + np.log(
            model["variances"]
        )
        against, toward = (np.log(model["priors"]) - misfit.sum(axis=2) / 2).T
        return np.arcsinh(toward - against)  # It is sure far too soon.

    def network(inputs: Floats) -> Any:
        return perceptron.output(model, inputs, np.tanh)

    def hyperplane_distance(inputs: Floats) -> Any:
        return radial.output(model, inputs)

    return dict(
        zip(LEARNERS, (neighbour_counts, posterior, network, hyperplane_distance), strict=True)
    )[name]
