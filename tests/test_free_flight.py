"""Free flight in the loop: motion, intent, screening, and zone entries on all pairs."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atmsim
from airspaces import GEOD
from atmsim.geometry import Zone
from atmsim.geometry.screening import near_pairs
from atmsim.units import FT, KT, NM
from traffic_checks import seconds

CENTRE = {"latitude_deg": -17, "longitude_deg": 179.9}
EXACT = dict.fromkeys(
    ("along_sd_m", "across_sd_m", "groundspeed_sd_kt", "track_sd_deg", "dropout_share"), 0
)


def sector(**free_flight):
    return {
        "duration_h": 0.01,
        "airspace": {"reference": CENTRE},
        "free_flight": free_flight,
        "motion": {"wind_error_sd_mps": 0},
    }


def placed(callsign, east_nm, north_nm, track_deg, level_ft=33_000):
    return {
        "callsign": callsign,
        "east_nm": east_nm,
        "north_nm": north_nm,
        "level_ft": level_ft,
        "track_deg": track_deg,
        "true_speed_kt": 450,
    }


def test_variances_along_across_and_vertical_grow_as_sigma_squared_t(fly):
    truth = fly(
        sector(present=1500, side_nm=20, flight_min=9.1, manoeuvres=None), tables="truth"
    ).truth
    flights = truth.sort("flight_id", "timestamp").with_columns(
        t=pl.int_range(pl.len()).over("flight_id")
    )
    start = flights.filter(t=0)
    for minutes in (1, 4, 9):
        now = flights.filter(t=60 * minutes)
        bearing, _, flown_m = GEOD.inv(
            *(each[name].to_numpy() for each in (start, now) for name in ("longitude", "latitude"))
        )
        off = np.radians(bearing - start["track"].to_numpy())
        along_m = flown_m * np.cos(off) - start["groundspeed"].to_numpy() * KT * 60 * minutes
        sds = (
            along_m.std() / NM,
            (flown_m * np.sin(off)).std() / NM,
            (now["altitude"] - start["altitude"]).std(),
        )
        assert np.array(sds) / np.sqrt(minutes) == pytest.approx([0.25, 0.20, 30], rel=0.06)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    is_cylinder=st.booleans(),
    side_m=st.sampled_from([0, 2e4, 3e5, 4e6]),
    span_s=st.sampled_from([0, 1, 300]),
)
def test_screening_finds_exactly_the_pairs_that_brute_force_does(seed, is_cylinder, side_m, span_s):
    generator, zone = np.random.default_rng(seed), Zone(5 * NM, 2000 * FT, is_cylinder)
    instants = np.repeat(np.arange(4), generator.choice([0, 1, 5, 150], 4))
    position = generator.uniform(-1, 1, (len(instants), 3)) * [
        side_m,
        side_m * generator.random(),
        2000,
    ]
    velocity = generator.uniform(-1, 1, (len(instants), 3)) * [250, 250, 8]
    a, b = np.nonzero(np.triu(instants[:, None] == instants, 1))
    is_near = (
        zone.least_distance(position[b] - position[a], velocity[b] - velocity[a], span_s) < 1.5
    )
    np.testing.assert_equal(
        near_pairs(zone, instants, position, velocity * span_s, 1.5), (a[is_near], b[is_near])
    )


@pytest.mark.parametrize("is_cylinder", [False, True])
def test_the_least_distance_against_dense_sampling(is_cylinder):
    generator = np.random.default_rng(0)
    start, travel = generator.normal(0, 2, (2, 500, 3)) * (generator.random((2, 500, 3)) > 0.2)
    points = start[:, None] + travel[:, None] * np.linspace(0, 1, 4001)[:, None]
    flat, up = np.hypot(points[..., 0], points[..., 1]), abs(points[..., 2])
    sampled = (np.maximum(flat, up) if is_cylinder else np.hypot(flat, up)).min(axis=1)
    assert Zone(1.0, 1.0, is_cylinder).least_distance(start, travel, 1) == pytest.approx(
        sampled, abs=2e-3
    )


def test_every_zone_entry_across_the_date_line_is_found_and_labelled(fly):
    scenario = sector(present=45, side_nm=70, flight_min=6, levels_ft=[32_000, 35_000])
    scenario["tasks"] = {"conflict": {"period_s": 10, "nearby_nm": 200}}
    result = fly(scenario, predictors="conflict.cpa")
    truth = result.truth.sort("timestamp", "flight_id")
    assert truth["longitude"].min() < -179 < 179 < truth["longitude"].max()
    longitude, latitude, feet = (
        truth[name].to_numpy().reshape(360, 45) for name in ("longitude", "latitude", "altitude")
    )
    a, b = np.triu_indices(45, 1)
    apart_m = GEOD.inv(longitude[:, a], latitude[:, a], longitude[:, b], latitude[:, b])[2]
    distance = np.hypot(apart_m / (5 * NM), (feet[:, a] - feet[:, b]) / 2000)
    pair_of = {pair: index for index, pair in enumerate(zip(a, b, strict=True))}
    rows = result.answers.filter(status="answered").select(
        pl.col("flight_id", "other_flight_id").str.tail(6).cast(int),
        "label",
        t=seconds("timestamp") - seconds("timestamp").min(),
    )
    first_s = (result.answers["timestamp"].min() - truth["timestamp"][0]).seconds
    least = np.array(
        [
            distance[int(t) + first_s :][:301, pair_of[own, other]].min()
            for own, other, _, t in rows.rows()
        ]
    )
    labels = rows["label"].to_numpy() == 1
    assert labels[least < 0.999].all()
    assert not labels[least > 1.03].any()
    assert labels.sum() > 300
    entries = ((distance[0] >= 1) & (distance.min(axis=0) < 1)).sum()
    found = result.records[0]["metrics"]["entries_per_flight_hour"]["value"] * 45 * 359 / 3600
    assert entries <= round(found) <= 1.25 * entries


def test_a_noisy_step_may_touch_the_zone_between_samples():
    """Above a cylinder's flat top the Brownian bridge is exact: exp(-2 a b / variance)."""
    zone, variance = Zone(5 * NM, 600, is_cylinder=True), np.array([[0, 0, 400.0]] * 2)
    chances = zone.touch_probability(
        np.array([[0, 0, 610.0]] * 2), np.array([[0, 0, 10.0], [0, 0, -20]]), variance
    )
    assert chances == pytest.approx([np.exp(-2 * 10 * 20 / 400), 1])


