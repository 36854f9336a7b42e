"""The disk cache of compiled kernels.

Numba's own cache watches only the file that defines a function, so it goes stale when a constant or
a kernel from another file changes. Here each compiled kernel is stored under a fingerprint of all
that went into it: its bytecode, the values that it reads, the kernels that it calls, the types of
its arguments, the libraries' versions and the processor. A kernel that uses something whose
content cannot be fingerprinted is compiled in each process, and never stored.
"""

import dis
import enum
import hashlib
import pickle
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize, sigutils

from atmsim.caches import cache_folder

types: Any = numba.types  # Its stubs leave out most of the classes.

OPTIONS = {"error_model": "numpy", "nogil": True}
_KEEP_UNUSED_S = 30 * 86_400
# Numba has its own code for the functions of these packages, so the versions stand for them.
_LIBRARIES = ("builtins", "cmath", "math", "numba", "numpy", "operator", "_operator", "random")
_PLAIN_VALUES = (type(None), type(Ellipsis), bool, int, float, complex, str, bytes)
# The names of these Numba types say all that there is to know about them.
_PLAIN_TYPES = (
    types.Array,
    types.Boolean,
    types.NoneType,
    types.Number,
    types.NumPyRandomGeneratorType,
    types.Omitted,
    types.Record,
    types.StringLiteral,
    types.UnicodeType,
)


def fingerprint(compiled_function: Any) -> str:
    """A hash of a kernel's code and of all that it uses. It raises `NotCacheableError`."""
    return _Fingerprinter().of_kernel(compiled_function._cache)


class NotCacheableError(Exception):
    """A kernel uses something that could change without changing the kernel's fingerprint."""


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The disk cache of one kernel, with a file for each combination of argument types.

    Numba calls `load_overload` before it compiles, and `save_overload` after it has had to.
    """

    def __init__(self, function: Any) -> None:
        self.function = function
        self.name: str = function.__qualname__
        self.first_fingerprint: str | None = None
        self._files: dict[Any, Path] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        self.function.__qualname__ = self.name
        try:
            key = self._key(signature, context)
        except NotCacheableError:
            self._files.pop(signature, None)
            self.first_fingerprint = self.first_fingerprint or "none"
            return None
        # Numba names machine code after the function. Two versions of a kernel that are loaded
        # into one process must not share a name, or one would run in place of the other.
        self.function.__qualname__ = f"{self.name}_{key[:12]}"
        file = cache_folder("kernels") / f"{key}.nbc"
        self._files[signature] = file
        try:
            stored = pickle.loads(file.read_bytes())
        except Exception:  # It is missing or damaged, and will be compiled and written anew.
            return None
        with suppress(OSError):
            file.touch()  # Its date is that of its last use.
        return compiler.CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self._files.get(signature)
        # Such code holds addresses in this process, of a large array for example.
        if file is None or result.lifted or result.library.has_dynamic_globals:
            return
        unfinished = file.with_suffix(f".{uuid.uuid4().hex}.tmp")
        with suppress(OSError):  # A full disk only costs the next process some time.
            file.parent.mkdir(exist_ok=True)
            _delete_unused_kernels(file.parent)
            unfinished.write_bytes(serialize.dumps(result._reduce()))
            unfinished.replace(file)

    def _key(self, signature: Any, context: Any) -> str:
        code = _Fingerprinter().of_kernel(self)
        self.first_fingerprint = self.first_fingerprint or code
        argument_types, return_type = sigutils.normalize_signature(signature)
        arguments = [_describe_type(each) for each in argument_types]
        versions = (sys.version, numba.__version__, np.__version__)
        settings = (OPTIONS, numba.config.BOUNDSCHECK, numba.config.OPT)
        processor = context.codegen().magic_tuple()
        return _hash((code, arguments, return_type, versions, settings, processor))


class _Fingerprinter:
    """Describes a kernel, and all that it reaches, in terms that are the same in any process."""

    def __init__(self) -> None:
        self._fingerprints: dict[KernelCache, str] = {}

    def of_kernel(self, kernel_cache: KernelCache) -> str:
        if kernel_cache in self._fingerprints:
            return self._fingerprints[kernel_cache]
        self._fingerprints[kernel_cache] = kernel_cache.name  # For a kernel that calls itself.
        function = kernel_cache.function
        found = _hash((function.__module__, kernel_cache.name, self._describe_function(function)))
        if kernel_cache.first_fingerprint not in (None, found):
            raise NotCacheableError(f"{kernel_cache.name} was compiled with other values")
        self._fingerprints[kernel_cache] = found
        return found

    def _describe_function(self, function: Any) -> list[Any]:
        code = function.__code__
        closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
        keyword_defaults = tuple((function.__kwdefaults__ or {}).items())
        names = sorted({name for each in _with_inner_code(code) for name in each.co_names})
        parts = [self._describe((code, closure, function.__defaults__, keyword_defaults), names)]
        for name, *attributes in _globals_read(code):
            if name not in function.__globals__:  # It is one of Python's built-ins.
                continue
            value = function.__globals__[name]
            while attributes and _is_own_module(value):
                value = getattr(value, attributes.pop(0), None)
            parts.append((name, self._describe(value, names)))
        return parts

    def _describe(self, value: Any, names: list[str]) -> Any:
        """`names` are the attributes that the kernel may read, if `value` is a module."""
        if type(value) in _PLAIN_VALUES:
            return value
        if isinstance(getattr(value, "_cache", None), KernelCache):
            return ("kernel", self.of_kernel(value._cache))
        if isinstance(value, tuple):
            fields = getattr(value, "_fields", None)
            return ("tuple", fields, [self._describe(each, names) for each in value])
        if isinstance(value, frozenset):
            return ("set", sorted(repr(self._describe(each, names)) for each in value))
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            content = hashlib.sha256(value.tobytes()).hexdigest()
            return ("array", value.dtype, value.shape, value.strides, content)
        if isinstance(value, np.dtype | types.Number | types.Boolean):
            return ("type", repr(value))
        if isinstance(value, CodeType):
            arguments = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames)
            constants = self._describe(value.co_consts, names)
            return (value.co_code, value.co_exceptiontable, value.co_names, arguments, constants)
        if isinstance(value, ModuleType):
            return self._describe_module(value, names)
        if isinstance(value, enum.Enum):
            return ("member", value.name, self._describe(type(value), names))
        if isinstance(value, enum.EnumType):
            members: Any = value.__members__
            items = tuple((name, member.value) for name, member in members.items())
            return ("enum", value.__module__, value.__name__, self._describe(items, names))
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            defaults = self._describe(value.__new__.__defaults__, names)
            return ("named tuple", value.__module__, value.__name__, value._fields, defaults)
        if _is_from_library(value):
            return ("library", value.__module__, value.__name__)
        raise NotCacheableError(f"it uses {value!r}")

    def _describe_module(
        self, module: ModuleType, names: list[str], path: tuple[ModuleType, ...] = ()
    ) -> list[Any]:
        """Describe a module that is passed around, so that any of the names may be read from it.

        `path` has the modules through which it was reached, since they can import each other.
        """
        parts: list[Any] = [module.__name__]
        if not _is_own_module(module) or module in path:
            return parts
        for name in names:
            attribute = getattr(module, name, None)
            if isinstance(attribute, ModuleType):
                parts.append((name, self._describe_module(attribute, names, (*path, module))))
            elif attribute is not None:
                parts.append((name, self._describe(attribute, names)))
        return parts


def _describe_type(numba_type: Any) -> Any:
    """Describe the type of a kernel's argument."""
    if isinstance(numba_type, types.BaseNamedTuple):
        # Its name leaves out the class's module and the order of its fields. Both are compiled in.
        members = [_describe_type(each) for each in numba_type]
        return (str(numba_type), numba_type.instance_class.__module__, numba_type.fields, members)
    if isinstance(numba_type, types.BaseTuple):
        return (str(numba_type), [_describe_type(each) for each in numba_type])
    if isinstance(numba_type, types.List | types.ListType):
        return (str(numba_type), _describe_type(numba_type.dtype))
    if isinstance(numba_type, _PLAIN_TYPES):
        return str(numba_type)
    raise NotCacheableError(f"it takes a {numba_type}")


