"""The feed of a scenario."""

from atmsim.datasets.feed import Source
from atmsim.scenario import LoadedScenario
from atmsim.world.encounters import Encounters
from atmsim.world.simulation import Simulation


def simulated(loaded: LoadedScenario) -> Source:
    return Encounters(loaded) if loaded.scenario.encounters else Simulation(loaded)
