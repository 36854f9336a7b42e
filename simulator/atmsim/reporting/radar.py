"""The data of the radar replay: the busiest stretch of one run, as packed columns of integers."""

import base64
import zlib
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.datasets.tables import unix_seconds
from atmsim.reporting.chart import chart
from atmsim.reporting.report_data import ReportData, epoch_seconds
from atmsim.tasks import TASKS
from atmsim.tasks.figures import TaskFigures
from atmsim.units import DAY, MINUTE

_MOST_AIRCRAFT_SECONDS = 1_400_000
_REPORT_PERIOD_S = 8
_WORST_COUNT = 5
_WORST_CANDIDATES = 5000  # Many of the worst answers are about the same flight.
_UNIT_M = 10


class _Stretch(NamedTuple):
    """The part of the traffic that the replay shows. Times are Unix times."""

    run: int
    first_s: int
    last_s: int
    busiest_s: int
    flights: pl.DataFrame
    """Its flights in order of their start, numbered in the column `flight`."""

    def rows_of(self, table: pl.LazyFrame) -> pl.LazyFrame:
        """The table's rows within the stretch, each with its flight's number."""
        is_within = epoch_seconds("timestamp").is_between(self.first_s, self.last_s)
        numbers = self.flights.lazy().select("flight_id", "flight")
        return table.filter(is_within, run=self.run).join(numbers, on="flight_id")


def radar(data: ReportData) -> dict[str, Any] | None:
    """What the page's script needs for the replay. None if no flight has a track."""
    stretch = _busiest_stretch(data)
    if stretch is None:
        return None
    tracks = _thinned_tracks(data, stretch)
    if tracks.is_empty():
        return None
    _note_what_is_left_out(data, stretch)
    flights = stretch.flights.select(
        name=pl.coalesce("callsign", "flight_id"),
        type="typecode",
        kind="kind",
        landing_s=epoch_seconds("landing_time") - stretch.first_s,
    )
    predictors = []
    for name, task in TASKS.items():
        predictors += _answers(task.figures(name, data), stretch, flights["name"].to_list())
    settings = data.scenario.tasks.model_dump()
    return {
        "epoch_s": stretch.first_s,
        "length_s": stretch.last_s - stretch.first_s,
        "opens_s": stretch.busiest_s - stretch.first_s,
        "unit_m": _UNIT_M,
        "chart": chart(data, stretch.run),
        "phases": PHASES,
        "periods_s": {task: own["period_s"] for task, own in settings.items()},
        "flights": flights.to_dicts(),
        "tracks": _packed(tracks, stretch),
        "predictors": predictors,
    }


def _busiest_stretch(data: ReportData) -> _Stretch | None:
    """It lies around the moment at which most of the scored flights are under way."""
    if data.manifest.get("import", {}).get("kind", "tracks") != "tracks":
        return None
    candidates = data.mapped_flights
    scored = data.table("answers").select("flight_id").unique().collect()["flight_id"]
    if len(scored):
        candidates = candidates.filter(pl.col("flight_id").is_in(scored.implode()))
    if candidates.is_empty():
        return None
    runs = candidates["run"].unique().sort().to_list()
    peaks = {run: _peak(own) for (run,), own in candidates.group_by("run")}
    run = max(runs, key=lambda each: peaks[each].flight_count)
    busiest_s = peaks[run].time_s

    flights = data.flights.filter(run=run)
    first_s, last_s = _window(flights, busiest_s)
    shown = flights.filter(
        epoch_seconds("start_time") <= last_s, epoch_seconds("end_time") >= first_s
    )
    return _Stretch(
        run, first_s, last_s, busiest_s, shown.sort("start_time").with_row_index("flight")
    )


class _Peak(NamedTuple):
    """The most flights that are under way at once in a run, and a moment at which they are."""

    flight_count: int
    time_s: int


def _peak(flights: pl.DataFrame) -> _Peak:
    starts_s = np.sort(unix_seconds(flights["start_time"]))
    ends_s = np.sort(unix_seconds(flights["end_time"]))
    ended = np.searchsorted(ends_s, starts_s)
    under_way = np.arange(1, len(flights) + 1) - ended
    peak = int(under_way.argmax())
    middle_s = (starts_s[peak] + ends_s[ended[peak]]) / 2
    return _Peak(int(under_way[peak]), int(min(starts_s[peak] + MINUTE, middle_s)) + 1)


