"""Score a trained experiment into a dataset folder, as `run` and `bench` both do."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from atmsim.datasets.folder import DatasetFolder, Destination
from atmsim.datasets.manifest import describe_runs
from atmsim.datasets.splits import TEST_ONLY
from atmsim.experiments.experiment import Experiment
from atmsim.experiments.learning_curve import LearningCurve
from atmsim.experiments.writing import describe_source, has_samples, manifest_header
from atmsim.runs.command import elapsed_s
from atmsim.runs.result import Result


def score_into_folder(
    experiment: Experiment,
    destination: Destination,
    tables: Collection[str],
    more_scores: Mapping[str, Any] | None = None,
    curve: LearningCurve | None = None,
) -> Result:
    """Run the test, and write `tables`, the manifest, and `scores.json` with any more entries.

    The experiment may be the largest of a `curve`, whose other points are then scored too.
    """
    assert experiment.test
    runs = experiment.test.runs
    header = manifest_header(runs.loaded.name) | describe_source(runs)
    with DatasetFolder(destination, header) as folder:
        outcome = experiment.score(tables, folder.store_file)
        scores = {
            "scores": outcome.records,
            "leaderboard": outcome.leaderboard,
            "notes": experiment.notes,
            **outcome.control,
            **(more_scores or {}),
        }
        if curve and curve.has_several_points:
            scores["learning_curve"] = curve.rows(outcome, experiment.notes)
        entries = describe_runs(outcome.runs) | outcome.control
        if has_samples(tables):
            entries["split"] = TEST_ONLY.model_dump(mode="json")
        if runs.dataset:  # Where a report finds the traffic, and how it knows it again.
            entries["replayed"] = os.path.relpath(
                runs.dataset.folder.resolve(), folder.path.resolve()
            )
            entries["replayed_hash"] = runs.dataset.content_hash
        entries["timing"] = {
            "wall_s": elapsed_s(),
            "seconds_per_question": outcome.seconds_per_question,
        }
        manifest = folder.finish(entries, scores)
    return Result(folder.path, manifest, scores, outcome.flights)
