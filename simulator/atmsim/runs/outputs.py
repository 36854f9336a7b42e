"""Check where a command is to write, before it does any work.

Every path is made absolute here, because a plug-in may change the working folder.
"""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from atmsim.datasets.folder import Destination
from atmsim.errors import InputError

AnyPath = str | PathLike[str]


def dataset_destination(
    out: AnyPath | None, overwrite: bool, inputs: Iterable[AnyPath | None], may_resume: bool = False
) -> Destination:
    """Where a dataset goes. Without `out`, it is a new folder under `runs/`.

    With `may_resume`, what the folder holds is looked at later, once the job is known.
    """
    destination = Destination(None if out is None else _apart_from(out, inputs), overwrite)
    if not may_resume:
        destination.check()
    return destination


def file_destination(out: AnyPath, overwrite: bool, inputs: Iterable[AnyPath] = ()) -> Path:
    """Where one file goes, such as a report. It replaces another only when asked to."""
    file = _apart_from(out, inputs)
    if file.is_dir():
        raise InputError(f"{out}: is a folder; name a file")
    if file.exists() and not overwrite:
        raise InputError(f"{out}: exists; choose another name, or add --overwrite")
    return file


def empty_folder_destination(out: AnyPath) -> Path:
    """Where a model or a package goes. It never replaces anything."""
    folder = Path(out).absolute()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{out}: already holds files; choose another folder")
    return folder


def _apart_from(out: AnyPath, inputs: Iterable[AnyPath | None]) -> Path:
    """Refuse to write where one of the command's own inputs is, by whatever name it goes."""
    path = Path(out).absolute()
    if not path.exists():
        return path
    checked: set[Path] = set()
    for given in inputs:
        if given is None or not Path(given).exists():
            continue
        read = Path(given).resolve()
        if read.samefile(path):
            raise InputError(f"{out}: is being read by this command; choose another --out")
        for parent in set(read.parents) - checked:
            if parent.samefile(path):
                raise InputError(f"{out}: holds {given}, which is being read; choose another --out")
            checked.add(parent)
    return path
