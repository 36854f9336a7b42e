"""Keep a predictor to one definition of its label, such as the size of the conflict zone.

A predictor that learned one label and is scored on another gets a score that means nothing.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from atmsim.errors import InputError
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.registry import PlugIn
from atmsim.experiments.split import Split
from atmsim.scenario import LoadedScenario

Definitions = Mapping[str, Mapping[str, Any]]
"""For some tasks, the settings that define their labels."""


def definitions_in(source: SourceCapabilities) -> Definitions:
    """Those of each task that the source can label."""
    return {name: source.task(name).label_definition() for name in source.task_names}


def with_labels(loaded: LoadedScenario, definitions: Definitions) -> LoadedScenario:
    """The scenario, with its tasks' labels defined so."""
    sections = {}
    for name, definition in definitions.items():
        if not definition:
            continue
        section = getattr(loaded.scenario.tasks, name)
        settings = {key: definition[key] for key in type(section).model_fields if key in definition}
        sections[name] = section.model_copy(update=settings)
    return loaded.unchecked(tasks=sections)


def relabelled(training: Split, definitions: Definitions) -> Split:
    """The split with these labels, unless its dataset has only labels that were stored."""
    runs = training.runs
    if runs.dataset and not runs.recording and "truth" not in runs.dataset.tables:
        return training
    return replace(training, runs=replace(runs, loaded=with_labels(runs.loaded, definitions)))


def check_same_label(
    plug_in: PlugIn,
    trained_for: Mapping[str, Any],
    test: SourceCapabilities,
    remedy: str,
    test_name: str = "the test",
) -> None:
    """Raise InputError if the label that the plug-in learns is not the test's."""
    tested = test.task(plug_in.task).label_definition()
    differences = [
        f"tasks.{plug_in.task}.{key} is {value} in its training and {tested[key]} in {test_name}"
        for key, value in trained_for.items()
        if tested.get(key, value) != value
    ]
    if differences:
        raise InputError(f"{plug_in.label}: {'; '.join(differences)}. {remedy}")
