"""Sensors have the faults that they are given, and questions never see the worst of them."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import atmsim
from airspaces import straight_in
from atmsim.calibration.sensor import fit_sensors, fit_temperature
from atmsim.cleaning.cleaner import Cleaner
from atmsim.cleaning.reports import Reports
from atmsim.datasets.replay import Dataset
from atmsim.geometry import LocalFrame
from atmsim.scenario import Scenario, load_scenario
from atmsim.scenario.sensors import PRESETS, Sensors
from atmsim.world.world import World

KEYS = ("flight_id", "timestamp")
FAULTY = {
    "preset": "adsb",
    "period_sd_s": 1,
    "stale_position_share": 0.1,
    "position_outlier_share": 0.03,
    "altitude_outlier_share": 0.03,
    "low_dropout_share": 0.3,
}


def arrivals(sensors, hours=3, **sections):
    scenario = straight_in() | {"duration_h": hours, "sensors": sensors} | sections
    scenario["demand"] = {"flows": {"in": {"per_hour": 20, "stream_shares": {"south": 1}}}}
    return scenario


def beside_truth(result, table):
    """The table's rows with their errors east, north and up, and the true height."""
    both = result.table(table).join(result.truth, on=KEYS, suffix="_true").sort(KEYS)
    frame = LocalFrame(47, 8)
    x_m, y_m = frame.to_local(both["latitude"], both["longitude"])
    true_x_m, true_y_m = frame.to_local(both["latitude_true"], both["longitude_true"])
    return both.with_columns(
        east_m=x_m - true_x_m,
        north_m=y_m - true_y_m,
        range_m=np.hypot(true_x_m, true_y_m),
        up_ft=pl.col("altitude") - pl.col("altitude_true"),
        step_s=pl.col("timestamp").diff().over("flight_id").dt.total_seconds(),
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_within_the_limits_of_its_keys(preset):
    assert Sensors(**PRESETS[preset]).model_dump() | {"preset": preset} == Sensors(preset=preset).model_dump()  # fmt: skip


def test_a_written_key_outlasts_a_change_of_preset():
    adsb = load_scenario("eastflow", {"sensors.dropout_share": 0.01})
    assert adsb.scenario.sensors.timing_sd_s == 0.17
    radar = adsb.changed({"sensors.preset": "radar"}).scenario.sensors
    assert (radar.dropout_share, radar.timing_sd_s, radar.range_sd_m) == (0.01, 0, 70)
    assert adsb.changed({"sensors.preset": None}).scenario.sensors == Sensors(recorder={})


def test_adsb_errs_along_the_track_and_has_gaps_near_the_ground(fly):
    sensors = {"preset": "adsb", "late_share": 0, "low_dropout_share": 0.3, "dropout_share": 0}
    scenario = arrivals(sensors)
    scenario["airspace"]["runways"]["36"]["heading_deg"] = 10  # Not along a line of the grid.
    scenario["airspace"]["fixes"]["GATE"]["longitude_deg"] = 7.8
    result = fly(scenario)
    rows = beside_truth(result, "tracks").filter(~pl.col("onground"))
    errors_m = rows["north_m"].to_numpy() + 1j * rows["east_m"].to_numpy()
    errors_m *= np.exp(-1j * np.radians(rows["track_true"].to_numpy()))
    timing_s = errors_m.real / (rows["groundspeed_true"].to_numpy() * 1852 / 3600)
    assert timing_s.std() == pytest.approx(0.17, rel=0.05)
    assert errors_m.imag.std() == pytest.approx(1.55, rel=0.15)
    high = rows.filter(pl.col("altitude_true") > 1100)
    assert (high["step_s"] == 3).mean() == pytest.approx(0.023, abs=0.006)
    low_truth = result.truth.filter(pl.col("altitude") < 900, ~pl.col("onground"))
    heard_share = 4 * (rows["altitude_true"] < 900).sum() / len(low_truth)
    assert heard_share == pytest.approx(0.7, abs=0.06)
    assert (rows["groundspeed"] % 1 == 0).all()
    assert (rows["altitude"] % 25 == 0).all()


def test_radar_errs_more_with_range(fly):
    rows = beside_truth(fly(arrivals({"preset": "radar"})), "tracks")
    far = rows.filter(pl.col("range_m") > 50_000)
    assert far["north_m"].std() == pytest.approx(70, rel=0.05)
    assert np.degrees((far["east_m"] / far["range_m"]).std()) == pytest.approx(0.08, rel=0.05)
    assert (rows["altitude"] % 100 == 0).all()


def test_stale_velocities_repeat_exactly(fly):
    tracks = fly(arrivals({"stale_velocity_share": 0.4, "velocity_step_kt": 1, "track_sd_deg": 10})).tracks  # fmt: skip
    repeats = pl.all_horizontal(pl.col("groundspeed", "track", "vertical_rate").diff() == 0)
    share = tracks.filter(~pl.col("onground")).select(repeats.over("flight_id").mean()).item()
    assert share == pytest.approx(0.4, abs=0.02)


def test_reports_do_not_depend_on_the_length_of_a_step():
    def reports(step_s):
        scenario = load_scenario("freeflight", {"sensors": FAULTY | {"range_sd_m": 50}}).scenario
        world = World(scenario)
        world.step(world.clock.start_s)
        return np.concatenate([world.step(step_s) for _ in range(210 // step_s)]).tolist()

    assert len(reports(210)) > 2000
    assert reports(1) == reports(7) == reports(210)


@pytest.mark.parametrize("reports_velocity", [True, False])
def test_faults_are_in_the_reports_but_in_no_question(fly, load, reports_velocity):
    result = fly(arrivals(FAULTY | {"reports_velocity": reports_velocity}), tables="all")
    raw = beside_truth(result, "reports")
    assert (np.hypot(raw["east_m"], raw["north_m"]) > 2000).mean() == pytest.approx(0.03, abs=0.01)
    assert (raw["up_ft"].abs() > 1500).mean() == pytest.approx(0.03, abs=0.01)
    assert raw["groundspeed"].is_null().all() != reports_velocity

    tracks = beside_truth(result, "tracks")
    assert np.hypot(tracks["east_m"], tracks["north_m"]).max() < 1000
    assert tracks["up_ft"].abs().max() < 700  # An altitude that is carried on falls behind.
    assert (tracks["groundspeed"] - tracks["groundspeed_true"]).abs().median() < 5
    asked = result.table("samples/trajectory")
    assert asked["x_m"].abs().max() < 30_000
    assert asked["altitude_m"].max() < 3100

    imported = load(result.table("reports")).tracks
    assert_frame_equal(imported.sort(KEYS), result.tracks.sort(KEYS), check_exact=True)


def test_cleaning_in_pieces_is_cleaning_at_once():
    generator = np.random.default_rng(0)
    count = 6000
    times_ms = np.cumsum(generator.integers(1, 900, count))
    times_ms[count // 2 :] += 3_600_000

    def sometimes(values, share):
        return np.where(generator.random(count) < share, values, np.nan)

    reports = Reports.from_columns({
        "flight": generator.integers(0, 5, count), "time_ms": times_ms, "longitude": np.full(count, 8.0),
        "latitude": (47 + times_ms / 1e6 + (generator.random(count) < 0.02)).round(3),
        "altitude": sometimes(times_ms / 100 + 9000 * (generator.random(count) < 0.02), 0.8),
        "groundspeed": sometimes(200, 0.5), "track": sometimes(0, 0.9),
        "vertical_rate": sometimes(600, 0.3), "onground": sometimes(0, 0.5),
    })  # fmt: skip

    def cleaned(cuts):
        cleaner = Cleaner(5, Counter(), Counter())
        pieces = zip(*(np.split(column, cuts) for column in reports), strict=True)
        return np.hstack([cleaner.clean(Reports(*piece))[1] for piece in pieces])

    at_once = cleaned([])
    assert 0.7 * count < at_once.shape[1] < 0.97 * count
    np.testing.assert_array_equal(cleaned(np.sort(generator.integers(0, count, 400))), at_once)


def test_a_replay_of_faulty_positions_scores_as_the_live_run(fly):
    names = ["approach.nominal", "trajectory.route", "phase.rules"]
    scenario = arrivals(FAULTY | {"reports_velocity": False}, hours=1, weather={"qnh_hpa": 990})
    live = fly(scenario, predictors=names)
    assert not live.failures
    scores = ("predictor", "metric", "value")
    assert_frame_equal(fly(live.folder, predictors=names).scores[scores], live.scores[scores])


def test_pressure_altitude_follows_the_qnh_and_labels_follow_it(fly):
    def flown(qnh_hpa):
        scenario = arrivals(
            {"preset": "adsb"}, hours=1, weather={"qnh_hpa": qnh_hpa, "temperature_sd_k": 0}
        )
        scenario["airspace"]["routes"]["SOUTH"]["levels_m"] = 4800
        scenario["airspace"]["fixes"]["GATE"]["latitude_deg"] = 45.8
        return fly(scenario, predictors="trajectory.constant-velocity")

    low = flown(983.25)
    rows = beside_truth(low, "tracks")
    assert rows.filter(pl.col("altitude_true") < 9000)["up_ft"].median() == pytest.approx(820, abs=15)  # fmt: skip
    assert rows.filter(pl.col("altitude_true") > 15_000)["up_ft"].median() == pytest.approx(0, abs=15)  # fmt: skip
    errors_m = [each.scores.filter(metric="vertical_m@30s")["value"].item() for each in (low, flown(1013.25))]  # fmt: skip
    assert errors_m[0] == pytest.approx(errors_m[1], abs=5)


def test_cold_air_steepens_the_glide_path_and_a_fit_finds_it(fly):
    cold = {"temperature_offset_k": -20, "temperature_sd_k": 0}
    result = fly(arrivals({"preset": "adsb"}, hours=2, weather=cold))
    rows = beside_truth(result, "tracks").filter(pl.col("altitude_true").is_between(2000, 9000))
    assert (rows["altitude"] / rows["altitude_true"]).median() == pytest.approx(
        288 / 268, abs=0.003
    )
    assert fit_temperature(Dataset(result.folder)) == {"temperature_offset_k": pytest.approx(-20, abs=3)}  # fmt: skip


def test_a_fit_finds_the_sensor_again(fly):
    given = {
        "period_s": 5, "period_sd_s": 0.3, "dropout_share": 0.02, "low_dropout_share": 0.3, "low_gap_s": 12,
        "across_sd_m": 6, "along_sd_m": 6, "timing_sd_s": 0.2, "late_share": 0.15, "late_mean_s": 0.9, "altitude_sd_ft": 20,
        "groundspeed_sd_kt": 2, "track_sd_deg": 0.5, "vertical_rate_sd_fpm": 80,
    }  # fmt: skip
    still = {f"{axis}_m_per_sqrt_s": 0 for axis in ("along", "across", "vertical")}
    fitted = fit_sensors(Dataset(fly(arrivals(given, hours=12, motion=still)).folder))
    assert {key: fitted[key] for key in given} == pytest.approx(given, rel=0.25)
    assert fitted["low_coverage_ft"] == 1000
    Scenario.model_validate(straight_in() | {"sensors": fitted})


def test_a_log_has_no_sensor_to_fit(load):
    entries = pl.Series([1_700_000_000 + 300 * number for number in range(300)])
    log = pl.DataFrame({"entry_time": entries, "landing_time": entries + 700})
    dataset = Dataset(load(log).folder)
    assert fit_sensors(dataset) == fit_temperature(dataset) == {}


def test_real_sensors(real, load):
    copenhagen = fit_sensors(Dataset(load(real("stockholm"), airport="EKCH").folder))
    assert (copenhagen["period_s"], copenhagen["reports_velocity"]) == (5, False)
    paris = fit_sensors(Dataset(load(real("paris"), airport="LFPG").folder))
    assert (paris["period_s"], paris["reports_velocity"], paris["velocity_step_kt"]) == (1, True, 1)
    for key in ("timing_sd_s", "late_share", "low_dropout_share", "altitude_outlier_share"):
        assert PRESETS["adsb"][key] == pytest.approx(copenhagen[key], rel=0.2)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_baselines_do_as_well_at_a_high_airport(fly, load, is_recorded):
    def scores(elevation_m):
        scenario = arrivals({"preset": "adsb"}, hours=2)
        scenario["demand"]["flows"]["in"]["per_hour"] = 6
        airspace = scenario["airspace"]
        airspace["runways"]["36"]["elevation_m"] = elevation_m
        airspace["routes"]["SOUTH"] |= {"levels_m": elevation_m + 3000, "holds": []}
        airspace["holds"] = {}
        result = fly(scenario, predictors=["approach.nominal", "phase.rules"])
        if is_recorded:
            imported = load(result.tracks, airport=(47.0, 8.0))
            result = atmsim.run(imported.folder, predictors="approach.nominal", out=imported.folder / "run")  # fmt: skip
        return dict(result.scores.select("metric", "value").rows())

    low = scores(0)
    high = scores(4061)
    assert abs(high["bias_s"]) < abs(low["bias_s"]) + 25
    if not is_recorded:
        assert high["accuracy"] > low["accuracy"] - 0.01
