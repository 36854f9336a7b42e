"""Where each run draws an airport of its own, the dataset keeps each run's whole scenario."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from atmsim.datasets.files import check_hashes
from atmsim.errors import InputError
from atmsim.scenario import Scenario

FILE_PATTERN = "run-[0-9][0-9][0-9][0-9][0-9].json"
FOLDER = "scenarios"


def run_scenario_name(run: int) -> str:
    """The file's path in the dataset."""
    return f"{FOLDER}/run-{run:05d}.json"


def run_scenario_file(scenario: Scenario) -> bytes:
    """The file's content. JSON is also YAML, so every command takes the file as a scenario."""
    return scenario.model_dump_json(indent=1, exclude={"extends"}).encode()


def read_run_scenario(folder: Path, manifest: Mapping[str, Any], run: int) -> Scenario:
    """The scenario that a run of the dataset flew."""
    name = run_scenario_name(run)
    check_hashes(folder, {name: manifest["hashes"].get(name, "")})
    try:
        return Scenario.model_validate_json((folder / name).read_bytes())
    except ValidationError as error:
        raise InputError(f"{folder / name}: is damaged: {error}") from None