def _window(flights: pl.DataFrame, busiest_s: int) -> tuple[int, int]:
    """The longest span around the busiest moment whose tracks fit in a page."""
    starts_s = unix_seconds(flights["start_time"])
    ends_s = unix_seconds(flights["end_time"])
    reach_s = 1.2 * DAY
    while True:
        first_s = max(busiest_s - reach_s, starts_s.min())
        last_s = min(busiest_s + reach_s, ends_s.max())
        flown_s = np.clip(ends_s, first_s, last_s) - np.clip(starts_s, first_s, last_s)
        if flown_s.sum() <= _MOST_AIRCRAFT_SECONDS:
            return int(first_s), int(last_s) + 1
        reach_s *= 0.8


def _thinned_tracks(data: ReportData, stretch: _Stretch) -> pl.DataFrame:
    """Each flight's first and last report, and one in each period between."""
    reports = stretch.rows_of(data.table("tracks"))
    reports = reports.with_columns(time_s=epoch_seconds("timestamp")).sort("flight", "time_s")
    period = (pl.col("time_s") - stretch.first_s) // _REPORT_PERIOD_S
    is_kept = (
        period.diff().ne_missing(0)
        | pl.col("flight").is_first_distinct()
        | pl.col("flight").is_last_distinct()
    )
    tracks = data.with_local_xy(reports.filter(is_kept).collect()).drop_nulls("x_m")
    return tracks.select(
        "flight", "time_s", "x_m", "y_m", altitude=pl.col("altitude") / 100, speed="groundspeed"
    )


def _note_what_is_left_out(data: ReportData, stretch: _Stretch) -> None:
    flights = data.mapped_flights
    whole_s = unix_seconds(flights["end_time"]).max() - unix_seconds(flights["start_time"]).min()
    if len(stretch.flights) == len(flights) and stretch.last_s - stretch.first_s >= whole_s:
        return
    first = datetime.fromtimestamp(stretch.first_s, UTC)
    last = datetime.fromtimestamp(stretch.last_s, UTC)
    data.notes.append(
        f"The replay and its worst errors cover {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} "
        f"UTC: {len(stretch.flights):,} of the {len(flights):,} flights."
    )


def _answers(task: TaskFigures, stretch: _Stretch, callsigns: list[str]) -> list[dict[str, Any]]:
    """For each of a task's predictors: its answers, and the worst of them about five flights."""
    if not task.predictors:
        return []
    others = stretch.flights.lazy().select(other_flight_id="flight_id", other="flight")
    rows = stretch.rows_of(task.answers())
    answers = rows.join(others, on="other_flight_id", how="left").collect()
    found = []
    for name in task.predictors:
        own = answers.filter(predictor=name)
        worst = (
            own.filter(task.in_headline(), pl.col("error") > 0)
            .top_k(_WORST_CANDIDATES, by="error")
            .sort("error", descending=True, maintain_order=True)
            .unique("flight", keep="first", maintain_order=True)
            .head(_WORST_COUNT)
        )
        links = [
            {
                "flight": row["flight"],
                "time_s": round(row["time_s"] - stretch.first_s),
                "text": task.describe_error(row, callsigns),
            }
            for row in worst.iter_rows(named=True)
        ]
        found.append(
            {
                "name": name,
                "task": task.task,
                "colour": task.results.colour(name),
                "answers": _packed(task.replay_rows(own, worst), stretch),
                "worst": links,
            }
        )
    return found


def _packed(rows: pl.DataFrame, stretch: _Stretch) -> dict[str, Any]:
    """Each column's differences, as 32-bit integers, deflated. A missing value is -1.

    Times then count from the stretch's start, and `x_m` and `y_m` become `x` and `y` in `unit_m`.
    """
    rows = rows.with_columns(pl.col("time_s") - stretch.first_s, pl.col("^[xy]_m$") / _UNIT_M)
    rows = rows.rename({"x_m": "x", "y_m": "y"}, strict=False)
    whole_numbers = rows.select(pl.all().cast(pl.Float64).round().clip(-1e9, 1e9).fill_null(-1))
    columns = whole_numbers.to_numpy(order="fortran").T.astype("<i4")
    differences = np.diff(columns, axis=1, prepend=np.int32(0))
    deflated = zlib.compress(differences.tobytes(), 1)
    return {"names": rows.columns, "bytes": base64.b64encode(deflated).decode()}
