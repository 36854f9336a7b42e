"""The figures of a comparison's options: their differences, and where and when flights wait."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from atmsim import plots
from atmsim.comparisons import wording
from atmsim.comparisons.wording import Content
from atmsim.metric_glossary import describe_metric
from atmsim.plots import GREY, TRAFFIC_COLOURS, Figure
from atmsim.reporting.colours import nth_colour
from atmsim.units import MINUTE

_MOST_LINES = 12
_MOST_DOTS = 200
_LABEL_WIDTH = 26
_MOST_LABEL_LINES = 4
_PLACES = {
    "outside_wait_s": ("Outside", GREY),
    "air_delay_s": ("In the air", TRAFFIC_COLOURS["arrival"]),
    "runway_wait_s": ("For take-off", TRAFFIC_COLOURS["departure"]),
}


def difference_figures(comparison: Content) -> Iterator[Figure]:
    """For each main metric, each option's difference from the first, and that of each day."""
    first, *others = comparison["options"]
    if not others or "capacity" in comparison:
        return
    for name in wording.headlines(comparison):
        traces = []
        for row, option in enumerate(others):
            colour = nth_colour(row + 1)
            by_day = np.array(option["by_run"][name], float) - np.array(
                first["by_run"][name], float
            )
            by_day = by_day[:_MOST_DOTS]
            offsets = np.linspace(0.15, 0.35, len(by_day))  # So that equal days stay apart.
            traces.append(plots.dots(by_day, row + offsets, "", colour, digits=3))
            difference = option["differences"][name]
            mean = plots.markers(np.array([difference["value"]], float), [row], "", colour)
            traces.append(plots.with_whiskers(mean, [difference["low"]], [difference["high"]], "x"))
        described = describe_metric("compare", name)
        days = "day" if comparison["runs"] <= _MOST_DOTS else f"of the first {_MOST_DOTS} days"
        yield plots.figure(
            described.title,
            traces,
            f"Difference ({described.unit})" if described.unit else "Difference",
            "",
            size="wide",
            note=f"From {first['label']}: the mean with its 95 % interval, and a dot for each "
            f"{days}. {str(described.better).capitalize()} is better.",
            rows=_line_count(others),
            xaxis={"zeroline": True, "zerolinecolor": GREY, "rangemode": "tozero"},
            yaxis=_axis_of_options(others),
        )


def delay_figures(comparison: Content) -> Iterator[Figure]:
    """Nothing if no flight was delayed."""
    options = comparison["options"]
    if not any(option["metrics"]["delay_s"]["value"] for option in options):
        return
    yield _where(options)
    shown = options[:_MOST_LINES]
    left_out = (
        f"Only the first {_MOST_LINES} options are drawn." if len(shown) < len(options) else ""
    )
    yield _lines(
        "Delay by time of day",
        "Local hour in which it was due to start",
        np.arange(24),
        {option["label"]: option["delay_by_hour_s"] for option in shown},
        f"The mean over all days. {left_out}",
    )
    if comparison["runs"] > 1:
        yield _lines(
            "Delay on each day",
            "Run",
            np.arange(comparison["runs"]),
            {option["label"]: option["by_run"]["delay_s"] for option in shown},
            f"The lines rise and fall together because the options meet the same days. {left_out}",
        )


def _where(options: Sequence[Content]) -> Figure:
    traces = []
    for place, (name, colour) in _PLACES.items():
        minutes = [option["delay_by_place_s"][place] / MINUTE for option in options]
        traces.append(plots.bars(minutes, np.arange(len(options)), name, colour, "h"))
    return plots.figure(
        "Where flights wait",
        traces,
        "Delay per flight (min)",
        "",
        size="wide",
        note="Each part is a mean over all flights, so the parts add up to the delay per flight.",
        rows=_line_count(options),
        barmode="stack",
        yaxis=_axis_of_options(options),
    )


def _lines(
    title: str, x_title: str, x: Any, delays_s: dict[str, list[float | None]], note: str
) -> Figure:
    traces = []
    for number, (label, own_s) in enumerate(delays_s.items()):
        minutes = np.array(own_s, float) / MINUTE
        line = plots.line(x, minutes, label, nth_colour(number))
        traces.append(line | {"mode": "lines+markers", "marker": {"size": 4}})
    known_x = x[np.isfinite(np.array(list(delays_s.values()), float)).any(axis=0)].tolist() or [0]
    axes: dict[str, Any] = {
        "xaxis": {"range": [min(known_x) - 0.5, max(known_x) + 0.5]},
        "yaxis": {"rangemode": "tozero"},
    }
    return plots.figure(title, traces, x_title, "Delay per flight (min)", "half", note, **axes)


def _axis_of_options(options: Sequence[Content]) -> dict[str, Any]:
    """A row for each, from the top down."""
    labels = ["\n".join(_label_lines(option)) for option in options]
    ticks = plots.named_ticks(np.arange(len(labels)), labels)
    ticks["ticktext"] = [text.replace("\n", "<br>") for text in ticks["ticktext"]]
    return ticks | {"range": [len(labels) - 0.4, -0.6], "showgrid": False, "ticklabelstandoff": 6}


def _line_count(options: Sequence[Content]) -> int:
    return len(options) * max(len(_label_lines(option)) for option in options)


def _label_lines(option: Content) -> list[str]:
    """Short lines leave room for the plot on a phone."""
    parts = option["label"].split(", ")
    lines = [line for part in parts for line in textwrap.wrap(part, _LABEL_WIDTH)]
    return lines if len(lines) <= _MOST_LABEL_LINES else [*lines[:_MOST_LABEL_LINES], "..."]
