"""The approach task's figures, which include its paper's."""

from collections.abc import Iterator

import polars as pl

from atmsim.plots import Figure, dots, figure
from atmsim.tasks.figures import TaskFigures
from atmsim.tasks.importance_figures import importance_figures
from atmsim.units import MINUTE

_MOST_DOTS = 1500
_MOST_DOTS_IN_ALL = 6000


class ApproachFigures(TaskFigures):
    """The spread of the errors at entry, and the importance of features."""

    score_axis = "Mean error at entry (s)"

    def in_headline(self) -> pl.Expr:
        return pl.col("at_entry") & super().in_headline()

    def own_figures(self) -> Iterator[Figure]:
        yield self._cumulative_error()
        yield from self._error_against_true_time()

    def all_figures(self) -> Iterator[Figure]:
        yield from super().all_figures()
        yield from importance_figures(self.records, self.results.colour)

    def _cumulative_error(self) -> Figure:
        lines = self.curves("cumulative_error", "error_s", "share")
        widest_s = max(each["metrics"]["p95_s"]["value"] or MINUTE for each in self.records)
        axis_end_s = round(1.3 * widest_s)
        largest_s = max((error_s for each in lines for error_s in each["x"]), default=0)
        note = "Higher is better."
        if largest_s > axis_end_s:
            note += (
                f" The axis ends at {axis_end_s:,} s. Under 5 % of the errors lie beyond it, up to "
                f"about {largest_s:,.0f} s."
            )
        return figure(
            "Cumulative error at entry",
            lines,
            "Absolute error (s)",
            "Share of arrivals within it",
            note=note,
            xaxis={"range": [0, axis_end_s]},
        )

    def _error_against_true_time(self) -> Iterator[Figure]:
        answers = self.answers().filter("at_entry").select("predictor", "answer", "label").collect()
        if answers.is_empty():
            return
        most_dots = min(_MOST_DOTS, _MOST_DOTS_IN_ALL // len(self.predictors))
        note = "A point below 0 landed later than predicted."
        if answers["predictor"].unique_counts().to_numpy().max() > most_dots:
            note += f" Each predictor has a random sample of {most_dots:,} of its answers."
        clouds = []
        for name in self.predictors:
            own = answers.filter(predictor=name)
            own = own.sample(min(len(own), most_dots), seed=0)
            errors_s = own["answer"] - own["label"]
            clouds.append(dots(own["label"] / MINUTE, errors_s, name, self.results.colour(name)))
        yield figure(
            "Error against true time",
            clouds,
            "True time from entry to landing (min)",
            "Predicted minus true (s)",
            note=note,
        )
