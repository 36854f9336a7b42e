"""One aircraft's motion and reports, against known answers."""

import numpy as np
import polars as pl
import pytest

from airspaces import GEOD, position, straight_in
from atmsim import noise
from atmsim.units import FT, KT, NM
from atmsim.world.kernels.air import speed_ratio
from traffic_checks import Traffic

NO_NOISE = dict.fromkeys(
    ("along_m_per_sqrt_s", "across_m_per_sqrt_s", "vertical_m_per_sqrt_s", "wind_error_sd_mps"), 0
)


@pytest.mark.parametrize(
    ("feet", "cas_kt", "tas_kt"), [(0, 250, 250), (10_000, 250, 288.7), (35_000, 250, 427.2)]
)
def test_true_airspeed_in_the_standard_atmosphere(feet, cas_kt, tas_kt):
    assert cas_kt * speed_ratio(feet * FT, cas_kt * KT) == pytest.approx(tas_kt, abs=0.2)


def test_the_approach_follows_the_speed_schedule_and_a_three_degree_path(fly):
    traffic = Traffic(fly(straight_in() | {"motion": NO_NOISE}).folder)
    track = traffic.track(0)
    to_go_nm = -track["y"].to_numpy()[::-1] / NM

    def at(nm, column):
        return np.interp(nm, to_go_nm, track[column].to_numpy()[::-1])

    assert [at(nm, "cas") for nm in (45, 18, 10, 5, 1)] == pytest.approx(
        [250, 210, 180, 160, 140], abs=1
    )
    for nm in (5, 4, 2, 0):
        assert at(nm, "altitude") * FT == pytest.approx(15 + nm * NM * np.tan(np.radians(3)), abs=3)
    flight = traffic.flights.row(0, named=True)
    assert at(0, "t") == pytest.approx(flight["landing"], abs=0.05)
    assert at(40, "t") == pytest.approx(flight["entry"], abs=0.6)
    assert to_go_nm[-1] == pytest.approx(50, abs=0.01)
    rolling = track.filter("onground")
    assert 200 < rolling["y"][0] < 700
    assert rolling["y"][-1] < 3000
    assert rolling["groundspeed"][-1] < 40


def test_wind_changes_with_height_and_adds_to_true_airspeed(fly):
    aloft = [{"height_m": 3000, "from_deg": 180, "speed_mps": 30}]
    weather = {"surface_wind": {"from_deg": 0, "speed_mps": 6}, "winds_aloft": aloft}
    truth = fly(straight_in() | {"motion": NO_NOISE, "weather": weather}).truth.filter(
        phase="descent"
    )
    for row in truth.gather_every(50).iter_rows(named=True):
        height_m = row["altitude"] * FT
        tailwind_mps = (
            row["groundspeed"] - row["cas"] * speed_ratio(height_m, row["cas"] * KT)
        ) * KT
        assert tailwind_mps == pytest.approx(-6 + 36 * height_m / 3000, abs=0.3)


def test_a_turn_is_flown_by_and_bank_limited(fly):
    scenario = straight_in() | {"motion": NO_NOISE}
    fixes = scenario["airspace"]["fixes"]
    fixes["MID"] = position(scenario["airspace"]["reference"], 180, 40)
    fixes["GATE"] = position(fixes["MID"], 270, 20)
    traffic = Traffic(fly(scenario).folder)
    track = traffic.track(0).filter(~pl.col("onground"))
    rate = np.radians(abs((track["track"].diff().fill_null(0).to_numpy() + 180) % 360 - 180))
    bank_deg = np.degrees(np.arctan(track["groundspeed"].to_numpy() * KT * rate / 9.81))
    assert 20 < bank_deg.max() < 26
    miss_m = np.hypot(track["x"], track["y"] + 40 * NM).min()
    assert miss_m == pytest.approx(
        (np.sqrt(2) - 1) * 1.1 * 148**2 / 9.81 / np.tan(np.radians(24)), rel=0.15
    )
    assert track["x"].max() < 100  # It does not overshoot the new leg.


