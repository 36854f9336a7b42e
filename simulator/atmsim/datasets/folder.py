"""Write a dataset folder, so that nothing is lost and nothing looks complete that is not."""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from filelock import FileLock, Timeout

from atmsim.datasets.card import dataset_card
from atmsim.datasets.manifest import MANIFEST, completed, read_manifest
from atmsim.datasets.parts import own_parts, write_atomically
from atmsim.datasets.tables import FORMAT_VERSION
from atmsim.errors import InputError

SCORES, CARD, REPORT = "scores.json", "README.md", "report.html"
_LOCK, _DONE, _STAGING = ".lock", ".done", ".atmsim-new-"


def check_destination(out: Path | None, overwrite: bool) -> None:
    if out is None or not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out}: exists and is not a folder")
    if any(entry.name != _LOCK for entry in out.iterdir()):
        if not overwrite:
            raise InputError(
                f"{out}: already holds files; choose another folder, or add --overwrite"
            )
        try:
            read_manifest(out)
        except InputError:
            raise InputError(f"{out}: --overwrite replaces only an atmsim dataset") from None


class DatasetFolder:
    """A folder that is being written, by one command at a time.

    An old dataset in it stays until the new one is whole, and files that are not ours are kept.
    If `header` has a `job`, a folder that the same job began is resumed.
    """

    def __init__(self, out: Path | None, overwrite: bool, header: Mapping[str, Any]) -> None:
        self._header = {"format_version": FORMAT_VERSION, "complete": False, **header}
        self._out, self._overwrite = out, overwrite

    def __enter__(self) -> Self:
        try:
            self.path = self.target = self._out or _new_folder(self._header["name"])
            """Parts are written under `target`."""
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.path / _LOCK, timeout=0)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"{self._out}: another command is writing to this folder") from None
        except OSError as error:
            raise InputError(f"{error.filename}: cannot write here: {error.strerror}") from None
        try:
            if self._overwrite and (self.path / MANIFEST).exists():
                for left_over in self.path.glob(f"{_STAGING}*"):  # By an overwrite that was killed.
                    shutil.rmtree(left_over)
            self.previous = self._begun_by_same_job()
            if self.previous is None:
                check_destination(self.path, self._overwrite)
                if (self.path / MANIFEST).exists():
                    self.target = Path(tempfile.mkdtemp(prefix=_STAGING, dir=self.path))
                _write_json(self.target / MANIFEST, self._header)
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

    def note(self, key: str, value: object) -> None:
        self._header[key] = value

    def put(self, name: str, content: bytes | memoryview) -> None:
        write_atomically(self.target / name, content)

    def done(self) -> dict[int, dict[str, Any]]:
        """The facts of the runs that are wholly written, by number."""
        return {
            int(file.stem): json.loads(file.read_bytes())
            for file in (self.target / _DONE).glob("*.json")
        }

    def mark_done(self, facts: Mapping[str, Any]) -> None:
        _write_json(self.target / _DONE / f"{facts['run']}.json", facts)

    def finish(
        self,
        runs: Sequence[Mapping[str, Any]],
        timing: Mapping[str, Any],
        scores: Mapping[str, Any] | None,
    ) -> dict[str, Any]:
        manifest = completed(self._header, runs) | {"timing": timing}
        if scores is not None:
            _write_json(self.target / SCORES, scores)
        if manifest["tables"]:
            write_atomically(self.target / CARD, dataset_card(manifest).encode())
        _write_json(self.target / MANIFEST, manifest)
        if self.target != self.path:
            self._replace_old()
        shutil.rmtree(self.path / _DONE, ignore_errors=True)
        return manifest

    def _begun_by_same_job(self) -> dict[str, Any] | None:
        if "job" not in self._header or not (self.path / MANIFEST).exists():
            return None
        previous = read_manifest(self.path)
        if previous.get("job") == self._header["job"]:
            return previous
        if not self._overwrite:
            raise InputError(
                f"{self.path}: holds the dataset of a different command or atmsim version; "
                "repeat that command to resume it, choose another folder, or add --overwrite"
            )
        return None

    def _unlock(self) -> None:
        self._lock.release()
        (self.path / _LOCK).unlink(missing_ok=True)

    def _replace_old(self) -> None:
        new, self.target = self.target, self.path
        _write_json(
            self.path / MANIFEST,
            {key: value for key, value in self._header.items() if key != "job"},
        )
        for part in own_parts(self.path):
            part.unlink()
            for folder in part.relative_to(self.path).parents[:-1]:
                if not any((self.path / folder).iterdir()):
                    (self.path / folder).rmdir()
        for name in (SCORES, CARD, REPORT):
            (self.path / name).unlink(missing_ok=True)
        shutil.rmtree(new / _DONE, ignore_errors=True)
        for file in sorted(
            (each for each in new.rglob("*") if each.is_file()), key=lambda f: f.name == MANIFEST
        ):
            place = self.path / file.relative_to(new)
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)
        shutil.rmtree(new)


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomically(
        path, (json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()
    )


def _new_folder(name: str) -> Path:
    stem = f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    Path("runs").mkdir(exist_ok=True)
    for number in count(1):
        folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder
