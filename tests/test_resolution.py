"""The built-in en-route controllers, on encounters whose answers are known."""

import math
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import atmsim
import resolution
from atmsim.api import FLIGHT_STATE, calibrated_airspeed_mps, true_airspeed_mps
from atmsim.errors import InputError
from atmsim.units import FT, KT, NM
from atmsim_predictors.enroute import airspeeds
from atmsim_predictors.enroute.mvp import ModifiedVoltagePotential
from atmsim_predictors.enroute.planner import Planner
from resolution_lists import read_list, write_list
from scripted_control import CROSSING_AIRWAYS, TWO_PAIRS, listed, score, straight

EASTBOUND = straight("A", (-50, 0), (50, 0))
WESTBOUND = straight("B", (50, 0), (-50, 0))
ENCOUNTERS = {
    "head-on": listed(EASTBOUND, WESTBOUND),
    "crossing": listed(EASTBOUND, straight("B", (0, -50), (0, 50))),
    "overtaking": listed(EASTBOUND, straight("B", (-41, 0), (25, 0), true_speed_kt=380)),
}
BOTH = [Planner, ModifiedVoltagePotential]


def least_distance_nm(result):
    """Between any two flights, whatever their levels."""
    truth = result.truth
    x_m, y_m = atmsim.geometry.LocalFrame(0, 0).to_local(truth["latitude"], truth["longitude"])
    places = truth.select("timestamp", "flight_id", x=pl.Series(x_m), y=pl.Series(y_m))
    pairs = places.join(places, on="timestamp").filter(
        pl.col("flight_id") < pl.col("flight_id_right")
    )
    return np.hypot(pairs["x"] - pairs["x_right"], pairs["y"] - pairs["y_right"]).min() / NM


def kinds(result):
    return result.table("clearances")["kind"].to_list()


@pytest.mark.parametrize("controller", BOTH)
@pytest.mark.parametrize("encounter", ENCOUNTERS)
def test_a_conflict_is_solved_with_little_to_spare(fly, encounter, controller):
    assert least_distance_nm(fly("sector", ENCOUNTERS[encounter])) < 0.5
    result = fly("sector", ENCOUNTERS[encounter], controllers=controller)
    assert 5 < least_distance_nm(result) < (5.5 if controller is Planner else 7.5)
    assert score(result, "extra_distance_share") < 0.03
    assert not any(result.controllers[0]["rejected"].values())


@pytest.mark.parametrize("controller", BOTH)
@pytest.mark.parametrize("scenario", ["sector", "sector-noisy"])
def test_no_clearance_is_given_without_a_conflict(fly, scenario, controller):
    beside = straight("B", (50, 7), (-50, 7))
    above = straight("C", (50, 0), (-50, 0), level_ft=34_000)
    result = fly(scenario, listed(EASTBOUND, beside, above), controllers=controller)
    assert score(result, "clearances_per_flight") == 0


def test_mvp_shares_a_head_on_conflict_and_starts_at_its_look_ahead(fly):
    result = fly("sector", ENCOUNTERS["head-on"], controllers=ModifiedVoltagePotential())
    headings = result.table("clearances").filter(kind="heading").head(2)
    # They enter the zone of 5.25 NM after 379 s. Each would move 5.51 NM in the 171 s to go.
    waited = headings["timestamp"][0] - result.truth["timestamp"].min()
    assert 379 - 150 <= waited.total_seconds() <= 379 - 150 + 4
    turn_deg = math.degrees(math.atan(5.51 / (450 * 171 / 3600)))
    assert headings["heading_deg"].to_list() == pytest.approx(
        [90 + turn_deg, 270 + turn_deg], abs=1
    )


def test_the_planner_solves_a_head_on_conflict_with_one_short_dogleg_each(fly):
    result = fly("sector", ENCOUNTERS["head-on"], controllers=Planner(make_up_time=False))
    assert sorted(kinds(result)) == ["heading", "heading", "resume", "resume"]
    evenly_shared_m = 2 * (math.hypot(50, 2.5) - 50) * NM
    by_one_alone_m = (math.hypot(50, 5.5) - 50) * NM
    assert evenly_shared_m < score(result, "extra_distance_m") < by_one_alone_m


