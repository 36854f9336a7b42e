"""Imported traffic gets the right labels, and is asked and scored like simulated traffic."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import atmsim
from atmsim import InputError

MOTION = ("groundspeed", "track", "vertical_rate", "onground")
START = datetime(2024, 3, 5, 13, tzinfo=UTC)


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    changes = {
        "start": "2019-03-01T11:00+08:00",
        "control.go_arounds_per_1000": 100,
        "sensors": {"recorder": {}},  # No preset: with it, positions may come seconds late.
    }
    out = tmp_path_factory.mktemp("flown")
    return atmsim.generate("eastflow", out=out, duration="4h", overrides=changes, csv=True, jobs=1, tables="flights,tracks,recorder")  # fmt: skip


def landing_errors_s(flown, imported):
    both = flown.flights.drop_nulls("landing_time").join(imported.flights, on="flight_id")
    return (
        both["landing_time_right"] - both["landing_time"]
    ).dt.total_milliseconds().to_numpy() / 1000


def metric(result, predictor, name):
    return result.scores.filter(predictor=predictor, metric=name)["value"].item()


def test_exported_tracks_give_back_their_landings(flown, load):
    imported = load(flown.folder / "csv/tracks", airport="ZSNJ")
    assert flown.flights["go_arounds"].sum() >= 3
    assert abs(landing_errors_s(flown, imported)).max() < 2
    assert_frame_equal(*(each.flights.select("flight_id", "kind").sort("flight_id") for each in (flown, imported)))  # fmt: skip
    counts = [
        each.flights.sort("flight_id")["go_arounds"].fill_null(0) for each in (flown, imported)
    ]
    assert counts[0].to_list() == counts[1].to_list()
    assert set(imported.flights["runway"]) == {"07", None}
    assert imported.manifest["import"]["dropped"] == {}


def test_position_and_time_are_enough(flown, load, fly):
    imported = load(
        flown.tracks.select("flight_id", "timestamp", "latitude", "longitude"), airport="NKG"
    )
    assert abs(landing_errors_s(flown, imported)).max() < 2
    both = flown.tracks.join(imported.tracks, on=("flight_id", "timestamp"))
    assert (both["groundspeed"] - both["groundspeed_right"]).abs().median() < 5
    assert ((both["track"] - both["track_right"] + 180) % 360 - 180).abs().median() < 1
    result = fly(imported.folder, predictors=None)
    assert [each["task"] for each in result.records] == ["approach", "trajectory"]
    assert not result.failures
    reported = fly(load(flown.tracks).folder, predictors="trajectory.constant-velocity")
    errors_m = [
        metric(each, "trajectory.constant-velocity", "horizontal_m@120s")
        for each in (result, reported)
    ]
    assert errors_m[0] == pytest.approx(errors_m[1], rel=0.15)
    assert metric(result, "trajectory.constant-velocity", "vertical_m@30s") is None


def test_an_airport_that_is_not_listed(flown, load):
    moved = flown.tracks.with_columns(pl.col("longitude") + 20)
    assert np.quantile(abs(landing_errors_s(flown, load(moved, airport="31.735,138.866"))), 0.9) < 8


def test_the_ring(flown, load):
    for ring_nm in (20, 30):
        imported = load(flown.tracks, airport="ZSNJ", ring_nm=ring_nm, samples=True)
        entries = imported.table("samples/approach").filter(since_entry_s=0)
        outside_m = np.hypot(entries["x_m"], entries["y_m"]) - ring_nm * 1852
        assert len(entries) == flown.manifest["traffic"]["arrivals"]
        assert 0 <= outside_m.min() < outside_m.max() < 1500


def test_flights_are_told_apart_without_their_ids(flown, load):
    assert len(load(flown.tracks.drop("flight_id")).flights) == len(flown.flights)
    seconds = np.arange(0, 2400, 5)
    is_down = (seconds > 600) & (seconds < 1800)
    shuttle = pl.DataFrame({
        "timestamp": START.timestamp() + seconds, "icao24": "abc123", "longitude": 8.0,
        "latitude": 47 + np.cumsum(np.where(is_down, 1e-4, 5e-3)), "callsign": np.where(seconds < 1200, "OUT1", "BACK2"),
    })  # fmt: skip
    assert load(shuttle).flights["callsign"].to_list() == ["OUT1", "BACK2"]


def spoilt(tracks):
    """With spikes in position and altitude."""
    draws = np.random.default_rng(1).random(len(tracks))
    return tracks.with_columns(pl.col("latitude") + pl.Series((draws < 0.004) * 0.5), pl.col("altitude") + pl.Series((draws > 0.996) * 20_000))  # fmt: skip


def test_faults_are_counted_and_reach_no_label(flown, load):
    dirty = spoilt(flown.tracks)
    imported = load(dirty, airport="ZSNJ")
    counts = imported.manifest["import"]
    assert counts["dropped"]["jump in position"] == pytest.approx(0.004 * len(dirty), rel=0.2)
    assert counts["mended"]["jump in altitude"] == pytest.approx(0.004 * len(dirty), rel=0.2)
    both = imported.table("cleaned").join(flown.tracks, on=("flight_id", "timestamp"))
    assert (both["latitude"] == both["latitude_right"]).all()
    assert (both["altitude"] == both["altitude_right"]).all()
    assert abs(landing_errors_s(flown, imported)).max() < 2


def test_a_stale_position_does_not_delay_a_landing(flown, load):
    arrival = flown.flights.drop_nulls("landing_time").row(0, named=True)
    heard = flown.tracks.filter(pl.col("timestamp") < arrival["landing_time"] - timedelta(seconds=20), flight_id=arrival["flight_id"])  # fmt: skip
    stale = heard[-1].with_columns(pl.col("timestamp") + timedelta(seconds=90), onground=True)
    assert abs(landing_errors_s(flown, load(pl.concat([heard, stale]), airport="ZSNJ"))[0]) < 2


def test_later_reports_change_no_question(flown, load):
    dirty = spoilt(flown.tracks).drop(MOTION)
    cut = dirty["timestamp"].median()
    asked = []
    for tracks in (dirty, dirty.filter(pl.col("timestamp") < cut)):
        seen = []

        class Spy:
            task, stateless, history_length, traffic_count = "trajectory", True, 5, 2

            def predict(self, questions, seen=seen):
                extra = {"x_before": questions.history["x_m"][:, 0], "x_other": questions.traffic["x_m"][:, 0]}  # fmt: skip
                columns = questions.columns | extra
                seen.append(pl.DataFrame({k: v.tolist() for k, v in columns.items()}))
                return np.zeros((len(questions), 5, 3))

        imported = load(tracks, airport="ZSNJ")
        atmsim.run(imported.folder, predictors=Spy, tables="none", out=imported.folder / "run")
        early = pl.concat(seen).filter(pl.col("time_s") < cut.timestamp() - 20)
        asked.append(early.unique().sort("time_s", "flight_id"))
    assert len(asked[0]) > 3000
    assert_frame_equal(*asked)


def test_recorded_scores_agree_with_the_truth(load, fly):
    predictors = ["trajectory.constant-velocity", "conflict.cpa"]
    live = fly("freeflight", {"sensors": None}, duration="40min", predictors=predictors)
    settings = live.manifest["scenario"]["tasks"]["conflict"]
    replayed = fly(
        load(live.folder / "tracks").folder, {"tasks.conflict": settings}, predictors=predictors
    )
    for predictor, name in ((0, "horizontal_m@120s"), (0, "cross_m@120s"), (1, "brier"), (1, "entries_per_flight_hour")):  # fmt: skip
        expected = metric(live, predictors[predictor], name)
        assert metric(replayed, predictors[predictor], name) == pytest.approx(expected, rel=0.1)


def log(first=0, count=200):
    entries = pl.Series([START + timedelta(seconds=301 * n) for n in range(first, first + count)])
    return pl.DataFrame({"flight_id": range(count), "entry_time": entries, "landing_time": entries + timedelta(seconds=700)})  # fmt: skip


MEAN = """
import numpy as np

