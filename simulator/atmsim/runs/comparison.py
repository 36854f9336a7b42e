"""What `compare` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from atmsim.comparisons import wording

_ESTIMATE_SCHEMA = dict.fromkeys(("value", "low", "high"), pl.Float64)
_METRIC_SCHEMA = {"option": pl.String, "metric": pl.String} | _ESTIMATE_SCHEMA


@dataclass(frozen=True)
class Comparison:
    """The result of a comparison. Its tables are Polars data frames.

    >>> from atmsim import compare
    >>> found = compare("sector", runs=2, duration="10min", jobs=1, report=False)
    >>> found.metrics.columns
    ['option', 'metric', 'value', 'low', 'high']
    """

    folder: Path
    """The folder that the comparison wrote."""
    manifest: dict[str, Any] = field(repr=False)
    """The content of its `manifest.json`."""
    comparison_json: dict[str, Any] = field(repr=False)
    """The content of `comparison.json`."""
    was_already_complete: bool = field(default=False, repr=False)
    """True if the folder already held all the runs, so that none was flown."""

    def _repr_html_(self) -> str:
        """What a notebook shows: the table and the findings, as the command prints them."""
        from atmsim.reporting.notebook import comparison_html

        return comparison_html(self.folder, self.comparison_json)

    @property
    def options(self) -> list[dict[str, Any]]:
        """Each option's entry in `comparison.json`, with `values`, `metrics` and `differences`."""
        return list(self.comparison_json["options"])

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """A row for each option and metric, with its 95 % interval."""
        return _estimates(self.options, "metrics")

    @cached_property
    def differences(self) -> pl.DataFrame:
        """The paired differences from the first option. `resolved` ones have 0 outside them."""
        resolved = (pl.col("low") > 0) | (pl.col("high") < 0)
        rows = _estimates(self.options[1:], "differences")
        return rows.with_columns(resolved=resolved.fill_null(False))

    @cached_property
    def runs(self) -> pl.DataFrame:
        """A row for each option and run, with the run's seed and a column for each metric."""
        seeds = self.comparison_json["seeds"]
        schema = dict.fromkeys(self.comparison_json["metrics"], pl.Float64)
        tables = []
        for option in self.options:
            columns = {"option": option["label"], "run": range(len(seeds)), "seed": seeds}
            tables.append(pl.DataFrame(columns | option["by_run"], schema_overrides=schema))
        return pl.concat(tables)

    @cached_property
    def capacity(self) -> pl.DataFrame:
        """Where mean delay passes the limit, as a `scale` and in `flights_per_hour`.

        It is empty unless `demand.scale` was varied. A null lies outside the scales flown.
        """
        rows = []
        for curve in self.comparison_json.get("capacity", {}).get("curves", ()):
            for name in ("scale", "flights_per_hour", "scale_difference"):
                rows.append({"option": curve["label"], "metric": name} | curve[name])
        return pl.DataFrame(rows, _METRIC_SCHEMA)

    @property
    def failures(self) -> dict[str, str]:
        """The first error of each controller, or predictor of one, that failed."""
        return wording.failures(self.comparison_json)


def _estimates(options: list[dict[str, Any]], part: str) -> pl.DataFrame:
    rows = []
    for option in options:
        for name, estimate in option[part].items():
            rows.append({"option": option["label"], "metric": name} | estimate)
    return pl.DataFrame(rows, _METRIC_SCHEMA)
