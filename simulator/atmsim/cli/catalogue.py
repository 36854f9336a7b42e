"""What `atmsim list` prints."""

from importlib.util import find_spec

from atmsim.api import Trainable
from atmsim.cli.console import new_table, plain_console
from atmsim.errors import InputError
from atmsim.evaluation.controllers import load_controller
from atmsim.evaluation.registry import CONTROLLER, load, registered
from atmsim.scenario import bundled_scenarios, load_scenario
from atmsim.scenario.study import bundled_studies, load_study
from atmsim.suite.definition import NAME as SUITE
from atmsim.suite.definition import load_suite

_EXTRAS = {
    "torch": "predictors that are torch modules",
    "distributed": "--scheduler",
}


def show_catalogue() -> None:
    scenarios = new_table("Scenario or study", "", left=2)
    predictors = new_table("Predictor", "", "", left=3)
    for name, path in bundled_scenarios().items():
        scenarios.add_row(name, load_scenario(path).scenario.description)
    for name, path in bundled_studies().items():
        scenarios.add_row(name, load_study(path)[2].title)
    scenarios.add_row(SUITE, f"The benchmark of `atmsim bench`, version {load_suite().version}")
    for name in sorted(registered()):
        try:
            predictor = load(name, {}).predictor
        except InputError as error:
            predictors.add_row(name, "unavailable", str(error))
        else:
            summary = (type(predictor).__doc__ or "").strip().partition("\n")[0]
            predictors.add_row(name, "learned" if isinstance(predictor, Trainable) else "", summary)
    controllers = new_table("Controller", "", left=2)
    for name in sorted(registered(CONTROLLER)):
        try:
            controllers.add_row(name, load_controller(name, {}).summary)
        except InputError as error:
            controllers.add_row(name, f"unavailable: {error}")
    console = plain_console()
    console.print(scenarios, "", predictors, "", controllers)
    for module, use in _EXTRAS.items():
        if find_spec(module) is None:
            console.print(f"For {use}: pip install {module}")
