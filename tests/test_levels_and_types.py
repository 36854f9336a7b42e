"""Flights cruise on the levels for their direction, and each type flies as itself."""

import numpy as np
import polars as pl
import pytest

from airspaces import position, straight_in
from atmsim import InputError
from atmsim.scenario import Scenario, load_scenario
from atmsim.scenario.known_types import known_types
from atmsim.units import FT
from atmsim.world.aircraft import aircraft_types
from atmsim.world.airspace import Airspace
from atmsim.world.world import World

CHINA_EAST_M = {8900, 9500, 10_100, 10_700, 11_300}
CHINA_WEST_M = {9200, 9800, 10_400, 11_000, 11_600}
STILL = {"along_nm_per_sqrt_min": 0, "across_nm_per_sqrt_min": 0, "vertical_ft_per_sqrt_min": 0}


@pytest.mark.parametrize(
    ("system", "unit_ft", "east", "west"),
    [
        ("feet", 1, set(range(29_000, 39_001, 2000)), set(range(30_000, 39_000, 2000))),
        ("metric", 1 / FT, CHINA_EAST_M, CHINA_WEST_M),
    ],
)
def test_free_flights_keep_to_their_direction_through_turns(fly, system, unit_ft, east, west):
    changes = {"airspace.level_system": system, "free_flight.sigma": STILL}
    truth = fly("freeflight", changes, duration="30min", tables="truth").truth
    # A turn may last longer than the change of level that goes with it.
    is_straight = (pl.col("track").diff().abs() < 0.05).over("flight_id")
    level = truth.filter(is_straight, pl.col("vertical_rate").abs() < 1, (pl.col("track") % 180).is_between(3, 177))  # fmt: skip
    for is_eastbound, expected in ((True, east), (False, west)):
        own = level.filter((pl.col("track") < 180) == is_eastbound)
        assert set((own["altitude"] / unit_ft).round_sig_figs(3)) == expected
    directions = level.group_by("flight_id").agg((pl.col("track") < 180).n_unique())
    assert (directions["track"] == 2).sum() > 5


@pytest.mark.parametrize("has_rule", [True, False])
def test_designed_pairs_are_on_one_level_or_the_next(has_rule):
    changes = {"airspace.semicircular_rule": has_rule, "free_flight.encounters_per_hour": 20}
    starts = World(load_scenario("eastflow", changes).scenario).demand.free_starts
    _, first, counts = np.unique(starts["start_s"], return_index=True, return_counts=True)
    own = starts[first[counts == 2]]
    other = starts[first[counts == 2] + 1]
    apart_ft = (abs(own["level_m"] - other["level_m"]) / FT).round()
    assert set(apart_ft) == {0, 1000}
    same_way = (np.sin(own["track_rad"]) > 0) == (np.sin(other["track_rad"]) > 0)
    assert ((apart_ft == 0) == same_way).all() == has_rule


def test_a_sector_needs_a_level_for_each_direction(fly):
    with pytest.raises(InputError, match="levels_ft: has no level for one direction"):
        fly("freeflight", {"free_flight.levels_ft": [33_000, 33_000]})


@pytest.mark.parametrize(
    ("bearing_deg", "listed_m", "typecode", "expected_m"),
    [
        (90, [7200, 7500, 7800, 8100], "A320", {7500, 8100}),
        (270, [7200, 7500, 7800, 8100], "A320", {7200, 7800}),
        (270, [7500, 8100], "A320", {7200, 7800}),
        (90, [7200, 7500, 7800, 8100], "AT76", {7500}),
        (270, [10_400], "AT76", {7200}),
    ],
)
def test_a_routes_cruising_level(fly, bearing_deg, listed_m, typecode, expected_m):
    scenario = straight_in()
    airspace = scenario["airspace"]
    airspace["semicircular_rule"] = True
    airspace["fixes"]["FAR"] = position(airspace["reference"], bearing_deg, 40)
    airspace["routes"] = {"OVER": {"stream": "over", "levels_m": listed_m, "fixes": ["MID", "FAR"]}}
    scenario["demand"] = {"flows": {"over": {"per_hour": 15, "stream_shares": {"over": 1}}}}
    scenario["fleet"] = {"type_shares": {typecode: 1}}
    first = fly(scenario, tables="truth").truth.group_by("flight_id").first()
    assert set((first["altitude"] * FT).round()) == expected_m


@pytest.mark.parametrize("name", ["mianyang", "hongkong-taipei"])
def test_bundled_routes_list_only_right_way_levels(name):
    scenario = load_scenario(name).scenario
    for route in Airspace(scenario).routes.values():
        east_m = route.variants[0]["x_m"][-1] - route.variants[0]["x_m"][0]
        if route.spec.stream != "local":
            is_odd = [round(level_m / FT / 1000) % 2 for level_m in route.spec.levels_m]
            if name == "mianyang":
                is_odd = [level_m not in CHINA_WEST_M and level_m % 600 for level_m in route.spec.levels_m]  # fmt: skip
            assert {bool(each) for each in is_odd} == {east_m > 0}, route.name


def test_wake_classes_are_those_of_icao():
    fleet = {"type_shares": dict.fromkeys(known_types(), 1)}
    types = aircraft_types(Scenario.model_validate(straight_in() | {"fleet": fleet}))
    others = {
        "J": "A388",
        "H": "A124 A306 A310 A332 A333 A343 A359 B744 B748 B762 B763 B772 B773 B77L B77W B788 B789 MD11",
        "L": "B350 BE20 BE9L C208 C25A C25B C510 C525 C550 DHC6 E50P PC12 TBM9",
    }
    expected = {name: wake for wake, names in others.items() for name in names.split()}
    assert {name: each.wake for name, each in types.items() if each.wake != "M"} == expected


def test_turboprops_and_business_jets_fly_at_their_own_speeds(fly):
    names = ["E190", "AT76", "PC12", "C208", "C56X", "GLF6"]
    changes = {"fleet.type_shares": dict.fromkeys(names, 1), "start": "2019-03-01T11:00+08:00", "free_flight": None}  # fmt: skip
    result = fly("eastflow", changes, duration="3h", tables="flights,truth")
    arrivals = result.flights.filter(kind="arrival")
    assert arrivals["landing_time"].null_count() == 0
    assert result.manifest["traffic"]["controlled_separation_losses"] == 0
    over = arrivals.with_columns(timestamp=pl.col("landing_time").dt.truncate("1s")).join(result.truth, on=["flight_id", "timestamp"])  # fmt: skip
    threshold_kt = dict(over.group_by("typecode").agg(pl.median("cas")).rows())
    assert [threshold_kt[name] for name in names[1:]] == pytest.approx(
        [113, 87, 80, 117, 128], abs=5
    )
    fastest_kt = result.truth.join(result.flights, on="flight_id").group_by("typecode").agg(pl.max("cas"))  # fmt: skip
    assert dict(fastest_kt.rows())["AT76"] <= 251 < dict(fastest_kt.rows())["E190"]