class Mean:
    task, stateless = "approach", True
    def fit(self, questions, labels):
        self.mean, self.last_s = labels.mean(), (questions["time_s"] + labels).max()
    def predict(self, questions):
        return self.mean + (questions["time_s"] < self.last_s) * 1000 + questions["arrivals_inside"]
    def save(self, folder):
        np.save(folder / "model", [self.mean, self.last_s])
    def load(self, folder):
        self.mean, self.last_s = np.load(folder / "model.npy")
"""


def test_a_log_is_split_by_time_and_its_flights_are_known_again(load, tmp_path):
    (tmp_path / "mean.py").write_text(MEAN)
    folder = load(log(), samples=True).folder
    splits = pl.read_parquet(folder / "samples/approach").sort("timestamp")["split"].rle()
    assert splits.struct.unnest().rows() == [(132, "train"), (4, "gap"), (30, "validation"), (4, "gap"), (30, "test")]  # fmt: skip
    for test_from, asked in ((None, 30), ("2024-03-05T21:20", 100)):
        result = atmsim.bench(folder, predictors="mean.py:Mean", test_from=test_from)
        assert (result.records[0]["asked"], metric(result, "approach.Mean", "mae_s")) == (asked, 2)
    with pytest.raises(InputError, match="needs training, and recorded traffic has no warm-up"):
        atmsim.run(folder, predictors="mean.py:Mean")
    model = str(atmsim.train("mean.py:Mean", folder, out="model"))
    with pytest.raises(InputError, match="was trained on 50 of these flights"):
        atmsim.run(load(log(count=50)).folder, predictors=model)
    assert atmsim.run(load(log(first=500)).folder, predictors=model).records[0]["answered"] == 200
    with pytest.raises(InputError, match="an arrival log has no tracks"):
        atmsim.run(folder, predictors="conflict.cpa")


def test_a_logs_faults(load):
    rows = pl.concat([log(count=5), log(count=1), log(9, 1).with_columns(landing_time="entry_time"), log(10, 1).with_columns(landing_time=None)], how="vertical_relaxed")  # fmt: skip
    assert load(rows).manifest["import"]["dropped"] == {"no time": 1, "landing not after entry": 1, "repeated row": 1}  # fmt: skip
    two = log(count=4).with_columns(airport=pl.Series(["EGLL", "LSZH"] * 2))
    with pytest.raises(InputError, match="arrivals at EGLL, LSZH; choose one"):
        load(two)
    assert load(two, airport="ZRH").flights["flight_id"].to_list() == ["1", "3"]


class Memory:
    """Right only about flights that it was trained on."""

    task, stateless, columns = "phase", True, ()

    def fit(self, questions, labels):
        self.flights = set(questions["flight_id"])

    def predict(self, questions):
        return ["cruise" if each in self.flights else "climb" for each in questions["flight_id"]]


def test_recorder_frames_and_leaving_one_flight_out(load):
    frames = pl.DataFrame({"flight_id": np.repeat(list("abc"), 400), "time_s": np.tile(np.arange(400) / 4, 3), "altitude": 9000.0, "phase": ["Taxi"] * 40 + ["CRUISE"] * 1160})  # fmt: skip
    with pytest.raises(InputError, match="--phase 'Taxi=descent'"):
        load(frames)
    imported = load(frames, phases={"taxi": "ground"})
    (record,) = atmsim.bench(imported.folder, predictors=Memory, leave_one_flight_out=True).records
    assert (record["answered"], record["metrics"]["accuracy"]["value"]) == (290, 0)


def test_a_flight_round_the_world(load, fly):
    seconds = np.arange(0, 60_000, 30)
    east = (100 + seconds / 300 + 180) % 360 - 180
    imported = load(pl.DataFrame({"time": START.timestamp() + seconds, "lat": 20.0, "lon": east, "alt_ft": 35_000}))  # fmt: skip
    assert len(imported.tracks) == len(seconds)
    assert "no question is asked about them" in imported.manifest["import"]["notes"][0]
    assert metric(fly(imported.folder, predictors=None), "trajectory.constant-velocity", "horizontal_m@60s") < 50  # fmt: skip


@pytest.mark.parametrize(("name", "first"), [
    ("opensky-states.csv", ("3c4591", "BOX413", 51.468946, -0.440750, 35000, 495.0)),
    ("opensky-trino.parquet", ("4d2271", "RYR2RG", 45.864522, 4.960739, 37000, 419.8)),
    ("traffic-landing.json.gz", ("3c664e", "DLH4TR", 48.167368, 8.515127, 14150, 250)),
    ("flightradar24.csv", (None, "KLM98C", 43.659523, 1.332577, 2905, 158)),
    ("variflight-made-up.csv", (None, "TST1234", 31.60822, 118.6515, 3875, 194)),
])  # fmt: skip
def test_real_exports(real, load, name, first):
    report = load(real(f"formats/{name}")).tracks.row(0)[3:9]
    assert report[:4] == pytest.approx(first[:4], abs=1e-6)
    assert report[4:] == pytest.approx(first[4:], abs=0.06)


@pytest.mark.parametrize(("name", "airport", "arrivals", "median_s"), [
    ("paris", "LFPG", 46, 837), ("paris", "LFPO", 27, 712), ("stockholm", "ESSA", 299, 778), ("stockholm", "EKCH", 268, 808),
])  # fmt: skip
def test_real_arrivals(real, load, name, airport, arrivals, median_s):
    traffic = load(real(name), airport=airport).manifest["traffic"]
    assert traffic["whole_arrivals"] == pytest.approx(arrivals, abs=2)
    assert traffic["approach_median_s"] == pytest.approx(median_s, abs=15)


@pytest.mark.slow
def test_real_faults_and_baselines(real, load, fly):
    dirty = load(real("dirty"), airport="EGLL")
    assert dirty.manifest["import"]["mended"]["impossible groundspeed"] > 500
    assert not fly(dirty.folder, predictors=None).failures
    swiss = fly(load(real("switzerland")).folder, predictors="conflict.cpa")
    assert 0 < metric(swiss, "conflict.cpa", "false_alerts_per_flight_hour") < 3
    name = "trajectory.constant-velocity"
    result = atmsim.bench(load(real("stockholm")).folder, predictors=name, test_from="2023-04-25")
    errors_m = [metric(result, name, f"horizontal_m@{s}s") for s in (30, 60, 120, 180, 300)]
    assert errors_m == pytest.approx([238, 604, 1771, 3454, 8114], rel=0.15)
