"""Write files so that they are whole or absent, and notice when one has changed since."""

import glob
import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import xxhash

from atmsim.errors import InputError

HASH_ALGORITHM = "xxh3_64"
"""It finds accidents, not forgeries, and is quick enough to check gigabytes before each use."""


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Replace one file, such as a report, and return once the disk has it."""
    for left_over in path.parent.glob(unfinished_pattern(glob.escape(path.name))):
        left_over.unlink(missing_ok=True)
    write_then_rename(path, content, sync=True)
    sync_to_disk([path.parent])


def write_then_rename(path: Path, content: bytes | memoryview, sync: bool = False) -> None:
    """Write under a hidden name, which readers skip, and then give the file its real one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        unfinished.write_bytes(content)
        if sync:
            sync_to_disk([unfinished])
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def unfinished_pattern(name_pattern: str) -> str:
    """The glob pattern of what a killed write of such a file leaves behind."""
    return f".{name_pattern}.[0-9]*.tmp"


def sync_to_disk(paths: Iterable[Path]) -> None:
    """Wait until these files and folders would survive a power cut."""
    for path in paths:
        is_folder = path.is_dir()
        if is_folder and os.name == "nt":  # Windows cannot open a folder.
            continue
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def hash_bytes(content: bytes | memoryview) -> str:
    """The hash as 16 hexadecimal digits, as `xxhsum -H3` prints it."""
    return xxhash.xxh3_64_hexdigest(content)


def hash_file(path: Path) -> str:
    """The same as `hash_bytes` of the file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()


def check_hashes(folder: Path, hashes: Mapping[str, str]) -> None:
    """Raise InputError if a file is missing or has changed. Names are relative to `folder`."""
    for name, expected in hashes.items():
        path = folder / name
        if not path.is_file():
            raise InputError(f"{path}: is missing")
        if hash_file(path) != expected:
            raise InputError(f"{path}: is damaged, or was changed after it was written")
