"""`atmsim new airport`: a scenario from the runways alone."""

from pathlib import Path

import polars as pl
import pytest

import atmsim
from airspaces import GEOD, NM
from atmsim import InputError
from atmsim.scenario import load_scenario


def written(code, **options):
    return load_scenario(atmsim.new("airport", code, **options)).scenario


def runways_in_use(scenario):
    return {
        name: (each.land, each.depart) for name, each in scenario.airspace.configurations.items()
    }


def test_the_command_writes_a_commented_scenario_that_runs_with_its_own_predictors(command):
    assert "atmsim run EGKK.yaml" in command("new", "airport", "egkk").output
    assert Path("EGKK.yaml").read_text().count("# ") > 15
    result = atmsim.run("EGKK.yaml", duration="8h", tables="flights", report=False)
    assert {record["task"] for record in result.records if record["answered"]} == {
        "approach",
        "trajectory",
        "phase",
        "conflict",
    }
    assert not result.failures


# One runway, crossing ones, many, very short, high, far north and south, and by the date line.
@pytest.mark.parametrize(
    "code", ["EGKK", "KLGA", "KORD", "EHAM", "TNCS", "SLLP", "ZULS", "ENSB", "NZWD", "NFFN", "NFNM"]
)
def test_any_airport_flies_all_its_routes_safely(fly, caplog, code):
    file = atmsim.new("airport", code)
    scenario = load_scenario(file).scenario
    times = [f"2025-06-02T{hour:02d}:00Z" for hour in range(len(scenario.airspace.configurations))]
    changes = [
        {"time": time, "configuration": name}
        for time, name in zip(times, scenario.airspace.configurations, strict=True)
    ]
    busy = {"demand.flows.arrivals.per_hour": 14, "demand.flows.departures.per_hour": 14}
    busy["control.go_arounds_per_1000"] = 0  # Other tests have them; this one is of the layout.
    result = fly(
        file,
        busy | {"start": times[0], "runway_use.changes": changes},
        duration=f"{len(times)}h",
        tables="flights",
    )
    arrivals = result.flights.filter(kind="arrival")
    assert arrivals["landing_time"].null_count() == 0
    assert set(arrivals["runway"]) == {
        name for land, _ in runways_in_use(scenario).values() for name in land
    }
    assert result.manifest["traffic"]["controlled_separation_losses"] == 0
    assert not caplog.records  # No fix is missed.


def test_runways_are_shared_out_as_at_the_real_airports():
    assert runways_in_use(written("EGKK")) == {
        "WSW-flow": (["26L"], ["26L"]),
        "ENE-flow": (["08R"], ["08R"]),
    }
    land, depart = runways_in_use(written("EGLL"))["W-flow"]
    assert sorted(land + depart) == ["27L", "27R"]
    assert len(runways_in_use(written("KLGA"))) == 4


def test_the_wind_chooses_the_runway(fly):
    file = atmsim.new("airport", "KLGA")
    for from_deg, runway in ((30, "04"), (120, "13"), (210, "22"), (300, "31")):
        wind = {
            "weather.surface_wind": {"from_deg": from_deg, "speed_mps": 12},
            "start": "2025-06-02T16:00Z",
        }
        assert set(fly(file, wind, duration="30min", tables="none").flights["runway"]) == {runway}


def test_demand_and_fleet_suit_the_runways():
    short, single, parallel = (written(code) for code in ("EGLC", "EGKK", "EGLL"))
    peaks = [max(each.demand.flows["arrivals"].per_hour) for each in (short, single, parallel)]
    assert peaks[0] < peaks[1] < peaks[2]
    assert "B738" not in short.fleet.type_shares
    assert "B77W" in parallel.fleet.type_shares


@pytest.mark.parametrize(
    ("code", "offset_h", "levels"),
    [("EGKK", 1, "feet"), ("ZULS", 8, "metric"), ("VIDP", 5.5, "feet"), ("NFFN", 12, "feet")],
)
def test_local_time_and_levels(code, offset_h, levels):
    airspace = written(code).airspace
    assert (airspace.utc_offset_h, airspace.level_system) == (offset_h, levels)


def test_departures_leave_well_away_from_every_hold():
    airspace = written("EGKK").airspace
    holds = [airspace.fixes[name] for name in airspace.holds]
    for route in airspace.routes.values():
        for each in route.fixes if route.departs else ():
            fix = airspace.fixes[each.fix]
            apart_m = [
                GEOD.inv(
                    fix.longitude_deg, fix.latitude_deg, hold.longitude_deg, hold.latitude_deg
                )[2]
                for hold in holds
            ]
            assert min(apart_m) > 10 * NM


def test_given_runways_serve_for_an_unlisted_airport(command, fly):
    assert "--runway NAME=" in command("new", "airport", "XXXX").output
    assert command("new", "airport", "XXXX", "--runway", "09=-20.5,-179.99,92,1000").exit_code == 0
    (runway,) = load_scenario("XXXX.yaml").scenario.airspace.runways.values()
    assert tuple(runway.model_dump().values())[:5] == (-20.5, -179.99, 92, 3000, 305)
    assert fly("XXXX.yaml", duration="7h", tables="none").manifest["traffic"]["arrivals"] > 10


def test_a_runway_file_is_read_and_its_closed_runways_are_left_out():
    strips = {
        "airport_ident": ["QQQQ", "QQQQ"],
        "closed": [0, 1],
        "le_ident": ["09", "18"],
        "he_ident": ["27", "36"],
        "le_latitude_deg": [10.0, 10.02],
        "le_longitude_deg": [20.0, 20.01],
        "he_latitude_deg": [10.0, 9.98],
        "he_longitude_deg": [20.03, 20.01],
        "le_displaced_threshold_ft": [0, 0],
        "he_displaced_threshold_ft": [0, 0],
        "le_elevation_ft": [5000, 5000],
    }
    pl.DataFrame(strips).write_csv("runways.csv")
    runways = written("QQQQ", runway_file="runways.csv").airspace.runways
    assert {name: runway.elevation_m for name, runway in runways.items()} == {
        "09": 1524,
        "27": 1524,
    }
    pl.DataFrame(strips | {"closed": [1, 1]}).write_csv("runways.csv")
    with pytest.raises(InputError, match="no open runway"):
        written("QQQQ", runway_file="runways.csv", overwrite=True)


def test_nothing_is_replaced_unasked():
    Path("EGKK.yaml").write_text("mine")
    with pytest.raises(InputError, match="add --overwrite"):
        atmsim.new("airport", "EGKK")
    assert Path("EGKK.yaml").read_text() == "mine"
    assert written("EGKK", overwrite=True).airspace.runways
    with pytest.raises(InputError, match="only to `new airport`"):
        atmsim.new("approach", "mine", runways={"09": (1, 2, 90, 0)})
