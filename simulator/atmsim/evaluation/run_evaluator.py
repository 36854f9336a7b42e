"""Go through one run's feed, and put each task's questions to those that want them."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from atmsim.datasets.feed import Slice, Source
from atmsim.evaluation.capabilities import SourceCapabilities
from atmsim.evaluation.open_questions import OpenQuestions, Recipient, Rows
from atmsim.evaluation.selection import Selection
from atmsim.tasks.airports import Airports
from atmsim.tasks.base import Task
from atmsim.tasks.inputs import Inputs
from atmsim.tasks.track_store import HistoryNeeds, TrackStore
from atmsim.tasks.truth import Truth
from atmsim.units import DAY

# A flight is lost from view after it has missed this many reports, and this many seconds.
_STALE_PERIODS = 3
_LEAST_STALE_S = 10
_LEAD_IN_S = 2 * DAY  # A test that starts later still needs the arrivals before it.


class RunEvaluator:
    """One run's track store, truth and open questions.

    If `is_live`, plug-ins are to see the questions, so the feed comes in short slices.
    """

    def __init__(
        self,
        feed: Source,
        capabilities: SourceCapabilities,
        recipients: Mapping[Task, Sequence[Recipient]],
        selection: Selection,
        is_live: bool,
    ) -> None:
        self._feed = feed
        self._is_live = is_live
        self._from_s = selection.from_s - _LEAD_IN_S
        self._until_s = selection.until_s
        self._open = [
            OpenQuestions(task, own, selection, capabilities.has_stored_labels(task))
            for task, own in recipients.items()
            if own
        ]
        self._tables: set[str] = set()
        all_inputs = []
        for each in self._open:
            for recipient in each.recipients:
                self._tables |= capabilities.tables_for(each.task, recipient.inputs)
                all_inputs.append(recipient.inputs)

        delay_s = max((each.task.delay_s for each in self._open), default=0)
        self._store = new_track_store(feed, capabilities, all_inputs, delay_s)
        memory_s = self._store.stale_s + delay_s
        self._truth_readers = [each.task for each in self._open if each.reads_truth]
        keeps_states = any(task.needs_true_states for task in self._truth_readers)
        self._truth = Truth(keeps_states, memory_s, feed.scenario.sensors.pressure_altitude)

    def work(self, tables: Collection[str] = ()) -> Iterator[list[Rows]]:
        """Go through the feed. For each slice, yield its rows of `tables` and the recipients' rows.

        It stops before any label that matures after the selection's `until_s` is released.
        """
        slices = self._feed.slices(
            {*tables, *self._tables},
            with_flights=bool(self._open),
            is_live=self._is_live,
            from_s=self._from_s,
        )
        latest = next(slices, None)
        while latest:
            if latest.until_s > self._until_s:
                return
            passed_on = [(name, rows) for name, rows in latest.tables.items() if name in tables]
            if self._open:
                self._ask(latest)
            # The next slice is flown while predictors in the background still answer this one.
            latest = next(slices, None)
            yield passed_on + self._release(is_last=False)
        yield self._release(is_last=True)

    def _ask(self, latest: Slice) -> None:
        """The world has moved and sensed up to the slice's end, but no question sees past its time.

        Labels are released only after all of a slice's questions, so a learner is never taught
        the label of a later moment than a question that it has yet to answer.
        """
        for each in self._open:
            latest = each.task.as_tracks(latest)
        self._store.update(latest)
        if self._truth_readers:
            self._truth.update(latest.tables["truth"], self._store)
        if "interventions" in self._tables:
            self._truth.update_interventions(latest.tables["interventions"], self._store)
        for task in self._truth_readers:
            task.follow_truth(self._truth, self._store)
        for each in reversed(self._open):  # The first tasks have least work for the background.
            each.ask(latest, self._store)

    def _release(self, is_last: bool) -> list[Rows]:
        rows: list[Rows] = []
        for each in self._open:
            rows += each.release(self._store, self._truth, is_last)
        return rows


def new_track_store(
    feed: Source, capabilities: SourceCapabilities, all_inputs: Sequence[Inputs], delay_s: float
) -> TrackStore:
    """A store for questions with these inputs, whose labels take up to `delay_s` to mature."""
    stale_s = max(_STALE_PERIODS * feed.scenario.sensors.period_s, _LEAST_STALE_S)
    frame = capabilities.context.frame
    needs = _history_needs(all_inputs)
    recording = feed.recording
    airports = Airports(recording, frame) if recording and recording.airports else None
    routes = feed.read_table("routes")
    return TrackStore(frame, routes, stale_s, stale_s + delay_s, needs, airports)


def _history_needs(all_inputs: Sequence[Inputs]) -> HistoryNeeds:
    counts = [each.longest_history for each in all_inputs if not each.history_step_s]
    spans_s = [each.longest_history * each.history_step_s for each in all_inputs]
    arrivals = [each.arrival_count for each in all_inputs]
    return HistoryNeeds(max(counts, default=0), max(spans_s, default=0), max(arrivals, default=0))
