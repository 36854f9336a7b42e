"""`atmsim report`: one offline page about a dataset; and its figures, for notebooks and papers."""

from os import PathLike
from pathlib import Path
from typing import Any

from atmsim.datasets.folder import REPORT
from atmsim.errors import InputError
from atmsim.progress import report_stage
from atmsim.reporting.material import Material
from atmsim.runs.command import command
from atmsim.runs.result import Result


@command
def report(folder: str | PathLike[str], *, out: str | PathLike[str] | None = None) -> Path:
    """Write the folder's `report.html`, or the file `out`."""
    from atmsim.reporting.page import write_dataset_page

    page = Path(folder, REPORT) if out is None else Path(out)
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {page}: a report's name should end in .html")
    write_dataset_page(Material(Path(folder)), page)
    return page


def with_report(result: Result) -> Result:
    report_stage("Writing the report", 0)
    report(result.folder)
    return result


@command
def figures(folder: str | PathLike[str]) -> dict[str, Any]:
    """The report's figures as Plotly figures, by "section: title"."""
    from plotly.graph_objects import Figure

    from atmsim.reporting.page import sections

    return {
        f"{section}: {each.title}": Figure(each.data, each.layout)
        for section, own in sections(Material(Path(folder))).items()
        for each in own
    }
