"""Policies as controllers, their files, and the examples that make them."""

import runpy
from itertools import pairwise

import gymnasium
import numpy as np
import pytest

from atmsim import InputError
from atmsim.env import SavedPolicy, save_policy
from conftest import ROOT


def random_layers(*sizes):
    generator = np.random.default_rng(1)
    return [
        (generator.normal(size=(outputs, inputs)) / inputs**0.5, generator.normal(size=outputs) / 9)
        for inputs, outputs in pairwise(sizes)
    ]


@pytest.mark.parametrize("overrides", [{}, {"sensors.preset": "radar", "fleet.reaction_s": 8}])
def test_a_saved_policy_flies_as_a_controller_as_it_did_as_an_agent(fly, overrides):
    env = gymnasium.make(
        "atmsim/Sector-v0", step_s=10, neighbours=2, widest_turn_deg=30, overrides=overrides
    )
    layers = random_layers(*env.observation_space.shape, 8, 2)
    save_policy("policy.npz", layers, env.unwrapped.settings)
    policy = SavedPolicy("policy.npz")
    observation, _ = env.reset(seed=8)
    is_over = False
    while not is_over:
        observation, _, terminated, truncated, _ = env.step(policy.act(observation))
        is_over = terminated or truncated
    episode = env.unwrapped.write_dataset(report=False)
    run = fly(
        env.unwrapped.write_scenario("episode.yaml"),
        controllers="atmsim.env:SavedPolicy",
        params={"SavedPolicy.file": "policy.npz"},
    )
    assert len(episode.table("clearances")) > 5
    assert run.table("clearances").equals(episode.table("clearances"))
    assert not any(run.controllers[0]["rejected"].values())


def test_a_saved_policy_steers_every_flight_of_a_scenario(command):
    env = gymnasium.make("atmsim/Sector-v0")
    save_policy("policy", random_layers(*env.observation_space.shape, 2), env.unwrapped.settings)
    options = ["--controller", "atmsim.env:SavedPolicy", "--param", "SavedPolicy.file=policy"]
    done = command("run", "sector", "--duration", "5min", "--predictor", "none", *options)
    assert done.exit_code == 0
    assert "SavedPolicy" in done.output


class Explosive:
    def __reduce__(self):
        return (pytest.fail, ("a pickle was loaded",))


def test_bad_files_and_networks(tmp_path):
    env = gymnasium.make("atmsim/Sector-v0")
    (size,) = env.observation_space.shape
    np.savez("pickle.npz", header=np.array([Explosive()], object))
    np.save("array.npy", np.zeros(3))
    (tmp_path / "empty.npz").touch()
    for file in ("pickle.npz", "array.npy", "empty.npz"):
        with pytest.raises(InputError, match=f"{file}: is no file from"):
            SavedPolicy(file)
    with pytest.raises(InputError, match=r"missing\.npz: No such file"):
        SavedPolicy("missing.npz")
    for layers, message in (
        (random_layers(size + 1, 2), f"takes {size} inputs"),
        (random_layers(size, 3), "not 3 values"),
        ([(np.full((2, size), np.nan), np.zeros(2))], "not finite"),
    ):
        with pytest.raises(InputError, match=message):
            save_policy("policy.npz", layers, env.unwrapped.settings)


def test_the_scripted_approach_wins_where_flying_straight_does_not():
    example = runpy.run_path(ROOT / "examples/scripted_approach.py")
    assert example["share_won"](example["into_a_gap"], range(20)) >= 0.9
    assert example["share_won"](lambda observation: [0, 0], range(20)) <= 0.3


@pytest.mark.filterwarnings("error::UserWarning")
def test_stable_baselines_makes_the_environment_by_its_name():
    helpers = pytest.importorskip("stable_baselines3.common.env_util")
    assert len(helpers.make_vec_env("atmsim/Sector-v0", 2, seed=1).reset()) == 2


def test_the_ppo_example_saves_the_network_that_it_trained(capsys):
    pytest.importorskip("stable_baselines3")
    example = runpy.run_path(ROOT / "examples/train_ppo.py")
    model = example["train"](1, "policy.npz")
    observations, _ = gymnasium.make_vec("atmsim/Sector-v0", 8).reset(seed=1)
    expected, _ = model.predict(observations, deterministic=True)
    np.testing.assert_allclose(SavedPolicy("policy.npz").act(observations), expected, atol=1e-5)
    example["main"](["--steps", "1", "--episodes", "4"])
    assert "4 exits in 4 episodes" in capsys.readouterr().out
