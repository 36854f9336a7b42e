import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
import yaml

from airspaces import position, save, straight_in
from atmsim import InputError
from atmsim.scenario import Scenario, bundled_scenarios, load_scenario
from atmsim.scenario.schema import json_schema
from conftest import ROOT


def load(text, overrides=None):
    Path("mine.yaml").write_text(text, encoding="utf-8")
    return load_scenario("mine.yaml", overrides).scenario


def test_the_published_schema_is_current():
    """Refresh it with: python -m atmsim.scenario > docs/scenario.schema.json"""
    assert json.loads((ROOT / "docs/scenario.schema.json").read_bytes()) == json_schema()


@pytest.mark.parametrize("name", bundled_scenarios())
def test_bundled_scenarios_fit_the_schema_and_survive_a_manifest(name):
    data = json.loads(
        json.dumps(yaml.safe_load(bundled_scenarios()[name].read_bytes()), default=str)
    )
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.validate(data)
    assert not validator.is_valid(data | {"control": {"spaceing_s": 1}})
    scenario = load_scenario(name).scenario
    assert Scenario.model_validate(scenario.model_dump(mode="json")) == scenario


def test_extending_merges_mappings_but_replaces_lists_and_shares():
    scenario = load(
        "extends: eastflow\n"
        "fleet: {type_shares: {B738: 1}}\n"
        "predictors: [phase.rules]\n"
        "demand: {flows: {departures: null}}\n"
        "weather: {surface_wind: {speed_mps: 9}}\n"
    )
    assert scenario.fleet.type_shares == {"B738": 1}
    assert [choice.name for choice in scenario.predictors] == ["phase.rules"]
    assert list(scenario.demand.flows) == ["arrivals"]
    assert (scenario.weather.surface_wind.speed_mps, scenario.weather.surface_wind.from_deg) == (
        9,
        85,
    )


def test_a_file_may_extend_the_bundled_one_of_its_own_name():
    Path("eastflow.yaml").write_text("extends: eastflow.yaml\nseed: 9\n")
    assert load_scenario("eastflow.yaml").scenario.seed == 9


def test_an_override_reaches_into_shares_and_lists():
    changes = {"fleet.type_shares.A320": 0, "weather.winds_aloft.1.speed_mps": "40"}
    scenario = load("extends: eastflow", changes)
    assert (scenario.fleet.type_shares["A320"], scenario.fleet.type_shares["B738"]) == (0, 35)
    assert [layer.speed_mps for layer in scenario.weather.winds_aloft] == [10, 40]


def test_setting_one_wake_minimum_keeps_the_others():
    separation = load("extends: eastflow", {"separation.wake_km.H.M": 12}).separation
    assert separation.wake_km["H"] == {"H": 7.4, "M": 12, "L": 11.1}
    assert separation.wake_km["J"]["L"] == 14.8


def test_values_are_read_as_a_controller_writes_them():
    scenario = load(
        "extends: eastflow\n"
        "airspace:\n"
        "  fixes: {NO: {latitude_deg: 32, longitude_deg: 119}}\n"
        "  runways: {07: {heading_deg: 057}}\n"
        "runway_use: {timetable: [{start: 12:30, preference: east}]}\n"
        "predictors: [{name: conflict.cpa, params: {a: 1e-3, b: '2', c: 3, d: true}}]\n"
    )
    assert "NO" in scenario.airspace.fixes
    assert scenario.airspace.runways["07"].heading_deg == 57
    assert scenario.runway_use.timetable[0].start == "12:30"
    assert scenario.predictors[0].params == {"a": 0.001, "b": "2", "c": 3, "d": True}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    Path("mine.yaml").write_bytes("extends: eastflow\r\ndescription: 南京\r\n".encode(encoding))
    assert load_scenario("mine.yaml").scenario.description == "南京"


def test_a_start_written_in_utc_keeps_the_local_hours(fly):
    local, utc = (
        fly("eastflow", {"start": start}, duration="2h").flights
        for start in ("2019-03-01T06:00+08:00", "2019-02-28T22:00Z")
    )
    assert local.equals(utc)


