"""The dataset card: a README that describes a dataset to someone who did not make it."""

import re
from collections.abc import Mapping
from typing import Any

from atmsim.datasets.glossary import about
from atmsim.datasets.splits import Division


def dataset_card(manifest: Mapping[str, Any]) -> str:
    """The card's Markdown text."""
    paragraphs = [
        f"# {_as_text(manifest['name'])}",
        _as_text(manifest["scenario"]["description"]),
        _recorded_origin(manifest) if "import" in manifest else _simulated_origin(manifest),
    ]
    if "split" in manifest:
        division = Division.model_validate(manifest["split"])
        paragraphs.append(division.describe())
        paragraphs += map(_as_text, division.caveats)
    paragraphs.append(
        "Each table is a folder of Parquet parts, which `pandas.read_parquet` reads whole."
    )
    for name, table in manifest["tables"].items():
        paragraphs.append(f"## {name}")
        paragraphs.append(f"{about(name)} {table['rows']:,} rows.")
        paragraphs.append(_column_table(table["columns"]))
    return "\n\n".join(paragraphs) + "\n"


def _column_table(columns: Mapping[str, Mapping[str, str | None]]) -> str:
    lines = ["| Column | Unit | Meaning | Known |", "|---|---|---|---|"]
    for name, column in columns.items():
        unit = column["unit"] or ""
        lines.append(f"| `{name}` | {unit} | {column['meaning']} | {column['known']} |")
    return "\n".join(lines)


def _simulated_origin(manifest: Mapping[str, Any]) -> str:
    runs = manifest["runs"]
    varied = ", ".join(map(_as_text, runs[0]["values"]))
    values = f" and its values of {varied}" if varied else ""
    drawn = ""
    if manifest["scenario"].get("random_airport"):
        drawn = " Each run is at a made-up airport of its own, whose scenario is in `scenarios/`."
    return (
        f"Synthetic traffic from atmsim {manifest['versions']['atmsim']}: {len(runs):,} run(s), "
        f"{manifest['aircraft_seconds']:,} aircraft-seconds. It is not real traffic, and not for "
        f"operational use. `manifest.json` holds the scenario, and each run's seed{values}."
        f"{drawn}"
    )


def _recorded_origin(manifest: Mapping[str, Any]) -> str:
    return (
        f"{manifest['traffic']['flights']:,} flights, imported by atmsim "
        f"{manifest['versions']['atmsim']}. Their source's licence still applies. `import` in "
        "`manifest.json` lists the files, and what was dropped or mended."
    )


def _as_text(text: str) -> str:
    """Escape a user's words, so that they cannot become markup or HTML."""
    one_line = " ".join(text.split())
    return re.sub(r"[^\w ,.=]|_|\.(?=[A-Za-z])", lambda mark: f"&#{ord(mark[0])};", one_line)
