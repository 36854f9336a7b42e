"""`manifest.json`: what a dataset holds, and how it was made."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from atmsim.datasets.files import hash_bytes
from atmsim.datasets.glossary import describe
from atmsim.datasets.tables import FORMAT_VERSION
from atmsim.errors import InputError

MANIFEST = "manifest.json"
SCORES = "scores.json"
COMPARISON = "comparison.json"

_DECIDE_THE_SCORES = ("scenario", "runs", "import", "split")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of any dataset, be it complete or not."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: not a dataset: cannot read {MANIFEST} ({error})") from None
    if not isinstance(manifest, dict) or not {"format_version", "complete"} <= manifest.keys():
        raise InputError(f"{folder}: not a dataset: {MANIFEST} is not one of atmsim's")
    return manifest


def read_complete_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a dataset that can be used. Raises InputError for any other."""
    manifest = read_manifest(folder)
    if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{folder}: has a newer format than this atmsim reads; upgrade atmsim")
    if not manifest["complete"]:
        raise InputError(f"{folder}: is incomplete; the command that wrote it did not finish")
    if "content_hash" in manifest and manifest["content_hash"] != content_hash(manifest):
        raise InputError(f"{folder / MANIFEST}: is damaged, or was changed after it was written")
    return manifest


def content_hash(manifest: Mapping[str, Any]) -> str:
    """One hash of a dataset's settings and parts. The same data, written again, keeps it."""
    content = {key: manifest.get(key) for key in _DECIDE_THE_SCORES}
    hashes = manifest.get("hashes", {})
    content["hashes"] = {name: value for name, value in hashes.items() if name != SCORES}
    as_stored = json.loads(json.dumps(content))  # Keys that are numbers become text.
    return hash_bytes(json.dumps(as_stored, sort_keys=True).encode())


def describe_runs(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The manifest's entries about some finished runs, from the facts of each."""
    tables = {}
    for name, first in runs[0]["tables"].items():
        tables[name] = {
            "rows": sum(run["tables"][name]["rows"] for run in runs),
            "columns": {column: describe(name, column) for column in first["columns"]},
        }
    entries = []
    for run in runs:
        row_counts = {name: table["rows"] for name, table in run["tables"].items()}
        entries.append({**run, "tables": row_counts})
    return {
        "seeds": [run["seed"] for run in runs],
        "aircraft_seconds": sum(run["aircraft_seconds"] for run in runs),
        "traffic": _combine_summaries([run["traffic"] for run in runs]),
        "tables": tables,
        "runs": entries,
    }


def _combine_summaries(summaries: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The summary of several runs' traffic. Each figure's name says how it adds up."""
    if len(summaries) == 1:
        return dict(summaries[0])
    combined: dict[str, Any] = {}
    for name, first in summaries[0].items():
        known = [summary for summary in summaries if summary[name] is not None]
        values = [summary[name] for summary in known]
        if not known:
            combined[name] = None
        elif name.endswith(("_mean_s", "_share")):
            combined[name] = _weighted_mean(name, values, known)
        elif name.endswith("_max_s"):
            combined[name] = max(values)
        elif name.endswith("_sd_s"):
            mean_name = name.replace("_sd_", "_mean_")
            squares = [summary[name] ** 2 + summary[mean_name] ** 2 for summary in known]
            variance = _weighted_mean(name, squares, known) - combined[mean_name] ** 2
            combined[name] = math.sqrt(max(variance, 0))
        elif isinstance(first, list):
            combined[name] = [item for items in values for item in items]
        else:
            combined[name] = sum(values)
    return combined


def _weighted_mean(
    name: str, values: Sequence[float], summaries: Sequence[Mapping[str, Any]]
) -> float:
    """Each run's value is weighted by the number of pairs or flights that the figure is about."""
    if "pairs" in summaries[0]:
        counted = "pairs"
    elif name.startswith("runway"):
        counted = "departures"
    else:
        counted = "arrivals"
    weights = [max(summary[counted], 1) for summary in summaries]
    return fmean(values, weights)
