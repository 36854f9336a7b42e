"""The dataset card: a README that describes a dataset to someone who did not make it."""

import re
from collections.abc import Mapping
from typing import Any

from atmsim.datasets.glossary import about


def dataset_card(manifest: Mapping[str, Any]) -> str:
    scenario, runs = manifest["scenario"], manifest["runs"]
    varied = ", ".join(map(_as_text, runs[0]["values"]))
    lines = [
        f"# {_as_text(manifest['name'])}",
        "",
        _as_text(scenario["description"]),
        "",
        f"Synthetic traffic from atmsim {manifest['versions']['atmsim']}: {len(runs):,} run(s) of "
        f"{scenario['duration_h']:g} h, {manifest['aircraft_seconds']:,} aircraft-seconds. "
        "It is not real traffic, and not for operational use. `manifest.json` holds the scenario, "
        "and each run's seed" + (f" and its values of {varied}." if varied else "."),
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


def _as_text(text: str) -> str:
    """So that a user's words cannot become markup or HTML."""
    return re.sub(r"[^\w ,]|_", lambda mark: f"&#{ord(mark[0])};", " ".join(text.split()))
