"""The world alone: each kind of clearance through `World.step`, with no built-in controller."""

import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from airspaces import position, save, straight_in
from atmsim import InputError
from atmsim.control.defaults import default_controllers
from atmsim.scenario import Scenario, load_scenario
from atmsim.simulation.feed import Simulation
from atmsim.simulation.traffic import Traffic
from atmsim.units import KT, NM
from atmsim.world import clearances
from atmsim.world.clearances import LEFT, RIGHT, Place
from atmsim.world.kernels.air import speed_ratio
from atmsim.world.world import World
from test_free_flight import EXACT, head_on
from test_motion import NO_NOISE

SENSORS = EXACT | {
    "period_s": 1,
    "altitude_sd_ft": 0,
    "altitude_step_ft": 0.01,
    "vertical_rate_sd_fpm": 0,
    "vertical_rate_step_fpm": 0.01,
}


def quiet(**sections):
    return straight_in() | {"motion": NO_NOISE, "sensors": SENSORS} | sections


def started(scenario=None, keeps_history=False):
    """Flight 0 is 50 NM south of runway 36, flying north at 3,000 m and 250 kt."""
    world = World(Scenario.model_validate(scenario or quiet()), keeps_history)
    world.start(world.flights[0])
    return world


def track_deg(reports):
    return np.degrees(np.arctan2(reports["east_mps"], reports["north_mps"]))


def speed_kt(reports):
    return np.hypot(reports["east_mps"], reports["north_mps"]) / KT


def nearest_m(reports, place):
    return np.hypot(reports["x_m"] - place.x_m, reports["y_m"] - place.y_m).min()


def test_a_flight_turns_descends_and_lands_by_clearances_alone():
    world = started(straight_in())
    away = world.step(150, [clearances.heading(0, 30), clearances.level(0, 900)])
    assert track_deg(away)[-1] == pytest.approx(30, abs=3)
    back = world.step(1200, [clearances.heading(0, 345), clearances.approach(0)])
    assert back["x_m"].max() > 10_000
    assert back["z_m"][back["y_m"] < -10 * NM].min() == pytest.approx(900, abs=15)
    landed = back[-1]
    assert landed["onground"]
    assert abs(landed["x_m"]) < 150
    assert 0 < landed["y_m"] < 3000


def test_without_clearances_it_keeps_its_level_and_does_not_land():
    reports = started().step(1500)
    assert reports["z_m"] == pytest.approx(3000, abs=0.1)
    assert abs(reports["x_m"]).max() < 1
    assert reports["y_m"][-1] > 50 * NM


@pytest.mark.parametrize("mean_s", [0, 8, 20])
def test_a_crew_acts_after_its_reaction_time(mean_s):
    world = started(quiet(fleet={"reaction_s": mean_s}))
    reaction_s = world.states.arrays.flights["reaction_s"][0]
    assert 0.5 * mean_s <= reaction_s <= 1.5 * mean_s
    given = [clearances.heading(0, 90), clearances.level(0, 2000), clearances.speed(0, 200 * KT)]
    reports = world.step(60, given)
    for values in (reports["east_mps"], reports["z_m"], speed_kt(reports)):
        assert np.argmax(abs(values - values[0]) > 0.01) == reaction_s + 1


def test_clearances_within_one_reaction_time_are_each_acted_on():
    world = started(quiet(fleet={"reaction_s": 20}))
    for _ in range(20):
        reports = world.step(5, [clearances.heading(0, 60)])
    assert track_deg(reports)[-1] == pytest.approx(60, abs=0.1)


def test_a_timed_list_is_the_same_as_clearances_given_at_those_times():
    turn = clearances.heading(0, 40)
    descent = clearances.level(0, 2400)
    at_once = started(straight_in()).step(200, [turn, descent._replace(time_s=70)])
    world = started(straight_in())
    in_parts = [world.step(70, [turn]), world.step(1, [descent]), world.step(129)]
    np.testing.assert_array_equal(at_once, np.concatenate(in_parts))


def test_a_heading_drifts_with_the_wind_and_a_route_does_not():
    wind = {"winds_aloft": [{"height_m": 1000, "from_deg": 270, "speed_mps": 30}]}
    assert abs(started(quiet(weather=wind)).step(120)["x_m"]).max() < 1
    reports = started(quiet(weather=wind)).step(120, [clearances.heading(0, 360)])
    tas_mps = 250 * KT * speed_ratio(3000.0, 250 * KT)
    assert track_deg(reports)[-1] == pytest.approx(math.degrees(math.atan(30 / tas_mps)), abs=0.1)


@pytest.mark.parametrize(("turn", "side"), [(0, 1), (RIGHT, 1), (LEFT, -1)])
def test_a_turn_goes_the_way_that_is_named(turn, side):
    reports = started().step(260, [clearances.heading(0, 60, turn)])
    assert np.sign(reports["east_mps"][30]) == side
    assert track_deg(reports)[-1] == pytest.approx(60, abs=0.1)