def test_the_planner_makes_up_the_time_of_a_detour_and_no_more(fly):
    short = listed(straight("A", (-20, 0), (60, 0)), straight("B", (20, 0), (-60, 0)))
    late = fly("sector", short, controllers=Planner(make_up_time=False))
    on_time = fly("sector", short, controllers=Planner())
    assert score(late, "extra_time_s") > 1.5
    assert abs(score(on_time, "extra_time_s")) < 0.7


def test_the_planners_margin_follows_the_uncertainty(fly):
    crossing = ENCOUNTERS["crossing"]
    poor = crossing | {"sensors.across_sd_m": 600, "sensors.along_sd_m": 600}
    poor |= {"motion.wind_error_sd_mps": 3}
    exact_nm = least_distance_nm(fly("sector", crossing, controllers=Planner))
    poor_nm = least_distance_nm(fly("sector-noisy", poor, controllers=Planner))
    assert 5 < exact_nm < 5.3
    assert poor_nm > exact_nm + 0.2


@pytest.mark.parametrize(
    "hardship",
    [
        {"fleet.reaction_s": 20},
        {"weather.winds_aloft": [{"height_m": 10_000, "from_deg": 200, "speed_mps": 50}]},
        {"sensors.reports_velocity": False},
        {"sensors.position_outlier_share": 0.03, "sensors.dropout_share": 0.3},
    ],
    ids=["slow crews", "wind", "no velocities", "gaps and outliers"],
)
def test_the_planner_keeps_pairs_apart_in_harder_conditions(fly, hardship):
    result = fly("sector-noisy", TWO_PAIRS | hardship, controllers=Planner)
    assert score(result, "separation_losses") == 0
    assert score(result, "clearances_per_flight") <= 6


@pytest.mark.parametrize("controller", BOTH)
def test_one_flight_avoids_another_that_takes_no_clearances(fly, controller):
    result = fly(
        "sector", listed(EASTBOUND, WESTBOUND | {"controlled": False}), controllers=controller
    )
    assert score(result, "separation_losses") == 0
    assert set(result.table("clearances")["flight_id"]) == {"R0F000000"}


def test_the_planner_changes_level_where_a_turn_is_worse_and_comes_back(fly):
    wall = [straight(f"W{y}", (25, y), (-50, y), controlled=False) for y in range(-24, 25, 6)]
    traffic = listed(straight("A", (-15, 0), (50, 0)), *wall)
    traffic["free_flight.levels_ft"] = [32_000, 34_000]
    result = fly("sector", traffic, controllers=Planner)
    assert score(result, "separation_losses") == 0
    levels_m = result.table("clearances").filter(kind="level")["level_m"]
    assert len(levels_m) == 2
    assert "heading" not in kinds(result)
    assert abs(levels_m[0] - levels_m[1]) == pytest.approx(1000 * FT, abs=1)
    assert levels_m[1] == pytest.approx(33_000 * FT, abs=1)
    assert "level" not in kinds(fly("sector", traffic, controllers=Planner(levels=False)))


class Silent:
    task = "conflict"
    stateless = True
    probability = 0.0

    def predict(self, questions):
        return np.full(len(questions), self.probability)


class Alarmist(Silent):
    probability = 1.0


def test_with_a_detector_the_planner_acts_on_its_alerts_and_no_others(fly):
    def flown(traffic, detector):
        return fly("sector", traffic, controllers=Planner(detector=detector))

    head_on = ENCOUNTERS["head-on"]
    assert score(flown(head_on, f"{__file__}:Silent"), "clearances_per_flight") == 0
    assert score(flown(head_on, "conflict.cpa"), "separation_losses") == 0
    passing = listed(EASTBOUND, straight("B", (50, 7), (-50, 7)))
    assert score(flown(passing, "conflict.cpa"), "clearances_per_flight") == 0
    assert least_distance_nm(flown(passing, f"{__file__}:Alarmist")) > 8


