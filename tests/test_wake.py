"""Wake schemes: their categories and tables, how one is chosen, and that flights keep to it."""

import pytest

from atmsim import InputError
from atmsim.scenario import load_scenario
from atmsim.scenario.known_types import highest_mass_kg, known_types
from atmsim.units import KT, NM
from atmsim.world.aircraft import aircraft_types
from atmsim.world.minima import wake_categories
from atmsim.world.world import World
from test_control import bunch, gaps_s
from traffic_checks import Traffic

RECAT = {"separation.wake_scheme": "recat-eu"}
OWN = {
    "categories": {"big": ["J", "H", "B752"], "rest": ["M", "L"]},
    "wake_nm": {"big": {"rest": 6}},
    "departure_wake_s": {"big": {"rest": 200}},
}


def categories(overrides):
    scenario = load_scenario("single-runway", overrides).scenario
    return wake_categories(scenario, aircraft_types(scenario))


def test_recat_eu_goes_by_mass_and_span():
    from openap import prop

    found = categories(RECAT | {"fleet.type_shares": dict.fromkeys(known_types(), 1)})
    for name, category in found.items():
        mass_t = highest_mass_kg(name) / 1000
        assert category in ("ABC" if mass_t >= 100 else "DE" if mass_t > 15 else "F"), name
        if name.lower() in prop.available_aircraft() and category != "F":
            lowest_m, highest_m = {
                "A": (72, 80), "B": (52, 72), "C": (0, 52), "D": (32, 99), "E": (0, 32)
            }[category]  # fmt: skip
            assert lowest_m < prop.aircraft(name)["wing"]["span"] <= highest_m, name


def test_a_type_of_ones_own_has_the_category_of_its_model_or_its_class():
    types = {"NEW1": {"like": "E190"}, "NEW2": {"like": "E190", "wake": "H"}}
    found = categories(RECAT | {"fleet.types": types})
    assert (found["NEW1"], found["NEW2"]) == ("E", "B")


@pytest.mark.parametrize(
    ("scheme", "distance_m"), [("china-2019", 11_100), ("icao", 6 * NM), ("recat-eu", 4 * NM)]
)
def test_one_key_sets_the_distance_behind_an_a380(fly, scheme, distance_m):
    scenario = bunch((0, {"typecode": "A388"}), (50, {"typecode": "B772"}))
    result = fly(scenario, {"separation.wake_scheme": scheme, "control.spacing_s": 60})
    traffic = Traffic(result.folder)
    assert traffic.minimum_m(*traffic.arrivals.rows(named=True)) == pytest.approx(distance_m)
    assert 0 < traffic.spacing_margins_m()[0] < 3500
    assert gaps_s(result)[0] > distance_m / 90


@pytest.mark.parametrize(("scheme", "interval_s"), [("icao", 120), ("recat-eu", 100), ("own", 200)])
def test_the_scheme_sets_the_time_between_lift_offs(fly, scheme, interval_s):
    ready = {"time": "2024-06-01T06:10+02:00", "stream": "to-north"}
    changes = {
        "demand.flows": None,
        "demand.flights": [ready | {"typecode": "B772"}, ready | {"typecode": "A320"}],
        "separation.wake_schemes.own": OWN,
        "separation.wake_scheme": scheme,
    }
    flights = fly("single-runway", changes, duration="1h", tables="none").flights
    assert 0 <= flights["takeoff_time"].diff()[1].total_seconds() - interval_s < 10


def test_the_scheme_can_be_changed_after_loading_and_in_a_stored_scenario(tmp_path):
    recat = load_scenario("eastflow", RECAT).scenario.separation
    loaded = load_scenario("eastflow")
    assert loaded.changed(RECAT).scenario.separation == recat
    # Release 0.1.0 stored China's whole tables, and named no scheme.
    stored = tmp_path / "stored.json"
    stored.write_text(loaded.scenario.model_dump_json(exclude={"extends": True, "separation": {"wake_scheme"}}))  # fmt: skip
    assert load_scenario(stored).scenario.separation == loaded.scenario.separation
    assert load_scenario(stored, RECAT).scenario.separation == recat


def test_a_changed_pair_stays_when_the_scheme_changes():
    loaded = load_scenario("eastflow", {"separation.wake_km.H.M": 12})
    wake_km = loaded.changed({"separation.wake_scheme": "icao"}).scenario.separation.wake_km
    assert (wake_km["H"]["M"], wake_km["J"]["H"]) == (12, 11.112)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"separation.wake_scheme": "recat"}, "recat-eu"),
        (RECAT | {"separation.wake_km.H.M": 9}, "category 'H'.*the wake scheme is recat-eu"),
        ({"separation.wake_schemes.icao": OWN}, "built-in"),
        ({"separation.wake_schemes.own": OWN | {"wake_nm": {"bug": {"rest": 6}}}}, "'bug'"),
        ({"separation.wake_schemes.own.categories": {"a": "M", "b": "M"}}, "in both a and b"),
        (
            {"separation.wake_schemes.own.categories": {"a": "M"}, "separation.wake_scheme": "own"},
            "none lists type B763, or its class H",
        ),
    ],
)
def test_a_scheme_that_does_not_fit_is_refused(fly, changes, message):
    with pytest.raises(InputError, match=message):
        fly("single-runway", changes)


@pytest.mark.parametrize("member", ["b738", "A380", "Heavy"])
def test_a_member_that_is_no_type_or_class_is_refused(member):
    scheme = {"categories": {"big": ["J", "H", "A124", "NEW1", member], "small": ["M", "L"]}}
    changes = {"separation.wake_schemes.own": scheme, "fleet.types.NEW1": {"like": "A320"}}
    with pytest.raises(InputError, match=f"^option .*big.4: unknown aircraft type .* '{member}'"):
        load_scenario("single-runway", changes)


@pytest.mark.parametrize(
    ("from_deg", "speed_kt", "behind_heavy_nm", "radar_nm"),
    [(270, 16, 4.5, 2.7), (270, 32, 4, 2.5), (90, 16, 5, 3), (0, 32, 5, 3)],
)
def test_time_based_minima_shrink_in_a_headwind_only(from_deg, speed_kt, behind_heavy_nm, radar_nm):
    wind = {"from_deg": from_deg, "speed_mps": speed_kt * KT}
    changes = {"separation.time_based": True, "weather.surface_wind": wind}
    minima = World(load_scenario("single-runway", changes).scenario).minima
    assert minima.on_final_m("H", "M", 0, 0) / NM == pytest.approx(behind_heavy_nm, abs=0.01)
    assert minima.on_final_m("M", "M", 0, 0) / NM == pytest.approx(radar_nm, abs=0.01)
