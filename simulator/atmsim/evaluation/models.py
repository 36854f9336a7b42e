"""A model folder: `model.json`, beside the files that the plug-in's own `save` wrote."""

import glob
import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from atmsim.api import Storable
from atmsim.datasets.files import check_hashes, hash_bytes, hash_file, sync_to_disk
from atmsim.errors import InputError, describe_error
from atmsim.evaluation.registry import PlugIn, load

MODEL_FILE = "model.json"
MODEL_FORMAT_VERSION = 1


def is_model(source: object) -> bool:
    """Whether `source` is the path of a model folder."""
    return isinstance(source, str | Path) and Path(source, MODEL_FILE).is_file()


def check_storable(plug_in: PlugIn) -> None:
    """Raise InputError unless the plug-in can be saved, and found again at loading."""
    if not isinstance(plug_in.predictor, Storable):
        raise InputError(
            f"{plug_in.label}: has no `save` and `load` methods, so it cannot be saved"
        )
    if plug_in.source is None:
        raise InputError(
            f"{plug_in.label}: give it by name, as file.py:Class say, so that it can be found again"
        )


def save_model(plug_in: PlugIn, folder: Path) -> None:
    """Write a trained plug-in. The folder appears whole or not at all."""
    assert isinstance(plug_in.predictor, Storable)
    folder.parent.mkdir(parents=True, exist_ok=True)
    staging_prefix = f".{folder.name}.atmsim-new-"
    with tempfile.TemporaryDirectory(
        prefix=staging_prefix, dir=folder.parent, ignore_cleanup_errors=True
    ) as staging:
        new = Path(staging, "model")
        new.mkdir()
        plug_in.predictor.save(new)
        files = sorted(path for path in new.rglob("*") if path.is_file())
        hashes = {file.relative_to(new).as_posix(): hash_file(file) for file in files}
        description = _describe(plug_in) | {"hashes": hashes}
        description["own_hash"] = _own_hash(description)
        (new / MODEL_FILE).write_text(json.dumps(description), encoding="utf-8")
        sync_to_disk([*files, new / MODEL_FILE, new])
        if folder.is_dir():
            folder.rmdir()  # Only an empty one gives way.
        new.rename(folder)
    sync_to_disk([folder.parent])
    for left_over in folder.parent.glob(f"{glob.escape(staging_prefix)}*"):  # By a killed save.
        shutil.rmtree(left_over, ignore_errors=True)


def load_model(folder: Path, label: str | None = None) -> PlugIn:
    """Read a model folder. By default the plug-in is labelled with the folder's name."""
    try:
        description: dict[str, Any] = json.loads((folder / MODEL_FILE).read_bytes())
        if description["format_version"] > MODEL_FORMAT_VERSION:
            raise InputError("has a newer format than this atmsim reads; upgrade atmsim")
        _check_source_file(folder, description)
        check_hashes(folder, description.get("hashes", {}))
        if description.get("own_hash") not in (None, _own_hash(description)):
            raise InputError(f"{MODEL_FILE} has changed since it was written")
        source = description["predictor"]
        label = label or folder.resolve().name
        plug_in = load(source, description["params"], label, only_classes=True)
        if not isinstance(plug_in.predictor, Storable):
            raise InputError(f"{source} has no `load` method")
        plug_in.predictor.load(folder)
        return replace(
            plug_in,
            training_s=description["training_s"],
            trained_on=description["trained_on"],
            label_definition=description.get("label_definition"),
        )
    except InputError as error:
        raise InputError(f"{folder}: {str(error).removeprefix(f'{folder}/')}") from None
    except Exception as error:
        raise InputError(f"{folder}: the model is damaged: {describe_error(error)}") from None


def _describe(plug_in: PlugIn) -> dict[str, Any]:
    assert plug_in.source
    file = _file_of(plug_in.source)
    return {
        "format_version": MODEL_FORMAT_VERSION,
        "predictor": plug_in.source,
        "source_sha256": _sha256(file) if file else None,
        "task": plug_in.task,
        "label_definition": plug_in.label_definition,
        "params": plug_in.params,
        "versions": {name: version(name) for name in ("atmsim", "numpy", "scikit-learn")},
        "training_s": plug_in.training_s,
        "trained_on": plug_in.trained_on,
    }


def _own_hash(description: Mapping[str, Any]) -> str:
    """Of how the model was trained. Where its code lies is left out, so that it can be moved."""
    training = [description.get(key) for key in ("params", "label_definition", "trained_on")]
    return hash_bytes(json.dumps(training).encode())


def _check_source_file(folder: Path, description: Mapping[str, Any]) -> None:
    """The folder may be a stranger's: it may not bring code, or name any but what trained it."""
    file = _file_of(description["predictor"])
    if file and (
        not file.is_absolute()
        or folder.resolve() in file.resolve().parents
        or not file.is_file()
        or _sha256(file) != description["source_sha256"]
    ):
        raise InputError(f"was trained with {file}, which is missing, changed, or inside the model")


def _file_of(source: str) -> Path | None:
    """The file of a source such as `mine.py:Class`."""
    place = source.rpartition(":")[0]
    return Path(place) if place.endswith(".py") else None


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
