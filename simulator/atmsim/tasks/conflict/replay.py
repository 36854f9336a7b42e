"""The conflict task in the replay: the alerts, the misses, and what each pair really did."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.tasks.conflict.metrics import ALERT_AT
from atmsim.tasks.conflict.pair_distances import PairDistances
from atmsim.tasks.figures import TaskFigures
from atmsim.tasks.replay import Moment, Stretch, TaskReplay, minutes_and_seconds
from atmsim.units import FT, NM

_QUESTION = ["time_s", "flight", "other"]
_PAIR = ["flight", "other"]
_MOST_QUESTIONS = 60_000
_WORST_OF_EACH_KIND = 3

# Pairs that nobody was asked about are found from one report of each flight in each step. The
# margins cover what two flights can close in that time, and the reports' errors.
_SEARCH_STEP_S = 16
_SEARCH_MARGIN_M = 6000
_SEARCH_MARGIN_FT = 700


class ConflictReplay(TaskReplay):
    """It keeps each question that has an alert from any predictor, or that precedes an entry.

    The lower number of a pair is its `flight`, and the higher is its `other`.
    """

    def __init__(self, figures: TaskFigures, stretch: Stretch, tracks: pl.DataFrame) -> None:
        super().__init__(figures, stretch, tracks)
        self._settings = self.results.scenario.tasks.conflict
        questions = self._kept_questions()
        lookahead_s = self._settings.lookahead_s
        asked = questions.select(*_PAIR, "time_s", end_s=pl.col("time_s") + lookahead_s)
        spans = pl.concat([asked, self._near_spans()])
        distances = PairDistances(
            self._positions(), spans, self._settings.zone(), self._settings.above_ft
        )
        closest = distances.closest_rows(questions, lookahead_s)
        self._questions = questions.hstack(distances.describe(closest))
        has_entered = questions["label"].eq_missing(1).to_numpy()
        self._entries = distances.entries(closest[has_entered]).sort(_QUESTION)

    def shared_tables(self) -> dict[str, pl.DataFrame]:
        return {"questions": self._questions, "entries": self._entries}

    def answers(self, predictor: str) -> pl.DataFrame:
        """A row for each of the shared `questions`. Rounding down keeps 49.9 % from alerting."""
        return self._own(predictor).select(percent=_percent())

    def worst(self, predictor: str) -> list[Moment]:
        own = self._own(predictor).drop_nulls("answer").with_columns(percent=_percent())
        return [*self._worst_misses(own), *self._worst_false_alerts(own)]

    @cached_property
    def _answers(self) -> pl.DataFrame:
        """With those whose label is censored, since an alert that a controller acted on is one."""
        rows = self.results.table("answers").filter(task=self.figures.task).drop_nulls("answer")
        rows = self.stretch.numbered(self.stretch.rows_of(rows), "other_flight_id", "other")
        return rows.select(
            "predictor",
            "answer",
            label=pl.when(status="answered").then("label"),
            time_s=pl.col("time_s").cast(pl.Int64),
            flight=pl.min_horizontal(_PAIR).cast(pl.Int64),
            other=pl.max_horizontal(_PAIR).cast(pl.Int64),
        ).collect()

    def _kept_questions(self) -> pl.DataFrame:
        matter = self._answers.filter((pl.col("answer") >= ALERT_AT) | (pl.col("label") == 1))
        questions = matter.group_by(_QUESTION).agg(pl.col("label", "answer").max())
        if len(questions) > _MOST_QUESTIONS:
            self.notes.append(
                f"The replay keeps {_MOST_QUESTIONS:,} of the {len(questions):,} conflict "
                "questions with an alert or an entry: first the entries, then the surest alerts."
            )
            questions = questions.top_k(_MOST_QUESTIONS, by=["label", "answer", *_QUESTION])
        return questions.drop("answer").sort(_QUESTION)

    @cached_property
    def _kept_answers(self) -> pl.DataFrame:
        """The answers to the kept questions, each with its question's `row`."""
        rows = self._questions.select(_QUESTION).with_row_index("row")
        return self._answers.join(rows, on=_QUESTION).select("predictor", "row", "answer")

    def _own(self, predictor: str) -> pl.DataFrame:
        """The kept questions, with this predictor's `answer` or null."""
        own = self._kept_answers.filter(predictor=predictor)
        answers = np.full(len(self._questions), np.nan)
        answers[own["row"].to_numpy()] = own["answer"].to_numpy()
        return self._questions.with_columns(answer=pl.Series(answers, nan_to_null=True))

    def _positions(self) -> pl.DataFrame:
        """The positions that labels come from, or else the reports."""
        rows = self.results.table("truth")
        if "pressure_altitude" in rows.collect_schema():
            rows = rows.with_columns(altitude=pl.coalesce("pressure_altitude", "altitude"))
        if _is_empty(rows):
            rows = self.results.table("cleaned")
        if _is_empty(rows):
            rows = self.results.table("tracks")
            self.notes.append("The closest distances come from the reports, not from the truth.")
        rows = self.stretch.rows_of(rows, beyond_s=self._settings.lookahead_s)
        return rows.select("flight", "time_s", "latitude", "longitude", "altitude").collect()

    def _near_spans(self) -> pl.DataFrame:
        """The times at which two flights may be inside the zone, whether asked about or not."""
        step = (pl.col("time_s") // _SEARCH_STEP_S).cast(pl.Int64)
        rows = self.tracks.with_columns(pl.col("flight").cast(pl.Int64), step=step).filter(
            pl.col("step").diff().ne_missing(0),
            pl.col("altitude") > self._settings.above_ft - _SEARCH_MARGIN_FT,
        )
        rows = rows.select("step", "flight", "x_m", "y_m", "altitude").sort("step", "x_m")
        zone = self._settings.zone()
        own, other = _near_rows(
            rows, zone.radius_m + _SEARCH_MARGIN_M, zone.half_height_m / FT + _SEARCH_MARGIN_FT
        )
        flights = rows["flight"].to_numpy()
        times_s = rows["step"].to_numpy()[own] * _SEARCH_STEP_S
        spans = {
            "flight": np.minimum(flights[own], flights[other]),
            "other": np.maximum(flights[own], flights[other]),
            "time_s": np.maximum(times_s - _SEARCH_STEP_S, 0),
            "end_s": times_s + 2 * _SEARCH_STEP_S,
        }
        return pl.DataFrame(spans)

    def _closest_in_zones(self) -> pl.Expr:
        across = pl.col("closest_m") / (self._settings.zone_radius_nm * NM)
        up = pl.col("closest_ft") / self._settings.zone_half_height_ft
        return (across**2 + up**2).sqrt()

    def _worst_misses(self, own: pl.DataFrame) -> list[Moment]:
        """The entries with the least warning, and of those the closest. Low ones come last."""
        entries = self._entries.rename({"time_s": "entry_s"})
        rows = own.filter(label=1).select(*_QUESTION, "answer", "percent").join(entries, on=_PAIR)
        ahead_s = pl.col("entry_s") - pl.col("time_s")
        is_alert = pl.col("answer") >= ALERT_AT
        rows = rows.filter(ahead_s.is_between(0, self._settings.lookahead_s))
        warning_s = ahead_s.filter(is_alert).max().over(*_PAIR, "entry_s")
        misses = rows.with_columns(warning_s=warning_s).filter(~is_alert)
        misses = misses.sort(
            ~pl.col("is_counted"), "warning_s", self._closest_in_zones(), "answer", *_QUESTION
        )
        moments = []
        for row in _first_of_each_pair(misses):
            before = minutes_and_seconds(row["entry_s"] - row["time_s"])
            warning = "never alerted"
            if row["warning_s"] is not None:
                warning = f"first alerted {minutes_and_seconds(row['warning_s'])} before it"
            text = f"Said {row['percent']:.0f} % at {before} before the entry, and {warning}."
            text += _closest_text(row)
            moments.append(Moment(row["flight"], row["time_s"], text, row["other"], "miss"))
        return moments

    def _worst_false_alerts(self, own: pl.DataFrame) -> list[Moment]:
        """The surest false alerts, and of those the ones that stayed furthest apart.

        An alert that is false only because a flight ended says little, so those come last.
        """
        alerts = own.filter(pl.col("answer") >= ALERT_AT, label=0)
        ends_s = self.stretch.flights.select(self.stretch.seconds("end_time")).to_series()
        first_end_s = pl.min_horizontal(
            ends_s[alerts["flight"]].alias("own"), ends_s[alerts["other"]]
        )
        lookahead_s = self._settings.lookahead_s
        alerts = alerts.with_columns(seen_s=(first_end_s - pl.col("time_s")).clip(0, lookahead_s))
        is_seen_out = pl.col("seen_s") == lookahead_s
        alerts = alerts.sort(
            is_seen_out,
            "percent",
            self._closest_in_zones(),
            *_QUESTION,
            descending=True,
            nulls_last=True,
        )
        moments = []
        for row in _first_of_each_pair(alerts):
            seen = minutes_and_seconds(row["seen_s"])
            text = f"Said {row['percent']:.0f} %, but they stayed clear for {seen}"
            text += "." if row["seen_s"] == lookahead_s else ", until one flight ended."
            text += _closest_text(row)
            moments.append(Moment(row["flight"], row["time_s"], text, row["other"], "false"))
        return moments


def _is_empty(table: pl.LazyFrame) -> bool:
    return table.select("run").head(1).collect().is_empty()


def _percent() -> pl.Expr:
    # 100 * 0.29 is a hair under 29.
    return (100 * pl.col("answer")).round(9).floor()


def _first_of_each_pair(rows: pl.DataFrame) -> list[dict[str, Any]]:
    firsts = rows.unique(_PAIR, keep="first", maintain_order=True)
    return firsts.head(_WORST_OF_EACH_KIND).to_dicts()


def _closest_text(row: dict[str, Any]) -> str:
    if row["closest_m"] is None or row["closest_ft"] is None:
        return ""
    return f" Closest: {round(row['closest_m']) / NM:.2f} NM and {row['closest_ft']:,.0f} ft."


def _near_rows(rows: pl.DataFrame, within_m: float, within_ft: float) -> Array:
    """The pairs of rows of one `step` that are this near, in an array of shape (2, pairs).

    Rows are sorted by `step` and `x_m`, so each is compared with the next few only. This takes
    less time than loading the compiled `near_pairs` would.
    """
    steps, x_m, y_m, altitude_ft = (
        rows[name].to_numpy() for name in ("step", "x_m", "y_m", "altitude")
    )
    found = [np.zeros((2, 0), int)]
    own = np.arange(len(rows))
    for shift in range(1, len(rows)):
        own = own[own + shift < len(rows)]
        own = own[(steps[own + shift] == steps[own]) & (x_m[own + shift] - x_m[own] < within_m)]
        if not len(own):
            break
        other = own + shift
        is_near = np.hypot(x_m[other] - x_m[own], y_m[other] - y_m[own]) < within_m
        is_near &= abs(altitude_ft[other] - altitude_ft[own]) < within_ft
        found.append(np.array([own[is_near], other[is_near]]))
    return np.hstack(found)
