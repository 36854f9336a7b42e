"""Vectors, holds and descents as controllers give them, measured from the written tables."""

import numpy as np
import polars as pl
import pytest
import shapely

import atmsim
from airspaces import position, straight_in
from atmsim.geometry.areas import way_around
from atmsim.units import FT, NM
from test_control import NOON, bunch
from test_invariants import assert_safe
from traffic_checks import Traffic, approaches, spreads

TABLES = "flights,truth,clearances,operations"


@pytest.fixture(scope="module")
def vectored(tmp_path_factory):
    changes = NOON | {"free_flight": None, "control.vectoring.share": 1}
    out = tmp_path_factory.mktemp("vectored")
    return atmsim.run("eastflow", predictors="none", duration="12h", overrides=changes, tables=TABLES, report=False, out=out)  # fmt: skip


def test_arrivals_fan_out_and_meet_the_centreline_at_a_shallow_angle(vectored, fly):
    free = spreads(Traffic(vectored.folder))
    assert 180 < free["lateral spread, m"] < 1150
    assert 1000 < free["altitude at 20 NM, interquartile range, ft"] < 1800
    assert 20 < free["intercept angle p50, deg"] < free["intercept angle p90, deg"] <= 45
    assert free["intercept distance p90, NM"] - free["intercept distance p10, NM"] > 5
    strict = fly("eastflow", NOON | {"control.vectoring": None, "demand.scale": 0.5}, duration="8h", tables=TABLES)  # fmt: skip
    assert spreads(Traffic(strict.folder))["lateral spread, m"] < free["lateral spread, m"] / 2


def test_headings_are_in_fives_and_levels_whole_and_in_steps(vectored):
    clearances = vectored.table("clearances")
    assert set(clearances.filter(kind="heading")["heading_deg"] % 5) == {0}
    levels = clearances.filter(kind="level")
    assert set(levels["level_m"] % 300) <= {0, 100}  # The chart has one fix at 700 m.
    arrivals = levels.join(vectored.flights.filter(kind="arrival"), on="flight_id")
    assert arrivals.select(pl.col("level_m").diff().over("flight_id").min()).item() >= -3300


def test_some_departures_are_sent_direct(vectored):
    departures = vectored.flights.filter(kind="departure")
    directs = vectored.table("clearances").filter(kind="direct").join(departures, on="flight_id")
    assert 0.3 < directs["flight_id"].n_unique() / len(departures) < 0.7
    assert {"OF", "SUNBO", "TESIG"} <= set(directs["fix"])


@pytest.mark.parametrize("bearing", range(0, 360, 45))
def test_a_flight_from_any_side_is_vectored_onto_final_and_lands(fly, bearing):
    scenario = bunch(*((900 * number, {}) for number in range(4))) | {"duration_h": 2}
    centre = scenario["airspace"]["reference"]
    scenario["airspace"]["fixes"] = {"GATE": position(centre, bearing, 45), "MID": position(centre, bearing, 25)}  # fmt: skip
    scenario["control"]["vectoring"] = {"share": 1}
    scenario["weather"] = {"surface_wind": {"from_deg": 300, "speed_mps": 10}}
    result = fly(scenario)
    traffic = Traffic(result.folder)
    assert_safe(traffic)
    assert result.flights.select(pl.col("go_arounds", "holding_s").sum()).row(0) == (0, 0)
    assert result.flights["delay_s"].max() < 20
    for path in approaches(traffic):
        assert path.filter(pl.col("right").abs().is_between(200, NM / 3), pl.col("to_go") < 15 * NM)["angle"].to_numpy().max(initial=0) <= 45  # fmt: skip


def test_the_base_turn_is_timed_for_spacing(fly):
    scenario = bunch(*((80 * number, {}) for number in range(8)))
    centre = scenario["airspace"]["reference"]
    scenario["airspace"]["fixes"] = {"GATE": position(centre, 30, 40), "MID": position(centre, 30, 25)}  # fmt: skip
    scenario["control"] |= {"vectoring": {"share": 1, "final_log_sd": 0}, "quiet_arrivals": 0}
    result = fly(scenario)
    furthest_m = [path["out"].max() for path in approaches(Traffic(result.folder))]
    assert max(furthest_m) > furthest_m[0] + 2 * NM
    gaps_s = result.flights["landing_time"].sort().diff().dt.total_seconds()
    assert gaps_s.median() == pytest.approx(125, abs=8)


