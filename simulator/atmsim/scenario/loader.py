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
from atmsim.scenario.conversion import convert_lengths
from atmsim.scenario.demand_table import read_demand
from atmsim.scenario.document import MOST_PROBLEMS, Document, dotted
from atmsim.scenario.fields import BadValueError, Key
from atmsim.scenario.findings import Findings
from atmsim.scenario.lengths import converted, other_units
from atmsim.scenario.messages import explain
from atmsim.scenario.parsing import read_file, read_value
from atmsim.scenario.random_airport import gather_fixed_values, restore_fixed_values
from atmsim.scenario.references import check_references
from atmsim.scenario.salvage import salvage
from atmsim.scenario.schema import LONGEST_RUN_H, Scenario
from atmsim.scenario.traffic import SuppliedFlight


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
        data["separation"] = self.scenario.separation.as_written()
        restore_fixed_values(data)
        return self.document.copy_with(data)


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


def schema_key(name: str) -> str:
    """A dotted key with its length, if it has one, in the unit that the schema has it in.

    >>> schema_key("separation.wake_nm.H.M")
    'separation.wake_km.H.M'
    """
    return dotted(convert_lengths(Document(name), Scenario, tuple(name.split("."))))


def _validate(
    scenario_name: str, document: Document, overrides: Mapping[str, object]
) -> LoadedScenario:
    """Apply the overrides to the document, and validate the result."""
    _apply_overrides(document, overrides)
    if "extends" in document.data:
        raise document.error(("extends",), "can be set only in a file")
    problems: dict[Key, str] = {}
    in_doubt = set(document.without_value)
    try:
        gather_fixed_values(document.data)
    except BadValueError as error:
        document.raise_problems({error.key: str(error)})
    try:
        _read_demand_table(document)
    except InputError as error:
        document.problems.append(str(error))
        in_doubt.add(("demand", "flights"))
    try:
        scenario = Scenario.model_validate(document.data)
    except ValidationError as error:
        problems, bad_keys = explain(error, Scenario, document)
        in_doubt |= bad_keys
    if ("format_version",) in problems or len(problems) > MOST_PROBLEMS:
        document.raise_problems(problems)

    is_salvaged = bool(problems or in_doubt)
    if is_salvaged:
        scenario = salvage(Scenario, document.data, in_doubt)
    findings = Findings(is_salvaged)
    with findings.check():
        scenario = _cover_supplied_flights(scenario)
    check_references(scenario, findings)
    # A key without a value has had its message.
    problems = {key: text for key, text in problems.items() if key not in document.without_value}
    document.raise_problems(findings.messages() | problems)
    return LoadedScenario(scenario_name, scenario, document)


def _apply_overrides(document: Document, overrides: Mapping[str, object]) -> None:
    """Set each value in the document. One that cannot be set is noted there as a problem."""
    names_by_key: dict[Key, str] = {}
    for name, value in overrides.items():
        text = value if isinstance(value, str) else json.dumps(value, default=str)
        origin = f"option {name}={text}"
        written = tuple(name.split("."))
        try:
            change = read_value(text, origin, written)
            key = convert_lengths(change, Scenario, written)
            first = names_by_key.setdefault(key, name)
            if first != name:
                raise InputError(f"{origin}: gives the same length as {first}; keep one of them")
            document.assign(key, change)
        except InputError as error:
            document.problems.append(str(error))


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
    convert_lengths(document, Scenario)
    if ("extends",) in document.without_value:  # Without its base, the rest cannot be judged.
        document.raise_problems()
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
            key = ("demand", "flights", len(flights))
            document.locations[key] = location
            flights.append(_in_schema_units(row, key, document))


def _in_schema_units(row: dict[str, Any], key: Key, document: Document) -> dict[str, Any]:
    """Convert the lengths of a row of the demand table, which will stand at `key`."""
    for column, other in other_units(SuppliedFlight).items():
        if column in row:
            row[other.name] = converted(row.pop(column), other.factor)
            document.locations[*key, other.name] = document.locations[key]
            document.written_keys[*key, other.name] = (*key, column)
    return row
