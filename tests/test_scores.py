"""Labels and metrics, worked out again from the written tables."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import mean_pinball_loss

from airspaces import GEOD
from atmsim.api import Answers
from atmsim.tasks.approach import metrics as approach_metrics
from atmsim.tasks.phase.task import PhaseCounter
from atmsim.units import FT, NM
from traffic_checks import Traffic, seconds


def scores(result, task):
    return dict(
        result.scores.filter(predictor=first_of(result, task)).select("metric", "value").rows()
    )


def first_of(result, task):
    return next(record["predictor"] for record in result.records if record["task"] == task)


def answered(result, task):
    return result.answers.filter(predictor=first_of(result, task), status="answered")


def test_approach(day):
    rows = answered(day, "approach").join(day.flights, on="flight_id")
    assert np.allclose(
        rows["label"], rows.select(seconds("landing_time") - seconds("timestamp")).to_series()
    )
    entries = rows.filter("at_entry")
    assert entries["timestamp"].equals(entries["entry_time"])
    error, n = (entries["answer"] - entries["label"]).to_numpy(), len(entries)
    r2 = 1 - (error**2).mean() / entries["label"].var(ddof=0)
    found = scores(day, "approach")
    assert found["mae_s"] == pytest.approx(abs(error).mean())
    assert found["rmse_s"] ** 2 == pytest.approx(found["mse_min2"] * 3600) == (error**2).mean()
    assert found["adjusted_r2"] == pytest.approx(1 - (1 - r2) * (n - 1) / (n - 18))
    assert found["p95_s"] == pytest.approx(
        np.quantile(abs(error), 0.95, method="inverted_cdf"), rel=0.003
    )
    assert found["coverage_80"] is found["pinball_s"] is None
    assert found["mae_s"] < 0.6 * (entries["label"] - entries["label"].median()).abs().mean()


def test_interval_coverage_and_pinball_loss(fly):
    class Band:
        task = "approach"

        def predict(self, questions):
            middle = np.full(len(questions), 1000.0)
            return Answers(middle, low=middle - 200, high=middle + 200)

    result = fly("eastflow", predictors=Band, duration="3h")
    labels_s = answered(result, "approach").filter("at_entry")["label"]
    covered = labels_s.is_between(800, 1200).mean()
    assert 0 < scores(result, "approach")["coverage_80"] == pytest.approx(covered)
    losses_s = [
        mean_pinball_loss(labels_s, np.full(len(labels_s), time_s), alpha=quantile)
        for quantile, time_s in ((0.1, 800), (0.5, 1000), (0.9, 1200))
    ]
    assert scores(result, "approach")["pinball_s"] == pytest.approx(np.mean(losses_s))


def test_pinball_loss_is_of_the_three_quantiles_at_entry():
    asked = {"at_entry": np.array([True, True, True, True, False])}
    labels = {"value": np.array([1000.0, 700, 1500, 5000, 5000])}
    answers = {
        "low": np.array([800, 800, 800, np.nan, 800]),
        "value": np.full(5, 900.0),
        "high": np.array([1200, 1200, 1200, np.nan, 1200]),
    }
    counts = approach_metrics.count(asked, labels, answers)
    inside = (0.1 * 200 + 0.5 * 100 + 0.1 * 200) / 3
    below = (0.9 * 100 + 0.5 * 200 + 0.1 * 500) / 3
    above = (0.1 * 700 + 0.5 * 600 + 0.9 * 300) / 3
    assert counts["pinball"] == pytest.approx([inside, below, above, 0, 0])


@pytest.mark.parametrize("horizon_s", [30, 300])
def test_trajectory(day, horizon_s):
    asked = day.answers.filter(horizon_s=horizon_s).with_columns(
        pl.col("timestamp") + pl.duration(seconds=horizon_s, time_unit="ms")
    )
    rows = asked.join(day.truth, on=["flight_id", "timestamp"])
    assert len(rows) == len(asked.drop_nulls("label_latitude"))
    assert np.allclose(rows["label_latitude"], rows["latitude"], rtol=0, atol=1e-7)
    bearing, _, miss_m = GEOD.inv(
        *rows.select("longitude", "latitude", "answer_longitude", "answer_latitude").to_numpy().T
    )
    off = np.radians(bearing - rows["track"].to_numpy())
    expected = {
        "horizontal_m": miss_m,
        "along_m": miss_m * np.cos(off),
        "cross_m": miss_m * np.sin(off),
        "vertical_m": (rows["answer_altitude"] - rows["pressure_altitude"]).to_numpy() * FT,
    }
    for name, errors in expected.items():
        assert scores(day, "trajectory")[f"{name}@{horizon_s}s"] == pytest.approx(
            abs(errors).mean(), rel=0.002
        )
    if horizon_s == 30:
        assert np.quantile(miss_m, 0.3) < 100  # Straight flight is predicted closely.


def test_phase(day):
    rows = answered(day, "phase").join(day.truth, on=["flight_id", "timestamp"])
    assert rows["label_phase"].equals(rows["phase"])
    found, is_right, f1 = scores(day, "phase"), rows["answer_phase"] == rows["phase"], []
    assert 0.9 < found["accuracy"] == pytest.approx(is_right.mean())
    for name in set(rows["phase"]):
        recall, precision = (
            is_right.filter(rows[c] == name).mean() for c in ("phase", "answer_phase")
        )
        assert found[f"recall_{name}"] == pytest.approx(recall)
        f1.append(2 / (1 / recall + 1 / precision))
    assert found["macro_f1"] == pytest.approx(np.mean(f1))


def test_transition_delay_and_flips_follow_a_flight_across_calls():
    labels = np.array([2, 2, 3, 3, 3, 3, 4, 4.0])
    answers = np.array([2, 2, 2, 2, 3, 2, 4, 4.0])
    follower = PhaseCounter()
    asked = {"flight": np.zeros(8, int), "time_s": np.arange(8) * 20.0}
    calls = [
        follower(
            {k: v[part] for k, v in asked.items()},
            {"value": labels[part]},
            {"value": answers[part]},
        )
        for part in (slice(3), slice(3, 8))
    ]
    totals = [
        sum(call[name].sum() for call in calls)
        for name in ("flights", "transitions", "lag_s", "flips")
    ]
    assert totals == [1, 2, 40, 1]


def test_conflict_labels_against_brute_force(day):
    traffic = Traffic(day.folder)
    rows = answered(day, "conflict").with_columns(t=seconds("timestamp"))
    numbers, checked = dict(traffic.flights.select("flight_id", "n").rows()), [0, 0]
    rows = rows.filter(
        pl.all_horizontal(pl.col("flight_id", "other_flight_id").is_in(list(numbers)))
    )
    for row in pl.concat(
        [rows.sample(300, seed=1), rows.filter(label=1).sample(200, seed=1)]
    ).iter_rows(named=True):
        own, other = (
            traffic.track(numbers[row[side]]) for side in ("flight_id", "other_flight_id")
        )
        times = np.arange(row["t"], min(row["t"] + 300, own["t"][-1], other["t"][-1]) + 0.01, 0.1)
        x, y, z = (
            np.interp(times, own["t"], own[axis]) - np.interp(times, other["t"], other[axis])
            for axis in ("x", "y", "pressure_altitude")
        )
        distance = np.sqrt((x**2 + y**2) / (5 * NM) ** 2 + (z / 2000) ** 2)
        assert distance[0] > 0.95
        assert (
            min(np.interp(row["t"], each["t"], each["pressure_altitude"]) for each in (own, other))
            > 1800
        )
        if abs(distance.min() - 1) > 1e-3:
            assert row["label"] == (distance.min() < 1)
            checked[int(row["label"])] += 1
    assert min(checked) > 150


def test_conflict_metrics(day):
    rows, found = answered(day, "conflict"), scores(day, "conflict")
    p, enters = rows["answer"].to_numpy(), rows["label"].to_numpy() == 1
    assert found["zone_entry_rate"] == pytest.approx(enters.mean())
    assert found["accuracy"] == pytest.approx(((p >= 0.5) == enters).mean())
    assert found["false_alarm_rate"] == pytest.approx((p[~enters] >= 0.5).mean())
    assert found["miss_rate"] == pytest.approx(
        (p[enters] < 0.5).mean(), abs=0.002
    )  # And the unasked.
    assert found["brier"] == pytest.approx(((p - enters) ** 2).mean())
    assert found["log_loss"] == pytest.approx(
        -np.log(np.where(enters, p, 1 - p).clip(1e-6)).mean(), rel=1e-4
    )
    auc = mannwhitneyu(p[enters], p[~enters]).statistic / (enters.sum() * (~enters).sum())
    assert 0.8 < found["roc_auc"] == pytest.approx(auc, abs=1e-3)


def test_intervals_surround_their_values(day):
    rows = day.scores.drop_nulls("low")
    assert len(rows) > 35
    assert rows["value"].is_between(rows["low"] - 1e-9, rows["high"] + 1e-9).all()
    assert (rows["low"] < rows["high"]).mean() > 0.9
