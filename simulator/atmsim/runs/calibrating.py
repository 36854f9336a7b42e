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

from atmsim import formatting
from atmsim.calibration.arrival_log import approach_reports
from atmsim.calibration.comparison import arrival_statistics, landings
from atmsim.datasets.parts import write_atomically
from atmsim.datasets.replay import Dataset
from atmsim.errors import InputError
from atmsim.progress import Listener, report_stage
from atmsim.runs.command import command
from atmsim.runs.options import cut_seconds
from atmsim.runs.sources import Runs
from atmsim.scenario import load_scenario

_FLIGHTS_TO_COMPARE, _MOST_DAYS, _FLIGHTS_WITH_TRACKS = 20_000, 30, 300
_PREFACE = """\
# A twin from `atmsim calibrate`. Not for navigation. Its holds, and routes that are named
# "constructed", are made up to take as long as the real ones. Other routes follow a real track.
"""


@dataclass(frozen=True)
class Calibration:
    scenario: Path
    report: Path | None
    description: str
    figures: dict[str, dict[str, Any]]
    """Of the real arrivals, and of some of the twin's own days."""


@command
def calibrate(
    dataset: str | PathLike[str],
    *,
    out: str | PathLike[str],
    airport: str | None = None,
    runways: Mapping[str, Sequence[float]] | None = None,
    test_from: str | datetime | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: Listener | None = None,
) -> Calibration:
    """Write a scenario that behaves as the dataset's airport does.

    Args:
        airport: Its code or position, if the dataset does not say.
        runways: By name, a threshold's latitude and longitude, the true heading, and the elevation
            in feet. They add to the listed ones, or replace them.
        test_from: Use only the flights that land before this time.
        report: Also write `NAME.report.html` beside `out`.
    """
    from atmsim.calibration.survey import survey_airport
    from atmsim.calibration.twin import fit_twin

    file = Path(out)
    page = file.with_suffix(".report.html") if report and file.name else None
    if file.suffix not in (".yaml", ".yml") or file.is_dir():
        raise InputError(f"--out {file}: should name a file that ends in .yaml")
    if file.exists() and not overwrite:
        raise InputError(f"{file}: exists; choose another name, or add --overwrite")
    source = Dataset(Path(dataset))
    survey = survey_airport(source, airport, runways or {}, cut_seconds(test_from) or math.inf)
    twin = fit_twin(survey, lambda share: report_stage("Fitting", share))
    text = yaml.safe_dump(
        twin.scenario_data(),
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
        width=110,
    )
    write_atomically(file, (_PREFACE + text).encode())

    flights, tracks = _own_days(file)
    logs = {"real": survey.log, "twin": landings(flights)}
    compared = {name: arrival_statistics(log, survey.log) for name, log in logs.items()}
    if page:
        from atmsim.reporting.page import write_page
        from atmsim.reporting.traffic_figures import twin_figures

        reports = {
            name: approach_reports(rows, logs[name].head(_FLIGHTS_WITH_TRACKS), survey.frame)
            for name, rows in (("real", source.scan("tracks")), ("twin", tracks.lazy()))
        }
        plots, table = list(twin_figures(logs, reports)), formatting.by_column(compared)
        title = "Real against simulated"
        write_page(
            page,
            file.stem,
            {"What": survey.description},
            {title: plots},
            tables={"In figures": table},
        )
    return Calibration(file, page, survey.description, compared)


def _own_days(file: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The flights of some days, and the tracks of the first few."""
    runs = Runs(load_scenario(file), [{}] * _MOST_DAYS)
    flights, tracks = list[pl.DataFrame](), list[pl.DataFrame]()
    while (
        len(flights) < _MOST_DAYS
        and (count := sum(len(each) for each in flights)) < _FLIGHTS_TO_COMPARE
    ):
        report_stage("Flying the twin", max(count / _FLIGHTS_TO_COMPARE, len(flights) / _MOST_DAYS))
        feed, tables = runs.feed(len(flights)), ["tracks"] * (count < _FLIGHTS_WITH_TRACKS)
        for each in feed.slices(tables, with_flights=False, is_live=False):
            tracks += each.tables.values()
        flights.append(feed.whole("flights"))
    return pl.concat(flights), pl.concat(tracks)
