"""Mixed mode, crossing runways, time-based spacing and closures, checked from the truth."""

import math
from datetime import time

import polars as pl
import pytest

import atmsim
from airspaces import position, straight_in
from atmsim.control.closures import Closures
from atmsim.scenario import load_scenario
from atmsim.world.runway_layout import RunwayLayout
from atmsim.world.world import World
from runways import HEADWIND, LANDINGS_ONLY, measure
from traffic_checks import Traffic

FAULTS = ("s with two on a runway", "s on a closed runway", "inside a minimum", "losses")


@pytest.fixture
def checked(fly):
    """Fly a scenario, assert that it is safe, and return its figures and its flights."""

    def checked(scenario, overrides=None, duration="2.5h", **options):
        result = fly(scenario, overrides, duration=duration, tables="flights,truth", **options)
        traffic = Traffic(result.folder)
        figures = measure(traffic)
        assert {name: figures[name] for name in FAULTS} == dict.fromkeys(FAULTS, 0)
        assert traffic.unfinished() == 0
        return figures, result.flights

    return checked


def closure(runway, start, end):
    return {"runway_use.closures": [{"runway": runway, "start": start, "end": end}]}


def used_between(flights, start, end):
    """The flights that land or lift off between two times of day at UTC+2."""
    used = pl.coalesce("landing_time", "takeoff_time") + pl.duration(hours=2)
    return flights.filter(used.dt.time().is_between(start, end))


def test_one_runway_takes_fifty_movements_an_hour_with_short_waits(checked):
    figures, _ = checked("single-runway", duration="6h")
    assert figures["movements/h"] > 48
    assert max(figures["arrival wait, min"], figures["departure wait, min"]) < 10


def test_the_rules_of_mixed_mode_set_its_capacity(checked):
    overload = {"demand.scale": 1.4}
    usual, _ = checked("single-runway", overload)
    assert 52 <= usual["movements/h"] <= 57
    assert usual["landings/h"] == pytest.approx(usual["movements/h"] / 2, abs=2.5)
    slow, _ = checked("single-runway", overload | {"control.mixed_mode.lines_up_behind": False})
    assert slow["movements/h"] < 48


def test_gaps_follow_the_queue_of_departures(fly):
    def waits_s(changes):
        busy = {"control.spacing_s": 80, "demand.flows.arrivals.per_hour": 34}
        flights = fly("single-runway", busy | changes, duration="2h", tables="none").flights
        return flights["delay_s"].mean(), flights.filter(kind="departure")["runway_wait_s"].mean()

    few = waits_s({"demand.flows.departures.per_hour": 6})
    many = waits_s({})
    no_gaps = waits_s({"control.mixed_mode.most_departures_per_gap": 0})
    assert max(few[0], no_gaps[0]) < many[0] / 1.5
    assert many[1] < no_gaps[1] / 1.5


def test_gaps_are_not_left_for_departures_that_have_yet_to_call(fly):
    def landings(departure_times):
        rows = [{"time": f"2024-06-01T06:{2 * n:02}+02:00", "stream": "north"} for n in range(8)]
        rows += [{"time": f"2024-06-01T{at}+02:00", "stream": "to-north"} for at in departure_times]
        only_these = {"demand.flows": None, "demand.flights": rows, "control.spacing_s": 150}
        flights = fly("single-runway", only_these, duration="1h", tables="none").flights
        return flights["landing_time"].drop_nulls().sort().dt.epoch("s").to_list()

    alone = landings([])
    assert landings(["06:20"] * 12) == pytest.approx(alone, abs=5)
    assert landings(["06:00"] * 30)[-1] > alone[-1] + 120


def test_a_go_around_keeps_clear_of_the_departure_in_front_of_it(checked):
    figures, _ = checked("single-runway", {"control.go_arounds_per_1000": 120, "demand.scale": 0.8})
    assert figures["go-arounds"] >= 4


def test_crossings_are_found_from_where_the_runways_lie():
    airspace = World(load_scenario("crossing-runways").scenario).airspace
    # 34 starts 889 m south of 27's centreline and 608 m down it, and heads 20° west of north.
    assert airspace.layout.crossing_m(1, 0) == pytest.approx(889 / math.cos(math.radians(20)), 0.01)
    assert airspace.layout.crossing_m(0, 1) == pytest.approx(608 + 324, rel=0.01)
    assert not airspace.layout.are_same_strip(0, 1)


def test_a_crossing_runway_adds_capacity_and_the_crossing_is_never_shared(checked):
    figures, _ = checked("crossing-runways", {"control.spacing_s": 60, "demand.scale": 1.5})
    assert figures["movements/h"] > 64


def test_the_check_of_crossings_sees_a_tower_that_ignores_them(fly, monkeypatch):
    monkeypatch.setattr(RunwayLayout, "are_dependent", lambda self, one, other: one == other)
    result = fly("crossing-runways", duration="2h", tables="flights,truth")
    assert Traffic(result.folder).crossing_seconds() > 0


