"""Write a made-up airport's scenario as YAML, with a comment on each part."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from atmsim.airports.places import Data
from atmsim.scenario.lengths import converted
from atmsim.units import FT

_WIDTH = 100
_COMMENTS = {
    "start": "Local midnight. The UTC offset is that of the airport's time zone on this day.",
    "predictors": "These need no training. `atmsim list` shows the others.",
    "demand": "How much traffic there is. `--set demand.scale=1.2` gives a fifth more.",
    "demand.flows": (
        "`per_hour` has the flights of each local hour. The peak suits the number and the length "
        "of the runways, and may be far from the real one. `stream_shares` says where they come "
        "from or go."
    ),
    "fleet": "The types are common ones that can use the longest runway. The airlines are made up.",
    "separation": "The radar and vertical minima.",
    "control": "How the controllers work.",
    "control.spacing_s": "The interval between landings, unless a minimum lengthens it.",
    "control.speed_schedule": "From about each distance to go, arrivals slow to that speed.",
    "control.longest_vector_nm": "The most track that vectors add. More delay is taken in a hold.",
    "control.vectoring": (
        "`share` of the arrivals are taken off their routes; 0 gives strict routes. They meet the "
        "centreline about `final_nm` out, from a downwind leg that is `downwind_nm` to the side."
    ),
    "runway_use": (
        "The first configuration whose tailwind and crosswind are within their limits is used."
    ),
    "weather": "The wind blows mostly down the main runway. Heights count from the ground.",
    "motion": "The wind that no forecast has, and the eddies near the ground.",
    "sensors": "The reports resemble ADS-B, and each flight has a recorder.",
    "tasks": "Conflicts are asked about from 2,000 ft above the airport.",
    "airspace.runways": "Each direction is placed at its threshold, and has its true heading.",
    "airspace.configurations": "The runways that are in use together.",
    "airspace.holds": "Each stream of arrivals has a hold, for delay that vectors cannot absorb.",
    "airspace.routes": (
        "Each stream has a route in each configuration. Arrivals come from four corners, and "
        "approach time counts from their first fix. Departures climb straight ahead, turn outside "
        "the arrivals' downwind legs, and leave between the corners."
    ),
    "airspace.fixes": "All are made up. To use real ones, add them here and name them in a route.",
}


def scenario_text(scenario: Data, preface: Sequence[str]) -> str:
    """The file's text. Each paragraph of the `preface` becomes a comment at its top."""
    if scenario["airspace"]["level_system"] == "feet":
        scenario = _with_levels_in_feet(scenario)
    lines = [line for paragraph in preface for line in _comment(paragraph, "")]
    for key, value in scenario.items():
        if key in _COMMENTS or isinstance(value, dict):
            lines.append("")
        lines += _entry((key,), value)
    return "\n".join(lines) + "\n"


def _with_levels_in_feet(value: Any) -> Any:
    """The same data, with each length in metres that is whole hundreds of feet given in feet."""
    if isinstance(value, list):
        return [_with_levels_in_feet(item) for item in value]
    if not isinstance(value, dict):
        return value
    rewritten = {}
    for key, part in value.items():
        lengths_m = part if isinstance(part, list) else [part]
        feet = converted(lengths_m, 1 / FT) if key.endswith("_m") else []
        if any(feet) and all(each % 100 == 0 for each in feet):
            whole = [int(each) for each in feet]
            rewritten[key.removesuffix("_m") + "_ft"] = whole if part is lengths_m else whole[0]
        else:
            rewritten[key] = _with_levels_in_feet(part)
    return rewritten


def _comment(text: str, indent: str) -> list[str]:
    return textwrap.wrap(
        text, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
    )


def _entry(path: tuple[str, ...], value: Any) -> Iterator[str]:
    """The lines of one key. What fits on a line is written on one."""
    indent = "  " * (len(path) - 1)
    yield from _comment(_COMMENTS.get(".".join(path), ""), indent)
    key = _inline(path[-1])
    line = f"{indent}{key}: {_inline(value)}"
    fits = len(line) <= _WIDTH + 20
    is_table = isinstance(value, dict) and all(isinstance(row, dict) for row in value.values())
    if isinstance(value, dict) and value and (len(path) == 1 or is_table or not fits):
        yield f"{indent}{key}:"
        for name, part in value.items():
            yield from _entry((*path, name), part)
    elif isinstance(value, list) and not fits and any(isinstance(row, dict) for row in value):
        yield f"{indent}{key}:"
        for row in value:
            yield f"{indent}  - {_inline(row)}"
    else:
        yield line


def _inline(value: Any) -> str:
    """A value in YAML's style for one line. A list around it keeps a lone word from an end mark."""
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=math.inf)
    return text.strip()[1:-1]
