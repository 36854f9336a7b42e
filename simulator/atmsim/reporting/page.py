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
from atmsim.evaluation.leaderboard_tables import P_LEGEND, SKILL_LEGEND, boards
from atmsim.plots import Figure
from atmsim.reporting.material import Material
from atmsim.reporting.radar import radar
from atmsim.reporting.traffic_figures import traffic_figures
from atmsim.tasks import TASKS


def sections(material: Material) -> dict[str, list[Figure]]:
    """The figures under each heading of the page."""
    found = {"Traffic": list(traffic_figures(material))}
    for name, task in TASKS.items():
        found[task.title] = list(task.figures(name, material).all_figures())
    return {title: figures for title, figures in found.items() if figures}


def write_dataset_page(material: Material, out: Path) -> None:
    manifest, scores = material.manifest, material.scores
    figures, replay = sections(material), radar(material)
    if "replayed" in manifest and material.flights.is_empty() and not material.scenario.encounters:
        material.notes.append(
            f"No traffic is shown, because the dataset that was replayed ({manifest['replayed']}) "
            "has been moved or replaced."
        )
    elif material.flights.is_empty() and not material.scenario.encounters:
        material.notes.append(
            "There is no replay, because the flights and their tracks are not in this folder."
        )
    facts = {
        "What": material.scenario.description,
        "Extent": formatting.extent(manifest),
    } | formatting.traffic(manifest)
    leaderboards = {"": scores.get("leaderboard", []), **scores.get("shifts", {})}
    write_page(
        out,
        manifest["name"],
        facts,
        figures,
        boards={shift: boards(rows) for shift, rows in leaderboards.items()},
        legend=f"{SKILL_LEGEND} {P_LEGEND}",
        colour=material.colour,
        notes=[*material.notes, *formatting.remarks(scores)],
        replay=replay,
    )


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
    **rest: Any,
) -> None:
    environment = Environment(
        loader=PackageLoader("atmsim.reporting", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # Read by its path, because importing Plotly would cost more than writing the page.
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    page = environment.get_template("page.html").render(
        {"tables": {}, "boards": {}, "notes": [], "replay": None} | rest,
        title=title,
        facts=facts,
        sections=figures,
        figures=[
            {"data": each.data, "layout": each.layout} for own in figures.values() for each in own
        ],
        plotly=Markup(plotly.read_text(encoding="utf-8")),
        asset=lambda name: Markup(
            (files("atmsim.reporting") / "assets" / name).read_text(encoding="utf-8")
        ),
    )
    write_atomically(out, page.encode(errors="replace"))
