"""Where atmsim keeps what it can make again: kernels, OpenAP's figures and trained models."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("ATMSIM_CACHE") or user_cache_path("atmsim")) / name
