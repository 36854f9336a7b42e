"""Landings are found and timed however rare the reports are, and on runways that are not listed."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import atmsim
import landings
from atmsim import InputError
from made_up_flights import HEATHROW_27L, NOWHERE, arrival, cruise, go_around, landing_errors_s

DELAYS_S = 200 * np.arange(12)
BESIDE_NOWHERE = (-20.0, -120.01, 133.0, 900)
RUNWAYS_CSV = """\
"id","airport_ref","airport_ident","length_ft","width_ft","surface","lighted","closed","le_ident","le_latitude_deg","le_longitude_deg","le_elevation_ft","le_heading_degT","le_displaced_threshold_ft","he_ident","he_latitude_deg","he_longitude_deg","he_elevation_ft","he_heading_degT","he_displaced_threshold_ft"
1,1,"00A",80,80,"ASPH-G",1,0,"H1",,,,,,,,,,,
2,2,"XNEW",9843,148,"ASP",1,0,"12",-20.0,-120.0,900,133,,"30",-20.01848,-119.97903,900,313,
"""


def stream(runway=HEATHROW_27L, period_s=10, last_s=90):
    """Twelve arrivals, whose reports fall at different distances from the threshold."""
    return pl.concat(
        arrival(number, runway, period_s, -1140 + 5 * number, last_s, late_s)
        for number, late_s in enumerate(DELAYS_S)
    )


@pytest.mark.parametrize("last_s", [90, -20], ids=["heard on the ground", "lost on final"])
@pytest.mark.parametrize("left_out", [[], ["groundspeed", "track"]], ids=["speeds", "no speeds"])
def test_one_report_a_minute(load, last_s, left_out):
    flights = load(stream(period_s=60, last_s=last_s).drop(left_out), airport="EGLL").flights
    errors_s = abs(landing_errors_s(flights, DELAYS_S))
    assert set(flights["runway"]) == {"27L"}
    assert flights["entry_time"].count() == 12
    # These flights keep their speed, while real ones are expected to slow down.
    assert (np.median(errors_s) < 3, errors_s.max() < 12) == (True, True)


def test_a_stale_last_position_among_rare_reports(load):
    rows = arrival(period_s=60, first_s=-1060, last_s=-100)
    stale = (
        arrival(period_s=1, first_s=-65, last_s=-64).head(1).with_columns(pl.col("timestamp") + 25)
    )
    assert abs(landing_errors_s(load(pl.concat([rows, stale]), airport="EGLL").flights)[0]) < 1


@pytest.mark.parametrize("period_s", [5, 60])
@pytest.mark.parametrize("pressure_ft", [0, -500])
def test_parallel_runways_that_are_not_listed(load, period_s, pressure_ft):
    other = stream(BESIDE_NOWHERE, period_s).with_columns(pl.col("icao24") + "b", pl.col("timestamp") + 100)  # fmt: skip
    rows = pl.concat([stream(NOWHERE, period_s), other]).with_columns(pl.col("altitude") + pressure_ft)  # fmt: skip
    result = load(rows, airport="-20.01,-119.99")
    flights = result.flights.sort("start_time")
    assert flights["runway"].to_list() == ["13L", "13R"] * 12
    assert abs(landing_errors_s(flights, 100 * np.arange(24))).max() < 2
    found = result.manifest["import"]["airport_layout"]["runways"]
    assert [each["heading_deg"] for each in found] == pytest.approx([133, 133], abs=0.1)


@pytest.mark.parametrize("moved", [(51.4668, -0.434075), (51.465, -0.4485)], ids=["aside", "along"])
def test_a_listed_runway_that_the_tracks_contradict(load, moved):
    result = load(stream((*moved, 270.0, 77)), airport="EGLL")
    assert set(result.flights["runway"]) == {"27L"}
    assert abs(landing_errors_s(result.flights, DELAYS_S)).max() < 2
    assert "found from the tracks: 27L" in result.manifest["import"]["notes"][0]


def test_a_listed_runway_that_the_tracks_confirm(load):
    assert load(stream(), airport="EGLL").manifest["import"]["notes"] == []


def test_a_current_list_of_runways(load):
    Path("runways.csv").write_text(RUNWAYS_CSV)
    for airport in ("XNEW", "-20.01,-119.99"):
        result = load(stream(NOWHERE, last_s=-30), airport=airport, runways="runways.csv")
        assert set(result.flights["runway"]) == {"12"}
        assert abs(landing_errors_s(result.flights, DELAYS_S)).max() < 0.5
    with pytest.raises(InputError, match="--runways can have no effect"):
        load(stream(), airport="EGLL", runways="runways.csv")
    with pytest.raises(InputError, match="--runways can have no effect"):
        load(stream(), runways="runways.csv")
    Path("airports.csv").write_text("ident,name\nXNEW,New\n")
    with pytest.raises(InputError, match="lacks airport_ident"):
        load(stream(), airport="EGLL", runways="airports.csv")


def test_landings_that_cannot_be_timed_are_counted_and_not_asked_about(load, command, fly):
    with_gap = arrival(1).filter(~pl.col("altitude").is_between(100, 1400), pl.col("groundspeed") != 146)  # fmt: skip
    lost = arrival(2, last_s=-100, late_s=200)
    cut_off = arrival(4, last_s=-100, late_s=2000)
    pl.concat([with_gap, lost, arrival(3, late_s=400), cut_off]).write_csv("tracks.csv")
    printed = command("import", "tracks.csv", "--airport", "EGLL", "--out", "out").stdout
    assert "2 flight(s) landed but cannot be timed" in printed
    result = load("tracks.csv", airport="EGLL")
    flights = result.flights.sort("start_time")
    assert flights["kind"].to_list() == ["arrival", "arrival", "arrival", "enroute"]
    assert flights["landing_time"].is_null().to_list() == [True, True, False, True]
    assert result.manifest["traffic"]["untimed_arrivals"] == 2
    answers = fly("out", predictors="approach.nominal", tables="answers").table("answers")
    assert set(answers["flight_id"]) == {flights["flight_id"][2]}


@pytest.mark.parametrize("period_s", [5, 60])
def test_go_arounds_are_counted(load, period_s):
    second_try = arrival(1, period_s=period_s, first_s=-300, late_s=900)
    rows = pl.concat([go_around(1, period_s), second_try, go_around(2, period_s), arrival(3), cruise(4)])  # fmt: skip
    result = load(rows, airport="EGLL")
    flights = result.flights.sort("icao24")
    assert flights.select("kind", "go_arounds").rows() == [("arrival", 1), ("enroute", 1), ("arrival", 0), ("enroute", 0)]  # fmt: skip
    assert abs(landing_errors_s(flights.head(1), 900)[0]) < 1
    assert result.manifest["traffic"]["go_arounds"] == 2


def test_a_twin_uses_the_runways_that_were_found(load):
    delays_s = 2700 * np.arange(96)
    rows = pl.concat(arrival(n, NOWHERE, 20, late_s=late_s) for n, late_s in enumerate(delays_s))
    folder = load(rows, airport="-20.01,-119.99").folder
    twin = atmsim.calibrate(folder, out="twin.yaml", report=False)
    assert "heading_deg: 133.0" in twin.scenario.read_text()


@pytest.mark.parametrize("airport", landings.AIRPORTS)
def test_real_landings_survive_rare_reports_and_unlisted_runways(real, airport):
    for case in landings.compare(airport, offsets_s=[0]):
        assert case.kept_share >= 0.97, case
        assert case.median_error_s < 5, case
