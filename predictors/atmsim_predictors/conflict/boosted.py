"""Our conflict detector: boosted trees over several guesses at what a pair of flights may do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Questions
from atmsim_predictors import trees
from atmsim_predictors.batches import in_batches
from atmsim_predictors.conflict.boosted_features import HISTORY_COLUMNS, pair_features
from atmsim_predictors.conflict.intent import COLUMNS, logistic, require_both_outcomes
from atmsim_predictors.storage import StoredArrays

_FEWEST_OF_AN_OUTCOME = 50
_TRAINING_SHARE = 0.88


class Boosted(StoredArrays):
    """Boosted trees that allow for undeclared turns, level-offs and speed bias.

    Args:
        trees: The number of trees.
        seed: The seed of its random numbers.
    """

    task = "conflict"
    stateless = True
    columns = COLUMNS
    history_length = 50
    history_columns = HISTORY_COLUMNS

    def __init__(self, trees: int = 400, seed: int = 0) -> None:
        self.trees = trees
        self.seed = seed

    def predict(self, questions: Questions) -> NDArray[np.float64]:
        if not len(questions):
            return np.zeros(0)
        log_odds = trees.predict(self.model, pair_features(questions))[:, 0]
        return logistic(log_odds)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        require_both_outcomes(labels, _FEWEST_OF_AN_OUTCOME)
        feature_count = pair_features(questions.take([0])).shape[1]
        inputs = np.empty((len(labels), feature_count))
        for rows in in_batches(np.arange(len(labels))):
            inputs[rows] = pair_features(questions.take(rows))
        inputs[:, np.isnan(inputs).all(axis=0)] = 0  # A feature that is never known has no bins.
        model = HistGradientBoostingClassifier(
            learning_rate=0.04,
            max_iter=self.trees,
            min_samples_leaf=100,
            l2_regularization=10,
            max_features=0.3,
            early_stopping=True,
            n_iter_no_change=20,
            random_state=self.seed,
        )
        cut = int(_TRAINING_SHARE * len(labels))  # By time, so that no encounter is on both sides.
        model.fit(inputs[:cut], labels[:cut], X_val=inputs[cut:], y_val=labels[cut:])
        self.model = trees.from_boosting(model, inputs)
