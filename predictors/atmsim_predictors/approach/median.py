"""The baseline of approach time on recorded traffic: the median time from the same entry."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atmsim.api import Answers, Questions, TrainingError
from atmsim_predictors.storage import StoredArrays

_QUANTILES = (0.5, 0.1, 0.9)
_FEWEST_ARRIVALS_OF_A_FIX = 5


def questions_at_entry(
    questions: Questions, labels: NDArray[Any], fewest: int
) -> tuple[Questions, NDArray[Any]]:
    """The questions that were asked at entry, and their labels. There must be `fewest` or more."""
    rows = np.flatnonzero(questions["since_entry_s"] == 0)
    if len(rows) < fewest:
        raise TrainingError(f"it needs {fewest} arrivals, and the training data has {len(rows)}")
    return questions.take(rows), labels[rows]


def _entries(questions: Questions) -> NDArray[Any]:
    """Each entry fix, after its airport's name if there are several: all have the same sectors."""
    return np.asarray(questions.columns.get("airport", "") + questions["entry_fix"])


class Median(StoredArrays):
    """The median approach time from the flight's entry fix or sector. It answers only at entry."""

    task = "approach"
    stateless = True
    columns = ("entry_fix", "since_entry_s")
    optional_columns = ("airport",)

    def fit(self, questions: Questions, labels: NDArray[Any]) -> None:
        questions, labels = questions_at_entry(questions, labels, 1)
        entries = _entries(questions)
        fixes, counts = np.unique(entries.astype(str), return_counts=True)
        fixes = fixes[counts >= _FEWEST_ARRIVALS_OF_A_FIX]
        groups = [labels[entries == fix] for fix in fixes]
        groups.append(labels)  # The last row serves every other fix.
        self.model = {
            "fixes": fixes,
            "times_s": np.array([np.quantile(each, _QUANTILES) for each in groups]),
        }

    def predict(self, questions: Questions) -> Answers:
        rows = {fix: row for row, fix in enumerate(self.model["fixes"])}
        # A model that was trained at one airport knows its fixes by their plain names.
        names = zip(_entries(questions), questions["entry_fix"], strict=True)
        times_s = self.model["times_s"][
            [rows.get(entry, rows.get(fix, -1)) for entry, fix in names]
        ]
        median_s, low_s, high_s = times_s.T
        return Answers(median_s, low_s, high_s, abstain=questions["since_entry_s"] > 0)
