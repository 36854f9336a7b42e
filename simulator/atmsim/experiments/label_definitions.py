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


def with_labels_of(loaded: LoadedScenario, test: SourceCapabilities) -> LoadedScenario:
    """The scenario, with each task's label defined as it is in the test."""
    sections = {}
    for name in test.task_names:
        definition = test.task(name).label_definition()
        if not definition:
            continue
        section = getattr(loaded.scenario.tasks, name)
        settings = {key: definition[key] for key in type(section).model_fields if key in definition}
        sections[name] = section.model_copy(update=settings)
    return loaded.unchecked(tasks=sections)


def relabelled(training: Split, test: SourceCapabilities) -> Split:
    """The split with the test's labels, unless its dataset has only labels that were stored."""
    runs = training.runs
    if runs.dataset and not runs.recording and "truth" not in runs.dataset.tables:
        return training
    return replace(training, runs=replace(runs, loaded=with_labels_of(runs.loaded, test)))


def check_same_label(
    plug_in: PlugIn, trained_for: Mapping[str, Any], test: SourceCapabilities, remedy: str
) -> None:
    """Raise InputError if the label that the plug-in learns is not the test's."""
    tested = test.task(plug_in.task).label_definition()
    differences = [
        f"tasks.{plug_in.task}.{key} is {value} in its training and {tested[key]} in the test"
        for key, value in trained_for.items()
        if tested.get(key, value) != value
    ]
    if differences:
        raise InputError(f"{plug_in.label}: {'; '.join(differences)}. {remedy}")
