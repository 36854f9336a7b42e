"""The top of the page: what was found, what was run, and the traffic in a few lines."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import polars as pl

from atmsim import formatting
from atmsim.reporting.airports import shown_airports
from atmsim.reporting.metric_text import listed
from atmsim.reporting.parts import Facts, Part, Section, Text
from atmsim.reporting.ranking import read_rankings
from atmsim.reporting.report_data import ReportData
from atmsim.reporting.sections.control import control_findings
from atmsim.reporting.sections.findings import ranking_finding

_RECORDINGS = {"tracks": "tracks", "arrivals": "a log of arrivals", "recorder": "recorder frames"}


def summary_section(data: ReportData) -> Section:
    """It comes last in the making, because the other parts add to `data.notes`."""
    rankings = read_rankings(data.scores.get("leaderboard", []), data.records)
    # A controller's lines are left out here, because it has a section of its own.
    manifest = {key: value for key, value in data.manifest.items() if key != "control"}
    parts: list[Part] = [ranking_finding(ranking, data.colour) for ranking in rankings]
    parts += control_findings(data)
    parts.append(Facts("What was run", _what_was_run(data)))
    parts.append(Facts("The traffic", formatting.traffic(manifest)))
    parts += remark_texts(data.scores)
    parts += [Text(note, "muted") for note in data.notes]
    return Section("Summary", parts)


def remark_texts(scores: Mapping[str, Any]) -> Iterator[Text]:
    """The remarks that the command printed. Failures stand out."""
    for remark in formatting.remarks(scores):
        yield Text(remark, "bad" if remark.startswith("FAILED") else "")


def _what_was_run(data: ReportData) -> dict[str, str]:
    facts = {"Kind": _kind(data), "Source": _source(data), "Place": _place(data)}
    controllers = data.manifest.get("control", {}).get("controllers", ())
    facts["Controllers"] = ", ".join(record["controller"] for record in controllers)
    if not data.is_dated:
        return facts | {"Hours": "The recording has no dates, so the times here are made up"}
    facts["Hours"] = _span(data, data.flights.lazy(), "start_time", "end_time")
    if "replayed" in data.manifest or data.flights.is_empty():
        facts["Scored hours"] = _span(data, data.table("answers"), "timestamp", "timestamp")
    return facts | {"Time zone": f"All times on this page are in {data.zone_name}"}


def _kind(data: ReportData) -> str:
    if "shifts" in data.scores:  # Only `bench` writes that key.
        part = "validation" if data.scores.get("split") == "validation" else "test"
        return f"A benchmark: each predictor was scored on the same {part} traffic"
    if not data.records:
        return "A dataset: no predictor was scored"
    if "replayed" in data.manifest:
        return "A run: predictors were scored as a stored dataset was replayed"
    return "A run: predictors were scored as the traffic flew"


def _source(data: ReportData) -> str:
    imported = data.manifest.get("import")
    if not imported:
        return f"Simulated: {formatting.extent(data.manifest)}"
    files = imported["files"]
    origin = files[0]["name"] if len(files) == 1 else f"{len(files):,} files"
    return f"Recorded: {_RECORDINGS.get(imported['kind'], imported['kind'])}, from {origin}"


def _place(data: ReportData) -> str:
    imported = data.manifest.get("import", {})
    if imported.get("airport"):
        return listed(imported.get("airports") or [imported["airport"]])
    if imported.get("kind", "tracks") != "tracks":
        return "The recording names no airport"
    if data.scenario.encounters:
        return ""
    if data.shown_run is not None and len(data.manifest["runs"]) > 1:
        return "Another made-up airport in each run"
    north = f"{abs(data.frame.latitude):.2f}° {'S' if data.frame.latitude < 0 else 'N'}"
    east = f"{abs(data.frame.longitude):.2f}° {'W' if data.frame.longitude < 0 else 'E'}"
    if imported:
        return f"Around {north}, {east}; the import named no airport"
    airports = []
    for airport in shown_airports(data):
        runways = listed(runway.name for runway in airport.runways)
        airports.append(f"{airport.name or 'An unlisted airport'}, with runways {runways}")
    return f"{'; '.join(airports) or 'Airspace with no airport'} ({north}, {east})"


def _span(data: ReportData, rows: pl.LazyFrame, first_column: str, last_column: str) -> str:
    ends = rows.select(first=pl.col(first_column).min(), last=pl.col(last_column).max())
    first, last = ends.collect().row(0)
    if first is None or last is None:
        return ""
    first = first.astimezone(data.zone)
    last = last.astimezone(data.zone)
    end = f"{last:%H:%M}" if last.date() == first.date() else _clock(last)
    return f"{_clock(first)} to {end}"


def _clock(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M}"
