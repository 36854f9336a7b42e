"""Fuel: the model against OpenAP and a recorded flight, simulated flights, and imported ones."""

import tarfile
import warnings

import numpy as np
import polars as pl
import pytest

import atmsim
import made_up_flights
from airspaces import straight_in
from atmsim import InputError, estimate_fuel
from atmsim.fuel.models import fuel_model
from atmsim.scenario.known_types import known_types
from conftest import ROOT
from fuel import recorded_errors, recorded_flight, type_figures

FUEL_COLUMNS = ["mass_kg", "fuel_kg", "wait_fuel_kg", "co2_kg", "fuel_basis"]


def level_flow(typecode="A320", altitude_ft=8000, **inputs):
    inputs = {"cas_kt": 220, "mass_kg": 60_000} | inputs
    return estimate_fuel(typecode, [0, 60], altitude_ft, **inputs).flow_kg_h[0]


@pytest.mark.parametrize(
    ("typecode", "engine", "mass_kg"), [("A320", "CFM56-5B4/P", 64_000), ("A333", None, 190_000)]
)
def test_with_a_clean_wing_the_flow_is_openaps(typecode, engine, mass_kg):
    from openap import FuelFlow

    with warnings.catch_warnings(action="ignore"):
        openap = FuelFlow(typecode, engine)
    for tas_kt, altitude_ft, climb_fpm in [(450, 35_000, 0), (300, 9000, 0), (380, 20_000, 1500), (440, 38_000, -500)]:  # fmt: skip
        altitudes_ft = [altitude_ft, altitude_ft + climb_fpm]
        own = estimate_fuel(typecode, [0, 60], altitudes_ft, tas_kt=tas_kt, mass_kg=mass_kg)
        theirs = 3600 * openap.enroute(mass_kg, tas_kt, altitude_ft, climb_fpm)
        assert own.flow_kg_h[0] == pytest.approx(theirs, rel=0.003)


def test_the_recorded_a320(real):
    flight = recorded_flight(real("a320"))
    errors = recorded_errors(flight, cas_kt=flight["CAS"], mass_kg=flight["weight"])["error %"]
    assert abs(errors["whole flight"]) < 5
    assert abs(errors["arrival below 10,000 ft"]) < 14


@pytest.mark.parametrize("typecode", known_types())
def test_every_type_is_near_its_published_figures(typecode):
    figures = type_figures(typecode)
    tolerance = 0.01 if figures["figure"] == "sets" else 0.31
    assert figures["of published"] == pytest.approx(1, abs=tolerance)
    assert 0.65 < figures["of cruise"] < 1.05
    assert not figures["of ICAO's approach"] < 0.55
    assert not abs(figures["of ICAO's climb"] - 0.9) > 0.25


def test_gear_and_flaps_cost_fuel_on_final():
    def final_kg_h(**field):
        flown = estimate_fuel("A320", [0, 60], [1700, 1000], cas_kt=138, mass_kg=60_000, **field)
        return flown.flow_kg_h[0]

    assert 1700 < final_kg_h(field_elevation_ft=0) < 2400
    assert final_kg_h(field_elevation_ft=-2000) < 0.6 * final_kg_h(field_elevation_ft=0)


def test_mass_and_turns_cost_fuel_and_a_dive_still_burns_idle():
    assert level_flow(mass_kg=70_000) > 1.1 * level_flow()
    turning = estimate_fuel("A320", [0, 30, 60], 8000, cas_kt=220, mass_kg=60_000, track_deg=[300, 0, 60])  # fmt: skip
    assert 1.05 < turning.flow_kg_h[0] / level_flow() < 1.15
    assert level_flow(altitude_ft=[8000, 3000], cas_kt=250) == pytest.approx(714, rel=0.02)


