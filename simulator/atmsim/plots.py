"""Plotly figures as plain dictionaries, so that writing a page need not import Plotly."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# Each stands out from both white and near black. The first six follow Okabe and Ito's hues,
# which colour-blind readers can tell apart.
COLOURS = (
    "#1f7fd1",
    "#e0670b",
    "#12996b",
    "#c455a6",
    "#b08f00",
    "#14a3bd",
    "#8368e0",
    "#d9435b",
    "#6f9a1c",
    "#a3693f",
    "#5b7fa3",
    "#e274a0",
)
GREY = "#808891"
_FEWEST_POINTS_WITHOUT_MARKERS = 15

Trace = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    """A Plotly figure's traces and layout, and how the page shows it."""

    title: str
    data: list[Trace]
    layout: dict[str, Any]
    size: str = ""
    """Its size on the page: `wide`, `large`, or empty for the usual."""


def figure(title: str, data: list[Trace], x: str, y: str, size: str = "", **layout: Any) -> Figure:
    """A figure in the page's style. `x` and `y` are the axes' titles; `layout` goes to Plotly."""
    style = {
        "template": {},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#222"},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
        "showlegend": any(trace.get("name") for trace in data),
        "xaxis": _axis(x) | layout.pop("xaxis", {}),
        "yaxis": _axis(y) | layout.pop("yaxis", {}),
    }
    return Figure(title, data, style | layout, size)


def line(
    x: ArrayLike, y: ArrayLike, name: str, colour: str, digits: int = 4, **style: Any
) -> Trace:
    """A line, with markers if it is solid and has few points. `style` goes to Plotly's `line`."""
    has_markers = np.size(x) < _FEWEST_POINTS_WITHOUT_MARKERS and "dash" not in style
    return _points(x, y, name, digits) | {
        "type": "scatter",
        "mode": "lines+markers" if has_markers else "lines",
        "line": {"color": colour, "width": 2} | style,
    }


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str) -> Trace:
    """A scatter plot."""
    return _points(x, y, name, digits=1) | {
        "type": "scatter",
        "mode": "markers",
        "marker": {"color": colour, "size": 4, "opacity": 0.55},
    }


def bars(x: ArrayLike, y: ArrayLike, name: str, colour: str, orientation: str = "v") -> Trace:
    return _points(x, y, name, digits=4) | {
        "type": "bar",
        "orientation": orientation,
        "marker": {"color": colour},
    }


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, colour: str) -> Trace:
    """The shaded area between two curves."""
    outline_x = np.concatenate([x, np.flip(x)])
    outline_y = np.concatenate([low, np.flip(high)])
    return _points(outline_x, outline_y, name, digits=1) | {
        "type": "scatter",
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.2,
        "hoverinfo": "skip",
    }


def histogram(values: ArrayLike, edges: ArrayLike, name: str, colour: str) -> Trace:
    """A histogram in per cent of all the values, drawn as steps."""
    counts, edges = np.histogram(values, edges)
    percents = 100 * np.append(counts, 0) / max(np.size(values), 1)
    return line(edges, percents, name, colour, shape="hv")


def heatmap(x: ArrayLike, y: ArrayLike, fractions: ArrayLike) -> Trace:
    """A matrix of fractions from 0 to 1, each printed in its cell."""
    return _points(x, y, name="", digits=0) | {
        "type": "heatmap",
        "z": _json_list(fractions, digits=3),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f7fbff"], [1, "#08519c"]],
        "showscale": False,
        "texttemplate": "%{z:.2f}",
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
    }


def _axis(title: str) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8},
        "automargin": True,
        "gridcolor": "#e6e6e6",
        "zeroline": False,
    }


def _points(x: ArrayLike, y: ArrayLike, name: str, digits: int) -> Trace:
    """The part that all traces have. One without a name is left out of the legend."""
    return {
        "x": _json_list(x, digits),
        "y": _json_list(y, digits),
        "name": escape(name, quote=False),
        "showlegend": bool(name),
    }


def _json_list(values: ArrayLike, digits: int) -> list[Any]:
    """Times, text or rounded numbers as a list. Plotly reads text as markup, and None as a gap."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return list(array.astype("datetime64[s]").astype(str).tolist())
    if array.dtype.kind in "OU":
        return [None if text is None else escape(text, quote=False) for text in array.tolist()]
    rounded = array.astype(float).round(digits).astype(object)
    rounded[~np.isfinite(array)] = None
    return list(rounded.tolist())
