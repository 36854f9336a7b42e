"""Keep the built-in predictors that were trained on a scenario's warm-up runs, for next time.

A cached model is right only if its key covers all that its training read. That is known for the
built-in predictors. Any other plug-in may read any file or variable, so it is never cached.
"""

import hashlib
import json
import logging
import os
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from atmsim.api import Storable
from atmsim.caches import cache_folder
from atmsim.errors import InputError, describe_error
from atmsim.evaluation.models import load_model, save_model
from atmsim.evaluation.registry import BUILT_IN_PACKAGE, PlugIn
from atmsim.experiments.sources import Runs
from atmsim.units import DAY

MOST_CACHED_BYTES = 2_000_000_000

_SECTIONS_WITHOUT_EFFECT = {"description", "predictors", "training"}
_log = logging.getLogger("atmsim")


def load_cached(plug_in: PlugIn, warm_up: Runs) -> PlugIn | None:
    """The plug-in as it was trained on these runs before. None if the cache does not have it."""
    if not _is_cacheable(plug_in):
        return None
    folder = _folder(plug_in, warm_up)
    if not folder.is_dir():
        return None
    try:
        os.utime(folder)
        return load_model(folder, plug_in.label)
    except (InputError, OSError) as error:
        _log.warning("%s; training again", error)
        shutil.rmtree(folder, ignore_errors=True)
        return None


def store_in_cache(plug_ins: Sequence[PlugIn], warm_up: Runs) -> None:
    """Keep those that can be kept. A failure to do so is only logged."""
    for plug_in in plug_ins:
        if plug_in.training_error or not _is_cacheable(plug_in):
            continue
        folder = _folder(plug_in, warm_up)
        try:
            save_model(plug_in, folder)
        except Exception as error:
            if not folder.is_dir():  # Otherwise another command was quicker.
                _log.warning("%s could not be cached (%s)", plug_in.label, describe_error(error))
    _trim_cache()


@cache
def package_digest(package: str) -> str:
    """A hash of every file of an imported package, its data files too."""
    digest = hashlib.sha256()
    for file in sorted(Path(sys.modules[package].__path__[0]).rglob("*")):
        if file.is_file() and file.parent.name != "__pycache__":
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _is_cacheable(plug_in: PlugIn) -> bool:
    return plug_in.is_built_in and isinstance(plug_in.predictor, Storable)


def _folder(plug_in: PlugIn, warm_up: Runs) -> Path:
    scenario = warm_up.loaded.scenario.model_dump(mode="json", exclude=_SECTIONS_WITHOUT_EFFECT)
    scenario["tasks"] = scenario["tasks"].get(plug_in.task)  # Other tasks' settings play no part.
    key = [
        plug_in.source,
        plug_in.params,
        scenario,
        len(warm_up),
        _libraries(),
        package_digest("atmsim"),
        package_digest(BUILT_IN_PACKAGE),
    ]
    digest = hashlib.sha256(json.dumps(key, default=repr).encode()).hexdigest()
    return cache_folder("models") / f"{plug_in.source}-{digest[:20]}"


def _trim_cache() -> None:
    """Each change to a scenario leaves models behind. The least recently used go first."""
    with suppress(OSError):  # Another command may be at it too.
        folders = list(cache_folder("models").iterdir())
        folders.sort(key=lambda folder: folder.stat().st_mtime, reverse=True)
        size = 0
        for folder in folders:
            if folder.name.startswith("."):  # It is being saved, or a killed command left it.
                is_unwanted = folder.stat().st_mtime < time.time() - DAY
            else:
                size += sum(file.stat().st_size for file in folder.rglob("*"))
                is_unwanted = size > MOST_CACHED_BYTES
            if is_unwanted:
                shutil.rmtree(folder)


@cache
def _libraries() -> list[str]:
    """Every installed distribution and its version, from the names of their metadata folders."""
    return sorted(path.name for entry in sys.path for path in Path(entry).glob("*.dist-info"))
