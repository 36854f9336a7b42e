"""Land in atmsim/Approach-v0 by a simple rule: lose time until a gap in the stream is in reach.

python examples/scripted_approach.py
"""

import gymnasium
import numpy as np

import atmsim.env
from atmsim.env.observations import TIME_UNIT_S

MARGIN_S = 110  # Between the agent and any other flight, at the gate.
LEEWAY_S = 10
INTERCEPT_DEG = 50


def into_a_gap(observation):
    """A turn and a speed, from the observation alone."""
    _, neighbours = atmsim.env.name_features(observation)
    if not neighbours:
        return np.zeros(2)
    # How much later than the agent each flight of the stream passes the gate.
    others_s = [each["goal_gap"] * TIME_UNIT_S for each in neighbours]
    delays_s = [0, *(other_s + MARGIN_S + LEEWAY_S for other_s in others_s)]
    delay_s = min(
        delay_s
        for delay_s in delays_s
        if delay_s >= 0 and all(abs(other_s - delay_s) >= MARGIN_S for other_s in others_s)
    )
    # Lose time by flying across the direct course, to the side that makes for a good intercept.
    stream = neighbours[0]
    intercept_deg = np.degrees(np.arctan2(stream["right_speed"], stream["ahead_speed"]))
    side = np.sign(intercept_deg) * np.sign(INTERCEPT_DEG - abs(intercept_deg))
    turn = side * min(delay_s / 120, 1)
    return np.array([turn, -0.75])  # The stream's speed.


def share_won(policy, seeds):
    """The share of episodes that end in a landing, with no loss of separation."""
    env = gymnasium.make("atmsim/Approach-v0")
    won = 0
    for seed in seeds:
        observation, info = env.reset(seed=seed)
        is_over = False
        while not is_over:
            observation, _, terminated, truncated, info = env.step(policy(observation))
            is_over = terminated or truncated
        won += info["is_success"]
    return won / len(seeds)


if __name__ == "__main__":
    seeds = range(1000, 1200)
    print(f"Straight to the gate: {share_won(lambda observation: [0, 0], seeds):.1%} won")
    print(f"Into a gap: {share_won(into_a_gap, seeds):.1%} won")
