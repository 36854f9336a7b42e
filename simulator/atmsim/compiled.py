"""The `kernel` decorator, which compiles a hot loop with Numba and caches the result on disk."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import codegen, compiler, event, registry
from numpy.typing import NDArray

from atmsim.kernel_cache import OPTIONS, KernelCache

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One row of a structured array; kernels read its fields as attributes.
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` with Numba on its first call, and keep the result for later processes.

    >>> import numpy as np
    >>> @kernel
    ... def total(values):
    ...     result = 0.0
    ...     for value in values:
    ...         result += value
    ...     return result
    >>> total(np.array([1.0, 2.5]))
    3.5
    """
    dispatcher = numba.njit(**OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Like `kernel`, for a function that only kernels call and that creates no array.

    It has no entry point for Python and counts no references, so it compiles and runs faster.
    Its machine code is copied into each caller.
    """
    return cast(Function, _Subroutine(function, is_copied=True))


def large_subroutine(function: Function) -> Function:
    """A `subroutine` that is called and not copied, because it is long and has several callers."""
    return cast(Function, _Subroutine(function, is_copied=False))


class _Subroutine(registry.CPUDispatcher):  # type: ignore[misc]
    """Numba's dispatcher for a function that Python cannot call."""

    def __init__(self, function: Any, is_copied: bool) -> None:
        options = {
            "nopython": True,
            "no_cpython_wrapper": True,
            "no_cfunc_wrapper": True,
            "_nrt": False,
            "forceinline": is_copied,
        }
        super().__init__(
            function, targetoptions=OPTIONS | options, pipeline_class=_SubroutineCompiler
        )
        self._cache = KernelCache(function)

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"only a kernel can call the subroutine {self.py_func.__name__}")

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Or Numba would compile it again for each whole-number constant that it is passed.
        plain_types = [numba.types.unliteral(each) for each in arguments]
        return super().get_call_template(plain_types, keywords)


class _SubroutineCode(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A subroutine as LLVM's intermediate code, which the kernels that call it take in.

    Numba would also optimise it and make machine code of it, with all that it calls. That is
    never run, and would be made again at each level of the calls above it.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # This keeps a copy for the callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        self._finalized = False
        super()._finalize_final_module()


class _SubroutineCompiler(compiler.Compiler):  # type: ignore[misc]
    """Numba's compiler, made to stop at `_SubroutineCode`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _SubroutineCode(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _CompilerListener(event.Listener):  # type: ignore[misc]
    """Passes on the name of the innermost function that Numba is compiling."""

    def __init__(self, notify: Callable[[str | None], object]) -> None:
        self._notify = notify
        self._names: list[str] = []

    def on_start(self, started: Any) -> None:
        self._names.append(started.data["dispatcher"].py_func.__name__)
        self._notify(self._names[-1])

    def on_end(self, ended: Any) -> None:
        self._names.pop()
        self._notify(self._names[-1] if self._names else None)


def watching_compiler(notify: Callable[[str | None], object]) -> AbstractContextManager[object]:
    """While this is open, `notify` is given the name of the function being compiled, or None."""
    listening = event.install_listener("numba:compile", _CompilerListener(notify))
    return cast(AbstractContextManager[object], listening)
