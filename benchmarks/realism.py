"""Measure the scenario `airports` against three real airports (docs/explanation/airports.md)."""

import tempfile
import time
from pathlib import Path

import atmsim
import real_data
from realism_tell_apart import tell_apart
from realism_worth import worth

RECORDINGS = {"ESSA": "stockholm", "EKCH": "stockholm", "LFPG": "paris", "LFPO": "paris"}
TESTED = ("ESSA", "EKCH", "LFPG")
SAME_CITY = {"LFPG": "LFPO"}


def measure(folder):
    real = {}
    for airport, recording in RECORDINGS.items():
        real[airport] = folder / airport
        atmsim.import_traffic(real_data.path(recording), airport=airport, out=real[airport])
    started_s = time.perf_counter()
    drawn = atmsim.generate("airports", runs=60, out=folder / "airports").folder
    print(f"60 airports took {time.perf_counter() - started_s:.0f} s")

    print("Trained on `airports`:", worth([drawn], [real[airport] for airport in TESTED]))
    for airport in TESTED:
        others = [real[other] for other in real if other not in (airport, SAME_CITY.get(airport))]
        print("Trained on the other cities' real arrivals:", worth(others, [real[airport]]))
    for airport in TESTED:
        print(f"`airports` against {airport}")
        tell_apart(drawn, real[airport])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