def with_table(text):
    Path("demand.csv").write_bytes(text.encode())
    return save(Path(), straight_in() | {"demand": {"table": "demand.csv"}})


@pytest.mark.parametrize(
    "text",
    [
        "time,stream,callsign,speed_kt\n2019-03-01T00:10Z,south,0123,240.5\n",
        "\ufeff Time ;STREAM;Callsign;Speed kt;\r\n\r\n2019-03-01 08:10:00+08:00;south;0123;240,5;\r\n;;;;\r\n",
        'Arrivals, March\n\n"time"\t"stream"\t"callsign"\t"speed_kt"\n1551399000\tsouth\t0123\t240.5',
    ],
)
def test_a_demand_table_as_people_save_it(text):
    (flight,) = load_scenario(with_table(text)).scenario.demand.flights
    assert flight.time == datetime(2019, 3, 1, 0, 10, tzinfo=UTC)
    assert (flight.stream, flight.callsign, flight.speed_kt) == ("south", "0123", 240.5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time,stream,level_feet\n", "demand.csv:1: level_feet: wrong or missing unit"),
        ("time,stream\n\n2019-03-01 00:10,south\n", "demand.csv:3: .*needs a UTC offset"),
        ("time,stream\n01/03/2019 00:10,south\n", "demand.csv:2: .*year first"),
        ("time,stream\n2019-03-01T00:10Z,suoth\n", "demand.csv:2: .*did you mean 'south'"),
        ("time;stream;level_m\n2019-03-01T00:10Z;south;3.000\n", "demand.csv:2: .*ambiguous"),
        ("time,stream\n2019-03-01T00:10Z,south,250\n", "demand.csv:2: .*no header"),
        ("when,where\n", "no header row"),
    ],
)
def test_an_ambiguous_or_wrong_demand_table_is_refused(text, expected):
    with pytest.raises(InputError, match=expected):
        load_scenario(with_table(text))


def test_without_a_duration_every_supplied_flight_is_flown(fly):
    scenario = straight_in()
    del scenario["duration_h"]
    scenario["demand"]["flights"].append({"time": "2019-03-03T12:00Z", "stream": "south"})
    assert len(fly(scenario).flights) == 2


def test_a_supplied_flight_enters_at_its_own_time_place_and_state(fly):
    scenario = straight_in()
    place = position(scenario["airspace"]["reference"], 250, 38)
    given = {
        "callsign": "SWR12",
        "typecode": "A333",
        "level_m": 3900,
        "speed_kt": 270,
        "track_deg": 100,
    }
    scenario["demand"]["flights"][0] |= place | given | {"time": "2019-03-01T00:00Z"}
    scenario["weather"] = {"winds_aloft": [{"height_m": 3000, "from_deg": 270, "speed_mps": 30}]}
    result = fly(scenario)
    flight = result.flights.row(0, named=True)
    assert (flight["callsign"], flight["airline"], flight["wake"]) == ("SWR12", "SWR", "H")
    assert abs((flight["entry_time"] - datetime(2019, 3, 1, tzinfo=UTC)).total_seconds()) <= 5
    state = result.truth.filter(timestamp=flight["entry_time"]).row(0, named=True)
    assert (state["latitude"], state["longitude"]) == pytest.approx(
        tuple(place.values()), abs=0.002
    )
    assert (state["altitude"] * 0.3048, state["cas"], state["track"]) == pytest.approx(
        (3900, 270, 100), abs=6
    )
    assert flight["landing_time"] is not None


def test_a_scenario_can_define_a_type(fly):
    scenario = straight_in()
    scenario["fleet"] |= {
        "type_shares": {"C919": 1},
        "types": {"C919": {"like": "A320", "approach_speed_kt": 128}},
    }
    result = fly(scenario)
    over_threshold = result.truth.filter(
        result.truth["timestamp"] <= result.flights["landing_time"][0]
    )
    assert over_threshold["cas"][-1] == pytest.approx(128, abs=1)
