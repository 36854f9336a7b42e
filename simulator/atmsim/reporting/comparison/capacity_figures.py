"""The capacity curves: how delay, movements and the rest change as demand grows."""

from collections.abc import Iterator, Sequence

import numpy as np

from atmsim import formatting, plots
from atmsim.comparisons import wording
from atmsim.comparisons.capacity import bent_line_s
from atmsim.comparisons.wording import Content
from atmsim.compiled import Array
from atmsim.metric_glossary import describe_metric
from atmsim.plots import GREY, Figure, Trace
from atmsim.reporting.colours import nth_colour
from atmsim.units import MINUTE

_LOGARITHMIC_ABOVE = 10  # Times the limit. A plain axis would press the limit against 0.
_DEMAND = "Demand (flights an hour)"


def capacity_figures(comparison: Content) -> Iterator[Figure]:
    """Nothing unless the scale of demand was varied."""
    if "capacity" not in comparison:
        return
    yield _delay_curves(comparison)
    for name in wording.headlines(comparison):
        if name != "delay_s":
            yield _against_demand(comparison, name)


def _delay_curves(comparison: Content) -> Figure:
    capacity = comparison["capacity"]
    limit_min = capacity["delay_limit_s"] / MINUTE
    traces: list[Trace] = []
    for number, curve in enumerate(capacity["curves"]):
        colour = nth_colour(number)
        scales = np.array(curve["scales"])
        value_s, low_s, high_s = _estimates(comparison, curve, "delay_s")
        between = np.union1d(scales, np.linspace(scales[0], scales[-1], 100))
        line_s = bent_line_s(between, scales, np.nan_to_num(value_s))
        line = plots.line(between, line_s / MINUTE, curve["label"], colour)
        points = plots.markers(scales, value_s / MINUTE, curve["label"], colour, size=6)
        points = plots.with_whiskers(points, low_s / MINUTE, high_s / MINUTE)
        traces += [line | {"hoverinfo": "skip"}, points | {"showlegend": False}]
        scale = curve["scale"]
        if scale["value"] is not None:
            mark = plots.markers(
                [scale["value"]], [limit_min], curve["label"], colour, symbol="diamond"
            )
            mark = plots.with_whiskers(mark, [scale["low"]], [scale["high"]], "x")
            traces.append(mark | {"showlegend": False})
    ends = _ends([curve["scales"] for curve in capacity["curves"]])
    limit = f"Limit of {formatting.duration(capacity['delay_limit_s'])}"
    traces.append(plots.line(ends, [limit_min] * 2, limit, GREY, dash="dash", width=1))
    longest_s = max(each["metrics"]["delay_s"]["value"] or 0 for each in comparison["options"])
    is_logarithmic = longest_s > _LOGARITHMIC_ABOVE * capacity["delay_limit_s"]
    return plots.figure(
        "Capacity curve",
        traces,
        "Scale of demand (demand.scale)",
        "Delay per flight (min)",
        size="wide",
        note="The dots were flown, and a diamond marks where a curve passes the limit. Whiskers "
        f"are 95 % intervals. {'The axis of delay is logarithmic.' if is_logarithmic else ''}",
        yaxis={"type": "log", "dtick": 1} if is_logarithmic else {"rangemode": "tozero"},
    )


def _against_demand(comparison: Content, name: str) -> Figure:
    curves = comparison["capacity"]["curves"]
    traces = []
    for number, curve in enumerate(curves):
        value, low, high = _estimates(comparison, curve, name)
        line = plots.line(curve["demands_per_hour"], value, curve["label"], nth_colour(number))
        traces.append(plots.with_whiskers(line, low, high))
    note = ""
    if name == "movements_per_hour":
        ends = _ends([curve["demands_per_hour"] for curve in curves])
        traces.append(plots.line(ends, ends, "Equal to the demand", GREY, dash="dash", width=1))
        note = "The curve levels off where the runways are full."
    title = describe_metric("compare", name).title
    return plots.figure(title, traces, _DEMAND, wording.title_with_unit(name), note=note)


def _estimates(comparison: Content, curve: Content, name: str) -> list[Array]:
    """A metric's values, lower ends and upper ends along a curve. NaN where one is unknown."""
    estimates = [comparison["options"][number]["metrics"][name] for number in curve["options"]]
    return [np.array([each[end] for each in estimates], float) for end in ("value", "low", "high")]


def _ends(lists: Sequence[Sequence[float]]) -> list[float]:
    return [min(map(min, lists)), max(map(max, lists))]
