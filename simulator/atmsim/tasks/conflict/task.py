"""Conflict: will one flight enter the other's protection zone within the look-ahead?"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.recorded import Recording
from atmsim.datasets.recorded_replay import ReportGaps
from atmsim.formatting import percent, share_text
from atmsim.geometry import Zone
from atmsim.scenario import Scenario
from atmsim.tasks.base import Counter, Counts, Curves, Headline, LeadingFigure, Task
from atmsim.tasks.columns import FlightSeries, Table, take
from atmsim.tasks.conflict import metrics
from atmsim.tasks.conflict.figures import ConflictFigures
from atmsim.tasks.conflict.replay import ConflictReplay
from atmsim.tasks.conflict.zone_entries import (
    SAME_ENTRY_S,
    RepeatFilter,
    ZoneEntries,
    has_no_route,
    pair_keys,
    timed_keys,
)
from atmsim.tasks.features import COMMON, INTENT, PLAN, POSITION_COLUMNS, REPORT, VELOCITY_COLUMNS
from atmsim.tasks.ground import TangentPlanes
from atmsim.tasks.track_store import TrackStore
from atmsim.tasks.truth import Truth
from atmsim.units import FT, NM

_TURN_S = 30  # An avoiding turn is over within this time.


class Conflict(Task):
    """Asks at intervals, about pairs that are near or converging, for the chance of an entry."""

    name = "conflict"
    title = "Conflict"
    headline = Headline(
        "brier",
        "Brier score, from 0 to 1",
        constant_metric="constant_brier",
        floor_metric="brier_floor",
    )
    leading_figures = (
        LeadingFigure("unwarned_entry_rate", "entries\nwarned", lambda rate: percent(1 - rate)),
        LeadingFigure("warning_time_s", "warning\ntime", "{:.0f} s".format),
        LeadingFigure(
            "false_alerts_per_flight_hour", "false alerts\na flight hour", "{:.2f}".format
        ),
    )
    subsets: ClassVar[Mapping[str, str]] = metrics.TRAFFIC_KINDS
    figures = ConflictFigures
    replay = ConflictReplay
    baselines = ("conflict.cpa",)
    is_about_pairs = True
    groups = (*COMMON, REPORT.of_other(), PLAN.of_other(), INTENT.of_other())
    asked_columns = ("lookahead_s",)
    expected = "a probability from 0 to 1"

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        # An entry waits as long as any other label, or a learner would see the entries first.
        self.delay_s = self.settings.conflict.lookahead_s + self.lag_s
        self._entries = ZoneEntries(scenario, context.zone, self.ground, self.delay_s)
        self._asked_entries = RepeatFilter(self.delay_s)
        self._interventions: FlightSeries | None = None
        # A clearance that is this old may not yet show in a flight's latest report.
        self._unseen_s = 1.5 * scenario.fleet.reaction_s + scenario.sensors.period_s + _TURN_S
        self._newly_asked: Table = {}
        """The first question about each entry, among those that were labelled last."""

    @classmethod
    def for_scenario(cls, scenario: Scenario) -> type[Task]:
        from atmsim.tasks.conflict.pairs import PairConflict  # It is a subclass of this one.

        return PairConflict if scenario.encounters else cls

    @classmethod
    def why_not_asked(cls, scenario: Scenario) -> str | None:
        return None

    def ask(self, store: TrackStore) -> Table:
        settings = self.settings.conflict
        reports = store.reports.rows
        is_high = (reports["altitude_m"] > settings.above_ft * FT) & ~reports["onground"]
        has_velocity = ~np.isnan(reports["east_mps"] + reports["vertical_rate_mps"])
        seen = store.snapshots(store.instants(settings.period_s))
        seen = take(seen, (is_high & has_velocity)[seen["report"]])

        position_m = _vectors(reports, POSITION_COLUMNS, seen["report"])
        velocity_mps = _vectors(reports, VELOCITY_COLUMNS, seen["report"])
        age_s = seen["time_s"] - reports["time_s"][seen["report"]]
        position_m += velocity_mps * age_s[:, None]

        own, other = self._candidates(seen["time_s"], position_m, velocity_mps)
        offset_m = self.ground.between(position_m, position_m, own, other)
        is_outside = self.context.zone.distance(offset_m) >= 1
        own = own[is_outside]
        other = other[is_outside]
        return take(seen, own) | {
            "other": seen["flight"][other],
            "other_report": seen["report"][other],
            "lookahead_s": np.full(len(own), float(settings.lookahead_s)),
            "is_controlled": self._are_controlled(
                store, seen["flight"][own], seen["flight"][other]
            ),
        }

    def _is_controlled(self, store: TrackStore) -> Array:
        """For each flight in the store. Recorded traffic has no routes, but was controlled."""
        is_controlled: Array = ~has_no_route(store) | bool(self.recording)
        return is_controlled

    def _are_controlled(self, store: TrackStore, own: Array, other: Array) -> Array:
        is_controlled = self._is_controlled(store)
        both: Array = (
            is_controlled[store.flight_rows(own)] & is_controlled[store.flight_rows(other)]
        )
        return both

    def _candidates(self, times_s: Array, position_m: Array, velocity_mps: Array) -> Array:
        """The rows of the pairs that are near or converging, in an array of shape (2, pairs)."""
        settings = self.settings.conflict
        found = []
        if settings.nearby_nm:
            nearby = Zone(settings.nearby_nm * NM, settings.nearby_ft * FT, is_cylinder=True)
            found.append(np.array(self.ground.near_pairs(nearby, times_s, position_m)))
        if settings.converging_within_zones:
            travel_m = velocity_mps * settings.lookahead_s
            within = settings.converging_within_zones
            zone = self.context.zone
            found.append(
                np.array(self.ground.near_pairs(zone, times_s, position_m, travel_m, within))
            )
        if len(found) > 1:
            own, other = np.hstack(found)
            count = len(times_s)
            return np.array(np.divmod(np.unique(own * count + other), count))
        return found[0] if found else np.zeros((2, 0), np.int64)

    def planes(self, asked: Table, store: TrackStore) -> TangentPlanes | None:
        """A plug-in compares offsets with the zone, so they must be true around its own flight."""
        if not self.recording:
            return None
        return self.ground.planes_at(_vectors(store.reports.rows, ("x_m", "y_m"), asked["report"]))

    def label_definition(self) -> dict[str, Any]:
        names = {"zone_radius_nm", "zone_half_height_ft", "zone_shape", "lookahead_s"}
        return self.settings.conflict.model_dump(include=names)

    def follow_truth(self, truth: Truth, store: TrackStore) -> None:
        self._entries.update(truth.latest_positions, store)
        self._interventions = truth.interventions

    def label(self, asked: Table, store: TrackStore, truth: Truth) -> Table:
        """The pair is followed for as long as both flights last."""
        own = asked["flight"]
        other = asked["other"]
        times_s = asked["time_s"]
        first_end_s = np.fmin(store.of_flights("end_s", own), store.of_flights("end_s", other))
        known = ~(first_end_s < times_s)
        inside = self._entries.first_inside(own, other, times_s)
        enters = inside["time_s"] < times_s + asked["lookahead_s"]
        precedes_entry = enters & (inside["entry_s"] >= times_s)
        pairs = pair_keys(own, other)
        entries = timed_keys(pairs, np.where(precedes_entry, inside["entry_s"], 0))
        until_s = np.where(precedes_entry, inside["entry_s"], times_s + asked["lookahead_s"])
        is_changed = known & self._were_cleared(own, other, until_s)
        is_first = self._asked_entries.is_new(entries, times_s, precedes_entry & ~is_changed)
        self._newly_asked = take(asked, is_first)
        marks = {"changed": is_changed} if self._interventions else {}
        return marks | {
            "value": np.where(known, enters, np.nan),
            "known": known & ~is_changed,
            "pair": pairs,
            "entry": entries,
            "warning_s": np.where(precedes_entry, inside["entry_s"] - times_s, np.nan),
        }

    def _were_cleared(self, own: Array, other: Array, until_s: Array) -> Array:
        """Whether a plug-in steered either flight in the look-ahead that ends at these times."""
        if not self._interventions:
            return np.zeros(len(own), bool)
        within_s = self.settings.conflict.lookahead_s + self._unseen_s
        own_rows = self._interventions.latest(own, until_s, within_s)
        other_rows = self._interventions.latest(other, until_s, within_s)
        return (own_rows >= 0) | (other_rows >= 0)

    def to_sample(self, labels: Table) -> Table:
        marks = {"label_changed": labels["changed"]} if "changed" in labels else {}
        return super().to_sample(labels) | marks

    def from_sample(self, columns: Table) -> Table:
        labels = super().from_sample(columns)
        if "label_changed" in columns:
            labels["changed"] = columns["label_changed"] == 1
            labels["known"] &= ~labels["changed"]
        return labels

    def decode(self, value: Array) -> Array:
        return value.astype(bool)

    def encode(self, value: ArrayLike) -> Array:
        probability = super().encode(value)
        return np.where((probability >= 0) & (probability <= 1), probability, np.nan)

    def exposure(self, store: TrackStore) -> Table:
        """Each count has a column for each kind of traffic. An entry goes to its first flight."""
        flight_count = len(store.flights["number"])

        def by_flight(rows: Array, is_controlled: Array, weights: Array | float = 1) -> Array:
            counts = np.zeros((flight_count, len(metrics.TRAFFIC_KINDS)))
            np.add.at(counts, (rows, is_controlled.astype(np.intp)), weights)
            return counts

        def count_pairs(own: Array, other: Array) -> Array:
            return by_flight(store.flight_rows(own), self._are_controlled(store, own, other))

        new = self._entries.take_new()
        is_scored = ~self._were_cleared(new.own, new.other, new.time_s)
        all_rows = np.arange(flight_count)
        return {
            "seconds_aloft": by_flight(all_rows, self._is_controlled(store), new.seconds_aloft),
            "entries": count_pairs(new.own[is_scored], new.other[is_scored]),
            "entries_asked": count_pairs(self._newly_asked["flight"], self._newly_asked["other"]),
        }

    def counter(self) -> Counter:
        alerted_pairs = RepeatFilter(max(SAME_ENTRY_S, 2 * self.settings.conflict.period_s))
        warned_entries = RepeatFilter(self.delay_s)

        def count(asked: Table, labels: Table, answers: Table) -> Counts:
            counts = metrics.count(asked, labels, answers)
            if "entry" not in labels:  # They were read from samples, which do not hold entries.
                return counts
            times_s = asked["time_s"]
            alerts = answers["value"] >= metrics.ALERT_AT
            precedes_entry = ~np.isnan(labels["warning_s"])
            warns = warned_entries.is_new(labels["entry"], times_s, alerts & precedes_entry)
            starts_alert = alerted_pairs.is_new(labels["pair"], times_s, alerts)
            weights = {
                "false_alerts": starts_alert & (labels["value"] == 0),
                "entries_warned": warns,
                "warning_s": np.where(warns, labels["warning_s"], 0),
            }
            for name, values in weights.items():
                counts[name] = metrics.by_kind(asked["is_controlled"], values)
            return counts

        return count

    def metrics(self, sums: Table) -> Table:
        return metrics.metrics(sums)

    def reports_left_out(self, gaps: ReportGaps) -> dict[str, float]:
        return {"lack a velocity, an altitude or a vertical rate": gaps.without_full_state}

    def limits(self, values: Mapping[str, float | None]) -> list[str]:
        settings = self.settings.conflict
        found = [
            f"{self._zone_text()}, {settings.lookahead_s} s ahead, above {settings.above_ft:,g} ft."
        ]
        if values["zone_entries"] is None:
            found.append("Entries are not counted, because that needs the truth of all traffic.")
        elif values["zone_entries"]:
            counts = [
                f"{values[f'zone_entries@{kind}']:,.0f} {kind}"
                for kind in self.subsets
                if values[f"zone_entries@{kind}"]
            ]
            found.append(f"Entries: {', '.join(counts)}.")
        if values["unasked_entry_rate"]:
            share = share_text(values["unasked_entry_rate"]).lower()
            found.append(f"No question preceded {share} of the entries, which count as unwarned.")
        return found

    def _zone_text(self) -> str:
        settings = self.settings.conflict
        size = f"{settings.zone_radius_nm:g} NM by {settings.zone_half_height_ft:,g} ft"
        return f"Zone: {size} {settings.zone_shape}"

    def curves(self, sums: Table) -> Curves:
        return metrics.curves(sums)


def _vectors(reports: Table, names: tuple[str, ...], rows: Array) -> Array:
    return np.stack([reports[name] for name in names], axis=1).take(rows, axis=0)
