"""Time a Gymnasium environment under random actions. It runs in the peer's environment too."""

import time

import numpy as np


def time_steps(env, budget_s):
    """The steps that were made, and their CPU seconds with resets. Drawing actions is not timed."""
    is_vector = hasattr(env, "num_envs")
    env.action_space.seed(1)
    actions = [env.action_space.sample() for _ in range(1000)]
    env.reset(seed=1)
    env.step(actions[0])
    calls = 0
    episodes = 0
    started_s = time.process_time()
    env.reset()
    while time.process_time() - started_s < budget_s:
        _, _, terminated, truncated, _ = env.step(actions[calls % len(actions)])
        calls += 1
        if is_vector:  # It resets by itself.
            episodes += int(np.count_nonzero(terminated | truncated))
        elif terminated or truncated:
            episodes += 1
            env.reset()
    cpu_s = time.process_time() - started_s
    # A vector environment spends one call of each episode on its reset, and that is no step.
    steps = calls * env.num_envs - episodes if is_vector else calls
    return {"steps": steps, "episodes": episodes, "cpu_s": cpu_s}
