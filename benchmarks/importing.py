"""Time `atmsim import` on 10 million simulated reports, in each kind of file."""

import contextlib
import tempfile

import exports
from timing import command_cost

if __name__ == "__main__":
    for name in ("traffic.parquet", "opensky.csv", "positions.csv", "traffic.csv"):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            rows = exports.write(name, days=53)
            cost = command_cost("import", name, "--airport", "ZSNJ", "--out", "out")
        print(f"{name}, {rows:,} rows: {cost.command_s:.0f} s, {cost.peak_mb:,.0f} MB", flush=True)
