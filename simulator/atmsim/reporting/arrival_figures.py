"""Figures of arrival logs. Each takes the logs by name, so that real and twin can share one."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from atmsim.calibration.comparison import inside_at_entry, landing_gaps_s
from atmsim.plots import Figure, figure
from atmsim.reporting.distributions import distribution, median_and_band, quantiles
from atmsim.reporting.track_figures import SOURCE_COLOURS
from atmsim.units import MINUTE

_USUAL_GAPS_S = 400
_GAP_BINS = 40
_FEWEST_FOR_A_MEDIAN = 5


def landing_gaps(logs: Mapping[str, pl.DataFrame], note: str = "") -> Figure:
    """The times between successive landings on a runway."""
    gaps_s = {name: landing_gaps_s(log) for name, log in logs.items()}
    # At a quiet airport the axis grows until it holds most of the gaps.
    all_gaps_s = np.concatenate([[_USUAL_GAPS_S], *gaps_s.values()])
    spans = max(np.ceil(np.quantile(all_gaps_s, 0.7) / _USUAL_GAPS_S), 1)
    edges_s = np.linspace(0, spans * _USUAL_GAPS_S, _GAP_BINS + 1)
    quantity = "Gap between landings on a runway"
    return distribution(
        "Landing spacing", gaps_s, SOURCE_COLOURS, edges_s, quantity, "s", "landings", note
    )


def approach_times(logs: Mapping[str, pl.DataFrame], note: str = "") -> Figure:
    """The times from entry to landing."""
    minutes = {name: log["flight_s"].to_numpy() / MINUTE for name, log in logs.items()}
    shortest, longest = np.quantile(np.concatenate(list(minutes.values())), (0, 0.995))
    edges = np.arange(np.floor(shortest) - 1, longest + 2)
    return distribution(
        "Approach time", minutes, SOURCE_COLOURS, edges, "Entry to landing", "min", "arrivals", note
    )


def approach_times_against_traffic(logs: Mapping[str, pl.DataFrame]) -> Figure:
    """How much longer an approach takes when more arrivals are ahead."""
    traces = []
    most_inside = max(int(inside_at_entry(log).max()) for log in logs.values())
    note = "Lines are medians, and bands the middle 80 %."
    for (name, log), colour in zip(logs.items(), SOURCE_COLOURS, strict=False):
        by_count = (
            log.group_by(inside=pl.Series(inside_at_entry(log)))
            .agg(quantiles(pl.col("flight_s") / MINUTE), flights=pl.len())
            .filter(pl.col("flights") >= _FEWEST_FOR_A_MEDIAN)
            .sort("inside")
        )
        traces += median_and_band(by_count, "inside", name, colour)
        left_out = len(log) - by_count["flights"].sum()
        if left_out:
            note += f" {left_out:,} {name} arrivals met traffic too rare to draw."
    return figure(
        "Approach time against traffic",
        traces,
        "Other arrivals inside at entry",
        "Entry to landing (min)",
        note=note,
        xaxis={"tickformat": ",d", "dtick": max(1, most_inside // 5)},
    )
