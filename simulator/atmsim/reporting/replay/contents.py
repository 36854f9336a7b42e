"""Gather all that the replay's markup and scripts need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

import polars as pl

from atmsim.api import PHASES
from atmsim.errors import InputError
from atmsim.reporting.replay import control
from atmsim.reporting.replay.chart import chart, storms
from atmsim.reporting.replay.packing import MISSING, UNIT_M, packed
from atmsim.reporting.replay.stretch import (
    FLIGHT_NAME,
    Focus,
    busiest_moment,
    start_of_flight,
    stretch_around,
    thinned_tracks,
    what_is_left_out,
)
from atmsim.reporting.report_data import ReportData
from atmsim.tasks import TASKS
from atmsim.tasks.conflict.metrics import ALERT_AT
from atmsim.tasks.replay import Moment, Stretch, TaskReplay, holds_and_go_arounds
from atmsim.units import DAY

_MOST_FLIGHTS_LEFT_OUT = 50_000


class Link(NamedTuple):
    """A `Moment` as the page lists it."""

    address: str
    names: str
    time: str
    text: str
    verdict: str


class LinkList(NamedTuple):
    """The links under one heading. A predictor's list has its colour."""

    title: str
    links: list[Link]
    colour: str | None = None


@dataclass(frozen=True)
class Replay:
    """The replay of one page."""

    data: dict[str, Any]
    """What the scripts read, as JSON."""
    worst_errors: list[LinkList]
    events: list[LinkList]
    shows: set[str]
    """For the key: its kinds of flight, and the names of its tables that have rows."""
    notes: list[str]
    """Sentences about what it samples or leaves out."""


def replay_of(data: ReportData, flight: str | None = None) -> Replay | None:
    """None if no flight has a track. It opens on `flight`, or else on the busiest moment."""
    has_positions = data.manifest.get("import", {}).get("kind", "tracks") == "tracks"
    replay = None
    if has_positions:
        focus = busiest_moment(data) if flight is None else start_of_flight(data, flight)
        replay = _replay_around(data, focus) if focus else None
    if replay is None and flight is not None:
        raise InputError(f"--flight can have no effect: {data.folder} has no tracks to replay")
    return replay


def _replay_around(data: ReportData, focus: Focus) -> Replay | None:
    stretch = stretch_around(data, focus)
    tracks = thinned_tracks(data, stretch)
    if tracks.is_empty():
        return None
    cleared = control.clearances(data, stretch)
    losses = control.losses(data, stretch)
    tables = {
        "flights": _flights(stretch),
        "left_out": _flights_left_out(data, stretch),
        "tracks": tracks.with_columns(pl.col("altitude") / 100),
        "clearances": cleared,
        "losses": losses,
        "storms": storms(data, stretch),
    }
    notes = what_is_left_out(data, stretch)
    predictors = []
    worst_errors = []
    for part in _task_replays(data, stretch, tracks):
        tables |= part.shared_tables()
        for name in part.figures.predictors:
            colour = data.colour(name)
            predictor = {"name": name, "task": part.figures.task, "colour": colour}
            predictors.append(predictor | {"answers": packed(part.answers(name))})
            links = _links(data, stretch, part.worst(name), name)
            worst_errors.append(LinkList(name, links, colour))
        notes += part.notes

    for_scripts = _settings(data, stretch) | {
        "opens_s": focus.time_s - stretch.first_s,
        "opening_flight": focus.flight_id,
        "chart": chart(data, stretch),
        "tables": {name: packed(rows) for name, rows in tables.items()},
        "predictors": predictors,
    }
    events = _events(data, stretch, cleared, losses)
    shows = {*stretch.flights["kind"], *(name for name, rows in tables.items() if len(rows))}
    return Replay(for_scripts, worst_errors, events, shows, notes)


def _task_replays(data: ReportData, stretch: Stretch, tracks: pl.DataFrame) -> Iterator[TaskReplay]:
    if data.table("answers").select("run").head(1).collect().is_empty():
        return
    for name, task in TASKS.items():
        figures = task.figures(name, data)
        if figures.predictors:
            yield task.replay(figures, stretch, tracks)


def _settings(data: ReportData, stretch: Stretch) -> dict[str, Any]:
    first = datetime.fromtimestamp(stretch.first_s, data.zone)
    return {
        "first_local_time": first.replace(tzinfo=None).isoformat(),
        "zone_name": data.zone_name,
        "length_s": stretch.last_s - stretch.first_s,
        "unit_m": UNIT_M,
        "missing": MISSING,
        "phases": PHASES,
        "alert_percent": round(100 * ALERT_AT),
        "tasks": data.scenario.tasks.model_dump(),
    }


def _flights(stretch: Stretch) -> pl.DataFrame:
    flights = stretch.flights
    events = [
        " and ".join(holds_and_go_arounds(each)) or None
        for each in flights.select("holding_s", "go_arounds").to_dicts()
    ]
    return flights.select(
        "name",
        "kind",
        "runway",
        "takeoff_runway",
        "delay_s",
        id="flight_id",
        type="typecode",
        takeoff_s=stretch.seconds("takeoff_time"),
        entry_s=stretch.seconds("entry_time"),
        landing_s=stretch.seconds("landing_time"),
        events=pl.Series(events, dtype=pl.String),
    )


def _flights_left_out(data: ReportData, stretch: Stretch) -> pl.DataFrame:
    """The flights that a search finds although the replay lacks them, the same run's first."""
    others = data.mapped_flights.join(stretch.flights, on="flight_id", how="anti")
    others = others.sort(pl.col("run") != stretch.run, "run", "start_time", "flight_id")
    others = others.head(_MOST_FLIGHTS_LEFT_OUT)
    return others.select(name=FLIGHT_NAME, start_s=stretch.seconds("start_time"))


def _links(
    data: ReportData, stretch: Stretch, moments: Sequence[Moment], predictor: str | None = None
) -> list[Link]:
    """Their addresses are of the form that `assets/replay/address.js` reads and writes."""
    ids = stretch.flights["flight_id"]
    names = stretch.flights["name"]
    is_days_long = stretch.last_s - stretch.first_s > 1.1 * DAY
    form = "%d %b %H:%M" if is_days_long else "%H:%M"
    links = []
    for moment in moments:
        time = datetime.fromtimestamp(stretch.first_s + round(moment.time_s), data.zone)
        state = {"time": f"{time:%Y-%m-%dT%H:%M:%S}", "flight": ids[moment.flight]}
        title = names[moment.flight]
        if moment.other is not None:
            state["other"] = ids[moment.other]
            title += f" and {names[moment.other]}"
        if predictor and moment.verdict:
            state["alerts"] = predictor
        address = "#" + urlencode(state, safe=":")
        links.append(Link(address, title, time.strftime(form), moment.text, moment.verdict))
    return links


def _events(
    data: ReportData, stretch: Stretch, cleared: pl.DataFrame, losses: pl.DataFrame
) -> list[LinkList]:
    interrupted = control.interrupted_arrivals(stretch)
    kinds = (
        ("Losses of separation", len(losses), control.closest_losses(losses, stretch)),
        ("Go-arounds and holds", len(interrupted), control.interruptions(interrupted, cleared)),
    )
    lists = []
    for title, count, moments in kinds:
        if count:
            listed = count if len(moments) == count else f"the worst {len(moments)} of {count:,}"
            lists.append(LinkList(f"{title} ({listed})", _links(data, stretch, moments)))
    return lists
