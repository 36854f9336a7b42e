from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions, TrainingError
from atmsim_predictors.storage import StoredArrays

_QUANTILES = (0.5, 0.1, 0.9)
_FEWEST_OF_A_FIX = 5


def entries(
    questions: Questions, labels: NDArray[Any], fewest: int
) -> tuple[Questions, NDArray[Any]]:
    """The questions that were asked at entry."""
    rows = np.flatnonzero(questions["since_entry_s"] == 0)
    if len(rows) < fewest:
        raise TrainingError(f"it needs {fewest} arrivals, and the training data has {len(rows)}")
    return questions.take(rows), labels[rows]


class Median(StoredArrays):
    """The median approach time from the flight's entry fix or sector."""

    task = "approach"
    stateless = True
    columns = ("entry_fix", "since_entry_s")

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        questions, labels = entries(questions, labels, 1)
        fixes, counts = np.unique(questions["entry_fix"].astype(str), return_counts=True)
        fixes = fixes[counts >= _FEWEST_OF_A_FIX]
        groups = [*(labels[questions["entry_fix"] == fix] for fix in fixes), labels]
        self.model = {
            "fixes": fixes,
            "times_s": np.array([np.quantile(each, _QUANTILES) for each in groups]),
        }

    def predict(self, questions: Questions) -> Answers:
        rows = {fix: row for row, fix in enumerate(self.model["fixes"])}
        times_s = self.model["times_s"][[rows.get(fix, -1) for fix in questions["entry_fix"]]]
        return Answers(*np.maximum(times_s.T - questions["since_entry_s"], 0))
