"""Conflict: will one flight enter the other's protection zone within the look-ahead?"""

import numpy as np
from numpy.typing import ArrayLike

from atmsim.api import Context
from atmsim.compiled import Array
from atmsim.datasets.recorded import Recording
from atmsim.geometry import Zone
from atmsim.geometry.screening import near_pairs
from atmsim.scenario import Scenario
from atmsim.tasks import conflict_metrics
from atmsim.tasks.base import Counter, Counts, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.features import COMMON, INTENT, PLAN, REPORT, Group
from atmsim.tasks.picture import Picture
from atmsim.tasks.truth import ENTRIES, Truth
from atmsim.tasks.zone_entries import SAME_EVENT_S, Novelty, pair_keys, timed_keys
from atmsim.units import FT, NM


class Conflict(Task):
    name, baseline, headline = "conflict", "conflict.cpa", "brier"
    groups = (
        *COMMON,
        *(group.of_other() for group in (REPORT, PLAN, INTENT)),
        Group(("lookahead_s",), lambda _, asked: {"lookahead_s": asked["lookahead_s"]}),
    )
    expected = "a probability from 0 to 1"
    needs: frozenset[str] = frozenset({ENTRIES})

    def __init__(self, scenario: Scenario, context: Context, recording: Recording | None) -> None:
        super().__init__(scenario, context, recording)
        # For entries too, or a learner would see them first.
        self.delay_s = self.settings.conflict.lookahead_s + self.lag_s
        self._is_first_question = Novelty(self.delay_s)
        self._newly_asked: Array = np.zeros(0, np.int64)

    def ask(self, picture: Picture) -> Table:
        settings, reports, zone = self.settings.conflict, picture.reports.rows, self.context.zone
        seen = picture.snapshots(picture.instants(settings.period_s))
        is_high = (reports["altitude_m"] > settings.above_ft * FT) & ~reports["onground"]
        is_high &= ~np.isnan(reports["east_mps"] + reports["vertical_rate_mps"])
        seen = take(seen, is_high[seen["report"]])
        position_m, velocity_mps = (
            np.stack([reports[name] for name in names], axis=1).take(seen["report"], axis=0)
            for names in (
                ("x_m", "y_m", "altitude_m"),
                ("east_mps", "north_mps", "vertical_rate_mps"),
            )
        )
        position_m += velocity_mps * (seen["time_s"] - reports["time_s"][seen["report"]])[:, None]

        found = [np.zeros((2, 0), np.int64)]
        if settings.nearby_nm:
            nearby = Zone(settings.nearby_nm * NM, settings.nearby_ft * FT, is_cylinder=True)
            found.append(np.array(near_pairs(nearby, seen["time_s"], position_m)))
        if within := settings.converging_within_zones:
            travel_m = velocity_mps * settings.lookahead_s
            found.append(np.array(near_pairs(zone, seen["time_s"], position_m, travel_m, within)))
        own, other = np.unique(np.hstack(found), axis=1) if len(found) > 2 else found[-1]
        is_outside = zone.distance(position_m[other] - position_m[own]) >= 1
        own, other = own[is_outside], other[is_outside]
        return take(seen, own) | {
            "other": seen["flight"][other],
            "other_report": seen["report"][other],
            "lookahead_s": np.full(len(own), float(settings.lookahead_s)),
        }

    def label(self, asked: Table, picture: Picture, truth: Truth) -> Table:
        """The pair is followed for as long as both flights last."""
        own, other, times_s = asked["flight"], asked["other"], asked["time_s"]
        known = ~(np.fmin(*(picture.of_flights("end_s", side) for side in (own, other))) < times_s)
        inside = truth.entries.first_inside(own, other, times_s)
        enters = inside["time_s"] < times_s + asked["lookahead_s"]
        foresees = enters & (inside["event_s"] >= times_s)
        pairs = pair_keys(own, other)
        events = timed_keys(pairs, np.where(foresees, inside["event_s"], 0))
        self._newly_asked = own[self._is_first_question(events, times_s, foresees)]
        return {
            "value": np.where(known, enters, np.nan),
            "known": known,
            "pair": pairs,
            "event": events,
            "warning_s": np.where(foresees, inside["event_s"] - times_s, np.nan),
        }

    def exposure(self, picture: Picture, truth: Truth) -> Table:
        def each_flight(numbers: Array) -> Array:
            return np.bincount(picture.places(numbers), minlength=len(picture.flights["number"]))

        entered, seconds_aloft = truth.entries.take_news()
        return {
            "seconds_aloft": seconds_aloft,
            "events": each_flight(entered),
            "events_asked": each_flight(self._newly_asked),
        }

    def encode(self, value: ArrayLike) -> Array:
        probability = super().encode(value)
        return np.where((probability >= 0) & (probability <= 1), probability, np.nan)

    def decode(self, value: Array) -> Array:
        return value.astype(bool)

    def counter(self) -> Counter:
        is_onset = Novelty(max(SAME_EVENT_S, 2 * self.settings.conflict.period_s))
        is_first_warning = Novelty(self.delay_s)

        def count(asked: Table, labels: Table, answers: Table) -> Counts:
            if "event" not in labels:  # They were read from samples, which do not hold entries.
                return conflict_metrics.count(labels, answers)
            alerts, times_s = answers["value"] >= conflict_metrics.ALERT_AT, asked["time_s"]
            warns = is_first_warning(
                labels["event"], times_s, alerts & ~np.isnan(labels["warning_s"])
            )
            return {
                **conflict_metrics.count(labels, answers),
                "false_alerts": is_onset(labels["pair"], times_s, alerts) & (labels["value"] == 0),
                "events_warned": warns,
                "warning_s": np.where(warns, labels["warning_s"], 0),
            }

        return count

    def metrics(self, sums: Table) -> Table:
        return conflict_metrics.metrics(sums)

    def curves(self, sums: Table) -> dict[str, dict[str, list[float]]]:
        return conflict_metrics.curves(sums)
