"""What simulation is worth to `approach.queue` on logs (docs/explanation/pretraining.md)."""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

import atmsim
import real_data

PREDICTOR = "approach.queue"
TEST_FROM = datetime(2019, 3, 22, tzinfo=UTC)
FLIGHTS_A_DAY = {"heathrow": 630, "zurich": 300}
TWIN_DAYS = 2  # The fewest that `calibrate` takes.


def bench(log, out, online, **options):
    return atmsim.bench(
        log,
        predictors=PREDICTOR,
        params={f"{PREDICTOR}.online": online},
        test_from=TEST_FROM,
        report=False,
        out=out,
        **options,
    )


def show(title, result):
    scores = dict(result.scores.filter(predictor=PREDICTOR).select("metric", "value").rows())
    figures = [f"{name} {scores[name]:.2f}" for name in ("mae_s", "pinball_s", "coverage_80")]
    print(f"{title}: {', '.join(figures)}", flush=True)


def online(airport, log, folder):
    result = bench(log, folder / "online", True, pretrain="airports")
    show(f"{airport}, pre-trained, all days, online", result)


def curve(airport, log, folder):
    flights = [days * FLIGHTS_A_DAY[airport] for days in (0, 1, TWIN_DAYS, 10)]
    result = bench(
        log, folder / "curve", False, pretrain="airports", train_flights=[*flights, "all"]
    )
    rows = result.learning_curve.select("pretrained", "train_flights", "value", "low", "high")
    print(f"{airport}, online learning off, mae_s\n{rows}", flush=True)


def twin(airport, log, folder):
    """The twin is fitted to the days that then fine-tune, and sees no others."""
    arrivals = pl.read_parquet(real_data.path(airport))
    is_known = (pl.col("entry_time") >= TEST_FROM - timedelta(days=TWIN_DAYS)) & (
        pl.col("landing_time") < TEST_FROM
    )
    known = arrivals.filter(is_known)
    known.write_parquet(folder / "days.parquet")
    days = atmsim.import_traffic(folder / "days.parquet", out=folder / "days").folder
    atmsim.calibrate(days, out=folder / "twin.yaml")
    result = bench(
        log, folder / "twin", False, pretrain=folder / "twin.yaml", train_flights=len(known)
    )
    show(f"{airport}, its twin and the same {len(known)} flights, online learning off", result)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (curve, online, twin)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("airport", choices=FLIGHTS_A_DAY)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        imported = atmsim.import_traffic(
            real_data.path(arguments.airport), out=Path(scratch, "log")
        )
        parts[arguments.part](arguments.airport, imported.folder, Path(scratch))
