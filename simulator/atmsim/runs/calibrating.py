"""`atmsim calibrate`: fit a twin to a dataset's arrivals, and compare its traffic with theirs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from atmsim.calibration.arrival_log import approach_spans, reports_between
from atmsim.calibration.comparison import arrival_statistics, landings
from atmsim.datasets.files import write_atomically
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.experiments.sources import Runs
from atmsim.geometry import LocalFrame
from atmsim.progress import Listener, report_stage
from atmsim.runs.command import command
from atmsim.runs.options import parse_test_from
from atmsim.runs.outputs import file_destination
from atmsim.scenario import load_scenario

_FLIGHTS_TO_COMPARE = 20_000
_MOST_DAYS = 30
_FLIGHTS_WITH_TRACKS = 300
_PREFACE = """\
# A twin from `atmsim calibrate`. Not for navigation. Its holds, and routes that are named
# "constructed", are made up to take as long as the real ones. Other routes follow a real track.
"""


@dataclass(frozen=True)
class Calibration:
    """The files of a twin, and its figures beside the real airport's."""

    scenario: Path
    """The scenario file that was written."""
    report: Path | None
    """The page that plots the twin beside the real airport, if one was written."""
    description: str
    """The scenario's description."""
    figures: dict[str, dict[str, Any]]
    """The figures of the real arrivals, and of some of the twin's own days."""


@command
def calibrate(
    dataset: str | PathLike[str],
    *,
    out: str | PathLike[str],
    airport: str | None = None,
    runways: Mapping[str, Sequence[float]] | None = None,
    fixes: Mapping[str, Sequence[float]] | None = None,
    test_from: str | datetime | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: Listener | None = None,
) -> Calibration:
    """Write a scenario that behaves as the dataset's airport does.

    Args:
        airport: The airport's code or position, if the dataset does not say.
        runways: By name, a threshold's latitude and longitude, the true heading, and the elevation
            in feet. They add to the listed ones, or replace them.
        fixes: By name, the latitude and longitude of the entry fixes of a log without positions.
        test_from: Use only the flights that land before this time.
        overwrite: Replace the scenario and its report, if they exist.
        report: Also write `NAME.report.html` beside `out`.
    """
    from atmsim.calibration.survey import survey_airport
    from atmsim.calibration.twin import fit_twin

    file = Path(out)
    if file.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out {file}: should name a file that ends in .yaml")
    file_destination(file, overwrite)
    page = None
    if report:
        page = file.with_suffix(".report.html")
        file_destination(page, overwrite)
    source = Dataset(Path(dataset))
    source.check_has_one_airport()
    until_s = parse_test_from(test_from) or math.inf
    survey = survey_airport(source, airport, runways or {}, fixes or {}, until_s)
    twin = fit_twin(survey, lambda share: report_stage("Fitting", share))
    text = yaml.safe_dump(
        twin.scenario_data(),
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
        width=110,
    )
    write_atomically(file, (_PREFACE + text).encode())

    flights, tracks = _fly_twin(file)
    logs = {"real": survey.log, "twin": landings(flights)}
    compared = {name: arrival_statistics(log, survey.log) for name, log in logs.items()}
    calibration = Calibration(file, page, survey.description, compared)
    if page:
        all_tracks = {"real": source.scan("tracks"), "twin": tracks.lazy()}
        _write_report(page, calibration, logs, all_tracks, survey.frame)
    return calibration


def _write_report(
    page: Path,
    calibration: Calibration,
    logs: Mapping[str, pl.DataFrame],
    tracks: Mapping[str, pl.LazyFrame],
    frame: LocalFrame,
) -> None:
    """`logs` and `tracks` each have the `real` arrivals and the `twin`'s."""
    from atmsim.reporting.page import write_page
    from atmsim.reporting.sections.twin import twin_sections

    reports = {
        name: reports_between(tracks[name], approach_spans(log.head(_FLIGHTS_WITH_TRACKS)), frame)
        for name, log in logs.items()
    }
    sections = twin_sections(calibration.figures, logs, reports)
    write_page(page, calibration.scenario.stem, calibration.description, sections)


def _fly_twin(file: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The flights of some of the twin's own days, and the tracks of the first few."""
    runs = Runs(load_scenario(file), [{}] * _MOST_DAYS)
    flights: list[pl.DataFrame] = []
    tracks: list[pl.DataFrame] = []
    flown = 0
    for day in range(_MOST_DAYS):
        report_stage("Flying the twin", max(flown / _FLIGHTS_TO_COMPARE, day / _MOST_DAYS))
        feed = runs.feed(day)
        landed = sum(each["landing_time"].count() for each in flights)
        tables = ["tracks"] if landed < _FLIGHTS_WITH_TRACKS else []
        for latest in feed.slices(tables, with_flights=False, is_live=False):
            tracks += latest.tables.values()
        flights.append(feed.read_table("flights"))
        flown += len(flights[-1])
        if flown >= _FLIGHTS_TO_COMPARE:
            break
    return pl.concat(flights), pl.concat(tracks)
