"""A model folder: `model.json`, beside the files that the plug-in's own `save` wrote."""

import hashlib
import json
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from atmsim.api import Storable
from atmsim.errors import InputError
from atmsim.evaluation.registry import PlugIn, describe_error, load

MODEL_FILE, MODEL_FORMAT_VERSION = "model.json", 1


def is_model(source: object) -> bool:
    return isinstance(source, str | Path) and Path(source, MODEL_FILE).is_file()


def check_storable(plug_in: PlugIn) -> None:
    if not isinstance(plug_in.predictor, Storable):
        raise InputError(
            f"{plug_in.label}: has no `save` and `load` methods, so it cannot be saved"
        )
    if plug_in.source is None:
        raise InputError(
            f"{plug_in.label}: give it by name, as file.py:Class say, so that it can be found again"
        )


def save_model(plug_in: PlugIn, folder: Path) -> None:
    """The folder appears whole or not at all."""
    assert isinstance(plug_in.predictor, Storable) and plug_in.source
    description = {
        "format_version": MODEL_FORMAT_VERSION,
        "predictor": plug_in.source,
        "source_sha256": _digest(plug_in.source),
        "task": plug_in.task,
        "params": plug_in.params,
        "versions": {name: version(name) for name in ("atmsim", "numpy", "scikit-learn")},
        "training_s": plug_in.training_s,
        "trained_on": plug_in.trained_on,
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".new-", dir=folder.parent) as staging:
        new = Path(staging, "model")
        new.mkdir()
        plug_in.predictor.save(new)
        (new / MODEL_FILE).write_text(json.dumps(description), encoding="utf-8")
        if folder.is_dir():
            folder.rmdir()  # Only an empty one gives way.
        new.rename(folder)


def load_model(folder: Path, label: str | None = None) -> PlugIn:
    try:
        description: dict[str, Any] = json.loads((folder / MODEL_FILE).read_bytes())
        if description["format_version"] > MODEL_FORMAT_VERSION:
            raise InputError("has a newer format than this atmsim reads; upgrade atmsim")
        source = description["predictor"]
        # The folder may be a stranger's: it may not bring code, or name any but what trained it.
        if (file := _file_of(source)) and (
            not file.is_absolute()
            or folder.resolve() in file.resolve().parents
            or not file.is_file()
            or _digest(source) != description["source_sha256"]
        ):
            raise InputError(
                f"was trained with {file}, which is missing, changed, or inside the model"
            )
        plug_in = load(
            source, description["params"], label or folder.resolve().name, only_classes=True
        )
        if not isinstance(plug_in.predictor, Storable):
            raise InputError(f"{source} has no `load` method")
        plug_in.predictor.load(folder)
        return replace(
            plug_in, training_s=description["training_s"], trained_on=description["trained_on"]
        )
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
    except Exception as error:
        raise InputError(f"{folder}: the model is damaged: {describe_error(error)}") from None


def _file_of(source: str) -> Path | None:
    place = source.rpartition(":")[0]
    return Path(place) if place.endswith(".py") else None


def _digest(source: str) -> str | None:
    file = _file_of(source)
    return hashlib.sha256(file.read_bytes()).hexdigest() if file else None
