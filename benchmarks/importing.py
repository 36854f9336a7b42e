"""Time `atmsim import`: `large` on 10 million simulated reports, `many` on many small files."""

import contextlib
import sys
import tempfile
from pathlib import Path

import exports
from timing import command_cost

FILE_COUNT = 655
TRACE_COUNT = 3000
ROWS_A_FILE = 1000


def import_cost(name):
    return command_cost("import", name, "--airport", "ZSNJ", "--out", "out", "--overwrite")


def best_time_s(name):
    return min(import_cost(name).command_s for _ in range(3))


def time_large_files():
    for name in ("traffic.parquet", "opensky.csv", "positions.csv", "traffic.csv"):
        row_count = exports.write(name, days=53)
        cost = import_cost(name)
        print(f"{name}, {row_count:,} rows: {cost.command_s:.0f} s, {cost.peak_mb:,.0f} MB")
        Path(name).unlink()


def time_many_files():
    tracks = exports.simulated("tracks", days=17).drop("run").sort("flight_id", "timestamp")
    rows = tracks.head(FILE_COUNT * ROWS_A_FILE)
    rows.write_csv("one.csv")
    Path("parts").mkdir()
    for number, part in enumerate(rows.iter_slices(ROWS_A_FILE)):
        part.write_csv(f"parts/{number:03d}.csv")
    one_s = best_time_s("one.csv")
    many_s = best_time_s("parts")
    print(f"{len(rows):,} rows in one CSV file: {one_s:.1f} s")
    print(f"In {FILE_COUNT} files: {many_s:.1f} s, or {many_s / one_s:.2f} times that")

    rows = tracks.head(TRACE_COUNT * ROWS_A_FILE)
    exports.write_traces(rows, Path("traces"), ROWS_A_FILE)
    print(f"{len(rows):,} rows in {TRACE_COUNT:,} readsb traces: {best_time_s('traces'):.1f} s")


if __name__ == "__main__":
    jobs = {"large": time_large_files, "many": time_many_files}
    for job in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            jobs[job]()