def test_order_missing_values_and_noise_change_little():
    random = np.random.default_rng(1)
    time_s = np.arange(0.0, 1200, 4)
    altitude_ft = np.interp(time_s, [0, 400, 800, 1200], [20_000, 9000, 9000, 3000])
    speed_kt = np.interp(time_s, [0, 1200], [380, 230])
    exact = estimate_fuel("B738", time_s, altitude_ft, groundspeed_kt=speed_kt)
    altitude_ft = 25 * np.round((altitude_ft + random.normal(0, 30, len(time_s))) / 25)
    speed_kt += random.normal(0, 8, len(time_s))
    altitude_ft[20:50] = np.nan
    order = random.permutation(len(time_s))
    noisy = estimate_fuel("b738", time_s[order], altitude_ft[order], groundspeed_kt=speed_kt[order])
    assert noisy.fuel_kg == pytest.approx(exact.fuel_kg, rel=0.06)
    assert noisy.co2_kg == pytest.approx(3.16 * noisy.fuel_kg)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"typecode": "B7388"}, "did you mean 'B7"),
        ({"tas_kt": 250}, "give one of"),
        ({"mass_kg": 60}, "mass_kg of the A320 should be from 34,080"),
        ({"mass_kg": 132_000}, "not 132,000"),
        ({"altitude_ft": [1, 2, 3]}, "has 3 values, for 2 times"),
        ({"time_s": [0, 1000]}, "a gap of 1,000 s"),
        ({"time_s": [0, 600e6]}, "give one flight, in seconds"),
        ({"time_s": np.array([0, 60], "datetime64[s]")}, "plain numbers"),
        ({"cas_kt": [220, np.nan]}, "two times or more"),
    ],
)
def test_a_bad_argument_is_refused(change, expected):
    arguments = {"typecode": "A320", "time_s": [0, 60], "altitude_ft": 8000, "cas_kt": 220}
    with pytest.raises(InputError, match=expected):
        estimate_fuel(**arguments | change)


@pytest.fixture
def crowded():
    """Eight arrivals at once, of which most wait outside, and four departures."""
    scenario = straight_in()
    scenario["airspace"]["routes"]["SOUTH"]["holds"] = []
    scenario["airspace"]["routes"]["OUT"] = {"stream": "out", "departs": "36", "levels_ft": 12_000, "fixes": ["FAR"]}  # fmt: skip
    scenario["airspace"]["fixes"]["FAR"] = {"latitude_deg": 47.6, "longitude_deg": 8.0}
    streams = ["south"] * 8 + ["out"] * 4
    scenario["demand"]["flights"] = [{"time": "2019-03-01T00:10Z", "stream": each} for each in streams]  # fmt: skip
    return scenario


def test_a_simulated_flight_burns_what_its_truth_and_its_wait_call_for(fly, crowded):
    result = fly(crowded, tables="flights,truth")
    assert result.flights["outside_wait_s"].max() > 200
    assert result.flights["runway_wait_s"].max() > 100
    assert result.flights["mass_kg"].n_unique() == 12
    total_kg = result.manifest["traffic"]["fuel_kg"]
    assert total_kg == pytest.approx(result.flights["fuel_kg"].sum(), abs=0.1)
    idle_kg_s = fuel_model("A320")[0]["certified_kg_s"][0]
    for flight in result.flights.iter_rows(named=True):
        truth = result.truth.filter(flight_id=flight["flight_id"])
        flown = estimate_fuel(
            "A320",
            truth["timestamp"].dt.epoch("s"),
            truth["altitude"],
            cas_kt=truth["cas"],
            track_deg=truth["track"],
            mass_kg=flight["mass_kg"],
        )
        assert flight["fuel_kg"] - flight["wait_fuel_kg"] == pytest.approx(flown.fuel_kg, rel=0.05)
        hold_kg_s = level_flow(altitude_ft=9843, mass_kg=flight["mass_kg"]) / 3600
        waits_kg = idle_kg_s * flight["runway_wait_s"] + 1.05 * hold_kg_s * flight["outside_wait_s"]
        assert flight["wait_fuel_kg"] == pytest.approx(waits_kg, rel=0.03, abs=0.01)
        assert flight["co2_kg"] == pytest.approx(3.16 * flight["fuel_kg"], abs=0.03)


