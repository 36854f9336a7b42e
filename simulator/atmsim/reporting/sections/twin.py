"""A twin beside its real airport: tracks, and figures with a guide to what is close."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from atmsim.metric_glossary import describe_metric
from atmsim.plots import Figure
from atmsim.reporting.arrival_figures import (
    approach_times,
    approach_times_against_traffic,
    landing_gaps,
)
from atmsim.reporting.metric_text import ScoreFormat, listed
from atmsim.reporting.parts import Cell, Facts, Finding, Part, Section, Table
from atmsim.reporting.track_figures import SOURCE_COLOURS, map_figure, profiles, track_trace


class _Tolerance(NamedTuple):
    """How far a twin's figure may be from the real one, and still be called close."""

    amount: float
    share_of: str | None = None
    """If given, the amount is a share of this figure of the real arrivals."""


# These are rules of thumb, which the page says.
_TOLERANCES = {
    "flight_time_mean_s": _Tolerance(0.05, "flight_time_mean_s"),
    "flight_time_sd_s": _Tolerance(0.15, "flight_time_sd_s"),
    "wasserstein_s": _Tolerance(0.05, "flight_time_mean_s"),
    "correlation_with_inside": _Tolerance(0.1),
    "shortest_tenth_of_gaps_s": _Tolerance(0.1, "shortest_tenth_of_gaps_s"),
    "median_gap_s": _Tolerance(0.1, "median_gap_s"),
    "share_of_gaps_under_100_s": _Tolerance(0.05),
    "gap_wasserstein_s": _Tolerance(15),
}
_GUIDE = (
    "What counts as close is a rule of thumb, not a test: 5 % of the mean approach time, 15 % of "
    "its standard deviation, 10 % of a gap, 15 s between the gaps' distributions, 5 points of a "
    "share, and 0.1 of a correlation. A few hundred arrivals can differ that much by chance."
)


def twin_sections(
    statistics: Mapping[str, Mapping[str, Any]],
    logs: Mapping[str, pl.DataFrame],
    reports: Mapping[str, pl.DataFrame],
) -> list[Section]:
    """Each argument has the `real` arrivals and the `twin`'s; `reports` has those of a sample."""
    real = statistics["real"]
    twin = statistics["twin"]
    compared = [name for name in _TOLERANCES if None not in (real[name], twin[name])]
    far = [name for name in compared if abs(twin[name] - real[name]) > _allowed(name, real)]
    facts = {
        "Kind": "A twin: a scenario that was fitted to an airport's arrivals, and then flown",
        "Real": f"{len(logs['real']):,} arrivals, which are those that it was fitted to",
        "Twin": f"{len(logs['twin']):,} simulated arrivals, on days of its own",
        "Approach time": "From entry, which is where the data says an approach begins, to landing",
        "Inside": "Between entry and landing",
    }
    summary: list[Part] = [_finding(compared, far), Facts("What was run", facts)]
    summary.append(_table(compared, far, real, twin))
    times = [approach_times(logs), landing_gaps(logs), approach_times_against_traffic(logs)]
    return [
        Section("Summary", summary),
        Section("Tracks", list(_track_figures(logs, reports))),
        Section("Times", times),
    ]


def _allowed(name: str, real: Mapping[str, Any]) -> float:
    tolerance = _TOLERANCES[name]
    return tolerance.amount * float(real[tolerance.share_of] if tolerance.share_of else 1)


def _finding(compared: list[str], far: list[str]) -> Finding:
    answer = f"{len(compared) - len(far)} of {len(compared)} figures are close"
    titles = [describe_metric("twin", name).title.lower() for name in far]
    sentences = [f"Not close: {listed(titles)}."] if far else []
    return Finding("The twin against the real airport", answer, sentences)


def _table(
    compared: list[str], far: list[str], real: Mapping[str, Any], twin: Mapping[str, Any]
) -> Table:
    rows: list[list[Cell | str]] = []
    for name in compared:
        metric = describe_metric("twin", name)
        form = ScoreFormat(metric, [real[name], twin[name]])
        limit = _allowed(name, real)
        allowed = ScoreFormat(metric, [limit]).difference(limit).replace("+", "±")
        is_distance = metric.better is not None  # That of the real arrivals is 0 by definition.
        verdict = Cell("no", allowed, "bad") if name in far else Cell("yes", allowed, "good")
        rows.append(
            [
                Cell(metric.title, metric.meaning),
                "" if is_distance else form.value(real[name]),
                form.value(twin[name]),
                verdict,
            ]
        )
    head = [Cell("Figure"), Cell("Real"), Cell("Twin"), Cell("Close?", "if within")]
    return Table("In figures", head, rows, note=_GUIDE)


def _track_figures(
    logs: Mapping[str, pl.DataFrame], reports: Mapping[str, pl.DataFrame]
) -> Iterator[Figure]:
    """Two maps in one frame, and the profiles if the real arrivals have tracks."""
    both = pl.concat(rows.select("x_m", "y_m") for rows in reports.values())
    samples = {}
    for (name, rows), colour in zip(reports.items(), SOURCE_COLOURS, strict=True):
        if rows.is_empty():
            continue
        count = rows["flight_id"].n_unique()
        samples[name] = (
            f"{'all' if count == len(logs[name]) else 'the first'} {count:,} {name} arrivals"
        )
        trace = track_trace(rows.sort("flight_id", "timestamp"), "", colour, len(both))
        what = "tracks" if trace["mode"] == "lines" else "entries"
        note = f"These are {samples[name]}. Both maps have the same scale."
        yield map_figure(f"{name.capitalize()} {what}", [trace], both, "half", note)
    yield from profiles(reports, f"They are of {listed(samples.values())}.", "half")
