"""Study files: a paper's experiments, and the figures that it published."""

from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue, ValidationError

from atmsim.scenario.document import Document, read_file
from atmsim.scenario.fields import Section
from atmsim.scenario.loader import bundled_scenarios
from atmsim.scenario.messages import explain
from atmsim.scenario.scoring import ListedPredictor


class Case(Section):
    name: str
    source: str
    """A bundled scenario, or a scenario or dataset relative to this file."""
    set: dict[str, JsonValue] = {}
    runs: int | None = Field(None, ge=1, le=1000)
    split: Literal["unseen", "rows"] = "unseen"
    """`rows` splits the same flights' questions at random, as some papers do. It leaks."""
    test_share: float = Field(0.2, gt=0, lt=1)
    """Of the rows."""
    importance: bool = False
    predictors: list[ListedPredictor] = Field(min_length=1)
    published: dict[str, dict[str, float]] = {}
    """By predictor and metric."""
    published_importance: dict[str, dict[str, float]] = {}
    """By predictor and factor."""


class Gain(Section):
    """A paper's claim that one predictor's error is this share below another's."""

    predictor: str
    over: str
    metric: str
    published: float


class Study(Section):
    title: str
    paper: str
    metrics: list[str] = Field(min_length=1)
    """The task's, or `training_s`, or the `microseconds` that a question takes. `*` is any text."""
    gains: list[Gain] = []
    cases: list[Case] = Field(min_length=1)


def bundled_studies() -> dict[str, Path]:
    return {f"studies/{name}": path for name, path in bundled_scenarios("studies").items()}


def is_study(source: str | PathLike[str]) -> bool:
    path = _path(source)
    return path.is_file() and isinstance(data := read_file(path).data, dict) and "cases" in data


def load_study(source: str | PathLike[str]) -> tuple[Path, Document, Study]:
    path = _path(source)
    document = read_file(path)
    try:
        study = Study.model_validate(document.data)
    except ValidationError as error:
        problem = explain(error, Study)
        raise document.error(problem.key, str(problem)) from None
    cases = [
        case
        if case.source in bundled_scenarios()
        else case.model_copy(update={"source": str(path.parent / case.source)})
        for case in study.cases
    ]
    return path, document, study.model_copy(update={"cases": cases})


def _path(source: str | PathLike[str]) -> Path:
    return (
        Path(source)
        if Path(source).exists()
        else bundled_studies().get(str(source).removesuffix(".yaml"), Path(source))
    )
