"""The one builder of what plug-ins see, for live questions, training sets and samples."""

from atmsim.api import Questions
from atmsim.compiled import Array
from atmsim.tasks import features
from atmsim.tasks.base import Task
from atmsim.tasks.columns import Table, select
from atmsim.tasks.flight_view import FlightView
from atmsim.tasks.inputs import Inputs
from atmsim.tasks.track_store import TrackStore


class QuestionBuilder:
    """Builds one slice's questions for any `Inputs`. Each column is worked out only once."""

    def __init__(self, task: Task, store: TrackStore, asked: Table) -> None:
        self._task = task
        times_s = asked["time_s"]
        planes = task.planes(asked, store)
        self._own = FlightView(store, asked["flight"], times_s, asked["report"], planes)
        self._views = {"": self._own}
        if "other" in asked:
            other = FlightView(store, asked["other"], times_s, asked["other_report"], planes)
            self._views["other_"] = other
        self._columns = select(asked, ("time_s", *task.asked_columns))

    def build(self, inputs: Inputs) -> Questions:
        """`inputs.columns` must list the columns, and the source must have them all."""
        assert inputs.columns is not None
        size = len(self._own)
        columns = {name: features.missing_column(name, size) for name in inputs.optional_columns}
        columns |= {name: self._column(name) for name in inputs.columns}
        parts = self._parts(inputs) if size else {}
        airports = self._own.all_airports
        elevations_m = airports.elevation_m[self._own.airports] if airports else None
        return Questions(
            self._task.context, columns, **parts, own_contexts=None, own_elevations_m=elevations_m
        )

    def _column(self, name: str) -> Array:
        if name in self._task.withheld_columns:
            return features.missing_column(name, len(self._own))
        if name not in self._columns:
            group = next(group for group in self._task.groups if name in group.names)
            built = group.build(self._views[group.prefix])
            self._columns |= {group.prefix + own: values for own, values in built.items()}
        return self._columns[name]

    def _parts(self, inputs: Inputs) -> dict[str, Table]:
        """The parts of the questions that have a second axis."""
        own = self._own
        parts = {}
        if inputs.history_length:
            parts["history"] = self._history(inputs)
        if inputs.traffic_count:
            parts |= self._traffic(inputs)
        if inputs.route_length:
            parts["route"] = self._route(inputs.route_length)
        if inputs.arrival_count:
            parts["arrivals"] = features.recent_arrivals(own, inputs.arrival_count)
        return parts

    def _traffic(self, inputs: Inputs) -> dict[str, Table]:
        nearest = self._own.nearest_traffic(inputs.traffic_count)
        parts = {"traffic": self._own.traffic(nearest, inputs.traffic_columns)}
        if inputs.traffic_history_length:
            parts["traffic_history"] = self._own.traffic_history(
                nearest,
                inputs.traffic_history_length,
                inputs.history_step_s,
                inputs.history_columns,
            )
        return parts

    def _route(self, length: int) -> Table:
        if "planned_route" in self._task.withheld_columns:
            return features.no_route(len(self._own), length)
        return features.route_ahead(self._own, length)

    def _history(self, inputs: Inputs) -> Table:
        history: Table = {}
        for prefix, view in self._views.items():
            found = view.history(
                inputs.history_length, inputs.history_step_s, inputs.history_columns
            )
            history |= {prefix + name: values for name, values in found.items()}
        return history
