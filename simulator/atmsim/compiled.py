"""The one decorator for hot loops: Numba, with a disk cache that cannot go stale."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import event
from numpy.typing import NDArray

from atmsim.caches import cache_folder

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One row of a structured array; kernels read its fields as attributes.
Function = TypeVar("Function", bound=Callable[..., Any])

_KERNEL_SOURCES = ("compiled.py", "units.py", "noise.py", "geometry/*.py", "world/kernels/*.py")


@cache
def _kernel_folder() -> str:
    # Numba notices a change to a kernel's own file, but not to the kernels and constants that it
    # takes from other files. So the folder is named after all of them.
    package, digest = Path(__file__).parent, hashlib.sha256()
    for pattern in _KERNEL_SOURCES:
        for source in sorted(package.glob(pattern)):
            digest.update(source.read_bytes())
    return str(cache_folder(f"kernels-{digest.hexdigest()[:16]}"))


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[str | None], object]) -> None:
        self._tell, self._names = tell, list[str]()

    def on_start(self, started: Any) -> None:
        self._names.append(started.data["dispatcher"].py_func.__name__)
        self._tell(self._names[-1])

    def on_end(self, ended: Any) -> None:
        self._names.pop()
        self._tell(self._names[-1] if self._names else None)


def watching_compiler(tell: Callable[[str | None], object]) -> AbstractContextManager[object]:
    """While this is open, `tell` hears which function is being compiled, or None."""
    return cast(
        AbstractContextManager[object], event.install_listener("numba:compile", _Listener(tell))
    )


def kernel(function: Function) -> Function:
    """Compile `function` on its first call."""
    folder, users_folder = _kernel_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = users_folder
