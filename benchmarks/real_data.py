"""Where the public recordings are. Their terms keep them out of this repository."""

import os
import sys
from pathlib import Path

FILES = {
    "paris": "tracks/paris-2021-10-07.parquet",
    "stockholm": "tracks/stockholm-copenhagen-2023-04.parquet",
    "switzerland": "tracks/switzerland-2018-08-01.parquet",
    "dirty": "tracks/heathrow-dirty-2017-08-02.parquet",
    "heathrow": "arrivals/heathrow-2019-03.parquet",
    "zurich": "arrivals/zurich-2019-03.parquet",
    "recorder": "recorder/dashlink-tail-652.parquet",
    "a320": "fuel/fuelflow_a320.json.gz",
}
ABSENT = "set ATMSIM_REAL_DATA to a folder with the files that docs/explanation/validation.md lists"


def folder():
    place = os.environ.get("ATMSIM_REAL_DATA")
    return Path(place) if place and Path(place).is_dir() else None


def path(name):
    return (folder() or sys.exit(ABSENT)) / FILES.get(name, name)
