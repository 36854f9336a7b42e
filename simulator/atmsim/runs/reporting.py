"""`atmsim report`: one offline page about a dataset; and its figures, for notebooks and papers."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.folder import REPORT
from atmsim.errors import InputError
from atmsim.reporting.material import Material
from atmsim.runs.recording import Progress
from atmsim.runs.result import Result


def report(folder: str | PathLike[str], *, out: str | PathLike[str] | None = None) -> Path:
    """Write the folder's `report.html`, or the file `out`."""
    from atmsim.reporting.page import write_dataset_page

    page = Path(folder, REPORT) if out is None else Path(out)
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {page}: a report's name should end in .html")
    with _reading(folder) as material:
        write_dataset_page(material, page)
    return page


def with_report(result: Result, progress: Progress | None) -> Result:
    if progress:
        progress("Writing the report", 0, {})
    report(result.folder)
    return result


def figures(folder: str | PathLike[str]) -> dict[str, Any]:
    """The report's figures as Plotly figures, by "section: title"."""
    from plotly.graph_objects import Figure

    from atmsim.reporting.page import sections

    with _reading(folder) as material:
        return {
            f"{section}: {each.title}": Figure(each.data, each.layout)
            for section, own in sections(material).items()
            for each in own
        }


@contextmanager
def _reading(folder: str | PathLike[str]) -> Iterator[Material]:
    try:
        yield Material(Path(folder))
    except pl.exceptions.ComputeError as error:
        raise InputError(f"{folder}: has a damaged table: {error}") from None
