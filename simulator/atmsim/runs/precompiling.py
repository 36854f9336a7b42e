"""On first use, compile on two cores.

The planner takes longest to compile, and a run needs it first. Meanwhile a second process flies a
few minutes of free flight, which needs most other kernels and leaves them in the cache. Nothing
waits for that process: a kernel that it has not yet reached is compiled here as usual.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from atmsim.compiled import watching_compiler

_SLOWEST_KERNEL = "plan_flight"
_SHORT_RUN = (
    "run freeflight --duration 10min --set sensors.preset=adsb --set sensors.recorder={} "
    "--predictor conflict.analytic --predictor phase.rules --no-report"
)


@contextmanager
def compiling_in_parallel() -> Iterator[None]:
    """Start the second process if the planner is compiled while this is open, and end it after."""
    is_started = False

    def notice(kernel_name: str | None) -> None:
        nonlocal is_started
        if kernel_name == _SLOWEST_KERNEL and not is_started and (os.cpu_count() or 1) > 1:
            is_started = True
            with suppress(OSError):  # Without it the command only takes longer.
                stack.enter_context(_short_run())

    with ExitStack() as stack, watching_compiler(notice):
        yield


@contextmanager
def _short_run() -> Iterator[None]:
    # It is to find the same atmsim as this process did, and not a file in the working folder.
    paths = [str(Path(path).absolute()) for path in sys.path if path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    nothing = subprocess.DEVNULL
    with (
        tempfile.TemporaryDirectory(prefix="atmsim-", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "atmsim", *_SHORT_RUN.split(), "--out", folder],
            stdin=nothing,
            stdout=nothing,
            stderr=nothing,
            env=environment,
        ) as process,
    ):
        try:
            yield
        finally:
            process.kill()
