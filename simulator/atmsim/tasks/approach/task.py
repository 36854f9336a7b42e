"""Approach time: how long until the flight crosses the threshold?"""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from atmsim.compiled import Array
from atmsim.scenario import Scenario
from atmsim.tasks.approach import metrics
from atmsim.tasks.approach.figures import ApproachFigures
from atmsim.tasks.approach.replay import ApproachReplay
from atmsim.tasks.base import Counter, Curves, Headline, Task
from atmsim.tasks.columns import Table, take
from atmsim.tasks.features import COMMON, WEATHER, ColumnGroup
from atmsim.tasks.flight_view import FlightView, Planes
from atmsim.tasks.track_store import ENTRY_STATE, TrackStore
from atmsim.tasks.truth import Truth
from atmsim.units import DAY, HOUR


def _entry(view: FlightView) -> Table:
    entry_s = view.event_s("entry")
    times = {
        "entry_time_s": entry_s,
        "entry_hour": entry_s % DAY / HOUR,
        "since_entry_s": view.times_s - entry_s,
    }
    return times | view.entry()


def _traffic_counts(view: FlightView) -> Table:
    return {
        "arrivals_inside": view.arrivals_inside() - 1,  # The flight itself is not counted.
        "departures_inside": view.departures_inside(),
    }


_ENTRY = ColumnGroup(
    ("entry_time_s", "entry_hour", "since_entry_s", "entry_fix", *ENTRY_STATE), _entry
)
_TRAFFIC_COUNTS = ColumnGroup(("arrivals_inside", "departures_inside"), _traffic_counts)


class Approach(Task):
    """Asks at each arrival's entry, and then at intervals, for the seconds until it lands."""

    name = "approach"
    title = "Approach time"
    headline = Headline(
        "mae_s", "mean error at entry, in seconds", constant_metric="constant_mae_s"
    )
    figures = ApproachFigures
    replay = ApproachReplay
    baselines = ("approach.nominal",)
    learned_baseline = "approach.median"
    groups = (*COMMON, _ENTRY, _TRAFFIC_COUNTS)
    needs_truth = False
    answer_shapes = {"value": (), "low": (), "high": ()}  # noqa: RUF012
    tolerance = 0.05

    # The approach-time paper's factors. The first takes all the columns that no other names.
    importance_factors: ClassVar = {
        "entry state": (),
        "traffic": (
            "arrivals_inside",
            "departures_inside",
            "arrivals",
            "traffic",
            "traffic_history",
        ),
        "weather": WEATHER.names,
        "airline": ("airline", "callsign"),
        "aircraft": ("typecode", "wake"),
        "airspace": ("restriction",),
        "operating mode": ("planned_route", "planned_runway", "configuration"),
        "controllers": ("crew",),
    }

    @classmethod
    def why_not_asked(cls, scenario: Scenario) -> str | None:
        lands = any(route.lands for route in scenario.airspace.routes.values())
        if not lands and not scenario.encounters:
            return "no flight lands here"
        return super().why_not_asked(scenario)

    def ask(self, store: TrackStore) -> Table:
        period_s = self.settings.approach.period_s
        entered = take(store.flights, ~np.isnan(store.flights["entry_s"]))
        # Each flight's questions are numbered from 0 at its entry.
        first_number = np.maximum(np.ceil((store.start_s - entered["entry_s"]) / period_s), 0)
        most_questions = math.ceil((store.until_s - store.start_s) / period_s)
        numbers = first_number[:, None] + np.arange(most_questions)
        times_s = entered["entry_s"][:, None] + numbers * period_s
        has_landed = entered["landing_s"][:, None] <= times_s
        is_due = (times_s < store.until_s) & ~has_landed
        if self.settings.approach.at_entry_only:
            is_due &= numbers == 0
        flight_rows, _ = np.nonzero(is_due)
        asked = {
            "time_s": times_s[is_due],
            "flight": entered["number"][flight_rows],
            "at_entry": numbers[is_due] == 0,
        }
        # However old its last report is, a flight that has entered is asked about.
        asked["report"] = store.reports.latest(asked["flight"], asked["time_s"], DAY)
        asked = take(asked, asked["report"] >= 0)
        return take(asked, np.argsort(asked["time_s"], kind="stable"))

    def planes(self, asked: Table, store: TrackStore) -> Planes | None:
        """Among several airports, each question is centred on the one where its flight lands."""
        return store.landing_frames(asked["flight"])

    def matures_s(self, asked: Table, store: TrackStore) -> Array:
        landing_s = store.of_flights("landing_s", asked["flight"])
        end_s = store.of_flights("end_s", asked["flight"])
        times_s: Array = np.fmin(landing_s, end_s)
        return times_s

    def label(self, asked: Table, store: TrackStore, truth: Truth) -> Table:
        remaining_s = store.of_flights("landing_s", asked["flight"]) - asked["time_s"]
        return {"value": remaining_s, "known": ~np.isnan(remaining_s)}

    def faults(self, given: Table) -> Iterator[tuple[Array, str]]:
        if ("low" in given) != ("high" in given):
            yield np.ones(len(given["value"]), bool), "gave only one of `low` and `high`"
        elif "low" in given:
            is_finite = np.isfinite(given["low"]) & np.isfinite(given["high"])
            is_interval = is_finite & (given["low"] <= given["high"])
            yield ~is_interval, "answered with `low` above `high`, or with one that is not finite"

    def stored(self, asked: Table, labels: Table, answers: Table) -> dict[str, Any]:
        more = {"at_entry": asked["at_entry"], "low": answers["low"], "high": answers["high"]}
        return super().stored(asked, labels, answers) | more

    def in_headline(self, asked: Table) -> Array:
        return asked["at_entry"]

    def counter(self) -> Counter:
        return metrics.count

    def metrics(self, sums: Table) -> Table:
        found = metrics.metrics(sums)
        if not self.settings.approach.at_entry_only:
            # From a predictor that abstains after the entry, it would only repeat `mae_s`.
            answered_later = sums["questions"] > sums["entries"]
            found["mae_all_s"] = np.where(answered_later, found["mae_all_s"], np.nan)
        return found

    def curves(self, sums: Table) -> Curves:
        return metrics.curves(sums)
