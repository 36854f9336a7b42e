"""Time `World.step` on 15 aircraft, reports included, as an outside controller calls it."""

import time

from atmsim.scenario import load_scenario
from atmsim.world import clearances
from atmsim.world.world import World

AIRCRAFT = 15
STEP_S = 5
STEPS = 2000
SECTOR = {
    "free_flight.present": AIRCRAFT,
    "free_flight.per_hour": 0,
    "free_flight.flight_min": 180,
}


def step_cost_ms(cleared):
    """CPU time of a step in which so many of the aircraft are given a heading."""
    world = World(load_scenario("freeflight", SECTOR).scenario)
    world.step(world.clock.start_s + 1, [])
    started_s = time.process_time()
    for step in range(STEPS):
        world.step(STEP_S, [clearances.heading(flight, step % 360) for flight in range(cleared)])
    cost_ms = 1000 * (time.process_time() - started_s) / STEPS
    assert len(world.states.active) == AIRCRAFT
    return cost_ms


if __name__ == "__main__":
    for cleared in (0, 1, AIRCRAFT):
        cost_ms = sorted(step_cost_ms(cleared) for _ in range(5))[2]
        print(f"{STEP_S} s of {AIRCRAFT} aircraft, {cleared} of them cleared: {cost_ms:.3f} ms")
