"""The traffic lists of the resolution benchmark. The peer's environment reads them too.

A case is `sectorD`, with D flights at once in 10,000 square NM, or `circleN`. All are centred on
0 N 0 E, where a flat map is nearly exact.
"""

import csv
import math
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np

COLUMNS = ["id", "start_s", "lat", "lon", "alt_ft", "heading_deg", "tas_kt", "exit_lat", "exit_lon"]
EARTH_NM = 6_371_000 / 1852
NM_PER_DEG = math.radians(EARTH_NM)
SETTLED_S = 120

_LEVEL_FT = 33_000
_SECTOR_RADIUS_NM = 56.42
_CIRCLE_RADIUS_NM = 60.0
_ENTRIES_S = 3600


def write_list(case, seed, path):
    """Draw a case's flights, and write them as a CSV file."""
    size = int(case[6:])
    rows = _circle(size) if case.startswith("circle") else _sector(size, seed)
    with Path(path).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])


def read_list(path):
    """A list's columns as arrays, in the order of entry."""
    with Path(path).open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: float(row["start_s"]))
    columns = {name: np.array([row[name] for row in rows], float) for name in COLUMNS[1:]}
    return SimpleNamespace(id=[row["id"] for row in rows], **columns)


def _row(number, start_s, entry_nm, exit_nm, speed_kt):
    heading_deg = math.degrees(math.atan2(*(exit_nm - entry_nm))) % 360
    entry_deg = np.round(entry_nm[::-1] / NM_PER_DEG, 6)
    exit_deg = np.round(exit_nm[::-1] / NM_PER_DEG, 6)
    name = f"AC{number:04d}"
    return [name, start_s, *entry_deg, _LEVEL_FT, round(heading_deg, 3), speed_kt, *exit_deg]


def _direction(bearing_rad):
    return np.array([math.sin(bearing_rad), math.cos(bearing_rad)])


def _circle(count):
    """Flights at 450 kt that all reach the centre at the same instant."""
    entries = [_CIRCLE_RADIUS_NM * _direction(2 * math.pi * each / count) for each in range(count)]
    return [_row(number, 0, entry, -entry, 450) for number, entry in enumerate(entries)]


def _sector(density, seed):
    """An hour of Poisson entries to a disc of 10,000 square NM, on even chords, at 420 to 460 kt.

    An entry is drawn again if, on straight paths, it starts within 10 NM of another flight or
    comes within 6 NM of one in its first 120 s.
    """
    generator = random.Random(seed)
    mean_flight_s = 1.71 * _SECTOR_RADIUS_NM / 440 * 3600
    per_s = density * math.pi * _SECTOR_RADIUS_NM**2 / 1e4 / mean_flight_s
    ahead_s = np.arange(0, SETTLED_S + 1, 5.0)[:, None]
    rows = []
    flying = []
    time_s = 0.0
    while (time_s := time_s + generator.expovariate(per_s)) < _ENTRIES_S:
        start_s = int(time_s)
        flying = [each for each in flying if each.end_s > start_s]
        others_nm = [
            each.entry_nm + each.velocity * (start_s - each.start_s + ahead_s) for each in flying
        ]
        while True:
            bearing_rad = generator.uniform(0, 2 * math.pi)
            slant_rad = math.asin(generator.uniform(-0.9, 0.9))
            speed_kt = generator.randint(420, 460)
            entry_nm = _SECTOR_RADIUS_NM * _direction(bearing_rad)
            course = _direction(bearing_rad + math.pi + slant_rad)
            velocity = course * speed_kt / 3600
            gaps_nm = (np.hypot(*(each - entry_nm - velocity * ahead_s).T) for each in others_nm)
            if all(gap_nm[0] > 10 and gap_nm.min() > 6 for gap_nm in gaps_nm):
                break
        length_nm = 2 * _SECTOR_RADIUS_NM * math.cos(slant_rad)
        end_s = start_s + length_nm / speed_kt * 3600
        flying.append(
            SimpleNamespace(start_s=start_s, end_s=end_s, entry_nm=entry_nm, velocity=velocity)
        )
        rows.append(_row(len(rows), start_s, entry_nm, entry_nm + course * length_nm, speed_kt))
    return rows
