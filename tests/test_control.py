"""Sequencing, runway use, restricted areas, and the causes behind approach time."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from airspaces import position, straight_in
from atmsim import SimulationError
from test_invariants import assert_safe
from traffic_checks import Traffic

NOON = {"start": "2019-03-01T11:00+08:00"}
ON_ROUTES = {"control.vectoring": None}


def bunch(*flights):
    """The straight-in airspace with flights given as (seconds after 00:10, values)."""
    first = datetime(2019, 3, 1, 0, 10, tzinfo=UTC)
    rows = [
        {"time": (first + timedelta(seconds=after_s)).isoformat(), "stream": "south"} | values
        for after_s, values in flights
    ]
    scenario = straight_in() | {"demand": {"flights": rows}}
    scenario["control"]["spacing_sd_s"] = 0
    return scenario


def gaps_s(result):
    return (
        result.flights["landing_time"].sort().diff().dt.total_milliseconds()[1:].to_numpy() / 1000
    )


def test_delay_is_flown_by_speed_then_vectors_then_holding(fly):
    result = fly(bunch(*((70 * number, {}) for number in range(9))))
    assert result.flights["landing_time"].is_sorted()
    # A flight lands up to 20 s late, rather than hold for less than a lap.
    assert gaps_s(result) == pytest.approx(130, abs=22)
    clearances, means = result.table("clearances"), []
    for flight in result.flights.iter_rows(named=True):
        kinds = set(clearances.filter(flight_id=flight["flight_id"])["kind"])
        means.append(2 if "hold" in kinds else 1 if "heading" in kinds else 0)
        assert (flight["holding_s"] > 0) == ("hold" in kinds)
        flown = result.truth.filter(flight_id=flight["flight_id"])
        assert flown["holding"].sum() == flight["holding_s"]
        assert flown["timestamp"][-1] > flight["landing_time"]
    assert [
        mean for _, mean in sorted(zip(result.flights["delay_s"], means, strict=True))
    ] == sorted(means)
    assert means[:2] == [0, 0]
    assert set(means) == {0, 1, 2}
    assert result.flights["delay_s"][1] > 30


def test_the_next_arrival_can_still_be_at_rest_at_its_origin(fly):
    def flights_at(*times):
        rows = [{"time": time.isoformat(), "stream": "to-taipei"} for time in times]
        only_these = {"demand.flows": None, "demand.flights": rows}
        return fly("hongkong-taipei", only_these, duration="12h").flights

    first = datetime(2021, 3, 1, tzinfo=UTC)
    landing = flights_at(first)["landing_time"][0]
    both = flights_at(first, landing - timedelta(seconds=36))
    assert both["landing_time"][0] == landing
    assert both["go_arounds"].to_list() == [0, 0]


def test_a_later_entry_that_would_land_sooner_goes_first(fly):
    near = position(straight_in()["airspace"]["reference"], 215, 28)
    alone = fly(bunch((0, {}))).flights["landing_time"][0]
    flights = fly(bunch((0, {}), (100, near | {"level_m": 2100}))).flights
    assert flights["landing_time"][1] < alone < flights["landing_time"][0] - timedelta(seconds=30)


def test_simultaneous_entries_wait_outside_and_that_is_not_approach_time(fly):
    flights = fly(bunch((0, {}), (0, {}))).flights.sort("entry_time")
    assert flights["outside_wait_s"][0] == 0
    entry_gap_s = (flights["entry_time"][1] - flights["entry_time"][0]).total_seconds()
    assert flights["outside_wait_s"][1] == pytest.approx(entry_gap_s, abs=6)
    assert entry_gap_s * 148 > 6000


def test_wake_minima_lengthen_the_interval(fly):
    scenario = bunch((0, {"typecode": "A388"}), (70, {"typecode": "A320"}))
    assert gaps_s(fly(scenario))[0] > 13_000 / 85
    assert gaps_s(fly(scenario, {"separation.wake_km.J.M": 0}))[0] < 140


def test_departures_roll_from_rest_and_keep_wake_intervals(day):
    departures = day.flights.filter(kind="departure").sort("takeoff_time")
    gaps = departures.select(
        pl.col("takeoff_time").diff().dt.total_seconds(), "wake", leader=pl.col("wake").shift()
    )
    assert gaps["takeoff_time"].min() >= 60
    assert gaps.filter(leader="H", wake="M")["takeoff_time"].min() >= 120
    assert departures["runway_wait_s"].max() > 60
    first = day.truth.filter(flight_id=departures["flight_id"][0])
    assert first["phase"].rle().struct.field("value").to_list() == ["ground", "takeoff", "climb"]
    assert first["groundspeed"][0] < 0.01
    assert 25 < len(first.filter("onground", phase="takeoff")) < 60


def test_clearances_come_before_what_they_order(day):
    clearances = day.table("clearances")
    assert set(clearances["kind"]) >= {
        "takeoff",
        "level",
        "speed",
        "heading",
        "direct",
        "hold",
        "approach",
        "land",
    }
    assert set(clearances["speed_kt"].drop_nulls() % 10) == {0}
    assert len(clearances.filter(kind="land")) == day.manifest["traffic"]["arrivals"]
    began = day.truth.filter("holding").group_by("flight_id").agg(began=pl.col("timestamp").min())
    ordered = clearances.filter(kind="hold").group_by("flight_id").agg(pl.col("timestamp").min())
    pairs = began.join(ordered, on="flight_id")
    assert len(pairs) == len(began) > 5
    reaction_s = (pairs["began"] - pairs["timestamp"]).dt.total_seconds()
    assert 3 <= reaction_s.min() < reaction_s.max() <= 14


def test_a_timetable_changes_the_runway_with_traffic_in_the_air(fly):
    timetable = "[{start: '11:00', preference: east}, {start: '12:30', preference: west}, {start: '14:00', preference: east}]"
    result = fly("eastflow", NOON | {"runway_use.timetable": timetable}, duration="5h")
    assert_safe(Traffic(result.folder))
    arrivals = result.flights.filter(kind="arrival").sort("landing_time")
    assert arrivals["runway"].rle().struct.field("value").to_list() == ["07", "25", "07"]
    assert gaps_s_at_changes(arrivals).min() > 280
    moved = arrivals.filter(pl.col("runway") != pl.col("planned_runway"))
    assert 0 < len(moved) == len(result.table("clearances").filter(kind="runway"))
    assert (moved["route"] != moved["planned_route"]).all()


def gaps_s_at_changes(arrivals):
    gap_s = pl.col("landing_time").diff().dt.total_seconds()
    return arrivals.select(gap_s.filter(pl.col("runway") != pl.col("runway").shift())).to_series()


def test_the_wind_chooses_the_runway(fly):
    result = fly("nanjing-march", {"demand.scale": 0.2}, tables="flights,weather,operations")
    states = result.table("weather").join_asof(result.table("operations"), on="timestamp")
    from_east_mps = (
        states["wind_speed"] * 0.5144 * np.cos(np.radians(states["wind_direction"] - 58))
    )
    is_east = states["configuration"] == "east"
    assert 0.55 < is_east.mean() < 0.95
    assert is_east.filter(from_east_mps > 3).mean() > 0.98
    assert is_east.filter(from_east_mps < -3.5).mean() < 0.05
    assert set(result.flights["runway"].drop_nulls()) == {"06", "07", "24", "25"}
    assert set(states["weather"]) == {"clear", "no cloud", "mist", "rain", "rain and mist"}
    assert set(states["crew"]) == set("ABCDE")


def area(centre, size_nm, **values):
    return {
        "outline": [position(centre, bearing, size_nm) for bearing in (45, 135, 225, 315)]
    } | values


def test_a_route_goes_around_an_area_only_while_it_is_active(fly):
    scenario = bunch((0, {}), (3 * 3600, {})) | {"duration_h": 4}
    centre = position(scenario["airspace"]["reference"], 180, 25)  # It covers the fix MID.
    scenario["airspace"]["areas"] = {
        "R1": area(centre, 5, active=[{"start": "23:00", "end": "01:00"}])
    }
    result = fly(scenario)
    active_s, idle_s = Traffic(result.folder).area_seconds()
    assert active_s == 0 < idle_s
    assert result.flights["delay_s"][0] > 20 > result.flights["delay_s"][1]


def test_an_area_that_never_opens_the_final_ends_the_run_with_its_cause(fly, tmp_path):
    scenario = straight_in()
    scenario["airspace"]["areas"] = {
        "R1": area(position(scenario["airspace"]["reference"], 180, 4), 2)
    }
    with pytest.raises(SimulationError, match="a restricted area blocks it"):
        fly(scenario, out=tmp_path / "out")
    assert '"complete": false' in (tmp_path / "out/manifest.json").read_text()


@pytest.mark.parametrize(
    ("faster", "slower"),
    [
        ({"airspace.routes.KAK71F.speed_kt": 300}, {"airspace.routes.KAK71F.speed_kt": 220}),
        ({"demand.scale": 0.6}, {"demand.scale": 1.2}),
        ({"weather.visibility_km": 30}, {"weather.visibility_km": 0.5}),
        ({"fleet.airlines.CES.speed_factor": 1.1}, {"fleet.airlines.CES.speed_factor": 0.9}),
        ({"fleet.types.A320.approach_speed_kt": 160}, {"fleet.types.A320.approach_speed_kt": 110}),
        (ON_ROUTES | {"airspace.areas.EXERCISE": None}, ON_ROUTES | {"airspace.areas.EXERCISE.active": "[{start: '0:00', end: '24:00'}]"}),
        ({"control.quiet_arrivals": 99}, {"control.quiet_arrivals": 0}),
        ({"control.crews": "{A: {spacing_offset_s: -15}}"}, {"control.crews": "{A: {spacing_offset_s: 15}}"}),
    ],
    ids=["entry state", "traffic", "weather", "airline", "aircraft", "airspace", "mode", "controllers"],
)  # fmt: skip
def test_each_of_the_papers_factors_has_a_cause(fly, faster, slower):
    def mean_approach_s(changes):
        # One go-around, also for lost spacing, would hide the smaller effects.
        common = NOON | {"control.go_arounds_per_1000": 0, "control.final_buffer_km": 1.2}
        result = fly("eastflow", common | changes, duration="12h", tables="none")
        return result.manifest["traffic"]["approach_mean_s"]

    assert mean_approach_s(faster) + 4 < mean_approach_s(slower)
