"""The PettingZoo environment, in which each aircraft has an agent."""

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from atmsim import InputError
from atmsim.env import parallel_env

SHORT = {"duration_h": 0.1}


def play(env, seed, action=lambda env, agent: [0, 0]):
    """Each agent's last info."""
    env.reset(seed=seed)
    last_infos = {}
    while env.agents:
        last_infos |= env.step({agent: action(env, agent) for agent in env.agents})[4]
    return last_infos


def at_random(env, agent):
    return env.action_space(agent).sample()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", ["sector", "freeflight", "six-aircraft"])
def test_pettingzoos_checkers(scenario):
    parallel_api_test(parallel_env(scenario, overrides=SHORT), 400)
    parallel_seed_test(lambda: parallel_env(scenario, overrides=SHORT), 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", ["eastflow", "airports"])
def test_pettingzoos_checker_at_an_airport(scenario):
    parallel_api_test(parallel_env(scenario, overrides={"duration_h": 1}), 200)


@pytest.mark.parametrize(("scenario", "hours"), [("sector", 0.2), ("eastflow", 0.6)])
def test_agents_that_do_nothing_leave_the_run_as_it_is(fly, scenario, hours):
    env = parallel_env(scenario, overrides={"duration_h": hours})
    infos = play(env, 5)
    run = fly(scenario, {"duration_h": hours}, seed=5)
    assert sorted(infos) == env.possible_agents == run.flights["flight_id"].to_list()
    assert all(info["reward_terms"]["goal"] == 1 for info in infos.values())
    assert sum(info["losses"] for info in infos.values()) == 2 * len(run.table("separation"))
    assert env.write_dataset(report=False).table("truth").equals(run.table("truth"))


def test_the_dataset_of_an_episode_that_is_cut_short():
    env = parallel_env("sector", time_limit_s=900)
    infos = play(env, 2, at_random)
    result = env.write_dataset("episode")
    assert sum(info["losses"] for info in infos.values()) == 2 * len(result.table("separation")) > 0
    assert len(infos) <= len(result.flights) <= len(infos) + 1 < len(env.possible_agents)
    assert (result.folder / "report.html").exists()


def test_an_agent_steers_an_arrival():
    env = parallel_env("eastflow", overrides={"duration_h": 0.6}, time_limit_s=1800)
    play(env, 5, lambda env, agent: [0.5, 0])
    turned = env.write_dataset(report=False)
    play(env, 5)
    straight = env.write_dataset(report=False)
    arrival = straight.flights.filter(kind="arrival")["flight_id"][0]
    places = [each.table("truth").filter(flight_id=arrival)[90] for each in (turned, straight)]
    apart_deg = sum(abs(places[0][axis] - places[1][axis]) for axis in ("latitude", "longitude"))
    assert apart_deg.item() > 0.01


def test_bad_input():
    with pytest.raises(InputError, match="no flights to steer"):
        parallel_env("encounters-straight")
    with pytest.raises(InputError, match="did you mean 'sector'"):
        parallel_env("sectr")
    with pytest.raises(InputError, match="unknown key 'aircraft'"):
        parallel_env("sector", aircraft=3)
    with pytest.raises(InputError, match="controllers has no effect"):
        parallel_env("sector", overrides={"controllers": []})
    env = parallel_env("six-aircraft")
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step({})
    env.reset()
    good = {agent: [0, 0] for agent in env.agents}
    for actions, message in (
        (good | {"ghost": [0, 0]}, "'ghost' is not one of"),
        ({}, "was given no action"),
        (good | {"R0F000002": [np.inf, 0]}, "R0F000002 should be finite"),
        (np.zeros((6, 2)), "dictionary"),
    ):
        with pytest.raises(InputError, match=message):
            env.step(actions)
