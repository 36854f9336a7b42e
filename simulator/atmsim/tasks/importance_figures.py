"""Figures of how much each feature, and each group of features, matters to each predictor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from atmsim.plots import GREY, Figure, figure, markers, named_ticks

Importance = Mapping[str, float | None]

_MOST_ROWS = 20
_ROW_SPREAD = 0.5  # Of a row's height, so that equal values do not hide each other.
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x")
_AXES = {"gini": "Share of importance", "permutation": "Extra error (s)"}
_MEANINGS = {
    "gini": "How much of the work of a predictor's trees each one does.",
    "permutation": "How much the mean error grows when each one is shuffled.",
}


def importance_figures(
    records: Sequence[Mapping[str, Any]], colour: Callable[[str], str]
) -> Iterator[Figure]:
    """A figure for each method and level that these entries of `scores.json` have."""
    for method in _AXES:
        for level in ("factor", "feature"):
            importances = {}
            colours = {}
            for record in records:
                name = record["predictor"]
                measured = record["importance"]
                if method not in measured:
                    continue
                importances[name] = measured[method][f"{level}s"]
                colours[name] = colour(name)
                if (method, level) == ("gini", "factor") and "published" in measured:
                    importances[f"{name}, in the paper"] = measured["published"]["factors"]
            if importances:
                yield _dot_plot(importances, colours, method, level)


def _dot_plot(
    importances: Mapping[str, Importance], colours: Mapping[str, str], method: str, level: str
) -> Figure:
    """A row for each feature, and in it a mark for each predictor. Bars would be too thin."""

    def largest(key: str) -> float:
        return max(abs(own.get(key) or 0) for own in importances.values())

    all_keys = dict.fromkeys(key for own in importances.values() for key in own)
    in_order = sorted(all_keys, key=largest, reverse=True)
    keys = [key for key in in_order[:_MOST_ROWS] if largest(key) > 0] or in_order[:_MOST_ROWS]
    note = _MEANINGS[method]
    if len(keys) < len(in_order):
        rest = largest(in_order[len(keys)])
        note += f" It shows {len(keys)} of {len(in_order)}; the rest are "
        note += f"at most {rest:.2g}." if rest else "0."

    rows = np.arange(len(keys))
    traces = []
    for position, (name, symbol) in enumerate(zip(importances, cycle(_SYMBOLS))):
        values = np.array([importances[name].get(key) for key in keys], float)
        offset = _ROW_SPREAD * ((position + 0.5) / len(importances) - 0.5)
        trace = markers(values, rows + offset, name, colours.get(name, GREY), size=8, symbol=symbol)
        traces.append(trace | {"hoverinfo": "x+name"})
    return figure(
        f"{method.title()} importance by {level}",
        traces,
        _AXES[method],
        "",
        note=note,
        rows=len(keys),
        xaxis={"rangemode": "tozero"},
        yaxis=named_ticks(rows, keys) | {"range": [len(keys) - 0.4, -0.6], "ticklabelstandoff": 8},
    )
