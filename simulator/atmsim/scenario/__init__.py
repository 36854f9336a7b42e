"""Scenario files: the validated schema and its YAML loader."""

from atmsim.scenario.loader import LoadedScenario, bundled_scenarios, load_scenario
from atmsim.scenario.schema import Scenario

__all__ = ["LoadedScenario", "Scenario", "bundled_scenarios", "load_scenario"]
