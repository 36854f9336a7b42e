"""What `atmsim run` and `atmsim generate` print."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rich.table import Table
from rich.text import Text

from atmsim.cli.console import (
    interval,
    microseconds,
    new_table,
    number,
    plain_console,
    show_importance,
    show_written,
)

if TYPE_CHECKING:
    import polars as pl

    from atmsim import Result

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
    _show_traffic(manifest)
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
    _show_traffic(result.manifest)
    _show_tables(result)


def show_import(result: "Result") -> None:
    console, recording = plain_console(), result.manifest["import"]
    _show_traffic(result.manifest)
    table, files = new_table("", "", left=2), recording["files"]
    formats = ", ".join(dict.fromkeys(each["format"] for each in files))
    table.add_row(
        "Read",
        f"{sum(each['rows'] for each in files):,} rows of {formats}, from {len(files):,} file(s)",
    )
    units = (
        f"{name} in {unit}"
        for each in files
        for name, unit in each["units"].items()
        if unit != "deg"
    )
    table.add_row("Units", ", ".join(dict.fromkeys(units)))
    for title in ("dropped", "mended"):
        for fault, count in recording[title].items():
            table.add_row(title.title(), f"{count:,} {fault}")
    for note in recording["notes"]:
        table.add_row("Note", note)
    for task, reason in recording["skipped"].items():
        table.add_row("Skipped", f"{task}: {reason}")
    console.print("", table)
    _show_tables(result)


def _show_tables(result: "Result") -> None:
    table = new_table("Table", "Rows")
    for name, each in result.manifest["tables"].items():
        table.add_row(name, f"{each['rows']:,}")
    plain_console().print("", table)
    show_written(result)


def _show_traffic(manifest: Mapping[str, Any]) -> None:
    console, scenario, runs = plain_console(), manifest["scenario"], len(manifest["runs"])
    extent = f"{runs:,} runs of " * (runs > 1) + f"{scenario['duration_h']:g} h"
    origin = (
        f"recorded from {scenario['start']}" if "import" in manifest else f"seed {scenario['seed']}"
    )
    console.print(f"{manifest['name']}: {extent}, {origin}", style="bold")
    table = new_table("", "", left=2)
    for row in _traffic_rows(manifest["traffic"], manifest["aircraft_seconds"]).items():
        table.add_row(*row)
    console.print(table)


def _traffic_rows(traffic: Mapping[str, Any], aircraft_seconds: int) -> dict[str, str]:
    if "pairs" in traffic:
        shares = {"conflicts": traffic["conflict_share"], "borderline": traffic["borderline_share"]}
        known = (
            f"{100 * share:.1f} % {name}" for name, share in shares.items() if share is not None
        )
        return {"Encounters": "; ".join([f"{traffic['pairs']:,} pairs", *known])}

    def minutes(name: str) -> str:
        return "-" if traffic[name] is None else f"{traffic[name] / 60:.1f} min"

    flights = [
        f"{traffic[kind]:,} {kind}"
        for kind in ("arrivals", "departures", "enroute")
        if traffic[kind]
    ]
    counts = ", ".join(flights) or f"{traffic.get('flights') or 'no':} flights"
    rows = {"Traffic": f"{counts}; {aircraft_seconds:,} aircraft-seconds"}
    if "whole_arrivals" in traffic:
        if traffic["whole_arrivals"]:
            rows["Approach time"] = (
                f"median {traffic['approach_median_s']:,.0f} s, of the "
                f"{traffic['whole_arrivals']:,} arrivals that are seen from entry to landing"
            )
        return rows
    if traffic["arrivals"]:
        rows |= {
            "Approach time": f"mean {minutes('approach_mean_s')}, "
            f"standard deviation {minutes('approach_sd_s')}",
            "Delay inside": f"mean {minutes('delay_mean_s')}, longest {minutes('delay_max_s')}; "
            f"held: {traffic['held']:,}; go-arounds: {traffic['go_arounds']:,}",
            "Wait outside": f"mean {minutes('outside_wait_mean_s')}, "
            f"longest {minutes('outside_wait_max_s')}",
        }
    if traffic["runway_wait_mean_s"] is not None:
        rows["Wait for take-off"] = f"mean {minutes('runway_wait_mean_s')}"
    if traffic["arrivals"] or traffic["departures"]:
        rows["Losses of separation"] = f"{len(traffic['separation_losses']):,} pairs"
    return rows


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
