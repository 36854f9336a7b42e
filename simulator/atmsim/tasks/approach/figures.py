"""The approach task's figures, which include its paper's."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.plots import Figure, bars, dots, figure
from atmsim.tasks.figures import TaskFigures
from atmsim.units import MINUTE

_MOST_DOTS = 1500
_MOST_BARS = 17
_IMPORTANCE_AXES = {
    "gini": "Share of the Gini importance",
    "permutation": "Growth of the error when shuffled (s)",
}


class ApproachFigures(TaskFigures):
    """The spread of the errors at entry, and the importance of features."""

    score_axis = "Mean error at entry (s)"

    def in_headline(self) -> pl.Expr:
        return pl.col("at_entry") & super().in_headline()

    def own_figures(self) -> Iterator[Figure]:
        widest_s = max(each["metrics"]["p95_s"]["value"] or MINUTE for each in self.records)
        yield figure(
            "Cumulative error at entry",
            self.curves("cumulative_error", "error_s", "share"),
            "Absolute error (s)",
            "Share of arrivals within it",
            xaxis={"range": [0, 1.3 * widest_s]},
        )
        yield from self._error_against_true_time()
        for method in _IMPORTANCE_AXES:
            yield from self._importance(method, "factor")
            yield from self._importance(method, "feature")

    def replay_rows(self, answers: pl.DataFrame, worst: pl.DataFrame) -> pl.DataFrame:
        return answers.sort("flight", "time_s").select("flight", "time_s", "answer", "low", "high")

    def describe_error(self, row: dict[str, Any], callsigns: Sequence[str]) -> str:
        side = "sooner" if row["answer"] > row["label"] else "later"
        return f"{callsigns[row['flight']]}: landed {row['error']:,.0f} s {side}"

    def _error_against_true_time(self) -> Iterator[Figure]:
        answers = self.answers().filter("at_entry").select("predictor", "answer", "label").collect()
        if answers.is_empty():
            return
        clouds = []
        for name in self.predictors:
            own = answers.filter(predictor=name)
            if len(own) > _MOST_DOTS:
                own = own.sample(_MOST_DOTS, seed=0)
                self.note(
                    f"Error against true time shows {_MOST_DOTS:,} arrivals for each predictor."
                )
            errors_s = own["answer"] - own["label"]
            clouds.append(dots(own["label"] / MINUTE, errors_s, name, self.results.colour(name)))
        yield figure(
            "Error against true time",
            clouds,
            "True time from entry to landing (min)",
            "Predicted minus true (s)",
        )

    def _importance(self, method: str, level: str) -> Iterator[Figure]:
        by_predictor = {
            each["predictor"]: each["importance"][method][f"{level}s"]
            for each in self.records
            if method in each["importance"]
        }
        if not by_predictor:
            return

        def largest(key: str) -> float:
            return float(max(own.get(key) or 0 for own in by_predictor.values()))

        all_keys = dict.fromkeys(key for own in by_predictor.values() for key in own)
        keys = sorted(all_keys, key=largest)[-_MOST_BARS:]
        traces = []
        for name, own in by_predictor.items():
            values = np.array([own.get(key) for key in keys], float)
            traces.append(bars(values, keys, name, self.results.colour(name), "h"))
        title = f"{method.title()} importance by {level}"
        yield figure(title, traces, _IMPORTANCE_AXES[method], "", yaxis={"dtick": 1})
