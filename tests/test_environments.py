"""The single-agent environments, alone and as a vector."""

import copy

import gymnasium
import numpy as np
import polars as pl
import pytest
from gymnasium.utils.env_checker import check_env

import atmsim
import atmsim.env
from atmsim import InputError
from atmsim.env import name_features
from atmsim.env.observations import DISTANCE_UNIT_M
from atmsim.units import NM

SECTOR = "atmsim/Sector-v0"
APPROACH = "atmsim/Approach-v0"
AGENT = "R0F000000"
ROUGH = {
    "sensors.preset": "radar",
    "sensors.stale_position_share": 0.2,
    "sensors.position_outlier_share": 0.02,
    "weather.winds_aloft": [{"height_m": 900, "from_deg": 200, "speed_mps": 9, "sd_mps": 4}],
    "weather.wind_area_sd_mps": 2,
    "motion.wind_error_sd_mps": 2,
    "fleet.reaction_s": 12,
    "fleet.technique_sd": 0.02,
    "fleet.type_shares": {"A320": 1, "B738": 1},
}


def weaving(step):
    return np.array([np.sin(step / 9), np.cos(step / 14)]) / 2


def play(env, seed, action_at=lambda step: [0, 0]):
    """What each step of one episode returned."""
    env.reset(seed=seed)
    steps = [env.step(action_at(0))]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action_at(len(steps))))
    return steps


def total(steps, term):
    return sum(info["reward_terms"][term] for *_, info in steps)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [SECTOR, APPROACH])
def test_gymnasiums_checker(name):
    check_env(gymnasium.make(name).unwrapped)


def test_a_sector_has_fourteen_aircraft_throughout_and_steps_of_five_seconds():
    env = gymnasium.make(SECTOR, rewards={"time": 1})
    steps = play(env, 3)
    assert {info["reward_terms"]["time"] for *_, info in steps[:-1]} == {5}
    seconds = env.unwrapped.write_dataset(report=False).table("truth")["flight_id"].value_counts()
    assert len(seconds) == 14
    assert seconds["count"].min() == 5 + total(steps, "time")


@pytest.mark.parametrize("overrides", [{}, ROUGH | {"sensors.reports_velocity": False}])
@pytest.mark.parametrize("name", [SECTOR, APPROACH])
def test_an_episode_depends_on_its_seed_alone(name, overrides):
    used = gymnasium.make(name, overrides=overrides)
    other = [step[0] for step in play(used, 4, weaving)]
    first = [step[0] for step in play(used, 5, weaving)]
    again = [step[0] for step in play(gymnasium.make(name, overrides=overrides), 5, weaving)]
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[0], other[0])
    assert all(observation in used.observation_space for observation in first)


@pytest.mark.parametrize("name", [SECTOR, APPROACH])
def test_a_copy_goes_on_by_itself(name):
    env = gymnasium.make(name)
    env.reset(seed=1)
    twin = copy.deepcopy(env)
    own = [env.step(weaving(step))[0] for step in range(30)]
    np.testing.assert_array_equal([twin.step(weaving(step))[0] for step in range(30)], own)


@pytest.mark.parametrize("name", [SECTOR, APPROACH])
@pytest.mark.parametrize(
    "options", [{"aircraft": 1, "neighbours": 0, "step_s": 60}, {"aircraft": 30, "step_s": 1}]
)
def test_the_ends_of_the_options(name, options):
    env = gymnasium.make(name, overrides={"fleet.reaction_s": 20}, **options)
    *_, last = play(env, 1)
    assert last[2]
    assert last[4]["is_success"] or options["aircraft"] > 1
    steps = play(env, 1, lambda step: [(-1) ** step, (-1) ** step])
    assert all(step[0] in env.observation_space for step in steps)
    assert len(env.unwrapped.write_dataset(report=False).flights) == options["aircraft"]


def test_the_picture_has_the_agent_in_its_middle():
    env = gymnasium.make(SECTOR, render_mode="rgb_array")
    env.reset(seed=1)
    pixels = env.render()
    assert pixels[240, 240].tolist() == [255, 200, 60]
    assert len(np.unique(pixels.reshape(-1, 3), axis=0)) >= 3


