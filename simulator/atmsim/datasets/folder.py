"""Write a dataset folder, so that nothing is lost and nothing looks complete that is not."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from filelock import FileLock, Timeout

from atmsim.datasets.card import dataset_card
from atmsim.datasets.files import (
    HASH_ALGORITHM,
    check_hashes,
    hash_bytes,
    sync_to_disk,
    unfinished_pattern,
    write_atomically,
    write_then_rename,
)
from atmsim.datasets.manifest import (
    COMPARISON,
    MANIFEST,
    SCORES,
    content_hash,
    read_complete_manifest,
    read_manifest,
)
from atmsim.datasets.parts import find_parts
from atmsim.datasets.tables import FORMAT_VERSION
from atmsim.errors import InputError

CARD = "README.md"
REPORT = "report.html"
FINISHED_RUNS = ".done"

_LOCK = ".lock"
_STAGING_PREFIX = ".atmsim-new-"


@dataclass(frozen=True)
class Destination:
    """Where a dataset is to be written. Its paths are absolute, as a plug-in may change folder."""

    folder: Path | None
    """None stands for a new folder under `default_parent`."""
    overwrite: bool = False
    default_parent: Path = field(default_factory=lambda: Path("runs").absolute())

    def check(self) -> None:
        """Raise InputError unless the folder is new, empty, or a dataset that may be replaced."""
        folder = self.folder
        if folder is None or not folder.exists():
            return
        if not folder.is_dir():
            raise InputError(f"{folder}: exists and is not a folder")
        ours = {folder / _LOCK, *folder.glob(unfinished_pattern(MANIFEST))}
        if all(entry in ours for entry in folder.iterdir()):
            return
        if not self.overwrite:
            raise InputError(
                f"{folder}: already holds files; choose another folder, or add --overwrite"
            )
        try:
            read_manifest(folder)
        except InputError:
            raise InputError(f"{folder}: --overwrite replaces only an atmsim dataset") from None


class DatasetFolder:
    """A folder that is being written, by one command at a time.

    An old dataset in it stays until the new one is whole, and files that are not ours are kept.
    If `header` has a `job`, a folder that the same job began is resumed.
    """

    path: Path
    target: Path
    """Where parts are written: `path`, or a hidden folder in it while an old dataset is there."""
    complete_manifest: dict[str, Any] | None = None
    """Set if the same job has already written all of the dataset, and it is intact."""

    def __init__(self, destination: Destination, header: Mapping[str, Any]) -> None:
        self._destination = destination
        self._header = {"format_version": FORMAT_VERSION, "complete": False, **header}
        self._hashes: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._lock_folder()
        try:
            if not self._resume():
                self._begin()
            self._remove_left_overs()
        except BaseException:
            self._unlock()
            raise
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        """After a failure a new folder is left, marked incomplete; an old dataset is as it was."""
        if self.target != self.path:
            shutil.rmtree(self.target, ignore_errors=True)
        self._unlock()

    def store_file(self, name: str, content: bytes | memoryview) -> None:
        """Write a file of the dataset, and remember its hash for the manifest."""
        write_then_rename(self.target / name, content)
        self._hashes[name] = hash_bytes(content)

    def store_run(self, facts: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        """Write all the parts of a run, and note that a resumed job need not fly it again."""
        for name, content in files.items():
            self.store_file(name, content)
        note = {"facts": facts, "hashes": {name: self._hashes[name] for name in files}}
        write_then_rename(self.target / FINISHED_RUNS / f"{facts['run']}.json", as_json(note))

    def finished_runs(self) -> dict[int, dict[str, Any]]:
        """By number, the facts of the runs that an earlier attempt wrote and that are intact."""
        finished = {}
        for file in (self.target / FINISHED_RUNS).glob("*.json"):
            try:
                note = json.loads(file.read_bytes())
                check_hashes(self.target, note["hashes"])
            except ValueError:  # As after a power cut. The run is flown again.
                continue
            self._hashes |= note["hashes"]
            finished[int(file.stem)] = note["facts"]
        return finished

    def finish(
        self, entries: Mapping[str, Any], scores: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Once the disk has every file, write the manifest with these entries, and return it."""
        if scores is not None:
            self.store_file(SCORES, as_json(scores))
        manifest = {**self._header, **entries, "complete": True}
        manifest["hash_algorithm"] = HASH_ALGORITHM
        manifest["hashes"] = dict(sorted(self._hashes.items()))
        manifest["content_hash"] = content_hash(manifest)
        names = list(self._hashes)
        if manifest["tables"]:
            write_then_rename(self.target / CARD, dataset_card(manifest).encode())
            names.append(CARD)
        sync_to_disk(self.target / name for name in names)
        if self.target != self.path:
            self._replace_old_dataset(names)
        folders = {parent for name in names for parent in Path(name).parents}
        sync_to_disk(self.path / folder for folder in folders)
        write_atomically(self.path / MANIFEST, as_json(manifest))
        shutil.rmtree(self.path / FINISHED_RUNS, ignore_errors=True)
        return manifest

    def _lock_folder(self) -> None:
        folder = self._destination.folder
        try:
            self.path = folder or _new_folder(self._destination, self._header["name"])
            self.target = self.path
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.path / _LOCK, timeout=0)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{folder}: another command is writing to this folder") from None
        except OSError as error:
            raise InputError(f"{error.filename}: cannot write here: {error.strerror}") from None

    def _unlock(self) -> None:
        self._lock.release()
        (self.path / _LOCK).unlink(missing_ok=True)

    def _resume(self) -> bool:
        """Take up what the same job wrote here before. False if there is nothing to take up."""
        if "job" not in self._header or not (self.path / MANIFEST).exists():
            return False
        previous = read_manifest(self.path)
        is_same_job = previous.get("job") == self._header["job"]
        if is_same_job and not previous["complete"]:
            return True
        if self._destination.overwrite:
            return False
        if not is_same_job:
            raise InputError(
                f"{self.path}: holds the dataset of a different command or atmsim version; "
                "repeat that command to resume it, choose another folder, or add --overwrite"
            )
        try:
            self.complete_manifest = read_complete_manifest(self.path)
            check_hashes(self.path, previous["hashes"])
        except InputError as error:
            raise InputError(f"{error}; add --overwrite to write the dataset again") from None
        return True

    def _begin(self) -> None:
        Destination(self.path, self._destination.overwrite).check()
        if (self.path / MANIFEST).exists():
            self.target = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=self.path))
        else:
            write_atomically(self.path / MANIFEST, json.dumps(self._header).encode())

    def _remove_left_overs(self) -> None:
        """Remove the hidden files and folders that killed commands left here."""
        for staging in self.path.glob(f"{_STAGING_PREFIX}*"):
            if staging != self.target:
                shutil.rmtree(staging)
        files = find_parts(self.path, unfinished=True)
        for name in (MANIFEST, SCORES, COMPARISON, CARD, REPORT):
            files += self.path.glob(unfinished_pattern(name))
        for file in files:
            file.unlink(missing_ok=True)

    def _replace_old_dataset(self, new_files: list[str]) -> None:
        staging = self.target
        self.target = self.path
        # Without its job, a folder that is left half replaced cannot pass for one to resume.
        incomplete = {key: value for key, value in self._header.items() if key != "job"}
        write_atomically(self.path / MANIFEST, as_json(incomplete))
        for part in find_parts(self.path):
            part.unlink()
            self._remove_empty_parents(part)
        for name in (SCORES, COMPARISON, CARD, REPORT):
            (self.path / name).unlink(missing_ok=True)
        for name in new_files:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.path / name)
        shutil.rmtree(staging)

    def _remove_empty_parents(self, file: Path) -> None:
        folder = file.parent
        while folder != self.path:
            try:
                folder.rmdir()
            except OSError:  # It is not empty.
                return
            folder = folder.parent


def as_json(content: Mapping[str, Any]) -> bytes:
    """The content of one of a folder's JSON files."""
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
    return f"{text}\n".encode()


def _new_folder(destination: Destination, name: str) -> Path:
    """Make a folder that is named after the source and the time, and that nobody else has."""
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    destination.default_parent.mkdir(exist_ok=True)
    folder = destination.default_parent / stem
    number = 1
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            number += 1
            folder = destination.default_parent / f"{stem}-{number}"
        else:
            return folder
