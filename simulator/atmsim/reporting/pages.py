"""The page of a folder of results: which sections it has, and in which order."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from atmsim.comparisons.wording import extent
from atmsim.datasets.results import StoredResults
from atmsim.errors import InputError
from atmsim.reporting.comparison.sections import comparison_sections
from atmsim.reporting.page import write_page
from atmsim.reporting.parts import Section
from atmsim.reporting.replay.contents import replay_of
from atmsim.reporting.report_data import ReportData
from atmsim.reporting.sections.control import control_section
from atmsim.reporting.sections.fuel import fuel_section
from atmsim.reporting.sections.leaderboard import leaderboard_section
from atmsim.reporting.sections.learning_curves import learning_curve_section
from atmsim.reporting.sections.study import study_sections
from atmsim.reporting.sections.suite import suite_sections
from atmsim.reporting.sections.summary import summary_section
from atmsim.reporting.sections.terms import terms_section
from atmsim.reporting.sections.traffic import traffic_section
from atmsim.suite.tables import title as suite_title
from atmsim.tasks import TASKS


def write_report(stored: StoredResults, out: Path, flight: str | None = None) -> None:
    """Write the page that suits the folder. Its replay opens on `flight`, if that is given."""
    if flight is not None and (stored.scores.keys() & {"study", "suite"} or stored.comparison):
        raise InputError(f"--flight can have no effect: the page of {stored.folder} has no replay")
    if "study" in stored.scores:
        sections = study_sections(stored.manifest, stored.scores)
        write_page(out, stored.manifest["name"], stored.scores["study"]["title"], sections)
    elif "suite" in stored.scores:
        sections = suite_sections(stored.manifest, stored.scores)
        write_page(out, stored.manifest["name"], suite_title(stored.scores), sections)
    elif stored.comparison:
        sections = comparison_sections(stored.comparison)
        write_page(out, stored.manifest["name"], extent(stored.comparison), sections)
    else:
        _write_dataset_page(ReportData(stored), out, flight)


def sections_with_figures(stored: StoredResults) -> list[Section]:
    """Those of the folder's page that may hold figures."""
    if "study" in stored.scores:
        return study_sections(stored.manifest, stored.scores)
    if "suite" in stored.scores:
        return suite_sections(stored.manifest, stored.scores)
    if stored.comparison:
        return comparison_sections(stored.comparison)
    data = ReportData(stored)
    return [*_outcome_sections(data), *_detail_sections(data)]


def _write_dataset_page(data: ReportData, out: Path, flight: str | None) -> None:
    """The answers come first, then the replay, and then the figures that explain them."""
    # Both halves spend their time in Polars and NumPy, which let them run side by side.
    with ThreadPoolExecutor(1) as pool:
        pending_replay = pool.submit(replay_of, data, flight)
        outcomes = [leaderboard_section(data), *_outcome_sections(data)]
        details = [*_detail_sections(data), terms_section(data)]
    replay = pending_replay.result()
    if data.flights.is_empty() and not data.scenario.encounters:
        data.notes.append(_why_no_traffic(data.manifest))
    sections = [summary_section(data), *outcomes]
    write_page(out, data.manifest["name"], data.description, sections, replay, details)


def _outcome_sections(data: ReportData) -> list[Section]:
    return [learning_curve_section(data), control_section(data)]


def _detail_sections(data: ReportData) -> list[Section]:
    of_tasks = [
        Section(task.title, list(task.figures(name, data).all_figures()))
        for name, task in TASKS.items()
    ]
    return [*of_tasks, traffic_section(data), fuel_section(data)]


def _why_no_traffic(manifest: Mapping[str, Any]) -> str:
    if "replayed" in manifest:
        return (
            f"No traffic is shown, because the dataset that was replayed ({manifest['replayed']}) "
            "has been moved or replaced."
        )
    return "There is no replay, because the flights and their tracks are not in this folder."