def test_the_seed_in_info_repeats_an_episode_that_was_given_none():
    env = gymnasium.make(SECTOR)
    observation, info = env.reset()
    assert not np.array_equal(env.reset()[0], observation)
    np.testing.assert_array_equal(env.reset(seed=info["seed"])[0], observation)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("name", "overrides"), [(SECTOR, {}), (SECTOR, ROUGH), (APPROACH, ROUGH)])
def test_a_vector_gives_what_single_environments_do(name, overrides, mode):
    stacked = gymnasium.make_vec(name, 3, overrides=overrides, autoreset_mode=mode)
    singles = gymnasium.make_vec(name, 3, "sync", {"autoreset_mode": mode}, overrides=overrides)
    assert not isinstance(stacked, gymnasium.vector.SyncVectorEnv)
    np.testing.assert_array_equal(stacked.reset(seed=7)[0], singles.reset(seed=7)[0])
    endings = 0
    for step in range(400):
        actions = np.array([weaving(step), -weaving(step), [0, 0]])
        *got, info = stacked.step(actions)
        *expected, expected_info = singles.step(actions)
        for values, expected_values in zip(got, expected, strict=True):
            np.testing.assert_allclose(values, expected_values, rtol=1e-12)
        for index in np.flatnonzero(got[2] | got[3]):
            endings += 1
            last = expected_info.get("final_info", expected_info)
            assert info["losses"][index] == last["losses"][index]
            if mode == "SameStep":
                assert (info["final_obs"][index] == expected_info["final_obs"][index]).all()
    assert endings >= 4


def test_a_vector_resets_only_those_of_a_mask():
    envs = gymnasium.make_vec(SECTOR, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=1)
    before, _, _, truncated, _ = envs.step(np.zeros((2, 2)))
    assert truncated.all()
    after, _ = envs.reset(seed=[9, None], options={"reset_mask": np.array([True, False])})
    np.testing.assert_array_equal(after, [gymnasium.make(SECTOR).reset(seed=9)[0], before[1]])
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(np.zeros((2, 2)))


def test_actions_turn_and_slow_the_aircraft():
    env = gymnasium.make(SECTOR, aircraft=1)
    start, _ = name_features(env.reset(seed=1)[0])
    assert start["goal_distance"] * DISTANCE_UNIT_M == pytest.approx(79.4 * NM, abs=0.1 * NM)
    for _ in range(20):
        observation, *_ = env.step([0.5, -1])
    own, neighbours = name_features(observation)
    assert np.degrees(np.arcsin(own["drift_sine"])) == pytest.approx(30, abs=5)
    assert own["cleared_turn"] == pytest.approx(0.5, abs=0.06)
    assert own["cleared_speed"] == pytest.approx(-1)
    assert 0.85 < own["ground_speed"] / start["ground_speed"] < 0.89
    assert neighbours == []


def test_an_aircraft_that_keeps_turning_away_misses_its_exit():
    steps = play(gymnasium.make(SECTOR, aircraft=1), 1, lambda step: [1, 0])
    assert (total(steps, "goal"), total(steps, "miss")) == (0, -10)
    assert not steps[-1][4]["is_success"]


def test_the_first_neighbour_foretells_the_loss():
    env = gymnasium.make(SECTOR)
    foretold = 0
    for seed in range(10):
        steps = play(env, seed)
        losses = [index for index, step in enumerate(steps) if step[4]["reward_terms"]["loss"]]
        if losses:
            _, neighbours = name_features(steps[losses[0] - 12][0])
            assert neighbours[0]["closest_distance"] < 1
            assert 50 < neighbours[0]["closest_time"] * 300 <= 300
            foretold += 1
    assert foretold >= 5


def test_observations_come_from_reports_and_rewards_from_the_truth():
    exact = play(gymnasium.make(SECTOR), 2)
    noisy = play(gymnasium.make(SECTOR, overrides={"sensors.along_sd_m": 500}), 2)
    errors = [seen[0][0] - true[0][0] for seen, true in zip(noisy, exact, strict=True)]
    assert np.std(errors) * DISTANCE_UNIT_M == pytest.approx(500, rel=0.25)
    assert [step[1] for step in noisy] == [step[1] for step in exact]