@pytest.mark.parametrize("scenario", ["eastflow", "sector"])
def test_fuel_does_not_depend_on_tables_or_predictors(fly, scenario):
    plain = fly(scenario, duration="1h", tables="flights").flights
    scored = fly(scenario, duration="1h", tables="flights,truth", predictors="conflict.cpa").flights
    assert plain["fuel_kg"].min() > 50
    assert plain["fuel_kg"].null_count() == 0
    assert plain.select(FUEL_COLUMNS).equals(scored.select(FUEL_COLUMNS))


def test_a_type_of_ones_own_burns_like_the_one_that_it_names(fly):
    def burnt(fleet):
        scenario = straight_in()
        scenario["fleet"] |= fleet
        return fly(scenario).flights.select("mass_kg", "fuel_kg").row(0)

    own = burnt({"type_shares": {"C929": 1}, "types": {"C929": {"like": "B789"}}})
    assert own == burnt({"type_shares": {"B789": 1}})
    assert own[1] > 1.5 * burnt({})[1]


def cruising(number, typecode, **columns):
    flight = made_up_flights.cruise(number, late_s=900 * number)
    literals = {name: pl.lit(value, pl.Float64) for name, value in columns.items()}
    return flight.with_columns(typecode=pl.lit(typecode, pl.String), **literals)


def test_imported_flights_get_an_estimate_from_the_best_that_they_have(load):
    flights = [
        cruising(1, "A320"),
        cruising(2, "a320", weight=70_000, CAS=250),
        cruising(3, "A320", weight=154_000, CAS=129),  # In pounds and m/s.
        cruising(4, "ZZZZ"),
        cruising(5, None),
    ]
    result = load(pl.concat(flights, how="diagonal"))
    table = result.flights.sort("start_time")
    assumed = "estimate from ground speed and assumed mass"
    recorded = "estimate from calibrated airspeed and recorded mass"
    assert table["fuel_basis"].to_list() == [assumed, recorded, assumed, None, None]
    assert table["mass_kg"][1] == 70_000
    flow_kg_h = level_flow(altitude_ft=35_000, cas_kt=250, mass_kg=70_000)
    assert table["fuel_kg"][1] == pytest.approx(flow_kg_h * 590 / 3600, rel=0.01)
    assert table["fuel_kg"].is_null().to_list() == [False, False, False, True, True]
    notes = "\n".join(result.manifest["import"]["notes"])
    for words in ("ZZZZ (1)", "no type (1)", "--unit mass", "--unit cas", "3 flight(s) are estimates"):  # fmt: skip
        assert words in notes


def test_an_imported_mass_may_be_in_pounds_and_is_not_read_without_a_type(load):
    flight = cruising(1, "A320", weight_lb=154_000)
    assert load(flight).flights["mass_kg"].item() == pytest.approx(69_853, abs=1)
    untyped = load(flight.drop("typecode", "weight_lb").with_columns(weight=pl.lit("heavy")))
    assert untyped.flights["fuel_kg"].item() is None
    assert untyped.manifest["import"]["notes"] == ["Columns that were not read: weight"]


def test_an_imported_flight_with_a_long_gap_gets_none(load):
    first = cruising(1, "A320").with_columns(flight_id=pl.lit("F"))
    later = first.with_columns(pl.col("timestamp") + 2400)
    result = load(pl.concat([first, later]))
    assert result.flights["fuel_kg"].to_list() == [None]
    assert "15 minutes" in result.manifest["import"]["notes"][0]


def test_a_dataset_from_before_fuel_has_the_columns_empty():
    with tarfile.open(ROOT / "tests/formats/version-1.tar.xz") as archive:
        archive.extractall(filter="data")
    flights = atmsim.run("simulated", predictors="conflict.cpa", report=False, out="out").flights
    assert len(flights) > 0
    assert flights.select(FUEL_COLUMNS).null_count().row(0) == (len(flights),) * 5