def test_overflights_are_separated_and_all_reach_their_last_fix(fly):
    airways = CROSSING_AIRWAYS | {"duration_h": 3}
    result = fly(airways, controllers=Planner)
    assert score(result, "separation_losses") == 0
    assert 0 < score(result, "clearances_per_flight") < 5
    seconds = result.truth.group_by("flight_id").len()["len"]
    assert seconds.max() < 1.25 * seconds.median()


def test_overflights_rejoin_a_bent_airway_without_circling_a_fix(fly):
    bent = {
        "airspace.fixes.K": {"latitude_deg": 44.7, "longitude_deg": 10.6},
        "airspace.routes.east.fixes": ["W", "K", "E"],
        "airspace.routes.north.fixes": ["S", "K", "N"],
        "weather.winds_aloft": [{"height_m": 10_000, "from_deg": 270, "speed_mps": 35}],
    }
    result = fly(CROSSING_AIRWAYS | {"duration_h": 2}, bent, controllers=Planner)
    assert "direct" in kinds(result)
    assert score(result, "separation_losses") == 0
    assert abs(score(result, "extra_distance_share")) < 0.01


def flown_list(case, reports, controller):
    write_list(case, 2, "list.csv")
    flights = read_list("list.csv")
    return resolution.our_result(flights, resolution.scenario_of(flights, reports), controller)


def test_the_benchmark_counts_every_pair_of_a_circle_when_nobody_acts():
    idle = SimpleNamespace(period_s=60, clearances=lambda situation: [])
    result = flown_list("circle8", "exact", idle)
    assert (result["losses"], result["unfinished"]) == (8 * 7 // 2, 0)
    assert result["extra_time_pct"] == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("reports", ["exact", "noisy"])
def test_the_planner_solves_a_circle(reports):
    result = flown_list("circle8", reports, Planner())
    assert (result["losses"], result["unfinished"]) == (0, 0)
    assert result["extra_path_pct"] < 1.5


def test_the_planner_needs_few_clearances_in_a_sector_and_less_detour_than_mvp():
    planner = flown_list("sector25", "exact", Planner())
    baseline = flown_list("sector25", "exact", ModifiedVoltagePotential())
    assert planner["losses"] <= baseline["losses"] <= 3
    assert planner["clearances"] <= 5
    assert planner["extra_path_pct"] < 0.75 * baseline["extra_path_pct"]


@pytest.mark.parametrize("name", ["enroute.planner", "enroute.mvp"])
def test_both_keep_the_contract(command, name):
    assert command("check", name).exit_code == 0


def test_the_table_of_airspeeds_agrees_with_the_api():
    (state,) = np.zeros(1, FLIGHT_STATE)
    state["highest_cas_mps"] = 200
    state["planned_cas_mps"] = 150
    for altitude_m in (0, 4321, 10_058, 12_500):
        state["z_m"] = altitude_m
        true_mps = true_airspeed_mps(133.0, altitude_m)
        assert airspeeds.true_mps(133.0, state) == pytest.approx(true_mps, abs=0.05)
        calibrated_mps = calibrated_airspeed_mps(360 * KT, altitude_m)
        assert airspeeds.allowed_cas_mps(360 * KT, state) == pytest.approx(calibrated_mps, abs=0.05)
    assert airspeeds.allowed_cas_mps(900.0, state) == 200


def test_mvp_says_that_it_needs_velocities(fly):
    blind = TWO_PAIRS | {"sensors.reports_velocity": False}
    result = fly("sector", blind, controllers=ModifiedVoltagePotential)
    assert "reports velocities" in str(result.controllers[0]["errors"])


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="threshold has no effect without a detector"):
        Planner(threshold=0.2)
    with pytest.raises(InputError, match="lookahead_s should be"):
        Planner(lookahead_s=5)
    with pytest.raises(InputError, match="did you mean 'margin'"):
        ModifiedVoltagePotential(margn=1.2)
