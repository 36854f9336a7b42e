import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import atmsim


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    return atmsim.run("hongkong-taipei", duration="24h", out=tmp_path_factory.mktemp("whole"))


def phase_changes(frames):
    """For each flight: the height at which climb begins, and that at which landing does."""
    altitude, phase = pl.col("altitude"), pl.col("phase")
    return frames.group_by("flight_id").agg(
        climb_ft=altitude.filter(phase == "climb").first()
        - altitude.filter(phase == "takeoff").first(),
        landing_ft=altitude.filter(phase == "landing").first()
        - altitude.filter(phase == "landing").last(),
    )


def test_phases_come_in_order_from_runway_to_runway(flown):
    phases = flown.truth.group_by("flight_id").agg(pl.col("phase").rle().struct.field("value"))
    expected = ["ground", "takeoff", "climb", "cruise", "descent", "landing", "ground"]
    assert phases["value"].to_list().count(expected) == len(phases) > 25
    heights = phase_changes(flown.truth)
    assert heights["climb_ft"].is_between(246, 300).all()
    assert heights["landing_ft"].is_between(0, 10).all()


def test_a_published_step_down_is_cruise_again():
    overrides = {"random_airport.load": [0, 0], "random_airport.whole_flight_nm": [450, 490]}
    options = {"runs": 4, "duration": "2h", "tables": "truth", "jobs": 1}
    truth = atmsim.generate("airports", out="out", overrides=overrides, **options).truth
    stretches = (
        truth.with_columns(stretch=pl.col("phase").rle_id().over("flight_id"))
        .filter(phase="cruise")
        .group_by("flight_id", "stretch", maintain_order=True)
        .agg(pl.col("altitude").median(), seconds=pl.len())
    )
    later = stretches.with_columns(lower_ft=-pl.col("altitude").diff().over("flight_id"))
    later = later.drop_nulls()
    assert len(later) >= 2
    assert later["lower_ft"].min() > 900
    assert later["seconds"].min() > 120


def test_flights_differ_in_level_speed_and_route(flown):
    cruise = (
        flown.truth.filter(phase="cruise")
        .group_by("flight_id")
        .agg(pl.col("altitude", "cas").median())
    )
    assert (cruise["altitude"] / 1000).round().n_unique() >= 3
    assert cruise["cas"].std() > 5
    assert flown.table("clearances").filter(kind="direct")["fix"].n_unique() >= 3


def test_level_flight_after_top_of_descent_is_descent(day):
    level = day.truth.join(day.flights.filter(kind="arrival", go_arounds=0), on="flight_id").filter(
        pl.col("vertical_rate").abs() < 100, pl.col("altitude") > 1000
    )
    assert len(level) > 10_000
    assert set(level["phase"]) == {"descent"}


def test_pitch_and_acceleration_follow_the_mechanics(flown):
    truth = flown.truth.with_columns(
        gain_g=pl.col("groundspeed").diff().over("flight_id") * 0.51444 / 9.80665
    )
    medians = (
        truth.group_by("phase").agg(pl.col("pitch").median()).rows_by_key("phase", unique=True)
    )
    assert medians["climb"] > medians["cruise"] > medians["descent"]
    rolling = truth.filter("onground", phase="takeoff")
    assert (rolling["acceleration"] - rolling["gain_g"]).abs().max() < 1e-3
    cruising = truth.filter(phase="cruise")
    expected = cruising["gain_g"] + np.sin(np.radians(cruising["pitch"]))
    assert (cruising["acceleration"] - expected).abs().quantile(0.99) < 0.005


def test_the_recorder_adds_noise_to_the_truth(flown):
    recorder = flown.table("recorder")
    assert recorder["phase"].equals(flown.truth["phase"])
    for channel, sd in {"pitch": 0.15, "cas": 0.7, "acceleration": 0.004, "altitude": 3}.items():
        assert (recorder[channel] - flown.truth[channel]).std() == pytest.approx(sd, rel=0.03)


def test_takeoff_and_landing_are_labelled_as_on_real_recorders(flown):
    if "ATMSIM_REAL_DATA" not in os.environ:
        pytest.skip("ATMSIM_REAL_DATA does not name a folder of real data")
    real = pl.read_parquet(
        Path(os.environ["ATMSIM_REAL_DATA"], "recorder/dashlink-tail-652.parquet")
    )
    ours, theirs = (
        phase_changes(frames).drop("flight_id").median().row(0) for frames in (flown.truth, real)
    )
    assert ours == pytest.approx(theirs, abs=35)
