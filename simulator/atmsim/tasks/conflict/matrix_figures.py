"""The chance of a conflict between each pair of aircraft at one moment, as a matrix."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from atmsim.plots import Figure, figure, heatmap
from atmsim.tasks.figures import TaskFigures

_MOST_FLIGHTS = 20  # The names of more would overlap on a phone.


def conflict_matrices(task: TaskFigures) -> Iterator[Figure]:
    """The matrices that the command printed or, if it printed none, the best predictor's."""
    answers = task.answers().select(
        "predictor", "run", "timestamp", "flight_id", "other_flight_id", "answer"
    )
    if task.results.scenario.tasks.conflict.print_matrix:
        first = answers.filter(pl.col("timestamp") == pl.col("timestamp").min().over("predictor"))
        for pairs in first.collect().partition_by("predictor"):
            yield _matrix(task, pairs, "This is the first moment, which the command also prints.")
        return
    best = min(task.records, key=lambda each: each["metrics"]["brier"]["value"] or 0)
    own = answers.filter(predictor=best["predictor"])
    moments = own.group_by("run", "timestamp").agg(pl.col("answer").sum()).collect()
    if len(moments):
        run, moment, _ = moments.sort("answer", "timestamp").row(-1)
        pairs = own.filter(run=run, timestamp=moment).collect()
        yield _matrix(task, pairs, "This is the moment at which its chances add up to most.")


def _matrix(task: TaskFigures, pairs: pl.DataFrame, note: str) -> Figure:
    likeliest_first = pairs.sort("answer", "flight_id", "other_flight_id", descending=True)
    rows = likeliest_first.select("flight_id", "other_flight_id", "answer").rows()
    by_chance = list(dict.fromkeys(flight for own, other, _ in rows for flight in (own, other)))
    ids = sorted(by_chance[:_MOST_FLIGHTS])
    chances = np.full((len(ids), len(ids)), np.nan)
    chances_left_out = []
    for own, other, chance in rows:
        if own in ids and other in ids:
            chances[ids.index(own), ids.index(other)] = chance
            chances[ids.index(other), ids.index(own)] = chance
        else:
            chances_left_out.append(chance)
    if len(rows) < len(ids) * (len(ids) - 1) / 2 + len(chances_left_out):
        note += " An empty cell is a pair that was not asked about."
    if chances_left_out:
        note += (
            f" It shows the {len(ids)} of {len(by_chance):,} aircraft that have the highest "
            f"chances. The highest that is left out is {max(chances_left_out):.2f}."
        )

    predictor = pairs["predictor"][0]
    moment: datetime = pairs["timestamp"][0].astimezone(task.results.zone)
    names = _distinct_names(task.results.flights, ids)
    axis = {"type": "category", "showgrid": False, "dtick": 1, "tickfont": {"size": 10}}
    return figure(
        f"Chances of entry from {predictor}, {moment:%H:%M:%S} {task.results.zone_name}",
        [heatmap(names, names, chances)],
        "",
        "",
        note=note,
        rows=round(0.8 * len(ids)),  # Its names are in small type.
        xaxis=axis | {"tickangle": 0 if max(map(len, names)) <= 2 else -90},
        yaxis=axis | {"autorange": "reversed"},
    )


def _distinct_names(flights: pl.DataFrame, ids: list[str]) -> list[str]:
    """The flights' callsigns, or their ids if two share a callsign."""
    shown = flights.filter(pl.col("flight_id").is_in(ids))
    callsigns = dict(shown.select("flight_id", "callsign").rows())
    names = [callsigns.get(each) or each for each in ids]
    return names if len(set(names)) == len(ids) else ids
