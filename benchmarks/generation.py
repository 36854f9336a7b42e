"""Time `atmsim generate` for Nanjing, with the default tables and with three."""

import argparse
import tempfile
from pathlib import Path

from timing import command_cost

TABLES = {"default tables": [], "three tables": ["--tables", "flights,tracks,samples/approach"]}


def generate(runs, *options):
    """The command's cost, and the megabytes that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--out", folder, "--seed", 2027, "--runs", runs, *options]
        cost = command_cost("generate", "eastflow", *options)
        return cost, sum(file.stat().st_size for file in Path(folder).rglob("*")) / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=30)
    runs = parser.parse_args().runs
    generate(2)  # Compiles, if that is still to do.
    for name, options in TABLES.items():
        cost, written_mb = generate(runs, *options)
        print(
            f"{runs} runs, {name}: {cost.command_s:.0f} s, {cost.peak_mb:.0f} MB of memory, "
            f"{written_mb:.0f} MB written"
        )
