"""Plotly figures as plain dictionaries, which spare a page the import of its classes."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# Okabe and Ito's colours, and then Tol's, which colour-blind readers can tell apart.
COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#332288",
    "#882255",
    "#999933",
    "#000000",
)
GREY = "#767676"
Trace = dict[str, Any]


@dataclass(frozen=True)
class Figure:
    title: str
    data: list[Trace]
    layout: dict[str, Any]
    size: str = ""
    """On the page: `wide`, `large` or the usual."""


def figure(title: str, data: list[Trace], x: str, y: str, size: str = "", **layout: Any) -> Figure:
    axes = {
        f"{axis}axis": {
            "title": {"text": name, "standoff": 8},
            "automargin": True,
            "gridcolor": "#e6e6e6",
            "zeroline": False,
        }
        | layout.pop(f"{axis}axis", {})
        for axis, name in (("x", x), ("y", y))
    }
    look = {
        "template": {},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#222"},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
        "showlegend": any(each.get("name") for each in data),
    }
    return Figure(title, data, look | axes | layout, size)


def listed(values: ArrayLike, digits: int = 4) -> list[Any]:
    """For JSON, and for Plotly, which reads text as markup and a gap as None."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return list(array.astype("datetime64[s]").astype(str).tolist())
    if array.dtype.kind in "OU":
        return [each and escape(each, quote=False) for each in array.tolist()]
    rounded = array.astype(float).round(digits).astype(object)
    rounded[~np.isfinite(array)] = None
    return list(rounded.tolist())


def _trace(x: ArrayLike, y: ArrayLike, name: str, digits: int, **rest: Any) -> Trace:
    return {
        "x": listed(x, digits),
        "y": listed(y, digits),
        "name": escape(name, quote=False),
        "showlegend": bool(name),
        **rest,
    }


def line(x: ArrayLike, y: ArrayLike, name: str, colour: str, digits: int = 4, **look: Any) -> Trace:
    mode = "lines+markers" if np.size(x) < 15 and "dash" not in look else "lines"
    return _trace(
        x, y, name, digits, type="scatter", mode=mode, line={"color": colour, "width": 2} | look
    )


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str) -> Trace:
    return _trace(
        x,
        y,
        name,
        1,
        type="scatter",
        mode="markers",
        marker={"color": colour, "size": 4, "opacity": 0.55},
    )


def bars(x: ArrayLike, y: ArrayLike, name: str, colour: str, orientation: str = "v") -> Trace:
    return _trace(x, y, name, 4, type="bar", orientation=orientation, marker={"color": colour})


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, colour: str) -> Trace:
    around = np.concatenate([x, np.flip(x)]), np.concatenate([low, np.flip(high)])
    return _trace(
        *around,
        name,
        1,
        type="scatter",
        mode="none",
        fill="toself",
        fillcolor=colour,
        opacity=0.2,
        hoverinfo="skip",
    )


def shares(values: ArrayLike, edges: ArrayLike, name: str, colour: str) -> Trace:
    """A histogram, in percent of all the values, drawn as steps."""
    counts, edges = np.histogram(values, edges)
    return line(
        edges, 100 * np.append(counts, 0) / max(np.size(values), 1), name, colour, shape="hv"
    )


def grid(x: ArrayLike, y: ArrayLike, fractions: ArrayLike) -> Trace:
    """Fractions from 0 to 1, each printed in its cell."""
    scale = [[0, "#f7fbff"], [1, "#08519c"]]
    return _trace(
        x,
        y,
        "",
        0,
        type="heatmap",
        z=listed(fractions, 3),
        zmin=0,
        zmax=1,
        colorscale=scale,
        showscale=False,
        texttemplate="%{z:.2f}",
        xgap=2,
        ygap=2,
        hoverongaps=False,
    )