def _is_from_library(value: Any) -> bool:
    module = str(getattr(value, "__module__", ""))
    if module.partition(".")[0] not in _LIBRARIES:
        return False
    return getattr(sys.modules.get(module), getattr(value, "__name__", ""), None) is value


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _is_own_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES


@cache
def _globals_read(code: CodeType) -> list[tuple[str, ...]]:
    """Each global that the code loads, with the attributes that follow: `("records", "NONE")`."""
    chains: list[list[str]] = []
    is_in_chain = False
    for each in _with_inner_code(code):
        for instruction in dis.get_instructions(each):
            if instruction.opname == "LOAD_GLOBAL":
                chains.append([instruction.argval])
                is_in_chain = True
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and is_in_chain:
                # Another branch may arrive here with another object.
                is_in_chain = not instruction.is_jump_target
                if is_in_chain:
                    chains[-1].append(instruction.argval)
            elif instruction.opname != "EXTENDED_ARG" or instruction.is_jump_target:
                is_in_chain = False
    return sorted({tuple(chain) for chain in chains})


def _hash(description: object) -> str:
    return hashlib.sha256(repr(description).encode()).hexdigest()[:32]


@cache
def _delete_unused_kernels(folder: Path) -> None:
    """Once in a process, delete the kernels that nothing has loaded for a month."""
    oldest_kept = time.time() - _KEEP_UNUSED_S
    for file in folder.iterdir():
        with suppress(OSError):  # Another process may be doing the same.
            if file.stat().st_mtime < oldest_kept:
                file.unlink()
    # atmsim 0.1 left a whole folder for each version of its sources.
    for old_folder in folder.parent.glob("kernels-" + "[0-9a-f]" * 16):
        with suppress(OSError):
            if old_folder.stat().st_mtime < oldest_kept:
                shutil.rmtree(old_folder)
