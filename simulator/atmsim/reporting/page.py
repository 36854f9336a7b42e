"""Put the tables, the radar and the figures into one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from atmsim import formatting
from atmsim.datasets.files import write_atomically
from atmsim.evaluation.curve_tables import curve_tables
from atmsim.evaluation.leaderboard_tables import P_LEGEND, SKILL_LEGEND, boards
from atmsim.plots import Figure
from atmsim.reporting.curve_figures import learning_curve_figures
from atmsim.reporting.radar import radar
from atmsim.reporting.report_data import ReportData
from atmsim.reporting.traffic_figures import traffic_figures
from atmsim.tasks import TASKS


def figures_by_section(data: ReportData) -> dict[str, list[Figure]]:
    """The figures under each heading of the page."""
    found = {
        "Learning curves": list(learning_curve_figures(data)),
        "Traffic": list(traffic_figures(data)),
    }
    for name, task in TASKS.items():
        found[task.title] = list(task.figures(name, data).all_figures())
    return {title: figures for title, figures in found.items() if figures}


def write_dataset_page(data: ReportData, out: Path) -> None:
    """Write the report of a folder: its facts, leaderboards, radar replay and figures."""
    manifest = data.manifest
    scores = data.scores
    figures = figures_by_section(data)
    replay = radar(data)
    if data.flights.is_empty() and not data.scenario.encounters:
        data.notes.append(_why_no_traffic(manifest))
    facts = {"What": data.description, "Extent": formatting.extent(manifest)}
    facts |= formatting.traffic(manifest)
    leaderboards = {"": scores.get("leaderboard", []), **scores.get("shifts", {})}
    write_page(
        out,
        manifest["name"],
        facts,
        figures,
        boards={shift: boards(rows) for shift, rows in leaderboards.items()},
        legend=f"{SKILL_LEGEND} {P_LEGEND}",
        tables=curve_tables(scores) | formatting.detector_tables(scores),
        colour=data.colour,
        notes=[*data.notes, *formatting.remarks(scores)],
        replay=replay,
    )


def _why_no_traffic(manifest: Mapping[str, Any]) -> str:
    if "replayed" in manifest:
        return (
            f"No traffic is shown, because the dataset that was replayed ({manifest['replayed']}) "
            "has been moved or replaced."
        )
    return "There is no replay, because the flights and their tracks are not in this folder."


def write_study_page(name: str, scores: Mapping[str, Any], out: Path) -> None:
    """The page of a study, which has a table for each case and no traffic."""
    facts = {"What": scores["study"]["title"], "The paper": scores["study"]["paper"]}
    notes = list(formatting.remarks(scores))
    write_page(out, name, facts, {}, tables=formatting.study_tables(scores), notes=notes)


def write_page(
    out: Path,
    title: str,
    facts: Mapping[str, str],
    figures: Mapping[str, Sequence[Figure]],
    **optional_parts: Any,
) -> None:
    """Fill in `assets/page.html`. `optional_parts` are that template's other variables."""
    environment = Environment(
        loader=PackageLoader("atmsim.reporting", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    plots = []
    for section in figures.values():
        plots += [{"data": figure.data, "layout": figure.layout} for figure in section]
    absent_parts: dict[str, Any] = {"tables": {}, "boards": {}, "notes": [], "replay": None}
    page = environment.get_template("page.html").render(
        absent_parts | optional_parts,
        title=title,
        facts=facts,
        sections=figures,
        figures=plots,
        plotly=_plotly_script(),
        asset=_read_asset,
    )
    write_atomically(out, page.encode(errors="replace"))


def _plotly_script() -> Markup:
    """It is read by its path, because importing Plotly would cost more than writing the page."""
    path = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    return Markup(Path(str(path)).read_text(encoding="utf-8"))


def _read_asset(name: str) -> Markup:
    path = files("atmsim.reporting") / "assets" / name
    return Markup(path.read_text(encoding="utf-8"))
