"""Free flights with exit points, and the scenario `sector`."""

import math

import numpy as np
import pytest

from atmsim.api import clearances
from atmsim.errors import InputError
from atmsim.scenario import load_scenario
from atmsim.units import KT, NM
from atmsim.world.world import World

EASTBOUND = {
    "callsign": "A",
    "east_nm": -40,
    "north_nm": 0,
    "level_ft": 33_000,
    "true_speed_kt": 450,
    "exit_east_nm": 40,
    "exit_north_nm": 0,
}
DIRECT_S = 80 / 450 * 3600


def world_of(*aircraft, **changes):
    changes |= {"free_flight.per_hour": 0, "free_flight.aircraft": list(aircraft)}
    world = World(load_scenario("sector", changes).scenario, keeps_history=True)
    world.step(world.clock.start_s)
    return world


def test_a_listed_flight_starts_at_its_time_and_ends_at_its_exit():
    world = world_of(EASTBOUND | {"start_s": 100})
    world.step(2000)
    truth, _, _ = world.take_history()
    assert truth["time_s"][0] == world.clock.start_s + 100
    assert len(truth) == pytest.approx(DIRECT_S, abs=1.01)
    assert abs(truth["y_m"]).max() < 1
    assert world.states[0]["extra_s"] == 0


def test_resume_leads_to_the_exit_and_the_detour_is_counted():
    world = world_of(EASTBOUND)
    world.step(120, [clearances.heading(0, 60)])
    world.step(2000, [clearances.resume(0)])
    truth, _, _ = world.take_history()
    assert truth["y_m"].max() > 5 * NM
    assert math.hypot(truth["x_m"][-1] - 40 * NM, truth["y_m"][-1]) < 300
    assert world.states[0]["extra_s"] == pytest.approx(len(truth) - DIRECT_S, abs=1.5)
    assert world.states[0]["extra_m"] == pytest.approx(world.states[0]["extra_s"] * 450 * KT, 0.01)


def test_a_flight_left_on_a_heading_ends_abeam_its_exit_and_owes_the_way_there():
    world = world_of(EASTBOUND)
    world.step(2000, [clearances.heading(0, 80)])
    truth, _, _ = world.take_history()
    assert truth["x_m"][-1] == pytest.approx(40 * NM, abs=300)
    owed_s = len(truth) + truth["y_m"][-1] / (450 * KT) - DIRECT_S
    assert world.states[0]["extra_s"] == pytest.approx(owed_s, abs=2)


def test_slowing_down_costs_time_and_no_distance():
    world = world_of(EASTBOUND)
    world.step(2000, [clearances.speed(0, 250 * KT)])
    truth, _, _ = world.take_history()
    assert len(truth) > DIRECT_S + 30
    assert world.states[0]["extra_s"] == pytest.approx(len(truth) - DIRECT_S, abs=1.5)
    assert abs(world.states[0]["extra_m"]) < 1


def test_a_manoeuvring_flight_returns_toward_its_exit_and_then_makes_its_own_turn():
    own = EASTBOUND | {"exit_east_nm": None, "exit_north_nm": None, "track_deg": 90}
    changes = {"free_flight.manoeuvres": {"leg_min": [30, 30]}, "free_flight.side_nm": 1000}
    left_alone = world_of(own, **changes)
    left_alone.step(1)
    turn_s = int(left_alone.states[0]["manoeuvre_s"] - left_alone.time_s)
    assert turn_s > 300
    left_alone.step(turn_s + 120)

    world = world_of(own, **changes)
    world.step(61, [clearances.heading(0, 50)])
    world.step(turn_s - 70, [clearances.resume(0)])
    aircraft = world.states[0]
    to_exit = (aircraft["exit_x_m"] - aircraft["x_m"], aircraft["exit_y_m"] - aircraft["y_m"])
    assert aircraft["north"] == pytest.approx(to_exit[1] / math.hypot(*to_exit), abs=1e-3)
    assert aircraft["north"] < 0
    world.step(130)
    assert aircraft["north"] == pytest.approx(left_alone.states[0]["north"], abs=1e-3)


def test_crossings_run_from_edge_to_edge_and_enter_clear_of_each_other():
    world = World(load_scenario("sector", {"demand.scale": 2}).scenario, keeps_history=True)
    starts = world.demand.free_starts
    assert len(starts) == 228
    for prefix in ("", "exit_"):
        assert np.hypot(starts[f"{prefix}x_m"], starts[f"{prefix}y_m"]) == pytest.approx(56.42 * NM)
    world.step(world.clock.start_s + 3600)
    truth, _, _ = world.take_history()
    for start in starts[starts["start_s"] < world.time_s - 120][::5]:
        for after_s, least_nm in ((0, 9.9), (60, 5.9), (119, 5.9)):
            now = truth[truth["time_s"] == start["start_s"] + after_s]
            own = now[now["flight"] == start["flight"]]
            earlier = now[now["flight"] < start["flight"]]
            apart_m = np.hypot(earlier["x_m"] - own["x_m"], earlier["y_m"] - own["y_m"])
            assert (apart_m > least_nm * NM).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"exit_north_nm": None}, "give both"),
        ({"exit_north_nm": None, "exit_east_nm": None}, "give track_deg"),
        ({"exit_east_nm": -40}, "at least 1 NM"),
    ],
)
def test_a_flight_that_is_bound_nowhere_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        world_of(EASTBOUND | changes)
