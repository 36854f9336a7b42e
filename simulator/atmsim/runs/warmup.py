"""Train the plug-ins that need it on separate warm-up runs, and keep the result for next time."""

import hashlib
import json
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from atmsim.api import Storable, Trainable
from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn, describe_error, load
from atmsim.evaluation.scorer import Scorer
from atmsim.evaluation.training import Collector
from atmsim.runs.sources import simulated
from atmsim.scenario import LoadedScenario, load_scenario

WARM_UP_SEED = 2**63  # Above every seed that a run may have.
_NO_EFFECT = {"seed", "description", "predictors", "training"}
_log = logging.getLogger("atmsim")


def needs_training(plug_in: PlugIn) -> bool:
    return isinstance(plug_in.predictor, Trainable) and not getattr(
        plug_in.predictor, "trained", False
    )


def warmed_up(
    plug_ins: Sequence[PlugIn], loaded: LoadedScenario, progress: Callable[[float], object]
) -> list[PlugIn]:
    if not any(map(needs_training, plug_ins)):
        return list(plug_ins)
    lesson, runs = _warm_up_scenario(loaded), loaded.scenario.training.runs
    folders = {
        each.label: _cache_folder(each, lesson, runs) for each in filter(needs_training, plug_ins)
    }
    ready = {
        each.label: _from_cache(each, folders[each.label]) if each.label in folders else each
        for each in plug_ins
    }
    collectors = {each.label: Collector(each) for each in plug_ins if ready[each.label] is None}
    for run in range(runs if collectors else 0):
        feed = simulated(
            replace(
                lesson, scenario=lesson.scenario.model_copy(update={"seed": WARM_UP_SEED + run})
            )
        )
        scorer = Scorer(
            feed, [each.as_plug_in() for each in collectors.values()], batch=True, store=False
        )
        for latest in feed.slices(scorer.tables(), for_scoring=True):
            scorer.take_in(latest)
            progress((run + feed.share_done()) / runs)
        scorer.finish()
    for label, collector in collectors.items():
        ready[label] = trained = collector.fit()
        if (folder := folders[label]) and not trained.training_error:
            _to_cache(trained, folder)
    return [each for each in ready.values() if each]


def _warm_up_scenario(loaded: LoadedScenario) -> LoadedScenario:
    """The run's own questions, on traffic without the flights that it names and would meet again.

    Demand that is scaled down is not scaled down here, or there would be too little to learn from.
    """
    training = loaded.scenario.training
    lesson = loaded
    if training.scenario:
        try:
            lesson = load_scenario(training.scenario)
        except InputError as error:
            raise loaded.document.error(("training", "scenario"), str(error)) from None
    scenario = lesson.scenario
    free, pairs = scenario.free_flight, scenario.encounters
    changes = {
        "duration_h": training.duration_h,
        "tasks": loaded.scenario.tasks,
        "demand": scenario.demand.model_copy(
            update={"flights": [], "scale": max(scenario.demand.scale, 1)}
        ),
        "free_flight": free and free.model_copy(update={"aircraft": []}),
        "encounters": pairs and pairs.model_copy(update={"pairs": training.pairs, "paths": 0}),
    }
    scenario = scenario.model_copy(update=changes)
    if not (scenario.demand.flows or scenario.free_aircraft() or pairs):
        problem = (
            "no generated traffic to train on; name a scenario that has some in `training.scenario`"
        )
        raise loaded.document.error(("training",), problem)
    return replace(lesson, scenario=scenario)


def _cache_folder(plug_in: PlugIn, lesson: LoadedScenario, runs: int) -> Path | None:
    """Only an installed plug-in is cached: of a loose file, we cannot tell what it imports."""
    if not (plug_in.registered_name and isinstance(plug_in.predictor, Storable)):
        return None
    packages = "atmsim", type(plug_in.predictor).__module__.partition(".")[0]
    parts = [
        plug_in.registered_name,
        plug_in.params,
        runs,
        _libraries(),
        *map(_source_digest, packages),
    ]
    parts.append(lesson.scenario.model_dump(mode="json", exclude=_NO_EFFECT))
    digest = hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()
    root = Path(os.environ.get("ATMSIM_CACHE") or user_cache_path("atmsim"))
    return root / "models" / f"{plug_in.registered_name}-{digest[:20]}"


@cache
def _libraries() -> list[str]:
    """Every installed distribution and its version, from the names of their metadata folders."""
    return sorted(path.name for entry in sys.path for path in Path(entry).glob("*.dist-info"))


@cache
def _source_digest(package: str) -> str:
    module = sys.modules[package]
    folders = getattr(module, "__path__", None)
    files = sorted(Path(folders[0]).rglob("*.py")) if folders else [Path(module.__file__ or "")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _from_cache(plug_in: PlugIn, folder: Path | None) -> PlugIn | None:
    if not (folder and folder.is_dir() and plug_in.registered_name):
        return None
    fresh = load(plug_in.registered_name, plug_in.params, plug_in.label)
    assert isinstance(fresh.predictor, Storable)
    try:
        fresh.predictor.load(folder)
    except Exception as error:
        _log.warning(
            "the cached model in %s is damaged (%s); training again", folder, describe_error(error)
        )
        shutil.rmtree(folder, ignore_errors=True)
        return None
    return fresh


def _to_cache(plug_in: PlugIn, folder: Path) -> None:
    assert isinstance(plug_in.predictor, Storable)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            Path(staging, "model").mkdir()
            plug_in.predictor.save(Path(staging, "model"))
            if not folder.exists():  # Another command may have been quicker.
                Path(staging, "model").rename(folder)
    except Exception as error:
        _log.warning("%s could not be cached (%s)", plug_in.label, describe_error(error))
