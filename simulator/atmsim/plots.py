"""Plotly figures as plain dictionaries, so that writing a page need not import Plotly."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, ClassVar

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
    "#e274a0",
    "#5b7fa3",
    "#a3693f",
)
GREY = "#808891"
# Duller than those, so that a kind of flight is not taken for a predictor.
TRAFFIC_COLOURS = {"arrival": "#4d8c9e", "departure": "#c79a55", "enroute": GREY}
_FEWEST_POINTS_WITHOUT_MARKERS = 15
_MOST_PRINTED_COLUMNS = 10
_INK = "#1c2430"
_AXIS_STYLE = {"automargin": True, "gridcolor": "#e7eaee", "zeroline": False}

# The look of a figure outside the report. The page replaces its colours with those of its theme.
_TEMPLATE = {
    "layout": {"font": {"color": _INK}, "xaxis": _AXIS_STYLE, "yaxis": _AXIS_STYLE},
    "data": {"heatmap": [{"textfont": {"color": _INK}}]},
}

Trace = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    """A Plotly figure's traces and layout, and how the page shows it."""

    kind: ClassVar[str] = "figure"

    title: str
    data: list[Trace]
    layout: dict[str, Any]
    size: str = ""
    """Its size on the page: `wide`, `half`, `large`, or empty for the usual."""
    note: str = ""
    """How to read it, and all that it samples or leaves out."""
    rows: int = 0
    """How many names its vertical axis lists. The page makes it tall enough for them."""


def figure(
    title: str,
    data: list[Trace],
    x: str,
    y: str,
    size: str = "",
    note: str = "",
    rows: int = 0,
    **layout: Any,
) -> Figure:
    """A figure in the page's style. `x` and `y` are the axes' titles; `layout` goes to Plotly."""
    style = {
        "template": _TEMPLATE,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "hoverlabel": {"namelength": -1},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
        "showlegend": any(trace.get("showlegend") for trace in data),
        "xaxis": _axis(x) | layout.pop("xaxis", {}),
        "yaxis": _axis(y) | layout.pop("yaxis", {}),
    }
    return Figure(title, data, style | layout, size, note.strip(), rows)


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


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str, digits: int = 1) -> Trace:
    """A cloud of small points."""
    return markers(x, y, name, colour, digits, size=4, opacity=0.55)


def markers(
    x: ArrayLike, y: ArrayLike, name: str, colour: str, digits: int = 4, **style: Any
) -> Trace:
    """A few points that each matter. `style` goes to Plotly's `marker`."""
    return _points(x, y, name, digits) | {
        "type": "scatter",
        "mode": "markers",
        "marker": {"color": colour, "size": 10} | style,
        "cliponaxis": False,
    }


def bars(x: ArrayLike, y: ArrayLike, name: str, colour: str, orientation: str = "v") -> Trace:
    """Upright bars or, with the orientation `h`, lying ones."""
    return _points(x, y, name, digits=4) | {
        "type": "bar",
        "orientation": orientation,
        "marker": {"color": colour},
    }


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, colour: str) -> Trace:
    """The shaded area between two curves. It shares the legend's entry of the line so named."""
    outline_x = np.concatenate([x, np.flip(x)])
    outline_y = np.concatenate([low, np.flip(high)])
    return _points(outline_x, outline_y, name, digits=4) | {
        "type": "scatter",
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.2,
        "hoverinfo": "skip",
        "showlegend": False,
    }


def heatmap(x: ArrayLike, y: ArrayLike, fractions: ArrayLike, form: str = ".2f") -> Trace:
    """A matrix of fractions from 0 to 1, printed in this d3 `form`, or else with a colour scale."""
    is_printed = np.size(x) <= _MOST_PRINTED_COLUMNS
    return _points(x, y, name="", digits=0) | {
        "type": "heatmap",
        "z": _json_list(fractions, digits=4),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "rgba(31,127,209,0.13)"], [1, "rgba(31,127,209,0.8)"]],
        "showscale": not is_printed,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "texttemplate": f"%{{z:{form}}}" if is_printed else "",
        "hovertemplate": "%{y}, %{x}: %{z}<extra></extra>",
        "xgap": 2,
        "ygap": 2,
        "hoverongaps": False,
    }


def with_whiskers(trace: Trace, low: ArrayLike, high: ArrayLike, axis: str = "y") -> Trace:
    """The trace with an interval around each point. One whose ends are None is left out."""
    values = np.array(trace[axis], float)
    whiskers = {
        "array": _json_list(np.array(high, float) - values, digits=6),
        "arrayminus": _json_list(values - np.array(low, float), digits=6),
        "color": trace["line" if "line" in trace else "marker"]["color"],
        "thickness": 1.2,
        "width": 3,
    }
    return trace | {f"error_{axis}": whiskers}


def with_labels(trace: Trace, labels: Sequence[str], position: str = "top center") -> Trace:
    """The trace with a text beside each point."""
    return trace | {
        "mode": trace["mode"] + "+text",
        "text": _json_list(labels, digits=0),
        "textposition": position,
        "cliponaxis": False,
    }


def with_hover_text(trace: Trace, texts: Sequence[str]) -> Trace:
    """The trace with a text that shows when the pointer is on each point."""
    return trace | {"hovertext": _json_list(texts, digits=0)}


def named_ticks(positions: ArrayLike, names: ArrayLike) -> dict[str, Any]:
    """The settings of an axis that has these names in place of numbers."""
    return {"tickvals": _json_list(positions, digits=6), "ticktext": _json_list(names, digits=0)}


def _axis(title: str) -> dict[str, Any]:
    return {"title": {"text": escape(title, quote=False), "standoff": 8}}


def _points(x: ArrayLike, y: ArrayLike, name: str, digits: int) -> Trace:
    """The part that all traces have. Those of one name are hidden together from the legend."""
    return {
        "x": _json_list(x, digits),
        "y": _json_list(y, digits),
        "name": escape(name, quote=False),
        "legendgroup": name,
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
