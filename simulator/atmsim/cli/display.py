"""What `atmsim run` and `atmsim generate` print."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.table import Table
from rich.text import Text

from atmsim.cli.console import (
    microseconds,
    new_table,
    plain_console,
    show_cells,
    show_importance,
    show_written,
)
from atmsim.formatting import by_column, extent, interval, number, traffic

if TYPE_CHECKING:
    import polars as pl

    from atmsim import Result
    from atmsim.runs.calibrating import Calibration

_ONLY_IN_THE_FILE = (
    "mse_min2",
    "bias_s",
    "median_s",
    "within_60s",
    "along_m",
    "rmse_m",
    "coverage_90@",
    "region_km2",
    "cross_m",
    "recall_",
)
_COUNTS = ("asked", "answered", "abstained", "failed", "censored")


def show_run(result: "Result") -> None:
    console, manifest = plain_console(), result.manifest
    show_traffic(manifest)
    wants_matrix = (
        manifest["scenario"]["tasks"]["conflict"]["print_matrix"]
        and "answers" in manifest["tables"]
    )
    for record in result.records:
        counts = ", ".join(f"{record[name]:,} {name}" for name in _COUNTS)
        console.print(Text.assemble("\n", (record["predictor"], "bold"), f"  {counts}"))
        if record["error"]:
            console.print(f"  FAILED: {record['error']}", style="red")
        if record["answered"]:
            console.print(
                _score_table(
                    record, manifest["timing"]["seconds_per_question"][record["predictor"]]
                )
            )
            if wants_matrix and record["task"] == "conflict":
                console.print("", _matrix_table(result.conflict_matrix(record["predictor"])))
    show_importance(result.records)
    show_written(result)


def show_dataset(result: "Result") -> None:
    show_traffic(result.manifest)
    show_tables(result)


def show_twin(twin: "Calibration") -> None:
    console = plain_console()
    console.print(twin.description, style="bold")
    show_cells(by_column(twin.figures))
    console.print(
        f"\nWritten to {twin.scenario}" + f"\nReport: {twin.report}" * bool(twin.report),
        soft_wrap=True,
    )


def show_tables(result: "Result") -> None:
    table = new_table("Table", "Rows")
    for name, each in result.manifest["tables"].items():
        table.add_row(name, f"{each['rows']:,}")
    plain_console().print("", table)
    show_written(result)


def show_traffic(manifest: Mapping[str, Any]) -> None:
    console = plain_console()
    console.print(f"{manifest['name']}: {extent(manifest)}", style="bold")
    table = new_table("", "", left=2)
    for row in traffic(manifest).items():
        table.add_row(*row)
    console.print(table)


def _score_table(record: Mapping[str, Any], seconds: float) -> Table:
    baseline = record["baseline"]
    beside = [baseline] if baseline and baseline["metrics"] != record["metrics"] else []
    table = new_table("", "score", "95 % interval", *(each["predictor"] for each in beside))
    for name, estimate in record["metrics"].items():
        if not name.startswith(_ONLY_IN_THE_FILE) and estimate["value"] is not None:
            others = (number(each["metrics"][name]["value"]) for each in beside)
            table.add_row(name, number(estimate["value"]), interval(estimate), *others)
    table.add_row("time per question", microseconds(seconds))
    return table


def _matrix_table(matrix: "pl.DataFrame") -> Table:
    table = new_table("Probability of entry", *matrix.columns[1:])
    for name, *chances in matrix.rows():
        table.add_row(
            name, *("" if p is None else f"{p:.3f}" + (" !" if p >= 0.5 else "  ") for p in chances)
        )
    return table
