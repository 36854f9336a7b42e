"""`manifest.json`: what a dataset holds, and how it was made."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from atmsim.datasets.glossary import describe
from atmsim.datasets.tables import FORMAT_VERSION
from atmsim.errors import InputError

MANIFEST = "manifest.json"


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: not a dataset: cannot read {MANIFEST} ({error})") from None
    if not isinstance(manifest, dict) or not {"format_version", "complete"} <= manifest.keys():
        raise InputError(f"{folder}: not a dataset: {MANIFEST} is not one of atmsim's")
    return manifest


def read_whole_manifest(folder: Path) -> dict[str, Any]:
    """Of a dataset that can be used."""
    manifest = read_manifest(folder)
    if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder}: has a newer format than this atmsim reads; upgrade atmsim")
    if not manifest["complete"]:
        raise InputError(f"{folder}: is incomplete; the command that wrote it did not finish")
    return manifest


def completed(header: Mapping[str, Any], runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The manifest of a whole dataset, from the facts of its runs."""
    tables = {
        table: {
            "rows": sum(run["tables"][table]["rows"] for run in runs if table in run["tables"]),
            "columns": {column: describe(table, column) for column in first["columns"]},
        }
        for table, first in runs[0]["tables"].items()
    }
    return {
        **header,
        "complete": True,
        "seeds": [run["seed"] for run in runs],
        "aircraft_seconds": sum(run["aircraft_seconds"] for run in runs),
        "traffic": _combined([run["traffic"] for run in runs]),
        "tables": tables,
        "runs": [
            {**run, "tables": {name: table["rows"] for name, table in run["tables"].items()}}
            for run in runs
        ],
    }


def _combined(summaries: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The summary of several runs' traffic. Each figure's name says how it adds up."""

    def mean(name: str, square_of: tuple[str, ...] = ()) -> float | None:
        weight = (
            "pairs"
            if "pairs" in summaries[0]
            else "departures"
            if name.startswith("runway")
            else "arrivals"
        )
        known = [(each, max(each[weight], 1)) for each in summaries if each[name] is not None]
        values = [
            (sum(each[n] ** 2 for n in square_of) if square_of else each[name]) * count
            for each, count in known
        ]
        return sum(values) / sum(count for _, count in known) if known else None

    if len(summaries) == 1:
        return dict(summaries[0])
    combined: dict[str, Any] = {}
    for name, first in summaries[0].items():
        if name.endswith(("_mean_s", "_share")):
            combined[name] = mean(name)
        elif name.endswith("_max_s"):
            combined[name] = max(
                (each[name] for each in summaries if each[name] is not None), default=None
            )
        elif name.endswith("_sd_s"):
            square = mean(name, (name, name.replace("_sd_", "_mean_")))
            centre = combined[name.replace("_sd_", "_mean_")]
            combined[name] = square and math.sqrt(max(square - centre**2, 0))
        else:
            combined[name] = sum((each[name] for each in summaries), type(first)())
    return combined