def test_time_based_spacing_wins_back_half_of_what_a_headwind_takes(checked):
    still = checked("single-runway", LANDINGS_ONLY)[0]["landings/h"]
    windy = checked("single-runway", LANDINGS_ONLY | HEADWIND)[0]["landings/h"]
    timed = checked("single-runway", LANDINGS_ONLY | HEADWIND | {"separation.time_based": True})
    assert windy < still - 4
    assert timed[0]["landings/h"] > (windy + still) / 2


def test_a_closed_runway_makes_all_wait_and_the_backlog_clears(checked):
    changes = closure("27", "07:00", "07:50") | {"demand.scale": 0.6}
    _, flights = checked("single-runway", changes, duration="4.5h")
    assert used_between(flights, time(7), time(7, 50)).is_empty()
    assert len(used_between(flights, time(7, 50), time(8, 20))) >= 24
    for column in ("holding_s", "outside_wait_s", "runway_wait_s"):
        assert flights[column].max() > 600
    later = used_between(flights, time(10), time(11))
    assert later["delay_s"].mean() + later["runway_wait_s"].mean() < 240


def test_a_go_around_just_before_a_long_closure_lands_after_it(checked):
    changes = closure("27", "06:40", "09:00") | {"control.go_arounds_per_1000": 300}
    _, flights = checked("single-runway", changes, duration="1.1h")
    before = flights.filter(pl.col("go_arounds") > 0, outside_wait_s=0)
    assert before["delay_s"].max() > 2 * 3600


def test_departures_move_to_an_open_runway(checked):
    _, flights = checked(
        "crossing-runways", closure("34", "07:00", "07:45") | {"demand.scale": 0.7}
    )
    departures = flights.filter(kind="departure")
    assert set(used_between(departures, time(7), time(7, 45))["runway"]) == {"27"}
    assert set(used_between(departures, time(7, 50), time(9))["runway"]) == {"34"}
    assert departures["runway_wait_s"].max() < 600


def test_arrivals_move_to_an_open_runway(checked):
    scenario = straight_in()
    airspace = scenario["airspace"]
    beside = position(airspace["reference"], 90, 1)
    airspace["runways"]["36R"] = airspace["runways"]["36"] | beside
    airspace["routes"]["RIGHT"] = airspace["routes"]["SOUTH"] | {"lands": "36R"}
    airspace["configurations"] = {"left": {"land": ["36"]}, "right": {"land": ["36R"]}}
    scenario["demand"] = {"flows": {"all": {"per_hour": 15, "stream_shares": {"south": 1}}}}
    figures, flights = checked(scenario, closure("36", "01:00", "01:45"))
    runways = flights.sort("landing_time")["runway"].rle().struct.field("value")
    assert runways.to_list() == ["36", "36R", "36"]
    assert figures["arrival wait, min"] < 2


def test_closures_join_up_pass_midnight_and_close_both_directions():
    hours = [("23:00", "01:00"), ("00:30", "02:00"), ("12:00", "12:10")]
    closures = [{"runway": "25", "start": start, "end": end} for start, end in hours]
    world = World(load_scenario("eastflow", {"runway_use.closures": closures}).scenario)
    closures = Closures(world.scenario, world.clock, world.airspace)

    def next_h(runway, hour):
        number = world.airspace.runway_names.index(runway)
        period = closures.next_after(number, world.clock.midnight_s + 3600 * hour)
        return [round((time_s - world.clock.midnight_s) / 3600, 2) for time_s in period]

    assert [next_h("07", hour) for hour in (0, 3, 13)] == [[-1, 2], [12, 12.17], [23, 26]]
    assert next_h("06", 0) == [math.inf, math.inf]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (closure("28", "07:00", "08:00"), "runway '28'"),
        (closure("27", "07:00", "07:00"), "open for an hour a day"),
        (closure("34", "07:00", "08:00") | {"runway_use.preference": "single"}, "no route in use"),
    ],
)
def test_a_closure_that_cannot_work_is_refused(fly, changes, message):
    with pytest.raises(atmsim.InputError, match=message):
        fly("crossing-runways", changes)


def test_a_flight_that_descends_through_14_000_ft_is_told_the_length_of_its_holding_legs(fly):
    """Its crew could otherwise fly legs of 90 s where its plan has 60 s, and lose separation."""
    result = fly("single-runway", LANDINGS_ONLY, seed=2, tables="flights,truth,clearances")
    standard = result.table("clearances").filter(pl.col("distance_nm").is_null(), kind="hold")
    soon_after = standard.select("flight_id", pl.col("timestamp") + pl.duration(seconds=8))
    states = soon_after.join(result.truth, on=["flight_id", "timestamp"])
    descending = states.filter(pl.col("vertical_rate") < -500)
    assert len(descending) > 10
    assert (descending["altitude"] - 14_050).abs().min() > 150
    assert result.manifest["traffic"]["separation_losses"] == []
