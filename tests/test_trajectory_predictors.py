"""Tikhonov reconstruction, the clustering paper's steps, and the trajectory predictors."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import atmsim
from atmsim.api import Answers, Context, Questions
from atmsim.geometry import LocalFrame, Zone, reconstruct
from atmsim_predictors.trajectory import nominal_tracks
from atmsim_predictors.trajectory.constant_velocity import ConstantVelocity
from atmsim_predictors.trajectory.imm import Imm
from atmsim_predictors.trajectory.paper import Artp

SMALL = {
    "start": "2019-03-01T10:00+08:00",
    "free_flight": None,
    "training": {"runs": 1, "duration_h": 4},
}


def test_reconstruction_is_the_papers_formula():
    generator = np.random.default_rng(0)
    times_s = np.append(0, np.sort(generator.uniform(0, 100, 60)))
    reports = np.c_[200 * times_s, 900 * np.sin(times_s / 30)] + generator.uniform(-20, 20, (61, 2))
    rebuilt = reconstruct(times_s, reports, step_s=4, smoothing=3)
    sampling = np.stack(
        [np.interp(times_s, rebuilt.times_s, each) for each in np.eye(len(rebuilt.times_s))], axis=1
    )
    second = np.diff(np.eye(len(rebuilt.times_s)), 2, axis=0)
    assert not rebuilt.is_outlier.any()
    assert rebuilt.values == pytest.approx(
        np.linalg.solve(sampling.T @ sampling + 3 * second.T @ second, sampling.T @ reports),
        abs=0.01,
    )


@pytest.mark.parametrize("seed", range(5))
def test_reconstruction_drops_outliers_and_noise(seed):
    generator = np.random.default_rng(seed)
    times_s = 1.6e9 + generator.uniform(0, 900, 600)

    def true(times_s):
        return np.c_[9000 * np.sin(times_s / 70), 9000 * np.cos(times_s / 70), 3000 + 0 * times_s]

    reports = true(times_s) + generator.normal(0, 25, (600, 3))
    is_bad = generator.random(600) < 0.03
    reports[is_bad, seed % 3] += 4000
    reports[5], is_bad[5] = np.nan, False
    rebuilt = reconstruct(times_s, reports, smoothing=10)
    assert rebuilt.is_outlier[is_bad].all()
    assert rebuilt.is_outlier[~is_bad].mean() < 0.01
    assert abs(rebuilt.values - true(rebuilt.times_s)).mean() < 10


def test_reconstruction_of_next_to_nothing():
    assert reconstruct([5], [70]).values == pytest.approx([70, 70])
    assert reconstruct([0, 8], [0, 80]).values == pytest.approx([0, 40, 80], abs=1e-3)
    with pytest.raises(ValueError, match="needs a report"):
        reconstruct([], [])


def dogleg(duration_s, aside_m, east=1):
    """Straight, a quarter circle, and straight."""
    share = np.linspace(0, 1, 120)
    places_m = np.cumsum(np.exp(1j * np.pi / 2 * np.clip((share - 0.45) * 10, 0, 1))) * 800
    return np.c_[
        share * duration_s, east * places_m.imag + aside_m, places_m.real, 3000 + 0 * share
    ]


def test_the_clustering_papers_steps():
    assert nominal_tracks.common_duration_s(np.array([500, 510, 800, 820, 1500, 1510.0]), 0) == 810
    tracks = [dogleg(800 + 10 * n, 100 * (n - 4), east) for east in (1, -1) for n in range(9)]
    assert [len(each) for each in nominal_tracks.find_flows([*tracks, dogleg(800, 50_000)])] == [
        9,
        9,
    ]
    even_m = np.array(tracks[:9])[..., 1:]
    assert [turning for _, _, turning in nominal_tracks.stages(even_m)] == [False, True, False]
    nominal_m = nominal_tracks.nominal_track(tracks[:9], 0)
    assert len(nominal_m) == 840 // 4 + 1
    assert np.linalg.norm(nominal_m[:, None] - even_m[4], axis=-1).min(axis=1).max() < 600
    stray_m = even_m[:, 54:66].copy()
    stray_m[0, 5, 0] += 9000
    assert nominal_tracks.turning_centres(stray_m)[5, 1] == pytest.approx(
        even_m[:, 59, 0].mean(), abs=1
    )
    stray_m[np.arange(9), np.arange(9), 0] += 20_000
    assert nominal_tracks.turning_centres(stray_m) is None


def test_the_imm_follows_a_turn_and_a_straight_line():
    times_s, rates = np.arange(-28, 31, 2.0), np.radians([[1e-9], [2], [-2]])
    places_m = 120 * (np.exp(1j * rates * times_s) - 1) / (1j * rates)
    velocity = 120 * np.exp(1j * rates * times_s)
    states = {"time_s": times_s + 0 * rates, "x_m": places_m.imag, "y_m": places_m.real, "east_mps": velocity.imag, "north_mps": velocity.real}  # fmt: skip
    history = {name: each[:, :15:2] for name, each in states.items()}
    columns = {name: each[:, -1] for name, each in history.items()} | dict.fromkeys(("altitude_m", "vertical_rate_mps", "report_age_s"), np.zeros(3))  # fmt: skip
    questions = Questions(Context(LocalFrame(0, 0), (30,), Zone(1, 1)), columns, history)
    ours_m, steady_m = (
        abs(each.predict(questions)[:, 0, :2] @ (1j, 1) - places_m[:, -1])
        for each in (Imm(), ConstantVelocity())
    )
    assert ours_m[0] < 1
    assert (ours_m[1:] < 0.45 * steady_m[1:]).all()


def test_a_region_is_scored_by_what_it_holds(fly):
    class Elliptical(ConstantVelocity):
        def predict(self, questions):
            return Answers(
                super().predict(questions),
                region=np.broadcast_to([3000, 100, 90.0], (len(questions), 5, 3)),
            )

    result = fly(
        "eastflow",
        SMALL | {"tasks.trajectory.by_attribute": True},
        predictors=Elliptical,
        duration="1h",
    )
    rows = result.answers.filter(horizon_s=60).drop_nulls("label_latitude")
    frame = LocalFrame(31.743333, 118.863333)
    east_m, north_m = np.subtract(
        *(
            frame.to_local(rows[f"{side}_latitude"], rows[f"{side}_longitude"])
            for side in ("answer", "label")
        )
    )
    scores = dict(result.scores.select("metric", "value").rows())
    assert scores["coverage_90@60s"] == pytest.approx(
        (np.hypot(east_m / 3000, north_m / 100) <= 1).mean()
    )
    error = rows["answer_altitude"] - rows["label_altitude"]
    assert scores["rmse_altitude@60s"] == pytest.approx((error**2).mean() ** 0.5)
    assert scores["mape_latitude@60s"] == pytest.approx(
        (rows["answer_latitude"] / rows["label_latitude"] - 1).abs().mean()
    )


@pytest.mark.parametrize(("name", "share"), [
    ("artp", 0.7), ("bp", 0.8), ("lstm", 0.7), ("ss-dlstm", 0.7), ("cnn-lstm", 0.7), ("residual", 0.45), ("cluster", 0.7),
])  # fmt: skip
@pytest.mark.slow
def test_each_learns_and_works_in_another_frame(fly, load, name, share):
    name = f"trajectory.{name}"
    params = {} if "cluster" in name else {f"{name}.steps": 300, f"{name}.width": 32}
    model = str(atmsim.train(name, "eastflow", overrides=SMALL, params=params, out="model"))
    live = fly("eastflow", SMALL | {"sensors.dropout_share": 0.2}, predictors=[model, "trajectory.constant-velocity"], duration="1h")  # fmt: skip
    value, steady = live.scores.filter(metric="horizontal_m@120s")["value"]
    assert not live.failures
    assert value < share * steady
    if "residual" in name:
        scores = dict(live.scores.filter(predictor="model").select("metric", "value").rows())
        assert 0.8 < scores["coverage_90"] < 0.96
        assert scores["min_fde_m"] < 0.75 * value
        assert scores["nll"] < 1 + np.log(np.pi * scores["rmse_m@120s"] ** 2)
    recorded = fly(load(live.tracks.filter(pl.col("longitude") < 119.3)).folder, predictors=model)
    ((value, baseline),) = (
        recorded.scores.filter(metric="horizontal_m@120s").select("value", "baseline").rows()
    )
    assert value < (share + 0.1) * baseline


def test_attention_and_repeatable_training(fly):
    class Keeper(Artp):
        def fit(self, questions, labels):
            super().fit(questions, labels)
            self.sample = questions.take(np.arange(50))

    one, other = Keeper(steps=30, width=8), Keeper(steps=30, width=8)
    for each in (one, other):
        fly("eastflow", SMALL, predictors=each, duration="10min")
    weights = one.attention(one.sample)
    assert weights.shape == (50, 12)
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights.std() > 0
    assert np.array_equal(one.predict(one.sample), other.predict(one.sample))
    with pytest.raises(ValueError, match="was trained for horizons"):
        one.predict(replace(one.sample, context=replace(one.sample.context, horizons_s=(10,))))
