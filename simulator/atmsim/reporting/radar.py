"""The data of the radar replay: the busiest stretch of one run, as packed columns of integers."""

import base64
import zlib
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from atmsim.api import PHASES
from atmsim.compiled import Array
from atmsim.datasets.tables import unix_seconds
from atmsim.reporting.chart import chart
from atmsim.reporting.material import Material, seconds
from atmsim.units import DAY, MINUTE

_MOST_AIRCRAFT_SECONDS, _REPORT_PERIOD_S = 1_400_000, 8
_MOST_PATH_POINTS, _MOST_ALERTS, _WORST = 450_000, 150_000, 5
_UNIT_M = 10


def radar(material: Material) -> dict[str, Any] | None:
    """None if no flight has a track."""
    scored = material.table("answers").select("flight_id").unique().collect()["flight_id"]
    flights = material.flights
    candidates = (
        flights.filter(pl.col("flight_id").is_in(scored.implode())) if len(scored) else flights
    )
    if (
        candidates.is_empty()
        or material.manifest.get("import", {}).get("kind", "tracks") != "tracks"
    ):
        return None
    run, busiest_s = _busiest(candidates)
    flights = flights.filter(run=run)
    first_s, last_s = _window(flights, busiest_s)
    is_within = seconds("timestamp").is_between(first_s, last_s) & (pl.col("run") == run)
    shown = flights.filter(seconds("start_time") <= last_s, seconds("end_time") >= first_s).sort(
        "start_time"
    )
    numbers = shown.select("flight_id").with_row_index("flight")
    reports = material.table("tracks").filter(is_within).join(numbers.lazy(), on="flight_id")
    reports = reports.with_columns(time_s=seconds("timestamp") - first_s).sort("flight", "time_s")
    is_kept = (
        (pl.col("time_s") // _REPORT_PERIOD_S).diff().ne_missing(0)
        | pl.col("flight").is_first_distinct()
        | pl.col("flight").is_last_distinct()
    )
    if (tracks := material.located(reports.filter(is_kept).collect()).drop_nulls("x_m")).is_empty():
        return None
    flown_s = (
        unix_seconds(material.flights["end_time"]).max()
        - unix_seconds(material.flights["start_time"]).min()
    )
    if len(shown) < len(material.flights) or last_s - first_s < flown_s:
        span = " to ".join(
            f"{datetime.fromtimestamp(each, UTC):%Y-%m-%d %H:%M}" for each in (first_s, last_s)
        )
        material.notes.append(
            f"The replay and its worst errors cover {span} UTC: "
            f"{len(shown):,} of the {len(material.flights):,} flights."
        )
    answers = _Answers(material, is_within, numbers, first_s, shown)
    return {
        "epoch_s": first_s,
        "length_s": last_s - first_s,
        "opens_s": busiest_s - first_s,
        "unit_m": _UNIT_M,
        "chart": chart(material, run),
        "phases": PHASES,
        "periods_s": {
            task: own["period_s"] for task, own in material.scenario.tasks.model_dump().items()
        },
        "flights": shown.select(
            name=pl.coalesce("callsign", "flight_id"),
            type="typecode",
            kind="kind",
            landing_s=seconds("landing_time") - first_s,
        ).to_dicts(),
        "tracks": _packed(
            tracks.select(
                "flight",
                "time_s",
                *_place(""),
                altitude=pl.col("altitude") / 100,
                speed="groundspeed",
            )
        ),
        "predictors": [
            each
            for task in ("approach", "trajectory", "phase", "conflict")
            for each in answers.of(task)
        ],
    }


def _busiest(flights: pl.DataFrame) -> tuple[int, int]:
    """The run and the time at which most flights are under way."""
    found = []
    for (run,), own in flights.group_by("run"):
        starts_s, ends_s = (np.sort(unix_seconds(own[f"{end}_time"])) for end in ("start", "end"))
        counts = np.arange(1, len(own) + 1) - np.searchsorted(ends_s, starts_s)
        at = int(counts.argmax())
        until_s = ends_s[np.searchsorted(ends_s, starts_s[at])]
        found.append(
            (
                counts[at],
                -int(str(run)),
                int(min(starts_s[at] + MINUTE, (starts_s[at] + until_s) / 2)) + 1,
            )
        )
    _, run, time_s = max(found)
    return -run, time_s


def _window(flights: pl.DataFrame, busiest_s: int) -> tuple[int, int]:
    starts_s, ends_s = (unix_seconds(flights[f"{end}_time"]) for end in ("start", "end"))
    reach_s = 1.2 * DAY
    while True:
        first_s = max(busiest_s - reach_s, starts_s.min())
        last_s = min(busiest_s + reach_s, ends_s.max())
        flown_s: Array = np.clip(ends_s, first_s, last_s) - np.clip(starts_s, first_s, last_s)
        if flown_s.sum() <= _MOST_AIRCRAFT_SECONDS:
            return int(first_s), int(last_s) + 1
        reach_s *= 0.8


def _place(prefix: str) -> list[pl.Expr]:
    return [(pl.col(f"{prefix}{axis}_m") / _UNIT_M).alias(axis) for axis in "xy"]


def _packed(rows: pl.DataFrame) -> dict[str, Any]:
    """Each column's differences, as 32-bit integers, deflated. A missing value is -1."""
    columns = (
        rows.select(pl.all().cast(pl.Float64).round().clip(-1e9, 1e9).fill_null(-1))
        .to_numpy(order="fortran")
        .T
    )
    differences = np.diff(columns.astype("<i4"), axis=1, prepend=np.int32(0))
    return {
        "names": rows.columns,
        "bytes": base64.b64encode(zlib.compress(differences.tobytes(), 1)).decode(),
    }


class _Answers:
    def __init__(
        self,
        material: Material,
        is_within: pl.Expr,
        numbers: pl.DataFrame,
        first_s: int,
        flights: pl.DataFrame,
    ) -> None:
        self._material = material
        self._is_within = is_within
        self._numbers = numbers
        self._first_s = first_s
        self._names = flights.select(pl.coalesce("callsign", "flight_id")).to_series()

    def of(self, task: str) -> list[dict[str, Any]]:
        material, numbers = self._material, self._numbers.lazy()
        if not (records := material.of_task(task)):
            return []
        rows = material.answers(task).filter(self._is_within).join(numbers, on="flight_id")
        rows = rows.join(
            numbers.select(other_flight_id="flight_id", other="flight"),
            on="other_flight_id",
            how="left",
        )
        answers = rows.with_columns(pl.col("time_s") - self._first_s).collect()
        found = []
        for name in (each["predictor"] for each in records):
            own = answers.filter(predictor=name)
            worst = (
                own.filter(material.is_headline(task))
                .top_k(5000, by="error")
                .sort("error", descending=True, maintain_order=True)
            )
            worst = (
                worst.filter(pl.col("error") > 0)
                .unique("flight", keep="first", maintain_order=True)
                .head(_WORST)
            )
            found.append(
                {
                    "name": name,
                    "task": task,
                    "colour": material.colour(name),
                    "answers": _packed(self._shown(task, own, worst, len(records))),
                    "worst": [
                        {
                            "flight": row["flight"],
                            "time_s": round(row["time_s"]),
                            "text": self._described(task, row),
                        }
                        for row in worst.iter_rows(named=True)
                    ],
                }
            )
        return found

    def _shown(
        self, task: str, answers: pl.DataFrame, worst: pl.DataFrame, rivals: int
    ) -> pl.DataFrame:
        """Alerts are in order of time, and all else by flight."""
        if task == "conflict":
            alerts = answers.filter(pl.col("answer") >= 0.5)
            if len(alerts) * rivals > _MOST_ALERTS:
                self._note("The replay keeps only the likeliest conflict alerts.")
                alerts = alerts.top_k(_MOST_ALERTS // rivals, by="answer")
            rows = pl.concat([alerts, worst.filter(pl.col("answer") < 0.5)]).sort("time_s")
            return rows.select(
                "time_s", "flight", "other", percent=100 * pl.col("answer"), entered="label"
            )
        answers = answers.sort("flight", "time_s", "horizon_s")
        if task == "approach":
            return answers.select("flight", "time_s", "answer", "low", "high")
        if task == "phase":
            codes = answers.select(
                "flight",
                "time_s",
                *(
                    pl.col(f"{side}_phase").cast(pl.Enum(PHASES)).to_physical().alias(side)
                    for side in ("answer", "label")
                ),
            )
            return codes.filter(pl.struct("flight", "answer", "label").rle_id().is_first_distinct())
        if (stride := 1 + len(answers) * rivals // _MOST_PATH_POINTS) > 1:
            period_s = stride * self._material.scenario.tasks.trajectory.period_s
            self._note(f"The replay keeps a predicted path each {period_s} s.")
            is_worst = pl.col("time_s").is_in(worst["time_s"].implode())
            answers = answers.filter(
                ((pl.col("time_s") + self._first_s) % period_s == 0) | is_worst
            )
        return self._material.located(answers, "answer_").select(
            "flight", "time_s", "horizon_s", *_place("answer_")
        )

    def _note(self, text: str) -> None:
        self._material.notes += [text] * (text not in self._material.notes)

    def _described(self, task: str, row: dict[str, Any]) -> str:
        name = self._names[row["flight"]]
        if task == "approach":
            side = "sooner" if row["answer"] > row["label"] else "later"
            return f"{name}: landed {row['error']:,.0f} s {side}"
        if task == "trajectory":
            return f"{name}: {row['error']:,.0f} m off at {row['horizon_s']} s"
        if task == "phase":
            return f"{name}: {row['answer_phase']} for {row['label_phase']}"
        other = self._names[row["other"]] if row["other"] is not None else "another"
        return f"{name}, {other}: {row['answer']:.0%}, {'entered' if row['label'] else 'clear'}"
