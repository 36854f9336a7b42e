"""Each predictor's colour, which is its own and the same on the whole page."""

import colorsys
from collections.abc import Mapping
from typing import Any

from atmsim.plots import COLOURS

_GOLDEN_TURN = 0.381966  # Hues this far apart on the colour wheel never come round to meet.


def predictor_colours(scores: Mapping[str, Any]) -> dict[str, str]:
    """A colour for each predictor that `scores.json` names.

    The predictors of a task get neighbours in the palette, which are the easiest to tell apart.
    """
    names_by_task: dict[str, list[str]] = {}
    for part in ("scores", "leaderboard", "learning_curve"):
        for row in scores.get(part, ()):
            names_by_task.setdefault(row["task"], []).append(row["predictor"])
    names = dict.fromkeys(name for own in names_by_task.values() for name in own)
    return {name: nth_colour(position) for position, name in enumerate(names)}


def nth_colour(position: int) -> str:
    """The colours of the palette in turn, and then others without end."""
    if position < len(COLOURS):
        return COLOURS[position]
    hue = position * _GOLDEN_TURN % 1
    channels = colorsys.hls_to_rgb(hue, 0.5, 0.45)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