def test_the_random_part_of_each_step_is_sigma_in_the_aircrafts_frame(fly):
    scenario = straight_in()
    scenario["airspace"]["fixes"]["FAR"] = position(scenario["airspace"]["fixes"]["GATE"], 60, 400)
    scenario["airspace"]["routes"] = {
        "OVER": {"stream": "south", "levels_m": 9000, "fixes": ["GATE", "FAR"]}
    }
    sigma = {"along_m_per_sqrt_s": 8, "across_m_per_sqrt_s": 3, "vertical_m_per_sqrt_s": 1}
    result = fly(scenario | {"motion": NO_NOISE | sigma})
    truth = {name: result.truth[name].to_numpy() for name in result.truth.columns[3:9]}
    ends = [
        truth[name][part]
        for part in (slice(-1), slice(1, None))
        for name in ("longitude", "latitude")
    ]
    bearing, _, step_m = GEOD.inv(*ends)
    off = np.radians(bearing - truth["track"][1:])
    along_m = step_m * np.cos(off) - truth["groundspeed"][1:] * KT
    up_m = (np.diff(truth["altitude"]) - truth["vertical_rate"][1:] / 60) * FT
    errors = np.array([along_m, step_m * np.sin(off), up_m])
    assert errors.std(axis=1) == pytest.approx([8, 3, 1], rel=0.05)
    assert errors.mean(axis=1) == pytest.approx([0, 0, 0], abs=0.4)
    assert abs(np.corrcoef(errors) - np.eye(3)).max() < 0.06
    assert result.flights["kind"].to_list() == ["enroute"]


def test_random_numbers_are_standard_and_independent():
    keys = noise.draws(noise.key_of(1, "test"), noise.CHILD, np.arange(2))
    values = np.concatenate(noise.normals(keys[:, None], noise.MOTION, np.arange(100_000)))
    assert values.mean(axis=1) == pytest.approx(0, abs=0.015)
    assert np.cov(np.vstack([values[:, 1:], values[:, :-1]])) == pytest.approx(np.eye(20), abs=0.02)


def test_reports_are_noisy_quantised_samples_of_the_truth(fly):
    day = fly("eastflow", {"sensors": None}, tables="tracks,truth")
    pairs = day.tracks.join(day.truth, on=["flight_id", "timestamp"], suffix="_true")
    assert len(pairs) == len(day.tracks) == pytest.approx(0.99 * len(day.truth) / 4, rel=0.002)
    steps = day.tracks.select(
        pl.col("timestamp").diff().over("flight_id").dt.total_seconds()
    ).drop_nulls()
    assert set(steps.to_series() % 4) == {0}
    assert set(day.tracks["altitude"] % 25) == set(day.tracks["vertical_rate"] % 64) == {0}
    names = ("longitude_true", "latitude_true", "longitude", "latitude")
    bearing, _, error_m = GEOD.inv(*(pairs[name].to_numpy() for name in names))
    off = np.radians(bearing - pairs["track_true"].to_numpy())
    assert ((error_m * np.cos(off)).std(), (error_m * np.sin(off)).std()) == pytest.approx(
        (25, 5), rel=0.02
    )


def test_eddies_show_in_the_vertical_rate_and_carry_no_arrival_into_the_ground(fly):
    changes = {"motion.eddy_sd_mps": 2, "free_flight": None, "start": "2019-03-01T11:00+08:00"}
    truth = fly("eastflow", changes, duration="4h", tables="flights,truth").truth
    climbed_ft = pl.col("altitude").diff().over("flight_id")
    assert truth.select((climbed_ft - pl.col("vertical_rate") / 60).abs().max()).item() < 15
    assert truth["altitude"].min() >= truth.filter("onground")["altitude"].min() - 0.1
