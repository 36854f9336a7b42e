"""Score the approach, phase and trajectory predictors, for their pages in docs/explanation."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import atmsim
import real_data

SEED = 2027  # No setting was chosen on this seed.
APPROACH = ["mae_s", "rmse_s", "coverage_80", "pinball_s", "mae_all_s"]
PHASES = ["takeoff", "climb", "cruise", "descent", "landing"]
PHASE = ["accuracy", *(f"recall_{name}" for name in PHASES), "flips_per_flight"]
HORIZONS = [f"horizontal_m@{seconds}s" for seconds in (30, 60, 120, 180, 300)]
PATHS = ["ade_m", "min_ade_m", "min_fde_m", "nll", "coverage_90"]
OPENAP_PHASES = {"GND": "ground", "CL": "climb", "DE": "descent", "CR": "cruise", "LVL": "cruise"}


def show(title, result, metrics):
    scores = result.scores.to_pandas().pivot(index="predictor", columns="metric", values="value")
    table = scores[metrics].copy()
    if metrics[0] == HORIZONS[0]:
        steady = scores.loc["trajectory.constant-velocity", HORIZONS]
        table["share"] = (scores[HORIZONS] / steady).mean(axis=1)
    costs = result.leaderboard.to_pandas().set_index("predictor")
    table["training_s"] = costs["training_s"]
    table["a second"] = 1 / costs["seconds_per_question"]
    print(f"\n{title}\n{table.astype(float).round(3).to_string()}", flush=True)


def imported(name, folder):
    return atmsim.import_traffic(real_data.path(name), out=folder / name).folder


def approach(folder):
    for name in ("heathrow", "zurich"):
        result = atmsim.bench(
            imported(name, folder),
            task="approach",
            test_from="2019-03-22",
            pretrain="airports",  # Only `approach.queue` can be fine-tuned.
            out=folder / f"{name}-scores",
        )
        show(name, result, APPROACH)
    month = {"training.runs": 21, "duration_h": 24}
    result = atmsim.bench(
        "nanjing-march",
        task="approach",
        runs=10,
        seed=SEED,
        overrides=month,
        out=folder / "nanjing",
    )
    show("Nanjing: 21 days train, 10 others test", result, APPROACH)


def phase(folder):
    frames = imported("recorder", folder)
    name = "phase.sequence"
    folds = {"leave_one_flight_out": True, "overwrite": True, "out": folder / "phase"}
    show("One flight left out", atmsim.bench(frames, task="phase", **folds), PHASE)
    alone = atmsim.bench(frames, predictors=name, params={f"{name}.recorder": False}, **folds)
    show("Without the recorder's channels", alone, PHASE)
    simulated = {"pretrain": "airports", **folds}
    result = atmsim.bench(frames, task="phase", train_flights=0, **simulated)
    show("Trained on simulated flights alone", result, PHASE)
    result = atmsim.bench(frames, predictors=name, **simulated)
    show("Pre-trained, and fine-tuned with one flight left out", result, PHASE)
    result = atmsim.bench(
        frames,
        predictors=name,
        pretrain="airports",
        train_flights=[0, 1, 2, "all"],
        out=folder / "curve",
    )
    curve = result.learning_curve.select("pretrained", "train_flights", "value")
    print(f"\nThe learning curve on the last flight\n{curve}")
    print(f"OpenAP's labeller, which looks ahead: {openap_accuracy(frames):.3f}")


def openap_accuracy(dataset):
    """It has no take-off or landing, and its level flight is taken as cruise."""
    from openap.phase import FlightPhase

    is_right = []
    for frames in pl.read_parquet(dataset / "recorder").partition_by("flight_id"):
        labeller = FlightPhase()
        seconds = frames["timestamp"].dt.epoch("s").to_numpy()
        channels = (
            frames[each].to_numpy() for each in ("altitude", "groundspeed", "vertical_rate")
        )
        labeller.set_trajectory(seconds - seconds[0], *channels)
        said = pd.Series(labeller.phaselabel()).map(OPENAP_PHASES).to_numpy()
        is_right += list((said == frames["phase"].to_numpy())[frames["phase"] != "ground"])
    return np.mean(is_right)


def trajectory(folder):
    result = atmsim.bench(
        imported("stockholm", folder),
        task="trajectory",
        test_from="2023-04-25",
        out=folder / "real",
    )
    show("Stockholm-Copenhagen", result, [*HORIZONS, *PATHS])
    names = [
        f"trajectory.{each}"
        for each in ("residual", "cluster", "route", "imm", "constant-velocity")
    ]
    result = atmsim.bench("eastflow", predictors=names, runs=3, seed=SEED, out=folder / "east")
    show("East flow: 3 days train, 3 others test", result, [*HORIZONS, *PATHS])


def trajectory_curve(folder):
    """The learning curve of pre-training, and its first point with no online memory."""
    from atmsim_predictors.trajectory.residual import Residual

    name = "trajectory.residual"
    tracks = imported("stockholm", folder)
    test_from = "2023-04-25"
    options = {"test_from": test_from, "report": False, "out": folder / "curve", "overwrite": True}
    counts = [0, 20, 200, "all"]
    result = atmsim.bench(
        tracks, predictors=name, pretrain="airports", train_flights=counts, **options
    )
    steady = metric_values(result.records[0]["baseline"])
    for point in result.scores_json["learning_curve"]:
        title = f"{point['train_flights']} flights, pre-trained: {point['pretrained']}"
        show_point(title, point["metrics"], steady)

    frozen = Residual(online=False)
    frozen.load(atmsim.train(name, "airports", out=folder / "simulated"))
    (record,) = atmsim.bench(tracks, predictors=frozen, **options).records
    show_point("0 flights, pre-trained, not online", metric_values(record), steady)


def metric_values(record):
    return {name: estimate["value"] for name, estimate in record["metrics"].items()}


def show_point(title, metrics, steady):
    figures = {
        "share": np.mean([metrics[each] / steady[each] for each in HORIZONS]),
        "best of five": metrics["min_fde_m"] / metrics["horizontal_m@120s"],
    }
    figures |= {each: metrics[each] for each in (*HORIZONS, *PATHS)}
    cells = [f"{name} {value:.3f}" for name, value in figures.items()]
    print(f"{title}\n  {', '.join(cells)}", flush=True)


if __name__ == "__main__":
    tasks = {each.__name__: each for each in (approach, phase, trajectory, trajectory_curve)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    with tempfile.TemporaryDirectory() as scratch:
        tasks[parser.parse_args().task](Path(scratch))
