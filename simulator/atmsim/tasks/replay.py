"""What a task shows in the report's radar replay: its answers, and the worst of them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from atmsim.compiled import Array
from atmsim.tasks.figures import TaskFigures
from atmsim.units import MINUTE

WORST_COUNT = 5
TIME_SPAN_S = 2**19  # Longer than any stretch that is replayed.


@dataclass(frozen=True)
class Stretch:
    """The part of one run that the replay shows. `first_s` and `last_s` are Unix times."""

    run: int
    first_s: int
    last_s: int
    flights: pl.DataFrame
    """Its flights, in order of their start. Each has a number, `flight`, and a `name`."""

    def seconds(self, column: str) -> pl.Expr:
        """A column of times as seconds since the start of the stretch."""
        return pl.col(column).dt.epoch("ms") / 1000 - self.first_s

    def rows_of(self, table: pl.LazyFrame, beyond_s: int = 0) -> pl.LazyFrame:
        """A table's rows until `beyond_s` after the stretch, with their `flight` and `time_s`."""
        first = datetime.fromtimestamp(self.first_s, UTC)
        last = datetime.fromtimestamp(self.last_s + beyond_s, UTC)
        rows = table.filter(pl.col("timestamp").is_between(first, last), run=self.run)
        rows = self.numbered(rows, "flight_id", "flight")
        return rows.with_columns(time_s=self.seconds("timestamp"))

    def numbered(self, rows: pl.LazyFrame, id_column: str, number_column: str) -> pl.LazyFrame:
        """Add each flight's number, and leave out the flights that the replay does not show."""
        numbers = self.flights.lazy().select(
            pl.col("flight_id").alias(id_column), pl.col("flight").alias(number_column)
        )
        return rows.join(numbers, on=id_column)


class Moment(NamedTuple):
    """A moment that is worth a look, which the page lists as a link into the replay."""

    flight: int
    time_s: float
    text: str
    other: int | None = None
    """The second flight, if it is about a pair."""
    verdict: str = ""
    """`miss` or `false`, if it is about a conflict alert."""


class TaskReplay:
    """One task's part of the replay. These defaults suit any task whose answer is one number.

    `tracks` are the reports that the replay shows, with `flight`, `time_s`, `x_m`, `y_m` and
    `altitude`.
    """

    def __init__(self, figures: TaskFigures, stretch: Stretch, tracks: pl.DataFrame) -> None:
        self.figures = figures
        self.results = figures.results
        self.stretch = stretch
        self.tracks = tracks
        self.notes: list[str] = []
        """Sentences about what it samples or leaves out."""

    def shared_tables(self) -> dict[str, pl.DataFrame]:
        """What the page's script is given once, for all of the task's predictors."""
        return {}

    def answers(self, predictor: str) -> pl.DataFrame:
        """What the page's script is given of one predictor's answers."""
        own = self.read_answers("answer").filter(predictor=predictor)
        return own.drop("predictor").sort("flight", "time_s")

    def worst(self, predictor: str) -> list[Moment]:
        """A predictor's worst answers, each about another flight."""
        rows = self.worst_of_each_flight(self.read_answers("error").filter(predictor=predictor))
        return [
            Moment(row["flight"], row["time_s"], f"Off by {row['error']:,.3g}.") for row in rows
        ]

    def read_answers(self, *columns: str | pl.Expr) -> pl.DataFrame:
        """These columns of the scored answers within the stretch, by `flight` and `time_s`."""
        rows = self.stretch.rows_of(self.figures.answers())
        return rows.select("predictor", "flight", "time_s", *columns).collect()

    def worst_of_each_flight(self, answers: pl.DataFrame) -> list[dict[str, Any]]:
        """The row with the largest `error` of each of the flights that have the largest."""
        wrong = answers.filter(pl.col("error") > 0)
        if wrong.is_empty():
            return []
        # Sorting all of them would be slow, and few can be among the worst.
        of_flights = wrong.group_by("flight").agg(pl.col("error").max())
        worst = wrong.filter(pl.col("error") >= of_flights["error"].top_k(WORST_COUNT).min())
        ranked = worst.sort("error", "flight", "time_s", descending=[True, False, False])
        return (
            ranked.unique("flight", keep="first", maintain_order=True).head(WORST_COUNT).to_dicts()
        )


def timed_keys(numbers: Array, times_s: Array) -> Array:
    """One key that sorts by a flight's or a pair's number, and then by its time in a stretch."""
    keys: Array = numbers.astype(np.int64) * TIME_SPAN_S + times_s
    return keys


def order_by_flight(rows: pl.DataFrame) -> Array:
    """The order of the rows by `flight` and then by `time_s`. Equal rows keep theirs.

    Tables are stored in order of time. Sorting 16 bits of the flight's number is quick, and leaves
    the second sort next to nothing to do.
    """
    flights = rows["flight"].to_numpy()
    order = np.argsort(flights.astype(np.uint16), kind="stable")
    keys = timed_keys(flights, rows["time_s"].to_numpy())
    return np.asarray(order[np.argsort(keys[order], kind="stable")])


def holds_and_go_arounds(flight: dict[str, Any]) -> list[str]:
    """What interrupted an arrival, from its row of `flights`.

    >>> holds_and_go_arounds({"holding_s": 240, "go_arounds": 1})
    ['held for 4 min', 'went around']
    """
    events = []
    if flight["holding_s"]:
        events.append(f"held for {minutes_and_seconds(flight['holding_s'])}")
    if flight["go_arounds"] == 1:
        events.append("went around")
    elif flight["go_arounds"]:
        events.append(f"went around {flight['go_arounds']} times")
    return events


def minutes_and_seconds(length_s: float) -> str:
    """A length of time, to the second.

    >>> [minutes_and_seconds(each) for each in (42.4, 120, 795)]
    ['42 s', '2 min', '13 min 15 s']
    """
    minutes, seconds = divmod(round(length_s), MINUTE)
    if not minutes:
        return f"{seconds} s"
    return f"{minutes} min {seconds} s" if seconds else f"{minutes} min"