def test_a_level_is_reached_at_the_crews_gradient_or_over_the_distance_given():
    easing_m = 2000
    usual_m = 1200 / math.tan(math.radians(2.4))
    for over_m, expected_m in ((math.nan, usual_m), (15_000, 15_000 + easing_m)):
        reports = started().step(300, [clearances.level(0, 1800, over_m)])
        descending = reports[(reports["z_m"] < 2995) & (reports["z_m"] > 1830)]
        assert np.ptp(descending["y_m"]) == pytest.approx(expected_m, rel=0.06)
        assert reports["z_m"].min() == pytest.approx(1800, abs=0.1)
    assert started().step(200, [clearances.level(0, 3600)])["z_m"][-1] == pytest.approx(3600)


def test_a_speed_is_flown_within_the_envelope_until_the_crew_may_choose_again():
    world = started()
    for given_kt, flown_kt in ((200, 200), (60, 140), (900, 350), (math.inf, 250)):
        world.step(400, [clearances.speed(0, given_kt * KT)])
        assert world.states[0]["cas_mps"] / KT == pytest.approx(flown_kt, abs=0.5)


def test_a_direct_leads_to_its_place_and_then_back_to_the_route():
    world = started()
    beside = Place(10 * NM, -38 * NM)
    world.step(5, [clearances.direct(0, world.airspace.place("MID"))])
    reports = world.step(700, [clearances.direct(0, beside)])
    assert nearest_m(reports, beside) < 100
    assert nearest_m(reports, world.airspace.place("MID")) < 1500
    assert abs(reports["x_m"][-1]) < 20


def test_resume_rejoins_the_route_at_the_next_fix_ahead():
    world = started()
    assert world.step(200, [clearances.heading(0, 25)])["x_m"][-1] > 10_000
    reports = world.step(400, [clearances.resume(0)])
    assert reports["north_mps"].min() > 0
    assert nearest_m(reports, world.airspace.place("MID")) < 1500
    assert abs(reports["x_m"][-1]) < 20


@pytest.mark.parametrize("turn", [LEFT, RIGHT])
def test_a_hold_is_a_racetrack_with_legs_of_a_minute_until_resume(turn):
    world = started()
    fix = world.airspace.place("MID")
    world.step(330, [clearances.hold(0, fix, turn=turn)])
    reports = world.step(1500)
    outbound = abs(track_deg(reports)) > 179
    legs_s = np.diff(np.flatnonzero(np.diff(outbound)))[::2]
    assert len(legs_s) >= 4
    assert legs_s == pytest.approx(60, abs=20)
    assert (turn * reports["x_m"]).min() > -100
    assert nearest_m(reports, fix) < 100
    assert world.states[0]["holding"]
    after = world.step(500, [clearances.resume(0)])
    assert not world.states[0]["holding"]
    assert after["y_m"][-1] > fix.y_m + 10_000


def test_the_glide_path_is_captured_from_below_and_followed():
    world = started()
    reports = world.step(1200, [clearances.level(0, 600, 30_000), clearances.approach(0)])
    final = reports[(reports["y_m"] > -5 * NM) & (reports["y_m"] < 0)]
    assert final["z_m"] == pytest.approx(15 - final["y_m"] * math.tan(math.radians(3)), abs=2)
    assert speed_kt(final)[-1] == pytest.approx(140, abs=1)
    assert world.states[0]["landing_s"] == pytest.approx(final["time_s"][-1], abs=1)


def test_an_approach_with_a_level_waits_for_the_glide_path_until_cleared_to_land():
    world = started()
    reports = world.step(570, [clearances.approach(0, level_m=900)])
    assert reports["y_m"][-1] > -8 * NM  # The glide path has passed below it.
    assert reports["z_m"].min() == pytest.approx(900, abs=0.1)
    assert world.step(500, [clearances.land(0)])[-1]["onground"]


def test_a_crew_that_is_too_high_goes_around():
    world = started()
    reports = world.step(900, [clearances.approach(0)])
    assert world.states[0]["go_arounds"] == 1
    assert not reports["onground"].any()


def test_a_go_around_climbs_straight_ahead_to_its_level():
    world = started()
    world.step(1, [clearances.level(0, 600), clearances.approach(0)])
    while world.step(1)["z_m"][0] > 120:
        pass
    reports = world.step(200, [clearances.go_around(0)])
    assert 80 < reports["z_m"].min() < 110
    assert reports["z_m"][-1] == pytest.approx(900, abs=0.1)
    assert abs(reports["x_m"]).max() < 10


def test_a_departure_waits_for_its_take_off_and_climbs_to_its_filed_level():
    scenario = quiet()
    scenario["airspace"]["fixes"]["EXIT"] = position(scenario["airspace"]["reference"], 30, 40)
    scenario["airspace"]["routes"] = {
        "OUT": {"stream": "south", "departs": "36", "levels_m": 2400, "fixes": ["EXIT"]}
    }
    world = started(scenario)
    assert speed_kt(world.step(100)).max() < 0.01
    reports = world.step(900, [clearances.takeoff(0)])
    assert 1000 < reports[reports["onground"]]["y_m"].max() < 2500
    assert reports["z_m"].max() == pytest.approx(2400, abs=0.1)
    assert nearest_m(reports[-1:], world.airspace.place("EXIT")) < 200
    assert len(world.states.active) == 0


