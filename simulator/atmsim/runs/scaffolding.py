"""`atmsim new`: write a working plug-in package, or a scenario for an airport."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template

from atmsim.airports.real_runways import find_runways
from atmsim.airports.scenario_text import scenario_text
from atmsim.airports.typical import typical_scenario
from atmsim.datasets.files import write_atomically
from atmsim.errors import InputError, unknown
from atmsim.evaluation.registry import CONTROLLER, PREDICTOR, registered
from atmsim.runs.outputs import empty_folder_destination, file_destination
from atmsim.tasks import TASKS

AIRPORT = "airport"
_CONTROLLERS = ("controller", "sequence")


def new(
    task: str,
    name: str,
    *,
    out: str | PathLike[str] | None = None,
    runways: Mapping[str, Sequence[float]] | None = None,
    runway_file: str | PathLike[str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a plug-in package or an airport's scenario, and return its path.

    With a task, the package registers the predictor `TASK.NAME`, and goes to the folder NAME.
    With "controller" in place of a task, it registers the controller `controller.NAME`, which
    gives clearances. With "sequence", it registers `sequence.NAME`, which orders the landings.

    >>> folder = new("approach", "my-model")
    >>> sorted(file.name for file in folder.iterdir())
    ['atmsim_approach_my_model.py', 'pyproject.toml', 'test_atmsim_approach_my_model.py']

    With "airport" in place of a task, NAME is an airport's code, and the file is NAME.yaml.

    >>> new("airport", "EGKK").name
    'EGKK.yaml'

    Args:
        out: Another folder, or another file.
        runways: By name, a threshold's latitude and longitude, the true heading, and the elevation
            in feet. They add to the airport's listed ones, or replace them.
        runway_file: A current runways.csv from OurAirports.
        overwrite: Replace the scenario, if it exists.
    """
    if task == AIRPORT:
        listed_in = Path(runway_file) if runway_file else None
        return _write_airport(name, out, runways or {}, listed_in, overwrite)
    if task not in (*TASKS, *_CONTROLLERS):
        raise InputError(unknown("task", task, [*TASKS, *_CONTROLLERS, AIRPORT]))
    if runways or runway_file or overwrite:
        raise InputError("--runway, --runways and --overwrite apply only to `new airport`")
    return _write_package(task, name, out)


def _write_airport(
    code: str,
    out: str | PathLike[str] | None,
    given: Mapping[str, Sequence[float]],
    runway_file: Path | None,
    overwrite: bool,
) -> Path:
    stem = re.sub(r"[^\w-]+", "_", code.strip().upper())
    file = Path(out or f"{stem}.yaml")
    if file.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out {file}: should name a file that ends in .yaml")
    file_destination(file, overwrite, [runway_file] if runway_file else [])
    found = find_runways(code, given, runway_file)
    scenario = typical_scenario(found.airport.name, found.airport.frame, found.runways)
    preface = [
        f"{found.airport.name}, from `atmsim new airport`. Not for navigation.",
        f"{found.origin} ALL ELSE IS MADE UP, so change what you know better.",
    ]
    used = scenario["airspace"]["runways"]
    unused = sorted(runway.name for runway in found.runways if runway.name not in used)
    if unused:
        preface.append(
            f"Left out: {', '.join(unused)}. They are much shorter than the others, or would add "
            "no capacity in the simulator."
        )
    write_atomically(file, scenario_text(scenario, preface).encode())
    return file


def _write_package(task: str, name: str, out: str | PathLike[str] | None) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise InputError(
            f"{name!r}: a name has lower-case letters, digits and dashes, as in my-model"
        )
    kind = CONTROLLER if task in _CONTROLLERS else PREDICTOR
    if f"{task}.{name}" in registered(kind):
        raise InputError(f"a {kind.noun} called {task}.{name} is already installed")
    folder = Path(out or name)
    empty_folder_destination(folder)
    words = re.split("[-_]", name)
    module = "_".join(["atmsim", task, *words])
    names = {
        "group": kind.entry_point_group,
        "task": task,
        "name": name,
        "module": module,
        "Class": "".join(map(str.title, [*words, task])),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for template, target in (
        ("pyproject", "pyproject.toml"),
        (task, f"{module}.py"),
        (f"{task}_test" if kind is CONTROLLER else "test", f"test_{module}.py"),
    ):
        text = (files("atmsim.runs") / "templates" / f"{template}.txt").read_text(encoding="utf-8")
        (folder / target).write_text(Template(text).substitute(names), encoding="utf-8")
    return folder
