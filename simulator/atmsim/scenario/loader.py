"""From a file or a bundled name to a validated scenario."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from atmsim.errors import InputError, unknown
from atmsim.scenario.demand_table import read_demand
from atmsim.scenario.document import Document, read_file, read_value
from atmsim.scenario.fields import BadValueError
from atmsim.scenario.messages import explain
from atmsim.scenario.random_airport import gather_fixed_values, restore_fixed_values
from atmsim.scenario.references import check_references
from atmsim.scenario.schema import LONGEST_RUN_H, Scenario


@dataclass(frozen=True)
class LoadedScenario:
    """A validated scenario, with its name and the document that it was read from."""

    name: str
    scenario: Scenario
    document: Document
    """Says where a key was written, for errors that are found later."""

    def changed(self, overrides: Mapping[str, object]) -> "LoadedScenario":
        """A validated copy with some values overridden, as in `load_scenario`."""
        if not overrides:
            return self
        return _validate(self.name, self._as_document(), overrides)

    def at_airport(self, drawn: dict[str, Any]) -> "LoadedScenario":
        """A scenario that has `random_airport`, at one airport that was drawn for it."""
        own = self._as_document()
        for key in ("random_airport", "description", "start"):
            del own.data[key]
        own.data["training"]["by_task"] = {}  # It says how airports are drawn for each task.
        document = Document(own.origin, drawn, warned=own.warned)
        document.extend(own)
        return _validate(self.name, document, {})

    def unchecked(self, **values: object) -> "LoadedScenario":
        """A copy with other values, which are not validated. See `Scenario.with_values`."""
        return replace(self, scenario=self.scenario.with_values(**values))

    def _as_document(self) -> Document:
        data = self.scenario.model_dump(mode="json")
        del data["extends"]
        # Only what was written, so that a changed preset can act.
        data["sensors"] = self.scenario.sensors.model_dump(mode="json", exclude_unset=True)
        restore_fixed_values(data)
        return replace(self.document, data=data, locations=dict(self.document.locations))


def bundled_scenarios(subfolder: str = "") -> dict[str, Path]:
    """The files of the scenarios that come with atmsim, by name."""
    package = Path(__file__).parents[1]
    folder = package / "scenarios"
    if not folder.is_dir():  # A wheel has them inside the package, and a checkout at its root.
        folder = package.parents[1] / "scenarios"
    return {path.stem: path for path in sorted((folder / subfolder).glob("*.yaml"))}


def load_scenario(
    source: str | PathLike[str], overrides: Mapping[str, object] | None = None
) -> LoadedScenario:
    """Read `source` and what it extends. Overrides map dotted keys to values or to YAML text."""
    path = _find_file(str(source), Path())
    return _validate(path.stem, _read_with_bases(path, ()), overrides or {})


def _validate(
    scenario_name: str, document: Document, overrides: Mapping[str, object]
) -> LoadedScenario:
    """Apply the overrides to the document, and validate the result."""
    for name, value in overrides.items():
        key = tuple(name.split("."))
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        document.assign(key, read_value(text, f"option {name}={text}", key))
    if "extends" in document.data:
        raise document.error(("extends",), "can be set only in a file")
    try:
        gather_fixed_values(document.data)
        _read_demand_table(document)
        scenario = Scenario.model_validate(document.data)
        scenario = _cover_supplied_flights(scenario)
        check_references(scenario)
    except ValidationError as error:
        problem = explain(error, Scenario)
        raise document.error(problem.key, str(problem)) from None
    except BadValueError as error:
        raise document.error(error.key, str(error)) from None
    return LoadedScenario(scenario_name, scenario, document)


def _cover_supplied_flights(scenario: Scenario) -> Scenario:
    """Without a stated duration, the run lasts until the last supplied flight."""
    if "duration_h" in scenario.model_fields_set or not scenario.demand.flights:
        return scenario
    last = max(flight.time for flight in scenario.demand.flights)
    hours = max((last - scenario.start) // timedelta(hours=1) + 1, 1)
    if hours > LONGEST_RUN_H:
        problem = f"is more than {LONGEST_RUN_H // 24} days before the last supplied flight"
        raise BadValueError(("start",), f"{scenario.start.isoformat()} {problem}")
    return scenario.model_copy(update={"duration_h": float(hours)})


def _find_file(name: str, folder: Path, other_than: Path | None = None) -> Path:
    """The file that a name means: one relative to `folder`, or else a bundled scenario."""
    path = folder / name
    bundled = bundled_scenarios()
    if path.is_file() and path.resolve() != other_than:
        return path
    if name.removesuffix(".yaml") in bundled:
        return bundled[name.removesuffix(".yaml")]
    if path.exists():
        return path
    beside = [str(Path(name).with_name(file.name)) for file in path.parent.glob("*.y*ml")]
    raise InputError(unknown("scenario", name, beside + list(bundled)))


def _read_with_bases(path: Path, chain: tuple[Path, ...]) -> Document:
    """Read a file and those that it extends. `chain` has the files that extend this one."""
    document = read_file(path)
    if not isinstance(document.data, dict):
        problem = "is empty" if document.data is None else "is no mapping of keys to values"
        raise InputError(f"{path}:1: the file {problem}; start with `extends: eastflow`, say")
    if "cases" in document.data:
        raise InputError(f"{path}: is a study, not a scenario; run it with `atmsim bench`")
    _resolve_relative_paths(document.data, path.parent)
    if "extends" not in document.data:
        return document
    name = document.data.pop("extends")
    chain += (path.resolve(),)
    if not isinstance(name, str):
        raise document.error(("extends",), "should be one file or bundled name")
    try:
        base_path = _find_file(name, path.parent, other_than=chain[-1])
    except InputError as error:
        raise document.error(("extends",), str(error)) from None
    if base_path.resolve() in chain:
        raise document.error(("extends",), f"{name} leads back to this file")
    base = _read_with_bases(base_path, chain)
    base.extend(document)
    return base


def _resolve_relative_paths(data: dict[str, Any], folder: Path) -> None:
    """A file that a scenario names is relative to the scenario's own folder."""
    demand = data.get("demand")
    if isinstance(demand, dict) and isinstance(demand.get("table"), str):
        demand["table"] = str(folder / demand["table"])
    training = data.get("training")
    name = training.get("scenario") if isinstance(training, dict) else None
    if isinstance(name, str) and name not in bundled_scenarios():
        data["training"]["scenario"] = str(folder / name)


def _read_demand_table(document: Document) -> None:
    """Move the table's rows into `flights`, so that the resolved scenario stands alone."""
    demand = document.data.get("demand")
    if not isinstance(demand, dict) or not isinstance(demand.get("table"), str):
        return
    path = Path(demand.pop("table"))
    flights = demand.setdefault("flights", [])
    if not path.is_file():
        raise document.error(("demand", "table"), f"there is no file {path}")
    if isinstance(flights, list):
        document.locations.setdefault(("demand", "flights"), str(path))
        for location, row in read_demand(path):
            document.locations["demand", "flights", len(flights)] = location
            flights.append(row)
