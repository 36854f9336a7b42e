"""Ways to draw many values at once, with none of them left out in silence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.plots import Figure, Trace, band, bars, figure, line
from atmsim.reporting.metric_text import listed

_OVERFLOW_WIDTH = 0.06  # Of the axis.


def distribution(
    title: str,
    values: Mapping[str, Array],
    colours: Sequence[str],
    edges: Array,
    quantity: str,
    unit: str,
    counted: str,
    note: str = "",
) -> Figure:
    """A histogram of each named set of values, in per cent of the things `counted`.

    None may lie below the first edge. Those above the last one are in a bar at the right.
    """
    overflow_width = _OVERFLOW_WIDTH * (edges[-1] - edges[0])
    traces = []
    overflows = []
    for position, (name, own) in enumerate(values.items()):
        percent_each = 100 / max(len(own), 1)
        counts, _ = np.histogram(own, edges)
        steps = percent_each * np.append(counts, 0)
        traces.append(line(edges, steps, name, colours[position], shape="hv") | {"mode": "lines"})
        beyond = int((own > edges[-1]).sum())
        if beyond:
            width = overflow_width / len(values)
            middle = edges[-1] + overflow_width / 2 + (position + 0.5) * width
            bar = bars([middle], [percent_each * beyond], name, colours[position])
            hover = f"%{{y:.1f}} % over {edges[-1]:,.0f} {unit}<extra></extra>"
            traces.append({**bar, "width": width, "showlegend": False, "hovertemplate": hover})
            label = f" for {name}" if name else ""
            overflows.append(f"{percent_each * beyond:.1f} %{label}")
    labels: list[dict[str, Any]] = []
    if overflows:
        tallest = max(trace["y"][0] for trace in traces if trace["type"] == "bar")
        place = {"x": edges[-1] + overflow_width, "y": tallest, "yanchor": "bottom"}
        labels.append({**place, "text": f"&gt;{edges[-1]:,.0f}", "showarrow": False})
        limit = f"{edges[-1]:,.0f} {unit}"
        note = f"The bar at the right holds all that are over {limit}: {listed(overflows)}. {note}"
    x_title = f"{quantity} ({unit})"
    y_title = f"Share of {counted} (%)"
    return figure(title, traces, x_title, y_title, note=note, barmode="overlay", annotations=labels)


def quantiles(values: pl.Expr) -> list[pl.Expr]:
    """The columns that `median_and_band` draws."""
    return [
        values.quantile(0.1).alias("low"),
        values.median().alias("median"),
        values.quantile(0.9).alias("high"),
    ]


def median_and_band(rows: pl.DataFrame, x: str, name: str, colour: str) -> list[Trace]:
    """The median against the column `x`, in a band that holds the middle 80 %."""
    return [
        band(rows[x], rows["low"], rows["high"], name, colour),
        line(rows[x], rows["median"], name, colour),
    ]
