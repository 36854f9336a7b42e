"""What a source can give plug-ins: which tasks, which columns, and where labels come from."""

from dataclasses import replace

from atmsim.api import Context
from atmsim.datasets.feed import Source
from atmsim.datasets.recorded_replay import RecordedReplay
from atmsim.datasets.tables import SCHEMAS
from atmsim.errors import InputError, unknown
from atmsim.evaluation.open_questions import samples_table
from atmsim.evaluation.registry import PlugIn
from atmsim.formatting import share_text
from atmsim.geometry.frame import REACH_M
from atmsim.tasks import TASKS
from atmsim.tasks.base import Task
from atmsim.tasks.features import AIRPORT, RECORDER, SEVERAL_AIRPORTS
from atmsim.tasks.inputs import Inputs
from atmsim.units import KM


class SourceCapabilities:
    """The tasks and columns of one source of traffic, against which plug-ins are checked."""

    def __init__(self, source: Source) -> None:
        scenario = source.scenario
        self._source = source
        self._scenario = scenario
        self._recording = source.recording
        self.own_tables = source.tables()

        # A table that this scenario would leave empty is not missing; its columns are NaN.
        self.tables = list(self.own_tables)
        if not scenario.free_flight:
            self.tables.append("intents")
        if not scenario.airspace.routes and not scenario.encounters:
            self.tables.append("routes")
        if self._recording and self._recording.airports:
            self.tables.append(SEVERAL_AIRPORTS)

        horizons_s = tuple(scenario.tasks.trajectory.horizons_s)
        zone = scenario.tasks.conflict.zone()
        self.context = Context(scenario.airspace.frame(), horizons_s, zone, _elevation_m(source))

        self.skipped: dict[str, str] = {}
        """The tasks that it cannot label, and why."""
        if self._recording:
            self.skipped = self._recording.skipped
        else:
            reasons = {name: task.why_not_asked(scenario) for name, task in TASKS.items()}
            self.skipped = {name: reason for name, reason in reasons.items() if reason}
        self.task_names = [name for name in TASKS if name not in self.skipped]

    def task(self, name: str) -> Task:
        """A new instance of a task, for one run of this source."""
        task_class = TASKS[name].for_scenario(self._scenario)
        return task_class(self._scenario, self.context, self._recording)

    def has_stored_labels(self, task: Task) -> bool:
        """Whether the task's labels must be read from samples, for lack of the truth."""
        return task.needs_truth and "truth" not in self.tables

    def tables_for(self, task: Task, inputs: Inputs) -> set[str]:
        """The tables that must come in each slice, for questions with these inputs."""
        if self._scenario.encounters:
            return {"encounters"}
        names = set(inputs.columns or ())
        used = {group.table for group in task.groups if names.intersection(group.names)}
        if inputs.longest_history and set(inputs.history_columns).intersection(RECORDER.names):
            used.add(RECORDER.table)
        tables = {table for table in self.own_tables if table in used and table != "routes"}
        tables.add("tracks")
        if self.has_stored_labels(task):
            tables.add(samples_table(task.name))
        elif task.needs_truth:
            tables.add("truth")
            if task.is_about_pairs and "interventions" in self.own_tables:
                tables.add("interventions")
        return tables

    def inputs_for(self, plug_in: PlugIn) -> Inputs:
        """What its questions hold here. Raises InputError if the source cannot serve it."""
        try:
            return self.inputs_of_task(plug_in.task, plug_in.inputs)
        except InputError as error:
            raise InputError(f"{plug_in.label}: {error}") from None

    def inputs_of_task(self, name: str, wanted: Inputs) -> Inputs:
        """Like `listed_inputs`, and raises InputError if the source cannot label the task."""
        if name in self.skipped:
            raise InputError(self.skipped[name])
        task = self.task(name)
        self._check_tables(task)
        return self.listed_inputs(task, wanted)

    def listed_inputs(self, task: Task, wanted: Inputs) -> Inputs:
        """The same inputs, with `columns` listing all that is to be built from this source."""
        available = task.column_names(self.tables)
        for name in wanted.columns or ():
            if name not in available:
                raise InputError(_why_unavailable(task, str(name), available))
        possible = task.column_names([*SCHEMAS, SEVERAL_AIRPORTS])
        for name in wanted.optional_columns:
            if name not in possible:
                raise InputError(unknown(f"{task.name} column", name, possible))
        if wanted.columns is None:
            return replace(wanted, columns=tuple(available))
        optional = [name for name in wanted.optional_columns if name in available]
        return replace(wanted, columns=("time_s", "flight_id", *wanted.columns, *optional))

    def serves(self, plug_in: PlugIn) -> bool:
        """Whether the source has the plug-in's task, and all the columns that it needs."""
        try:
            self.inputs_for(plug_in)
        except InputError:
            return False
        return True

    def limits(self, task: Task) -> list[str]:
        """Sentences on the recorded reports about which a task asks nothing."""
        if not isinstance(self._source, RecordedReplay):
            return []
        gaps = self._source.report_gaps
        too_far = f"lie over {REACH_M / KM:,.0f} km east or west of the dataset's centre"
        shares = {too_far: gaps.out_of_reach} | task.reports_left_out(gaps)
        return [
            f"{share_text(share)} of the airborne reports {reason}, and are not asked about."
            for reason, share in shares.items()
            if share
        ]

    def _check_tables(self, task: Task) -> None:
        needed = self.tables_for(task, Inputs())
        if not self._scenario.encounters:
            needed.add("flights")
        for table in sorted(needed.difference(self.tables)):
            either = "'truth' table or the " if table == samples_table(task.name) else ""
            raise InputError(f"needs the {either}{table!r} table, which this source lacks")


def _elevation_m(source: Source) -> float:
    if source.recording and source.recording.airport_layout:
        return source.recording.airport_layout.elevation_m or 0.0
    return source.scenario.airspace.ground_m()


def _why_unavailable(task: Task, column: str, available: list[str]) -> str:
    if column in AIRPORT.names:
        return f"column {column!r} needs several airports; list it in `optional_columns`"
    for group in task.groups:
        if column in group.names:
            return f"column {column!r} needs the {group.table!r} table, which is missing"
    return unknown(f"{task.name} column", column, available)
