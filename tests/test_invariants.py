"""What must hold in any airspace, measured from the written tables."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import atmsim
from airspaces import awkward, save
from atmsim.control.kernels import planner
from atmsim.units import FT, KT
from traffic_checks import Traffic


def assert_safe(traffic):
    figures = traffic.figures()
    assert figures["unfinished"] == 0
    assert figures["followers inside the minimum"] == 0
    assert figures["seconds with two on a runway"] == 0
    assert figures["seconds with two bound for a crossing"] == 0
    assert figures["seconds on a closed runway"] == 0
    assert figures["lift-offs inside the wake minimum"] == 0
    assert figures["seconds in an active area"] == 0
    assert figures["step_s"] == 1
    assert figures["jump_m"] < 15
    assert figures["height_jump_ft"] < 15
    assert figures["turn_deg_s"] <= 4
    assert figures["lowest speed over stall"] > 1
    assert figures["highest speed over limit"] < 1.001
    # Only a go-around can come too near, and the summary then says so.
    pairs, ids = traffic.close_pairs(), traffic.flights["flight_id"]
    assert all(traffic.flights["go_arounds"].gather(list(pair)).sum() for pair in pairs)
    assert [ids.gather(list(pair)).to_list() for pair in pairs] == traffic.reported_losses
    return figures


@pytest.mark.parametrize("seed", [2, 6])
def test_the_tower_sees_that_a_gust_is_slowing_the_leader(fly, seed):
    heavies_in_rough_air = {
        "start": "2019-03-01T09:00+08:00",
        "free_flight": None,
        "demand.flows.departures": None,
        "demand.scale": 1.3,
        "fleet.type_shares": {"A320": 1, "A333": 1},
        "motion.wind_error_sd_mps": 4,
    }
    result = fly(
        "eastflow", heavies_in_rough_air, seed=seed, duration="12h", tables="flights,truth"
    )
    assert Traffic(result.folder).spacing_margins_m().min() > 0


def test_the_main_day_is_safe_and_realistic(day):
    traffic = Traffic(day.folder)
    figures = assert_safe(traffic)
    assert 300 <= len(traffic.arrivals) <= 340
    assert set(traffic.arrivals["entry_fix"]) == {"OF", "OREVO", "TAPEN", "ESBAG", "ZJ"}
    assert figures["close pairs"] <= 1
    assert figures["mean delay inside, s"] < 180
    assert figures["outside waits under 2 min, %"] >= 99
    assert 2 < figures["approach time sd, min"] < 5
    profile = traffic.profile()
    real = {
        "groundspeed": ([265, 230, 196, 174, 129, 124], [311, 288, 261, 200, 172, 147]),
        "altitude": ([7700, 6000, 4000, 2200, 1250, 320], [11000, 8500, 5800, 3300, 1800, 840]),
    }
    for column, (low, high) in real.items():
        assert profile[column].between(0.9 * np.array(low), 1.1 * np.array(high)).all()


@pytest.mark.parametrize("name", ["westflow", "mianyang", "hongkong-taipei"])
def test_the_other_bundled_scenarios_are_safe(fly, name):
    assert_safe(Traffic(fly(name, duration="16h").folder))


@pytest.mark.parametrize("name", ["eastflow", "westflow"])
def test_at_twice_the_demand_stacks_fill_and_then_traffic_waits_outside(fly, name):
    result = fly(name, {"demand.scale": 2, "start": "2019-03-01T11:00+08:00"}, duration="4h")
    traffic = Traffic(result.folder)
    assert_safe(traffic)
    assert traffic.truth.filter("holding")["t"].value_counts()["count"].max() >= 8
    holds = traffic.scenario.airspace.holds
    held = (
        traffic.truth.filter("holding")
        .group_by("n")
        .agg(low=pl.col("altitude").min(), high=pl.col("altitude").max())
    )
    for route, low_ft, high_ft in (
        held.join(traffic.arrivals.filter(go_arounds=0), on="n")
        .select("route", "low", "high")
        .rows()
    ):
        stacks = [holds[name] for name in traffic.scenario.airspace.routes[route].holds]
        assert min(each.lowest_m for each in stacks) - 30 < low_ft * FT
        assert max(each.highest_m for each in stacks) + 30 > high_ft * FT
    assert traffic.arrivals["holding_s"].max() < 45 * 60
    assert result.manifest["traffic"]["outside_wait_max_s"] > 1200
    late = traffic.arrivals.tail(40).group_by("stream").agg(pl.col("outside_wait_s").mean())
    assert late["outside_wait_s"].min() > 600  # No stream jumps the queue.


def test_frequent_go_arounds_rejoin_and_land(fly):
    result = fly("eastflow", {"control.go_arounds_per_1000": 100}, duration="16h")
    assert_safe(Traffic(result.folder))
    again = result.flights.filter(pl.col("go_arounds") > 0)
    assert 8 <= len(again) <= 35
    assert again["delay_s"].min() > 400
    assert len(result.table("clearances").filter(kind="go_around")) == again["go_arounds"].sum()


def test_spacing_that_fails_ends_in_a_go_around_and_not_in_a_breach(fly):
    tight = {
        "spacing_s": 60,
        "final_buffer_km": 0.25,
        "radar_buffer_km": 0.4,
        "go_arounds_per_1000": 0,
    }
    changes = {f"control.{key}": value for key, value in tight.items()}
    result = fly(
        "eastflow",
        changes | {"demand.scale": 1.6, "start": "2019-03-01T11:00+08:00"},
        duration="4h",
    )
    assert_safe(Traffic(result.folder))
    assert result.flights["go_arounds"].sum() > 0


def assert_routes_are_followed(traffic):
    """Each fix is passed, in order, within a turn's width; and nothing circles unless it holds."""
    airspace = traffic.scenario.airspace
    vectored = set(traffic.table("clearances").filter(kind="heading")["flight_id"])
    for flight in traffic.flights.filter(go_arounds=0).iter_rows(named=True):
        track = traffic.track(flight["n"])
        places = [airspace.fixes[each.fix] for each in airspace.routes[flight["route"]].fixes]
        fixes = np.array([traffic.project(p.longitude_deg, p.latitude_deg) for p in places])
        radius_m = (track["groundspeed"].max() * KT) ** 2 / (9.81 * np.tan(np.radians(18)))
        xy, passed = track.select("x", "y").to_numpy(), 0
        # Vectors may move the ends of the base leg, which are the last fixes.
        for fix in fixes[:-2] if flight["flight_id"] in vectored else fixes:
            is_near = np.hypot(*(xy[passed:] - fix).T) < 2 * radius_m
            assert is_near.any()
            passed += is_near.argmax()
        if not flight["holding_s"]:
            turned_deg = abs((np.diff(track["track"]) + 180) % 360 - 180).sum()
            assert turned_deg < 180 * (len(fixes) + 3)


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32))
@pytest.mark.slow
def test_random_awkward_airspaces(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("awkward")
    traffic = Traffic(atmsim.run(save(folder, awkward(seed)), out=folder / "out").folder)
    assert_safe(traffic)
    assert_routes_are_followed(traffic)


def test_the_planner_is_compiled_once(fly):
    """A whole number where a float belongs would cost a second compilation, in mid-run."""
    for seed in range(300, 306):
        fly(awkward(seed), tables="none")
    assert len(planner.plan_flight.signatures) == 1


def test_nanjing_flights_pass_close_to_every_fix(fly):
    changes = {
        "control.quiet_arrivals": 0,
        "control.crews": "{A: {shortcut_share: 0}}",
        "airspace.areas": None,
        "control.vectoring": None,
    }
    traffic = Traffic(fly("westflow", changes, duration="10h").folder)
    airspace, clearances = traffic.scenario.airspace, traffic.table("clearances")
    vectored = clearances.filter(kind="heading")["flight_id"].to_list()
    flights = traffic.flights.filter(~pl.col("flight_id").is_in(vectored))
    assert len(flights) > 100
    for n, route in flights.select("n", "route").rows():
        for each in airspace.routes[route].fixes[1:]:
            fix = airspace.fixes[each.fix]
            x, y = traffic.project(fix.longitude_deg, fix.latitude_deg)
            assert np.hypot(traffic.track(n)["x"] - x, traffic.track(n)["y"] - y).min() < 4000
