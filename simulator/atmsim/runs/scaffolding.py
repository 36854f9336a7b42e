"""`atmsim new`: write a working plug-in package."""

import re
from importlib.resources import files
from os import PathLike
from pathlib import Path
from string import Template

from atmsim.errors import InputError, unknown
from atmsim.evaluation.registry import registered
from atmsim.runs.outputs import empty_folder_destination
from atmsim.tasks import TASKS


def new(task: str, name: str, *, out: str | PathLike[str] | None = None) -> Path:
    """Write a package that registers the predictor `TASK.NAME`, by default into the folder NAME.

    >>> folder = new("approach", "my-model")
    >>> sorted(file.name for file in folder.iterdir())
    ['atmsim_approach_my_model.py', 'pyproject.toml', 'test_atmsim_approach_my_model.py']
    """
    if task not in TASKS:
        raise InputError(unknown("task", task, TASKS))
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise InputError(
            f"{name!r}: a name has lower-case letters, digits and dashes, as in my-model"
        )
    if f"{task}.{name}" in registered():
        raise InputError(f"a predictor called {task}.{name} is already installed")
    folder = Path(out or name)
    empty_folder_destination(folder)
    words = re.split("[-_]", name)
    module = "_".join(["atmsim", task, *words])
    names = {
        "task": task,
        "name": name,
        "module": module,
        "Class": "".join(map(str.title, [*words, task])),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for template, target in (
        ("pyproject", "pyproject.toml"),
        (task, f"{module}.py"),
        ("test", f"test_{module}.py"),
    ):
        text = (files("atmsim.runs") / "templates" / f"{template}.txt").read_text(encoding="utf-8")
        (folder / target).write_text(Template(text).substitute(names), encoding="utf-8")
    return folder
