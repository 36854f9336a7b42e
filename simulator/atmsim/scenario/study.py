"""Study files: a paper's experiments, and the figures that it published."""

from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, ValidationError

from atmsim.scenario.document import Document
from atmsim.scenario.fields import Key, Section
from atmsim.scenario.loader import bundled_scenarios
from atmsim.scenario.messages import explain
from atmsim.scenario.parsing import read_file
from atmsim.scenario.scoring import ListedPredictor


class Case(Section):
    """One experiment of a study: its data, its predictors and what the paper found."""

    name: str
    """The name under which the case is printed."""
    source: str
    """A bundled scenario, or a scenario or dataset relative to this file."""
    set: dict[str, JsonValue] = {}
    """Values that change the scenario, by dotted keys as in `--set`."""
    runs: int | None = Field(None, ge=1, le=1000)
    """The number of runs to test on."""
    split: Literal["unseen", "rows", "ends"] = "unseen"
    """What is tested on.

    `unseen` is other flights than those that train. `rows` is random questions and `ends` is each
    flight's last questions, as in some papers.
    """
    test_share: float = Field(0.2, gt=0, lt=1)
    """The share that is tested on, if `split` is `rows` or `ends`."""
    importance: bool = False
    """Whether to measure how much each column matters, as `--importance` does."""
    predictors: list[ListedPredictor] = Field(min_length=1)
    """The predictors to score. One without parameters may be just a name."""
    published: dict[str, dict[str, float]] = {}
    """The paper's figures, by predictor and then by metric."""
    published_importance: dict[str, dict[str, float]] = {}
    """The paper's importances, by predictor and then by factor."""

    @property
    def is_leaky(self) -> bool:
        """Whether the test has flights that the training has too."""
        return self.split != "unseen"


class Gain(Section):
    """A paper's claim that one predictor's error is this share below another's."""

    predictor: str
    """The predictor that the paper finds better."""
    over: str
    """The predictor with which it is compared."""
    metric: str
    """The metric of the comparison."""
    published: float
    """The share by which the paper finds the error lower."""


class Study(Section):
    """A paper's experiments, and the metrics by which they are compared with it."""

    title: str
    """The study's title."""
    paper: str
    """The paper that it repeats."""
    metrics: list[str] = Field(min_length=1)
    """The metrics to print, in which `*` stands for any text.

    Besides the task's own there are `training_s`, and the `microseconds` that a question takes.
    """
    gains: list[Gain] = []
    """The paper's claims, which the study confirms or denies."""
    cases: list[Case] = Field(min_length=1)
    """The experiments."""


def bundled_studies() -> dict[str, Path]:
    """The files of the studies that come with atmsim, by name."""
    return {f"studies/{name}": path for name, path in bundled_scenarios("studies").items()}


def is_study(source: str | PathLike[str]) -> bool:
    """Whether `source` names a study file. Unlike a scenario, that has the key `cases`."""
    path = _find_file(source)
    if not path.is_file():
        return False
    data = read_file(path).data
    return isinstance(data, dict) and "cases" in data


def load_study(source: str | PathLike[str]) -> tuple[Path, Document, Study]:
    """A study's file, its document and its validated content."""
    path = _find_file(source)
    document = read_file(path)
    problems: dict[Key, str] = {}
    try:
        study = Study.model_validate(document.data)
    except ValidationError as error:
        problems, _ = explain(error, Study, document)
    document.raise_problems(problems)
    cases = []
    for case in study.cases:
        if case.source not in bundled_scenarios():
            case = case.model_copy(update={"source": str(path.parent / case.source)})
        cases.append(case)
    return path, document, study.model_copy(update={"cases": cases})


def _find_file(source: str | PathLike[str]) -> Path:
    if Path(source).exists():
        return Path(source)
    name = str(source).removesuffix(".yaml")
    return bundled_studies().get(name, Path(source))
