"""Stream `atmsim.samples` from one day and from ten, and show that its memory stays the same."""

import time

import psutil

import atmsim
from atmsim.api.questions import PARTS

CONTEXT = {"history_length": 20, "traffic_count": 8, "traffic_history_length": 10}


def stream(duration):
    started_s = time.process_time()
    process = psutil.Process()
    count = 0
    streamed_bytes = 0
    peak_bytes = 0
    for questions, labels in atmsim.samples("eastflow", "trajectory", duration=duration, **CONTEXT):
        count += len(labels)
        for part in PARTS:
            streamed_bytes += sum(values.nbytes for values in getattr(questions, part).values())
        peak_bytes = max(peak_bytes, process.memory_info().rss)
    return (
        f"| {duration} | {count:,} | {streamed_bytes / 1e9:.1f} GB | {peak_bytes / 1e6:.0f} MB "
        f"| {time.process_time() - started_s:.0f} s |"
    )


if __name__ == "__main__":
    stream("1h")  # Compiles, if that is still to do.
    for duration in ("1d", "10d"):
        print(stream(duration), flush=True)
