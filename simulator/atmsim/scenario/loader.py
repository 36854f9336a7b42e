"""From a file or a bundled name to a validated scenario."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from atmsim.errors import InputError, unknown
from atmsim.scenario.demand_table import read_demand
from atmsim.scenario.document import Document, read_file, read_value
from atmsim.scenario.fields import BadValueError
from atmsim.scenario.messages import explain
from atmsim.scenario.references import check_references
from atmsim.scenario.schema import LONGEST_RUN_H, Scenario


@dataclass(frozen=True)
class LoadedScenario:
    name: str
    scenario: Scenario
    document: Document
    """Says where a key was written, for errors that are found later."""

    def changed(self, overrides: Mapping[str, object]) -> "LoadedScenario":
        if not overrides:
            return self
        document = Document(
            self.document.origin, self.scenario.model_dump(mode="json"), dict(self.document.places)
        )
        del document.data["extends"]
        return _validated(self.name, document, overrides)

    def unchecked(self, **values: object) -> "LoadedScenario":
        """With values that are known to be valid, as `Scenario.with_values` takes them."""
        return replace(self, scenario=self.scenario.with_values(**values))


def bundled_scenarios(subfolder: str = "") -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # In a checkout they lie beside the source roots; a wheel holds them inside the package.
    folder = (
        package / "scenarios"
        if (package / "scenarios").is_dir()
        else package.parents[1] / "scenarios"
    )
    return {path.stem: path for path in sorted((folder / subfolder).glob("*.yaml"))}


def load_scenario(
    source: str | PathLike[str], overrides: Mapping[str, object] | None = None
) -> LoadedScenario:
    """Read `source` and what it extends. Overrides map dotted keys to values or to YAML text."""
    path = _find(str(source), Path())
    return _validated(path.stem, _read_with_bases(path, ()), overrides or {})


def _validated(
    scenario_name: str, document: Document, overrides: Mapping[str, object]
) -> LoadedScenario:
    for name, value in overrides.items():
        key = tuple(name.split("."))
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        document.assign(key, read_value(text, f"option {name}={text}", key))
    if "extends" in document.data:
        raise document.error(("extends",), "can be set only in a file")
    _read_demand_table(document)
    try:
        try:
            scenario = Scenario.model_validate(document.data)
        except ValidationError as error:
            raise explain(error, Scenario) from None
        scenario = _covering_supplied_flights(scenario)
        check_references(scenario)
    except BadValueError as error:
        raise document.error(error.key, str(error)) from None
    return LoadedScenario(scenario_name, scenario, document)


def _covering_supplied_flights(scenario: Scenario) -> Scenario:
    """Without a stated duration, the run lasts until the last supplied flight."""
    if "duration_h" in scenario.model_fields_set or not scenario.demand.flights:
        return scenario
    last = max(flight.time for flight in scenario.demand.flights)
    hours = max((last - scenario.start) // timedelta(hours=1) + 1, 1)
    if hours > LONGEST_RUN_H:
        problem = f"is more than {LONGEST_RUN_H // 24} days before the last supplied flight"
        raise BadValueError(("start",), f"{scenario.start.isoformat()} {problem}")
    return scenario.model_copy(update={"duration_h": float(hours)})


def _find(name: str, folder: Path, other_than: Path | None = None) -> Path:
    path, bundled = folder / name, bundled_scenarios()
    if path.is_file() and path.resolve() != other_than:
        return path
    if name.removesuffix(".yaml") in bundled:
        return bundled[name.removesuffix(".yaml")]
    if path.exists():
        return path
    beside = [str(Path(name).with_name(file.name)) for file in path.parent.glob("*.y*ml")]
    raise InputError(unknown("scenario", name, [*beside, *bundled]))


def _read_with_bases(path: Path, chain: tuple[Path, ...]) -> Document:
    document = read_file(path)
    if not isinstance(document.data, dict):
        problem = "is empty" if document.data is None else "is no mapping of keys to values"
        raise InputError(f"{path}:1: the file {problem}; start with `extends: eastflow`, say")
    if "cases" in document.data:
        raise InputError(f"{path}: is a study, not a scenario; run it with `atmsim bench`")
    for section, key in (("demand", "table"), ("training", "scenario")):
        values = document.data.get(section)
        if isinstance(values, dict) and isinstance(name := values.get(key), str):
            is_bundled = key == "scenario" and name in bundled_scenarios()
            values[key] = name if is_bundled else str(path.parent / name)
    if "extends" not in document.data:
        return document
    name, chain = document.data.pop("extends"), (*chain, path.resolve())
    if not isinstance(name, str):
        raise document.error(("extends",), "should be one file or bundled name")
    try:
        base_path = _find(name, path.parent, other_than=chain[-1])
    except InputError as error:
        raise document.error(("extends",), str(error)) from None
    if base_path.resolve() in chain:
        raise document.error(("extends",), f"{name} leads back to this file")
    base = _read_with_bases(base_path, chain)
    base.extend(document)
    return base


def _read_demand_table(document: Document) -> None:
    """Move the table's rows into `flights`, so that the resolved scenario stands alone."""
    demand = document.data.get("demand")
    if not isinstance(demand, dict) or not isinstance(demand.get("table"), str):
        return
    path, flights = Path(demand.pop("table")), demand.setdefault("flights", [])
    if not path.is_file():
        raise document.error(("demand", "table"), f"there is no file {path}")
    if isinstance(flights, list):
        document.places.setdefault(("demand", "flights"), str(path))
        for place, row in read_demand(path):
            document.places["demand", "flights", len(flights)] = place
            flights.append(row)
