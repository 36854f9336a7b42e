"""Train on a scenario's warm-up runs once, and keep the models for next time."""

import hashlib
import json
import logging
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from atmsim.api import Storable
from atmsim.caches import cache_folder
from atmsim.errors import InputError
from atmsim.evaluation.models import load_model, save_model
from atmsim.evaluation.registry import PlugIn, describe_error, registered
from atmsim.runs.portions import Portion
from atmsim.runs.training import needs_training, train_all, warm_up
from atmsim.scenario import LoadedScenario

MOST_CACHED_BYTES = 2_000_000_000
_NO_EFFECT = {"description", "predictors", "training"}
_log = logging.getLogger("atmsim")


def warmed_up(
    plug_ins: Sequence[PlugIn],
    loaded: LoadedScenario,
    skipped: dict[str, str] | None = None,
) -> list[PlugIn]:
    if not any(map(needs_training, plug_ins)):
        return list(plug_ins)
    portion = warm_up(loaded)
    folders = {
        each.label: _folder(each, portion)
        for each in plug_ins
        if needs_training(each) and _is_cacheable(each)
    }
    plug_ins = [_cached(each, folders.get(each.label)) for each in plug_ins]
    untrained = {each.label for each in plug_ins if needs_training(each)}
    ready = train_all(plug_ins, portion, skipped)
    for plug_in in ready:
        if plug_in.label in untrained & folders.keys() and not plug_in.training_error:
            try:
                save_model(plug_in, folders[plug_in.label])
            except Exception as error:
                if not folders[plug_in.label].is_dir():  # Else another command was quicker.
                    _log.warning(
                        "%s could not be cached (%s)", plug_in.label, describe_error(error)
                    )
    if untrained:
        _trim_cache()
    return ready


def _is_cacheable(plug_in: PlugIn) -> bool:
    """Only an installed plug-in is: of a loose file, we cannot tell what it imports."""
    return plug_in.source in registered() and isinstance(plug_in.predictor, Storable)


def _folder(plug_in: PlugIn, portion: Portion) -> Path:
    packages = "atmsim", type(plug_in.predictor).__module__.partition(".")[0]
    scenario = portion.runs.loaded.scenario.model_dump(mode="json", exclude=_NO_EFFECT)
    parts = [
        plug_in.source,
        plug_in.params,
        scenario,
        len(portion.runs),
        _libraries(),
        *map(source_digest, packages),
    ]
    digest = hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()
    return cache_folder("models") / f"{plug_in.source}-{digest[:20]}"


def _cached(plug_in: PlugIn, folder: Path | None) -> PlugIn:
    if folder and folder.is_dir():
        try:
            os.utime(folder)
            return load_model(folder, plug_in.label)
        except (InputError, OSError) as error:
            _log.warning("%s; training again", error)
            shutil.rmtree(folder, ignore_errors=True)
    return plug_in


def _trim_cache() -> None:
    """Each change to a scenario leaves models behind. The least recently used go first."""
    with suppress(OSError):  # Another command may be at it too.
        folders, size = cache_folder("models").glob("[!.]*"), 0
        for folder in sorted(folders, key=lambda each: -each.stat().st_mtime):
            size += sum(file.stat().st_size for file in folder.rglob("*"))
            if size > MOST_CACHED_BYTES:
                shutil.rmtree(folder)


@cache
def _libraries() -> list[str]:
    """Every installed distribution and its version, from the names of their metadata folders."""
    return sorted(path.name for entry in sys.path for path in Path(entry).glob("*.dist-info"))


@cache
def source_digest(package: str) -> str:
    module = sys.modules[package]
    folders = getattr(module, "__path__", None)
    files = sorted(Path(folders[0]).rglob("*.py")) if folders else [Path(module.__file__ or "")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