@pytest.mark.parametrize(("level_m", "leg_s"), [(3000, 60), (5400, 90)])
def test_a_hold_is_a_racetrack_on_its_published_axis(fly, level_m, leg_s):
    scenario = straight_in()
    airspace = scenario["airspace"]
    centre = airspace["reference"]
    airspace["fixes"] = {"GATE": position(centre, 180, 80), "MID": position(centre, 180, 62)}
    airspace["holds"]["MID"] = {"lowest_m": level_m, "highest_m": level_m, "inbound_deg": 30}
    airspace["routes"]["SOUTH"]["levels_m"] = level_m
    scenario["control"]["curfews"] = [{"start": "00:00", "end": "00:50"}]
    result = fly(scenario)
    (hold,) = result.table("clearances").filter(kind="hold").rows(named=True)
    assert hold["heading_deg"] == 30
    held = result.truth.filter("holding")
    is_outbound = (held["track"] - 210).abs() < 8
    legs_s = is_outbound.rle().struct.unnest().filter("value")["len"]
    assert len(legs_s) >= 2
    assert legs_s.median() == pytest.approx(leg_s, rel=0.2)


def test_descents_vary_unless_they_are_told_to_be_even(fly):
    def slopes(**control):
        scenario = bunch(*((600 * number, {}) for number in range(5)))
        scenario["control"] |= control
        truth = fly(scenario).truth.filter(pl.col("altitude").is_between(4000, 8500))
        return truth["vertical_rate"] / truth["groundspeed"]

    even = slopes(descent_variation=0, stepped_share=0)
    varied = slopes(descent_variation=1, stepped_share=0)
    stepped = slopes(descent_variation=0, stepped_share=1)
    assert varied.std() > 1.4 * even.std()
    assert (stepped > -0.5).mean() > 0.05 > (even > -0.5).mean()


def test_entries_are_spread_in_place_and_height_and_descend(fly):
    scenario = straight_in() | {"duration_h": 12}
    scenario["demand"] = {"flows": {"all": {"per_hour": 6, "stream_shares": {"south": 1}}}}
    scenario["airspace"]["routes"]["SOUTH"] |= {"entry_spread_nm": 2, "descending_share": 1, "level_sd_m": 200}  # fmt: skip
    traffic = Traffic(fly(scenario).folder)
    entries = traffic.truth.join(traffic.flights, left_on=["n", "t"], right_on=["n", "entry"])
    assert entries["x"].std() == pytest.approx(2 * NM, rel=0.25)
    assert entries["altitude"].mean() * FT == pytest.approx(3000, abs=70)
    assert entries["altitude"].std() * FT == pytest.approx(200, rel=0.25)
    assert entries["vertical_rate"].median() < -700


def test_whole_flights_keep_the_speed_limit_and_get_levels_in_feet(fly):
    result = fly("hongkong-taipei", duration="36h", tables=TABLES)
    assert result.truth.filter(pl.col("altitude") < 9800)["cas"].max() < 261
    levels_ft = result.table("clearances").filter(kind="level")["level_m"] / FT
    assert set((levels_ft / 10).round() % 100) == {0}


def test_the_wind_differs_from_place_to_place(fly):
    def groundspeed_sd_kt(sd_mps):
        scenario = straight_in() | {"weather": {"wind_area_sd_mps": sd_mps}}
        scenario["motion"] = {"wind_error_sd_mps": 0}
        scenario["free_flight"] = {"present": 1, "flight_min": 60, "manoeuvres": None}
        scenario["free_flight"]["sigma"] = {"vertical_ft_per_sqrt_min": 0}
        return fly(scenario).truth.filter(pl.col("altitude") > 20_000)["groundspeed"].std()

    assert groundspeed_sd_kt(0) < 0.1
    assert groundspeed_sd_kt(3) == pytest.approx(3 / 0.514, rel=0.4)


def test_a_go_around_does_not_wait_behind_the_whole_queue(fly):
    busy = NOON | {"demand.scale": 2, "control.go_arounds_per_1000": 60, "free_flight": None}
    went = []
    for seed in (1, 2):  # The median of one run's five is too noisy.
        result = fly("eastflow", busy, seed=seed, duration="3h", tables="flights,clearances")
        last = result.table("clearances").filter(kind="go_around").unique("flight_id", keep="last")
        went.append(last.join(result.flights, on="flight_id"))
    went = pl.concat(went)
    assert len(went) >= 8
    assert np.median((went["landing_time"] - went["timestamp"]).dt.total_seconds()) < 25 * 60


def test_a_detour_keeps_its_distance_on_its_first_and_last_legs_too():
    area = shapely.box(-10_000, -4000, 10_000, 4000)
    start, end = np.array([3000.0, 30_000]), np.array([9000.0, -25_000])
    turns = way_around(start, end, area, clearance_m=5000)
    assert shapely.LineString([start, *turns, end]).distance(area) >= 2500
    assert way_around(np.zeros(2), end, area, clearance_m=5000) is None
