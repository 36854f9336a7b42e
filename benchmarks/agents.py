"""Fly the episodes of Sector-v0 with a trained policy and with the built-in controllers.

    python benchmarks/agents.py policy.npz [--episodes 1000]

Each steers the same one aircraft as an ordinary controller, among the same traffic.
"""

import argparse

import numpy as np

from atmsim.control.hosting import HostedController
from atmsim.env.problem import AGENT
from atmsim.env.rewards import is_at_exit
from atmsim.env.sector import SectorProblem
from atmsim.evaluation.controllers import load_controller
from atmsim.simulation.traffic import Traffic
from atmsim.units import NM
from atmsim.world.kernels.records import ENDED
from atmsim.world.separation import SeparationMonitor

FIRST_TEST_SEED = 1_000_000  # As in examples/train_ppo.py.


def fly(problem, seed, plug_in):
    """The agent's losses, whether it reached its exit, extra time and distance, and clearances."""
    scenario = problem.scenario(seed).scenario
    hosts = [HostedController(plug_in.label, plug_in.make())] if plug_in else []
    traffic = Traffic(scenario, plug_ins=hosts)
    world = traffic.world
    traffic.run_until(world.clock.start_s + problem.settings.step_s + problem.settings.time_limit_s)
    traffic.close()
    assert not any(host.error for host in hosts)
    truth, clearances, _ = world.take_history()
    monitor = SeparationMonitor(scenario, len(world.flights))
    monitor.update(truth)
    own = world.states[AGENT]
    return (
        sum(loss.flight == AGENT for loss in monitor.losses()),
        own["stage"] == ENDED and is_at_exit(own),
        own["extra_s"],
        own["extra_m"] / NM,
        len(clearances),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("policy", help="a file from examples/train_ppo.py")
    parser.add_argument("--episodes", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=FIRST_TEST_SEED)
    options = parser.parse_args()
    problem = SectorProblem({})
    seeds = range(options.first_seed, options.first_seed + options.episodes)
    plug_ins = {
        "Straight": None,
        "PPO": load_controller("atmsim.env:SavedPolicy", {"file": options.policy}),
        "enroute.mvp": load_controller("enroute.mvp", {}),
        "enroute.planner": load_controller("enroute.planner", {}),
    }
    print("| | Losses | Exit reached | Extra time, s | Extra distance, NM | Clearances |")
    for name, plug_in in plug_ins.items():
        results = np.array([fly(problem, seed, plug_in) for seed in seeds], float)
        _, reached, extra_s, extra_nm, clearances = results.mean(axis=0)
        print(
            f"| {name} | {results[:, 0].sum():,.0f} | {reached:.1%} | {extra_s:.0f} "
            f"| {extra_nm:.1f} | {clearances:.1f} |"
        )
