"""Where atmsim keeps what it can make again: kernels, tables, templates and trained models."""

import atexit
import logging
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    return _writable(os.environ.get("ATMSIM_CACHE") or str(user_cache_path("atmsim"))) / name


@cache
def _writable(root: str) -> Path:
    try:
        Path(root).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        logging.getLogger("atmsim").warning(
            "%s: %s, so each command compiles anew. Set ATMSIM_CACHE to a folder of your own",
            root,
            error.strerror,
        )
        # A private one, which workers share: kernels are code, so no fixed name in /tmp will do.
        root = os.environ["ATMSIM_CACHE"] = tempfile.mkdtemp(prefix="atmsim-")
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return Path(root).absolute()
