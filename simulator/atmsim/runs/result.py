"""What a run returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.parts import scan_table

_SCORES_SCHEMA = {"predictor": pl.String, "task": pl.String, "metric": pl.String} | dict.fromkeys(
    ("value", "low", "high", "baseline"), pl.Float64
)


@dataclass(frozen=True)
class Result:
    """Tables are Polars data frames, read from the folder on first use."""

    folder: Path
    manifest: dict[str, Any] = field(repr=False)
    scores_json: dict[str, Any] = field(repr=False)
    known_flights: pl.DataFrame | None = field(default=None, repr=False)

    @property
    def records(self) -> list[dict[str, Any]]:
        """Each predictor's entry in `scores.json`, with its counts of questions and its curves."""
        return list(self.scores_json["scores"])

    @cached_property
    def flights(self) -> pl.DataFrame:
        return self.table("flights") if self.known_flights is None else self.known_flights

    @cached_property
    def leaderboard(self) -> pl.DataFrame:
        """Rows with a `shift` are those under that shift of `bench`."""
        boards = {None: self.scores_json["leaderboard"], **self.scores_json.get("shifts", {})}
        flat_rows = []
        for shift, rows in boards.items():
            for row in rows:
                flat = {"shift": shift} | row | {"limits": " ".join(row["limits"])}
                del flat["subsets"]  # They stay in `scores_json`.
                flat_rows.append(flat)
        return pl.DataFrame(flat_rows, infer_schema_length=None)

    @cached_property
    def comparison(self) -> pl.DataFrame:
        """From a study: each case's figures, beside the published ones."""
        return pl.DataFrame(self.scores_json["comparison"], infer_schema_length=None)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each predictor and metric, with its 95 % interval and the baseline's value."""
        rows = [
            (
                record["predictor"],
                record["task"],
                name,
                *estimate.values(),
                record["baseline"] and record["baseline"]["metrics"][name]["value"],
            )
            for record in self.records
            for name, estimate in record["metrics"].items()
        ]
        return pl.DataFrame(rows, _SCORES_SCHEMA, orient="row")

    @property
    def failures(self) -> dict[str, str]:
        """The first error of each predictor that failed."""
        return {record["predictor"]: record["error"] for record in self.records if record["error"]}

    @cached_property
    def tracks(self) -> pl.DataFrame:
        return self.table("tracks")

    @cached_property
    def truth(self) -> pl.DataFrame:
        return self.table("truth")

    @cached_property
    def answers(self) -> pl.DataFrame:
        return self.table("answers")

    def conflict_matrix(self, predictor: str) -> pl.DataFrame:
        """The predictor's probabilities at the first instant, by callsign, as an upper triangle."""
        rows = self.answers.filter(predictor=predictor).filter(
            pl.col("timestamp") == pl.col("timestamp").min()
        )
        chances = {
            (own, other): p
            for own, other, p in rows.select("flight_id", "other_flight_id", "answer").rows()
        }
        ids = sorted({each for pair in chances for each in pair})
        callsigns = dict(self.flights.select("flight_id", "callsign").rows())
        columns = {callsigns.get(b, b): [chances.get((a, b)) for a in ids] for b in ids}
        return pl.DataFrame({"callsign": list(columns)} | columns)

    def table(self, name: str) -> pl.DataFrame:
        return scan_table(self.folder, name).collect()
