"""Read a stream of batches in a new Python process, and pass them back through a pipe.

Polars hangs in a forked process, because its threads are not forked with it, and the workers of a
torch DataLoader are forked by default on Linux. They may not use multiprocessing either.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator

from atmsim.errors import InputError, SimulationError, describe_error
from atmsim.evaluation.examples import Batch
from atmsim.experiments.batches import BatchStream

_IMPORTED_IN = os.getpid()


def is_forked() -> bool:
    """Whether this process is a copy of the one that imported atmsim."""
    return os.getpid() != _IMPORTED_IN


def read_in_new_process(stream: BatchStream) -> Iterator[Batch]:
    """The stream's batches. The pipe makes the process wait, so it runs only a batch ahead."""
    # It is to find the same atmsim as this process did, and not a file in the working folder.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:
        assert process.stdin and process.stdout
        try:
            pickle.dump(stream, process.stdin)
            process.stdin.close()
            while (received := pickle.load(process.stdout)) is not None:
                if isinstance(received, Exception):
                    raise received
                yield received
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise SimulationError("the process that read the samples ended early") from None
        finally:
            process.kill()


def _serve() -> None:
    """Write each batch of the stream on standard input, and then None or the error."""
    ending: Exception | None = None
    try:
        for batch in pickle.load(sys.stdin.buffer):
            _send(batch)
    except (InputError, SimulationError) as error:
        ending = error
    except Exception as error:
        ending = SimulationError(f"the samples cannot be read: {describe_error(error)}")
    _send(ending)


def _send(message: object) -> None:
    try:
        pickle.dump(message, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # The reader has gone, so there is nobody to tell.
        os._exit(0)


if __name__ == "__main__":
    _serve()