def head_on(**conflict):
    quiet = dict.fromkeys(
        ("along_nm_per_sqrt_min", "across_nm_per_sqrt_min", "vertical_ft_per_sqrt_min"), 0
    )
    aircraft = [placed("A", -55, 0, 90), placed("B", 55, 0, 270), placed("C", 55, 9, 270)]
    scenario = sector(aircraft=aircraft, flight_min=10, manoeuvres=None, sigma=quiet)
    return scenario | {"sensors": EXACT | {"period_s": 1}, "tasks": {"conflict": conflict}}


def test_warning_time_and_false_alerts(fly):
    class Always:
        task = "conflict"

        def predict(self, questions):
            return np.ones(len(questions))

    result = fly(
        head_on(nearby_nm=0, converging_within_zones=2, period_s=1),
        predictors=["conflict.cpa", Always],
    )
    exact, always = (
        {name: each["value"] for name, each in record["metrics"].items()}
        for record in result.records
    )
    assert exact["warning_time_s"] == pytest.approx(300, abs=2)
    assert (exact["unwarned_entry_rate"], exact["false_alerts_per_flight_hour"]) == (0, 0)
    assert always["false_alerts_per_flight_hour"] == pytest.approx(3 / 0.5, rel=0.01)
    assert exact["brier_floor"] is None


def test_an_entry_that_was_never_asked_about_is_a_miss(fly):
    record = fly(head_on(nearby_nm=4), predictors="conflict.cpa").records[0]
    assert record["asked"] == 0
    assert [
        record["metrics"][name]["value"]
        for name in ("miss_rate", "unasked_entry_rate", "unwarned_entry_rate")
    ] == [1, 1, 1]


def test_half_the_turns_are_declared_and_those_are_flown_as_declared(fly):
    result = fly("freeflight", duration="2h")
    intents = result.table("intents").with_columns(
        next=pl.col("timestamp").shift(-1).over("flight_id")
    )
    assert intents["turn_time"].is_not_null().mean() == pytest.approx(0.5, abs=0.06)
    done = intents.drop_nulls()
    before, after = (
        done.join(
            result.truth,
            left_on=["flight_id", at],
            right_on=["flight_id", "timestamp"],
            maintain_order="left",
        )
        for at in ("turn_time", "next")
    )
    assert len(after) > 150
    assert ((after["track"] - after["track_right"] + 180) % 360 - 180).abs().max() < 1.5
    assert (
        (before["track"] - before["track_right"] + 180) % 360 - 180
    ).abs().mean() == pytest.approx(30, abs=5)
    cruising = result.truth.filter(phase="cruise")["altitude"]
    assert cruising.is_between(28_400, 39_600).all()
    assert set(result.truth["phase"]) == {"climb", "cruise", "descent"}


def test_baselines_serve_a_sector_with_no_routes_and_a_replay_misses_its_intents(fly):
    name = "trajectory.constant-velocity"
    result = fly("freeflight", predictors=name, duration="5min", tables="flights,tracks,truth")
    (row,) = result.scores_json["leaderboard"]
    assert (row["rank"], row["is_baseline"], result.failures) == (1, True, {})
    with pytest.raises(atmsim.InputError, match="needs the 'intents' table"):
        fly(result.folder, predictors="conflict.analytic")


def test_dense_traffic_scores_alike_live_and_replayed(fly):
    live = fly(
        "freeflight-1000",
        {"free_flight.flight_min": 4, "free_flight.present": 400},
        predictors=None,
    )
    assert live.records[0]["asked"] > 1000
    assert fly(live.folder, predictors=None).records == live.records


def test_free_flight_shares_the_main_day_and_does_not_disturb_it(day, fly):
    free = day.truth.join(day.flights.filter(kind="enroute"), on="flight_id")
    assert 0.1 < len(free) / len(day.truth) <= 0.25
    controlled = day.truth.join(free, on="flight_id", how="anti")
    zone_half_height_ft = 2000
    assert free["altitude"].min() > controlled["altitude"].max() + zone_half_height_ft
    without = fly("eastflow", {"free_flight": None}, tables="flights").flights
    assert without["end_time"].equals(day.flights.filter(pl.col("kind") != "enroute")["end_time"])
