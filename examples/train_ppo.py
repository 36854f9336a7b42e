"""Train PPO on atmsim/Sector-v0, save it as a controller, and try it on seeds that it has not seen.

pip install 'atmsim[rl]' stable-baselines3
python examples/train_ppo.py --out policy.npz
"""

import argparse
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import atmsim.env

ENVIRONMENT = "atmsim/Sector-v0"
FIRST_TEST_SEED = 1_000_000  # Training begins with the seeds 0 to 63, and then has 63-bit ones.


class ForBaselines(VecEnv):
    """Gymnasium's vector environment behind stable-baselines3's own, older interface."""

    def __init__(self, count):
        self.envs = gymnasium.make_vec(ENVIRONMENT, count, autoreset_mode="SameStep")
        super().__init__(count, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        observations, _ = self.envs.reset(seed=self._seeds[0])
        return observations

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, truncated, info = self.envs.step(self.actions)
        is_over = terminated | truncated
        infos = [{} for _ in range(self.num_envs)]
        for index in np.flatnonzero(is_over):
            infos[index]["terminal_observation"] = info["final_obs"][index]
            infos[index]["TimeLimit.truncated"] = truncated[index]
        return observations, rewards, is_over, infos

    def close(self):
        self.envs.close()

    def get_attr(self, name, indices=None):
        return [getattr(self.envs, name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def set_attr(self, name, value, indices=None):
        raise NotImplementedError

    def env_method(self, name, *arguments, indices=None, **options):
        raise NotImplementedError


def train(steps, out, seed=0):
    """Train for so many steps, and write the network that chooses the actions to `out`."""
    torch.set_num_threads(1)  # More threads only slow so small a network down.
    envs = ForBaselines(64)
    model = PPO(
        "MlpPolicy",
        VecNormalize(envs, norm_obs=False),
        learning_rate=lambda share_left: 2e-3 * max(share_left, 0),
        n_steps=128,
        batch_size=1024,
        n_epochs=4,
        policy_kwargs={"net_arch": [64, 64], "log_std_init": -0.5},
        seed=seed,
        device="cpu",
    )
    model.learn(steps)
    modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    linear = [module for module in modules if isinstance(module, torch.nn.Linear)]
    layers = [(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in linear]
    atmsim.env.save_policy(out, layers, envs.envs.settings)
    return model


def evaluate(act, episodes, first_seed=FIRST_TEST_SEED):
    """The losses of separation in an episode of each seed, and how many reached the exit."""
    envs = gymnasium.make_vec(ENVIRONMENT, episodes)
    observations, _ = envs.reset(seed=first_seed)
    is_flying = np.ones(episodes, bool)
    losses = 0
    exits = 0
    while is_flying.any():
        observations, _, terminated, truncated, info = envs.step(act(observations))
        has_just_ended = is_flying & (terminated | truncated)
        losses += info["losses"][has_just_ended].sum()
        exits += np.count_nonzero(info["reward_terms"]["goal"][has_just_ended])
        is_flying &= ~has_just_ended
    return losses, exits


def straight(observations):
    """No turn, and no change of speed."""
    return np.zeros((len(observations), 2))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", default="policy.npz")
    parser.add_argument("--steps", type=int, default=4_000_000)
    parser.add_argument("--episodes", type=int, default=1000, help="of the test")
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    options = parser.parse_args(arguments)
    started_s = time.process_time()
    train(options.steps, options.out, options.seed)
    print(f"Trained for {time.process_time() - started_s:.0f} CPU seconds, and wrote {options.out}")
    for name, act in (("Straight", straight), ("PPO", atmsim.env.SavedPolicy(options.out).act)):
        losses, exits = evaluate(act, options.episodes)
        print(f"{name}: {losses} losses and {exits} exits in {options.episodes} episodes")


if __name__ == "__main__":
    main()
