"""`atmsim report`: one offline page about a dataset; and its figures, for notebooks and papers."""

from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.folder import REPORT
from atmsim.datasets.results import StoredResults
from atmsim.errors import InputError
from atmsim.progress import report_stage
from atmsim.runs.command import command
from atmsim.runs.comparison import Comparison
from atmsim.runs.outputs import file_destination
from atmsim.runs.result import Result


@command
def report(
    folder: str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    flight: str | None = None,
) -> Path:
    """Write the folder's `report.html` anew, or write the file `out`. Return the page's path.

    Args:
        overwrite: Replace `out` if it exists.
        flight: A callsign or `flight_id`. The replay opens on it, and covers the time around it.
    """
    from atmsim.reporting.pages import write_report

    own_page = Path(folder, REPORT)
    page = own_page if out is None else Path(out)
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {page}: a report's name should end in .html")
    file_destination(page, overwrite or page.resolve() == own_page.resolve())
    write_report(StoredResults(Path(folder)), page, flight)
    return page


def add_report(result: Result | Comparison) -> None:
    """Write `report.html` into the folder that a command has just written."""
    report_stage("Writing the report")
    report(result.folder)


@command
def figures(folder: str | PathLike[str]) -> dict[str, Any]:
    """The report's figures as Plotly figures, by "section: title".

    >>> from atmsim import run
    >>> folder = run("eastflow", duration="1h", predictors="none", report=False).folder
    >>> figures(folder)["Traffic: Tracks"].layout.xaxis.title.text
    'East (NM)'
    """
    from plotly.graph_objects import Figure

    from atmsim.reporting.pages import sections_with_figures

    found = {}
    for section in sections_with_figures(StoredResults(Path(folder))):
        for figure in section.figures():
            layout = figure.layout | {"meta": {"note": figure.note}}
            found[f"{section.title}: {figure.title}"] = Figure(figure.data, layout)
    return found
