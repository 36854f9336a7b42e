"""What plug-in controllers did, and which conflict detector served them best."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from atmsim.metric_glossary import describe_metric
from atmsim.plots import GREY, TRAFFIC_COLOURS, Figure, bars, figure, markers, with_whiskers
from atmsim.reporting.metric_text import ScoreFormat, listed, metric_name_cell
from atmsim.reporting.parts import Cell, Finding, Part, Section, Table, Text
from atmsim.reporting.report_data import ReportData

_IN_A_FINDING = ("separation_losses", "clearances_per_flight", "extra_time_share")
_OF_A_DETECTOR = (
    "separation_losses",
    "losses_over_leader",
    "needless_clearances",
    "clearances_per_flight",
    "extra_time_share",
)


def control_section(data: ReportData) -> Section:
    """It is empty unless a plug-in controller flew."""
    parts: list[Part] = []
    control = data.manifest.get("control")
    if control:
        if "metrics" in control:  # A controller of the landing sequence has none.
            parts += _outcomes(control)
        parts.append(_decisions_table(control["controllers"]))
        parts += _clearance_figures(data)
    if data.scores.get("detectors"):
        parts += [_detectors_table(data), _detectors_figure(data)]
    return Section("Control", parts)


def control_findings(data: ReportData) -> Iterator[Finding]:
    """The main outcomes, for the top of the page."""
    control = data.manifest.get("control")
    if control and "metrics" in control:
        names = listed(record["controller"] for record in control["controllers"])
        yield Finding("Control", names, _outcome_sentences(control["metrics"]))
    ranked = [row for row in data.scores.get("detectors", ()) if row["rank"]]
    if ranked:
        name = ranked[0]["detector"]
        sentences = _outcome_sentences(ranked[0]["metrics"])
        tied = [row["detector"] for row in ranked[1:] if row["rank"] == ranked[0]["rank"]]
        if tied:
            sentences.append(f"It ties with {listed(tied)}.")
        yield Finding("Best detector for the controller", name, sentences, data.colour(name))


def _form_of(name: str, estimate: Mapping[str, Any]) -> ScoreFormat:
    """A score near 0 gets no more digits than its interval calls for."""
    values = [estimate[key] for key in ("value", "low", "high")]
    is_a_count = name == "separation_losses"
    return ScoreFormat(describe_metric("control", name), values[:1] if is_a_count else values)


def _outcome_sentences(metrics: Mapping[str, Any]) -> list[str]:
    sentences = []
    for name in _IN_A_FINDING:
        value = metrics[name]["value"]
        if value is not None:
            form = _form_of(name, metrics[name])
            sentences.append(f"{form.metric.title}: {form.value(value)}.")
    return sentences


def _outcomes(control: Mapping[str, Any]) -> Iterator[Part]:
    """A card for each metric."""
    yield Text(f"Means are over the {control['flights']:,} flights under control. Lower is better.")
    for name, estimate in control["metrics"].items():
        if estimate["value"] is None:
            continue
        form = _form_of(name, estimate)
        interval = form.interval(estimate["low"], estimate["high"])
        sentences = [f"95 % interval: {interval}"] if interval else []
        yield Finding(form.metric.title, form.value(estimate["value"]), sentences)


def _decisions_table(controllers: Sequence[Mapping[str, Any]]) -> Table:
    rows = []
    for record in controllers:
        reasons = [f"{count:,} {why}" for why, count in record["rejected"].items() if count]
        rejected = Cell(f"{sum(record['rejected'].values()):,}", ", ".join(reasons))
        if "new_orders" in record:
            given = Cell(f"{record['new_orders']:,}", "new landing orders")
        else:
            given = Cell(f"{record['clearances']:,}", "clearances")
        rows.append([record["controller"], given, rejected])
    return Table("Decisions", ["Controller", "Given", "Rejected"], rows)


def _clearance_figures(data: ReportData) -> Iterator[Figure]:
    given = data.table("interventions").select("flight_id", "kind").collect()
    if given.is_empty():
        return
    colour = TRAFFIC_COLOURS["arrival"]
    by_kind = given.group_by("kind").len().sort("len", "kind")
    trace = bars(by_kind["len"], by_kind["kind"], "", colour, "h")
    yield figure("Clearances by kind", [trace], "Clearances", "")

    flights = np.bincount(given.group_by("flight_id").len()["len"])
    flights[0] = max(len(data.flights) - flights.sum(), 0)
    trace = bars(np.arange(len(flights)), flights, "", colour)
    yield figure("Clearances to each flight", [trace], "Clearances", "Flights")

    times = data.table("interventions").join(data.flights.lazy(), on="flight_id")
    minutes = (pl.col("timestamp") - pl.col("start_time")).dt.total_minutes()
    by_minute = times.group_by(minute=minutes).len().sort("minute").collect()
    if len(by_minute):
        trace = bars(by_minute["minute"], by_minute["len"], "", colour)
        axis = "Time since the flight appeared (min)"
        yield figure("When clearances are given", [trace], axis, "Clearances")


def _detectors_table(data: ReportData) -> Table:
    detectors = data.scores["detectors"]
    head = [Cell("Detector")]
    rows = []
    for row in detectors:
        place = f"rank {row['rank']}" if row["rank"] else "not ranked"
        rows.append([Cell(row["detector"], place, colour=data.colour(row["detector"]))])
    for name in _OF_A_DETECTOR:
        estimates = [row["metrics"][name] for row in detectors]
        form = ScoreFormat(describe_metric("control", name), [each["value"] for each in estimates])
        head.append(metric_name_cell(form.metric))
        for cells, estimate in zip(rows, estimates, strict=True):
            interval = form.interval(estimate["low"], estimate["high"])
            cells.append(Cell(form.value(estimate["value"]), interval))
    introduction = (
        "The same runs were flown under control on each detector's alerts. The fewest losses of "
        "separation rank first, and then the fewest needless clearances, which go to flights that "
        "would have lost separation with nobody."
    )
    note = "Small figures are 95 % intervals."
    return Table("Detectors under control", head, rows, introduction, note)


def _detectors_figure(data: ReportData) -> Figure:
    traces = []
    unranked_symbols = ["square", "diamond"]
    for row in data.scores["detectors"]:
        name = row["detector"]
        colour = data.colour(name)
        symbol = unranked_symbols.pop() if colour == GREY else "circle"
        x = row["metrics"]["needless_clearances"]
        y = row["metrics"]["separation_losses"]
        values = np.array([[x["value"]], [y["value"]]], float)
        trace = markers(values[0], values[1], name, colour, symbol=symbol)
        trace = with_whiskers(trace, [x["low"]], [x["high"]], "x")
        traces.append(with_whiskers(trace, [y["low"]], [y["high"]]))
    return figure(
        "Losses against needless clearances",
        traces,
        "Needless clearances",
        "Losses of separation",
        "half",
        note="The lower left is best. Lines are 95 % intervals.",
    )
