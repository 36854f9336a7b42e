"""The command line."""

from atmsim.cli.commands import app

__all__ = ["app"]
