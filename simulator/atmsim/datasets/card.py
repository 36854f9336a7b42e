"""The dataset card: a README that describes a dataset to someone who did not make it."""

import re
from collections.abc import Mapping
from typing import Any

from atmsim.datasets.glossary import about


def dataset_card(manifest: Mapping[str, Any]) -> str:
    lines = [
        f"# {_as_text(manifest['name'])}",
        "",
        _as_text(manifest["scenario"]["description"]),
        "",
        _recorded(manifest) if "import" in manifest else _synthetic(manifest),
        "",
        "Each table is a folder of Parquet parts, which `pandas.read_parquet` reads whole.",
    ]
    for name, table in manifest["tables"].items():
        lines += ["", f"## {name}", "", f"{about(name)} {table['rows']:,} rows.", ""]
        lines += ["| Column | Unit | Meaning | Known |", "|---|---|---|---|"]
        lines += [
            f"| `{column}` | {each['unit'] or ''} | {each['meaning']} | {each['known']} |"
            for column, each in table["columns"].items()
        ]
    return "\n".join(lines) + "\n"


def _synthetic(manifest: Mapping[str, Any]) -> str:
    scenario, runs = manifest["scenario"], manifest["runs"]
    varied = ", ".join(map(_as_text, runs[0]["values"]))
    return (
        f"Synthetic traffic from atmsim {manifest['versions']['atmsim']}: {len(runs):,} run(s) of "
        f"{scenario['duration_h']:g} h, {manifest['aircraft_seconds']:,} aircraft-seconds. "
        "It is not real traffic, and not for operational use. `manifest.json` holds the scenario, "
        "and each run's seed" + (f" and its values of {varied}." if varied else ".")
    )


def _recorded(manifest: Mapping[str, Any]) -> str:
    return (
        f"{manifest['traffic']['flights']:,} flights, imported by atmsim "
        f"{manifest['versions']['atmsim']}. Their source's licence still applies. `import` in "
        "`manifest.json` lists the files, and what was dropped or mended."
    )


def _as_text(text: str) -> str:
    """So that a user's words cannot become markup or HTML."""
    return re.sub(r"[^\w ,]|_", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))
