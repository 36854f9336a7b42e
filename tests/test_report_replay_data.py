"""What the report's radar replay is made from."""

import base64
import zlib

import numpy as np
import polars as pl
import pytest
from pyproj import Geod

from atmsim.datasets.results import StoredResults
from atmsim.reporting.airports import shown_airports
from atmsim.reporting.replay import stretch
from atmsim.reporting.replay.contents import replay_of
from atmsim.reporting.report_data import ReportData


def replay(folder, flight=None):
    return replay_of(ReportData(StoredResults(folder)), flight)


def unpacked(table):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(table["bytes"])), np.uint8)
    unsigned = planes.reshape(4, -1).T.copy().view("<i4").reshape(len(table["names"]), -1)
    differences = (unsigned >> 1) ^ -(unsigned & 1)
    return pl.DataFrame(dict(zip(table["names"], differences.cumsum(axis=1), strict=True)))


def test_the_replay_has_the_entries_that_were_scored_and_the_true_closest_distances(fly):
    result = fly("freeflight", duration="40min", predictors="conflict.cpa")
    tables = replay(result.folder).data["tables"]
    entries = unpacked(tables["entries"])
    scored = result.scores.filter(metric="zone_entries", predictor="conflict.cpa")["value"].item()
    assert scored > 30
    # The scores also draw touches between two seconds, and know of those only if they were asked.
    assert entries["is_counted"].sum() == pytest.approx(scored, abs=2)

    truth = result.table("truth")
    ids = np.array(tables["flights"]["words"]["id"])[unpacked(tables["flights"])["id"]]
    first = result.flights["start_time"].min()
    for entry in entries.head(10).to_dicts():
        own, other = (truth.filter(flight_id=ids[entry[side]]) for side in ("flight", "other"))
        both = own.join(other, on="timestamp")
        ends = both.select("longitude", "latitude", "longitude_right", "latitude_right")
        _, _, apart_m = Geod(ellps="WGS84").inv(*ends.to_numpy().T)
        above_ft = (both["pressure_altitude"] - both["pressure_altitude_right"]).abs().to_numpy()
        is_inside = np.hypot(apart_m / 9260, above_ft / 2000) < 1
        if not is_inside.any():
            continue
        closest = np.where(is_inside, apart_m, np.inf).argmin()
        assert entry["closest_s"] == (both["timestamp"][int(closest)] - first).total_seconds()
        assert entry["closest_m"] == pytest.approx(apart_m[closest], abs=1)
        assert entry["closest_ft"] == pytest.approx(above_ft[closest], abs=1)


def test_the_radar_draws_the_runways_that_an_import_found(fly, load):
    tracks = fly("eastflow", {"free_flight": None}, duration="3h").tracks
    moved = tracks.with_columns(pl.col("longitude") + 6)  # Out to sea, where none is listed.
    imported = load(moved, airport="31.735,124.866").folder
    replayed = fly(imported, predictors="approach.nominal").folder
    for folder in (imported, replayed):
        (airport,) = shown_airports(ReportData(StoredResults(folder)))
        assert airport.runways
        assert abs(np.array([(each.threshold, each.end) for each in airport.runways])).max() < 6000


def test_a_long_run_is_cut_around_the_flight_that_is_asked_for(fly, command, monkeypatch):
    result = fly("eastflow", duration="3h")
    monkeypatch.setattr(stretch, "_MOST_AIRCRAFT_SECONDS", 15_000)
    cut = replay(result.folder)
    assert cut.notes[0].startswith("The replay and its worst errors cover")
    shown = cut.data["tables"]["flights"]["words"]["name"]
    left_out = cut.data["tables"]["left_out"]["words"]["name"]
    assert {*shown, *left_out} == set(result.flights["callsign"])

    moved = replay(result.folder, left_out[0].lower())
    assert left_out[0] in moved.data["tables"]["flights"]["words"]["name"]
    refused = command("report", result.folder, "--flight", "NOBODY")
    assert "has no flight with that callsign" in " ".join(refused.stderr.split())


def test_no_worst_errors_are_claimed_if_the_answers_were_not_kept(fly):
    result = fly("six-aircraft", predictors="conflict.cpa", tables="flights,tracks")
    assert replay(result.folder).worst_errors == []
