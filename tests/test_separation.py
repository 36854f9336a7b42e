"""Losses of separation, and tables that do not depend on what else a run does."""

import numpy as np
import polars as pl
import pytest

from atmsim import formatting
from atmsim.units import FT, KT, NM
from test_free_flight import head_on, sector
from traffic_checks import GEOD


def test_a_head_on_pair_of_free_flights_is_one_loss(fly):
    result = fly(head_on())
    (loss,) = result.table("separation").rows(named=True)
    callsigns = dict(result.flights.select("flight_id", "callsign").rows())
    assert (callsigns[loss["flight_id"]], callsigns[loss["other_flight_id"]]) == ("A", "B")
    closing_mps = 900 * KT
    start = result.flights["start_time"][0]
    assert (loss["start_time"] - start).seconds == np.ceil((110 * NM - 6000) / closing_mps)
    assert (loss["end_time"] - start).seconds == np.floor((110 * NM + 6000) / closing_mps)
    assert loss["least_horizontal_m"] < closing_mps / 2
    assert (loss["least_vertical_m"], loss["controlled"]) == (0, False)
    line = formatting.traffic(result.manifest)["Losses of separation"]
    assert line == "1 pair: 0 of controlled flights, 1 with a free flight"


def test_the_losses_are_those_that_brute_force_finds(fly):
    result = fly(sector(present=40, side_nm=40, flight_min=20, levels_ft=[32_000, 34_000]))
    truth = result.truth.sort("timestamp", "flight_id")
    longitude, latitude, feet = (
        truth[name].to_numpy().reshape(1200, 40) for name in ("longitude", "latitude", "altitude")
    )
    a, b = np.triu_indices(40, 1)
    apart_m = GEOD.inv(longitude[:, a], latitude[:, a], longitude[:, b], latitude[:, b])[2]
    above_m = abs(feet[:, a] - feet[:, b]) * FT
    is_lost = (apart_m < 6000) & (above_m < 850 * FT)
    losses = result.table("separation")
    assert len(losses) == (np.diff(is_lost.astype(int), axis=0, prepend=0) == 1).sum() > 20
    seconds = (losses["end_time"] - losses["start_time"]).dt.total_seconds() + 1
    assert seconds.sum() == pytest.approx(is_lost.sum(), abs=2)
    assert losses["least_horizontal_m"].min() == pytest.approx(apart_m[is_lost].min(), rel=1e-3)


def test_every_table_is_the_same_with_any_predictors_and_tables(fly):
    changes = {"start": "2019-03-01T11:00+08:00", "free_flight.encounters_per_hour": 30}
    alone = fly("eastflow", changes, duration="3h", tables="all")
    # With a predictor the run comes in slices of 15 minutes, and without one in a single slice.
    scored = fly("eastflow", changes, duration="3h", tables="all", predictors="approach.nominal")
    for name in alone.manifest["tables"]:
        if name != "answers":
            assert alone.table(name).equals(scored.table(name)), name
    for name in ("separation", "operations", "clearances"):
        picked = fly("eastflow", changes, duration="3h", tables=name)
        assert picked.table(name).equals(alone.table(name))
        assert len(picked.table(name)) > 1
    changed = scored.table("operations").select(pl.struct(pl.exclude("timestamp")).rle())
    assert len(changed) == len(scored.table("operations"))


def test_a_manifest_that_counted_only_controlled_flights_says_so(fly):
    manifest = fly("eastflow", duration="20min", tables="none").manifest
    del manifest["traffic"]["controlled_separation_losses"]
    manifest["traffic"]["separation_losses"] = [["A", "B"], ["A", "C"]]
    line = formatting.traffic(manifest)["Losses of separation"]
    assert line == "2 pairs of controlled flights; others not counted"
