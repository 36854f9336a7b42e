"""Steps a CPU second of the environments, beside bluesky-gym's SectorCR, under random actions."""

import gymnasium

import atmsim.env  # noqa: F401
from peers import peer_result
from random_steps import time_steps

BUDGET_S = 5
ROUNDS = 3


def measure():
    """One round of each, by name."""
    results = {"bluesky-gym SectorCR": peer_result("bluesky-gym", "peer_gym.py", BUDGET_S)}
    for name in ("Sector-v0", "Approach-v0"):
        results[name] = time_steps(gymnasium.make(f"atmsim/{name}"), BUDGET_S / 2)
        results[f"64 of {name}"] = time_steps(
            gymnasium.make_vec(f"atmsim/{name}", 64), BUDGET_S / 2
        )
    return results


if __name__ == "__main__":
    rounds = [measure() for _ in range(ROUNDS)]
    peer_rate = None
    for name in rounds[0]:
        steps, episodes, cpu_s = (
            sum(each[name][key] for each in rounds) for key in ("steps", "episodes", "cpu_s")
        )
        rate = steps / cpu_s
        peer_rate = peer_rate or rate
        print(
            f"{name:22} {rate:9,.0f} steps a CPU second, {rate / peer_rate:4.0f} times; "
            f"{steps / episodes:.0f} steps an episode"
        )
