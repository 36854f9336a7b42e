"""What a run returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.datasets.parts import check_table, scan_table
from atmsim.formatting import failures

_ESTIMATE_SCHEMA = dict.fromkeys(("value", "low", "high"), pl.Float64)
_SCORES_SCHEMA = {
    **dict.fromkeys(("predictor", "task", "metric"), pl.String),
    **dict.fromkeys(("value", "low", "high", "baseline"), pl.Float64),
}
_CASE_SCHEMA = {
    **dict.fromkeys(("task", "case", "predictor", "metric"), pl.String),
    **dict.fromkeys(("value", "low", "high", "skill"), pl.Float64),
}


@dataclass(frozen=True)
class Result:
    """What a command wrote. Tables are Polars data frames, read from the folder on first use.

    >>> from atmsim import run
    >>> result = run("eastflow", duration="20min", predictors="none", report=False)
    >>> result.table("tracks").columns[:3]
    ['run', 'flight_id', 'timestamp']
    """

    folder: Path
    """The folder that the command wrote."""
    manifest: dict[str, Any] = field(repr=False)
    """The content of its `manifest.json`."""
    scores_json: dict[str, Any] = field(default_factory=lambda: {"scores": []}, repr=False)
    """The content of its `scores.json`."""
    known_flights: pl.DataFrame | None = field(default=None, repr=False)
    """The flights that were scored on, even if no table was written."""
    was_already_complete: bool = field(default=False, repr=False)
    """True if `generate` found the dataset whole, and wrote nothing."""

    def _repr_html_(self) -> str:
        """What a notebook shows: the traffic and the leaderboard, as the command prints them."""
        from atmsim.reporting.notebook import result_html

        return result_html(self.folder, self.manifest, self.scores_json)

    @property
    def records(self) -> list[dict[str, Any]]:
        """Each predictor's entry in `scores.json`, with its counts of questions and its curves."""
        return list(self.scores_json["scores"])

    @cached_property
    def flights(self) -> pl.DataFrame:
        """The table `flights`, with a row for each flight."""
        return self.table("flights") if self.known_flights is None else self.known_flights

    @cached_property
    def leaderboard(self) -> pl.DataFrame:
        """Each task's predictors by rank. A row with a `shift` is from that shift of `bench`."""
        boards = {None: self.scores_json["leaderboard"], **self.scores_json.get("shifts", {})}
        flat_rows = []
        for shift, rows in boards.items():
            for row in rows:
                flat = {"shift": shift} | row | {"limits": " ".join(row["limits"])}
                flat.pop("subsets", None)  # They stay in `scores_json`.
                flat.pop("params", None)
                flat.pop("own_metrics", None)
                flat_rows.append(flat)
        return pl.DataFrame(flat_rows, infer_schema_length=None)

    @cached_property
    def cases(self) -> pl.DataFrame:
        """From the suite: a row for each case and plug-in, with its headline score and its skill.

        The suite's `leaderboard` has the mean of these skills.
        """
        rows = self.scores_json.get("cases", [])
        return pl.DataFrame([{key: row[key] for key in _CASE_SCHEMA} for row in rows], _CASE_SCHEMA)

    @cached_property
    def learning_curve(self) -> pl.DataFrame:
        """From `bench` with several `train_flights`: the headline score with each number.

        It has a row for each `predictor`, `pretrained` or not. Without such numbers it is empty.
        """
        rows = self.scores_json.get("learning_curve", [])
        flat_rows = [{key: row[key] for key in row if key != "metrics"} for row in rows]
        return pl.DataFrame(flat_rows, infer_schema_length=None)

    @cached_property
    def comparison(self) -> pl.DataFrame:
        """From a study: each case's figures, beside the published ones."""
        return pl.DataFrame(self.scores_json["comparison"], infer_schema_length=None)

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each predictor and metric, with its 95 % interval and the baseline's value."""
        rows = []
        for record in self.records:
            baseline = record["baseline"]
            for metric, estimate in record["metrics"].items():
                row = {"predictor": record["predictor"], "task": record["task"], "metric": metric}
                row |= estimate | {"case": record.get("case")}
                row["baseline"] = baseline["metrics"][metric]["value"] if baseline else None
                rows.append(row)
        has_cases = any(row["case"] for row in rows)  # A study and the suite have them.
        return pl.DataFrame(rows, _SCORES_SCHEMA | ({"case": pl.String} if has_cases else {}))

    @property
    def failures(self) -> dict[str, str]:
        """The first error of each predictor and controller that failed."""
        return failures(self.manifest) | failures(self.scores_json)

    @cached_property
    def control(self) -> pl.DataFrame:
        """A row for each score of the controllers, with its 95 % interval. Empty without one."""
        metrics = self.manifest.get("control", {}).get("metrics", {})
        rows = [{"metric": name} | estimate for name, estimate in metrics.items()]
        return pl.DataFrame(rows, {"metric": pl.String} | _ESTIMATE_SCHEMA)

    @property
    def controllers(self) -> list[dict[str, Any]]:
        """Each controller's parameters, errors, and counts of clearances given and rejected."""
        return list(self.manifest.get("control", {}).get("controllers", ()))

    @cached_property
    def detectors(self) -> pl.DataFrame:
        """From `bench` with a controller: its scores on each conflict predictor's alerts.

        Their intervals are in `scores_json`. The rows `its default` and `no control` have no rank.
        """
        rows = []
        for row in self.scores_json.get("detectors", ()):
            values = {name: estimate["value"] for name, estimate in row["metrics"].items()}
            rows.append({"rank": row["rank"], "detector": row["detector"]} | values)
        return pl.DataFrame(rows, infer_schema_length=None)

    @cached_property
    def tracks(self) -> pl.DataFrame:
        """The table `tracks`, with the sensor's reports after cleaning."""
        return self.table("tracks")

    @cached_property
    def truth(self) -> pl.DataFrame:
        """Each flight's true state, each second."""
        return self.table("truth")

    @cached_property
    def answers(self) -> pl.DataFrame:
        """Each predictor's answers, beside the labels."""
        return self.table("answers")

    def conflict_matrix(self, predictor: str) -> pl.DataFrame:
        """The predictor's probabilities at the first instant, by callsign, as an upper triangle."""
        answers = self.answers.filter(predictor=predictor)
        first = answers.filter(pl.col("timestamp") == pl.col("timestamp").min())
        chances = {}
        for own, other, chance in first.select("flight_id", "other_flight_id", "answer").rows():
            chances[own, other] = chance
        ids = sorted({flight for pair in chances for flight in pair})
        callsigns = dict(self.flights.select("flight_id", "callsign").rows())
        columns = {}
        for other in ids:
            columns[callsigns.get(other, other)] = [chances.get((own, other)) for own in ids]
        return pl.DataFrame({"callsign": list(columns)} | columns)

    def table(self, name: str) -> pl.DataFrame:
        """Any table that was written, such as `samples/approach`."""
        if name in self.manifest["tables"]:
            check_table(self.folder, self.manifest, name)
        return scan_table(self.folder, name).collect()
