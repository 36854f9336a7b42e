"""Each task's figures, which include the papers' own."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from atmsim.api import SCORED_PHASES
from atmsim.reporting.material import Material
from atmsim.reporting.plots import GREY, Figure, bars, dots, figure, grid, line
from atmsim.units import MINUTE

_MOST_DOTS, _POINTS_IN_TIME, _MATRIX_FLIGHTS = 1500, 200, 8
_SCORES = {
    "approach": "Mean error at entry (s)",
    "trajectory": "Mean error, middle horizon (m)",
    "phase": "Share of wrong answers",
    "conflict": "Brier score",
}


def task_figures(material: Material, task: str) -> Iterator[Figure]:
    names = [each["predictor"] for each in material.of_task(task)]
    if names:
        yield from _OWN[task](material, names)
        yield from _development(material, task, names)


def _curves(material: Material, task: str, curve: str, x: str, y: str) -> list[dict[str, object]]:
    return [
        line(
            each["curves"][curve][x],
            each["curves"][curve][y],
            each["predictor"],
            material.colour(each["predictor"]),
        )
        for each in material.of_task(task)
        if curve in each["curves"]
    ]


def _approach(material: Material, names: list[str]) -> Iterator[Figure]:
    widest_s = max(each["metrics"]["p95_s"]["value"] or 60 for each in material.of_task("approach"))
    curves = _curves(material, "approach", "cumulative_error", "error_s", "share")
    yield figure(
        "Cumulative error at entry",
        curves,
        "Absolute error (s)",
        "Share of arrivals within it",
        xaxis={"range": [0, 1.3 * widest_s]},
    )
    answers = (
        material.answers("approach")
        .filter("at_entry")
        .select("predictor", "answer", "label")
        .collect()
    )
    clouds = []
    for name in names:
        own = answers.filter(predictor=name)
        own = own.sample(min(len(own), _MOST_DOTS), seed=0)
        clouds.append(
            dots(own["label"] / MINUTE, own["answer"] - own["label"], name, material.colour(name))
        )
    if len(answers) > _MOST_DOTS * len(names):
        material.notes.append(
            f"Error against true time shows {_MOST_DOTS:,} arrivals for each predictor."
        )
    if len(answers):
        yield figure(
            "Error against true time",
            clouds,
            "True time from entry to landing (min)",
            "Predicted minus true (s)",
        )
    for method, unit in (
        ("gini", "Share of the Gini importance"),
        ("permutation", "Growth of the error when shuffled (s)"),
    ):
        for level in ("factors", "features"):
            values = {
                each["predictor"]: each["importance"][method][level]
                for each in material.of_task("approach")
                if method in each["importance"]
            }
            largest = {
                key: max(own.get(key) or 0 for own in values.values())
                for own in values.values()
                for key in own
            }
            keys = sorted(largest, key=largest.__getitem__)[-17:]
            columns = [
                bars(
                    np.array([own.get(key) for key in keys], float),
                    keys,
                    name,
                    material.colour(name),
                    "h",
                )
                for name, own in values.items()
            ]
            if columns:
                yield figure(
                    f"{method.title()} importance by {level[:-1]}",
                    columns,
                    unit,
                    "",
                    yaxis={"dtick": 1},
                )


def _trajectory(material: Material, names: list[str]) -> Iterator[Figure]:
    records = material.of_task("trajectory")
    horizons_s = material.scenario.tasks.trajectory.horizons_s
    baseline = records[0]["baseline"]
    for metric in ("horizontal", "vertical"):
        curves = [
            line(
                horizons_s,
                np.array([each["metrics"][f"{metric}_m@{s}s"]["value"] for s in horizons_s], float),
                each["predictor"],
                material.colour(each["predictor"]) if each is not baseline else GREY,
            )
            for each in [
                *records,
                *[baseline] * bool(baseline and baseline["predictor"] not in names),
            ]
        ]
        yield figure(
            f"{metric.title()} error by horizon",
            curves,
            "Horizon (s)",
            "Mean error (m)",
            yaxis={"rangemode": "tozero"},
        )


def _phase(material: Material, names: list[str]) -> Iterator[Figure]:
    answers = material.answers("phase")
    cells = answers.group_by("predictor", "label_phase", "answer_phase").len().collect()
    if cells.is_empty():
        return
    for name in names:
        shares = np.zeros((len(SCORED_PHASES),) * 2)
        for _, true, said, count in (
            cells.filter(predictor=name).filter(pl.col("answer_phase") != "ground").rows()
        ):
            shares[SCORED_PHASES.index(true), SCORED_PHASES.index(said)] = count
        totals = shares.sum(axis=1, keepdims=True)
        matrix = grid(SCORED_PHASES, SCORED_PHASES, shares / np.where(totals, totals, np.nan))
        yield figure(
            f"Confusion of {name}, by row",
            [matrix],
            "Answer",
            "True phase",
            yaxis={"autorange": "reversed"},
        )
    # Of the flights with most phases, the one with most errors.
    by_flight = answers.group_by("flight_id").agg(
        pl.col("label_phase").n_unique(), pl.col("error").sum()
    )
    flight = (
        by_flight.sort("label_phase", "error", "flight_id").last().collect()["flight_id"].item()
    )
    rows = answers.filter(flight_id=flight).sort("time_s").collect()
    rows = rows.with_columns(
        minutes=(pl.col("time_s") - pl.col("time_s").min()) / MINUTE,
        **{
            side: pl.col(f"{side}_phase").replace_strict(
                SCORED_PHASES, range(len(SCORED_PHASES)), default=None
            )
            for side in ("label", "answer")
        },
    )
    curves = [line(rows["minutes"], rows["label"], "true", "#d0d0d0", shape="hv", width=14)]
    for at, name in enumerate(names):
        own, aside = rows.filter(predictor=name), 0.06 * (at - (len(names) - 1) / 2)
        curves.append(
            line(own["minutes"], own["answer"] + aside, name, material.colour(name), shape="hv")
        )
    ticks = {
        "tickvals": list(range(len(SCORED_PHASES))),
        "ticktext": SCORED_PHASES,
        "range": [-0.5, 4.5],
    }
    yield figure(
        f"Phases of {flight}",
        curves,
        "Time (min)",
        "Phase",
        "wide",
        yaxis=ticks,
    )


def _conflict(material: Material, names: list[str]) -> Iterator[Figure]:
    diagonal = line([0, 1], [0, 1], "", GREY, dash="dot", width=1)
    if curves := _curves(material, "conflict", "roc", "false_alarm_rate", "hit_rate"):
        yield figure("ROC", [diagonal, *curves], "False alarm rate", "Hit rate")
    curves = _curves(material, "conflict", "reliability", "predicted", "observed")
    yield figure(
        "Reliability", [diagonal, *curves], "Predicted probability", "Share that entered the zone"
    )
    name = min(
        material.of_task("conflict"), key=lambda each: each["metrics"]["brier"]["value"] or 0
    )["predictor"]
    answers = material.answers("conflict").filter(predictor=name)
    moments = (
        answers.group_by("run", "timestamp")
        .agg(pl.col("answer").sum())
        .sort("answer", "timestamp")
        .last()
        .collect()
    )
    if material.scenario.encounters or not moments["run"].count():
        return
    run, moment = moments.row(0)[:2]
    pairs = answers.filter(run=run, timestamp=moment).sort("answer", descending=True).collect()
    ids = sorted(
        list(dict.fromkeys(np.ravel(pairs.select("flight_id", "other_flight_id").head(50).rows())))[
            :_MATRIX_FLIGHTS
        ]
    )
    chances = np.full((len(ids), len(ids)), np.nan)
    for own, other, chance in (
        pairs.filter(pl.all_horizontal(pl.col("flight_id", "other_flight_id").is_in(ids)))
        .select("flight_id", "other_flight_id", "answer")
        .rows()
    ):
        chances[ids.index(own), ids.index(other)] = chances[ids.index(other), ids.index(own)] = (
            chance
        )
    callsigns = dict(
        material.flights.filter(pl.col("flight_id").is_in(ids))
        .select("flight_id", "callsign")
        .rows()
    )
    labels = [callsigns.get(each) or each for each in ids]
    labels = labels if len({*labels}) == len(ids) else ids
    axis = {"type": "category", "showgrid": False}
    title = f"Chances of entry from {name}, {moment:%H:%M:%S} UTC"
    yield figure(
        title,
        [grid(labels, labels, chances)],
        "",
        "",
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed"},
    )


def _development(material: Material, task: str, names: list[str]) -> Iterator[Figure]:
    answers = material.answers(task).filter(material.is_headline(task))
    elapsed_s = pl.col("time_s") - pl.col("time_s").min()
    sums = answers.group_by(
        "predictor", part=(elapsed_s * _POINTS_IN_TIME // (elapsed_s.max() + 1))
    ).agg(pl.col("error").sum(), pl.len(), pl.col("timestamp").max())
    if len(parts := sums.sort("part").collect()) > len(names):
        curves = [
            line(
                own["timestamp"],
                own["error"].cum_sum() / own["len"].cum_sum(),
                name,
                material.colour(name),
                5,
            )
            for name in names
            if len(own := parts.filter(predictor=name))
        ]
        yield figure(
            "The score so far", curves, "Time (UTC)", _SCORES[task], yaxis={"rangemode": "tozero"}
        )


_OWN: dict[str, Callable[[Material, list[str]], Iterator[Figure]]] = {
    "approach": _approach,
    "trajectory": _trajectory,
    "phase": _phase,
    "conflict": _conflict,
}
