"""Time `atmsim generate`: a year of Nanjing, one job against two, and memory against runs."""

import tempfile

from timing import command_cost

TABLES = "flights,tracks,samples/approach"


def generate(runs, jobs):
    with tempfile.TemporaryDirectory() as folder:
        options = ["--seed", 2027, "--runs", runs, "--jobs", jobs, "--tables", TABLES]
        return command_cost("generate", "eastflow", "--out", folder, *options)


if __name__ == "__main__":
    generate(2, 2)  # Compiles, if that is still to do.
    for runs, jobs in ((30, 2), (365, 2), (365, 1)):
        cost = generate(runs, jobs)
        print(
            f"{runs} runs, {jobs} jobs: {cost.command_s:.0f} s, {cost.peak_mb:.0f} MB", flush=True
        )