def test_another_runway_comes_with_its_route():
    scenario = quiet()
    airspace = scenario["airspace"]
    airspace["runways"]["36R"] = airspace["runways"]["36"] | position(airspace["reference"], 90, 3)
    airspace["routes"]["OTHER"] = airspace["routes"]["SOUTH"] | {"lands": "36R", "share": 0}
    world = started(scenario)
    route = world.airspace.routes["OTHER"].number
    given = [clearances.runway(0, route), clearances.level(0, 600), clearances.approach(0)]
    landed = world.step(1300, given)[-1]
    assert landed["onground"]
    assert landed["x_m"] == pytest.approx(3 * NM, abs=150)


def test_only_what_is_given_is_recorded_and_at_its_time():
    world = started(keeps_history=True)
    world.step(30)
    world.step(2000, [clearances.level(0, 600), clearances.approach(0)._replace(time_s=100)])
    world.step(5, [clearances.heading(0, 90)])  # It has landed and left.
    _, issued, _ = world.take_history()
    kinds = [clearances.CLEARANCE_KINDS[kind] for kind in issued["kind"]]
    assert list(zip(kinds, issued["time_s"], strict=True)) == [("level", 30), ("approach", 100)]


@pytest.mark.parametrize(
    ("clearance", "reason"),
    [
        (clearances.heading(7, 90), "no such flight"),
        (clearances.heading(1, 90), "not started"),
        (clearances.heading(0, math.nan), "heading is not a number"),
        (clearances.level(0, -50), "a level must be above 0 m"),
        (clearances.speed(0, 0), "must be positive"),
        (clearances.direct(0, Place(math.inf, 0)), "place is not a number"),
        (clearances.runway(0, 5), "leads to no runway"),
    ],
)
def test_a_bad_clearance_is_refused_with_all_beside_it(clearance, reason):
    scenario = quiet()
    scenario["demand"]["flights"] *= 2
    world = started(scenario)
    with pytest.raises(InputError, match=reason):
        world.step(60, [clearances.heading(0, 90), clearance])
    assert abs(world.step(60)["x_m"]).max() < 1


def test_reports_hold_nothing_that_a_sensor_could_not_know():
    assert not {"phase", "cas_mps", "holding"} & set(started().step(1).dtype.names)


class TurnsRightWhenNear:
    period_s = 10

    def __init__(self):
        self.seen = []
        self.has_turned = False

    def clearances(self, time_s, reports):
        assert (reports["time_s"] < time_s).all()
        self.seen.append(reports)
        own = reports[reports["flight"] == 0]
        if self.has_turned or not len(own) or own["x_m"][-1] < -20 * NM:
            return []
        self.has_turned = True
        return [clearances.heading(0, 120)]


def test_a_tactical_controller_keeps_free_flights_apart_from_their_reports(tmp_path):
    loaded = load_scenario(save(tmp_path, head_on()), {})
    controller = TurnsRightWhenNear()

    def with_it(*parts):
        return replace(default_controllers(*parts), tactical=[controller])

    losses = {}
    for make_controllers in (default_controllers, with_it):
        simulation = Simulation(loaded, 0, make_controllers)
        slices = list(simulation.slices(["clearances", "tracks"], False, is_live=True))
        losses[make_controllers] = len(simulation.read_table("separation"))
    assert losses == {default_controllers: 1, with_it: 0}
    issued = pl.concat(each.tables["clearances"] for each in slices)
    assert issued.select("kind", "heading_deg").rows() == [("heading", 120)]
    assert sum(map(len, controller.seen)) == sum(len(each.tables["tracks"]) for each in slices)


def test_the_recorded_clearances_alone_reproduce_a_controlled_run():
    """So nothing else steers the aircraft: not a plan, and not a planned time."""
    changes = {
        "start": "2019-03-01T11:00+08:00",
        "duration_h": 2,
        "demand.scale": 1.6,
        "control.go_arounds_per_1000": 100,
        "runway_use.timetable": "[{start: '11:00', preference: east}, {start: '12:00', preference: west}]",
        "free_flight": None,
    }
    scenario = load_scenario("eastflow", changes).scenario
    traffic = Traffic(scenario)
    traffic.run_until(6 * 3600)
    assert traffic.unfinished == 0
    truth, issued, _ = traffic.world.take_history()
    assert set(issued["kind"]) == set(range(len(clearances.CLEARANCE_KINDS)))

    again = World(scenario, keeps_history=True)
    for number in traffic.started:
        flight = traffic.world.flights[number]
        again.step(flight.start_s - again.time_s)
        again.start(again.flights[number], again.airspace.routes[flight.planned_route.name])
        own = issued[issued["flight"] == number]
        again.issue([clearances.Clearance(*row) for row in own.tolist()])
    again.step(6 * 3600 - again.time_s)
    np.testing.assert_array_equal(again.take_history()[0], truth)
