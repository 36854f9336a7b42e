"""What a source can give plug-ins: which tasks, which columns, and where labels come from."""

from collections.abc import Collection

from atmsim.api import Context
from atmsim.datasets.feed import Source
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError, unknown
from atmsim.evaluation.registry import PlugIn
from atmsim.evaluation.samples import samples_table
from atmsim.tasks import TASKS
from atmsim.tasks.base import Task
from atmsim.tasks.pairs import PairConflict


class SourceCapabilities:
    def __init__(self, source: Source) -> None:
        self._scenario = scenario = source.scenario
        self._stored = source.tables()
        # A table that this scenario would leave empty is not missing; its columns are NaN.
        empty = {
            "intents": not scenario.free_flight,
            "routes": not (scenario.airspace.routes or scenario.encounters),
        }
        self.tables = [*self._stored, *(name for name, is_empty in empty.items() if is_empty)]
        horizons_s = tuple(scenario.tasks.trajectory.horizons_s)
        self.context = Context(
            scenario.airspace.frame(), horizons_s, scenario.tasks.conflict.zone()
        )
        self._recording = source.recording
        self._tasks = {"conflict": PairConflict} if scenario.encounters else dict(TASKS)
        self.skipped: dict[str, str] = {}
        """The tasks that it cannot label, and why."""
        if self._recording:
            self.skipped = self._recording.skipped
        elif scenario.encounters:
            self.skipped = dict.fromkeys(
                TASKS.keys() - self._tasks, "encounters give only conflict questions"
            )
        elif not any(route.lands for route in scenario.airspace.routes.values()):
            self.skipped = {"approach": "no flight lands here"}
        self.task_names = [name for name in self._tasks if name not in self.skipped]

    def task(self, name: str) -> Task:
        return self._tasks[name](self._scenario, self.context, self._recording)

    def has_stored_labels(self, name: str) -> bool:
        return bool(self.task(name).needs) and "truth" not in self.tables

    def tables_for(self, task: Task, columns: Collection[str]) -> set[str]:
        """The tables that must come in each slice."""
        if self._scenario.encounters:
            return {"encounters"}
        used = {
            group.table for group in task.groups if any(name in columns for name in group.names)
        }
        tables = {"tracks", *(table for table in self._stored if table in used)} - {"routes"}
        if task.needs:
            tables.add(samples_table(task.name) if self.has_stored_labels(task.name) else "truth")
        return tables

    def columns_for(self, plug_in: PlugIn) -> list[str]:
        """The columns of its questions. Raises InputError if it cannot be served."""
        if plug_in.task in self.skipped:
            raise InputError(f"{plug_in.label}: {self.skipped[plug_in.task]}")
        task = self.task(plug_in.task)
        for table in sorted(
            {*self.tables_for(task, ()), *([] if self._scenario.encounters else ["flights"])}
        ):
            if table not in self.tables:
                needed = f"'truth' table or the {table!r}" if "/" in table else repr(table)
                raise InputError(
                    f"{plug_in.label}: needs the {needed} table, which this source lacks"
                )
        available = task.column_names(self.tables)
        for name in plug_in.columns or ():
            if name not in available:
                problem = unknown(f"{task.name} column", str(name), available)
                for group in task.groups:
                    if name in group.names:
                        problem = (
                            f"column {name!r} needs the {group.table!r} table, which is missing"
                        )
                raise InputError(f"{plug_in.label}: {problem}")
        for name in set(plug_in.optional_columns) - {*(possible := task.column_names(SCHEMAS))}:
            raise InputError(f"{plug_in.label}: {unknown(f'{task.name} column', name, possible)}")
        if plug_in.columns is None:
            return available
        optional = (name for name in plug_in.optional_columns if name in available)
        return ["time_s", "flight_id", *plug_in.columns, *optional]

    def serves(self, plug_in: PlugIn) -> bool:
        try:
            self.columns_for(plug_in)
        except InputError:
            return False
        return True
