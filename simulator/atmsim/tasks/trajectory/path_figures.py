"""Figures of the trajectory predictors that answer with several possible paths."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.datasets.tables import MOST_PATHS
from atmsim.plots import GREY, Figure, Trace, figure, line, with_labels
from atmsim.tasks.figures import StoredResults, TaskFigures
from atmsim.units import EARTH_RADIUS_M, NM

_PATHS = [f"path{number}_" for number in range(1, MOST_PATHS + 1)]
_WEIGHT_BINS = 10
_PAST = timedelta(seconds=90)


def distance_m(one: str, other: str) -> pl.Expr:
    """Between two near positions in a row of `answers`, which are named by their prefixes."""
    north_deg = pl.col(f"{one}latitude") - pl.col(f"{other}latitude")
    east_deg = (pl.col(f"{one}longitude") - pl.col(f"{other}longitude") + 180) % 360 - 180
    north_m = north_deg.radians() * EARTH_RADIUS_M
    east_m = east_deg.radians() * EARTH_RADIUS_M * pl.col(f"{other}latitude").radians().cos()
    return (north_m**2 + east_m**2).sqrt()


def path_figures(task: TaskFigures, horizon_s: int) -> Iterator[Figure]:
    """What the other paths add, whether their weights can be trusted, and an example of each."""
    answers = {}
    for record in task.records:
        metrics = record["metrics"]
        if "ade_m" in metrics and metrics["min_ade_m"]["value"] != metrics["ade_m"]["value"]:
            own = task.answers().filter(predictor=record["predictor"])
            answers[record["predictor"]] = own.drop_nulls(["path1_weight", "label_latitude"])
    examples = [_example(task.results, name, own, horizon_s) for name, own in answers.items()]
    if any(examples):
        yield _nearest_path_by_horizon(task.results, answers)
        yield _reliability_of_weights(task.results, answers, horizon_s)
        yield from filter(None, examples)


def _nearest_path_by_horizon(results: StoredResults, answers: Mapping[str, pl.LazyFrame]) -> Figure:
    nearest_m = pl.min_horizontal(distance_m(path, "label_") for path in _PATHS)
    lines = []
    for name, own in answers.items():
        means = own.group_by("horizon_s").agg(pl.col("error").mean(), nearest=nearest_m.mean())
        rows = means.sort("horizon_s").collect()
        colour = results.colour(name)
        lines.append(line(rows["horizon_s"], rows["error"], f"{name}, likeliest", colour))
        lines.append(
            line(rows["horizon_s"], rows["nearest"], f"{name}, nearest", colour, dash="dot")
        )
    return figure(
        "Likeliest and nearest path",
        lines,
        "Horizon (s)",
        "Mean horizontal error (m)",
        note=f"The nearest of the {MOST_PATHS} likeliest paths is chosen with hindsight, at each "
        "horizon. The gap is what a user gains by allowing for them all.",
        yaxis={"rangemode": "tozero"},
    )


def _reliability_of_weights(
    results: StoredResults, answers: Mapping[str, pl.LazyFrame], horizon_s: int
) -> Figure:
    lines = [line([0, 1], [0, 1], "", GREY, dash="dot", width=1)]
    for name, own in answers.items():
        rows = own.filter(horizon_s=horizon_s)
        weights = rows.select(f"{path}weight" for path in _PATHS).collect().to_numpy()
        errors = rows.select(distance_m(path, "label_").alias(path) for path in _PATHS)
        nearest = np.nanargmin(errors.collect().to_numpy(), axis=1)
        is_nearest = nearest[:, None] == np.arange(MOST_PATHS)
        is_given = np.isfinite(weights)
        said, observed = _means_by_bin(weights[is_given], is_nearest[is_given])
        lines.append(line(said, observed, name, results.colour(name)))
    return figure(
        "Reliability of the paths' weights",
        lines,
        "Weight of a path",
        f"Share that was nearest at {horizon_s} s",
        note="On the dotted line, a path is the nearest to the truth as often as its weight says. "
        "Paths that lie close together share that chance, which flattens the curve.",
    )


def _means_by_bin(weights: Array, is_nearest: Array) -> tuple[Array, Array]:
    bins = np.minimum(weights * _WEIGHT_BINS, _WEIGHT_BINS - 1).astype(int)
    counts = np.bincount(bins)
    used = counts > 0
    mean_weights = np.bincount(bins, weights)[used] / counts[used]
    return mean_weights, np.bincount(bins, is_nearest)[used] / counts[used]


def _example(
    results: StoredResults, name: str, answers: pl.LazyFrame, horizon_s: int
) -> Figure | None:
    """The question at which it was most torn. What then happened plays no part in the choice."""
    torn = pl.col("path2_weight") * distance_m("path1_", "path2_")
    candidates = answers.filter(horizon_s=horizon_s).select("flight_id", "timestamp", torn=torn)
    chosen = candidates.drop_nulls().top_k(1, by=["torn", "flight_id", "timestamp"]).collect()
    if chosen.is_empty():
        return None
    flight_id, time, _ = chosen.row(0)
    rows = answers.filter(flight_id=flight_id, timestamp=time).sort("horizon_s").collect()
    rows = rows.filter(pl.col("horizon_s") <= horizon_s)
    is_recent = pl.col("timestamp").is_between(time - _PAST, time)
    past = results.table("tracks").filter(is_recent, flight_id=flight_id).sort("timestamp")
    past_nm = _points_nm(results, past.collect(), "")

    def from_last_report(prefix: str, label: str, colour: str, width: float) -> Trace:
        points_nm = np.vstack([past_nm[-1:], _points_nm(results, rows, prefix)])
        return line(points_nm[:, 0], points_nm[:, 1], label, colour, width=width)

    traces = [line(past_nm[:, 0], past_nm[:, 1], "flown before", GREY, dash="dot")]
    for path in _PATHS:
        weight = rows[f"{path}weight"][0]
        if weight is not None:
            trace = from_last_report(path, name, results.colour(name), 1 + 6 * weight)
            labels = [""] * (len(trace["x"]) - 1) + [f"{100 * weight:.0f} %"]
            traces.append(with_labels(trace, labels) | {"showlegend": path == _PATHS[0]})
    traces.append(from_last_report("label_", "flown after", GREY, 2))
    return figure(
        f"One answer of {name}",
        traces,
        "East (NM)",
        "North (NM)",
        note=f"Flight {flight_id} at {time.astimezone(results.zone):%H:%M:%S}, and its next "
        f"{horizon_s} s. This is where the predictor was most torn between two paths. Each path "
        "has its weight, and straight lines join its horizons.",
        yaxis={"scaleanchor": "x"},
    )


def _points_nm(results: StoredResults, rows: pl.DataFrame, prefix: str) -> Array:
    placed = results.with_local_xy(rows, prefix).select(f"{prefix}x_m", f"{prefix}y_m")
    return np.asarray(placed.drop_nulls().to_numpy() / NM)