def test_the_reward_is_the_sum_of_its_weighted_terms():
    usual = play(gymnasium.make(SECTOR), 2, weaving)
    changed = play(gymnasium.make(SECTOR, rewards={"detour": -0.3, "goal": 0}), 2, weaving)
    assert total(changed, "detour") == pytest.approx(3 * total(usual, "detour"))
    assert total(usual, "detour") < -0.2
    assert total(changed, "goal") == 0
    for _, reward, _, _, info in changed:
        assert reward == pytest.approx(sum(info["reward_terms"].values()))


@pytest.mark.parametrize(("name", "overrides"), [(SECTOR, {}), (SECTOR, ROUGH), (APPROACH, ROUGH)])
def test_the_dataset_is_the_episode(name, overrides):
    counting = {"intrusion": 1, "clearance": 1, "time": 1}
    env = gymnasium.make(name, overrides=overrides, rewards=counting)
    episodes = (play(env, seed, weaving) for seed in range(20))
    steps = next(each for each in episodes if each[-1][4]["losses"])
    result = env.unwrapped.write_dataset("episode")
    losses = result.table("separation").filter(flight_id=AGENT)
    assert len(losses) == steps[-1][4]["losses"] > 0
    seconds = (losses["end_time"] - losses["start_time"]).dt.total_seconds() + 1
    assert seconds.sum() == total(steps, "intrusion")
    assert len(result.table("truth").filter(flight_id=AGENT)) == 5 + total(steps, "time")
    assert (result.folder / "report.html").stat().st_size > 100_000
    scored = atmsim.run("episode", predictors="trajectory.constant-velocity", report=False)
    assert scored.records[0]["answered"] > 0
    with pytest.raises(InputError, match="overwrite"):
        env.unwrapped.write_dataset("episode")


def test_the_scenario_of_an_episode_flies_as_an_agent_that_does_nothing(fly):
    env = gymnasium.make(SECTOR)
    steps = play(env, 8)
    result = fly(env.unwrapped.write_scenario("episode.yaml"))
    losses = result.table("separation").filter(pl.col("flight_id") == AGENT)
    assert len(losses) == steps[-1][4]["losses"] > 0


def test_an_arrival_that_never_comes_to_the_gate_runs_out_of_time():
    steps = play(gymnasium.make(APPROACH, time_limit_s=600), 1, lambda step: [1, 0])
    assert (len(steps), steps[-1][2], steps[-1][3]) == (120, False, True)
    assert total(steps, "miss") == -10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aircraft": 0}, "aircraft: should be greater"),
        ({"neighbors": 3}, "did you mean 'neighbours'"),
        ({"step_s": 2.5}, "step_s"),
        ({"rewards": {"los": -1}}, "did you mean 'loss'"),
        ({"rewards": {"loss": float("nan")}}, "rewards.loss"),
        ({"time_limit_s": 300}, "a straight crossing alone"),
        ({"overrides": {"seed": 3}}, "seed is fixed"),
        ({"overrides": {"sensors.period": 3}}, "period_s"),
        ({"overrides": {"sensors.pressure_altitude": True}}, "must stay false"),
        ({"overrides": {"fleet.type_shares": {"A3200": 1}}}, "unknown aircraft type"),
        ({"overrides": {"free_flight.side_nm": 10, "separation.radar_km": 20}}, "too small"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(SECTOR, **options)


def test_bad_actions_and_calls():
    env = gymnasium.make(SECTOR).unwrapped
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.write_dataset()
    with pytest.raises(InputError, match="a seed is"):
        env.reset(seed=-1)
    with pytest.raises(InputError, match="takes no options"):
        env.reset(options={"aircraft": 3})
    env.reset(seed=1)
    for action, message in (([0, np.nan], "finite"), ([0], "shape"), ("left", "numbers")):
        with pytest.raises(InputError, match=message):
            env.step(action)
    play(env, 1)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 0])
    envs = gymnasium.make_vec(SECTOR, 2)
    envs.reset()
    with pytest.raises(InputError, match=r"shape \(2, 2\)"):
        envs.step([0, 0])
    with pytest.raises(InputError, match="num_envs"):
        gymnasium.make_vec(SECTOR, 0)
